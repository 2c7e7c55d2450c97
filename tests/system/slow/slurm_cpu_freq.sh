#!/bin/bash
# Runs in the guest: a real Slurm with task/cgroup writes the same CPUFreq files as ecosd.
# The arguments describe the node to Slurm. The job records are left in records.jsonl.
# shellcheck source=tests/system/slow/guest_helpers.sh
source guest_helpers.sh

has_started() { [ -s "/run/$1.seen" ]; }

# Starts a job, and checks the CPUs and the limits that it sees first against a pattern. It runs until end_job.
# A policy outside any job is left open, since ECOS lifts its caps for a moment when a slow guest misses a sample.
start_job() {
  local name=$1 expected=$2 seen
  shift 2
  srun -J "$name" -n1 "$@" bash -c "
    echo \$(cat $cpus/cpufreq/policy[02]/scaling_max_freq) on \$(taskset -cp \$\$ | cut -d: -f2) >/run/$name.seen
    until [ -e /run/$name.end ]; do sleep 0.5; done" </dev/null &
  jobs[$name]=$!
  wait_until has_started "$name"
  seen=$(cat "/run/$name.seen")
  # shellcheck disable=SC2053
  [[ $seen == $expected ]] || { echo "$name started with $seen, not with $expected" && exit 1; }
}

end_job() {
  touch "/run/$1.end"
  wait "${jobs[$1]}"
}

ticks() { ecosctl status "${config[@]}" --json | jq .ticks; }
ticks_reach() { [ "$(ticks)" -ge "$1" ]; }

# ecosd has had time to overwrite the limits, and has not.
expect_to_stay() {
  wait_until ticks_reach $(($(ticks) + 6))
  limits_are "$@" || { echo "the limits are $(limits), not $*" && exit 1; }
}

declare -A jobs
trap '[ $? = 0 ] || tail -n 20 /run/slurm/*.log' EXIT
start_slurm "$*"
start_daemon
expect 1200000 1200000

echo "a job gets its own clock, and the other policy stays capped"
start_job first "2000000 * on 0,1" -c2 --cpu-freq=1200000-2000000:Performance
expect 2000000 1200000

echo "so does a second job beside it"
start_job second "2000000 1600000 on 2,3" -c2 --cpu-freq=1200000-1600000:Performance
expect_to_stay 2000000 1600000

echo "ECOS takes over after a job"
end_job second
expect 2000000 1200000
end_job first
expect 1200000 1200000
wait_until node_is_idle

echo "Slurm has not written an ECOS cap back"
stop_daemon TERM
expect 2600000 2600000

echo "nor does it when ecosd stops during the job"
start_daemon
expect 1200000 1200000
start_job outlasting "2000000 * on 0,1" -c2 --cpu-freq=1200000-2000000:Performance
stop_daemon TERM
expect 2000000 2600000
end_job outlasting
wait_until node_is_idle
expect 2600000 2600000

echo "the next job has the whole node at full speed"
start_daemon
expect 1200000 1200000
start_job next "2600000 2600000 on 0-3" --ecos=off -c4
end_job next
stop_daemon TERM
expect 2600000 2600000

cat /run/ecos-state/records/*.jsonl >records.jsonl
echo "all done"
