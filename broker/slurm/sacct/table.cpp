#include <algorithm>
#include <unordered_map>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/slurm/sacct/formats.hpp"
#include "ecos/output/csv.hpp"

namespace ecos::broker {
namespace {

/// Output without a header is taken to have the fields that Open XDMoD asks for.
constexpr std::string_view xdmod_header =
    "jobid|jobidraw|cluster|partition|qos|account|group|gid|user|uid|submit|eligible|start|end|elapsed|exitcode|state|"
    "nnodes|ncpus|reqcpus|reqmem|reqtres|alloctres|timelimit|nodelist|jobname";
/// Fields in which users can put the delimiter, and line breaks.
constexpr auto free_text_fields = std::to_array<std::string_view>(
    {"jobname", "submitline", "comment", "workdir", "constraints", "admincomment", "systemcomment", "extra"});

constexpr int most_mending_attempts = 20'000;
constexpr std::size_t longest_broken_row = 1U << 20U;

bool is_name_letter(unsigned char c) { return std::isalpha(c) != 0 || c == '_'; }

/// What stands between the first two names of a header: "|", or whatever sacct's --delimiter was.
std::string_view delimiter_in(std::string_view header) {
  const auto* const first_end =
      std::find_if_not(std::ranges::find_if(header, is_name_letter), header.end(), is_name_letter);
  std::string_view between(first_end, std::find_if(first_end, header.end(), is_name_letter));
  if (between.starts_with('"')) between.remove_prefix(1);
  if (between.ends_with('"')) between.remove_suffix(1);
  return trim(between).empty() ? between.substr(0, 1) : trim(between);
}

SacctCells cells_between(std::string_view line, std::string_view delimiter) {
  SacctCells cells;
  for (auto end = line.find(delimiter); end != std::string_view::npos; end = line.find(delimiter)) {
    cells.push_back(line.substr(0, end));
    line.remove_prefix(end + delimiter.size());
  }
  cells.push_back(line);
  return cells;
}

class SacctTable {
 public:
  SacctTable(Dump& dump, const SacctVisitor& visit, const SacctComplaint& complain)
      : dump_(dump), visit_(visit), complain_(complain) {}

  Result<> read() {
    std::string line;
    std::string next;
    for (bool more = dump_.read_line(line); more; line.swap(next)) {
      number_ = dump_.line_number();
      more = dump_.read_line(next);
      if (next.starts_with("---") && take_columns(line, next)) {
        next.clear();
      } else if (!trim(line).empty() && !take_header(line)) {
        take_line(line);
      }
    }
    give_up_broken_row();
    flush();
    ECOS_TRY(dump_.outcome());
    if (!columns_.empty()) return {};
    return bad_input(
        "{}: neither ECOS records nor sacct output with a header that has JobID; make it with: sacct -aXP -o "
        "JobID,Cluster,Partition,User,Submit,Start,End,State,NNodes,NCPUS,Timelimit,NodeList,ConsumedEnergyRaw,JobName",
        dump_.name());
  }

 private:
  bool set_columns(const SacctCells& names) {
    SacctColumns columns;
    for (std::size_t i = 0; i < names.size(); ++i) columns.emplace(lower_case(trim(names[i])), i);
    if (!columns.contains("jobid") && !columns.contains("jobidraw")) return false;
    give_up_broken_row();
    columns_ = std::move(columns);
    width_ = names.size();
    text_columns_.clear();
    for (const std::string_view field : free_text_fields) {
      if (const auto column = columns_.find(field); column != columns_.end()) text_columns_.push_back(column->second);
    }
    std::ranges::sort(text_columns_);
    for (const std::size_t line : std::exchange(before_header_, {})) complain(line, "it stands above the header");
    return true;
  }

