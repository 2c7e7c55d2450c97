#pragma once

#include <cstdint>

#include "ecos/governor/budget/signature.hpp"

namespace ecos::budget {

/// Tells a program that holds still long enough to be probed sample by sample from one that does not.
class Rhythm {
 public:
  /// `clock` is the logarithm of the measured clock, whose changes explain some changes of the signature.
  void observe(const Signature& now, double clock);
  /// The thread left its phase, or the phase could not make sense of a trial.
  void upset() { upsets_ += 1; }

  bool restless() const { return restless_for_ > 0; }
  /// The median change of the signature between samples: noise, without the changes of phase.
  double jitter() const { return jitter_; }

 private:
  void take_change(double change);

  Signature last_;
  double clock_ = 0;
  std::int64_t samples_ = 0;
  double jitter_ = 0.04;
  /// Running means of the change, and of how often it is far beyond the jitter; and a fading count of upsets.
  double unrest_ = 0;
  double leaps_ = 0;
  double upsets_ = 0;
  /// Samples in a row with little change.
  std::int64_t calm_ = 0;
  std::int64_t restless_for_ = 0;
};

}  // namespace ecos::budget
