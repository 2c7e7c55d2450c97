#include "ecos/clocks/cpufreq.hpp"

#include <cpufreq.h>

#include <algorithm>
#include <limits>

#include "ecos/base/parse.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

std::optional<Frequency> read_frequency(Cpu cpu, std::string_view file) {
  const auto value = read_integer(cpufreq_path(cpu, file));
  return value > 0 ? std::optional(kilohertz(static_cast<double>(*value))) : std::nullopt;
}

std::string read_text(Cpu cpu, std::string_view file) { return read_attribute(cpufreq_path(cpu, file)).value_or(""); }

CpuSet read_cpus(Cpu cpu, std::string_view file) { return CpuSet::parse(read_text(cpu, file)).value_or(CpuSet()); }

/// While turbo is off, the hardware's stated maximum drops with it.
bool turbo_is_off() {
  return read_integer("/sys/devices/system/cpu/intel_pstate/no_turbo") == 1 ||
         read_integer("/sys/devices/system/cpu/cpufreq/boost") == 0;
}

std::optional<CpufreqPolicy> read_policy(Cpu cpu, bool turbo_off) {
  const auto slowest = read_frequency(cpu, "cpuinfo_min_freq");
  const auto fastest = read_frequency(cpu, "cpuinfo_max_freq");
  const auto limit = read_frequency(cpu, "scaling_max_freq");
  if (!slowest || !fastest || !limit) return std::nullopt;

  CpufreqPolicy policy{.cpus = read_cpus(cpu, "related_cpus"),
                       .handle = cpu,
                       .coupled = read_cpus(cpu, "freqdomain_cpus"),
                       .driver = read_text(cpu, "scaling_driver"),
                       .governor = read_text(cpu, "scaling_governor"),
                       .limit = *limit};
  policy.cpus.add(cpu);
  const std::string table = read_text(cpu, "scaling_available_frequencies");
  for (const std::string_view entry : words(table)) {
    if (const auto value = to_number(entry); value > 0) policy.table.push_back(kilohertz(*value));
  }
  std::ranges::sort(policy.table, std::greater());
  policy.top = std::max(policy.table.empty() ? *fastest : policy.table.front(), *limit);
  policy.slowest = *slowest;
  policy.minimum = read_frequency(cpu, "scaling_min_freq").value_or(*slowest);
  policy.bottom =
      std::max({*slowest, policy.minimum, read_frequency(cpu, "amd_pstate_lowest_nonlinear_freq").value_or(*slowest)});
  // AMD states a maximum above the table, and Intel adds an entry 1 MHz above the nominal clock.
  policy.boosts = !turbo_off && policy.table.size() > 1 &&
                  (*fastest > policy.table[0] || policy.table[0] - policy.table[1] == megahertz(1));
  policy.unlimited = turbo_off ? kilohertz(std::numeric_limits<std::int32_t>::max()) : policy.top;
  return policy;
}

}  // namespace

Fault no_cpufreq(Severity severity) {
  return {"no_cpufreq", severity, "no CPUFreq driver, so no clock can be capped",
          "let the operating system control P-states in the firmware settings; a virtual machine has none"};
}

std::string cpufreq_path(Cpu cpu, std::string_view file) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/{}", cpu, file);
}

std::vector<CpufreqPolicy> read_policies(const CpuSet& online) {
  const bool turbo_off = turbo_is_off();
  std::vector<CpufreqPolicy> policies;
  CpuSet covered;
  for (const Cpu cpu : online) {
    if (covered.contains(cpu)) continue;
    if (auto policy = read_policy(cpu, turbo_off)) {
      covered.add(policy->cpus);
      policies.push_back(std::move(*policy));
    }
  }
  return policies;
}

bool minimum_moved(const CpufreqPolicy& policy) {
  const Frequency minimum = read_frequency(policy.handle, "scaling_min_freq").value_or(policy.minimum);
  // While a limit holds the minimum down, it reads lower than the site set it.
  return minimum > policy.minimum || (minimum < policy.minimum && minimum < read_core_limit(policy.cpus));
}

std::optional<Frequency> read_core_limit(const CpuSet& cpus) {
  for (const Cpu cpu : cpus) {
    if (const auto limit = read_frequency(cpu, "scaling_max_freq")) return limit;
  }
  return std::nullopt;
}

Result<> write_core_limit(const CpuSet& cpus, Frequency limit) {
  for (const Cpu cpu : cpus) {
    errno = 0;
    // libcpupower returns -ENODEV for every failure; the cause is in errno.
    if (cpufreq_modify_policy_max(static_cast<unsigned>(cpu), static_cast<unsigned long>(in_kilohertz(limit))) == 0)
      return {};
    // An offline CPU can lack the link to its policy.
    if (errno != ENOENT || cpu == cpus.back())
      return fail("{}: {}", cpufreq_path(cpu, "scaling_max_freq"), errno_text());
  }
  return {};
}

}  // namespace ecos
