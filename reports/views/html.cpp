#include "ecos/base/time.hpp"
#include "ecos/output/table.hpp"
#include "ecos/reports/views/columns_chart.hpp"
#include "ecos/reports/views/views.hpp"

namespace ecos::reports {
namespace {

constexpr std::size_t most_listed_rows = 30;
constexpr Seconds longest_daily_chart = std::chrono::days(93);
constexpr std::size_t most_chart_columns = 120;

constexpr auto embedded_styles = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "report_style.inc"
});

std::string as_html(std::string_view text) { return xml_escape(printable(text)); }

std::string show_known(Known<double> known, double factor = 1) {
  return known.value ? show_figure(*known.value * factor) + (known.coverage < 1 ? "*" : "") : "unknown";
}

Known<double> in_kwh(Known<Energy> known) {
  return {known.value ? std::optional(in_kilowatt_hours(*known.value)) : std::nullopt, known.coverage};
}

Known<double> energy_of(const Row& row) { return in_kwh({row.sum.energy, row.sum.energy_coverage()}); }

class HtmlReport {
 public:
  HtmlReport(const Records& records, const Layout& layout) : records_(records), layout_(layout) {}

  Result<std::string> make(const Selection& selection) {
    totals_ = ECOS_TRY(
        for_each_page(records_, layout_, [&](std::span<const Row* const> rows, const Totals&) { keep_largest(rows); }));
    if (totals_.all.sum.records == 0) return fail("no job record {}", records_.describe_absence());
    since_ = records_.since().value_or(totals_.all.sum.start);
    until_ = records_.until() ? *records_.until() - Seconds(1) : totals_.all.sum.end;
    const std::string title = "Energy report, " + describe_period(selection);
    const std::string charts = ECOS_TRY(make_charts());
    return fmt::format(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<link rel=\"icon\" "
        "href=\"data:,\">\n"
        "<title>{0}{1}</title>\n<style>\n{2}</style>\n</head>\n<body>\n<header><h1>{0}</h1><p>{3}</p></"
        "header>\n{4}{5}{6}{7}{8}</body>\n</html>\n",
        title, mark(), embedded_styles[0].second, describe_selection(selection),
        totals_.simulated ? "<p class=\"simulated\">Simulated: these figures include emulated nodes.</p>\n" : "",
        make_tiles(), charts, make_table(), make_notes());
  }

 private:
  /// Each heading has it, so that every printed page does.
  std::string_view mark() const { return totals_.simulated ? " (simulated)" : ""; }

  void keep_largest(std::span<const Row* const> rows) {
    const auto energy = [](const Row& row) { return row.sum.energy; };
    for (const Row* row : rows) {
      largest_.insert(std::ranges::upper_bound(largest_, energy(*row), std::greater(), energy), *row);
      if (largest_.size() <= most_listed_rows) continue;
      others_.add(largest_.back());
      ++other_rows_;
      largest_.pop_back();
    }
  }

  std::string describe_period(const Selection& selection) const {
    constexpr std::array months{"January", "February", "March",     "April",   "May",      "June",
                                "July",    "August",   "September", "October", "November", "December"};
    const std::string first = records_.zone().format(since_, 10);
    const std::string last = records_.zone().format(until_, 10);
    if (selection.month) return fmt::format("{} {}", months.at(std::stoul(first.substr(5, 2)) - 1), first.substr(0, 4));
    return first == last ? first : fmt::format("{} to {}", first, last);
  }

  std::string describe_selection(const Selection& selection) const {
    std::string text =
        fmt::format("{} job{}, {} core-hours", count(totals_.jobs.jobs), totals_.jobs.jobs == 1 ? "" : "s",
                    show_figure(totals_.jobs.sum.core_time.count() / 3600));
    for (const auto& [name, value] : {std::pair("user", selection.user), std::pair("account", selection.account),
                                      std::pair("partition", selection.partition), std::pair("tag", selection.tag)}) {
      if (value) text += fmt::format(", of {} {}", name, as_html(*value));
    }
    return text + fmt::format(". Made by ECOS on {}.", records_.zone().format(date_now(), 10));
  }

  static std::string count(std::size_t number) {
    return number < 100 ? std::to_string(number) : show_figure(static_cast<double>(number));
  }

