#include "ecos/broker/submit/submit.hpp"

#include <algorithm>
#include <filesystem>

#include "ecos/base/time.hpp"
#include "ecos/broker/submit/follow.hpp"
#include "ecos/broker/submit/output.hpp"
#include "ecos/broker/submit/prepare.hpp"
#include "ecos/broker/submit/staging.hpp"

namespace ecos::broker {
namespace {

/// sbatch's answer stays at the site, for the case that it gets lost on its way here. The lock holds off a second try
/// while the first still runs.
constexpr std::string_view site_submit_script = R"(control=$1 folder=$2
shift 2
mkdir -p "$control" "$folder" && cd "$folder" || exit
exec 9>>"$control/job"
flock 9 2>/dev/null
if [ ! -s "$control/job" ]; then
  cat >"$control/script" && "$@" "$control/script" >&9 9>&- || exit
fi
cat "$control/job")";

/// FNV-1a, which unlike std::hash is the same in every build.
std::string submission_stem(const Job& job, std::string_view identity) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const unsigned char c : identity) hash = (hash ^ c) * 0x100000001b3U;
  return fmt::format("{}-{:010x}", plain_file_name(job.name), (hash ^ (hash >> 24U)) & 0xffffffffffU);
}

Result<> queue_task(Submission& submission, SubmittedTask& task) {
  const SubmissionSite& site = submission.sites.at(task.site);
  std::string dependency;
  for (const std::size_t index : task.parents) {
    const SubmittedTask& parent = submission.tasks[index];
    // Slurm may have forgotten a parent that has ended.
    if (!parent.ended) dependency += fmt::format(":{}", parent.job);
    if (!parent.ended || parent.state == "COMPLETED") continue;
    task.state = "CANCELLED";
    task.ended = date_now();
    return {};
  }
  for (Transfer& transfer : task.stage_in) {
    if (!transfer.done)
      ECOS_TRY(at("staging in " + printable(transfer.here), copy_to_site(site, task.control, transfer)));
    transfer.done = true;
  }
  std::vector<std::string> arguments{task.control, task.folder};
  for (const std::string& word : task.command) {
    arguments.push_back(word);
    if (word == "--parsable" && !dependency.empty())
      arguments.push_back("--dependency=afterok" + std::exchange(dependency, ""));
  }
  const SiteReply reply = ECOS_TRY(site.shell(site_submit_script, arguments, task.script, Seconds(60)));
  for (const std::string_view line : words(reply.out, "\n")) {
    task.job = to_integer(trim(line.substr(0, line.find(';')))).value_or(task.job);
  }
  if (task.job == 0) {
    return fail("{}", reply.err.empty() ? reply.complaint() : printable(trim(reply.err).substr(0, 1000)));
  }
  task.state = "PENDING";
  return {};
}

Result<> queue_submission(const SubmissionStore& store, Submission& submission) {
  submission.attempted = true;
  ECOS_TRY(store.save(submission));
  Result<> outcome;
  for (SubmittedTask& task : submission.tasks) {
    if (task.job != 0 || task.ended || !outcome) continue;
    outcome = at(fmt::format("task {} at {}", quote(task.id), quote(task.site)), queue_task(submission, task));
  }
  ECOS_TRY(store.save(submission));
  if (outcome) return {};
  std::vector<std::string> queued;
  for (const SubmittedTask& task : submission.tasks) {
    if (task.job != 0) queued.push_back(fmt::format("{} (job {} at {})", task.id, task.job, task.site));
  }
  return fail("{}\nqueued so far: {}\nrun the same command again to submit the rest, or ecos-broker cancel {}",
              outcome.error().message, queued.empty() ? "nothing" : printable(join(queued, ", ")), submission.id);
}

