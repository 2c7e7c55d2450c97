#pragma once

#include "ecos/sim/model/closed_loop.hpp"
#include "ecos/sim/model/node_model.hpp"

namespace ecos::sim {

/// The physical model as the closed loop's hardware. Each core is a clock domain, and with `uncore` so is each socket
/// of a machine that has the knob.
class ModelledNode final : public SimulatedNodes {
 public:
  explicit ModelledNode(Machine machine, std::optional<Frequency> floor = std::nullopt, bool uncore = false);

  NodeModel& model() { return model_; }

  const Topology& topology() const override { return model_.topology(); }
  std::vector<ClockDomain> domains() const override;
  void advance(Seconds span) override { model_.advance_to(model_.time() + span); }
  void set_cap(std::size_t node, std::size_t domain, Cap cap) override;
  void read_meters(std::size_t node, Seconds interval, std::span<std::optional<Power>> sockets) override;
  void read_counters(std::size_t node, std::span<ThreadSample> threads) override;

 private:
  NodeModel model_;
  std::optional<Frequency> floor_;
  bool uncore_;
  std::vector<Activity> counted_;
  std::vector<Energy> metered_;
};

}  // namespace ecos::sim
