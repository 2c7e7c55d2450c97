#include <algorithm>

#include "ecos/base/json.hpp"
#include "ecos/base/statistics.hpp"
#include "ecos/bench/trial.hpp"
#include "ecos/governor/policy.hpp"
#include "ecos/output/plot.hpp"
#include "ecos/output/table.hpp"

namespace ecos::bench {
namespace {

struct Variant {
  std::string id;
  std::string label;
  std::optional<std::string> settings;
  /// By round.
  std::vector<double> seconds;
  std::vector<double> joules;
};

/// Each run against the uncapped run of its own round, so that slow drift cancels.
Interval change(const std::vector<double>& own, const std::vector<double>& uncapped, double sign) {
  std::vector<double> changes(own.size());
  std::ranges::transform(own, uncapped, changes.begin(), [&](double a, double b) { return sign * (a / b - 1); });
  return confidence_interval(changes);
}

Json to_json(Interval interval) { return {{"mean", interval.mean}, {"ci95", interval.error}}; }

std::string show_change(Interval interval) {
  return fmt::format("{} ± {:.1f}", show_percent(interval.mean), interval.error * 100);
}

Result<Frequency> choose_cap(const ClockDomain& domain, std::optional<Frequency> asked) {
  const Cap cap = step_for(domain, asked.value_or(domain.baseline * 0.8));
  if (!cap) return bad_input("{} limits nothing; use less than {}", show(asked), show(domain.baseline));
  return *cap;
}

Result<> report(const std::vector<Variant>& variants, const std::string& name, double budget, const Subject& subject,
                const CompareOptions& options) {
  const std::string method =
      fmt::format("{} interleaved runs each; package and DRAM energy; 95% confidence intervals", options.runs);
  Json json{{"subject", name},
            {"runs", options.runs},
            {"scope", "package+dram"},
            {"simulated", exists("/sys/class/ecos-sim")}};
  const std::string title = json["simulated"].get<bool>() ? name + " (simulated)" : name;
  Table table({"RUN", ">TIME, S", ">ENERGY, J", ">SLOWDOWN", ">SAVING"});
  Plot plot{.title = title,
            .subtitle = method,
            .x_label = "Slowdown, %",
            .y_label = "Energy saved, %",
            .x_mark = budget * 100,
            .x_mark_label = "budget"};
  for (const Variant& variant : variants) {
    const Interval time = confidence_interval(variant.seconds);
    const Interval energy = confidence_interval(variant.joules);
    const Interval slowdown = change(variant.seconds, variants.front().seconds, 1);
    const Interval saving = change(variant.joules, variants.front().joules, -1);
    json["variants"].push_back({{"variant", variant.id},
                                {"label", variant.label},
                                {"time_s", to_json(time)},
                                {"energy_j", to_json(energy)},
                                {"slowdown", to_json(slowdown)},
                                {"saving", to_json(saving)},
                                {"times_s", variant.seconds},
                                {"energies_j", variant.joules}});
    table.add({variant.label, fmt::format("{:.2f} ± {:.2f}", time.mean, time.error),
               fmt::format("{:.0f} ± {:.0f}", energy.mean, energy.error), variant.settings ? show_change(slowdown) : "",
               variant.settings ? show_change(saving) : ""});
    plot.series.push_back(
        {variant.label, {{slowdown.mean * 100, saving.mean * 100, slowdown.error * 100, saving.error * 100}}});
  }
  if (subject.json) print_json(json);
  if (!subject.json) fmt::print("{}: {}\n\n{}", printable(title), method, table.to_string());
  return options.svg ? write_file(*options.svg, plot.to_svg()) : Result<>();
}

}  // namespace

Result<int> compare(Subject subject, const CompareOptions& options) {
  if (options.uncore_cap && subject.uncore == false) return bad_input("--uncore-cap needs --uncore auto");
  if (options.uncore_cap) subject.uncore = true;
  const std::unique_ptr<Rig> rig = ECOS_TRY(Rig::prepare(subject));
  const Frequency cap = ECOS_TRY(at("--cap", choose_cap(rig->clocks(), options.cap)));
  const double budget = options.max_slowdown.value_or(rig->config().governor.max_slowdown);
  std::vector<Variant> variants{{"uncapped", "uncapped", std::nullopt},
                                {"fixed", "fixed " + show(cap), fixed_caps(cap, std::nullopt)},
                                {"ecos", "ECOS " + show_percent(budget) + (rig->uncore() ? ", with uncore" : ""),
                                 fmt::format("mode: control\npolicy: budget\nmax_slowdown: {}%\n", budget * 100)}};
  if (rig->uncore()) {
    const Frequency uncore = ECOS_TRY(at("--uncore-cap", choose_cap(*rig->uncore(), options.uncore_cap)));
    variants.push_back({"fixed_uncore", "fixed uncore " + show(uncore), fixed_caps(std::nullopt, uncore)});
  }

  const std::size_t total = variants.size() * static_cast<std::size_t>(options.runs);
  for (std::size_t run = 0; run < total; ++run) {
    // Each round starts with another variant, so that none always follows the hottest.
    Variant& variant = variants[(run + run / variants.size()) % variants.size()];
    fmt::print(stderr, "[{}/{}] {}\n", run + 1, total, variant.label);
    const Measurement measured = ECOS_TRY(rig->measure(variant.settings));
    variant.seconds.push_back(measured.time.count());
    variant.joules.push_back((measured.package + measured.dram).si());
    if (variant.joules.back() <= 0) return fail("the run is too short for the energy meters; give it more work");
  }
  ECOS_TRY(report(variants, rig->name(), budget, subject, options));
  return 0;
}

}  // namespace ecos::bench
