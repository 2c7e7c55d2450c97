#include "ecos/broker/submit/place.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace ecos::broker {
namespace {

/// The replicas that dependencies connect, in the job's order.
std::vector<std::vector<std::size_t>> connected_replicas(std::span<const Replica> replicas) {
  std::vector<std::size_t> leaders(replicas.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t index) {
    while (leaders[index] != index) index = leaders[index] = leaders[leaders[index]];
    return index;
  };
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    for (const std::size_t parent : replicas[i].parents) {
      const std::size_t one = leader_of(i);
      const std::size_t other = leader_of(parent);
      leaders[std::max(one, other)] = std::min(one, other);
    }
  }
  std::vector<std::vector<std::size_t>> sets(replicas.size());
  for (std::size_t i = 0; i < replicas.size(); ++i) sets[leader_of(i)].push_back(i);
  std::erase_if(sets, [](const auto& set) { return set.empty(); });
  return sets;
}

class ReplicaPlacer {
 public:
  ReplicaPlacer(const Job& job, std::span<const Replica> replicas, Knowledge& knowledge, const ChoiceOptions& choice)
      : job_(job), replicas_(replicas), knowledge_(knowledge), choice_(choice) {}

  Result<std::vector<criteria::Allocation>> place_all() {
    std::vector<criteria::Allocation> placed(replicas_.size());
    for (const auto& set : connected_replicas(replicas_)) {
      std::optional<Offer> best;
      for (const criteria::Site& site : knowledge_.sites()) {
        auto offer = ECOS_TRY(offer_of(site, set));
        if (offer && (!best || offer->order() < best->order())) best = std::move(offer);
      }
      if (!best) return explain(set);
      for (const std::size_t index : set) {
        placed[index] = best->by_source.at(replicas_[index].source);
        book(placed[index], array_elements(job_.tasks[replicas_[index].source].array));
      }
    }
    return placed;
  }

 private:
  struct Offer {
    bool unusable = false;
    std::size_t unscored = 0;
    double score = 0;
    Seconds wait{};
    std::map<std::size_t, criteria::Allocation> by_source;

    std::tuple<bool, std::size_t, double, Seconds> order() const { return {unusable, unscored, score, wait}; }
  };

  /// What this job has put on a node type so far.
  struct Booked {
    double cores = 0;
    Seconds core_time{};
  };

  Result<criteria::Ranking> rank_on(std::size_t source, std::span<const criteria::Site> sites, bool live) {
    const JobTask& task = job_.tasks[source];
    const std::string application = choice_.application.value_or(task.application);
    if (!estimates_.contains(application)) estimates_[application] = ECOS_TRY(knowledge_.estimates_for(application));
    const criteria::Estimates& known = estimates_[application];
    const auto wait = [&](const criteria::Request& request) {
      auto estimate = (live ? known.wait(request) : std::nullopt).value_or(usual_wait(request.site));
      const Booked& booked = booked_[{request.site.name, request.type.name}];
      const auto capacity = static_cast<double>(request.type.nodes * request.type.cores);
      if (capacity > 0 && booked.cores + static_cast<double>(request.cores) > capacity) {
        estimate.median += booked.core_time / capacity;
        if (estimate.p90) *estimate.p90 += booked.core_time / capacity;
      }
      return std::optional(estimate);
    };
    const auto recorded = [&](const criteria::Request& request) { return known.recorded(request); };
    return criteria::rank(choice_.applied_to(task.request), sites, {known.now, wait, recorded});
  }

  static criteria::WaitEstimate usual_wait(const criteria::Site& site) { return {site.wait, std::nullopt, "site"}; }

