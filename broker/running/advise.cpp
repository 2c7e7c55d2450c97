#include "ecos/broker/running/advise.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/broker/running/move.hpp"
#include "ecos/broker/running/room.hpp"
#include "ecos/output/table.hpp"

namespace ecos::broker {
namespace {

/// Each takes a step and a few questions to Slurm.
constexpr std::size_t most_advised_jobs = 50;
constexpr std::size_t most_shown_moves = 5;
constexpr std::size_t most_waiting_jobs = 3;

struct AdvisedJob {
  ObservedJob job;
  Advice advice;
  std::optional<std::string> applied;
};

struct RoomAdvice {
  std::string site;
  slurm::ListedJob waiting;
  std::vector<std::int64_t> move;
};

/// Advises on the user's running jobs at one site.
class SiteAdviser {
 public:
  SiteAdviser(const SiteState& site, std::vector<slurm::ListedJob> queue, Knowledge& knowledge,
              const ChoiceOptions& choice)
      : site_(site), queue_(std::move(queue)), knowledge_(knowledge), choice_(choice) {}

  Result<const AdvisedJob*> advice_on(std::int64_t id) {
    if (const auto known = advised_.find(id); known != advised_.end()) return &known->second;
    const auto parts = ECOS_TRY(slurm::show_job(site_.shell(), std::to_string(id)));
    const auto details = std::ranges::find(parts, id, [](const slurm::JobDetails& part) { return part.job.number; });
    if (details == parts.end() || !details->is_running()) return fail("job {} no longer runs", id);
    ObservedJob job = observe_job(site_, *details);
    const bool awaited =
        std::ranges::any_of(queue_, [&](const slurm::ListedJob& other) { return other.waits_for(*details); });
    Advice advice = ECOS_TRY(advise_on(job, knowledge_, choice_, awaited));
    return &(advised_[id] = {std::move(job), std::move(advice)});
  }

  std::vector<const slurm::ListedJob*> own_running() const {
    std::vector<const slurm::ListedJob*> own;
    for (const slurm::ListedJob& job : queue_) {
      if (job.user == site_.survey.user && !job.nodes.empty()) own.push_back(&job);
    }
    if (own.size() > most_advised_jobs)
      fmt::print(stderr, "ecos-broker: only {} of your {} jobs at {} are looked at\n", most_advised_jobs, own.size(),
                 printable(site_.site.name));
    own.resize(std::min(own.size(), most_advised_jobs));
    return own;
  }

  void add_advice_on_all(std::vector<AdvisedJob>& jobs) {
    for (const slurm::ListedJob* job : own_running()) {
      const auto advised = advice_on(job->id);
      if (advised) jobs.push_back(**advised);
      if (!advised) fmt::print(stderr, "ecos-broker: {}\n", advised.error().message);
    }
  }

  /// The user's own waiting jobs come first.
  void add_room_advice(std::vector<RoomAdvice>& all) {
    std::vector<slurm::ListedJob> waiting;
    std::ranges::copy_if(queue_, std::back_inserter(waiting), &slurm::ListedJob::lacks_room);
    if (waiting.empty()) return;
    std::ranges::stable_partition(waiting, [&](const slurm::ListedJob& job) { return job.user == site_.survey.user; });
    waiting.resize(std::min(waiting.size(), most_advised_jobs));
    std::vector<Movable> movable;
    for (const slurm::ListedJob* job : own_running()) {
      const auto advised = advice_on(job->id);
      if (!advised) continue;
      const ObservedJob& seen = (*advised)->job;
      if (seen.pace && seen.pace->progress >= nearly_done) continue;
      // What it would have to do again, and where that is unknown, more than any that is known.
      const double lost = seen.checkpoint ? seen.checkpoint->cost.count() : seen.details.elapsed.count();
      movable.push_back({job, lost * static_cast<double>(job->cpus) + (seen.pace ? 0 : 1e12)});
    }
    for (std::size_t found = 0; const slurm::ListedJob& job : waiting) {
      RoomAdvice advice{site_.site.name, job};
      for (const slurm::ListedJob* each : jobs_in_the_way(job, site_.survey.nodes, movable))
        advice.move.push_back(each->id);
      std::ranges::sort(advice.move);
      if (!advice.move.empty() && ++found <= most_waiting_jobs) all.push_back(std::move(advice));
    }
  }

