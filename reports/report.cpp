#include "ecos/reports/views/views.hpp"

namespace ecos::reports {
namespace {

Result<> print_raw(const Records& records, const ReportOptions& options) {
  const std::optional<std::string> step = options.job ? options.job->step : std::nullopt;
  const RecordVisitor print = [&](const JobRecord& record) {
    if (!step || std::ranges::count(record.steps, *step, &StepRecord::step) > 0)
      fmt::print("{}", format_record(record));
  };
  ECOS_TRY(records.for_each_job(false, [&](const WholeJob& job) { std::ranges::for_each(job.records, print); }));
  return options.idle ? records.for_each_idle(print) : Result<>();
}

Result<Layout> layout_of(const ReportOptions& options, const TimeZone& zone) {
  Layout layout{options.by, options.job, options.pue};
  if (layout.by.empty()) layout.by = {options.html ? Key::account : Key::job};
  if (options.price.value) layout.price = ECOS_TRY(at("--price", Rate::load(options.price, RateKind::price, zone)));
  if (options.carbon.value)
    layout.carbon = ECOS_TRY(at("--carbon", Rate::load(options.carbon, RateKind::carbon, zone)));
  return layout;
}

}  // namespace

Result<std::vector<Key>> parse_keys(std::string_view text) {
  std::vector<Key> keys;
  for (const std::string_view word : split(text, ',')) {
    const Key key = ECOS_TRY(key_names(word));
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return keys;
}

Result<int> report(const Common& common, const ReportOptions& options) {
  if (options.csv && (common.json || options.raw)) return bad_input("--csv excludes --json and --raw; give one");
  if (options.html && (options.csv || common.json || options.raw))
    return bad_input("--html excludes --csv, --json and --raw; give one");
  const Layout layout = ECOS_TRY(layout_of(options, zone_of(common, options)));
  const Records records = ECOS_TRY(Records::open(common, options));
  if (options.raw) {
    ECOS_TRY(print_raw(records, options));
  } else if (options.html) {
    ECOS_TRY(write_file(*options.html, ECOS_TRY(make_html(records, layout, options))));
  } else if (common.json) {
    ECOS_TRY(print_json_rows(records, layout, options.idle));
  } else {
    ECOS_TRY(options.csv ? print_csv(records, layout, options.idle) : print_table(records, layout));
  }
  return 0;
}

}  // namespace ecos::reports
