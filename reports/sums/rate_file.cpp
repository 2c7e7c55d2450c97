// Time series of prices and of carbon intensity, as grid operators publish them.
#include <algorithm>
#include <map>
#include <regex>

#include "ecos/base/time.hpp"
#include "ecos/output/csv.hpp"
#include "ecos/reports/sums/rate.hpp"

namespace ecos::reports {
namespace {

/// A row holds until the next, unless that is more than this many of the usual steps away.
constexpr double longest_steps = 1.5;

bool mentions(std::string_view heading, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [text = lower_case(heading)](auto part) { return text.find(part) != std::string::npos; });
}

/// The zone that a heading or a cell names, as in "time (UTC+1)" or "MTU (CET/CEST)".
std::optional<TimeZone> zone_named_in(std::string_view text) {
  static const std::regex european("(?:^|[^a-z])([wce])es?t(?![a-z])");
  static const std::regex universal(R"((?:utc|gmt) ?(?:([+-])(\d\d?)(?::?(\d\d))?)?)");
  const std::string lower = lower_case(text.substr(0, 200));
  if (std::smatch parts; std::regex_search(lower, parts, european)) {
    if (parts[1] == "w") return TimeZone("WET", "WET0WEST,M3.5.0/1,M10.5.0");
    if (parts[1] == "c") return TimeZone("CET", "CET-1CEST,M3.5.0,M10.5.0/3");
    return TimeZone("EET", "EET-2EEST,M3.5.0/3,M10.5.0/4");
  }
  std::smatch parts;
  if (!std::regex_search(lower, parts, universal)) return std::nullopt;
  if (!parts[1].matched) return TimeZone();
  // POSIX counts hours to the west.
  return TimeZone(parts.str(), fmt::format("UTC{}{}:{:0>2}", parts[1] == "+" ? '-' : '+', parts.str(2), parts.str(3)));
}

struct SeriesRow {
  std::size_t line = 0;
  std::optional<double> value;
  std::optional<Seconds> length;
};

class SeriesReader {
 public:
  SeriesReader(CsvTable table, std::string name, RateKind kind)
      : table_(std::move(table)), name_(std::move(name)), kind_(kind) {}

  Result<Rate> read(const std::optional<std::string>& column, const TimeZone& site) {
    ECOS_TRY(choose_values(column));
    choose_times(site);
    ECOS_TRY(refuse_two_marks());
    if (table_.rows.empty()) return bad_input("{}: there is no row below the header; add some", name_);
    if (ECOS_TRY(start_of(table_.rows.front())).time > ECOS_TRY(start_of(table_.rows.back())).time)
      std::ranges::reverse(table_.rows);
    for (const CsvRow& row : table_.rows) ECOS_TRY(add(row));
    return Rate(ECOS_TRY(spans()), unit_.currency,
                fmt::format("{}, column {}", name_, quote(table_.headings[values_])));
  }

 private:
  static std::string_view cell(const CsvRow& row, std::size_t column) {
    return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
  }

  Result<> choose_values(const std::optional<std::string>& column) {
    std::optional<std::size_t> chosen;
    for (std::size_t i = 0; i < table_.headings.size(); ++i) {
      const std::string& heading = table_.headings[i];
      if (!find_rate_unit(heading, kind_) || (column && !mentions(heading, {lower_case(*column)}))) continue;
      if (!chosen || (mentions(table_.headings[*chosen], {"forecast"}) && !mentions(heading, {"forecast"}))) chosen = i;
    }
    if (!chosen)
      return bad_input("{}: no column with a unit has {} in its heading; choose one of: {}", name_,
                       quote(column.value_or("")), printable(join(table_.headings, ", ")));
    values_ = *chosen;
    unit_ = *find_rate_unit(table_.headings[values_], kind_);
    // ENTSO-E's way for a country outside the euro.
    if (const auto currency = table_.column("currency");
        currency && lower_case(unit_.currency) == "currency" && !table_.rows.empty())
      unit_.currency = printable(cell(table_.rows.front(), *currency));
    return {};
  }

