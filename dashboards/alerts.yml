# Alerts for ECOS. They read the daemon's own metrics, so they work without rules.yml.
groups:
  - name: ecos-alerts
    rules:
      - alert: EcosCapStuck
        expr: |
          sum by (cluster, instance) (
            ecos_troubled_cpus{trouble="stuck"} > 0 or ecos_uncore_troubled_cpus{trouble="stuck"} > 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot lift the cap on {{ $value }} of its CPUs, so jobs there run slowly."
          action: Drain the node and read its kernel log. ECOS keeps trying, and a reboot clears the cap.

      # Age alone would also fire for a node whose clock is behind.
      - alert: EcosLoopStalled
        expr: |
          max by (cluster, instance) (
            timestamp(ecos_last_tick_timestamp_seconds) - ecos_last_tick_timestamp_seconds
              > 3 * ecos_refresh_interval_seconds + 30
            and changes(ecos_last_tick_timestamp_seconds[3m]) == 0
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The control loop on {{ $labels.instance }} has stopped, and its caps stay as they were."
          action: Run systemctl restart ecosd, which restores the clocks, then read journalctl -u ecosd.

      - alert: EcosCountersLost
        expr: |
          max by (cluster, instance) (
            ecos_source_up{source="counters"} == 0 unless on (cluster, instance) ecos_counters_lent == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no hardware counters, so it caps nothing and saves nothing."
          action: Run ecosctl status on the node for the cause and its remedy. Jobs run at full speed meanwhile.

      # The daemon does not count the CPUs of a job that runs with --cpu-freq.
      - alert: EcosRivalWriter
        expr: |
          sum by (cluster, instance) (
            ecos_troubled_cpus{trouble="yielded"} > 0 or ecos_uncore_troubled_cpus{trouble="yielded"} > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Another program or the kernel limits the clocks of {{ $labels.instance }}, and ECOS stands back."
          action: Run ecosctl check on the node to find the other writer. If there is none, check the cooling.

      # The daemon tries such a cap again from time to time, which clears the gauge for a moment.
      - alert: EcosCapWithoutEffect
        expr: |
          sum by (cluster, instance) (
            max_over_time(ecos_troubled_cpus{trouble="ineffective"}[5m]) > 0
            or max_over_time(ecos_uncore_troubled_cpus{trouble="ineffective"}[5m]) > 0
          )
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Caps do not move the clocks of {{ $labels.instance }}, so it saves nothing."
          action: Let the operating system control P-states in the node's firmware settings.

      # For the node's last hour, or for one job since its start. The margins are for the probes, which may overdraw a
      # budget briefly.
      - alert: EcosBudgetOverrun
        expr: |
          sum by (cluster, instance) (increase(ecos_estimated_lost_seconds_total[1h]))
            > 1.1 * sum by (cluster, instance) (increase(ecos_allowed_lost_seconds_total[1h])) + 60
          or max by (cluster, instance, job_id) (ecos_job_estimated_slowdown_ratio > 1.1 * ecos_job_max_slowdown_ratio + 0.001)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Caps slow {{ with $labels.job_id }}job {{ . }}{{ else }}the work{{ end }} on {{ $labels.instance }}
            by more than the budget, by ECOS's estimate.
          action: Run ecosctl pause on the node, then measure the program with ecos-bench compare.

      - alert: EcosPowerLimitUnreachable
        expr: max by (cluster, instance) (ecos_power_limit_state{state="unreachable"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} draws more than its power limit, even at its lowest clocks."
          action: Raise the limit, lower floor in the config, or take work off the node.

      - alert: EcosPowerLimitNotEnforced
        expr: max by (cluster, instance, state) (ecos_power_limit_state{state=~"no_meter|observing|paused"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Nothing keeps {{ $labels.instance }} under its power limit ({{ $labels.state }})."
          action: Run ecosctl status on the node for the cause and its remedy.
