#include <fcntl.h>
#include <unistd.h>

#include "ecos/base/json.hpp"
#include "ecos/files/files.hpp"
#include "ecos/sim/commands.hpp"

namespace ecos::sim {

/// It speaks as ecos-kernel does. Both loops have three instructions, of which one is the operation.
Result<int> run_modelled_kernel(const WorkOptions& options) {
  const bool chase = options.workload == "chase";
  const std::string_view phase =
      chase ? "cpi: 0.5, misses_per_1000: 333, parallel_misses: 1" : "cpi: 1.33, flops_per_instruction: 0.333";
  const auto job = open_file("/sys/class/ecos-sim/work", O_RDWR);
  if (!job || !write_all(job->get(), fmt::format("1e6 {}\nphases: [{{{}}}]", options.cpus->to_string(), phase)))
    return fail("this is no emulated node that has these CPUs");
  for (char prompt = 0; ::read(STDIN_FILENO, &prompt, 1) == 1;) {
    const Json truth = parse_json(ECOS_TRY(read_file("/sys/class/ecos-sim/truth", 16U << 20U)));
    std::string line = to_text(truth["elapsed_s"]);
    for (const Cpu cpu : *options.cpus) line += " " + to_text(truth["cpus"][cpu][chase ? "misses" : "flops"]);
    write_all(STDOUT_FILENO, line + '\n');
  }
  return 0;
}

}  // namespace ecos::sim