 private:
  const SiteState& site_;
  std::vector<slurm::ListedJob> queue_;
  Knowledge& knowledge_;
  const ChoiceOptions& choice_;
  std::map<std::int64_t, AdvisedJob> advised_;
};

Json prospect_json(const Prospect& prospect) {
  return {{"site", prospect.site},           {"node_type", prospect.node_type}, {"wait_s", prospect.wait},
          {"transfer_s", prospect.transfer}, {"lost_s", prospect.lost},         {"run_s", prospect.run},
          {"time_s", prospect.time()},       {"energy_j", prospect.energy},     {"core_hours", prospect.core_hours}};
}

Json advice_json(const AdvisedJob& advised) {
  const auto& [job, advice, applied] = advised;
  Json moves = Json::array();
  for (const Prospect& move : advice.moves) moves.push_back(prospect_json(move));
  return {{"site", job.site->site.name},
          {"job", job.details.job.number},
          {"id", job.details.job.id},
          {"name", job.details.name},
          {"progress", job.pace ? Json(job.pace->progress) : Json()},
          {"elapsed_s", job.details.elapsed},
          {"time_limit_s", job.details.limit},
          {"power_w", job.power},
          {"platform_power_w", job.power ? Json(job.platform_power) : Json()},
          {"finishes_in_time", advice.finishes},
          {"advice", counsel_names.of(advice.counsel)},
          {"reason", advice.reason},
          {"staying", advice.staying ? prospect_json(*advice.staying) : Json()},
          {"moves", moves},
          {"unmeasured", advice.unmeasured},
          {"can_move", job.checkpoint.has_value()},
          {"applied", applied}};
}

std::string advice_text(const AdvisedJob& advised) {
  const auto& [job, advice, applied] = advised;
  std::string text = fmt::format("Job {} ({}) at {}: {} of {} used", job.details.job.id, printable(job.details.name),
                                 printable(job.site->site.name), show(job.details.elapsed),
                                 job.details.limit ? show(job.details.limit) : "unlimited time");
  if (!advice.staying) return fmt::format("{}.\nToo little is known: {}.\n", text, advice.reason);
  std::string power = job.power ? fmt::format(", {} measured", show(job.power)) : "";
  if (job.platform_power > Power()) power += fmt::format(" + {} platform", show(job.platform_power));
  text += fmt::format(", {} done{}.\nIt needs about {} more, and so will {}finish inside its time limit.\n\n",
                      show_percent(job.pace->progress, 0), power, show(advice.staying->run),
                      *advice.finishes ? "" : "NOT ");
  Table table(
      {"ESTIMATES", "WHERE", ">WAIT", ">TRANSFER", ">RUN", ">OF IT LOST", ">TO THE END", ">ENERGY", ">CORE-HOURS"});
  const auto add = [&](const char* what, const Prospect& each) {
    table.add({what, each.site + '/' + each.node_type, show(each.wait), show(each.transfer), show(each.run),
               show(each.lost), show(each.time()), show(each.energy), fmt::format("{:.2f}", each.core_hours)});
  };
  add("stay", *advice.staying);
  for (const Prospect& move : std::span(advice.moves).first(std::min(advice.moves.size(), most_shown_moves)))
    add("move", move);
  constexpr std::array openings{"Stay", "Move", "Too little is known"};
  text += fmt::format("{}\n{}: {}.\n", table.to_string(), openings.at(static_cast<std::size_t>(advice.counsel)),
                      advice.reason);
  if (!job.checkpoint && !advice.moves.empty())
    text +=
        fmt::format("A move means starting again, and --apply does not do that: {}.\n", job.checkpoint.error().message);
  return applied ? text + *applied + '\n' : text;
}

void print_advice(std::span<const AdvisedJob> jobs, std::span<const RoomAdvice> room, bool json) {
  Json all{{"jobs", Json::array()}, {"room", Json::array()}};
  Words parts;
  for (const AdvisedJob& job : jobs) {
    all["jobs"].push_back(advice_json(job));
    parts.push_back(advice_text(job));
  }
  for (const auto& [site, waiting, move] : room) {
    all["room"].push_back(
        {{"site", site}, {"waiting", waiting.id}, {"user", waiting.user}, {"cores", waiting.cpus}, {"move", move}});
    Words ids;
    for (const std::int64_t id : move) ids.push_back(std::to_string(id));
    parts.push_back(fmt::format(
        "Job {} of {} waits at {} for {} cores on {} nodes. It could start if you moved job {}.\n", waiting.id,
        printable(waiting.user), printable(site), waiting.cpus, waiting.node_count, join(ids, " and ")));
  }
  if (json) print_json(all);
  if (!json) fmt::print("{}", parts.empty() ? "You have no running job.\n" : join(parts, "\n"));
}

Result<> apply_advice(AdvisedJob& advised, Knowledge& knowledge, const ChoiceOptions& choice) {
  const Advice& advice = advised.advice;
  if (advice.counsel == Counsel::unknown)
    return fail("job {} was not moved, since too little is known", advised.job.details.job.id);
  if (advice.counsel == Counsel::move && advice.awaited)
    return fail("job {} was not moved, since other jobs wait for it, and would start if it ended on its signal",
                advised.job.details.job.id);
  if (advice.counsel == Counsel::move)
    advised.applied = ECOS_TRY(move_job(advised.job, advice.moves.front(), knowledge, choice));
  return {};
}

}  // namespace

Result<int> run_advise(const AdviseOptions& options) {
  const ChoiceOptions& choice = options.choice;
  const std::size_t open_moves = count_open_moves(choice.database);
  if (options.apply) ECOS_TRY(settle_open_moves(choice.database));
  if (!options.apply && open_moves > 0)
    fmt::print(
        stderr,
        "ecos-broker: a move is under way or was cut short, so a job may be held; advise --apply settles that\n");
  if (options.apply && choice.job.empty())
    return open_moves > 0 ? Result<int>(0) : bad_input("--apply moves one job; name it");

  const auto knowledge = ECOS_TRY(Knowledge::gather(ECOS_TRY(load_sites(choice.sites)), choice.database, date_now()));
  const auto sites = knowledge->states();
  const auto named =
      choice.job.empty() ? std::nullopt : std::optional(ECOS_TRY(find_running_job(choice.job, sites, choice.database)));
  std::vector<AdvisedJob> jobs;
  std::vector<RoomAdvice> room;
  for (const SiteState& site : sites) {
    if (!site.is_live() || (named && named->site != site.site.name)) continue;
    SiteAdviser adviser(site, ECOS_TRY(at(printable(site.site.name), slurm::list_jobs(site.shell()))), *knowledge,
                        choice);
    if (named) jobs.push_back(*ECOS_TRY(adviser.advice_on(named->details.job.number)));
    if (!named) adviser.add_advice_on_all(jobs);
    if (!options.apply) adviser.add_room_advice(room);
  }
  if (named && jobs.empty())
    return bad_input("the job runs at {}, which is none of the sites that answer; give its sites file with --sites",
                     quote(named->site));

  const Result<> moved = options.apply ? apply_advice(jobs.front(), *knowledge, choice) : Result<>();
  print_advice(jobs, room, options.json);
  std::fflush(stdout);
  return moved.map([] { return 0; });
}

}  // namespace ecos::broker
