#include "ecos/broker/slurm/queueing.hpp"

#include <set>

#include "ecos/broker/slurm/batch.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker::slurm {
namespace {

/// sbatch's answer stays at the site, for the case that it gets lost on its way here. The lock holds off a second try
/// while the first still runs. The job inherits the environment, so this is bash, which passes on exported functions
/// such as `module`, and it exports nothing. With --quiet in the script, only the queue tells the id.
constexpr std::string_view queue_script = R"sh(ecos_control=$1 ecos_folder=$2 ecos_script=$3 ecos_size=$4
shift 4
mkdir -p "$ecos_control" "$ecos_folder" "${ecos_script%/*}" || exit
[ "$ecos_folder" -ef . ] || cd "$ecos_folder" || exit
exec 9>>"$ecos_control/job"
flock 9 2>/dev/null
if [ ! -s "$ecos_control/job" ]; then
  [ "$ecos_size" = 0 ] || { cat >"$ecos_script" && [ "$(wc -c <"$ecos_script")" -eq "$ecos_size" ]; } || exit
  SHLVL=$((SHLVL - 1)) "$@" "$ecos_script" </dev/null >&9 9>&- || exit
  [ -s "$ecos_control/job" ] || squeue --all --noheader --states=all --user="$(id -u)" --sort=-i --format='%F %o' |
    while read -r job path; do [ "$path" != "$ecos_script" ] || { echo "$job" && break; }; done >&9
fi
cat "$ecos_control/job")sh";

/// The queue comes first, so that a job that is not in it has left all its traces.
constexpr std::string_view states_script = R"sh(export SLURM_TIME_FORMAT=%s
ask squeue --all --array --noheader --states=all --user="$(id -u)" \
  --Format='ArrayJobID:0|,HetJobID:0|,ArrayTaskID:0|,State:0|,exit_code:0|,TimeUsed:0|,SubmitTime:0|,Command:0|,WorkDir:0' || exit
accounting() { [ -z "$1" ] || timeout 20 sacct -nPX --jobs="$1" --format=JobID,State,ExitCode,Elapsed; }
ask accounting "$2" 2>/dev/null
)sh";

std::int64_t leading_job_id(std::string_view text) {
  return to_integer(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

bool has_run(const JobState& job) {
  return is_final_state(job.state) && (job.state != "CANCELLED" || job.elapsed > Seconds(0));
}

}  // namespace

Result<std::int64_t> queue_job(const Shell& shell, const Queueing& job) {
  std::string dependency;
  for (const std::int64_t parent : job.parents) dependency += fmt::format(":{}", parent);
  // With a socket for its input, bash would run the user's .bashrc.
  Words command{"bash",
                "--norc",
                "-c",
                std::string(queue_script),
                "bash",
                job.control,
                job.folder,
                job.script_path,
                std::to_string(job.script.size())};
  for (const std::string& word : job.command) {
    command.push_back(word);
    if (word == "--parsable" && !dependency.empty())
      command.push_back("--dependency=afterok" + std::exchange(dependency, ""));
  }
  const Reply reply = ECOS_TRY(shell.patient(Seconds(60)).run(command, job.script));
  std::int64_t id = 0;
  for (const std::string_view line : words(reply.out, "\n"))
    id = to_integer(line.substr(0, line.find(';'))).value_or(id);
  if (id == 0) return fail("{}", reply.err.empty() ? reply.complaint() : printable(trim(reply.err).substr(0, 1000)));
  return id;
}

JobStates read_job_states(std::string_view queue, std::string_view accounting) {
  JobStates states;
  std::set<std::pair<std::int64_t, std::string>> in_queue;
  for (const std::string_view line : words(queue, "\n")) {
    const auto cells = split(line, '|');
    if (cells.size() < 8) continue;
    const std::int64_t whole = leading_job_id(cells[1]);
    JobState& job = states.jobs.emplace_back(JobState{.job = whole > 0 ? whole : leading_job_id(cells[0]),
                                                      .state = std::string(cells[3]),
                                                      .element = to_integer(cells[2]) ? std::string(cells[2]) : "0",
                                                      .elapsed = shown_duration(cells[5]).value_or(Seconds()),
                                                      .submitted = shown_date(cells[6], {}).value_or(Seconds()),
                                                      .origin = std::string(cells[7].begin(), line.end())});
    if (const auto code = to_integer(cells[4]); code && has_run(job))
      job.exit_status = exit_status(static_cast<int>(*code));
    in_queue.emplace(job.job, job.element);
  }
  for (const std::string_view line : words(accounting, "\n")) {
    const auto cells = split(line, '|');
    if (cells.size() != 4) continue;
    const std::size_t mark = cells[0].find('_');
    JobState job{.job = leading_job_id(cells[0]),
                 .state = std::string(cells[1].substr(0, cells[1].find(' '))),
                 .element = mark == std::string_view::npos ? "0" : std::string(cells[0].substr(mark + 1)),
                 .elapsed = shown_duration(cells[3]).value_or(Seconds())};
    const auto code = split(cells[2], ':');
    const std::int64_t signal = to_integer(code.back()).value_or(0);
    if (has_run(job)) job.exit_status = signal > 0 ? 128 + signal : to_integer(code.front());
    // The accounting lags behind, and lists an array's waiting elements in one row.
    if (is_final_state(job.state) && !in_queue.contains({job.job, job.element})) states.jobs.push_back(std::move(job));
  }
  return states;
}

Result<JobStates> ask_job_states(const Shell& shell, std::span<const std::int64_t> also, std::string_view afterwards,
                                 const std::string& argument) {
  Words ids;
  for (const std::int64_t id : also) ids.push_back(std::to_string(id));
  // Finding nothing afterwards is no failure.
  const std::string script =
      fmt::format("{}{}afterwards() {{\n{}\n}}\nask afterwards \"$1\" || :", batch_start, states_script, afterwards);
  const std::string out = ECOS_TRY(shell.patient(Seconds(30)).output_of(script, {argument, join(ids, ",")}));
  const std::vector<Answer> answers = split_answers(out);
  if (answers.size() != 3) return fail("its answer is cut short");
  JobStates states = read_job_states(answers[0].text, answers[1].output());
  states.rest = answers[2].text;
  return states;
}

bool is_final_state(std::string_view state) {
  const auto all = words("COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED");
  return std::ranges::find(all, state) != all.end();
}

Result<> cancel_jobs(const Shell& shell, const Words& ids) {
  ECOS_TRY(shell.patient(Seconds(30)).output_of(R"sh(exec scancel --quiet --user="$(id -u)" "$@")sh", ids));
  return {};
}

}  // namespace ecos::broker::slurm
