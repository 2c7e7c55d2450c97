#include "ecos/counters/cpu_identity.hpp"

#include <algorithm>
#include <thread>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"

#ifdef __x86_64__
#include <x86intrin.h>
#endif

namespace ecos {

std::optional<Frequency> time_stamp_rate() {
#ifdef __x86_64__
  const SteadyTime start = steady_now();
  const auto first = __rdtsc();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return hertz(static_cast<double>(__rdtsc() - first) / Seconds(steady_now() - start).count());
#else
  return std::nullopt;
#endif
}

CpuIdentity parse_cpu_identity(std::string_view cpuinfo) {
  CpuIdentity identity;
  for (const std::string_view line : split(cpuinfo.substr(0, cpuinfo.find("\n\n")), '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = trim(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon + 1));
    const auto number = static_cast<int>(to_integer(value).value_or(0));
    if (key == "vendor_id" && value == "GenuineIntel") identity.vendor = Vendor::intel;
    if (key == "vendor_id" && value == "AuthenticAMD") identity.vendor = Vendor::amd;
    if (key == "CPU implementer") identity.vendor = Vendor::arm;
    if (key == "cpu family" || key == "CPU implementer") identity.family = number;
    if (key == "model" || key == "CPU part") identity.model = number;
    if (key == "model name") identity.name = value;
  }
  if (identity.name.empty()) identity.name = fmt::format("CPU {:#x}/{:#x}", identity.family, identity.model);
  return identity;
}

CpuIdentity read_cpu_identity() { return parse_cpu_identity(read_attribute("/proc/cpuinfo").value_or("")); }

std::optional<Frequency> nominal_clock(const CpuIdentity& identity) {
  if (const std::size_t at = identity.name.rfind('@'); at != std::string::npos) {
    if (const auto named = parse_frequency(identity.name.substr(at + 1))) return *named;
  }
  const std::string cpu = "/sys/devices/system/cpu/cpu0/";
  if (const auto mhz = read_integer(cpu + "acpi_cppc/nominal_freq"); mhz > 0)
    return megahertz(static_cast<double>(*mhz));
  // On AMD the table's top entry is the nominal clock, though it stands for boost.
  const std::string table = read_attribute(cpu + "cpufreq/scaling_available_frequencies").value_or("");
  double top = 0;
  for (const std::string_view entry : words(table)) top = std::max(top, to_number(entry).value_or(0));
  if (top > 0) return kilohertz(top);
  return time_stamp_rate();
}

bool kernel_locked_down() {
  const auto modes = read_attribute("/sys/kernel/security/lockdown");
  return modes && modes->find('[') != std::string::npos && modes->find("[none]") == std::string::npos;
}

}  // namespace ecos
