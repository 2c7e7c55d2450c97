#include "ecos/broker/ranking/knowledge.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/protocol/jobs/record_folders.hpp"

namespace ecos::broker {
namespace {

/// As many as the history gives of one application.
constexpr std::size_t most_shared_records = 20'000;

std::string user_at(const SiteState& state) {
  const passwd* entry = state.survey.user.empty() ? ::getpwuid(::getuid()) : nullptr;
  return entry ? entry->pw_name : state.survey.user;
}

void keep_latest(std::vector<JobRecord>& records) {
  std::ranges::stable_sort(records, std::greater(), &JobRecord::start);
  records.resize(std::min(records.size(), most_shared_records));
}

}  // namespace

Result<std::unique_ptr<Knowledge>> Knowledge::gather(std::vector<SiteState> states, const std::string& database,
                                                     Seconds now) {
  History history = ECOS_TRY(History::open(database));
  ECOS_TRY(survey_aloud(states, now));
  return std::make_unique<Knowledge>(std::move(states), std::move(history), now);
}

Knowledge::Knowledge(std::vector<SiteState> states, History history, Seconds now)
    : states_(std::move(states)), history_(std::move(history)), now_(now), judge_(now) {
  for (const SiteState& state : states_) {
    by_name_[state.site.name] = &state;
    sites_.push_back(state.site);
    // Among equals, a job goes where sbatch would send it, and so has the time limit that it would have there.
    if (state.discovered)
      std::ranges::stable_partition(sites_.back().node_types,
                                    [&](const criteria::NodeType& type) { return state.is_default(type); });
    ordinary_sites_.push_back(state.ordinary_site());
  }
}

void Knowledge::read_shared_records(const std::set<std::string, std::less<>>& applications) {
  const SiteState& here = states_.front();
  if (!here.implied || here.records.empty()) return;
  for (const std::string& application : applications) shared_records_[application].clear();
  const auto may_be_wanted = [&](std::string_view line) {
    const std::string_view tag = peek_record_field(line, R"("tag":)");
    return applications.contains(tag) || tag.find('\\') != std::string_view::npos;
  };
  const auto keep = [&](const JobRecord& record) {
    if (!applications.contains(record.tag)) return;
    std::vector<JobRecord>& records = shared_records_[record.tag];
    records.push_back(record);
    if (records.size() == 2 * most_shared_records) keep_latest(records);
  };
  const Result<> read = for_each_record(here.records, keep, [](const std::string&) {}, may_be_wanted);
  if (!read) fmt::print(stderr, "ecos-broker: the site's records are not used: {}\n", read.error().message);
}

Result<const Knowledge::RunsByType*> Knowledge::runs_by_type(const std::string& application) {
  if (const auto known = runs_.find(application); known != runs_.end()) return &known->second;
  if (!shared_records_.contains(application)) read_shared_records({application});
  RunsByType by_type;
  for (const PastRun& run : ECOS_TRY(history_.runs_of(application, std::move(shared_records_[application])))) {
    const auto ran_there = [&](const SiteState& state) {
      return state.cluster == run.cluster || (run.cluster.empty() && states_.size() == 1);
    };
    const bool claimed = std::ranges::any_of(states_, ran_there);
    for (const SiteState& state : states_) {
      // A run from a cluster that is not in the file still speaks for node types with its label.
      const auto type = ran_there(state) ? state.node_type_of(run.label, run.node, run.partition) : std::nullopt;
      const auto alike = claimed || run.label.empty() ? std::nullopt : state.node_type_of(run.label, "", "");
      if (type || alike) by_type[{state.site.name, type ? *type : *alike}].push_back(run);
    }
  }
  return &(runs_[application] = std::move(by_type));
}

/// A job may call a site by the name of its cluster.
void Knowledge::name_sites(criteria::Task& request) const {
  const auto rename = [&](std::string& name) {
    if (name.empty() || by_name_.contains(name)) return;
    const auto site = std::ranges::find_if(states_, [&](const SiteState& state) {
      return state.cluster == name || state.survey.settings.cluster == name;
    });
    if (site != states_.end()) name = site->site.name;
  };
  std::ranges::for_each(request.sites, rename);
  for (criteria::Reservation& reservation : request.reservations) rename(reservation.site);
}

Result<criteria::Ranking> Knowledge::rank(const JobTask& task, criteria::Task request, const std::string& application,
                                          const Scope& scope) {
  const RunsByType& runs = *ECOS_TRY(runs_by_type(application));
  criteria::Estimates estimates{
      now_, [this](const criteria::Request& asked) { return wait_for_nodes(asked); },
      [&](const criteria::Request& asked) {
        const auto found = runs.find({asked.site.name, asked.type.name});
        return found == runs.end() ? criteria::Recorded{} : summarise_runs(found->second, asked);
      },
      [&](const criteria::Request& asked) { return judge_.judge(task, state_of(asked.site.name), asked); }};
  if (scope.adjust) scope.adjust(estimates);
  name_sites(request);
  std::span<const criteria::Site> sites = task.as_written || !request.partitions.empty() ? sites_ : ordinary_sites_;
  if (scope.site != nullptr) sites = sites.subspan(static_cast<std::size_t>(scope.site - states_.data()), 1);
  std::vector<criteria::Site> as_written;
  if (scope.site != nullptr && !sites.front().unavailable.empty()) {
    as_written.emplace_back(sites.front()).unavailable.clear();
    sites = as_written;
  }
  criteria::Ranking ranking = criteria::rank(request, sites, estimates);
  if (judge_.ask()) ranking = criteria::rank(request, sites, estimates);
  std::erase_if(ranking.rejected, [](const criteria::Rejection& each) {
    return each.reason.find(needless_type) != std::string::npos && each.plan.find('/') != std::string::npos;
  });
  return ranking;
}

std::optional<criteria::WaitEstimate> Knowledge::wait_for_nodes(const criteria::Request& request) {
  const SiteState& state = state_of(request.site.name);
  const WaitPredictor* predictor = predictor_of(state);
  if (predictor == nullptr) return request.foreseen;
  const WaitPrediction wait =
      predictor->predict({"", user_at(state), request.type.partition, request.cores, request.limit, now_});
  return criteria::WaitEstimate{wait.median, wait.p90, "history"};
}

const WaitPredictor* Knowledge::predictor_of(const SiteState& state) {
  const auto [place, fresh] = predictors_.try_emplace(state.site.name);
  if (!fresh) return place->second.get();
  // A queue that cannot be seen would pass for an empty one.
  if (state.slurm && !state.survey.queue) return nullptr;
  auto past = history_.queue_of(state.cluster, now_);
  if (past && past->empty() && states_.size() == 1) past = history_.queue_of("", now_);
  if (!past) fmt::print(stderr, "ecos-broker: {}\n", past.error().message);
  if (!past || past->empty()) return nullptr;
  auto learnt = learn_waits(*past, state.survey.queue.value_or(std::vector<QueueJob>()), now_);
  if (learnt) place->second = std::move(*learnt);
  // A history that is still too short is no news.
  if (!learnt && learnt.error().blame == Blame::failure) {
    fmt::print(stderr, "ecos-broker: the waits at {} are not from its history: {}\n", printable(state.site.name),
               learnt.error().message);
  }
  return place->second.get();
}

}  // namespace ecos::broker
