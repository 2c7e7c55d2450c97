#!/bin/bash
# Runs in the guest, where the counters are emulated and CPUFreq and hotplug are the kernel's own.
# shellcheck source=tests/system/slow/guest_helpers.sh
source guest_helpers.sh

echo "shared policies: the most demanding CPU decides"
start_daemon
expect 1200000 1200000
ecos-sim work compute --cpus 1 --seconds 9999 &
expect 2600000 1200000
kill $!
expect 1200000 1200000

echo "journal: restore undoes a killed daemon"
stop_daemon KILL
expect 1200000 1200000
ecosctl restore "${config[@]}"
expect 2600000 2600000

echo "journal: a site's cap outlives a kill, a restart and a stop"
echo 2100000 >$cpus/cpu0/cpufreq/scaling_max_freq
expect 2000000 2600000
start_daemon
expect 1200000 1200000
stop_daemon KILL
start_daemon
wait_until ecosctl status "${config[@]}" >/dev/null
stop_daemon TERM
expect 2000000 2600000

echo "hotplug: a policy that was offline keeps working"
start_daemon
expect 1200000 1200000
echo 0 >$cpus/cpu2/online
echo 0 >$cpus/cpu3/online
cores_are() { [ "$(ecosctl status "${config[@]}" | grep -c 'memory-bound$')" = "$1" ]; }
wait_until cores_are 2
echo 1 >$cpus/cpu3/online
wait_until cores_are 3

echo "hotplug: a cap that went offline is restored on return"
echo 0 >$cpus/cpu3/online
stop_daemon TERM
echo 1 >$cpus/cpu2/online
expect 2000000 1200000
ecosctl restore "${config[@]}"
expect 2000000 2600000
echo "all done"
