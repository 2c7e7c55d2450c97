#include "ecos/counters/energy/accumulator.hpp"

#include <algorithm>

namespace ecos {
namespace {

constexpr Seconds longest_standstill{2};

/// Cray's files read "1234 J", and on newer systems "1234 J 1700000000 us".
std::optional<double> value_in(const std::optional<std::string>& text, Meter::Format format) {
  if (!text) return std::nullopt;
  const auto value = to_number(std::string_view(*text).substr(0, text->find(' ')));
  if (!value || *value < 0) return std::nullopt;
  return format == Meter::Format::joules ? *value : *value / 1e6;
}

}  // namespace

EnergyAccumulator::EnergyAccumulator(const Meter& meter)
    : format_(meter.format),
      range_(meter.range),
      most_(watts(meter.socket ? 2000 : 30000)),
      usual_(watts(meter.socket ? 500 : 3000)) {}

void EnergyAccumulator::update(const std::optional<std::string>& text, SteadyTime time) {
  const auto value = value_in(text, format_);
  readable_ = value.has_value();
  if (!value) return;
  const Reading reading{*value, time};
  if (!first_) first_ = reading;
  const auto before = std::exchange(last_, reading);
  if (!before || before->value != *value) moved_ = time;
  if (!before || time <= before->time) return;
  const auto energy = energy_between(*before, reading);
  if (!energy) {
    ++gaps_;
    return;
  }
  total_ += *energy;
  peak_ = std::max(peak_ * 0.999, *energy / std::max(Seconds(time - before->time), Seconds(0.1)));
}

bool EnergyAccumulator::silent() const {
  if (!last_ || !readable_) return false;
  return format_ == Meter::Format::microwatts ? last_->value == 0 : last_->time - moved_ >= longest_standstill;
}

std::optional<Power> EnergyAccumulator::end_sample() {
  if (!last_ || !readable_) return std::nullopt;
  const auto start = std::exchange(sample_end_, SampleEnd{total_, last_->time, gaps_});
  if (!start || silent() || start->gaps != gaps_ || last_->time <= start->time) return std::nullopt;
  return (total_ - start->total) / Seconds(last_->time - start->time);
}

std::optional<Energy> EnergyAccumulator::missed_since(Reading earlier) const {
  if (!first_ || first_->time < earlier.time) return std::nullopt;
  if (range_.si() > 0 && usual_ * Seconds(first_->time - earlier.time) >= range_) return std::nullopt;
  return energy_between(earlier, *first_);
}

std::optional<Energy> EnergyAccumulator::energy_between(Reading before, Reading after) const {
  const Seconds elapsed = after.time - before.time;
  if (format_ == Meter::Format::microwatts) {
    // An average says nothing about a long time in which it was not read.
    if (watts(after.value) > most_ || elapsed > Seconds(120)) return std::nullopt;
    return watts(after.value) * elapsed;
  }
  // Long enough to have wrapped unseen.
  if (range_.si() > 0 && peak_ * elapsed >= range_) return std::nullopt;
  // Counters move in steps: RAPL's every millisecond, Cray's ten times a second.
  const Seconds span = elapsed + Seconds(format_ == Meter::Format::joules ? 0.2 : 0.01);
  const Energy forward = joules(after.value - before.value);
  if (forward.si() >= 0) return forward <= most_ * span ? std::optional(forward) : std::nullopt;
  // A fall is a wrap if that implies a likely power, and otherwise a reset.
  const Energy wrapped = forward + range_;
  if (range_.si() > 0 && wrapped.si() >= 0 && wrapped <= std::max(usual_, peak_ * 2) * span) return wrapped;
  return std::nullopt;
}

}  // namespace ecos
