#include "ecos/ecosd/books/ranks.hpp"

#include <algorithm>

namespace ecos {
namespace {

/// A CPU that ran for less than this share of the busiest one's time held a script or a helper, and no rank.
constexpr double least_rank_share = 0.1;

}  // namespace

void add_thread(ProgressSums& sums, const ThreadProgress& progress, Seconds elapsed) {
  if (progress.measure == Measure::none) return;
  sums.running += elapsed;
  if (progress.measure == Measure::flops) sums.in_flops += elapsed;
  if (!progress.waiting) return;
  sums.waiting_known += elapsed;
  sums.waited += elapsed * std::clamp(*progress.waiting, 0.0, 1.0);
}

void Ranks::add(Cpu cpu, const Sample& sample, const ThreadProgress& progress) {
  if (progress.measure == Measure::none) return;
  if (cpu >= ranks_.size()) ranks_.resize(cpu + 1);
  add_thread(ranks_[cpu].times, progress, sample.elapsed);
  ranks_[cpu].flops += sample.threads[cpu].flops;
}

ProgressSums Ranks::sums() const {
  Seconds longest{};
  for (const Rank& rank : ranks_) longest = std::max(longest, rank.times.running);
  ProgressSums sums;
  bool does_flops = false;
  bool waiting_missing = false;
  for (const Rank& rank : ranks_) {
    if (rank.times.running.count() <= 0) continue;
    ProgressSums one = rank.times;
    if (one.running >= longest * least_rank_share) {
      const bool in_flops = one.in_flops >= one.running * least_rank_share;
      const bool known = one.waiting_known.count() > 0;
      does_flops = does_flops || in_flops;
      waiting_missing = waiting_missing || (in_flops && !known);
      const double rate = rank.flops / longest.count();
      one.flops = {longest, rate, rate};
      const double work = known ? 1 - one.waited / one.waiting_known : 0;
      if (known) one.work = {longest, work, work};
    }
    sums.add_beside(one);
  }
  // The stray flops of integer code say nothing about its balance.
  if (!does_flops) sums.flops = {};
  // A rank that was never slowed has no estimate, and may be just the one that the others wait for.
  if (waiting_missing) sums.work = {};
  return sums;
}

}  // namespace ecos