  std::string make_tiles() const {
    std::string html;
    const auto tile = [&](std::string_view name, Known<double> figure, std::string unit, const std::string& remark) {
      const bool large = figure.value >= 1e4 && (unit == "kWh" || unit == "kg");
      if (large) unit = unit == "kg" ? "t" : "MWh";
      html += fmt::format("<div class=\"tile\">{}<b>{} {}</b><span class=\"quiet\">{}</span></div>\n", name,
                          show_known(figure, large ? 1e-3 : 1), figure.value ? as_html(unit) : "", remark);
    };
    const Row& all = totals_.all;
    const RecordSum& jobs = totals_.jobs.sum;
    const bool has_idle = totals_.idle.sum.energy && all.sum.energy > Energy();
    tile("Measured energy", energy_of(all), "kWh",
         has_idle ? show_percent(*totals_.idle.sum.energy / *all.sum.energy, 0) + " of it while idle"
                  : "of the jobs alone");
    const std::string basis = layout_.pue ? fmt::format("with a PUE of {:g}", *layout_.pue) : "of the measured energy";
    if (layout_.price) tile("Cost", all.cost.known(all.sum), layout_.price->currency(), basis);
    if (layout_.carbon) tile("CO₂", all.co2.known(all.sum), "kg", basis);
    const Known<Energy> saving = jobs.known_saving();
    if (jobs.would_save_share(1) && jobs.surveyed > *jobs.energy / 2) {
      tile("Control would save", {in_kilowatt_hours(jobs.would_save[1]), 1}, "kWh",
           fmt::format("an estimated {} of the surveyed jobs, at a {} budget", show_percent(jobs.would_save_share(1)),
                       survey_budget_names[1]));
    } else if (saving.value && jobs.energy > Energy()) {
      std::string remark = fmt::format("{} of the jobs' energy, at {} slower",
                                       show_percent(*saving.value / (*jobs.energy * saving.coverage + *saving.value)),
                                       show_percent(jobs.known_slowdown().value));
      if (layout_.price && all.cost.known(all.sum).value)
        remark += fmt::format("; worth {} {}", show_figure(all.cost.saved), as_html(layout_.price->currency()));
      tile("Estimated saving", in_kwh(saving), "kWh", remark);
    }
    return "<div class=\"tiles\">\n" + html + "</div>\n";
  }

  /// The jobs' row and the idle one of each day, or each month.
  using Periods = std::map<std::string, std::pair<Row, Row>>;

  Result<Periods> sum_periods(bool daily) const {
    Layout by_time = layout_;
    by_time.by = {daily ? Key::day : Key::month};
    Periods periods;
    const TimeZone& zone = records_.zone();
    const Seconds first = std::max(since_, until_ - std::chrono::years(10));
    for (Seconds date = until_; date >= first; date -= std::chrono::hours(12))
      periods[zone.format(date, daily ? 10 : 7)];
    const Totals totals =
        ECOS_TRY(for_each_page(records_, by_time, [&](std::span<const Row* const> rows, const Totals&) {
          for (const Row* row : rows) periods[row->labels[0]].first = *row;
        }));
    for (const Row& row : totals.idle_rows) periods[row.labels[0]].second = row;
    while (periods.size() > most_chart_columns) periods.erase(periods.begin());
    return periods;
  }

  Result<std::string> make_charts() const {
    const bool daily = until_ - since_ < longest_daily_chart;
    const Periods periods = ECOS_TRY(sum_periods(daily));
    const bool one_month =
        periods.size() > 1 && periods.begin()->first.substr(0, 7) == periods.rbegin()->first.substr(0, 7);
    const auto chart = [&](const std::string& name, const std::string& unit, double height, const auto& figure,
                           bool with_saving) {
      std::vector<ChartColumn> columns;
      for (const auto& [label, rows] : periods) {
        columns.push_back({one_month ? std::to_string(std::stoi(label.substr(8))) : label, figure(rows.first).value,
                           figure(rows.second).value,
                           with_saving ? in_kwh(rows.first.sum.known_saving()).value : std::nullopt});
      }
      const std::string title = fmt::format("{} by {}, in {}{}", name, daily ? "day" : "month", unit, mark());
      return fmt::format("<figure><h2>{}</h2>\n{}<div class=\"legend\"><i class=\"jobs\"></i>Jobs{}{}</div></figure>\n",
                         as_html(title), columns_chart(columns, title, height),
                         totals_.idle_rows.empty() ? "" : "<i class=\"idle\"></i>Idle and unallocated",
                         with_saving ? "<i class=\"saved\"></i>Saved by ECOS, estimated" : "");
    };
    std::string html =
        chart("Measured energy", "kWh", 200, energy_of, totals_.jobs.sum.known_saving().value > Energy());
    if (layout_.price)
      html +=
          chart("Cost", layout_.price->currency(), 140, [](const Row& row) { return row.cost.known(row.sum); }, false);
    if (layout_.carbon) html += chart("CO₂", "kg", 140, [](const Row& row) { return row.co2.known(row.sum); }, false);
    return html;
  }

