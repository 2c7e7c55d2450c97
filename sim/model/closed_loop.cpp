#include "ecos/sim/model/closed_loop.hpp"

#include <utility>

namespace ecos::sim {

ClosedLoop::ClosedLoop(SimulatedNodes& hardware, const LoopTiming& timing,
                       const std::function<Governor()>& make_governor)
    : hardware_(hardware), timing_(timing), random_(timing.seed), constraints_(hardware.topology().cpu_limit()) {
  Sample blank{.index = timing.first_index};
  blank.threads.resize(constraints_.size());
  blank.socket_power.resize(hardware.topology().socket_limit());
  const std::vector<CapInForce> uncapped(hardware.domains().size());
  for (std::size_t node = 0; node < hardware.count(); ++node) nodes_.push_back({make_governor(), blank, uncapped});
}

ClosedLoop::ClosedLoop(SimulatedNodes& hardware, const LoopTiming& timing, const GovernorSettings& settings)
    : ClosedLoop(hardware, timing, [&] { return Governor(hardware.topology(), hardware.domains(), settings); }) {}

void ClosedLoop::tick(const std::function<void(Sample&)>& disturb) {
  run_until(++ticks_);
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    Node& node = nodes_[index];
    ++node.waited;
    if (!rests(node)) hardware_.read_meters(index, timing_.interval * node.waited, node.sample.socket_power);
  }
  const double duration = timing_.tick_share * std::uniform_real_distribution(0.5, 1.0)(random_);
  run_until(ticks_ + duration / 4);

  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (rests(nodes_[node])) continue;
    auto& [governor, sample, in_force, waited, constraints, power_limit] = nodes_[node];
    constraints = constraints_;
    power_limit = power_limit_;
    sample.index = timing_.first_index + std::llround(ticks_);
    sample.weight = std::exchange(waited, 0);
    sample.elapsed = timing_.interval * sample.weight;
    hardware_.read_counters(node, sample.threads);
    if (disturb) disturb(sample);
    add_estimates(sample, governor.decide(sample, in_force, constraints_, power_limit_).effects);
  }
  const std::size_t domains = node().in_force.size();
  for (std::size_t domain = 0; domain < domains; ++domain) {
    const double written = now_ + duration * 0.75 * static_cast<double>(domain + 1) / static_cast<double>(domains);
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const Cap cap = nodes_[node].governor.last_decision().caps[domain];
      if (std::exchange(nodes_[node].in_force[domain].cap, cap) == cap) continue;
      ++transitions_;
      writes_.push_back({written + timing_.cap_delay, node, domain, cap});
    }
  }
}

bool ClosedLoop::rests(const Node& node) const {
  return node.waited <= node.governor.last_decision().rest && node.constraints == constraints_ &&
         node.power_limit == power_limit_;
}

void ClosedLoop::run_until(double time) {
  const auto advance_to = [&](double target) {
    if (target <= now_) return;
    hardware_.advance(timing_.interval * (target - now_));
    now_ = target;
  };
  for (; !writes_.empty() && writes_.front().due <= time; writes_.pop_front()) {
    const Write& write = writes_.front();
    advance_to(write.due);
    hardware_.set_cap(write.node, write.domain, write.cap);
  }
  advance_to(time);
}

void ClosedLoop::add_estimates(const Sample& sample, const Effects& effects) {
  if (!effects.known) return;
  for (const Prospect& prospect : effects.prospects) prospect_.add(prospect);
  for (Cpu cpu = 0; cpu < sample.threads.size(); ++cpu) {
    if (!sample.threads[cpu].active(sample.elapsed)) continue;
    thread_samples_ += sample.weight;
    estimated_lost_ += effects.time_lost[cpu] * sample.weight;
  }
  for (std::size_t socket = 0; socket < sample.socket_power.size(); ++socket) {
    const Power measured = sample.socket_power[socket].value_or(Power()) * sample.weight;
    metered_ += measured;
    estimated_uncapped_ += measured * effects.uncapped_energy_ratio[socket].value_or(1);
  }
}

std::optional<double> ClosedLoop::estimated_slowdown() const {
  return thread_samples_ > 0 ? std::optional(estimated_lost_ / (thread_samples_ - estimated_lost_)) : std::nullopt;
}

std::optional<double> ClosedLoop::estimated_saving() const {
  return metered_ > Power() ? std::optional(1 - metered_ / estimated_uncapped_) : std::nullopt;
}

std::optional<PerBudget<double>> ClosedLoop::surveyed_saving() const {
  if (metered_ <= Power() || prospect_.covered < timing_.interval * thread_samples_ * least_surveyed_share)
    return std::nullopt;
  PerBudget<double> shares{};
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = prospect_.saved[i] / (metered_ * timing_.interval);
  return shares;
}

double ClosedLoop::transitions() const {
  return transitions_ / ticks_ / static_cast<double>(nodes_.size() * node().in_force.size());
}

}  // namespace ecos::sim
