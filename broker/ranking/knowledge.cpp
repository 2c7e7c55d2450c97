#include "ecos/broker/ranking/knowledge.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

namespace ecos::broker {
namespace {

/// Each question to sbatch takes a round trip, so a job with thousands of plans gets the nearest answer beyond these.
constexpr std::size_t most_test_submissions = 8;

std::string own_user_name() {
  const passwd* entry = ::getpwuid(::getuid());
  return entry ? entry->pw_name : "";
}

}  // namespace

Result<std::unique_ptr<Knowledge>> Knowledge::gather(const std::string& sites_file, const std::string& database,
                                                     Seconds now) {
  std::vector<SiteState> states = ECOS_TRY(load_sites(sites_file));
  History history = ECOS_TRY(History::open(database, false));
  for (const std::string& warning : survey_sites(states, now)) fmt::print(stderr, "ecos-broker: {}\n", warning);
  return std::make_unique<Knowledge>(std::move(states), std::move(history), now);
}

Knowledge::Knowledge(std::vector<SiteState> states, History history, Seconds now)
    : states_(std::move(states)), history_(std::move(history)), now_(now), user_(own_user_name()) {
  for (const SiteState& state : states_) sites_.push_back(state.site);
}

const SiteState& Knowledge::state_of(std::string_view name) const {
  return states_.at(static_cast<std::size_t>(std::ranges::find(sites_, name, &criteria::Site::name) - sites_.begin()));
}

Result<std::map<std::pair<std::string, std::string>, std::vector<PastRun>>> Knowledge::runs_by_type(
    const std::string& application) const {
  std::map<std::pair<std::string, std::string>, std::vector<PastRun>> by_type;
  for (const PastRun& run : ECOS_TRY(history_.runs_of(application))) {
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
  return by_type;
}

Result<criteria::Estimates> Knowledge::estimates_for(const std::string& application) {
  const auto recorded = [runs = ECOS_TRY(runs_by_type(application))](const criteria::Request& request) {
    const auto found = runs.find({request.site.name, request.type.name});
    return found == runs.end() ? criteria::Recorded{} : summarise_runs(found->second, request);
  };
  return criteria::Estimates{now_, [this](const criteria::Request& request) { return wait_for_nodes(request); },
                             recorded};
}

std::optional<criteria::WaitEstimate> Knowledge::wait_for_nodes(const criteria::Request& request) {
  const SiteState& state = state_of(request.site.name);
  if (const WaitPredictor* predictor = predictor_of(state)) {
    const WaitPrediction wait =
        predictor->predict({"", user_, request.type.partition, request.cores, request.limit, now_});
    return criteria::WaitEstimate{wait.median, wait.p90, "history"};
  }
  const std::optional<Seconds> wait = state.queue ? foreseen_wait(state, request) : std::nullopt;
  return wait ? std::optional(criteria::WaitEstimate{*wait, std::nullopt, "sbatch --test-only"}) : std::nullopt;
}

const WaitPredictor* Knowledge::predictor_of(const SiteState& state) {
  const auto [place, fresh] = predictors_.try_emplace(state.site.name);
  if (!fresh) return place->second.get();
  auto past = history_.queue_of(state.cluster, now_);
  if (past && past->empty() && states_.size() == 1) past = history_.queue_of("", now_);
  if (!past) fmt::print(stderr, "ecos-broker: {}\n", past.error().message);
  if (!past || past->empty()) return nullptr;
  auto learnt = learn_waits(*past, state.queue.value_or(std::vector<QueueJob>()), now_);
  if (learnt) place->second = std::move(*learnt);
  // A history that is still too short is no news.
  if (!learnt && learnt.error().blame == Blame::failure) {
    fmt::print(stderr, "ecos-broker: the waits at {} are not from its history: {}\n", printable(state.site.name),
               learnt.error().message);
  }
  return place->second.get();
}

std::optional<Seconds> Knowledge::foreseen_wait(const SiteState& state, const criteria::Request& request) {
  auto& answers = foreseen_[&request.type];
  const std::pair key(request.nodes, request.limit);
  const bool silent =
      std::ranges::any_of(answers, [](const auto& entry) { return !entry.second; }) && answers.size() > 1;
  if (!answers.contains(key) && answers.size() < most_test_submissions && !silent)
    answers[key] = test_only_wait(state, request);
  const auto nearest = answers.lower_bound(key);
  return (nearest == answers.end() ? std::prev(nearest) : nearest)->second;
}

}  // namespace ecos::broker
