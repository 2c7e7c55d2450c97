#include "ecos/broker-criteria/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "ecos/base/text.hpp"

namespace ecos::criteria {
namespace {

constexpr double not_known = std::numeric_limits<double>::infinity();
using Triple = std::array<double, 3>;

Triple triple_of(const Allocation& allocation) {
  return {allocation.completion().value_or(Seconds(not_known)).count(),
          allocation.energy ? allocation.energy->energy.si() : not_known, allocation.core_hours.value_or(not_known)};
}

/// In the order of time, an allocation is dominated if an earlier one lies below it in both other criteria.
void mark_front(std::span<Allocation> allocations) {
  std::vector<std::pair<Triple, Allocation*>> sorted;
  for (Allocation& allocation : allocations) sorted.emplace_back(triple_of(allocation), &allocation);
  std::ranges::sort(sorted);
  // By rising energy, with falling core-hours.
  std::map<double, double> stairs;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const auto& [triple, allocation] = sorted[i];
    const auto [time, energy, hours] = triple;
    if (i > 0 && triple == sorted[i - 1].first) {
      allocation->pareto = sorted[i - 1].second->pareto;
      continue;
    }
    const auto above = stairs.upper_bound(energy);
    allocation->pareto =
        (time < not_known || energy < not_known) && (above == stairs.begin() || std::prev(above)->second > hours);
    if (!allocation->pareto) continue;
    auto covered = stairs.lower_bound(energy);
    while (covered != stairs.end() && covered->second >= hours) covered = stairs.erase(covered);
    stairs[energy] = hours;
  }
}

std::string percent_against(double own, double other, std::string_view less, std::string_view what) {
  return fmt::format("{} {} {}", show_percent(std::abs(own / other - 1), std::abs(own / other - 1) < 0.1 ? 1 : 0),
                     own < other ? less : "more", what);
}

/// "37% less energy, 37.4 s later than Plan0".
std::string compare(const Allocation& allocation, const Allocation& other) {
  const Triple own = triple_of(allocation);
  const Triple theirs = triple_of(other);
  const auto differs = [&](std::size_t i) {
    return own.at(i) < not_known && theirs.at(i) < not_known && std::abs(own.at(i) / theirs.at(i) - 1) > 1e-9;
  };
  std::vector<std::string> parts;
  if (differs(0))
    parts.push_back(show(Seconds(std::abs(own[0] - theirs[0]))) + (own[0] < theirs[0] ? " sooner" : " later"));
  if (differs(1)) parts.push_back(percent_against(own[1], theirs[1], "less", "energy"));
  if (differs(2)) parts.push_back(percent_against(own[2], theirs[2], "fewer", "core-hours"));
  if (parts.empty()) return "no different from " + printable(other.plan) + " in what is known";
  return fmt::format("{} than {}", join(parts, ", "), printable(other.plan));
}

}  // namespace

void explain(std::span<Allocation> allocations, const Objective& objective) {
  mark_front(allocations);
  std::vector<std::string> counted;
  if (objective.time.weight > 0) counted.emplace_back("time");
  if (objective.energy.weight > 0) counted.emplace_back("energy");
  if (objective.core_hours.weight > 0) counted.emplace_back("core-hours");

  for (Allocation& allocation : allocations) {
    std::string& text = allocation.explanation;
    if (!allocation.score) {
      text = fmt::format("its {} is unknown, so it follows all that are known", allocation.run ? "energy" : "time");
    } else if (&allocation != allocations.data()) {
      text = compare(allocation, allocations.front());
    } else if (allocations.size() == 1) {
      text = "the only one that can run";
    } else {
      text = fmt::format("best by {}: {}", join(counted, " and "), compare(allocation, allocations[1]));
    }
    if (!allocation.proven) text += "; the search was cut short, so it may have a better placement";
  }
}

}  // namespace ecos::criteria
