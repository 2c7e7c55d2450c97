#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ecos/base/units.hpp"

namespace ecos {

enum class Vendor : std::uint8_t { other, intel, amd, arm };

struct CpuIdentity {
  Vendor vendor = Vendor::other;
  /// On Arm: the implementer and the part.
  int family = 0;
  int model = 0;
  std::string name;
};

/// The first CPU of a /proc/cpuinfo.
CpuIdentity parse_cpu_identity(std::string_view cpuinfo);
CpuIdentity read_cpu_identity();

/// Measured over 20 ms; nothing on a CPU other than x86.
std::optional<Frequency> time_stamp_rate();
/// The rate at which reference cycles count, for a CPU that does not state it in a register.
std::optional<Frequency> nominal_clock(const CpuIdentity& identity);

/// Whether the kernel is locked down, as under Secure Boot, and so refuses writes to model-specific registers.
bool kernel_locked_down();

}  // namespace ecos
