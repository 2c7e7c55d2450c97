#include "ecos/output/probe.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

constexpr std::array<std::string_view, 4> health_names{"OK", "WARNING", "CRITICAL", "UNKNOWN"};
/// NRPE cuts a longer answer, and would lose the performance data.
constexpr std::size_t longest_probe_text = 700;

/// What is known to be wrong counts for more than what is not known.
int gravity(Health health) { return std::array{0, 2, 3, 1}.at(static_cast<std::size_t>(health)); }

std::string_view health_name(Health health) { return health_names.at(static_cast<std::size_t>(health)); }

}  // namespace

void Probe::note(Health health, std::string_view check, std::string_view text) {
  findings_.push_back({health, std::string(check), std::string(text)});
}

void Probe::measure(std::string_view label, std::optional<double> value, std::string_view unit,
                    std::string_view bounds) {
  values_[std::string(label)] = value;
  std::string name = printable(label);
  std::ranges::replace_if(name, [](char c) { return c == '=' || c == '\'' || c == '|'; }, '_');
  if (name.find(' ') != std::string::npos) name = '\'' + name + '\'';
  const std::string number = value ? fmt::format("{:.{}f}{}", *value, *value == std::floor(*value) ? 0 : 3, unit) : "U";
  data_.push_back(fmt::format("{}={}{}{}", name, number, bounds.empty() ? "" : ";", bounds));
}

int Probe::print(bool json) const {
  std::vector<Finding> sorted = findings_;
  std::ranges::stable_sort(sorted, std::greater(), [](const Finding& finding) { return gravity(finding.health); });
  const Health worst = sorted.empty() ? Health::unknown : sorted.front().health;
  Json checks = Json::array();
  std::vector<std::string> texts;
  for (const Finding& finding : sorted) {
    checks.push_back({{"check", finding.check}, {"status", health_name(finding.health)}, {"message", finding.text}});
    if (finding.health != Health::ok || worst == Health::ok) texts.push_back(replace_all(finding.text, "\n", "; "));
  }
  std::string text = replace_all(printable(join(texts, "; ")), "|", "/");
  if (text.size() > longest_probe_text) text.replace(text.rfind(' ', longest_probe_text) + 1, std::string::npos, "...");
  if (json) print_json({{"status", health_name(worst)}, {"checks", checks}, {"performance", values_}});
  if (!json)
    fmt::print("{} {} - {}{}{}\n", service_, health_name(worst), text, data_.empty() ? "" : " | ", join(data_, " "));
  return static_cast<int>(worst);
}

}  // namespace ecos
