#include "ecos/broker/jobs/formats.hpp"

#include <algorithm>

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

Result<std::string> parse_array(std::string_view text) {
  const auto number = [](std::string_view digits) {
    const bool plain = digits.size() < 10 && digits.find_first_not_of("0123456789") == std::string_view::npos;
    return plain ? to_integer(digits).value_or(-1) : -1;
  };
  const auto valid = [&](std::string_view range) {
    const auto stepped = split(range, ':');
    const auto ends = split(stepped[0], '-');
    if (stepped.size() > ends.size() || ends.size() > 2 || (stepped.size() == 2 && number(stepped[1]) < 1))
      return false;
    return number(ends.front()) >= 0 && number(ends.back()) >= number(ends.front());
  };
  std::string spec(text);
  std::erase_if(spec, [](char c) { return c == ' ' || c == '\t' || c == '[' || c == ']'; });
  const auto limited = split(spec, '%');
  if (limited.size() > 2 || (limited.size() == 2 && number(limited[1]) < 0) ||
      !std::ranges::all_of(split(limited[0], ','), valid)) {
    return bad_input("{} is not a list of indices; write it as 1-10, 1-10:2 or 1,3,5", quote(text));
  }
  return spec;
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
