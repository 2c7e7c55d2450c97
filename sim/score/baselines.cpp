#include "ecos/sim/score/baselines.hpp"

#include <algorithm>
#include <map>

namespace ecos::sim {
namespace {

class StallClockPolicy final : public Policy {
 public:
  explicit StallClockPolicy(double max_slowdown) : max_slowdown_(max_slowdown) {}

  void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& /*effects*/) override {
    for (std::size_t i = 0; i < wishes.size(); ++i) {
      const ThreadView& thread = input.threads[i];
      const ClockDomain& domain = input.domains[thread.domain];
      const double stalls = input.sample.threads[thread.cpu].stall_ratio();
      const double core_time = (1 - stalls) * (thread.in_force.value_or(domain.baseline) / domain.baseline);
      const double sensitivity = core_time / (core_time + stalls);
      const Frequency least = domain.baseline * (sensitivity / (sensitivity + max_slowdown_));
      wishes[i].core = {std::nullopt, Reason::compute_bound};
      for (const Frequency step : domain.steps) {
        if (step >= least) wishes[i].core = {step, Reason::memory_bound};
      }
    }
  }

 private:
  double max_slowdown_;
};

class CuttlefishPolicy final : public Policy {
 public:
  void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& /*effects*/) override {
    ThreadSample all;
    for (const ThreadView& thread : input.threads) all += input.sample.threads[thread.cpu];
    Power power;
    for (const auto& socket : input.sample.socket_power) power += socket.value_or(Power());
    const std::vector<Frequency>& steps = input.domains.front().steps;

    Search& search = bins_[std::lround(std::log2(1 + 1000 * all.misses / std::max(all.instructions, 1.0)))];
    const auto cap = [&] { return search.step == 0 ? Cap() : Cap(steps[search.step - 1]); };
    if (input.threads.front().in_force == cap()) search.add(power.si() / all.instructions, steps.size());
    std::ranges::fill(wishes, ThreadWish{{cap(), Reason::probing}});
  }

 private:
  struct Search {
    static constexpr int readings_per_step = 10;

    std::size_t step = 0;
    bool done = false;
    double sum = 0;
    int readings = 0;
    double least = 1e300;

    void add(double joules_per_instruction, std::size_t last_step) {
      sum += joules_per_instruction;
      if (done || ++readings < readings_per_step) return;
      const bool better = sum < least;
      done = !better || step == last_step;
      if (!better && step > 0) --step;
      if (!done) ++step;
      least = std::exchange(sum, 0);
      readings = 0;
    }
  };

  std::map<long, Search> bins_;
};

}  // namespace

std::unique_ptr<Policy> make_stall_clock_policy(double max_slowdown) {
  return std::make_unique<StallClockPolicy>(max_slowdown);
}

std::unique_ptr<Policy> make_cuttlefish_policy() { return std::make_unique<CuttlefishPolicy>(); }

}  // namespace ecos::sim
