#pragma once

#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>
#include <utility>

namespace ecos {

using Seconds = std::chrono::duration<double>;
using SteadyTime = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

/// A physical quantity in its SI unit. Quantities of different kinds do not mix.
template <class Kind>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(double si) : si_(si) {}

  constexpr double si() const { return si_; }
  constexpr auto operator<=>(const Quantity&) const = default;

  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return Quantity(a.si_ + b.si_); }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return Quantity(a.si_ - b.si_); }
  friend constexpr Quantity operator*(Quantity a, double factor) { return Quantity(a.si_ * factor); }
  friend constexpr Quantity operator/(Quantity a, double divisor) { return Quantity(a.si_ / divisor); }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.si_ / b.si_; }

 private:
  double si_ = 0;
};

using Frequency = Quantity<struct FrequencyKind>;
using Energy = Quantity<struct EnergyKind>;
using Power = Quantity<struct PowerKind>;

constexpr Frequency hertz(double value) { return Frequency(value); }
constexpr Frequency kilohertz(double value) { return Frequency(value * 1e3); }
constexpr Frequency megahertz(double value) { return Frequency(value * 1e6); }
constexpr Energy joules(double value) { return Energy(value); }
constexpr Power watts(double value) { return Power(value); }

inline std::int64_t in_kilohertz(Frequency frequency) { return std::llround(frequency.si() / 1e3); }
constexpr double in_gigahertz(Frequency frequency) { return frequency.si() / 1e9; }
constexpr double in_kilowatt_hours(Energy energy) { return energy.si() / 3.6e6; }

constexpr Energy operator*(Power power, Seconds time) { return Energy(power.si() * time.count()); }
constexpr Power operator/(Energy energy, Seconds time) { return Power(energy.si() / time.count()); }

constexpr SteadyTime after(SteadyTime time, Seconds delay) {
  return time + std::chrono::duration_cast<SteadyTime::duration>(delay);
}
constexpr double unix_seconds(WallTime time) { return Seconds(time.time_since_epoch()).count(); }

}  // namespace ecos
