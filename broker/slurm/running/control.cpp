#include "ecos/broker/slurm/running/control.hpp"

#include "ecos/base/text.hpp"

namespace ecos::broker::slurm {
namespace {

Result<> control_job(const Shell& shell, std::string_view script, const std::string& job, Words arguments = {}) {
  arguments.insert(arguments.begin(), job);
  ECOS_TRY(shell.patient(Seconds(30)).output_of(script, arguments));
  return {};
}

}  // namespace

Result<> signal_script(const Shell& shell, const std::string& job, const std::string& signal) {
  return control_job(shell, R"(exec scancel --batch --signal="$2" "$1")", job, {signal});
}

Result<> stop_and_hold(const Shell& shell, const std::string& job) {
  return control_job(shell.patient(Seconds(600)), R"sh(scontrol requeuehold "$1" || exit
while state=$(squeue -h -t all -j "$1" -o %T) || exit; [ "$state" = COMPLETING ] || [ "$state" = RUNNING ]; do sleep 0.5; done
[ "$state" != CANCELLED ] || { echo "it has been cancelled" >&2; exit 1; })sh",
                     job);
}

Result<> redirect(const Shell& shell, const std::string& job, const Request& request) {
  // Slurm checks the features against the partition, so the old ones go first.
  return control_job(shell, R"sh(scontrol update JobId="$1" Features= ExcNodeList= &&
scontrol update JobId="$1" Partition="$2" && scontrol update JobId="$1" Features="$3" ExcNodeList="$4")sh",
                     job, {join(request.partitions, ","), request.value_of("constraint"), request.value_of("exclude")});
}

Result<> release(const Shell& shell, const std::string& job) {
  // Slurm lets a requeued job wait for two minutes.
  return control_job(shell, R"sh(state=$(squeue -h -t all -j "$1" -o %T) || exit
case $state in PENDING | REQUEUE* | COMPLETING) scontrol update JobId="$1" StartTime=now; scontrol release "$1" ;; esac)sh",
                     job);
}

}  // namespace ecos::broker::slurm
