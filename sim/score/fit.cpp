// Fits a machine's bandwidth and power to every other curve, and measures the error on the rest.
#include <nlopt.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "ecos/base/json.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/model/physics.hpp"

namespace ecos::sim {
namespace {

using Values = std::vector<double>;
using Cost = std::function<double(const Values&)>;

/// Searches over logarithms, which keeps every value positive and gives all the same scale.
Values minimise(Values start, const Cost& cost, int evaluations) {
  struct Problem {
    const Cost& cost;
    Values values;
  } problem{cost, start};
  const auto objective = [](unsigned size, const double* logarithms, double* /*gradient*/, void* data) {
    Problem& own = *static_cast<Problem*>(data);
    std::transform(logarithms, logarithms + size, own.values.begin(), [](double value) { return std::exp(value); });
    return own.cost(own.values);
  };
  const std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> search(
      nlopt_create(NLOPT_LN_NELDERMEAD, static_cast<unsigned>(start.size())), nlopt_destroy);
  nlopt_set_min_objective(search.get(), objective, &problem);
  nlopt_set_initial_step1(search.get(), 0.4);
  nlopt_set_lower_bounds1(search.get(), -12);
  nlopt_set_upper_bounds1(search.get(), 30);
  nlopt_set_xtol_abs1(search.get(), 1e-4);
  nlopt_set_maxeval(search.get(), evaluations);
  for (double& value : start) value = std::clamp(std::log(value), -12.0, 30.0);
  double least = 0;
  nlopt_optimize(search.get(), start.data(), &least);
  for (double& value : start) value = std::exp(value);
  return start;
}

/// The curve's cores fill the memory domains one after another, and the fullest sets the pace.
CurvePoint predict(const Machine& machine, const Curve& curve, const WorkloadPhase& phase, Frequency clock) {
  CurvePoint point{.clock = clock};
  auto left = static_cast<std::size_t>(curve.cores);
  for (std::size_t domain = 0; domain < machine.memory_domains * static_cast<std::size_t>(curve.sockets); ++domain) {
    const std::size_t threads = std::min(left, machine.cores / machine.memory_domains);
    left -= threads;
    const DomainRates rates = solve(machine, std::vector<ThreadLoad>(threads, {&phase, clock}));
    if (domain == 0) point.time = Seconds(curve.points.front().instructions / curve.cores / rates.threads.front().work);
    point.package += rates.package;
    point.dram += rates.dram;
  }
  return point;
}

double squared_error(double predicted, double measured) { return std::pow(std::log(predicted / measured), 2); }

/// A program is described from its counts and its times at the fastest and the slowest clock alone.
WorkloadPhase describe(const Machine& machine, const Curve& curve) {
  const CurvePoint& fast = curve.points.front();
  const CurvePoint& slow = curve.points.back();
  const auto phase_of = [&](const Values& values) {
    return WorkloadPhase{
        .cpi = values[0], .misses_per_instruction = fast.misses / fast.instructions, .parallel_misses = values[1]};
  };
  const auto cost = [&](const Values& values) {
    return squared_error(predict(machine, curve, phase_of(values), fast.clock).time.count(), fast.time.count()) +
           squared_error(predict(machine, curve, phase_of(values), slow.clock).time.count(), slow.time.count());
  };
  return phase_of(minimise({slow.time.count() * slow.clock.si() * curve.cores / slow.instructions / 2, 20}, cost, 150));
}

struct Errors {
  /// Mean absolute relative errors, and for fitting, sums of squares.
  double time = 0;
  double power = 0;
  double time_squares = 0;
  double power_squares = 0;
};

Errors errors_of(const Machine& machine, std::span<const Curve> curves, std::span<const WorkloadPhase> phases) {
  Errors errors;
  double inner_points = 0;
  double points = 0;
  for (std::size_t i = 0; i < curves.size(); ++i) {
    for (const CurvePoint& measured : curves[i].points) {
      const CurvePoint predicted = predict(machine, curves[i], phases[i], measured.clock);
      const double power = (predicted.package + predicted.dram) / (measured.package + measured.dram);
      errors.time_squares += squared_error(predicted.time.count(), measured.time.count());
      errors.power_squares +=
          squared_error(power, 1) + 0.1 * squared_error(predicted.dram.si() + 1, measured.dram.si() + 1);
      errors.power += std::abs(power - 1);
      ++points;
      if (&measured == &curves[i].points.front() || &measured == &curves[i].points.back()) continue;
      errors.time += std::abs(predicted.time / measured.time - 1);
      ++inner_points;
    }
  }
  errors.time /= inner_points;
  errors.power /= points;
  return errors;
}

std::vector<WorkloadPhase> describe_all(const Machine& machine, std::span<const Curve> curves) {
  std::vector<WorkloadPhase> phases;
  for (const Curve& curve : curves) phases.push_back(describe(machine, curve));
  return phases;
}

void fit(Machine& machine, std::span<const Curve> curves) {
  const auto set_memory = [&](const Values& values) {
    machine.memory = {values[0], machine.memory.latency, std::clamp(values[1], 1.0, 20.0)};
  };
  set_memory(minimise(
      {machine.memory.bandwidth, machine.memory.knee},
      [&](const Values& values) {
        set_memory(values);
        return errors_of(machine, curves, describe_all(machine, curves)).time_squares;
      },
      200));

  const std::vector<WorkloadPhase> phases = describe_all(machine, curves);
  const auto set_power = [&](const Values& v) {
    machine.power = {watts(v[0]), watts(v[1]), watts(v[2]), watts(v[3]), watts(v[4]), watts(v[5]), std::min(v[6], 1.0)};
  };
  set_power(minimise(
      {60, 1, 0.05, 0.3, 5, 0.1, 0.7},
      [&](const Values& values) {
        set_power(values);
        return errors_of(machine, curves, phases).power_squares;
      },
      1500));
}

/// Fails for a curve on which an error would look smaller than it is, or mean nothing.
Result<> check_curve(const Machine& machine, const Curve& curve) {
  if (curve.points.size() < 3) {
    return bad_input("{} has two clocks, which only describe the program; add a third to measure the error at",
                     quote(curve.name));
  }
  if (curve.sockets > static_cast<double>(machine.sockets) ||
      curve.cores > std::floor(curve.sockets) * static_cast<double>(machine.cores)) {
    return bad_input("{} ran on {} cores of {} sockets, and the machine has {} sockets of {}; give another --machine",
                     quote(curve.name), curve.cores, curve.sockets, machine.sockets, machine.cores);
  }
  return {};
}

/// Every point, so that anyone can check the errors against the measurements.
Json predictions_of(const Machine& machine, std::span<const Curve> curves, std::span<const WorkloadPhase> phases) {
  Json rows = Json::array();
  for (std::size_t i = 0; i < curves.size(); ++i) {
    for (const CurvePoint& measured : curves[i].points) {
      const CurvePoint point = predict(machine, curves[i], phases[i], measured.clock);
      rows.push_back({{"curve", curves[i].name},
                      {"clock_hz", point.clock},
                      {"elapsed_s", point.time},
                      {"package_w", point.package},
                      {"dram_w", point.dram}});
    }
  }
  return rows;
}

}  // namespace

Result<int> run_fit(const FitOptions& options) {
  const Machine given = ECOS_TRY(load_machine(options.machine));
  std::array<std::vector<Curve>, 2> halves;
  const std::string cpu = options.cpu.value_or(options.machine);
  for (Curve& curve : ECOS_TRY(load_curves(options.curves))) {
    if (curve.cpu != cpu) continue;
    ECOS_TRY(at(printable(options.curves), check_curve(given, curve)));
    halves.at(halves[0].size() > halves[1].size() ? 1 : 0).push_back(std::move(curve));
  }
  if (halves[1].size() < 2)
    return bad_input("{}: fewer than four curves have the cpu {}; name another with --cpu", printable(options.curves),
                     quote(cpu));
  Machine machine = given;
  fit(machine, halves[0]);
  const std::vector<Curve>& held_out = halves[1];
  const std::vector<WorkloadPhase> phases = describe_all(machine, held_out);
  const Errors errors = errors_of(machine, held_out, phases);
  const std::vector<WorkloadPhase> given_phases = describe_all(given, held_out);
  const Errors given_errors = errors_of(given, held_out, given_phases);

  const Machine::PowerModel& power = machine.power;
  const std::string yaml = fmt::format(
      "memory: {{bandwidth: {:.1f}GB/s, latency: {:.0f}ns, knee: {:.2f}}}\npower: {{uncore: {:.1f}W, core_linear: "
      "{:.3f}W, core_cubic: {:.4f}W, "
      "traffic: {:.3f}W, dram_idle: {:.2f}W,\n        dram_traffic: {:.3f}W, stalled: {:.0f}%}}\n",
      machine.memory.bandwidth / 1e9, machine.memory.latency.count() * 1e9, machine.memory.knee, power.uncore.si(),
      power.core_linear.si(), power.core_cubic.si(), power.traffic.si(), power.dram_idle.si(), power.dram_traffic.si(),
      power.stalled * 100);
  if (options.json) {
    print_json({{"fitted_curves", halves[0].size()},
                {"held_out_curves", halves[1].size()},
                {"time_error", errors.time},
                {"power_error", errors.power},
                {"predictions", predictions_of(machine, held_out, phases)},
                {"given",
                 {{"time_error", given_errors.time},
                  {"power_error", given_errors.power},
                  {"predictions", predictions_of(given, held_out, given_phases)}}},
                {"yaml", yaml}});
  } else {
    fmt::print(
        "# Fitted to {} curves. Mean error on the {} left out: {} in time, {} in power.\n"
        "# The machine as given: {} in time, {} in power.\n{}",
        halves[0].size(), halves[1].size(), show_percent(errors.time), show_percent(errors.power),
        show_percent(given_errors.time), show_percent(given_errors.power), yaml);
  }
  return 0;
}

}  // namespace ecos::sim