  /// Every job's line has digits, so a job that is named JobID makes no header.
  bool take_header(std::string_view line) {
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const std::size_t first = line.find_first_not_of("\" ");
    if (first != std::string_view::npos && is_digit(line[first])) return false;
    if (!columns_.empty() && std::ranges::any_of(line, is_digit)) return false;
    const std::string before = std::exchange(delimiter_, delimiter_in(line));
    if (!delimiter_.empty() && delimiter_ != " " && set_columns(split_line(line))) {
      spans_.clear();
      return true;
    }
    delimiter_ = before;
    return false;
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

  /// sacct quotes nothing, but a spreadsheet that has saved its output does.
  SacctCells split_line(std::string_view line) {
    const bool quoted = delimiter_.size() == 1 &&
                        (line.starts_with('"') || (delimiter_ != "|" && line.find('"') != std::string_view::npos));
    unquoted_ = quoted ? csv_cells(line, delimiter_.front()) : std::vector<std::string>();
    in_quotes_ = quoted && unquoted_.empty();
    return unquoted_.empty() ? cells_between(line, delimiter_) : SacctCells(unquoted_.begin(), unquoted_.end());
  }

  void take_line(std::string_view line) {
    if (!spans_.empty()) {
      settle(number_, read_sacct_row(columns_, cut(line)));
      return;
    }
    const SacctCells cells = split_line(line);
    if (columns_.empty() && !assume_header(cells)) return;
    if (std::ranges::all_of(cells, [](std::string_view cell) { return trim(cell).empty(); })) return;
    const bool cut_short = cells.size() < width_ || in_quotes_;
    Result<SacctJob> job = convert(cells);
    if (!job && !broken_.empty() && broken_.size() < longest_broken_row) {
      broken_.append("\n").append(line);
      if (const SacctCells all = split_line(broken_); all.size() >= width_ && !in_quotes_) {
        settle(broken_line_, convert(all));
        broken_.clear();
      }
      return;
    }
    give_up_broken_row();
    const bool ends_in_text = !text_columns_.empty() && text_columns_.back() + 1 == width_;
    if (cut_short && std::ranges::count(text_columns_, cells.size() - 1) > 0) {
      broken_ = line;
      broken_line_ = number_;
    } else if (cells.size() == 1 && ends_in_text) {
      complain(number_, "it is no row, but may follow a line break in the last field of the row above, which is kept");
    } else {
      settle(number_, std::move(job));
    }
  }

  bool assume_header(const SacctCells& cells) {
    const SacctCells assumed = split(xdmod_header, '|');
    if (cells.size() >= assumed.size() && parse_date(cells[10])) return set_columns(assumed);
    if (cells.size() > 3 && before_header_.size() < 1000) before_header_.push_back(number_);
    return false;
  }

  void give_up_broken_row() {
    if (!broken_.empty()) settle(broken_line_, convert(split_line(broken_)));
    broken_.clear();
  }

  Result<SacctJob> convert(const SacctCells& cells) const {
    if (cells.size() < width_) return bad_input("it has {} of {} fields", cells.size(), width_);
    if (cells.size() == width_) return read_sacct_row(columns_, cells);
    // Commas are also in lists of nodes and of resources, so nothing tells where they belong.
    int attempts = delimiter_ == "," || !unquoted_.empty() ? 0 : most_mending_attempts;
    if (std::optional<SacctJob> job = mend(cells, 0, attempts)) return std::move(*job);
    return bad_input(
        "it has {} fields and the header {}, so one holds the delimiter {}; choose another with --delimiter",
        cells.size(), width_, quote(delimiter_));
  }

  /// sacct does not escape the delimiter. This puts the stray ones back into the text columns, from the `next` on, so
  /// that the line makes sense.
  std::optional<SacctJob> mend(const SacctCells& cells, std::size_t next, int& attempts) const {
    if (cells.size() == width_) {
      const Result<SacctJob> job = read_sacct_row(columns_, cells);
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

  void complain(std::size_t line, std::string_view why) const {
    complain_(fmt::format("{}:{}: {}", dump_.name(), line, why));
  }

  void settle(std::size_t line, Result<SacctJob> job) {
    const Result<> added = job ? add(std::move(*job)) : tl::unexpected(job.error());
    if (!added) complain(line, added.error().message);
  }

  Result<> add(SacctJob job) {
    const std::size_t dot = job.queue.id.find('.');
    const std::string_view owner = std::string_view(job.queue.id).substr(0, dot);
    const std::int64_t number = to_integer(owner.substr(0, owner.find_first_of("_+"))).value_or(0);
    if (dot == std::string::npos) {
      flush();
      seen_[number / 64] |= std::uint64_t{1} << static_cast<unsigned>(number % 64);
      ECOS_TRY(settle_sacct_job(job));
      open_ = std::move(job);
    } else if (open_ && owner == open_->queue.id) {
      // The batch and extern steps span the others, and would count them twice.
      if (!job.energy || !to_integer(job.queue.id.substr(dot + 1))) return {};
      step_energy_ += *job.energy;
      step_time_ += job.elapsed.value_or(Seconds());
    } else if ((seen_[number / 64] >> static_cast<unsigned>(number % 64) & 1U) == 0) {
      return bad_input("{} is a step, and its job has no row above it; import sacct's own output, with the jobs' rows",
                       quote(job.queue.id));
    }
    return {};
  }

  void flush() {
    // A job that asks sacct about itself has no total yet.
    if (open_ && !open_->energy && step_time_.count() > 0) {
      open_->energy = step_energy_;
      open_->elapsed = std::min(step_time_, open_->elapsed.value_or(step_time_));
    }
    if (open_) visit_(*open_);
    open_.reset();
    step_energy_ = {};
    step_time_ = {};
  }

  Dump& dump_;
  const SacctVisitor& visit_;
  const SacctComplaint& complain_;
  std::size_t number_ = 0;
  std::vector<std::size_t> before_header_;
  SacctColumns columns_;
  std::size_t width_ = 0;
  std::vector<std::size_t> text_columns_;
  std::string delimiter_ = "|";
  /// Where each column starts and how wide it is, unless the delimiter separates them.
  std::vector<std::pair<std::size_t, std::size_t>> spans_;
  std::vector<std::string> unquoted_;
  /// The text that was split last has ended within quotes.
  bool in_quotes_ = false;
  /// A row that has ended within a text field, which may go on in the next line.
  std::string broken_;
  std::size_t broken_line_ = 0;
  /// A bit for each job id.
  std::unordered_map<std::int64_t, std::uint64_t> seen_;
  std::optional<SacctJob> open_;
  Energy step_energy_;
  Seconds step_time_{};
};

}  // namespace

Result<> parse_sacct(Dump& dump, const SacctVisitor& visit, const SacctComplaint& complain) {
  if (trim(dump.head()).starts_with('{')) return parse_sacct_json(dump, visit, complain);
  return SacctTable(dump, visit, complain).read();
}

}  // namespace ecos::broker
