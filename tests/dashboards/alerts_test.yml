# In each test the node "bad" fires, and the others come close without firing.
rule_files: [../../dashboards/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a stuck cap
    interval: 1m
    input_series:
      - {series: 'ecos_troubled_cpus{instance="bad",trouble="stuck"}', values: 0 4x5 0x5}
      - {series: 'ecos_troubled_cpus{instance="brief",trouble="stuck"}', values: 0 4 0x10}
      - {series: 'ecos_troubled_cpus{instance="other",trouble="unwritable"}', values: 4x12}
    alert_rule_test:
      - {alertname: EcosCapStuck, eval_time: 2m}
      - alertname: EcosCapStuck
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: bad cannot lift the cap on 4 of its CPUs, so jobs there run slowly.
              action: Drain the node and read its kernel log. ECOS keeps trying, and a reboot clears the cap.
      - {alertname: EcosCapStuck, eval_time: 8m}

  - name: a stalled loop
    interval: 1m
    input_series:
      - {series: 'ecos_last_tick_timestamp_seconds{instance="bad"}', values: 0+60x5 300x9 960+60x5}
      - {series: 'ecos_refresh_interval_seconds{instance="bad"}', values: 10x21}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="clock-behind"}', values: -900+60x21}
      - {series: 'ecos_refresh_interval_seconds{instance="clock-behind"}', values: 10x21}
      - {series: 'ecos_last_tick_timestamp_seconds{instance="hourly"}', values: 0x21}
      - {series: 'ecos_refresh_interval_seconds{instance="hourly"}', values: 3600x21}
    alert_rule_test:
      - {alertname: EcosLoopStalled, eval_time: 6m}
      - alertname: EcosLoopStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The control loop on bad has stopped, and its caps stay as they were.
              action: Run systemctl restart ecosd, which restores the clocks, then read journalctl -u ecosd.
      - {alertname: EcosLoopStalled, eval_time: 17m}

  - name: lost counters
    interval: 1m
    input_series:
      - {series: 'ecos_source_up{instance="bad",source="counters"}', values: 1 0x14 1x5}
      - {series: 'ecos_counters_lent{instance="bad"}', values: 0x20}
      - {series: 'ecos_source_up{instance="lent",source="counters"}', values: 0x20}
      - {series: 'ecos_counters_lent{instance="lent"}', values: 1x20}
      - {series: 'ecos_source_up{instance="other",source="rapl"}', values: 0x20}
    alert_rule_test:
      - {alertname: EcosCountersLost, eval_time: 10m}
      - alertname: EcosCountersLost
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: bad has no hardware counters, so it caps nothing and saves nothing.
              action: Run ecosctl status on the node for the cause and its remedy. Jobs run at full speed meanwhile.
      - {alertname: EcosCountersLost, eval_time: 17m}

  - name: a rival writer
    interval: 1m
    input_series:
      - {series: 'ecos_troubled_cpus{instance="bad",trouble="yielded"}', values: 8x20 0x5}
      - {series: 'ecos_troubled_cpus{instance="brief",trouble="yielded"}', values: 8x10 0x15}
    alert_rule_test:
      - {alertname: EcosRivalWriter, eval_time: 14m}
      - alertname: EcosRivalWriter
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Another program or the kernel limits the clocks of bad, and ECOS stands back.
              action: Run ecosctl check on the node to find the other writer. If there is none, check the cooling.
      - {alertname: EcosRivalWriter, eval_time: 22m}

  - name: a cap without effect, which the daemon tries again
    interval: 1m
    input_series:
      - {series: 'ecos_troubled_cpus{instance="bad",trouble="ineffective"}', values: 2x9 0 2x9 0 2x9 0x10}
      - {series: 'ecos_troubled_cpus{instance="once",trouble="ineffective"}', values: 2x9 0x30}
    alert_rule_test:
      - {alertname: EcosCapWithoutEffect, eval_time: 19m}
      - alertname: EcosCapWithoutEffect
        eval_time: 21m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Caps do not move the clocks of bad, so it saves nothing.
              action: Let the operating system control P-states in the node's firmware settings.
      - {alertname: EcosCapWithoutEffect, eval_time: 39m}

  - name: a budget overrun
    interval: 1m
    input_series:
      - {series: 'ecos_estimated_lost_seconds_total{instance="bad",socket="0"}', values: 0+100x30 3000x60}
      - {series: 'ecos_allowed_lost_seconds_total{instance="bad",socket="0"}', values: 0+50x90}
      - {series: 'ecos_estimated_lost_seconds_total{instance="spent",socket="0"}', values: 0+52x90}
      - {series: 'ecos_allowed_lost_seconds_total{instance="spent",socket="0"}', values: 0+50x90}
      - {series: 'ecos_estimated_lost_seconds_total{instance="one-probe",socket="0"}', values: 0 5x89}
      - {series: 'ecos_allowed_lost_seconds_total{instance="one-probe",socket="0"}', values: 0 1x89}
      - {series: 'ecos_job_estimated_slowdown_ratio{instance="bad",job_id="7"}', values: 0.05x30}
      - {series: 'ecos_job_max_slowdown_ratio{instance="bad",job_id="7"}', values: 0.03x30}
      - {series: 'ecos_job_estimated_slowdown_ratio{instance="spent",job_id="8"}', values: 0.1x5 0.031x60}
      - {series: 'ecos_job_max_slowdown_ratio{instance="spent",job_id="8"}', values: 0.03x65}
    alert_rule_test:
      - {alertname: EcosBudgetOverrun, eval_time: 14m}
      - alertname: EcosBudgetOverrun
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Caps slow the work on bad by more than the budget, by ECOS's estimate.
              action: Run ecosctl pause on the node, then measure the program with ecos-bench compare.
          - exp_labels: {instance: bad, job_id: "7", severity: warning}
            exp_annotations:
              summary: Caps slow job 7 on bad by more than the budget, by ECOS's estimate.
              action: Run ecosctl pause on the node, then measure the program with ecos-bench compare.
      - {alertname: EcosBudgetOverrun, eval_time: 80m}

  - name: a power limit that is out of reach or has lost its meter
    interval: 1m
    input_series:
      - {series: 'ecos_power_limit_state{instance="bad",state="unreachable"}', values: 1x4 0x4}
      - {series: 'ecos_power_limit_state{instance="bad",state="no_meter"}', values: 0x4 1x4}
      - {series: 'ecos_power_limit_state{instance="brief",state="unreachable"}', values: 0 0 1 1 0x5}
      - {series: 'ecos_power_limit_state{instance="other",state="binding"}', values: 1x9}
    alert_rule_test:
      - {alertname: EcosPowerLimitNotEnforced, eval_time: 3m}
      - alertname: EcosPowerLimitUnreachable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: bad draws more than its power limit, even at its lowest clocks.
              action: Raise the limit, lower floor in the config, or take work off the node.
      - alertname: EcosPowerLimitNotEnforced
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, state: no_meter}
            exp_annotations:
              summary: Nothing keeps bad under its power limit (no_meter).
              action: Run ecosctl status on the node for the cause and its remedy.

  - name: a stuck cap on an uncore
    interval: 1m
    input_series:
      - {series: 'ecos_troubled_cpus{instance="bad",trouble="stuck"}', values: 0x5}
      - {series: 'ecos_uncore_troubled_cpus{instance="bad",trouble="stuck"}', values: 8x5}
    alert_rule_test:
      - alertname: EcosCapStuck
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: bad cannot lift the cap on 8 of its CPUs, so jobs there run slowly.
              action: Drain the node and read its kernel log. ECOS keeps trying, and a reboot clears the cap.