  Result<std::optional<Offer>> offer_of(const criteria::Site& site, std::span<const std::size_t> set) {
    const bool live = site.unavailable.empty();
    std::optional<criteria::Site> as_written;
    if (!live) as_written.emplace(site).unavailable.clear();
    Offer offer{.unusable = !live || !knowledge_.state_of(site.name).slurm};
    for (const std::size_t index : set) {
      const std::size_t source = replicas_[index].source;
      if (!offer.by_source.contains(source)) {
        auto ranking = ECOS_TRY(rank_on(source, {as_written ? &*as_written : &site, 1}, live));
        if (ranking.allocations.empty()) return std::nullopt;
        offer.by_source[source] = std::move(ranking.allocations.front());
      }
      const criteria::Allocation& allocation = offer.by_source[source];
      offer.unscored += allocation.score ? 0 : 1;
      offer.score += allocation.score.value_or(0);
      offer.wait += allocation.wait.median;
    }
    return offer;
  }

  void book(const criteria::Allocation& allocation, std::int64_t elements) {
    for (const criteria::Placement& placement : allocation.placements) {
      const criteria::NodeType& type = type_of_placement(knowledge_.state_of(placement.site), placement);
      const auto each = static_cast<double>(placement.whole_nodes ? placement.nodes * type.cores : placement.cores);
      Booked& booked = booked_[{placement.site, placement.node_type}];
      booked.cores += each * static_cast<double>(elements);
      booked.core_time += each * static_cast<double>(elements) * allocation.run.value_or(nominal_run);
    }
  }

  Result<std::vector<criteria::Allocation>> explain(std::span<const std::size_t> set) {
    std::set<std::size_t> sources;
    std::vector<std::string> names;
    for (const std::size_t index : set) {
      if (!sources.insert(replicas_[index].source).second) continue;
      if (names.size() < 10) names.push_back(quote(replicas_[index].id));
      const auto ranking = ECOS_TRY(rank_on(replicas_[index].source, knowledge_.sites(), false));
      if (!ranking.allocations.empty()) continue;
      std::string reasons;
      for (const auto& each : std::span(ranking.rejected).first(std::min<std::size_t>(ranking.rejected.size(), 10))) {
        reasons += "\n  " + printable(fmt::format("{}: {}", each.plan, each.reason));
      }
      return fail("task {} can run nowhere:{}", quote(replicas_[index].id), reasons);
    }
    return fail("no single site can run {}; kernels of a task, and tasks that depend on each other, stay on one site",
                join(names, ", "));
  }

  const Job& job_;
  std::span<const Replica> replicas_;
  Knowledge& knowledge_;
  const ChoiceOptions& choice_;
  std::map<std::string, criteria::Estimates> estimates_;
  std::map<std::pair<std::string, std::string>, Booked> booked_;
};

}  // namespace

Result<std::vector<criteria::Allocation>> place_replicas(const Job& job, std::span<const Replica> replicas,
                                                         Knowledge& knowledge, const ChoiceOptions& choice) {
  return ReplicaPlacer(job, replicas, knowledge, choice).place_all();
}

const criteria::NodeType& type_of_placement(const SiteState& site, const criteria::Placement& placement) {
  return *std::ranges::find(site.site.node_types, placement.node_type, &criteria::NodeType::name);
}

std::int64_t array_elements(std::string_view array) {
  std::vector<std::array<std::int64_t, 3>> ranges;
  std::int64_t count = 0;
  for (const std::string_view range : words(array.substr(0, array.find('%')), ",")) {
    const auto stepped = split(range, ':');
    const auto ends = split(stepped[0], '-');
    const auto number = [](std::string_view digits) {
      return static_cast<std::int64_t>(to_number(digits).value_or(0));
    };
    const std::int64_t step = stepped.size() > 1 ? std::max<std::int64_t>(number(stepped[1]), 1) : 1;
    ranges.push_back({number(ends.front()), number(ends.back()), step});
    count += (ranges.back()[1] - ranges.back()[0]) / step + 1;
  }
  // Slurm runs an index once, however often it is listed.
  if (ranges.size() < 2 || count > 100'000) return std::max<std::int64_t>(count, 1);
  std::set<std::int64_t> indices;
  for (const auto& [first, last, step] : ranges) {
    for (std::int64_t index = first; index <= last; index += step) indices.insert(index);
  }
  return std::ssize(indices);
}

}  // namespace ecos::broker