  void choose_times(const TimeZone& site) {
    const auto& headings = table_.headings;
    const auto ends = [](const std::string& each) {
      return lower_case(each) == "to" || mentions(each, {"end", "until", "to ("});
    };
    const auto starts = [&](const std::string& each) {
      return mentions(each, {"time", "date", "mtu", "from", "start"}) && !ends(each);
    };
    if (const auto found = std::ranges::find_if(headings, starts); found != headings.end())
      starts_ = static_cast<std::size_t>(found - headings.begin());
    if (starts_ + 1 < headings.size() && starts_ + 1 != values_ && ends(headings[starts_ + 1])) ends_ = starts_ + 1;
    const std::string& heading = headings[starts_];
    slashes_are_european_ = mentions(heading, {"mtu"});
    zone_ = zone_named_in(heading).value_or(site);
  }

  /// A time may name its own in brackets.
  Result<TimeZone> zone_of(const CsvRow& row) const {
    const std::string_view text = cell(row, starts_);
    const std::size_t bracket = text.find('(');
    if (bracket == std::string_view::npos) return zone_;
    if (auto zone = zone_named_in(text.substr(bracket))) return std::move(*zone);
    return bad_input("{}:{}: {} is no zone that is known here; write it as (UTC-5)", name_, row.line,
                     quote(text.substr(bracket)));
  }

  /// Beside a decimal mark of the other kind, a point or a comma separates thousands.
  Result<> refuse_two_marks() const {
    const auto first_with = [&](char mark) {
      return std::ranges::find_if(table_.rows, [&](const CsvRow& row) {
        return cell(row, values_).find(mark) != std::string_view::npos && table_.number(cell(row, values_));
      });
    };
    const auto point = first_with('.');
    const auto comma = first_with(',');
    if (point == table_.rows.end() || comma == table_.rows.end()) return {};
    return bad_input("{}:{}: {} has a comma, and {} in line {} a point; save the values without a mark for thousands",
                     name_, comma->line, quote(cell(*comma, values_)), quote(cell(*point, values_)), point->line);
  }

  Result<WrittenDate> date_in(const CsvRow& row, std::string_view text) const {
    static const std::regex day_first(R"((\d\d?)([./])(\d\d?)[./](\d{4})(.{0,16}))");
    std::string date(trim(text.substr(0, std::min<std::size_t>(text.find('('), 64))));
    if (std::smatch parts; std::regex_match(date, parts, day_first)) {
      if (parts[2] == "/" && !slashes_are_european_)
        return bad_input("{}:{}: {} may begin with the day or the month; save dates as 2027-01-10 06:00", name_,
                         row.line, quote(date));
      date = parts.format("$4-$3-$1$5");
    }
    std::ranges::replace(date, '/', '-');
    return at(fmt::format("{}:{}", name_, row.line), parse_written_date(date));
  }

  Result<WrittenDate> start_of(const CsvRow& row) const {
    const std::string_view text = cell(row, starts_);
    return date_in(row, text.substr(0, text.find(" - ")));
  }

  Result<std::optional<double>> value_of(const CsvRow& row) const {
    const std::string_view text = cell(row, values_);
    for (const std::string_view missing : {"", "-", "n/a", "#n/a", "n/e", "na", "nan", "null"}) {
      if (lower_case(text) == missing) return std::nullopt;
    }
    const auto value = table_.number(text);
    const bool fits = row.cells.size() <= table_.headings.size() || row.cells[table_.headings.size()].empty();
    if (fits && value && std::abs(*value) < 1e9 && (kind_ == RateKind::price || *value >= 0))
      return *value * unit_.factor;
    return bad_input(
        "{}:{}: {} is not a possible value; write one number with a decimal point and no unit, or leave the cell empty",
        name_, row.line, quote(fits ? text : join(row.cells, std::string(1, table_.separator))));
  }

