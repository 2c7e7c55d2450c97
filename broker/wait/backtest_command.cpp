#include "ecos/broker/wait/backtest_command.hpp"

#include <filesystem>

#include "ecos/base/json.hpp"
#include "ecos/base/text.hpp"
#include "ecos/broker/wait/backtest.hpp"
#include "ecos/broker/wait/queue_log.hpp"
#include "ecos/files/files.hpp"
#include "ecos/output/csv.hpp"
#include "ecos/output/table.hpp"

namespace ecos::broker {
namespace {

Result<std::vector<QueueJob>> read_log_aloud(const std::string& path, std::size_t& skipped) {
  constexpr std::size_t most_shown = 20;
  auto jobs = read_queue_log(path, [&skipped](const std::string& message) {
    if (++skipped <= most_shown) fmt::print(stderr, "ecos-broker: {}\n", message);
  });
  if (skipped > most_shown) fmt::print(stderr, "ecos-broker: {} more lines are skipped\n", skipped - most_shown);
  return jobs;
}

std::string wait_predictions_csv(std::span<const QueueJob> jobs, std::span<const WaitPrediction> predictions) {
  std::string text = "job,median_s,p90_s\n";
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    text += csv_line(std::array{csv_text(jobs[i].id), fmt::format("{:.1f}", predictions[i].median.count()),
                                fmt::format("{:.1f}", predictions[i].p90.count())});
  }
  return text;
}

void print_backtest_json(const Backtest& result, std::size_t jobs, std::size_t skipped) {
  const auto errors = [](const WaitScore& score) {
    return Json{{"mean_absolute_error_s", score.absolute_error}, {"mean_log_error", score.log_error}};
  };
  print_json({{"jobs", jobs},
              {"skipped_lines", skipped},
              {"predicted", result.predictions.size()},
              {"scored", result.scored},
              {"p90_coverage", result.coverage},
              {"predictor", errors(result.predictor)},
              {"baselines",
               {{"always_zero", errors(result.always_zero)},
                {"recent_median", errors(result.recent_median)},
                {"users_last", errors(result.users_last)}}}});
}

void print_backtest_table(const Backtest& result, std::size_t jobs) {
  Table table({"METHOD", ">MEAN ABSOLUTE ERROR", ">MEAN LOG ERROR"});
  const auto add = [&table](const char* method, const WaitScore& score) {
    table.add({method, fmt::format("{:.0f} s", score.absolute_error.count()), fmt::format("{:.3f}", score.log_error)});
  };
  add("predictor", result.predictor);
  add("always 0", result.always_zero);
  add("median of the last 50 starts", result.recent_median);
  add("the user's last wait", result.users_last);
  fmt::print("{}\nScored {} of {} jobs: those of the later half that started. The 90th percentile covers {}.\n",
             table.to_string(), result.scored, jobs, show_percent(result.coverage));
}

}  // namespace

Result<int> run_backtest(const BacktestOptions& options) {
  if (std::error_code absent; std::filesystem::equivalent(options.log, options.predictions, absent)) {
    return bad_input("--predictions: {} is the log itself; name another file", quote(options.predictions));
  }
  std::size_t skipped = 0;
  const std::vector<QueueJob> jobs = ECOS_TRY(read_log_aloud(options.log, skipped));
  const Backtest result = ECOS_TRY(at(printable(options.log), backtest(jobs)));
  if (!options.predictions.empty()) {
    const auto later = std::span(jobs).last(result.predictions.size());
    ECOS_TRY(write_file(options.predictions, wait_predictions_csv(later, result.predictions)));
  }
  if (options.json) {
    print_backtest_json(result, jobs.size(), skipped);
  } else {
    print_backtest_table(result, jobs.size());
  }
  return 0;
}

}  // namespace ecos::broker
