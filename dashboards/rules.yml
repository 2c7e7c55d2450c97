# Recording rules for ECOS. Their order matters: each reads what those above it have just recorded.
#
# A node's page changes only every metrics.refresh, so rate() over the times of the scrapes is uneven, and too low
# until its window has filled. These rules divide the change between two evaluations by the change of the page's own
# timestamp instead. That is exact from the second page on, at any interval of up to two minutes.
#
# What is unknown has no series. Package and DRAM are part of what a node meter shows: never add the two.
groups:
  - name: ecos-rules
    rules:
      # One rule for all, so that a scrape cannot land between two of a node's totals. The total of a failed meter
      # stands still, which must not pass for 0 W.
      - record: instance:ecos_totals:sum
        expr: |
          label_replace(max by (instance) (ecos_last_tick_timestamp_seconds), "of", "page_seconds", "", "")
          or label_replace(
            sum by (instance) (ecos_source_up{source!~"counters|cpufreq"} == bool 0), "of", "failed_meters", "", "")
          or (
            label_replace(
              sum by (instance) (ecos_energy_joules_total{domain=~"package|dram"}), "of", "package_dram_joules", "", "")
            or label_replace(
              sum by (instance) (ecos_estimated_uncapped_joules_total), "of", "estimated_uncapped_joules", "", "")
          ) unless on (instance) (
            ecos_source_up{source="rapl"} or on (instance) ecos_source_up{source=~"hwmon|cray"}
          ) == 0
          or label_replace(
            sum by (instance) (ecos_energy_joules_total{domain="node"})
            or sum by (instance) (ecos_energy_joules_total{domain="psys"}), "of", "node_joules", "", "")
          or label_replace(sum by (instance) (ecos_active_seconds_total), "of", "active_seconds", "", "")
          or label_replace(sum by (instance) (ecos_capped_seconds_total), "of", "capped_seconds", "", "")
          or label_replace(sum by (instance) (ecos_memory_bound_seconds_total), "of", "memory_bound_seconds", "", "")
          or label_replace(
            sum by (instance) (ecos_estimated_lost_seconds_total), "of", "estimated_lost_seconds", "", "")
          or label_replace(sum by (instance) (ecos_allowed_lost_seconds_total), "of", "allowed_lost_seconds", "", "")

      # Watts for the joules, threads for the seconds. While a page that is not overdue stays the same, so do its
      # rates. A total that fell means a restart or a meter that came back, and the node sits out one evaluation.
      - record: instance:ecos_totals:rate
        expr: |
          (
            irate(instance:ecos_totals:sum{of!~"page_seconds|failed_meters"}[5m])
            / on (instance) group_left () (irate(instance:ecos_totals:sum{of="page_seconds"}[5m]) > 0)
            unless idelta(instance:ecos_totals:sum{of=~".+_joules"}[5m]) == 0
            or (
              instance:ecos_totals:rate
              and on (instance) idelta(instance:ecos_totals:sum{of="page_seconds"}[5m]) == 0
              and on (instance) timestamp(ecos_last_tick_timestamp_seconds) - ecos_last_tick_timestamp_seconds
                < 2 * ecos_refresh_interval_seconds + 5
            )
          )
          and instance:ecos_totals:sum
          unless on (instance) (idelta(instance:ecos_totals:sum[5m]) < 0 and instance:ecos_totals:sum)

      # Of package and DRAM. Negative where caps cost energy.
      - record: instance:ecos_estimated_saving_watts:rate
        expr: |
          instance:ecos_totals:rate{of="estimated_uncapped_joules"}
          - ignoring (of) instance:ecos_totals:rate{of="package_dram_joules"}

      # A node's peers have its type and its load: busy while a quarter of its CPUs or more run.
      - record: instance:ecos_peer_group:info
        expr: |
          max by (instance, node_type) (ecos_node_info) * on (instance) group_left (load) (
            label_replace(group by (instance) (
              instance:ecos_totals:rate{of="active_seconds"} >= on (instance) sum by (instance) (ecos_cpus) / 4 > 0
            ), "load", "busy", "", "")
            or on (instance) label_replace(
              group by (instance) (instance:ecos_totals:rate{of="active_seconds"}), "load", "light", "", "")
            or on (instance) label_replace(group by (instance) (ecos_node_info), "load", "unknown", "", "")
          )

      # Everything below is small whatever the number of nodes, and adds up over the shards of a large site.
      - record: cluster:ecos_package_dram_watts:sum
        expr: sum(instance:ecos_totals:rate{of="package_dram_joules"})
      - record: cluster:ecos_node_watts:sum
        expr: sum(instance:ecos_totals:rate{of="node_joules"})
      - record: cluster:ecos_estimated_saving_watts:sum
        expr: sum(instance:ecos_estimated_saving_watts:rate)

      # Of the nodes that have a limit. One whose power is unknown counts in the limits alone.
      - record: cluster:ecos_power_limit_watts:sum
        expr: sum(ecos_power_limit_watts)
      - record: cluster:ecos_limited_power_watts:sum
        expr: sum(ecos_power_watts and on (instance) ecos_power_limit_watts)

      # Joules since the evaluation before: sum_over_time() gives those of any period.
      - record: cluster:ecos_package_dram_joules:increase
        expr: sum(idelta(instance:ecos_totals:sum{of="package_dram_joules"}[5m]) and instance:ecos_totals:rate)
      - record: cluster:ecos_estimated_saving_joules:increase
        expr: |
          sum(
            idelta(instance:ecos_totals:sum{of="estimated_uncapped_joules"}[5m])
            - ignoring (of) idelta(instance:ecos_totals:sum{of="package_dram_joules"}[5m])
            and instance:ecos_estimated_saving_watts:rate
          )

      - record: cluster:ecos_thread_seconds:rate
        expr: sum by (of) (instance:ecos_totals:rate{of=~".+_seconds"})
      # What the lost and the allowed seconds are a share of: nodes without an estimate must not dilute it.
      - record: cluster:ecos_thread_seconds:rate
        labels: {of: budgeted_seconds}
        expr: |
          sum(
            instance:ecos_totals:rate{of="active_seconds"}
            and on (instance) instance:ecos_totals:rate{of="estimated_lost_seconds"}
          )

      - record: cluster:ecos_cpus:sum
        expr: sum by (reason) (ecos_cpus)
      - record: cluster:ecos_node_types:count
        expr: count by (node_type) (ecos_node_info)
      - record: cluster:ecos_nodes:count
        labels: {state: answering}
        expr: sum(up{job="ecos"})
      - record: cluster:ecos_nodes:count
        labels: {state: silent}
        expr: sum(1 - up{job="ecos"})
      - record: cluster:ecos_nodes:count
        labels: {state: package_dram_metered}
        expr: count(instance:ecos_totals:rate{of="package_dram_joules"})
      - record: cluster:ecos_nodes:count
        labels: {state: node_metered}
        expr: count(instance:ecos_totals:rate{of="node_joules"})
      - record: cluster:ecos_nodes:count
        labels: {state: estimated}
        expr: count(instance:ecos_estimated_saving_watts:rate)

      # The ten nodes whose package and DRAM power is furthest from the median of their peers. 0.2 is 20% above it.
      - record: instance:ecos_power_deviation:ratio
        expr: |
          instance:ecos_peer_group:info * on (instance) group_left () instance:ecos_totals:rate{of="package_dram_joules"}
          / on (node_type, load) group_left () quantile by (node_type, load) (0.5,
            instance:ecos_peer_group:info
            * on (instance) group_left () instance:ecos_totals:rate{of="package_dram_joules"}
          ) - 1
      - record: cluster:ecos_power_deviation:top10
        expr: instance:ecos_power_deviation:ratio and topk(10, abs(instance:ecos_power_deviation:ratio))
