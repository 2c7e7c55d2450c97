#include "ecos/reports/sums/rate.hpp"

#include <algorithm>
#include <map>
#include <regex>

#include "ecos/files/files.hpp"

namespace ecos::reports {
namespace {

constexpr std::size_t largest_rate_file = 16U << 20U;
constexpr std::size_t longest_unit_text = 256;
constexpr Seconds all_time{2e15};

/// Nothing if the text is not meant as one.
std::optional<Result<Rate>> parse_constant(const std::string& text, RateKind kind) {
  static const std::regex form(R"(([^-+.\d/]*?) *([-+]?[\d.,]+(?:[eE][-+]?\d+)?) *([^/.]*(/ *[kmg]?wh)?))",
                               std::regex::icase);
  std::smatch parts;
  if (text.size() > longest_unit_text || !std::regex_match(text, parts, form) || (parts[1].length() > 3))
    return std::nullopt;
  const auto value = to_number(parts[2].str());
  const auto unit = find_rate_unit(parts[1].str() + parts[3].str(), kind);
  if (value && unit && std::abs(*value) < 1e9 && (kind == RateKind::price || *value >= 0))
    return Rate({{-all_time, all_time, *value * unit->factor}}, unit->currency, printable(text));
  return bad_input("{} is not valid; write it as {}, with a decimal point and its unit, or name a CSV file",
                   quote(text), kind == RateKind::price ? "0.25EUR/kWh" : "300g/kWh");
}

}  // namespace

std::optional<RateUnit> find_rate_unit(std::string_view text, RateKind kind) {
  static const std::regex unit(R"(([^ _\[(/]+)(?:[ _]co[^ _/]*)?(?: */ *|[ _]per[ _])([kmg]?)wh)", std::regex::icase);
  static const std::regex mass("(g|kg|t|lb)s?(?:co.*)?", std::regex::icase);
  const std::string start(text.substr(0, longest_unit_text));
  std::smatch found;
  if (!std::regex_search(start, found, unit)) return std::nullopt;
  const std::map<std::string, double> factors{{"", 1e3}, {"k", 1}, {"m", 1e-3}, {"g", 1e-6}};
  const double factor = factors.at(lower_case(found[2].str()));
  const std::string name = found[1];
  if (std::regex_match(name, found, mass) != (kind == RateKind::carbon)) return std::nullopt;
  if (kind == RateKind::price) return RateUnit{factor, printable(name)};
  const std::map<std::string, double> kilograms{{"g", 1e-3}, {"kg", 1}, {"t", 1e3}, {"lb", 0.45359237}};
  return RateUnit{factor * kilograms.at(lower_case(found[1].str()))};
}

Rate::Rate(std::vector<Span> spans, std::string currency, std::string source)
    : spans_(std::move(spans)), sums_(1), currency_(std::move(currency)), source_(std::move(source)) {
  for (const Span& span : spans_) {
    const double seconds = (span.to - span.from).count();
    sums_.push_back({sums_.back().covered + seconds, sums_.back().value + seconds * span.value});
  }
}

Result<Rate> Rate::load(const RateOption& option, RateKind kind, const TimeZone& zone) {
  const std::string& text = *option.value;
  if (auto constant = exists(text) ? std::nullopt : parse_constant(std::string(trim(text)), kind))
    return std::move(*constant);
  return parse_rate_file(ECOS_TRY(as_input(read_file(text, largest_rate_file))), printable(text), option.column, kind,
                         zone);
}

std::span<const Rate::Span>::iterator Rate::first_after(Seconds time) const {
  return std::ranges::upper_bound(std::span(spans_), time, {}, &Span::to);
}

Rate::Mean Rate::over(Seconds from, Seconds to) const {
  const std::span<const Span> all(spans_);
  const auto first = first_after(from);
  if (first != all.end() && first->from <= from && to <= first->to) return {1, first->value};
  if (to <= from) return {};
  const auto sums_until = [&](Seconds time) {
    const auto span = first_after(time);
    const Mean before = sums_[static_cast<std::size_t>(span - all.begin())];
    const double inside = span == all.end() ? 0 : std::max((time - span->from).count(), 0.0);
    return inside > 0 ? Mean{before.covered + inside, before.value + inside * span->value} : before;
  };
  const Mean start = sums_until(from);
  const Mean end = sums_until(to);
  const double seconds = (to - from).count();
  const double covered = end.covered - start.covered;
  return {covered > seconds - 1e-4 ? 1 : covered / seconds, (end.value - start.value) / seconds};
}

std::vector<Rate::Span> Rate::gaps_within(Seconds from, Seconds to) const {
  std::vector<Span> gaps;
  for (const Span& span : spans_) {
    if (span.from > from && from < to) gaps.push_back({from, std::min(span.from, to)});
    from = std::max(from, span.to);
  }
  if (from < to) gaps.push_back({from, to});
  return gaps;
}

}  // namespace ecos::reports
