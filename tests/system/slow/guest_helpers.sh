# shellcheck shell=bash
# For scripts in the guest. Its two policies hold CPUs 0-1 and 2-3.
set -eu
cpus=/sys/devices/system/cpu
config=(--config /tmp/work/ecosd.yaml)

limits() { cat $cpus/cpufreq/policy[02]/scaling_max_freq 2>/dev/null | xargs; }

wait_until() {
  for _ in $(seq 600); do
    if "$@"; then return; fi
    sleep 0.2
  done
  echo "timed out on: $*; the limits are $(limits)"
  ecosctl status "${config[@]}"
  exit 1
}

limits_are() { [ "$(limits)" = "$*" ]; }
expect() { wait_until limits_are "$@"; }

start_daemon() {
  ecosd "${config[@]}" &
  daemon=$!
}

stop_daemon() {
  kill "-$1" "$daemon"
  wait "$daemon" || [ "$1" = KILL ]
}
