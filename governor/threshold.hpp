#pragma once

#include <vector>

#include "ecos/governor/policy.hpp"
#include "ecos/governor/settings.hpp"

namespace ecos {

/// The rule of the ComPat report: cap a thread while it and its socket stall on memory. It knows no slowdown budget.
class ThresholdPolicy final : public Policy {
 public:
  ThresholdPolicy(const Topology& topology, const ThresholdSettings& settings);

  void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& effects) override;

 private:
  ThresholdSettings settings_;
  /// By CPU: the job during the last sample.
  std::vector<std::uint64_t> jobs_;
};

}  // namespace ecos
