#include "registers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace ecos::likwid {
namespace {

constexpr std::uint32_t intel_selectors = 0x186;
constexpr std::uint32_t intel_fixed_control = 0x38D;
constexpr std::uint32_t intel_global_control = 0x38F;
constexpr std::uint32_t intel_platform_info = 0xCE;
constexpr std::uint32_t amd_selectors = 0xC0010200;
constexpr std::uint32_t amd_global_control = 0xC0000301;

constexpr std::uint64_t user_and_kernel = 0x3U << 16U;
/// The kernel's perf always asks for an interrupt on overflow, and tools that write registers never do.
constexpr std::uint64_t interrupt = 1U << 20U;
constexpr std::uint64_t enabled = 1U << 22U;

/// The first three fixed counters: counting in both modes, their interrupt bits, and their global enable bits.
constexpr std::uint64_t fixed_fields = 0xFFF;
constexpr std::uint64_t fixed_ours = 0x333;
constexpr std::uint64_t fixed_interrupts = 0x888;
constexpr std::uint64_t fixed_running = std::uint64_t{7} << 32U;

}  // namespace

Result<Registers> Registers::open(const CpuSet& cpus, bool intel, std::vector<Slot> slots) {
  Registers registers;
  registers.intel_ = intel;
  registers.slots_ = std::move(slots);
  for (const Cpu cpu : cpus) {
    registers.devices_[cpu] = ECOS_TRY(open_file(fmt::format("/dev/cpu/{}/msr", cpu), O_RDWR));
  }
  return registers;
}

Owner Registers::owner(Cpu cpu, std::span<const Slot> needed, bool polite) const {
  const std::uint64_t running = intel_ ? read(cpu, intel_global_control).value_or(0) : ~std::uint64_t{0};
  std::size_t ours = 0;
  for (unsigned counter = 0; counter < general_counters(); ++counter) {
    const std::uint64_t selector = read(cpu, selector_address(counter)).value_or(0);
    if ((selector & enabled) == 0) continue;
    if (polite && (selector & interrupt) != 0) return Owner::kernel;
    const auto slot = std::ranges::find(needed, counter, &Slot::counter);
    if (is_ours(counter, selector)) {
      if (slot != needed.end() && slot->event == EventCode::from_selector(selector)) ++ours;
    } else if (((running >> counter) & 1U) != 0 && (slot != needed.end() || (selector & interrupt) == 0)) {
      return Owner::other;
    }
  }
  if (intel_) {
    const std::uint64_t fixed = read(cpu, intel_fixed_control).value_or(0) & fixed_fields;
    if (polite && (fixed & fixed_interrupts) != 0) return Owner::kernel;
    if (fixed == 0 || (fixed & fixed_interrupts) != 0 || (running & fixed_running) == 0) return Owner::nobody;
    if (fixed != fixed_ours) return Owner::other;
  }
  return ours == needed.size() ? Owner::ecos : Owner::nobody;
}

bool Registers::used_by_kernel(std::span<const Slot> slots) const {
  return std::ranges::any_of(devices_, [&](const auto& device) {
    return std::ranges::any_of(slots, [&](const Slot& slot) {
      const std::uint64_t selector = read(device.first, selector_address(slot.counter)).value_or(0);
      return (selector & enabled) != 0 && (selector & interrupt) != 0;
    });
  });
}

void Registers::adopt(std::span<const Slot> slots) {
  for (const Slot& slot : slots) {
    const std::uint64_t selector = read(devices_.begin()->first, selector_address(slot.counter)).value_or(0);
    slots_.push_back({slot.counter, EventCode::from_selector(selector)});
  }
}

void Registers::enable_globally(Cpu cpu, std::span<const Slot> slots) {
  const auto running = intel_ ? std::nullopt : read(cpu, amd_global_control);
  if (!running) return;
  std::uint64_t missing = 0;
  for (const Slot& slot : slots) missing |= (std::uint64_t{1} << slot.counter) & ~*running;
  if (missing != 0) write(cpu, amd_global_control, *running | missing);
  enabled_[cpu] |= missing;
}

void Registers::release(std::span<const Slot> essential) const {
  for (const auto& [cpu, device] : devices_) {
    if (intel_ && owner(cpu, essential) == Owner::ecos) write(cpu, intel_fixed_control, 0);
    for (unsigned counter = 0; counter < general_counters(); ++counter) {
      if (std::ranges::find(slots_, counter, &Slot::counter) == slots_.end()) continue;
      const std::uint32_t address = selector_address(counter);
      if (is_ours(counter, read(cpu, address).value_or(0))) write(cpu, address, 0);
    }
    // Whoever counts now may rely on the bits.
    if (enabled_.contains(cpu) && owner(cpu, essential, true) == Owner::nobody)
      write(cpu, amd_global_control, read(cpu, amd_global_control).value_or(0) & ~enabled_.at(cpu));
  }
}

double Registers::reference_hertz() const {
  if (!intel_) return 0;
  const std::uint64_t ratio = (read(devices_.begin()->first, intel_platform_info).value_or(0) >> 8U) & 0xFFU;
  return static_cast<double>(ratio) * 1e8;
}

std::optional<std::uint64_t> Registers::read(Cpu cpu, std::uint32_t address) const {
  std::uint64_t value = 0;
  ++accesses_;
  if (::pread(devices_.at(cpu).get(), &value, sizeof value, address) != sizeof value) return std::nullopt;
  return value;
}

void Registers::write(Cpu cpu, std::uint32_t address, std::uint64_t value) const {
  // An offline CPU refuses. Its leftovers are recognised at the next start.
  [[maybe_unused]] const ssize_t written = ::pwrite(devices_.at(cpu).get(), &value, sizeof value, address);
}

std::uint32_t Registers::selector_address(unsigned counter) const {
  return intel_ ? intel_selectors + counter : amd_selectors + 2 * counter;
}

bool Registers::is_ours(unsigned counter, std::uint64_t selector) const {
  return (selector & (user_and_kernel | interrupt)) == user_and_kernel &&
         std::ranges::find(slots_, Slot{counter, EventCode::from_selector(selector)}) != slots_.end();
}

}  // namespace ecos::likwid
