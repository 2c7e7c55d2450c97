#include <algorithm>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/slurm/sacct/formats.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker {
namespace {

bool is_blank_value(std::string_view text) {
  return text.empty() || text == "Unknown" || text == "None" || text == "UNLIMITED" || text == "Partition_Limit" ||
         text == "INVALID";
}

Result<Seconds> parse_sacct_span(std::string_view text) {
  const auto span = text.find(':') == std::string_view::npos ? std::nullopt : slurm::shown_duration(text);
  return span ? Result<Seconds>(*span) : bad_input("{} is not a time such as 1-02:03:04", quote(text));
}

Result<Seconds> parse_sacct_date(std::string_view text) {
  if (const auto seconds = to_integer(text); seconds > 0) return Seconds(*seconds);
  return parse_date(text);
}

/// Counts may end in K or M, which are powers of 1024. Energy's suffixes are powers of 1000.
Result<double> parse_sacct_number(std::string_view text, double base) {
  const std::size_t suffix = std::string_view("KMGT").find(text.back());
  if (suffix != std::string_view::npos) text.remove_suffix(1);
  const auto number = to_number(text);
  if (!number || *number < 0) return bad_input("{} is not a number", quote(text));
  return *number * (suffix == std::string_view::npos ? 1 : std::pow(base, static_cast<double>(suffix + 1)));
}

}  // namespace

Result<SacctJob> read_sacct_row(const SacctColumns& columns, const SacctCells& cells) {
  const auto text = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      const auto column = columns.find(name);
      if (column != columns.end() && !trim(cells[column->second]).empty()) return trim(cells[column->second]);
    }
    return std::string_view();
  };
  std::optional<Error> error;
  const auto value = [&](std::initializer_list<std::string_view> names, const auto& parse) {
    const std::string_view cell = text(names);
    std::optional<typename decltype(parse(cell))::value_type> result;
    if (is_blank_value(cell)) return result;
    const auto parsed = at(*names.begin(), parse(cell));
    if (parsed) result = *parsed;
    if (!parsed) error = parsed.error();
    return result;
  };
  const auto count = [](std::string_view cell) {
    return parse_sacct_number(cell, 1024).map([](double number) { return std::llround(std::min(number, 1e12)); });
  };
  const auto number = [](std::string_view cell) { return parse_sacct_number(cell, 1000); };

  SacctJob job{
      {std::string(text({"jobid", "jobidraw"})), std::string(text({"user", "uid"})), std::string(text({"partition"}))},
      std::string(text({"cluster"})),
      std::string(text({"jobname"})),
      std::string(text({"state"})),
      std::string(text({"nodelist"}))};
  job.queue.cores = value({"ncpus", "alloccpus"}, count).value_or(0);
  if (job.queue.cores == 0) job.queue.cores = value({"reqcpus"}, count).value_or(0);
  job.nodes = value({"nnodes", "allocnodes"}, count).value_or(0);
  job.queue.limit =
      value({"timelimit"}, parse_sacct_span).value_or(Seconds(value({"timelimitraw"}, number).value_or(0) * 60));
  job.queue.submit = value({"submit"}, parse_sacct_date).value_or(Seconds());
  job.queue.start = value({"start"}, parse_sacct_date);
  job.queue.end = value({"end"}, parse_sacct_date);
  job.elapsed = value({"elapsed"}, parse_sacct_span);
  if (const auto seconds = value({"elapsedraw"}, number)) job.elapsed = Seconds(*seconds);
  job.energy = sacct_energy(value({"consumedenergyraw", "consumedenergy"}, number));
  if (const std::string_view raw = text({"consumedenergyraw"});
      raw.find('.') != std::string_view::npos && !raw.ends_with(".0")) {
    return bad_input("consumedenergyraw: {} is not whole joules; import sacct's own output", quote(raw));
  }
  if (error) return tl::unexpected(*error);
  if (job.queue.id.empty() || std::isdigit(static_cast<unsigned char>(job.queue.id.front())) == 0) {
    return bad_input("{} is not a job's id", quote(job.queue.id));
  }
  return job;
}

std::optional<Energy> sacct_energy(std::optional<double> value) {
  return value > 0 && value < 1e17 && value != 0xFFFFFFFE ? std::optional(joules(*value)) : std::nullopt;
}

Result<> settle_sacct_job(SacctJob& job) {
  QueueJob& queue = job.queue;
  job.state = job.state.substr(0, job.state.find_first_of(" +"));
  if (job.state == "PENDING" || job.state == "RUNNING" || job.state == "SUSPENDED") queue.end.reset();
  // sacct gives a job that was cancelled while it waited the time of its end as its start.
  if (job.state == "PENDING" || job.node_list == "None assigned") queue.start.reset();
  if (queue.start && (*queue.start < queue.submit || queue.end.value_or(*queue.start) < *queue.start)) {
    return bad_input("its submit, start and end times are out of order");
  }
  if (!job.elapsed && queue.start && queue.end) job.elapsed = *queue.end - *queue.start;
  return {};
}

}  // namespace ecos::broker
