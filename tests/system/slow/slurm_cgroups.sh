#!/bin/bash
# Runs in the guest: steps, a suspension and a job's end under cgroup v2. The argument is a line for slurm.conf. The job
# records are left in records.jsonl.
# shellcheck source=tests/system/slow/guest_helpers.sh
source guest_helpers.sh

reasons_are() { [ "$(ecosctl status "${config[@]}" --json | jq -r '[.cores[].reason == "job_off"] | join(" ")')" = "$*" ]; }
work_is() { [ "$(ecosctl status "${config[@]}" --json | jq -c '[.work[] | select(.job) | .suspended]')" = "$1" ]; }
recorded() { [ "$(cat /run/ecos-state/records/*.jsonl 2>/dev/null | wc -l)" = "$1" ]; }

trap '[ $? = 0 ] || tail -n 20 /run/slurm/*.log' EXIT
start_slurm "Sockets=1 CoresPerSocket=4 ThreadsPerCore=1" "$1"
start_daemon
expect 1200000 1200000

echo "a step holds only its own CPUs"
cat >/run/job.sh <<'END'
srun -n1 -c2 --exact --ecos=off bash -c 'touch /run/started; until [ -e /run/end ]; do sleep 0.5; done'
END
salloc -J steps --exclusive bash /run/job.sh </dev/null &
allocation=$!
wait_until test -e /run/started
wait_until reasons_are true true false false

echo "a frozen job holds none"
scontrol suspend 1
wait_until work_is '[true]'
wait_until reasons_are false false false false
scontrol resume 1
wait_until work_is '[false]'

echo "the job ends, with or without an epilog"
touch /run/end
wait "$allocation"
wait_until recorded 1
wait_until node_is_idle

echo "a job without a step gets its record"
salloc -J stepless --exclusive --ecos=off bash -c 'until [ -e /run/go ]; do sleep 0.5; done' </dev/null &
wait_until work_is '[false]'
touch /run/go
wait_until recorded 2
wait_until work_is '[]'
wait_until node_is_idle
stop_daemon TERM

cat /run/ecos-state/records/*.jsonl >records.jsonl
echo "all done"