  /// A stray quote makes one cell of all the lines up to the next quote.
  Result<> refuse_swallowed_rows(const CsvRow& row) const {
    for (const std::string& text : row.cells) {
      const auto lines = split(text, '\n');
      for (std::size_t i = 1; i < lines.size(); ++i) {
        const CsvRow inner{row.line + i, csv_cells(lines[i], table_.separator)};
        if (inner.cells.size() > values_ && start_of(inner))
          return bad_input("{}:{}: a quote in this row takes in the rows below; close it or remove it", name_,
                           row.line);
      }
    }
    return {};
  }

  Result<> add(const CsvRow& row) {
    ECOS_TRY(refuse_swallowed_rows(row));
    const WrittenDate start = ECOS_TRY(start_of(row));
    SeriesRow entry{row.line, ECOS_TRY(value_of(row))};
    const std::string_view times = cell(row, starts_);
    const std::size_t dash = times.find(" - ");
    std::string_view end = dash == std::string_view::npos ? "" : times.substr(dash + 3);
    if (ends_) end = cell(row, *ends_);

    const TimeZone zone = ECOS_TRY(zone_of(row));
    Seconds date = start.has_zone ? start.time : zone.from_local(start.time);
    if (!start.has_zone && zone.to_local(date) != start.time && !entry.value) return {};
    if (!start.has_zone && rows_.contains(date)) date = zone.from_local(start.time, true);
    if (!end.empty()) {
      const WrittenDate until = ECOS_TRY(date_in(row, end));
      // In autumn's double hour the end is ambiguous, and the clock's difference is right.
      const bool by_clock = until.has_zone || until.time - start.time <= std::chrono::hours(1);
      const Seconds length = by_clock ? until.time - start.time : zone.from_local(until.time) - date;
      if (length > Seconds()) entry.length = length;
    }
    const SeriesRow& kept = rows_.try_emplace(date, entry).first->second;
    if (kept.value == entry.value) return {};
    return bad_input(
        "{}:{}: line {} has another value for the same time; keep one series in the file, with date and time in one "
        "column",
        name_, row.line, kept.line);
  }

  Result<std::vector<Rate::Span>> spans() const {
    std::vector<Seconds> steps;
    for (auto row = rows_.begin(); row != rows_.end() && std::next(row) != rows_.end(); ++row)
      steps.push_back(std::next(row)->first - row->first);
    std::ranges::sort(steps);
    std::vector<Rate::Span> spans;
    for (auto row = rows_.begin(); row != rows_.end(); ++row) {
      const auto& [from, entry] = *row;
      if (!entry.length && steps.empty())
        return bad_input("{}: one row does not tell how long it holds; add more, or a column for its end", name_);
      const Seconds to_next = std::next(row) == rows_.end() ? Seconds(1e18) : std::next(row)->first - from;
      Seconds length = entry.length ? *entry.length : steps[(steps.size() - 1) / 2];
      if (to_next <= (entry.length ? length : length * longest_steps)) length = to_next;
      if (entry.value) spans.push_back({from, from + length, *entry.value});
    }
    return spans;
  }

  CsvTable table_;
  std::string name_;
  RateKind kind_;
  std::size_t starts_ = 0;
  std::optional<std::size_t> ends_;
  std::size_t values_ = 0;
  RateUnit unit_;
  TimeZone zone_;
  bool slashes_are_european_ = false;
  std::map<Seconds, SeriesRow> rows_;
};

}  // namespace

Result<Rate> parse_rate_file(std::string_view bytes, const std::string& name, const std::optional<std::string>& column,
                             RateKind kind, const TimeZone& zone) {
  const auto is_header = [&](const CsvTable& header) {
    return std::ranges::count(header.headings, "") + 2 <= std::ssize(header.headings) &&
           std::ranges::any_of(header.headings,
                               [&](const std::string& heading) { return find_rate_unit(heading, kind).has_value(); });
  };
  const std::string without_header =
      fmt::format("no header row names a time and a value with its unit; begin the file with: time,{}",
                  kind == RateKind::price ? "price (EUR/MWh)" : "carbon (g/kWh)");
  return SeriesReader(ECOS_TRY(parse_csv(bytes, name, is_header, without_header)), name, kind).read(column, zone);
}

}  // namespace ecos::reports
