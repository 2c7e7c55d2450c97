#pragma once

#include <array>

#include "ecos/counters/energy/meter.hpp"

namespace ecos {

inline constexpr auto energy_domains = [] {
  std::array<EnergyDomain, energy_domain_names.list.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all.at(i) = static_cast<EnergyDomain>(i);
  return all;
}();

template <class T>
struct ByDomain {
  std::array<T, energy_domains.size()> values{};

  T& operator[](EnergyDomain domain) { return values.at(static_cast<std::size_t>(domain)); }
  const T& operator[](EnergyDomain domain) const { return values.at(static_cast<std::size_t>(domain)); }
};

/// Nothing where no meter has counted.
using DomainEnergy = ByDomain<std::optional<Energy>>;
using Amounts = ByDomain<Energy>;

inline void add_share(Amounts& sum, const Amounts& whole, double share) {
  for (const EnergyDomain domain : energy_domains) sum[domain] += whole[domain] * share;
}

inline void credit(std::optional<Energy>& sum, Energy energy) { sum = sum.value_or(Energy()) + energy; }

/// Energy by what used it.
struct Parts {
  /// By CPU.
  std::vector<Amounts> cpus;
  /// Parallel to the meters' readings, of which only the GPUs' are used.
  std::vector<Amounts> cards;
};

}  // namespace ecos
