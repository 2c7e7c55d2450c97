#include "ecos/broker/submit/submit.hpp"

#include <algorithm>

#include "ecos/base/hash.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/shell/staging.hpp"
#include "ecos/broker/slurm/queueing.hpp"
#include "ecos/broker/submit/follow.hpp"
#include "ecos/broker/submit/output.hpp"
#include "ecos/broker/submit/prepare.hpp"

namespace ecos::broker {
namespace {

std::string submission_stem(const Job& job, std::string_view identity) {
  const std::uint64_t hash = stable_hash(identity);
  return fmt::format("{}-{:010x}", plain_file_name(job.name), (hash ^ (hash >> 24U)) & 0xffffffffffU);
}

Result<> queue_task(Submission& submission, SubmittedTask& task) {
  const SubmissionSite& site = submission.sites.at(task.site);
  std::vector<std::int64_t> parents;
  for (const std::size_t index : task.parents) {
    const SubmittedTask& parent = submission.tasks[index];
    // Slurm may have forgotten a parent that has ended.
    if (!parent.ended) parents.push_back(parent.job);
    if (!parent.ended || parent.completed()) continue;
    task.state = "CANCELLED";
    task.ended = date_now();
    return {};
  }
  for (Transfer& transfer : task.stage_in) {
    if (!transfer.done)
      ECOS_TRY(at("staging in " + printable(transfer.here),
                  copy_to_site(site.shell(), transfer.here, transfer.there, transfer.executable)));
    transfer.done = true;
  }
  for (const std::string& name : task.subfolders)
    ECOS_TRY(site.shell().output_of(R"(mkdir -p "$1")", {task.folder + '/' + name}));
  task.job =
      ECOS_TRY(slurm::queue_job(site.shell(), {task.command, parents, task.folder, task.control, task.script_path(),
                                               task.in_place ? std::string_view() : task.script}));
  task.state = "PENDING";
  return {};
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
    if (task.job != 0) {
      comment(fmt::format("It stays as it is: job {}, {}", task.job, task.state));
      continue;
    }
    if (task.as_written) comment(shell_line(task.command) + ' ' + shell_line({task.script_path()}));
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

void print_submission(const Submission& submission, bool json) {
  if (json) print_json(submission_json(submission, false));
  if (!json) fmt::print("{}", submission_table(submission));
}

/// The file may have been mended since, so its text does not tell which submission is meant.
Result<int> resume_job(const Job& job, Knowledge& knowledge, const SubmitOptions& options) {
  const SubmissionStore store(options.choice.database);
  std::string id;
  for (const Submission& each : store.load_all()) {
    if (each.name == job.name && (each.source.empty() || std::pair(each.source, each.submitted_in) == origin_of(job)))
      id = each.id;
  }
  if (id.empty())
    return bad_input("{} has not been submitted from here, so there is nothing to resume; leave out --resume",
                     printable(job.path));
  std::vector<std::string> trouble;
  RecordFetcher records(options.choice.database);
  ECOS_TRY(follow_submission(store, id, false, records, trouble));
  if (!trouble.empty()) return fail("{}\nnothing was resumed", join(trouble, "\n"));
  const Fd lock = ECOS_TRY(store.lock(id));
  Submission earlier = ECOS_TRY(store.load(id));
  ECOS_TRY(at("nothing was resumed", refresh_states(earlier, true)));
  PreparedSubmission prepared = ECOS_TRY(prepare_submission(job, id, knowledge, options.choice, &earlier));
  if (options.dry_run) {
    print_dry_run(prepared, options.json);
    return 0;
  }
  if (!prepared.obstacles.empty()) return bad_input("{}\nnothing was submitted", join(prepared.obstacles, "\n"));
  if (prepared.submission.complete())
    warn_of_submission(fmt::format("no task of {} has failed, so none runs again", id));
  ECOS_TRY(queue_submission(store, prepared.submission));
  print_submission(prepared.submission, options.json);
  return 0;
}

}  // namespace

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
    warn_of_submission(fmt::format(
        "this job has been submitted before, as {}; --again submits it once more, and --resume only what has failed",
        submission->id));
  } else {
    ECOS_TRY(queue_submission(store, *submission));
  }
  print_submission(*submission, options.json);
  return submission->id;
}

Result<int> run_submit(const SubmitOptions& options) {
  const ChoiceOptions& choice = options.choice;
  const auto [job, knowledge] = ECOS_TRY(Choice::load(choice));
  if (options.resume) return resume_job(job, *knowledge, options);
  auto [identity, folder] = origin_of(job);
  if (!folder.empty()) identity += '\0' + folder;
  identity += '\0' + with_line_feeds(ECOS_TRY(read_file(choice.job, largest_job_file).and_then(plain_text)));
  ECOS_TRY(submit_job(job, identity, *knowledge, options));
  return 0;
}

}  // namespace ecos::broker
