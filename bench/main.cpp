#include "ecos/base/json.hpp"
#include "ecos/bench/commands.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/config/section.hpp"
#include "ecos/process/command.hpp"

namespace ecos::bench {
namespace {

struct Options {
  Subject subject;
  CompareOptions compare;
  SweepOptions sweep;
};

Result<int> run(const Subject& subject) {
  const KernelResult result = ECOS_TRY(run_kernel(subject.kernel));
  const std::string_view name = kernel_names.of(subject.kernel.kernel);
  if (subject.json)
    print_json({{"kernel", name}, {"rounds", result.rounds}, {"time_s", result.time}, {"checksum", result.checksum}});
  if (!subject.json) fmt::print("{}: {} rounds in {}\n", name, result.rounds, show(result.time));
  return 0;
}

void add_kernel_flags(CLI::App& app, const std::string& kernel_flag, Subject& subject) {
  KernelOptions& kernel = subject.kernel;
  const auto parse_length = [](std::string_view text) {
    return parse_number(text, 0.01, 1e6).map([](double value) { return Seconds(value); });
  };
  add_value(app, kernel_flag, kernel.kernel, kernel_names,
            "small-matrix, large-matrix, all-to-all, stream (default) or chase");
  add_value(app, "--threads", kernel.threads, integer_in(0, 4096),
            "The kernel's threads or MPI ranks; all CPUs by default");
  add_value(app, "--size", kernel.bytes, parse_bytes, "Memory for each thread; 128MB by default");
  add_value(app, "--seconds", kernel.length, parse_length, "How long the kernel runs uncapped; 30 by default");
  add_value(app, "--rounds", kernel.rounds, integer_in(1, 1'000'000'000'000),
            "A fixed amount of work, in place of --seconds");
  app.add_flag("--json", subject.json, "Print JSON");
}

CLI::App& add_subject_flags(CLI::App& app, Subject& subject) {
  add_kernel_flags(app, "--kernel", subject);
  app.add_option("--config", subject.config_file, "The daemon's config file, for the site's settings")
      ->type_name("FILE");
  add_value(app, "--uncore", subject.uncore, uncore_names,
            "auto measures the uncore's clock too, off does not; the config's by default");
  app.add_option("command", subject.command, "Your own program, after --, in place of a kernel");
  return app;
}

void declare(CLI::App& app, Action& chosen, Options& options) {
  Subject& subject = options.subject;
  app.require_subcommand(0, 1);
  add_kernel_flags(add_command(app, "run", "Run one kernel", chosen, [&] { return run(subject); }), "kernel", subject);

  CLI::App& versus =
      add_subject_flags(add_command(app, "compare", "Measure a program uncapped, under a fixed cap and under ECOS",
                                    chosen, [&] { return compare(subject, options.compare); }),
                        subject);
  add_value(versus, "--runs", options.compare.runs, integer_in(2, 1000), "Runs of each variant; 5 by default");
  add_value(versus, "--cap", options.compare.cap, parse_frequency,
            "The fixed cap; four fifths of full speed by default");
  add_value(versus, "--uncore-cap", options.compare.uncore_cap, parse_frequency,
            "The fixed cap on the uncore; four fifths of its limit by default");
  add_value(versus, "--max-slowdown", options.compare.max_slowdown, parse_max_slowdown,
            "The budget; the config's by default");
  versus.add_option("--svg", options.compare.svg, "Draw the result into this file")->type_name("FILE");

  CLI::App& curve =
      add_subject_flags(add_command(app, "sweep", "Measure a program at several clocks, for ecos-sim score", chosen,
                                    [&] { return sweep(subject, options.sweep); }),
                        subject);
  options.sweep.output = "curves.csv";
  curve.add_option("--output", options.sweep.output, "The curve file to write")
      ->type_name("FILE")
      ->capture_default_str();
  add_value(curve, "--name", options.sweep.name, name_text, "The curve's name; the program's by default");
  add_value(curve, "--clocks", options.sweep.clocks, integer_in(2, 64), "How many clocks of each knob; 10 by default");
}

}  // namespace
}  // namespace ecos::bench

int main(int argc, char** argv) {
  ecos::bench::Options options;
  return ecos::run_command("ecos-bench", "Measures what ECOS saves on this machine", argc, argv,
                           [&](CLI::App& app, ecos::Action& chosen) { ecos::bench::declare(app, chosen, options); });
}
