#include "ecos/broker/wait/model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ecos::broker {
namespace {

constexpr std::size_t wait_folds = 3;
/// Folds are made of long stretches, since neighbours in the queue share their fate and would give it away.
constexpr std::size_t wait_stretches = 8 * wait_folds;
constexpr std::size_t fewest_wait_examples = 24;
constexpr Seconds longest_predicted_wait{365.0 * 24 * 3600};
/// A little under a tenth, since the future differs more from the past than one fold does from the others.
constexpr double share_above_p90 = 0.09;

/// Where waits change smoothly, as in a backlog that grows for weeks, the rule of thumb is nearly right and carries the
/// trees beyond what they have seen. Elsewhere, all of it would leave them too much to undo once an outage has cleared.
double trust_in_guess(std::span<const WaitExample> examples) {
  double guess_error = 0;
  double zero_error = 0;
  for (const WaitExample& each : examples.subspan(examples.size() / 2)) {
    if (each.at_least) continue;
    guess_error += std::abs(log_wait(each.wait) - each.features->guess);
    zero_error += log_wait(each.wait) - log_wait({});
  }
  return zero_error > 0 ? std::clamp(1.25 - 1.5 * guess_error / zero_error, 0.5, 1.0) : 0.5;
}

}  // namespace

double WaitModel::before_trees(const WaitFeatures& features) const {
  return std::lerp(log_wait({}), features.guess, trust_);
}

Result<WaitModel> WaitModel::fit(std::span<const WaitExample> examples) {
  WaitModel model;
  const std::size_t count = examples.size();
  if (count < fewest_wait_examples) return model;
  model.trust_ = trust_in_guess(examples);
  const auto fold_of = [count](std::size_t i) { return i * wait_stretches / count % wait_folds; };
  const auto recency = [count](std::size_t i) {
    return std::exp(static_cast<double>(i) / static_cast<double>(count) - 0.5);
  };

  std::vector<Miss> misses;
  for (std::size_t fold = 0; fold < wait_folds; ++fold) {
    std::vector<ForestExample> taught;
    for (std::size_t i = 0; i < count; ++i) {
      const WaitExample& each = examples[i];
      if (fold_of(i) == fold) continue;
      taught.push_back(
          {each.features->values, log_wait(each.wait) - model.before_trees(*each.features), each.at_least, recency(i)});
    }
    const Forest& forest = model.forests_.emplace_back(ECOS_TRY(Forest::grow(taught, static_cast<int>(fold))));
    for (std::size_t i = 0; i < count; ++i) {
      const WaitExample& each = examples[i];
      if (fold_of(i) != fold) continue;
      const double predicted =
          std::max(model.before_trees(*each.features) + forest.predict(each.features->values), log_wait({}));
      misses.push_back({predicted, log_wait(each.wait) - predicted, each.at_least, recency(i) * each.jobs});
    }
  }
  model.calibrate(std::move(misses));
  return model;
}

/// The Kaplan-Meier estimate, in which a job that still waits passes its weight on to those with larger errors.
WaitModel::Margin WaitModel::margin_of(std::span<Miss> misses) {
  Margin margin{.predicted = misses[misses.size() / 2].predicted};
  std::ranges::stable_sort(misses, {}, [](const Miss& miss) { return std::pair(miss.error, miss.at_least); });
  double remaining = 0;
  for (const Miss& miss : misses) remaining += miss.weight;
  double uncovered = 1;
  for (const Miss& miss : misses) {
    margin.above = std::max(miss.error, 0.05);
    if (!miss.at_least) uncovered *= 1 - miss.weight / remaining;
    if (uncovered <= share_above_p90) break;
    remaining -= miss.weight;
  }
  return margin;
}

void WaitModel::calibrate(std::vector<Miss> misses) {
  std::ranges::stable_sort(misses, {}, &Miss::predicted);
  const std::size_t bins = std::clamp<std::size_t>(misses.size() / 200, 1, 8);
  for (std::size_t bin = 0; bin < bins; ++bin) {
    const std::size_t first = misses.size() * bin / bins;
    margins_.push_back(margin_of(std::span(misses).subspan(first, misses.size() * (bin + 1) / bins - first)));
  }
}

double WaitModel::margin_at(double predicted) const {
  if (margins_.empty()) return 1;
  const auto next = std::ranges::upper_bound(margins_, predicted, {}, &Margin::predicted);
  if (next == margins_.begin()) return next->above;
  const Margin& before = *std::prev(next);
  if (next == margins_.end()) return before.above;
  return std::lerp(before.above, next->above, (predicted - before.predicted) / (next->predicted - before.predicted));
}

WaitPrediction WaitModel::predict(const WaitFeatures& features) const {
  double median = before_trees(features);
  for (const Forest& forest : forests_) median += forest.predict(features.values) / wait_folds;
  median = std::max(median, log_wait({}));
  return {std::min(wait_of_log(median), longest_predicted_wait),
          std::min(wait_of_log(median + margin_at(median)), longest_predicted_wait)};
}

}  // namespace ecos::broker
