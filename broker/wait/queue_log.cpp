#include "ecos/broker/wait/queue_log.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "ecos/base/parse.hpp"
#include "ecos/broker/slurm/sacct/sacct.hpp"

namespace ecos::broker {
namespace {

using LogComplaint = std::function<void(const std::string&)>;

constexpr std::size_t largest_queue_log = std::size_t{512} << 20U;
constexpr std::size_t swf_fields = 18;

/// By a header comment or a row of numbers near the top, so that one damaged line does not decide. Some logs have more
/// columns than the format, with any text in them.
bool looks_like_swf(std::string_view head) {
  const auto lines = words(head, "\n");
  return std::ranges::any_of(
      std::span(lines).first(std::min<std::size_t>(lines.size(), 20)), [](std::string_view line) {
        const auto cells = words(line);
        const auto numbers =
            std::ranges::find_if_not(cells, [](std::string_view cell) { return to_number(cell).has_value(); }) -
            cells.begin();
        return trim(line).starts_with(';') || numbers >= std::clamp<std::ptrdiff_t>(std::ssize(cells), 1, 11);
      });
}

Result<QueueJob> parse_swf_job(std::string_view line, Seconds epoch) {
  const std::vector<std::string_view> cells = words(line.substr(0, line.find(';')));
  if (cells.size() < swf_fields) return bad_input("{} fields, where an SWF job has {}", cells.size(), swf_fields);
  // Fields are numbered from one, as in the format's definition. A negative value is unknown.
  std::array<double, 12> field{};
  for (const std::size_t i : {2U, 3U, 4U, 5U, 8U, 9U, 11U}) {
    const std::optional<double> value = to_number(cells[i - 1]);
    if (!value || std::abs(*value) > 1e12) {
      return bad_input("field {} is {}, not a number up to 1e12; use -1 for the unknown", i, quote(cells[i - 1]));
    }
    field.at(i) = *value;
  }
  if (field[2] < 0) return bad_input("the job has no time of submission in field 2");

  QueueJob job{.id = std::string(cells[0]),
               .user = std::string(cells[11]),
               .partition = fmt::format("{}/{}", cells[15], cells[14]),
               .cores = std::llround(field[8] > 0 ? field[8] : std::max(field[5], 0.0)),
               .limit = Seconds(std::max(field[9], 0.0)),
               .submit = epoch + Seconds(field[2])};
  const Seconds wait(field[3]);
  const Seconds run(field[4]);
  const bool cancelled = run < Seconds() && (field[11] == 5 || field[5] <= 0);
  if (wait < Seconds() || cancelled) {
    job.end = job.submit + std::max(wait, Seconds());
    return job;
  }
  job.start = job.submit + wait;
  if (run >= Seconds()) job.end = *job.start + run;
  return job;
}

Result<> parse_swf(Dump& dump, const std::function<void(QueueJob)>& visit, const LogComplaint& complain) {
  Seconds epoch{};
  bool begun = false;
  for (std::string text; dump.read_line(text);) {
    const std::string_view line = trim(text);
    if (line.starts_with(';')) {
      const std::vector<std::string_view> header = words(line, ";: \t");
      if (!begun && header.size() == 2 && header[0] == "UnixStartTime") {
        epoch = Seconds(std::clamp(to_number(header[1]).value_or(0), 0.0, 1e12));
      }
    } else if (!line.empty()) {
      Result<QueueJob> job = parse_swf_job(line, epoch);
      begun = begun || job;
      if (!job)
        complain(fmt::format("{}:{}: {}; the line is skipped", dump.name(), dump.line_number(), job.error().message));
      if (job) visit(std::move(*job));
    }
  }
  return dump.outcome();
}

}  // namespace

Result<std::vector<QueueJob>> read_queue_log(const std::string& path, const LogComplaint& complain) {
  const auto dump = ECOS_TRY(Dump::open(path, largest_queue_log));
  std::vector<QueueJob> jobs;
  const auto add = [&](QueueJob job) { jobs.push_back(std::move(job)); };
  const auto add_submitted = [&](const SacctJob& job) {
    if (job.queue.submit > Seconds()) add(job.queue);
  };
  const Result<> read =
      looks_like_swf(dump->head()) ? parse_swf(*dump, add, complain) : parse_sacct(*dump, add_submitted, complain);
  ECOS_TRY(dump->outcome());
  if (jobs.empty()) {
    return bad_input(
        "{}: holds no job with a time of submission; give a log in the Standard Workload Format, or the output of: {}",
        dump->name(), sacct_for_waits);
  }
  ECOS_TRY(read);
  std::ranges::stable_sort(jobs, {}, &QueueJob::submit);
  return jobs;
}

}  // namespace ecos::broker
