#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "ecos/base/json.hpp"
#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/model/shipped.hpp"
#include "ecos/sim/model/workload.hpp"

namespace ecos::sim {
namespace {

/// A request must reach the node in one write.
constexpr std::size_t largest_request = 60'000;

Result<Json> wait_until_done(const Fd& job, Seconds length) {
  while (true) {
    std::array<char, 512> text{};
    if (::pread(job.get(), text.data(), text.size() - 1, 0) <= 0)
      return fail("the emulated node has gone: {}", errno_text());
    Json progress = Json::parse(text.data());
    if (progress["finished"].get<bool>()) return Result<Json>(tl::in_place, std::move(progress));
    std::this_thread::sleep_for(std::clamp(length - progress["work_s"].get<Seconds>(), Seconds(1e-3), Seconds(0.5)));
  }
}

}  // namespace

Result<CpuSet> choose_cpus(const std::optional<CpuSet>& chosen, const CpuSet& all) {
  if (chosen && (chosen->empty() || !std::ranges::includes(all, *chosen))) {
    return bad_input("--cpus: the node has no CPUs {}; choose from {}", quote(chosen->to_string()), all.to_string());
  }
  return chosen.value_or(all);
}

Result<int> run_work(const WorkOptions& options) {
  const std::string yaml = ECOS_TRY(description_text(Shipped::workload, options.workload));
  const Workload workload = ECOS_TRY(parse_workload(yaml, options.workload));
  std::string rates;
  for (const double rate : workload.rates) rates += fmt::format(" {:.5g}", rate);
  if (yaml.size() + rates.size() > largest_request) {
    return bad_input("{}: larger than {} bytes, with about 8 for each row of a trace; use fewer phases or rows",
                     printable(options.workload), largest_request);
  }
  const auto job = open_file("/sys/class/ecos-sim/work", O_RDWR);
  if (!job) return fail("this is not an emulated node; run it as: ecos-sim node -- ecos-sim work ...");
  const CpuSet all = ECOS_TRY(CpuSet::parse(read_attribute("/sys/devices/system/cpu/present").value_or("")));
  const CpuSet cpus = ECOS_TRY(choose_cpus(options.cpus, all));
  std::vector<Fd> gpus;
  for (const std::size_t gpu : options.gpus) {
    auto busy = open_file(fmt::format("/sys/class/ecos-sim/gpus/{}/busy", gpu), O_WRONLY);
    if (!busy || !write_all(busy->get(), "1"))
      return bad_input("--gpus: the node has no GPU {}; see the key gpus of its machine file", gpu);
    gpus.push_back(std::move(*busy));
  }
  if (!write_all(job->get(), fmt::format("{} {}{}\n{}", options.length.count(), cpus.to_string(), rates, yaml))) {
    return fail("the emulated node refuses the work: {}", errno_text());
  }

  Json result = ECOS_TRY(wait_until_done(*job, options.length));
  const auto elapsed = result["elapsed_s"].get<Seconds>();
  const double slowdown = elapsed / options.length - 1;
  result.update({{"simulated", true}, {"cpus", cpus}, {"slowdown", slowdown}});
  if (options.json) {
    print_json(result);
  } else {
    fmt::print("simulated: {} on CPUs {} took {:.2f} s for {:.2f} s of work ({} slower); the node used {:.0f} J\n",
               printable(options.workload), cpus.to_string(), elapsed.count(), options.length.count(),
               show_percent(slowdown), result["energy_j"].get<double>());
  }
  return 0;
}

}  // namespace ecos::sim
