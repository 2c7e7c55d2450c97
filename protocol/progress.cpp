#include "ecos/protocol/progress.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

/// A measure that served for this share of the time is named alone. The first and last samples of a job often differ.
constexpr double sole_measure_share = 0.95;
/// Ranks whose waiting is unknown may be the busiest, so working times are compared only if they cover nearly all.
constexpr double least_coverage = 0.9;

std::optional<double> share_of(Seconds part, Seconds whole) {
  return whole.count() > 0 ? std::optional(std::clamp(part / whole, 0.0, 1.0)) : std::nullopt;
}

}  // namespace

void Spread::add_later(const Spread& other) {
  if (other.rank_time.count() <= 0) return;
  rank_time += other.rank_time;
  const double weight = other.rank_time / rank_time;
  mean += (other.mean - mean) * weight;
  max += (other.max - max) * weight;
}

void Spread::add_beside(const Spread& other) {
  const double highest = std::max(max, other.max);
  add_later(other);
  max = highest;
}

void ProgressSums::add_times(const ProgressSums& other) {
  running += other.running;
  in_flops += other.in_flops;
  waiting_known += other.waiting_known;
  waited += other.waited;
}

void ProgressSums::add_later(const ProgressSums& other) {
  add_times(other);
  work.add_later(other.work);
  flops.add_later(other.flops);
}

void ProgressSums::add_beside(const ProgressSums& other) {
  add_times(other);
  work.add_beside(other.work);
  flops.add_beside(other.flops);
}

ProgressFigures ProgressSums::figures() const {
  ProgressFigures figures{.flops_share = share_of(in_flops, running),
                          .estimated_waiting = share_of(waited, waiting_known)};
  if (const auto share = figures.flops_share) {
    figures.progress_measure = "mixed";
    if (*share >= sole_measure_share) figures.progress_measure = "flops";
    if (*share <= 1 - sole_measure_share) figures.progress_measure = "instructions";
  }
  const bool by_waiting = work.rank_time.count() > 0 && work.rank_time >= flops.rank_time * least_coverage;
  if (const Spread& spread = by_waiting ? work : flops; spread.rank_time.count() > 0 && spread.max > 0) {
    figures.imbalance = std::clamp(1 - spread.mean / spread.max, 0.0, 1.0);
    figures.imbalance_basis = by_waiting ? "waiting" : "flops";
  }
  return figures;
}

std::string ProgressFigures::describe_measure() const {
  if (progress_measure != "mixed" || !flops_share) return printable(progress_measure.value_or("-"));
  return fmt::format("flops {}, instructions {}", show_percent(flops_share, 0), show_percent(1 - *flops_share, 0));
}

std::string ProgressFigures::describe() const {
  if (!progress_measure) return "measure of progress, waiting and imbalance unknown";
  const std::string waiting =
      estimated_waiting ? fmt::format("an estimated {} of the time", show_percent(estimated_waiting, 0)) : "unknown";
  const std::string_view basis = imbalance_basis == "flops" ? "by flops" : "by estimated waiting";
  return fmt::format("progress in {}; waiting {}; imbalance {}", describe_measure(), waiting,
                     imbalance ? fmt::format("{} ({})", show_percent(imbalance, 0), basis) : "unknown");
}

}  // namespace ecos
