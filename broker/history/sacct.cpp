#include <algorithm>
#include <map>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/history/sacct_formats.hpp"

namespace ecos::broker {
namespace {

/// Output without a header is taken to have the fields that Open XDMoD asks for.
constexpr std::string_view xdmod_header =
    "jobid|jobidraw|cluster|partition|qos|account|group|gid|user|uid|submit|eligible|start|end|elapsed|exitcode|state|"
    "nnodes|ncpus|reqcpus|reqmem|reqtres|alloctres|timelimit|nodelist|jobname";
/// Fields in which users can put the separator.
constexpr auto free_text_fields =
    std::to_array<std::string_view>({"jobname", "submitline", "comment", "workdir", "constraints", "admincomment"});

constexpr int most_mending_attempts = 20'000;

using SacctCells = std::vector<std::string_view>;

bool is_blank_value(std::string_view text) {
  return text.empty() || text == "Unknown" || text == "None" || text == "UNLIMITED" || text == "Partition_Limit" ||
         text == "INVALID";
}

/// [D-][HH:]MM:SS
Result<Seconds> parse_sacct_span(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto days = dash == std::string_view::npos ? 0 : to_integer(text.substr(0, dash));
  const SacctCells parts = split(text.substr(dash + 1), ':');
  double seconds = 0;
  bool good = days >= 0 && parts.size() >= 2 && parts.size() <= 3;
  for (const std::string_view part : parts) {
    good = good && to_number(part) >= 0;
    seconds = seconds * 60 + to_number(part).value_or(0);
  }
  if (!good) return bad_input("{} is not a time such as 1-02:03:04", quote(text));
  return Seconds(seconds + static_cast<double>(*days) * 86400);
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

class SacctTable {
 public:
  explicit SacctTable(const SacctSink& sink) : sink_(sink) {}

  Result<> read(std::string_view text) {
    const SacctCells lines = split(text, '\n');
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (trim(lines[i]).empty()) continue;
      if (i + 1 < lines.size() && lines[i + 1].starts_with("---") && take_columns(lines[i], lines[i + 1])) {
        ++i;
      } else if (!take_header(lines[i])) {
        const Result<> taken = take_line(lines[i]);
        if (!taken && !columns_.empty())
          sink_.complain(fmt::format("{}:{}: {}", sink_.name, i + 1, taken.error().message));
      }
    }
    flush();
    if (!columns_.empty()) return {};
    return bad_input(
        "{}: neither ECOS records nor sacct output with a JobID column; make it with: sacct -aXP -o "
        "JobID,Cluster,Partition,User,Submit,Start,End,State,NNodes,NCPUS,Timelimit,NodeList,ConsumedEnergyRaw,JobName",
        sink_.name);
  }

 private:
  bool set_columns(const SacctCells& names) {
    std::map<std::string, std::size_t, std::less<>> columns;
    for (std::size_t i = 0; i < names.size(); ++i) columns.emplace(lower_case(trim(names[i])), i);
    if (!columns.contains("jobid") && !columns.contains("jobidraw")) return false;
    columns_ = std::move(columns);
    width_ = names.size();
    text_columns_.clear();
    for (const std::string_view field : free_text_fields) {
      if (const auto column = columns_.find(field); column != columns_.end()) text_columns_.push_back(column->second);
    }
    std::ranges::sort(text_columns_);
    return true;
  }

  bool take_header(std::string_view line) {
    if (line.find("JobID") == std::string_view::npos || line.find('|') == std::string_view::npos) return false;
    if (!set_columns(split(line, '|'))) return false;
    spans_.clear();
    return true;
  }

  bool take_columns(std::string_view header, std::string_view dashes) {
    std::vector<std::pair<std::size_t, std::size_t>> spans;
    for (const std::string_view run : words(dashes)) spans.emplace_back(run.data() - dashes.data(), run.size());
    std::swap(spans, spans_);
    if (set_columns(cut(header))) return true;
    std::swap(spans, spans_);
    return false;
  }

  SacctCells cut(std::string_view line) const {
    SacctCells cells;
    for (const auto& [start, length] : spans_) cells.push_back(line.substr(std::min(start, line.size()), length));
    return cells;
  }

  Result<> take_line(std::string_view line) {
    if (!spans_.empty()) return add(ECOS_TRY(convert(cut(line))));
    const SacctCells cells = split(line, '|');
    const SacctCells assumed = split(xdmod_header, '|');
    if (columns_.empty() && cells.size() >= assumed.size() && parse_date(cells[10])) set_columns(assumed);
    if (cells.size() < width_ || columns_.empty()) return bad_input("it has {} of {} fields", cells.size(), width_);
    if (cells.size() == width_) return add(ECOS_TRY(convert(cells)));

    int attempts = most_mending_attempts;
    std::optional<SacctJob> job = mend(cells, 0, attempts);
    if (!job) return bad_input("it has {} fields, and the header has {}", cells.size(), width_);
    return add(std::move(*job));
  }

  /// sacct does not escape the separator. This puts the stray ones back into the text columns, from the `next` on, so
  /// that the line makes sense.
  std::optional<SacctJob> mend(const SacctCells& cells, std::size_t next, int& attempts) const {
    if (cells.size() == width_) {
      const Result<SacctJob> job = convert(cells);
      return job && (job->queue.submit.count() > 0 || !columns_.contains("submit")) ? std::optional(*job)
                                                                                    : std::nullopt;
    }
    for (std::size_t bars = 0; next < text_columns_.size() && bars <= cells.size() - width_ && --attempts > 0; ++bars) {
      SacctCells joined = cells;
      const auto first = joined.begin() + static_cast<std::ptrdiff_t>(text_columns_[next]);
      const auto last = first + static_cast<std::ptrdiff_t>(bars);
      *first = {first->begin(), last->end()};
      joined.erase(first + 1, last + 1);
      if (auto job = mend(joined, next + 1, attempts)) return job;
    }
    return std::nullopt;
  }

  Result<SacctJob> convert(const SacctCells& cells) const {
    const auto text = [&](std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) {
        const auto column = columns_.find(name);
        if (column != columns_.end() && !trim(cells[column->second]).empty()) return trim(cells[column->second]);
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

    SacctJob job{{std::string(text({"jobid", "jobidraw"})), std::string(text({"user", "uid"})),
                  std::string(text({"partition"}))},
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

  Result<> add(SacctJob job) {
    const std::size_t dot = job.queue.id.find('.');
    if (dot == std::string::npos) {
      flush();
      ECOS_TRY(settle_sacct_job(job));
      open_ = std::move(job);
    } else if (open_ && job.queue.id.substr(0, dot) == open_->queue.id && job.energy &&
               to_integer(job.queue.id.substr(dot + 1))) {
      // The batch and extern steps span the others, and would count them twice.
      step_energy_ += *job.energy;
      step_time_ += job.elapsed.value_or(Seconds());
    }
    return {};
  }

  void flush() {
    // A job that asks sacct about itself has no total yet.
    if (open_ && !open_->energy && step_time_.count() > 0) {
      open_->energy = step_energy_;
      open_->elapsed = std::min(step_time_, open_->elapsed.value_or(step_time_));
    }
    if (open_) sink_.visit(*open_);
    open_.reset();
    step_energy_ = {};
    step_time_ = {};
  }

  const SacctSink& sink_;
  std::map<std::string, std::size_t, std::less<>> columns_;
  std::size_t width_ = 0;
  std::vector<std::size_t> text_columns_;
  /// Where each column starts and how wide it is, unless bars separate them.
  std::vector<std::pair<std::size_t, std::size_t>> spans_;
  std::optional<SacctJob> open_;
  Energy step_energy_;
  Seconds step_time_{};
};

}  // namespace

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

Result<> parse_sacct(std::string_view text, const std::string& name, const std::function<void(const SacctJob&)>& visit,
                     const std::function<void(const std::string&)>& complain) {
  const SacctSink sink{name, visit, complain};
  const std::string plain = plain_text(text);
  if (trim(plain).starts_with('{')) return parse_sacct_json(plain, sink);
  return SacctTable(sink).read(plain);
}

}  // namespace ecos::broker
