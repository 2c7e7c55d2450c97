#include "ecos/governor/planner/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace ecos::budget {
namespace {

/// Spreads successive numbers evenly over [0, 1).
double golden(std::int64_t number) {
  return static_cast<double>(static_cast<std::uint64_t>(number) * 0x9E3779B97F4A7C15U) * 0x1p-64;
}

}  // namespace

double Schedule::weight(std::int64_t index) const {
  if (steady()) return 1;
  const double wave =
      std::sin(std::numbers::pi * (static_cast<double>(index % length_) + 0.5) / static_cast<double>(length_));
  return wave * wave;
}

bool Schedule::ends_window(std::int64_t index) {
  ++samples_;
  ++seen_;
  // After missed ticks, or when the wall clock is set, a window's end may have passed unseen.
  const bool overdue = number_ >= 0 && index / length_ != number_;
  if ((index + 1) % length_ != 0 && !overdue) return false;
  whole_ = static_cast<double>(std::exchange(seen_, 0)) >= tuning::whole_window * static_cast<double>(length_) &&
           (steady() || number_ >= 0);
  const bool grown = samples_ >= tuning::windows_before_doubling * length_ && (index + 1) % (2 * length_) == 0;
  if (!steady() && grown && length_ < tuning::longest_window) length_ *= 2;
  number_ = (index + 1) / length_;
  return true;
}

std::int64_t Schedule::period(std::int64_t age) const {
  const auto share = static_cast<std::uint64_t>(static_cast<double>(age) * cadence().age_share);
  return std::clamp(static_cast<std::int64_t>(std::bit_floor(share)), cadence().shortest_period, tuning::frame);
}

Slot Schedule::next(std::int64_t age, std::int64_t later) const {
  const std::int64_t number = number_ + later;
  constexpr std::int64_t frame = tuning::frame;
  // A steady job's frames are each turned by a number that all nodes know, so that no program's rhythm locks on to
  // them.
  const std::int64_t turned =
      number + (steady() ? static_cast<std::int64_t>(golden(number / frame) * tuning::frame_turn) : 0);
  const std::int64_t place = turned % period(age);
  Slot slot{.spare = steady() && place % 2 == 1, .turn = golden(number), .number = turned};
  // It keeps each setting for a stretch of the frame, which takes the fewest changes of cap. The stretches' ends
  // vary from frame to frame, so that any share comes out right in the mean.
  if (steady()) slot.turn = (static_cast<double>(turned % frame) - golden(-number / frame)) / (frame - 1);
  // A trial is best measured next to a reference.
  if (steady() ? turned % frame == frame - 1 : place == period(age) - 1) slot.purpose = Purpose::trial;
  if (place == 0) slot.purpose = turned % frame == 0 ? Purpose::common_reference : Purpose::reference;
  return slot;
}

}  // namespace ecos::budget
