#include "ecos/sim/score/peers.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace ecos::sim {
namespace {

/// A quantity at full speed, the misses an instruction, and 1.
using Terms = std::array<double, 3>;

double dot(const Terms& a, const Terms& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// Least squares in three terms.
class Regression {
 public:
  void add(const Terms& terms, double value) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      sums_[i] += terms[i] * value;
      for (std::size_t j = 0; j < terms.size(); ++j) products_[i][j] += terms[i] * terms[j];
    }
  }

  /// By Cramer's rule. Not finite if the data cannot settle it.
  double predict(const Terms& terms) const {
    double value = 0;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      std::array<Terms, 3> replaced = products_;
      replaced[i] = sums_;
      value += terms[i] * determinant(replaced) / determinant(products_);
    }
    return value;
  }

 private:
  static double determinant(const std::array<Terms, 3>& rows) {
    const auto& [a, b, c] = rows;
    return dot(a, {b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]});
  }

  std::array<Terms, 3> products_{};
  Terms sums_{};
};

class EarPolicy final : public Policy {
 public:
  EarPolicy(std::span<const Curve* const> known, double max_slowdown) : max_slowdown_(max_slowdown) {
    for (const Curve* curve : known) {
      const auto cpi = [&](const CurvePoint& point) {
        return point.time.count() * point.clock.si() * curve->cores / point.instructions;
      };
      const CurvePoint& top = curve->points.front();
      const double traffic = top.misses / top.instructions;
      models_.resize(curve->points.size());
      for (std::size_t i = 0; i < models_.size(); ++i) {
        const CurvePoint& point = curve->points[i];
        models_[i].clock = point.clock;
        models_[i].cpi.add({cpi(top), traffic, 1}, cpi(point));
        models_[i].power.add({top.power().si() / curve->sockets, traffic, 1}, point.power().si() / curve->sockets);
      }
    }
  }

  void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& /*effects*/) override {
    ThreadSample now;
    for (const ThreadView& thread : input.threads) now += input.sample.threads[thread.cpu];
    const double traffic = now.misses / now.instructions;
    // A signature that has changed is taken anew.
    if (samples_ >= signature_samples &&
        std::abs(traffic / (counts_.misses / counts_.instructions) - 1) > signature_change) {
      *this = EarPolicy(std::move(models_), max_slowdown_);
    } else if (samples_ < signature_samples && !input.threads.front().in_force) {
      counts_ += now;
      for (const auto& socket : input.sample.socket_power)
        power_ += socket.value_or(Power()).si() / static_cast<double>(input.sample.socket_power.size());
      if (++samples_ == signature_samples) choose();
    }
    std::ranges::fill(wishes, ThreadWish{{cap_, Reason::within_budget}});
  }

 private:
  static constexpr int signature_samples = 10;
  static constexpr double signature_change = 0.15;

  struct Model {
    Frequency clock;
    Regression cpi;
    Regression power;
  };

  EarPolicy(std::vector<Model> models, double max_slowdown) : models_(std::move(models)), max_slowdown_(max_slowdown) {}

  void choose() {
    const double cpi = counts_.cycles / counts_.instructions;
    const double traffic = counts_.misses / counts_.instructions;
    const double power = power_ / signature_samples;
    double least = 1;
    for (std::size_t i = 1; i < models_.size(); ++i) {
      const double time = models_[i].cpi.predict({cpi, traffic, 1}) / cpi * (models_.front().clock / models_[i].clock);
      const double energy = time * models_[i].power.predict({power, traffic, 1}) / power;
      const bool better = time - 1 <= max_slowdown_ && energy > 0 && energy < least;
      if (!better) continue;
      least = energy;
      cap_ = models_[i].clock;
    }
  }

  std::vector<Model> models_;
  double max_slowdown_;
  int samples_ = 0;
  ThreadSample counts_;
  double power_ = 0;
  Cap cap_;
};

class GeopmPolicy final : public Policy {
 public:
  explicit GeopmPolicy(std::span<const Curve* const> known) {
    if (known.empty()) return;
    const Curve& curve = *std::ranges::max(known, {}, &Curve::sensitivity);
    efficient_ = std::ranges::min(curve.points, {}, &CurvePoint::energy).clock;
  }

  void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& /*effects*/) override {
    for (std::size_t i = 0; i < wishes.size(); ++i) {
      const ClockDomain& domain = input.domains[input.threads[i].domain];
      const double scalability = 1 - input.sample.threads[input.threads[i].cpu].stall_ratio();
      const Frequency efficient = efficient_.value_or(domain.baseline);
      const Frequency wanted = efficient + (domain.baseline - efficient) * scalability;
      wishes[i] = {{std::nullopt, Reason::compute_bound}};
      for (const Frequency step : domain.steps) {
        const Frequency nearest = wishes[i].core.cap.value_or(domain.baseline);
        if (wanted - step < nearest - wanted) wishes[i].core = {step, Reason::memory_bound};
      }
    }
  }

 private:
  std::optional<Frequency> efficient_;
};

}  // namespace

std::unique_ptr<Policy> make_ear_policy(std::span<const Curve* const> known, double max_slowdown) {
  return std::make_unique<EarPolicy>(known, max_slowdown);
}

std::unique_ptr<Policy> make_geopm_policy(std::span<const Curve* const> known) {
  return std::make_unique<GeopmPolicy>(known);
}

}  // namespace ecos::sim
