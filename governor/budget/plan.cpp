#include "ecos/governor/budget/plan.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

/// In standard deviations.
constexpr double caution = 0.25;
constexpr double significance = 1.8;
constexpr double optimism = 1.2;
/// Neighbouring rungs are preferred, because the nodes of a parallel job then choose alike.
constexpr double gap_penalty = 2e-3;
/// The least energy that time lost must save, and that a probe must promise.
constexpr double least_return = 0.05;
constexpr double least_gain = 2e-3;
/// How far beyond the slowest rung tried a probe may go.
constexpr std::size_t reach = 2;

double energy_spread(const Offer& offer) { return std::hypot(offer.power_spread, offer.lost_spread); }

/// As much time at `slow` as the allowance pays for.
Plan share(const Offer& fast, const Offer& slow, double allowance) {
  const double slow_share = slow.price <= allowance ? 1 : (allowance - fast.price) / (slow.price - fast.price);
  const double power = std::lerp(fast.power, slow.power, slow_share);
  return {.slow_share = slow_share, .energy = power / (1 - std::lerp(fast.lost, slow.lost, slow_share))};
}

}  // namespace

Plan best_plan(std::span<const Offer> offers, double allowance, bool neighbours_only) {
  PerRung<Offer> sound{};
  PerRung<bool> saves{};
  sound[0].tried = true;
  for (std::size_t rung = 1; rung < offers.size(); ++rung) {
    const double doubt = energy_spread(offers[rung]);
    sound[rung] = offers[rung];
    saves[rung] =
        offers[rung].tried && offers[rung].energy() + significance * doubt + least_return * offers[rung].lost < 1;
    sound[rung].power *= 1 + caution * doubt;
  }
  Plan best;
  double least = 1;
  for (std::size_t fast = 0; fast < offers.size(); ++fast) {
    if (!sound[fast].tried || sound[fast].price > allowance) continue;
    for (std::size_t slow = fast + 1; slow < offers.size(); ++slow) {
      if (!saves[slow]) continue;
      const bool gap = slow > fast + 1 && sound[slow].price > allowance;
      // Of the many fast rungs that would serve about equally well across a gap, all nodes should take the same.
      if (gap && (neighbours_only || sound[fast].price > 0.1 * allowance)) continue;
      const Plan plan = share(sound[fast], sound[slow], allowance);
      const double score = plan.energy + (gap ? gap_penalty : 0);
      if (score >= least) continue;
      least = score;
      best = {plan.slow_share < 1 ? fast : slow, slow, plan.slow_share,
              share(offers[fast], offers[slow], allowance).energy};
    }
  }
  return best;
}

std::optional<std::size_t> best_probe(std::span<const Offer> offers, const Plan& plan, double allowance,
                                      double most_lost_new, double most_lost_again) {
  std::size_t slowest_tried = 0;
  for (std::size_t rung = 1; rung < offers.size(); ++rung) {
    if (offers[rung].tried) slowest_tried = rung;
  }
  std::optional<std::size_t> best;
  double least = plan.energy - least_gain;
  for (std::size_t rung = 1;
       rung < std::min(offers.size(), slowest_tried + (offers[slowest_tried].lost < allowance ? reach : 1) + 1);
       ++rung) {
    const bool planned = rung == plan.fast || (rung == plan.slow && plan.slow_share > 0.1);
    const bool next_down = rung == slowest_tried + 1 && offers[slowest_tried].lost < allowance;
    // A rung that has shown a large saving is worth as much risk as a new one.
    const double most_lost = offers[rung].tried && offers[rung].energy() > 0.95 ? most_lost_again : most_lost_new;
    if (planned || (offers[rung].lost + offers[rung].lost_spread > most_lost && !next_down)) continue;
    Offer hope = offers[rung];
    hope.price = hope.lost = std::max(hope.lost - optimism * hope.lost_spread, 0.0);
    hope.power *= 1 - optimism * hope.power_spread;
    double energy = share(offers[0], hope, allowance).energy;
    if (plan.fast < rung && offers[plan.fast].price <= allowance)
      energy = std::min(energy, share(offers[plan.fast], hope, allowance).energy);
    if (energy >= least) continue;
    least = energy;
    best = rung;
  }
  return best;
}

}  // namespace ecos::budget
