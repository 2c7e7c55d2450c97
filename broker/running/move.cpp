#include "ecos/broker/running/move.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "ecos/base/time.hpp"
#include "ecos/broker/shell/staging.hpp"
#include "ecos/broker/slurm/running/control.hpp"
#include "ecos/broker/submit/follow.hpp"
#include "ecos/broker/submit/prepare.hpp"
#include "ecos/files/scratch_folder.hpp"

namespace ecos::broker {
namespace {

/// Field names are the JSON keys.
struct OpenMove {
  int version = 1;
  Words slurm;
  Seconds timeout_s{};
  std::string job;
  /// The held copy's, at another site.
  std::string submission;
  /// The copy has all it needs, so the move goes forward.
  bool committed = false;
};

ECOS_JSON_FIELDS(inline, OpenMove, version, slurm, timeout_s, job, submission, committed)

/// A checkpoint is new once the file has changed and then stood still for a second.
constexpr std::string_view stamp_function = R"sh(cd "$1" || exit
stamp() { find "./$1" -printf '%i %s %T@\n' 2>/dev/null | cksum; }
)sh";
constexpr std::string_view await_checkpoint = R"sh(last=$3
for second in $(seq "$4"); do
  sleep 1
  now=$(stamp "$2")
  [ ! -e "./$2" ] || [ "$now" = "$3" ] || [ "$now" != "$last" ] || exit 0
  last=$now
done
echo "it has not renewed $2 within its timeout" >&2
exit 1)sh";

std::string moves_folder(const std::string& database) {
  return std::filesystem::absolute(database).parent_path() / "moves";
}

Result<> make_checkpoint(const ObservedJob& job) {
  const Shell shell = job.site->shell();
  const Checkpoint& checkpoint = *job.checkpoint;
  Words arguments{job.details.folder, checkpoint.file};
  const std::string before = ECOS_TRY(shell.output_of(fmt::format("{}stamp \"$2\"", stamp_function), arguments));
  ECOS_TRY(slurm::signal_script(shell, job.details.job.id, checkpoint.signal));
  arguments.insert(arguments.end(), {std::string(trim(before)), fmt::format("{:.0f}", checkpoint.timeout.count() + 2)});
  ECOS_TRY(shell.patient(checkpoint.timeout * 2 + Seconds(30))
               .output_of(fmt::format("{}{}", stamp_function, await_checkpoint), arguments));
  return {};
}

/// The job goes on at its old place. One that the signal has killed is requeued.
Result<> undo_move(const OpenMove& move, const SubmissionStore& store) {
  if (!move.submission.empty() && store.has(move.submission)) {
    Submission copy = ECOS_TRY(store.load(move.submission));
    // The copy is held, so it cannot run even if this fails.
    if (const Result<> gone = cancel_submission(copy).and_then([&] { return store.save(copy); }); !gone)
      warn_of_submission(
          fmt::format("the held copy stays; remove it with ecos-broker cancel {}: {}", copy.id, gone.error().message));
  }
  const Shell source{move.slurm, move.timeout_s};
  const auto parts = slurm::show_job(source, move.job);
  if (!parts && slurm::is_forgotten(parts.error())) return {};
  if (ECOS_TRY(parts).front().has_failed()) ECOS_TRY(slurm::stop_and_hold(source, move.job));
  return slurm::release(source, move.job);
}

Result<> finish_move(const OpenMove& move, const SubmissionStore& store) {
  const Submission copy = ECOS_TRY(store.load(move.submission));
  const SubmittedTask& task = copy.tasks.at(0);
  ECOS_TRY(slurm::cancel_jobs({move.slurm, move.timeout_s}, {move.job}));
  return slurm::release(copy.sites.at(task.site).shell(), std::to_string(task.job));
}

Result<> settle_move(const std::string& path, const SubmissionStore& store) {
  const OpenMove move =
      ECOS_TRY(at(printable(path), decode<OpenMove>(parse_json(ECOS_TRY(read_file(path, 1U << 20U))))));
  if (move.version > OpenMove().version) return fail("{}: a newer ecos-broker wrote this; use that", printable(path));
  const Result<> settled = move.committed ? finish_move(move, store) : undo_move(move, store);
  if (!settled)
    return fail("job {} may be held: {}\nrun ecos-broker advise --apply again, which goes on from here", move.job,
                settled.error().message);
  ::unlink(path.c_str());
  return {};
}

class Mover {
 public:
  Mover(const ObservedJob& job, const SiteState& site, const criteria::NodeType& type, const std::string& database)
      : job_(job),
        source_(job.site->shell()),
        site_(site),
        type_(type),
        store_(database),
        path_(fmt::format("{}/{}-{}.json", moves_folder(database), plain_file_name(job.site->site.name),
                          job.details.job.id)),
        move_{.slurm = source_.prefix, .timeout_s = source_.timeout, .job = job.details.job.id} {}

  Result<std::string> run(Knowledge& knowledge, const ChoiceOptions& choice) {
    const Fd lock = ECOS_TRY(store_.lock("moves"));
    const slurm::JobDetails now = ECOS_TRY(slurm::show_job(source_, move_.job)).front();
    if (!now.is_running() || now.restarts != job_.details.restarts)
      return fail("job {} has ended or moved meanwhile", move_.job);
    ECOS_TRY(make_directories(std::filesystem::path(path_).parent_path()));
    ECOS_TRY(save());
    const Result<std::string> moved = &site_ == job_.site ? within_site() : to_other_site(knowledge, choice);
    const Result<> settled = settle_move(path_, store_);
    if (moved) return settled.map([&] { return *moved; });
    return fail("job {} was not moved: {}\n{}", move_.job, moved.error().message,
                settled ? "it stays at its site" : settled.error().message);
  }

