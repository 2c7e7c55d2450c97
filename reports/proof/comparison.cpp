#include "ecos/reports/proof/comparison.hpp"

#include <algorithm>

#include "ecos/base/statistics.hpp"

namespace ecos::reports {

void Comparison::Moments::add(double value) {
  const double step = value - mean;
  mean += step / ++count;
  squares += step * (value - mean);
}

void Comparison::Measure::add(bool control, double value, std::optional<double> estimated_ratio) {
  groups.at(control ? 1 : 0).add(std::log(value));
  if (control || !(estimated_ratio > 0)) return;
  ++estimates;
  estimate_sum += std::log(*estimated_ratio);
}

void Comparison::add(const Observation& job) {
  Kind& kind = kinds_[job.kind];
  kind.energy.add(job.control, job.energy.si(),
                  job.estimated_saving ? std::optional(1 - *job.estimated_saving) : std::nullopt);
  kind.core_time.add(job.control, job.elapsed.count() * job.cores,
                     job.estimated_slowdown ? std::optional(1 + *job.estimated_slowdown) : std::nullopt);
}

Effect Comparison::effect_on(Measure Kind::* quantity) const {
  double weights = 0;
  double difference = 0;
  double variance = 0;
  double variance_doubt = 0;
  double estimated_weights = 0;
  double estimate = 0;
  for (const auto& [key, kind] : kinds_) {
    const Measure& measure = kind.*quantity;
    if (!measure.comparable()) continue;
    const auto& [treated, control] = measure.groups;
    const double count = treated.count + control.count;
    // The mean of both groups says nothing of their difference, so weighting by it biases nothing.
    const double weight = count * std::exp(std::lerp(treated.mean, control.mean, control.count / count));
    const double part =
        weight * weight * (treated.squares + control.squares) / (count - 2) * (1 / treated.count + 1 / control.count);
    weights += weight;
    difference += weight * (treated.mean - control.mean);
    variance += part;
    variance_doubt += part * part / (count - 2);
    if (measure.estimates == 0) continue;
    estimated_weights += weight;
    estimate += weight * measure.estimate_sum / measure.estimates;
  }
  // The degrees of freedom are Welch and Satterthwaite's.
  const double error = variance > 0 ? t_quantile(variance * variance / variance_doubt) * std::sqrt(variance) : 0;
  return {std::expm1(difference / weights), std::expm1((difference - error) / weights),
          std::expm1((difference + error) / weights),
          estimated_weights > 0 ? std::optional(std::expm1(estimate / estimated_weights)) : std::nullopt};
}

Verdict Comparison::verdict() const {
  Verdict verdict;
  for (const auto& [key, kind] : kinds_) {
    if (kind.energy.comparable()) ++verdict.kinds;
    for (std::size_t group = 0; group < 2; ++group) {
      const auto count = static_cast<std::size_t>(kind.energy.groups.at(group).count);
      verdict.jobs.at(group) += count;
      if (kind.energy.comparable()) verdict.compared.at(group) += count;
    }
  }
  if (std::ranges::min(verdict.compared) < least_compared_jobs) return verdict;
  const Effect energy = effect_on(&Kind::energy);
  verdict.saving = {-energy.measured, -energy.high, -energy.low,
                    energy.estimated ? std::optional(-*energy.estimated) : std::nullopt};
  verdict.slowdown = effect_on(&Kind::core_time);
  return verdict;
}

}  // namespace ecos::reports
