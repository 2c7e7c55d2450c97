#include "ecos/broker/submit/place.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "ecos/broker/slurm/values.hpp"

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

  Result<std::vector<criteria::Allocation>> place_all(const std::map<std::size_t, std::string>& pinned) {
    std::vector<criteria::Allocation> placed(replicas_.size());
    for (const auto& set : connected_replicas(replicas_)) {
      std::optional<Offer> best;
      for (const SiteState& site : knowledge_.states()) {
        const auto elsewhere = [&](std::size_t index) {
          return pinned.contains(index) && pinned.at(index) != site.site.name;
        };
        if (std::ranges::any_of(set, elsewhere)) continue;
        auto offer = ECOS_TRY(offer_of(site, set));
        if (offer && (!best || offer->order() < best->order())) best = std::move(offer);
      }
      if (!best) return explain(set);
      for (const std::size_t index : set) {
        placed[index] = best->by_source.at(replicas_[index].source);
        book(placed[index], slurm::array_elements(job_.tasks[replicas_[index].source].array));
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

  Result<criteria::Ranking> rank_on(std::size_t source, const SiteState* site) {
    const auto count_bookings = [this](criteria::Estimates& estimates) {
      estimates.wait = [this, known = estimates.wait](const criteria::Request& request) {
        auto estimate = known(request).value_or(criteria::WaitEstimate{request.site.wait, std::nullopt, "site"});
        const Booked& booked = booked_[{request.site.name, request.type.name}];
        const auto capacity = static_cast<double>(request.type.nodes * request.type.cores);
        if (capacity > 0 && booked.cores + static_cast<double>(request.cores) > capacity) {
          estimate.median += booked.core_time / capacity;
          if (estimate.p90) *estimate.p90 += booked.core_time / capacity;
        }
        return std::optional(estimate);
      };
    };
    const JobTask& task = job_.tasks[source];
    return knowledge_.rank(task, choice_.applied_to(task.request), choice_.application.value_or(task.application),
                           {site, count_bookings});
  }

  Result<std::optional<Offer>> offer_of(const SiteState& site, std::span<const std::size_t> set) {
    Offer offer{.unusable = !site.is_live()};
    for (const std::size_t index : set) {
      const std::size_t source = replicas_[index].source;
      if (!offer.by_source.contains(source)) {
        auto ranking = ECOS_TRY(rank_on(source, &site));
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
      const auto each = static_cast<double>(placement.charged);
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
      const auto ranking = ECOS_TRY(rank_on(replicas_[index].source, nullptr));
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
  std::map<std::pair<std::string, std::string>, Booked> booked_;
};

}  // namespace

Result<std::vector<criteria::Allocation>> place_replicas(const Job& job, std::span<const Replica> replicas,
                                                         Knowledge& knowledge, const ChoiceOptions& choice,
                                                         const std::map<std::size_t, std::string>& pinned) {
  return ReplicaPlacer(job, replicas, knowledge, choice).place_all(pinned);
}

const criteria::NodeType& type_of_placement(const SiteState& site, const criteria::Placement& placement) {
  return *std::ranges::find(site.site.node_types, placement.node_type, &criteria::NodeType::name);
}

}  // namespace ecos::broker
