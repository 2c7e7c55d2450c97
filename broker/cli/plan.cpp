#include "ecos/broker/plan/plan.hpp"

#include "ecos/broker/cli/commands.hpp"
#include "ecos/broker/jobs/formats.hpp"
#include "ecos/config/section.hpp"

namespace ecos::broker {

void add_plan(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<PlanOptions>();
  CLI::App& command =
      add_command(app, "plan", "Predict time and energy for each size and node type, and write the best plans", chosen,
                  [options] { return run_plan(*options); });
  const auto file = [&](const char* flag, auto& target, const char* help) {
    return command.add_option(flag, target, help)->type_name("FILE");
  };
  file("application", options->files.path, "A multiscale.xml, or an sbatch script with a range of sizes")->required();
  add_sites_flag(command, options->sites);
  file("--matrix", options->files.matrix,
       "The kernels' sizes and places; matrix.xml beside the application by default");
  file("--measurements", options->files.measurements,
       "Measured runs; measurements.xml beside the application by default");
  command.add_option("--cores", options->files.cores,
                     "A script's sizes, such as 4,8,16 or 1-64 or '2**x:3-8'; its --nodes by default");
  add_value(command, "--iterations", options->iterations, parse_iterations,
            "Of the planned run: N, or KERNEL=N,...; as measured by default");
  add_value(command, "--benchmark-iterations", options->measured_iterations, parse_iterations,
            "Of a measured run; as measurements.xml says, or 1");
  add_value(command, "--optimize", options->settings.order, plan_order_names, "time (default), energy or efficiency");
  add_value(command, "--best", options->settings.best, integer_in(1, 10'000), "How many plans; 3 by default");
  add_value(command, "--margin", options->settings.margin, job_files::parse_job_duration,
            "Added to each plan's time; 30m by default");
  file("--xml", options->xml, "Write the plans here, for rank and submit");
  CLI::Option* benchmark =
      command.add_flag("--benchmark", options->benchmark, "Submit the short runs that are missing");
  add_value(command, "--benchmark-time", options->benchmark_limit, duration_in(Seconds(1), Seconds(1e7)),
            "Their time limit; 30m by default");
  command.add_flag("--wait", options->wait, "Wait for the short runs, then plan");
  command.add_flag("--dry-run", options->dry_run, "With --benchmark: print the scripts, and submit nothing")
      ->needs(benchmark);
  add_database_flag(command, options->database);
  command.add_flag("--json", options->json, "Print JSON");
}

}  // namespace ecos::broker
