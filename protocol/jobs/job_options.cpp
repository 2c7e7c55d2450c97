#include "ecos/protocol/jobs/job_options.hpp"

#include <algorithm>

#include "ecos/base/json.hpp"

namespace ecos {
namespace {

constexpr Names<CounterUser, 2> counter_user_names{{"ecos", "job"}};
constexpr Names<ReportFormat, 3> report_format_names{{"none", "summary", "json"}};

Result<std::string> parse_tag(std::string_view text) {
  if (text.empty() || text.size() > 128 || printable(text) != text || parse_json(to_text(text)) != std::string(text)) {
    return bad_input("{} is not valid; use a name of 1 to 128 bytes of printable UTF-8", quote(text));
  }
  return std::string(text);
}

template <auto Member, const auto& Parse>
Result<> set_option(JobOptions& options, std::string_view text) {
  options.*Member = ECOS_TRY(Parse(text));
  return {};
}

constexpr auto option_syntax = std::to_array<JobOptionSyntax>({
    {"ecos", "ECOS_MODE", "on|monitor|off", "Let ECOS lower clocks (on), only measure (monitor), or keep off (off)",
     set_option<&JobOptions::mode, job_mode_names>},
    {"ecos-max-slowdown", "ECOS_MAX_SLOWDOWN", "PERCENT", "How much slower the job may get, such as 5%",
     set_option<&JobOptions::max_slowdown, parse_max_slowdown>},
    {"ecos-tag", "ECOS_TAG", "NAME", "The application's name in energy records; the job name by default",
     set_option<&JobOptions::tag, parse_tag>},
    {"ecos-counters", "ECOS_COUNTERS", "ecos|job", "With job, ECOS leaves the hardware counters to the job's profiler",
     set_option<&JobOptions::counters, counter_user_names>},
    {"ecos-report", "ECOS_REPORT", "none|summary|json", "The energy report at the job's end",
     set_option<&JobOptions::report, report_format_names>},
});

}  // namespace

JobOptions JobOptions::over(const JobOptions& weaker) const {
  const auto first = [](const auto& own, const auto& other) { return own ? own : other; };
  return {first(mode, weaker.mode), first(max_slowdown, weaker.max_slowdown), first(tag, weaker.tag),
          first(counters, weaker.counters), first(report, weaker.report)};
}

std::span<const JobOptionSyntax> job_option_syntax() { return option_syntax; }

// Options travel as the user wrote them, so that the receiver checks them with the same parsers.
void to_json(Json& json, const JobOptions& value) {
  json = Json::object();
  if (value.mode) json["ecos"] = job_mode_names.of(*value.mode);
  if (value.max_slowdown) json["ecos-max-slowdown"] = fmt::format("{:.6f}%", *value.max_slowdown * 100);
  if (value.tag) json["ecos-tag"] = *value.tag;
  if (value.counters) json["ecos-counters"] = counter_user_names.of(*value.counters);
  if (value.report) json["ecos-report"] = report_format_names.of(*value.report);
}

void from_json(const Json& json, JobOptions& value) {
  for (const JobOptionSyntax& option : option_syntax) {
    if (!json.contains(option.flag)) continue;
    const Result<> set = at(option.flag, option.set(value, json.at(option.flag).get<std::string>()));
    if (!set) throw std::invalid_argument(set.error().message);
  }
}

}  // namespace ecos