  std::string make_line(const Row& row, const std::vector<std::string>& labels, bool with_bar) const {
    std::string html = &row == &totals_.all ? "<tr class=\"total\">" : "<tr>";
    for (const std::string& label : labels) {
      html += fmt::format(R"(<td class="label" colspan="{}">{}</td>)", layout_.by.size() / labels.size(),
                          label.empty() ? "(none)" : as_html(shortened(label, 48)));
    }
    const Energy most = std::max({largest_.empty() ? std::nullopt : largest_.front().sum.energy,
                                  totals_.idle.sum.energy, others_.sum.energy})
                            .value_or(Energy());
    const double share = most > Energy() ? std::max(row.sum.energy.value_or(Energy()) / most, 0.0) : 0;
    html += with_bar ? fmt::format(R"(<td class="bar"><div class="{}" style="width: {:.1f}%"></div></td>)",
                                   row.idle ? "idle" : "jobs", share * 100)
                     : R"(<td class="bar"></td>)";
    std::vector<std::string> cells{show_known(energy_of(row))};
    if (layout_.price) cells.push_back(show_known(row.cost.known(row.sum)));
    if (layout_.carbon) cells.push_back(show_known(row.co2.known(row.sum)));
    if (!row.idle)
      cells.insert(cells.end(), {show_known(in_kwh(row.sum.known_saving())), count(row.jobs),
                                 show_figure(row.sum.core_time.count() / 3600)});
    if (row.idle) cells.resize(cells.size() + 3);
    return html + "<td>" + join(cells, "</td><td>") + "</td></tr>\n";
  }

  std::string make_table() const {
    std::vector<std::string> keys;
    std::string head;
    for (const Key key : layout_.by) {
      std::string name = keys.emplace_back(key_names.of(key));
      name[0] = static_cast<char>(std::toupper(name[0]));
      head += fmt::format("<th class=\"label\">{}</th>", name);
    }
    head += "<th class=\"bar\"></th><th>Measured kWh</th>";
    if (layout_.price) head += fmt::format("<th>Cost {}</th>", as_html(layout_.price->currency()));
    if (layout_.carbon) head += "<th>CO₂ kg</th>";
    std::string body;
    for (const Row& row : largest_) body += make_line(row, row.labels, true);
    if (other_rows_ > 0) body += make_line(others_, {count(other_rows_) + " others"}, true);
    if (!totals_.idle_rows.empty()) body += make_line(totals_.idle, {"Idle and unallocated"}, true);
    return fmt::format(
        "<h2>By {}{}</h2>\n<div class=\"scroll\"><table>\n<thead><tr>{}<th>Est. saved "
        "kWh</th><th>Jobs</th><th>Core-hours</th></tr></thead>\n{}{}</table></div>\n",
        join(keys, " and "), mark(), head, body, make_line(totals_.all, {"Total"}, false));
  }

  std::string make_notes() const {
    std::string html;
    for (const std::string& note : describe_gaps(totals_, layout_, records_.zone()))
      html += fmt::format("<li>* {}</li>\n", as_html(note));
    html += fmt::format(
        "<li>{} ({}).</li>\n"
        "<li>A job counts on the day that it ended ({}), and at the rates of the hours in which it ran. A dash marks a "
        "day without a figure.</li>\n"
        "<li>Savings and slowdowns are ECOS's own estimates.</li>\n",
        totals_.all.sum.scope == "node"
            ? "The meters measure whole nodes"
            : "Where a node has no meter of its own, only its processors, memory and GPUs are measured",
        as_html(totals_.all.describe_scope()), as_html(records_.zone().name()));
    for (const std::string& note : describe_basis(totals_, layout_))
      html += fmt::format("<li>{}</li>\n", as_html(note));
    return fmt::format("<figure><h2>Notes{}</h2>\n<ul>\n{}</ul></figure>\n", mark(), html);
  }

  const Records& records_;
  const Layout& layout_;
  Totals totals_;
  Seconds since_{};
  Seconds until_{};
  std::vector<Row> largest_;
  Row others_;
  std::size_t other_rows_ = 0;
};

}  // namespace

Result<std::string> make_html(const Records& records, const Layout& layout, const Selection& selection) {
  return HtmlReport(records, layout).make(selection);
}

}  // namespace ecos::reports