void print_dry_run(const PreparedSubmission& prepared, bool json) {
  const Submission& submission = prepared.submission;
  for (const std::string& obstacle : prepared.obstacles) warn_of_submission(obstacle);
  if (json) {
    Json all = submission_json(submission, true);
    all.erase("submitted");
    all["unsupported"] = prepared.obstacles;
    print_json(all);
    return;
  }
  const auto comment = [](const std::string& text) { fmt::print("# {}\n", printable(text)); };
  for (const SubmittedTask& task : submission.tasks) {
    if (&task != submission.tasks.data()) fmt::print("\n");
    comment(fmt::format("Task {}: {}, in {}", task.id, task.placement, task.folder));
    for (const std::size_t parent : task.parents) comment("After " + submission.tasks[parent].id);
    for (const Transfer& each : task.stage_in) comment(fmt::format("Stage in {} -> {}", each.here, each.there));
    for (const Transfer& each : task.stage_out) comment(fmt::format("Stage out {} -> {}", each.there, each.here));
    for (const std::string_view line : split(trim(task.script), '\n')) {
      std::vector<std::string> cells;
      std::ranges::transform(split(line, '\t'), std::back_inserter(cells), printable);
      fmt::print("{}\n", join(cells, "\t"));
    }
  }
}

/// The job's latest submission, if it is the one to go on with.
Result<std::optional<Submission>> earlier_submission(const SubmissionStore& store, const std::string& id,
                                                     const Knowledge& knowledge) {
  Submission earlier = ECOS_TRY(store.load(id));
  if (earlier.complete()) return earlier;
  for (const criteria::Site& site : knowledge.sites()) {
    const SiteState& state = knowledge.state_of(site.name);
    if (state.slurm && earlier.sites.contains(site.name)) earlier.sites[site.name].slurm = *state.slurm;
  }
  ECOS_TRY(at("an earlier try, " + id + ", may have queued tasks", refresh_states(earlier)));
  ECOS_TRY(store.save(earlier));
  // With nothing queued, the job is ranked anew, since the user may have mended the sites file.
  if (std::ranges::all_of(earlier.tasks, [](const SubmittedTask& task) { return task.job == 0; })) return std::nullopt;
  return earlier;
}

}  // namespace

Result<std::string> submit_job(const Job& job, std::string_view identity, Knowledge& knowledge,
                               const SubmitOptions& options) {
  const SubmissionStore store(options.choice.database);
  const std::string stem = submission_stem(job, identity);
  const auto id_of = [&](std::size_t number) { return fmt::format("{}-{}", stem, number); };
  const Fd lock = options.dry_run ? Fd() : ECOS_TRY(store.lock(id_of(1)));
  std::size_t number = 0;
  for (const std::string& id : store.ids()) {
    const auto used = id.starts_with(stem + '-') ? to_integer(id.substr(stem.size() + 1)) : std::nullopt;
    if (used > 0) number = std::max(number, static_cast<std::size_t>(*used));
  }
  if (options.dry_run) {
    print_dry_run(ECOS_TRY(prepare_submission(job, id_of(number + 1), knowledge, options.choice)), options.json);
    return "";
  }
  const bool was_complete = number > 0 && ECOS_TRY(store.load(id_of(number))).complete();
  std::optional<Submission> submission;
  if (number == 0 || (was_complete && options.again)) {
    ++number;
  } else {
    submission = ECOS_TRY(earlier_submission(store, id_of(number), knowledge));
  }
  if (!submission) {
    PreparedSubmission prepared = ECOS_TRY(prepare_submission(job, id_of(number), knowledge, options.choice));
    if (!prepared.obstacles.empty()) return bad_input("{}\nnothing was submitted", join(prepared.obstacles, "\n"));
    submission = std::move(prepared.submission);
  }
  if (was_complete && !options.again) {
    warn_of_submission(
        fmt::format("this job has been submitted before, as {}; --again submits it once more", submission->id));
  } else {
    ECOS_TRY(queue_submission(store, *submission));
  }
  if (options.json) print_json(submission_json(*submission, false));
  if (!options.json) fmt::print("{}", submission_table(*submission));
  return submission->id;
}

Result<int> run_submit(const SubmitOptions& options) {
  const ChoiceOptions& choice = options.choice;
  const Job job = ECOS_TRY(load_job(choice.job));
  std::error_code ignored;
  std::string identity = std::filesystem::weakly_canonical(std::filesystem::absolute(choice.job), ignored);
  // An sbatch script does other work in another folder.
  if (job.format == JobFormat::sbatch) identity += '\0' + std::filesystem::current_path().string();
  identity += '\0' + plain_text(ECOS_TRY(read_file(choice.job, largest_job_file)));
  const auto knowledge = ECOS_TRY(Knowledge::gather(choice.sites, choice.database, choice.now.value_or(date_now())));
  ECOS_TRY(submit_job(job, identity, *knowledge, options));
  return 0;
}

}  // namespace ecos::broker
