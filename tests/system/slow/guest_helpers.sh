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

# The arguments describe the node, and add a line to slurm.conf.
start_slurm() {
  export SLURM_CONF=/run/slurm/slurm.conf
  hostname localhost
  mkdir -p /run/munge /run/slurm/{controller,node}
  mount -t cgroup2 none /sys/fs/cgroup
  mkdir /sys/fs/cgroup/system.slice
  echo +cpuset +cpu +memory | tee /sys/fs/cgroup/{,system.slice/}cgroup.subtree_control >/dev/null
  printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainCores=yes >/run/slurm/cgroup.conf
  local plugin=/tmp/work/spank_ecos.so
  [ -e $plugin ] || plugin=/tmp/lib/spank_ecos.so
  echo "required $plugin" >/run/slurm/plugstack.conf
  cat >$SLURM_CONF <<END
ClusterName=guest
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/run/munge/socket
StateSaveLocation=/run/slurm/controller
SlurmdSpoolDir=/run/slurm/node
SlurmctldLogFile=/run/slurm/slurmctld.log
SlurmdLogFile=/run/slurm/slurmd.log
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
NodeName=localhost NodeAddr=127.0.0.1 $1
${2:-}
PartitionName=main Nodes=ALL Default=YES
END
  mungekey --create --keyfile /run/munge/key
  munged --force --key-file /run/munge/key --socket /run/munge/socket --pid-file /run/munge/pid \
    --log-file /run/munge/log --seed-file /run/munge/seed
  slurmctld -D &>/dev/null &
  slurmd -D &>/dev/null &
  wait_until node_is_idle
}

node_is_idle() { [ "$(sinfo -h -o %T 2>/dev/null)" = idle ]; }
