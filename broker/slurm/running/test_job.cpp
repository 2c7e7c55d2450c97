#include "ecos/broker/slurm/running/test_job.hpp"

#include "ecos/base/time.hpp"
#include "ecos/broker/slurm/batch.hpp"
#include "ecos/broker/slurm/queueing.hpp"

namespace ecos::broker::slurm {
namespace {

/// The deadline removes the job even if the probe is killed first.
constexpr std::string_view test_job_script = R"sh(end=$(($(date +%s) + $1)) deadline=$(($1 + 600))
shift
job=$(sbatch --parsable --job-name=ecos-health --ntasks=1 --time=1 --deadline="now+$deadline" --output=/dev/null --chdir=/ --no-requeue "$@" --wrap=true) || exit
job=${job%%;*}
trap 'scancel --quiet "$job"' EXIT
trap 'exit 1' HUP INT TERM PIPE
while state=$(squeue -h -t all -j "$job" -o '%T|%r') || exit; [ "$(date +%s)" -lt "$end" ]; do
  case $state in PENDING* | CONFIGURING* | RUNNING* | COMPLETING*) sleep 1 ;; *) break ;; esac
done
echo "$state")sh";

}  // namespace

Result<TestJob> run_test_job(const Shell& shell, const Request& target, Seconds patience) {
  Words arguments = target.words();
  arguments.insert(arguments.begin(), fmt::format("{:.0f}", std::ceil(patience.count())));
  const SteadyTime start = steady_now();
  const std::string out = ECOS_TRY(
      shell.patient(patience + Seconds(30)).output_of(fmt::format("{}{}", batch_start, test_job_script), arguments));
  const auto parts = split(trim(out), '|');
  const std::string_view state = parts.front();
  const std::string reason = printable(parts.back());
  const Seconds took = steady_now() - start;
  if (state == "COMPLETED") return TestJob{TestJob::Outcome::succeeded, "", took};
  // Waking a node that power saving has turned off is a wait too.
  if ((state == "PENDING" && lower_case(reason).find("held") == std::string::npos) || state == "CONFIGURING")
    return TestJob{TestJob::Outcome::waited, reason, took};
  return TestJob{is_final_state(state) ? TestJob::Outcome::failed : TestJob::Outcome::stuck,
                 fmt::format("{} ({})", printable(state), reason), took};
}

}  // namespace ecos::broker::slurm