 private:
  Result<> save() const { return replace_file(path_, to_text(move_) + '\n', Survive::power_loss, 0600); }

  /// A job may exit on the signal, whether it has saved its state or not, and is requeued all the same.
  Result<> stop() const {
    Result<> saved = make_checkpoint(job_);
    const slurm::JobDetails now = ECOS_TRY(slurm::show_job(source_, move_.job)).front();
    if (now.is_cancelled()) return fail("it has been cancelled meanwhile");
    if (!saved && now.is_running())
      return fail("{}; if it ends on the signal later, run: scontrol requeue {}", saved.error().message, move_.job);
    ECOS_TRY(slurm::stop_and_hold(source_, move_.job));
    return saved;
  }

  Result<std::string> within_site() const {
    ECOS_TRY(stop());
    const slurm::Request& own = job_.again->tasks.front().as_written->components.front();
    slurm::Request target{.others = own.others};
    site_.aim_at(type_, own, target);
    if (const Result<> redirected = slurm::redirect(source_, move_.job, target); !redirected) {
      slurm::Request before{.partitions = {job_.details.partition}};
      before.keep_to_nodes({}, {job_.details.features}, {job_.details.excluded});
      std::ignore = slurm::redirect(source_, move_.job, before);
      return tl::unexpected(redirected.error());
    }
    return fmt::format("Job {} has saved its state, and is queued again for {}.", move_.job, printable(type_.name));
  }

  Result<std::string> to_other_site(Knowledge& knowledge, const ChoiceOptions& choice) {
    Job copy = *job_.again;
    JobTask& task = copy.tasks.front();
    task.overrides.push_back(slurm::hold_option());
    task.application = job_.application;
    task.request.sites = {site_.site.name};
    for (criteria::Alternative& alternative : task.request.plans.front().groups.front().kernels.front().alternatives)
      alternative.choices = {{site_.site.name, type_.name}};
    copy.in_memory = true;
    move_.submission = fmt::format("{}-moved{}-{:.0f}", plain_file_name(copy.name), move_.job, date_now().count());
    PreparedSubmission prepared =
        ECOS_TRY(prepare_submission(copy, move_.submission, knowledge, {.database = choice.database}));
    if (!prepared.obstacles.empty()) return fail("{}", join(prepared.obstacles, "\n"));
    ECOS_TRY(save());
    if (const Result<> queued = queue_submission(store_, prepared.submission); !queued)
      return fail("{}", split(queued.error().message, '\n').front());
    const SubmittedTask& queued = prepared.submission.tasks.front();
    ECOS_TRY(stop());
    for (const std::string& path : *job_.checkpoint->copies) ECOS_TRY(carry(path, queued.folder));
    ECOS_TRY(carry(job_.checkpoint->file, queued.folder));
    move_.committed = true;
    ECOS_TRY(save());
    return fmt::format(
        "Job {} has saved its state, and goes on as job {} at {}, in {}. Follow it with: ecos-broker status {}",
        move_.job, queued.job, printable(site_.site.name), printable(queued.folder), move_.submission);
  }

  Result<> carry(const std::string& path, const std::string& folder) const {
    const ScratchFolder scratch = ECOS_TRY(ScratchFolder::make());
    const std::string here = scratch.path() + "/content";
    const std::string place = "copying " + quote(path);
    if (!ECOS_TRY(at(place, copy_from_site(source_, job_.details.folder + '/' + path, here))))
      return fail("{}: there is no such file", place);
    return at(place, copy_to_site(site_.shell(), here, folder + '/' + path));
  }

  const ObservedJob& job_;
  Shell source_;
  const SiteState& site_;
  const criteria::NodeType& type_;
  SubmissionStore store_;
  std::string path_;
  OpenMove move_;
};

Words open_moves(const std::string& database) {
  Words paths;
  for (const std::string& name : list_directory(moves_folder(database))) {
    if (name.ends_with(".json")) paths.push_back(moves_folder(database) + '/' + name);
  }
  return paths;
}

}  // namespace

Result<std::string> move_job(const ObservedJob& job, const Prospect& target, Knowledge& knowledge,
                             const ChoiceOptions& choice) {
  if (!job.checkpoint)
    return fail("job {} was not moved, since {}", job.details.job.id, job.checkpoint.error().message);
  const SiteState& site = knowledge.state_of(target.site);
  return Mover(job, site, *std::ranges::find(site.site.node_types, target.node_type, &criteria::NodeType::name),
               choice.database)
      .run(knowledge, choice);
}

std::size_t count_open_moves(const std::string& database) { return open_moves(database).size(); }

Result<> settle_open_moves(const std::string& database) {
  if (open_moves(database).empty()) return {};
  const SubmissionStore store(database);
  const Fd lock = ECOS_TRY(store.lock("moves"));
  for (const std::string& path : open_moves(database)) {
    ECOS_TRY(settle_move(path, store));
    warn_of_submission(fmt::format("the move of {}, which was cut short, is settled",
                                   printable(std::filesystem::path(path).stem().string())));
  }
  return {};
}

}  // namespace ecos::broker
