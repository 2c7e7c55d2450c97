#pragma once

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

/// The plan's kernels, group by group. Fails, with the reason, if one of them fits nowhere.
Result<std::vector<Slot>> find_options(const Task& task, const Plan& plan, std::span<const Site> sites,
                                       const Estimates& estimates);

/// Whether the task and the choice allow the node type.
bool allows(const Task& task, const NodeChoice& choice, const Site& site, const NodeType& type);
/// "site/type".
std::string place_of(const Option& option);

}  // namespace ecos::criteria
