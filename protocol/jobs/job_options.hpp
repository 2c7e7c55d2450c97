#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <span>
#include <string>

#include "ecos/base/job_mode.hpp"

namespace ecos {

enum class CounterUser : std::uint8_t { ecos, job };
enum class ReportFormat : std::uint8_t { none, summary, json };

/// What a user asks for in one place: on a command line, or in the environment.
struct JobOptions {
  std::optional<JobMode> mode;
  std::optional<double> max_slowdown;
  std::optional<std::string> tag;
  std::optional<CounterUser> counters;
  std::optional<ReportFormat> report;

  /// These options, with the gaps filled from weaker ones.
  JobOptions over(const JobOptions& weaker) const;
  bool operator==(const JobOptions&) const = default;
};

/// One option as users write it.
struct JobOptionSyntax {
  const char* flag;
  const char* variable;
  const char* values;
  const char* help;
  Result<> (*set)(JobOptions&, std::string_view);
};

std::span<const JobOptionSyntax> job_option_syntax();

void to_json(nlohmann::json& json, const JobOptions& value);
void from_json(const nlohmann::json& json, JobOptions& value);

}  // namespace ecos
