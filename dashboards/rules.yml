# Recording rules for ECOS. Their order matters: each reads what those above it have just recorded.
#
# A node's page changes only every metrics.refresh, so rate() over the times of the scrapes is uneven, and too low
# until its window has filled. These rules divide the change between two evaluations by the change of the page's own
# timestamp instead. That is exact from the second page on, at any interval of up to two minutes.
#
# What is unknown has no series. Package, DRAM and GPUs are part of what a node meter shows: never add the two.
# Targets with different values of the label `cluster` are kept apart.
groups:
  - name: ecos-rules
    rules:
      # Its gauges are old. Age alone would also mark a node whose clock is behind.
      - record: instance:ecos_stalled:info
        expr: |
          group by (cluster, instance) (
            timestamp(ecos_last_tick_timestamp_seconds) - ecos_last_tick_timestamp_seconds
              > 2 * ecos_refresh_interval_seconds + 5
            and changes(ecos_last_tick_timestamp_seconds[1m]) == 0
          )

      # In words for people. A node that is well has no series.
      - record: instance:ecos_trouble:info
        expr: |
          group by (cluster, instance, trouble) (
            label_replace(up{job="ecos"} == 0, "trouble", "does not answer", "", "")
            or label_replace(instance:ecos_stalled:info, "trouble", "control loop stalled", "", "")
            or label_replace(
              ecos_source_up{source="counters"} == 0 unless on (cluster, instance) ecos_counters_lent == 1,
              "trouble", "counters down", "", "")
            or label_replace(ecos_source_up{source="cpufreq"} == 0, "trouble", "no CPUFreq driver", "", "")
            or label_replace(
              ecos_source_up{source!~"counters|cpufreq"} == 0, "trouble", "energy meter down ($1)", "source", "(.*)")
            or label_replace(
              ecos_troubled_cpus{trouble="yielded"} > 0 or ecos_uncore_troubled_cpus{trouble="yielded"} > 0,
              "trouble", "something else limits its clocks", "", "")
            or label_replace(ecos_troubled_cpus{trouble!="yielded"} > 0, "trouble", "core caps $1", "trouble", "(.*)")
            or label_replace(
              ecos_uncore_troubled_cpus{trouble!="yielded"} > 0, "trouble", "uncore caps $1", "trouble", "(.*)")
            or label_replace(ecos_power_limit_state{state="unreachable"} > 0, "trouble", "over its power limit", "", "")
            or label_replace(
              ecos_power_limit_state{state=~"no_meter|observing|paused"} > 0,
              "trouble", "power limit not enforced", "", "")
          )

      # One rule for all, so that a scrape cannot land between two of a node's totals. The total of a failed meter
      # stands still, which must not pass for 0 W; nor must that of failed counters pass for an idle node.
      - record: instance:ecos_totals:sum
        expr: |
          sum by (cluster, instance, of) (
            label_replace(max by (cluster, instance) (ecos_last_tick_timestamp_seconds), "of", "page_seconds", "", "")
            or label_replace(ecos_source_up{source!~"counters|cpufreq"} == bool 0, "of", "failed_meters", "", "")
            or (
              label_replace(ecos_energy_joules_total{domain=~"package|dram"}, "of", "package_dram_joules", "", "")
              or label_replace(ecos_estimated_uncapped_joules_total, "of", "estimated_uncapped_joules", "", "")
            ) unless on (cluster, instance) (
              ecos_source_up{source="rapl"} or on (cluster, instance) ecos_source_up{source=~"hwmon|cray"}
            ) == 0
            or label_replace(
              ecos_energy_joules_total{domain="node"} or on (cluster, instance) ecos_energy_joules_total{domain="psys"},
              "of", "node_joules", "", "")
            or label_replace(ecos_energy_joules_total{domain="gpu"}, "of", "gpu_joules", "", "")
            or label_replace(ecos_survey_saving_joules_total, "of", "survey_$1", "budget", "(.*)")
            or (
              label_replace(ecos_active_seconds_total, "of", "active_seconds", "", "")
              or label_replace(ecos_capped_seconds_total, "of", "capped_seconds", "", "")
              or label_replace(ecos_uncore_capped_seconds_total, "of", "uncore_capped_seconds", "", "")
              or label_replace(ecos_memory_bound_seconds_total, "of", "memory_bound_seconds", "", "")
              or label_replace(ecos_estimated_lost_seconds_total, "of", "estimated_lost_seconds", "", "")
              or label_replace(ecos_allowed_lost_seconds_total, "of", "allowed_lost_seconds", "", "")
            ) unless on (cluster, instance) ecos_source_up{source="counters"} == 0
          )

      # Watts for the joules, threads for the seconds. While a page that is not overdue stays the same, so do its
      # rates. A total that fell means a restart or a meter that came back, and the node sits out one evaluation.
      - record: instance:ecos_totals:rate
        expr: |
          (
            irate(instance:ecos_totals:sum{of!~"page_seconds|failed_meters"}[5m])
            / on (cluster, instance) group_left () (irate(instance:ecos_totals:sum{of="page_seconds"}[5m]) > 0)
            unless idelta(instance:ecos_totals:sum{of=~".+_joules"}[5m]) == 0
            or (
              instance:ecos_totals:rate
              and on (cluster, instance) idelta(instance:ecos_totals:sum{of="page_seconds"}[5m]) == 0
              and on (cluster, instance) timestamp(ecos_last_tick_timestamp_seconds) - ecos_last_tick_timestamp_seconds
                < 2 * ecos_refresh_interval_seconds + 5
            )
          )
          and instance:ecos_totals:sum
          unless on (cluster, instance) (idelta(instance:ecos_totals:sum[5m]) < 0 and instance:ecos_totals:sum)

      # Of package and DRAM. Negative where caps cost energy.
      - record: instance:ecos_estimated_saving_watts:rate
        expr: |
          instance:ecos_totals:rate{of="estimated_uncapped_joules"}
          - ignoring (of) instance:ecos_totals:rate{of="package_dram_joules"}

      # Joules since the evaluation before: sum_over_time() gives those of any period.
      - record: instance:ecos_joules:increase
        expr: idelta(instance:ecos_totals:sum{of=~".+_joules|survey_.+"}[5m]) and instance:ecos_totals:rate
      - record: instance:ecos_estimated_saving_joules:increase
        expr: |
          instance:ecos_joules:increase{of="estimated_uncapped_joules"}
          - ignoring (of) instance:ecos_joules:increase{of="package_dram_joules"}

      # A node's peers have its type and its load: busy while a quarter of its CPUs or more run.
      - record: instance:ecos_peer_group:info
        expr: |
          max by (cluster, instance, node_type) (ecos_node_info) * on (cluster, instance) group_left (load) (
            label_replace(group by (cluster, instance) (
              instance:ecos_totals:rate{of="active_seconds"} >= on (cluster, instance)
              (max by (cluster, instance) (ecos_online_cpus) or sum by (cluster, instance) (ecos_cpus)) / 4 > 0
            ), "load", "busy", "", "")
            or on (cluster, instance) label_replace(
              group by (cluster, instance) (instance:ecos_totals:rate{of="active_seconds"}), "load", "light", "", "")
            or on (cluster, instance) label_replace(
              group by (cluster, instance) (ecos_node_info), "load", "unknown", "", "")
          )

      # Everything below is small whatever the number of nodes, and adds up over the shards of a large site.
      - record: cluster:ecos_package_dram_watts:sum
        expr: sum by (cluster) (instance:ecos_totals:rate{of="package_dram_joules"})
      - record: cluster:ecos_node_watts:sum
        expr: sum by (cluster) (instance:ecos_totals:rate{of="node_joules"})
      - record: cluster:ecos_gpu_watts:sum
        expr: sum by (cluster) (instance:ecos_totals:rate{of="gpu_joules"})
      - record: cluster:ecos_estimated_saving_watts:sum
        expr: sum by (cluster) (instance:ecos_estimated_saving_watts:rate)

      # Of the nodes that have a limit. One whose power is unknown counts in the limits alone.
      - record: cluster:ecos_power_limit_watts:sum
        expr: sum by (cluster) (ecos_power_limit_watts)
      - record: cluster:ecos_limited_power_watts:sum
        expr: |
          sum by (cluster) (
            ecos_power_watts and on (cluster, instance) ecos_power_limit_watts
            unless on (cluster, instance) instance:ecos_stalled:info
          )

      - record: cluster:ecos_package_dram_joules:increase
        expr: sum by (cluster) (instance:ecos_joules:increase{of="package_dram_joules"})
      - record: cluster:ecos_gpu_joules:increase
        expr: sum by (cluster) (instance:ecos_joules:increase{of="gpu_joules"})
      - record: cluster:ecos_estimated_saving_joules:increase
        expr: sum by (cluster) (instance:ecos_estimated_saving_joules:increase)
      # What control would have saved on the nodes that survey, and what those nodes used.
      - record: cluster:ecos_survey_joules:increase
        expr: |
          sum by (cluster, of) (
            instance:ecos_joules:increase{of=~"survey_.+|package_dram_joules"}
            and on (cluster, instance) instance:ecos_joules:increase{of="survey_3%"}
          )

      - record: cluster:ecos_thread_seconds:rate
        expr: sum by (cluster, of) (instance:ecos_totals:rate{of=~".+_seconds"})
      # What the lost and the allowed seconds are a share of: nodes without an estimate must not dilute it.
      - record: cluster:ecos_thread_seconds:rate
        labels: {of: budgeted_seconds}
        expr: |
          sum by (cluster) (
            instance:ecos_totals:rate{of="active_seconds"}
            and on (cluster, instance) instance:ecos_totals:rate{of="estimated_lost_seconds"}
          )
      # The CPUs of the jobs whose waiting has an estimate, and how many of them wait.
      - record: cluster:ecos_job_cpus:sum
        labels: {of: estimated}
        expr: sum by (cluster) (ecos_job_cpus and ecos_job_estimated_waiting_ratio)
      - record: cluster:ecos_job_cpus:sum
        labels: {of: waiting}
        expr: sum by (cluster) (ecos_job_cpus * ecos_job_estimated_waiting_ratio)

      # A job that larger ones push out is not among a period's ten largest either, so max_over_time() finds those.
      - record: cluster:ecos_job_joules:top10
        expr: |
          topk by (cluster) (10, sum by (cluster, job_id) (
            ecos_job_energy_joules_total
            or label_replace(ecos_ended_job{figure="energy_joules_total"}, "job_id", "$1", "ended_job", "(.*)")
          ))

      - record: cluster:ecos_cpus:sum
        expr: sum by (cluster, reason) (ecos_cpus unless on (cluster, instance) instance:ecos_stalled:info)
      - record: cluster:ecos_node_types:count
        expr: count by (cluster, node_type) (ecos_node_info)
      - record: cluster:ecos_node_modes:count
        expr: count by (cluster, mode, policy) (ecos_node_info)
      - record: cluster:ecos_nodes:count
        labels: {state: answering}
        expr: sum by (cluster) (up{job="ecos"})
      - record: cluster:ecos_nodes:count
        labels: {state: silent}
        expr: sum by (cluster) (1 - up{job="ecos"})
      - record: cluster:ecos_nodes:count
        labels: {state: package_dram_metered}
        expr: count by (cluster) (instance:ecos_totals:rate{of="package_dram_joules"})
      - record: cluster:ecos_nodes:count
        labels: {state: node_metered}
        expr: count by (cluster) (instance:ecos_totals:rate{of="node_joules"})
      - record: cluster:ecos_nodes:count
        labels: {state: estimated}
        expr: count by (cluster) (instance:ecos_estimated_saving_watts:rate)
      - record: cluster:ecos_nodes:count
        labels: {state: stalled}
        expr: count by (cluster) (instance:ecos_stalled:info)

      # The ten nodes whose package and DRAM power is furthest from the median of their peers. 0.2 is 20% above it.
      - record: instance:ecos_power_deviation:ratio
        expr: |
          instance:ecos_peer_group:info
          * on (cluster, instance) group_left () instance:ecos_totals:rate{of="package_dram_joules"}
          / on (cluster, node_type, load) group_left () quantile by (cluster, node_type, load) (0.5,
            instance:ecos_peer_group:info
            * on (cluster, instance) group_left () instance:ecos_totals:rate{of="package_dram_joules"}
          ) - 1
      - record: cluster:ecos_power_deviation:top10
        expr: instance:ecos_power_deviation:ratio and topk by (cluster) (10, abs(instance:ecos_power_deviation:ratio))
