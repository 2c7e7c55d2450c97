#include "ecos/sim/node/control_files.hpp"

#include "ecos/base/parse.hpp"

namespace ecos::sim {
namespace {

int error_number(const Result<>& result) {
  if (!result) fmt::print(stderr, "ecos-sim: {}\n", result.error().message);
  return result ? 0 : EINVAL;
}

Result<Seconds> parse_delay(std::string_view text) { return parse_duration(text, Seconds(0), Seconds(60)); }

}  // namespace

ControlFiles::ControlFiles(FileTree& tree, NodeModel& model, CpufreqFiles& cpufreq, UncoreFiles& uncore, MsrFiles& msrs,
                           const PerfFiles& perf, EnergyFiles& energy, GpuFiles& gpus)
    : model_(model), cpufreq_(cpufreq), uncore_(uncore), msrs_(msrs), perf_(perf), energy_(energy), gpus_(gpus) {
  tree.text("class/ecos-sim/truth", [this] { return to_text(truth()); });
  tree.file("class/ecos-sim/fault", 0200).write = [this](TreeEntry::Handle, std::uint64_t, std::string_view command) {
    return error_number(inject(command));
  };

  TreeEntry& work = tree.file("class/ecos-sim/work", 0666);
  work.write = [this](TreeEntry::Handle handle, std::uint64_t, std::string_view request) {
    return error_number(start_job(handle, request));
  };
  work.read = [this](TreeEntry::Handle handle) {
    if (!jobs_.contains(handle)) return Content{"", EINVAL};
    const JobProgress job = model_.progress(jobs_[handle]);
    return Content{to_text(
        {{"finished", job.finished}, {"work_s", job.work}, {"elapsed_s", job.elapsed}, {"energy_j", job.energy}})};
  };
  work.close = [this](TreeEntry::Handle handle) {
    if (const auto job = jobs_.extract(handle)) model_.remove(job.mapped());
  };
}

/// A request is "SECONDS CPUS [RATE...]" on one line, and then the workload's YAML. The rates are those of its trace:
/// anyone may write here, so the node opens no file that a request names.
Result<> ControlFiles::start_job(TreeEntry::Handle handle, std::string_view request) {
  const std::size_t end = request.find('\n');
  const auto fields = words(request.substr(0, end));
  if (end == std::string_view::npos || fields.size() < 2 || jobs_.contains(handle))
    return bad_input("work: malformed request");
  const Seconds length(ECOS_TRY(parse_number(fields[0], 0, 1e9)));
  CpuSet cpus = ECOS_TRY(CpuSet::parse(fields[1]));
  if (cpus.empty() || cpus.back() >= model_.topology().cpu_limit()) return bad_input("work: no such CPUs");
  std::vector<double> rates;
  for (const std::string_view rate : std::span(fields).subspan(2))
    rates.push_back(ECOS_TRY(parse_number(rate, 0, 1e9)));
  const auto sent_rates = [&](const std::string&) -> Result<std::vector<double>> {
    if (rates.empty()) return bad_input("the request has no rates; send it with ecos-sim work");
    return rates;
  };
  Workload workload = ECOS_TRY(parse_workload(request.substr(end + 1), "work", sent_rates));
  jobs_[handle] = model_.start(std::move(workload), std::move(cpus), length);
  return {};
}

Result<> ControlFiles::inject(std::string_view command) {
  const auto parts = words(command);
  if (parts.size() < 2)
    return bad_input("fault: {} is not a fault; see docs/contributors/simulator.md", quote(trim(command)));
  const auto is = [&](std::string_view kind, std::string_view what) { return parts[0] == kind && parts[1] == what; };
  if (is("counters", "freeze") || is("counters", "thaw")) {
    msrs_.freeze(parts[1] == "freeze");
  } else if (is("counters", "reset")) {
    msrs_.reset();
  } else if (is("counters", "wrap")) {
    msrs_.approach_wrap();
  } else if (is("energy", "reset")) {
    energy_.reset();
  } else if (parts[0] == "energy") {
    energy_.set_health(ECOS_TRY(Names<EnergyFiles::Health, 3>{{"ok", "eio", "vanish"}}(parts[1])));
  } else if (parts[0] == "gpu" && parts.size() == 3) {
    return gpus_.inject(parts[1], parts[2]);
  } else if (parts[0] == "energy-delay") {
    energy_.set_delay(ECOS_TRY(parse_delay(parts[1])));
  } else {
    return inject_clock_fault(parts[0], std::span(parts).subspan(1));
  }
  return {};
}

Result<> ControlFiles::inject_clock_fault(std::string_view kind, std::span<const std::string_view> arguments) {
  if ((kind == "kernel-limit" || kind == "throttle") && arguments.size() == 2) {
    const Cap limit = arguments[1] == "none" ? Cap() : Cap(ECOS_TRY(parse_frequency(arguments[1])));
    const CpuSet cpus = ECOS_TRY(CpuSet::parse(arguments[0]));
    if (kind == "throttle") cpufreq_.throttle(cpus, limit);
    if (kind != "throttle") cpufreq_.set_kernel_limit(cpus, limit);
  } else if (kind == "refuse-writes" && arguments.size() == 2) {
    cpufreq_.refuse_writes(ECOS_TRY(CpuSet::parse(arguments[0])), ECOS_TRY(parse_bool(arguments[1])));
  } else if (kind == "ignore-limits") {
    cpufreq_.ignore_limits(ECOS_TRY(parse_bool(arguments[0])));
  } else if (kind == "ignore-uncore-limits") {
    uncore_.ignore_limits(ECOS_TRY(parse_bool(arguments[0])));
  } else if (kind == "lock-uncore") {
    uncore_.lock(ECOS_TRY(parse_bool(arguments[0])));
  } else if (kind == "write-delay") {
    cpufreq_.set_delay(ECOS_TRY(parse_delay(arguments[0])));
  } else if (kind == "driver") {
    cpufreq_.set_driver(std::string(arguments[0]));
  } else {
    return bad_input("fault: {} is not a fault; see docs/contributors/simulator.md", quote(kind));
  }
  return {};
}

Json ControlFiles::truth() const {
  Json truth{{"simulated", true},
             {"elapsed_s", model_.time()},
             {"work_s", model_.total_work()},
             {"energy_j", model_.total_energy()}};
  for (std::size_t socket = 0; socket < model_.machine().sockets; ++socket) {
    truth["sockets"].push_back({{"package_j", model_.energy(socket).package},
                                {"dram_j", model_.energy(socket).dram},
                                {"uncore_hz", model_.uncore_clock(socket)}});
  }
  for (const Cpu cpu : model_.topology().cpus()) {
    const Activity total = model_.totals(cpu);
    truth["cpus"].push_back(
        {{"clock_hz", model_.clock(cpu)},
         {"instructions", total.instructions},
         {"cycles", total.cycles},
         {"stall_cycles", total.stall_cycles},
         {"misses", total.misses},
         {"flops", total.flops},
         {"useful_instructions", total.work},
         {"register_writes", msrs_.accesses(cpu).writes},
         {"interruptions", msrs_.accesses(cpu).reads + msrs_.accesses(cpu).writes + perf_.reads(cpu)}});
  }
  for (const CpufreqFiles::Policy& policy : cpufreq_.policies()) {
    truth["policies"].push_back({{"cpus", policy.cpus},
                                 {"request_hz", policy.request},
                                 {"limit_hz", policy.limit},
                                 {"writes", policy.writes},
                                 {"lowest_request_hz", policy.lowest_request}});
  }
  truth["gpus"] = gpus_.truth();
  truth["uncores"] = Json::array();
  for (const UncoreFiles::Unit& unit : uncore_.units()) {
    truth["uncores"].push_back({{"name", unit.name},
                                {"socket", unit.socket},
                                {"io", unit.io},
                                {"min_hz", unit.min},
                                {"max_hz", unit.max},
                                {"writes", unit.writes},
                                {"lowest_max_hz", unit.lowest_max}});
  }
  return truth;
}

}  // namespace ecos::sim
