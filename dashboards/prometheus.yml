# A Prometheus for ECOS that works where it lies. operators/monitoring.md in the manual has the commands.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [rules.yml, alerts.yml]

scrape_configs:
  # The rules find the nodes that do not answer by this name.
  - job_name: ecos
    static_configs:
      # Remove this target if the list below names this machine too, or if it runs no ecosd.
      - targets: ["127.0.0.1:9793"]
    file_sd_configs:
      # Each holds lines such as: - targets: ["node001:9793"]
      - files: ["/etc/prometheus/ecos-nodes*.yml"]
    relabel_configs:
      - {source_labels: [__address__], regex: "(.+):9793", target_label: instance}
