#include "ecos/broker/jobs/formats.hpp"

#include <algorithm>

#include "ecos/base/duration.hpp"

namespace ecos::broker::job_files {

std::optional<std::string_view> after_marker(std::string_view line, std::string_view marker) {
  line = trim(line);
  if (!line.starts_with(marker)) return std::nullopt;
  const std::string_view rest = line.substr(marker.size());
  const bool apart = rest.empty() || rest.front() == '-' || trim(rest).size() < rest.size();
  return apart ? std::optional(trim(rest)) : std::nullopt;
}

std::string line_place(const std::string& path, std::size_t line) {
  return fmt::format("{}:{}", printable(path), line);
}

Result<std::int64_t> parse_count(std::string_view text) { return parse_integer(text, 1, most_cores); }

Result<std::int64_t> multiply_counts(std::int64_t a, std::int64_t b) {
  if (a * b > most_cores)
    return bad_input("{} times {} is over the limit of {} cores; ask for fewer", a, b, most_cores);
  return a * b;
}

Result<Seconds> parse_job_duration(std::string_view text) {
  const Seconds duration = ECOS_TRY(read_duration(text, Unitless::seconds));
  if (duration <= std::chrono::days(3650)) return duration;
  return bad_input("{} is out of range; use a duration from zero to ten years", quote(trim(text)));
}

void add_names(std::vector<std::string>& names, std::string_view list) {
  for (const std::string_view name : words(list, ", \t")) names.emplace_back(name);
}

void note_unknown(JobTask& task, std::string what, std::size_t line) {
  constexpr std::size_t most_noted = 100;
  if (task.not_understood.size() < most_noted) task.not_understood.push_back({std::move(what), line});
}

criteria::Kernel kernel_anywhere(std::string id, const std::vector<criteria::Amount>& amounts) {
  criteria::Kernel kernel{.id = std::move(id)};
  for (const criteria::Amount& amount : amounts) kernel.alternatives.push_back({.amount = amount});
  return kernel;
}

void add_open_plan(JobTask& task, std::vector<criteria::Kernel> kernels) {
  criteria::Plan plan{.id = "default", .time = task.walltime.value_or(Seconds(0)), .open = true};
  plan.groups.push_back({std::move(kernels)});
  task.request.plans.push_back(std::move(plan));
}

void add_reservations(criteria::Task& request, const std::vector<std::string>& names) {
  const std::string site = request.sites.size() == 1 ? request.sites.front() : "";
  for (const std::string& name : names) request.reservations.push_back({site, name});
}

}  // namespace ecos::broker::job_files
