# A check without exp_samples expects no series: the figure is unknown.
rule_files: [../../dashboards/rules.yml]
evaluation_interval: 15s

tests:
  - name: power is exact from the second page, though scrapes and pages are out of step
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0 10 30 40 60}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 0 1000 3000 4000 6000}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 0s}
      - {expr: 'round(sum(cluster:ecos_package_dram_watts:sum))', eval_time: 15s, exp_samples: [{value: 100}]}
      - {expr: 'round(sum(cluster:ecos_package_dram_watts:sum))', eval_time: 30s, exp_samples: [{value: 100}]}
      - expr: 'sum(sum_over_time(cluster:ecos_package_dram_joules:increase[1h]))'
        eval_time: 1m
        exp_samples: [{value: 6000}]

  - name: a node meter and psys are added neither to package and DRAM nor to each other
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0+15x2}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 0+1500x2}
      - {series: 'ecos_energy_joules_total{instance="a",domain="dram",socket="0"}', values: 0+300x2}
      - {series: 'ecos_energy_joules_total{instance="a",domain="node",socket="all"}', values: 0+3000x2}
      - {series: 'ecos_energy_joules_total{instance="a",domain="psys",socket="all"}', values: 0+2700x2}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="b"}', values: 0+15x2}
      - {series: 'ecos_energy_joules_total{instance="b",domain="psys",socket="all"}', values: 0+750x2}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 30s, exp_samples: [{value: 120}]}
      - {expr: 'sum(cluster:ecos_node_watts:sum)', eval_time: 30s, exp_samples: [{value: 250}]}
      - {expr: 'sum(cluster:ecos_estimated_saving_watts:sum)', eval_time: 30s}

  - name: scrapes that are rarer than evaluations leave no holes and count nothing twice
    interval: 1m
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0+60x3}
      - {series: 'ecos_refresh_interval_seconds{instance="a"}', values: 10x3}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 0+6000x3}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 1m45s, exp_samples: [{value: 100}]}
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 2m15s, exp_samples: [{value: 100}]}
      - expr: 'sum(sum_over_time(cluster:ecos_package_dram_joules:increase[1h]))'
        eval_time: 3m
        exp_samples: [{value: 18000}]

  - name: a stalled loop has no power
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0 15x5}
      - {series: 'ecos_refresh_interval_seconds{instance="a"}', values: 10x6}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 0 1500x5}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 30s, exp_samples: [{value: 100}]}
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 45s}

  - name: a restart is neither a spike nor a dip
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0+15x4}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 9000 10500 200 1700 3200}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 30s}
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 45s, exp_samples: [{value: 100}]}
      - expr: 'sum(sum_over_time(cluster:ecos_package_dram_joules:increase[1h]))'
        eval_time: 1m
        exp_samples: [{value: 4500}]

  - name: a missed scrape loses no energy
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0 15 stale 45}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 0 1500 stale 4500}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 30s}
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 45s, exp_samples: [{value: 100}]}
      - expr: 'sum(sum_over_time(cluster:ecos_package_dram_joules:increase[1h]))'
        eval_time: 45s
        exp_samples: [{value: 4500}]

  - name: a failed meter is unknown, and a failed node meter hides no package
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0+15x5}
      - series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}'
        values: 0 1500 1500 1500 2000 3500
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="1"}', values: 0+1500x5}
      - {series: 'ecos_energy_joules_total{instance="a",domain="node",socket="all"}', values: 500x5}
      - {series: 'ecos_source_up{instance="a",source="rapl"}', values: 1 1 0 0 1 1}
      - {series: 'ecos_source_up{instance="a",source="hwmon"}', values: 0x5}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 15s, exp_samples: [{value: 200}]}
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 30s}
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 1m}
      - {expr: 'sum(cluster:ecos_package_dram_watts:sum)', eval_time: 1m15s, exp_samples: [{value: 200}]}
      - {expr: 'cluster:ecos_node_watts:sum', eval_time: 15s}

  - name: a node that only observes takes no part in the estimates
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0+15x2}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 0+1500x2}
      - {series: 'ecos_estimated_uncapped_joules_total{instance="a"}', values: 0+1800x2}
      - {series: 'ecos_active_seconds_total{instance="a"}', values: 0+60x2}
      - {series: 'ecos_estimated_lost_seconds_total{instance="a"}', values: 0+1x2}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="b"}', values: 0+15x2}
      - {series: 'ecos_energy_joules_total{instance="b",domain="package",socket="0"}', values: 0+3000x2}
      - {series: 'ecos_active_seconds_total{instance="b"}', values: 0+120x2}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_estimated_saving_watts:sum)', eval_time: 30s, exp_samples: [{value: 20}]}
      - expr: 'sum(sum_over_time(cluster:ecos_estimated_saving_joules:increase[1h]))'
        eval_time: 30s
        exp_samples: [{value: 600}]
      - {expr: 'sum(cluster:ecos_thread_seconds:rate{of="active_seconds"})', eval_time: 30s, exp_samples: [{value: 12}]}
      - expr: 'sum(cluster:ecos_thread_seconds:rate{of="budgeted_seconds"})'
        eval_time: 30s
        exp_samples: [{value: 4}]

  - name: a node is an outlier only among those of its type and load
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0 15}
      - {series: 'ecos_energy_joules_total{instance="a",domain="package",socket="0"}', values: 0 1500}
      - {series: 'ecos_active_seconds_total{instance="a"}', values: 0 60}
      - {series: 'ecos_cpus{instance="a"}', values: 4 4}
      - {series: 'ecos_node_info{instance="a",node_type="x"}', values: 1 1}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="b"}', values: 0 15}
      - {series: 'ecos_energy_joules_total{instance="b",domain="package",socket="0"}', values: 0 1500}
      - {series: 'ecos_active_seconds_total{instance="b"}', values: 0 60}
      - {series: 'ecos_cpus{instance="b"}', values: 4 4}
      - {series: 'ecos_node_info{instance="b",node_type="x"}', values: 1 1}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="hot"}', values: 0 15}
      - {series: 'ecos_energy_joules_total{instance="hot",domain="package",socket="0"}', values: 0 2250}
      - {series: 'ecos_active_seconds_total{instance="hot"}', values: 0 60}
      - {series: 'ecos_cpus{instance="hot"}', values: 4 4}
      - {series: 'ecos_node_info{instance="hot",node_type="x"}', values: 1 1}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="idle"}', values: 0 15}
      - {series: 'ecos_energy_joules_total{instance="idle",domain="package",socket="0"}', values: 0 300}
      - {series: 'ecos_active_seconds_total{instance="idle"}', values: 0 0}
      - {series: 'ecos_cpus{instance="idle"}', values: 4 4}
      - {series: 'ecos_node_info{instance="idle",node_type="x"}', values: 1 1}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="large"}', values: 0 15}
      - {series: 'ecos_energy_joules_total{instance="large",domain="package",socket="0"}', values: 0 9000}
      - {series: 'ecos_active_seconds_total{instance="large"}', values: 0 60}
      - {series: 'ecos_cpus{instance="large"}', values: 4 4}
      - {series: 'ecos_node_info{instance="large",node_type="y"}', values: 1 1}
    promql_expr_test:
      - expr: cluster:ecos_power_deviation:top10 != 0
        eval_time: 15s
        exp_samples: [{labels: 'cluster:ecos_power_deviation:top10{instance="hot",load="busy",node_type="x"}', value: 0.5}]

  - name: the summed limits stand against the power of the same nodes
    interval: 15s
    input_series:
      - {series: 'ecos_power_limit_watts{instance="a"}', values: 450x2}
      - {series: 'ecos_power_watts{instance="a"}', values: 440x2}
      - {series: 'ecos_power_limit_watts{instance="b"}', values: 400x2}
      - {series: 'ecos_power_watts{instance="b"}', values: 200x2}
      - {series: 'ecos_power_watts{instance="free"}', values: 600x2}
    promql_expr_test:
      - {expr: 'sum(cluster:ecos_power_limit_watts:sum)', eval_time: 30s, exp_samples: [{value: 850}]}
      - {expr: 'sum(cluster:ecos_limited_power_watts:sum)', eval_time: 30s, exp_samples: [{value: 640}]}

  - name: two clusters with the same names for their nodes stay apart
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{cluster="x",instance="a"}', values: 0+15x2}
      - {series: 'ecos_energy_joules_total{cluster="x",instance="a",domain="package"}', values: 0+1500x2}
      - {series: 'ecos_job_energy_joules_total{cluster="x",instance="a",job_id="7"}', values: 10x2}
      - {series: 'ecos_last_tick_timestamp_seconds{cluster="y",instance="a"}', values: 5+15x2}
      - {series: 'ecos_energy_joules_total{cluster="y",instance="a",domain="package"}', values: 0+3000x2}
      - {series: 'ecos_ended_job{cluster="y",instance="a",ended_job="7",figure="energy_joules_total"}', values: 20x2}
    promql_expr_test:
      - expr: round(cluster:ecos_package_dram_watts:sum)
        eval_time: 30s
        exp_samples: [{labels: '{cluster="x"}', value: 100}, {labels: '{cluster="y"}', value: 200}]
      - expr: sum by (cluster) (cluster:ecos_job_joules:top10{job_id="7"})
        eval_time: 30s
        exp_samples: [{labels: '{cluster="x"}', value: 10}, {labels: '{cluster="y"}', value: 20}]

  - name: a node without counters is not idle, and a busy one without CPUFreq is busy
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="blind"}', values: 0+15x2}
      - {series: 'ecos_active_seconds_total{instance="blind"}', values: 60x2}
      - {series: 'ecos_source_up{instance="blind",source="counters"}', values: 0x2}
      - {series: 'ecos_node_info{instance="blind"}', values: 1x2}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="fixed"}', values: 0+15x2}
      - {series: 'ecos_active_seconds_total{instance="fixed"}', values: 0+60x2}
      - {series: 'ecos_cpus{instance="fixed"}', values: 0x2}
      - {series: 'ecos_online_cpus{instance="fixed"}', values: 4x2}
      - {series: 'ecos_node_info{instance="fixed"}', values: 1x2}
    promql_expr_test:
      - expr: sum by (instance, load) (instance:ecos_peer_group:info)
        eval_time: 30s
        exp_samples:
          - {labels: '{instance="blind",load="unknown"}', value: 1}
          - {labels: '{instance="fixed",load="busy"}', value: 1}

  - name: a stalled node is named, and its last page does not stand for now
    interval: 15s
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="a"}', values: 0x6}
      - {series: 'ecos_refresh_interval_seconds{instance="a"}', values: 10x6}
      - {series: 'ecos_cpus{instance="a",reason="idle"}', values: 4x6}
      - {series: 'ecos_troubled_cpus{instance="b",trouble="stuck"}', values: 2x6}
    promql_expr_test:
      - {expr: 'cluster:ecos_cpus:sum', eval_time: 1m}
      - expr: sum by (instance, trouble) (instance:ecos_trouble:info)
        eval_time: 1m
        exp_samples:
          - {labels: '{instance="a",trouble="control loop stalled"}', value: 1}
          - {labels: '{instance="b",trouble="core caps stuck"}', value: 1}
