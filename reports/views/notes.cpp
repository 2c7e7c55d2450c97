#include "ecos/reports/views/views.hpp"

namespace ecos::reports {
namespace {

constexpr std::size_t most_named_gaps = 3;

/// Never rounded up to all of it.
std::string show_coverage(double share) { return show_percent(std::floor(share * 1000 + 1e-6) / 1000); }

std::string describe_rate_gaps(std::string_view what, const Charge& charge, const RecordSum& sum, const Rate& rate,
                               const TimeZone& zone) {
  const std::vector<Rate::Span> gaps = rate.gaps_within(charge.gaps_from, charge.gaps_to + Seconds(1e-3));
  std::vector<std::string> named;
  for (const Rate::Span& gap : std::span(gaps).first(std::min(gaps.size(), most_named_gaps)))
    named.push_back(fmt::format("from {} to {}", zone.format(gap.from), zone.format(gap.to)));
  if (gaps.size() > named.size()) named.push_back(fmt::format("and in {} more gaps", gaps.size() - named.size()));
  return fmt::format("The {} covers {} of the energy, and leaves out the rest: its series has no value {} ({}).", what,
                     show_coverage(charge.known(sum).coverage), join(named, ", "), zone.name());
}

}  // namespace

std::vector<std::string> describe_gaps(const Totals& totals, const Layout& layout, const TimeZone& zone) {
  std::vector<std::string> notes;
  const RecordSum& jobs = totals.jobs.sum;
  if (jobs.unmetered > 0 && jobs.energy) {
    notes.push_back(fmt::format("The energy covers {} of the jobs' time on nodes; {} of {} records have no meter.",
                                show_coverage(jobs.energy_coverage()), jobs.unmetered, jobs.records));
  }
  if (const double coverage = jobs.known_saving().coverage; coverage < 1 && jobs.energy)
    notes.push_back(fmt::format("The estimated saving covers {} of the jobs' energy; the rest has no estimate.",
                                show_coverage(coverage)));
  if (const double coverage = jobs.known_slowdown().coverage; coverage < 1)
    notes.push_back(
        fmt::format("The estimated slowdown covers {} of the jobs' running time.", show_coverage(coverage)));
  const Row& all = totals.all;
  if (all.cost.uncovered > Energy())
    notes.push_back(describe_rate_gaps("cost", all.cost, all.sum, *layout.price, zone));
  if (all.co2.uncovered > Energy()) notes.push_back(describe_rate_gaps("CO2", all.co2, all.sum, *layout.carbon, zone));
  return notes;
}

std::vector<std::string> describe_basis(const Totals& totals, const Layout& layout) {
  std::vector<std::string> notes;
  const RecordSum& jobs = totals.jobs.sum;
  if (jobs.would_save_share(0)) {
    notes.push_back(fmt::format("Survey: control would have saved an estimated {}. That covers {} of the jobs' energy.",
                                jobs.describe_survey(), show_coverage(jobs.surveyed / *jobs.energy)));
  }
  if (layout.pue)
    notes.push_back(
        fmt::format("Cost and CO2 are for the facility's energy: the measured times a PUE of {:g}.", *layout.pue));
  if (layout.price) notes.push_back(fmt::format("Price: {}.", layout.price->source()));
  if (layout.carbon) notes.push_back(fmt::format("Carbon intensity: {}.", layout.carbon->source()));
  if (totals.simulated) notes.emplace_back("Simulated: the figures include emulated nodes.");
  return notes;
}

}  // namespace ecos::reports
