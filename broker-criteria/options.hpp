#pragma once

#include <map>

#include "ecos/base/result.hpp"
#include "ecos/broker-criteria/rank.hpp"

namespace ecos::criteria {

/// One kernel on one node type, with all that does not depend on the other kernels.
struct Option {
  const Site* site = nullptr;
  const NodeType* type = nullptr;
  const Amount* amount = nullptr;
  const Reservation* reservation = nullptr;
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  /// The cores that are paid for.
  std::int64_t charged = 0;
  bool accepted = false;
  WaitEstimate wait;
  Seconds transfer{};
  std::optional<Seconds> recorded_run;
  /// What the kernel draws, as the energy of one second, from the best source but the plan.
  std::optional<EnergyEstimate> draw;

  Seconds delay() const { return wait.median + transfer; }
  bool recorded() const { return draw && draw->source == EnergySource::records; }
};

/// A kernel with the options that suit it alone.
struct Slot {
  const Kernel* kernel = nullptr;
  std::size_t group = 0;
  std::vector<Option> options;
};

/// Finds node types by name, so that a plan which names many takes no time for each of the others.
class SiteIndex {
 public:
  using Place = std::pair<const Site*, const NodeType*>;

  SiteIndex(const Task& task, std::span<const Site> sites);

  std::span<const Site> sites() const { return sites_; }
  /// Those that the task and the choice allow, in the sites' order.
  std::span<const Place> allowed(const NodeChoice& choice) const;

 private:
  std::span<const Site> sites_;
  /// By the names of site and node type, either of which may be empty.
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Place>> places_;
};

/// The plan's kernels, group by group. Fails, with the reason, if one of them fits nowhere.
Result<std::vector<Slot>> find_options(const Task& task, const Plan& plan, const SiteIndex& sites,
                                       const Estimates& estimates);

inline bool answers_to(const NodeChoice& choice, const Site& site, const NodeType& type) {
  return (choice.site.empty() || choice.site == site.name) &&
         (choice.node_type.empty() || choice.node_type == type.name);
}
/// "site/type".
std::string place_of(const Option& option);

}  // namespace ecos::criteria
