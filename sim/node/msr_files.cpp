#include "ecos/sim/node/msr_files.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ecos::sim {
namespace {

constexpr double counter_range = 0x1p48;
constexpr double kernel_share = 0.02;

constexpr std::uint64_t intel_global_status = 0x38E;
constexpr std::uint64_t intel_status_reset = 0x390;
constexpr std::uint64_t amd_pair_count = 6;
/// The kernel's idle loop mostly pauses.
constexpr double idle_loop_ipc = 0.1;

bool bit(std::uint64_t value, std::size_t position) { return ((value >> position) & 1U) != 0; }

double mode_share(bool user, bool kernel) { return (user ? 1 - kernel_share : 0) + (kernel ? kernel_share : 0); }

std::uint64_t energy_register(Energy energy, int unit_bits) {
  return static_cast<std::uint64_t>(std::ldexp(energy.si(), unit_bits)) & 0xFFFFFFFFU;
}

}  // namespace

MsrFiles::MsrFiles(FileTree& tree, const NodeModel& model)
    : model_(model),
      intel_(model.machine().cpu.intel()),
      arm_(model.machine().cpu.vendor == Machine::Vendor::arm),
      pmus_(model.topology().cpu_limit()) {
  tree.folder("dev");
  if (arm_) return;
  for (const Cpu cpu : model.topology().cpus()) {
    if (!intel_) pmus_[cpu].global_control = 0;
    tree.folder(fmt::format("dev/{}", cpu)).present = [this, cpu] { return model_.online(cpu); };
    TreeEntry& device = tree.file(fmt::format("dev/{}/msr", cpu), 0600);
    device.read_at = [this, cpu](TreeEntry::Handle, std::uint64_t address) {
      if (!model_.online(cpu)) return Content{"", ENXIO};
      ++pmus_[cpu].accesses.reads;
      const std::uint64_t value = read(cpu, address);
      return Content{std::string(reinterpret_cast<const char*>(&value), sizeof value)};
    };
    device.write = [this, cpu](TreeEntry::Handle, std::uint64_t address, std::string_view bytes) {
      std::uint64_t value = 0;
      if (!model_.online(cpu)) return ENXIO;
      if (bytes.size() != sizeof value) return EINVAL;
      std::memcpy(&value, bytes.data(), sizeof value);
      ++pmus_[cpu].accesses.writes;
      write(cpu, address, value);
      return 0;
    };
  }
}

Activity MsrFiles::totals(Cpu cpu) const {
  const Activity work = model_.totals(cpu);
  if (!model_.machine().idle_poll) return work;
  const double clock = model_.machine().clocks.all_core.si();
  return work.plus({.instructions = clock * idle_loop_ipc, .cycles = clock, .busy = 1},
                   model_.time() - Seconds(work.busy));
}

void MsrFiles::catch_up(Cpu cpu) {
  Pmu& pmu = pmus_[cpu];
  const Activity now = totals(cpu);
  const Activity change = now.plus(std::exchange(pmu.seen, now), Seconds(-1));
  if (frozen_) return;
  const auto add = [&](std::size_t counter, std::size_t global_bit, double events) {
    if ((intel_ || model_.machine().cpu.global_enable) && !bit(pmu.global_control, global_bit)) return;
    double& count = pmu.counts.at(counter);
    count += events;
    if (count < counter_range) return;
    count -= counter_range;
    pmu.overflowed |= std::uint64_t{1} << global_bit;
  };
  for (std::size_t i = 0; i < general_counters; ++i) {
    const std::uint64_t selector = pmu.selectors.at(i);
    if (!bit(selector, 22)) continue;
    add(i, i, events_of(pmu, i, change) * mode_share(bit(selector, 16), bit(selector, 17)));
  }
  const std::array<double, fixed_counters> fixed{change.instructions, change.cycles,
                                                 change.busy * model_.machine().clocks.nominal.si()};
  for (std::size_t i = 0; i < fixed_counters; ++i) {
    add(general_counters + i, 32 + i,
        fixed.at(i) * mode_share(bit(pmu.fixed_control, 4 * i + 1), bit(pmu.fixed_control, 4 * i)));
  }
}

double MsrFiles::events_of(const Pmu& pmu, std::size_t counter, const Activity& change) const {
  EventCode event = EventCode::from_selector(pmu.selectors.at(counter));
  if (arm_) event = {static_cast<std::uint32_t>(pmu.selectors.at(counter) & 0xFFFFU)};
  if (event == model_.machine().stall_event) return change.stall_cycles;
  if (event == model_.machine().miss_event) return change.misses;
  if (event == EventCode{0xC0}) return change.instructions;
  if (event == EventCode{intel_ ? 0x3CU : 0x76U}) return change.cycles;
  if (arm_) return event == model_.machine().flop_event ? change.flops : 0;
  return change.flops * flop_share(pmu, counter);
}

double MsrFiles::flop_share(const Pmu& pmu, std::size_t counter) const {
  const std::optional<EventCode>& flops = model_.machine().flop_event;
  const EventCode event = EventCode::from_selector(pmu.selectors.at(counter));
  if (!flops || event.code != flops->code || event.cmask != flops->cmask) return 0;
  // AMD's event can grow by more in a cycle than one counter takes. Without the odd counter's help the real count is
  // undefined; here it is zero, so that a tool which forgets the pair is found out.
  if (!intel_ && (counter % 2 == 1 || EventCode::from_selector(pmu.selectors.at(counter + 1)).code != amd_merge_event))
    return 0;
  if (event.umask == flops->umask) return 1;
  // Each bit of the mask selects a width or a kind of operation, and the work is spread evenly over them.
  return std::popcount(event.umask & flops->umask) / std::max<double>(std::popcount(flops->umask), 1);
}

std::optional<std::size_t> MsrFiles::counter_at(std::uint64_t address) const {
  if (!intel_) {
    if (address - amd_pairs < 2 * amd_pair_count && address % 2 == 1) return (address - amd_pairs) / 2;
    return std::nullopt;
  }
  if (address - intel_counters < general_counters) return address - intel_counters;
  if (address - intel_fixed_counters < fixed_counters) return general_counters + address - intel_fixed_counters;
  return std::nullopt;
}

std::uint64_t& MsrFiles::control_at(Pmu& pmu, std::uint64_t address) const {
  if (intel_ && address - intel_selectors < general_counters) return pmu.selectors.at(address - intel_selectors);
  if (!intel_ && address - amd_pairs < 2 * amd_pair_count) return pmu.selectors.at((address - amd_pairs) / 2);
  if (address == intel_fixed_control) return pmu.fixed_control;
  if (address == (intel_ ? intel_global_control : amd_global_control)) return pmu.global_control;
  if (address == intel_global_status) return pmu.overflowed;
  return pmu.other[address];
}

std::optional<std::uint64_t> MsrFiles::read_only(Cpu cpu, std::uint64_t address) const {
  const Frequency nominal = model_.machine().clocks.nominal;
  const auto energy = [&] { return model_.energy(model_.core_of(cpu).socket); };
  switch (address) {
    case 0x10:  // The time stamp counter.
      return static_cast<std::uint64_t>(model_.time().count() * nominal.si());
    case 0xCE:  // Platform information: the nominal ratio.
      return static_cast<std::uint64_t>(std::llround(nominal / megahertz(100))) << 8U;
    case mperf:  // MPERF and APERF, and AMD's read-only copies.
    case 0xC00000E7:
      return static_cast<std::uint64_t>(totals(cpu).busy * nominal.si());
    case 0xE8:
    case 0xC00000E8:
      return static_cast<std::uint64_t>(totals(cpu).cycles);
    case 0x606:  // RAPL units: 2^-14 J on Intel, 2^-16 J on AMD and for a Xeon's DRAM.
      return 0xA0E03;
    case 0xC0010299:
      return 0xA1003;
    case 0x611:
      return energy_register(energy().package, 14);
    case 0x619:
      return energy_register(energy().dram, 16);
    case 0xC001029B:
      return energy_register(energy().package, 16);
    default:
      return std::nullopt;
  }
}

std::uint64_t MsrFiles::read(Cpu cpu, std::uint64_t address) {
  if (const auto value = read_only(cpu, address)) return *value;
  catch_up(cpu);
  if (const auto counter = counter_at(address)) return static_cast<std::uint64_t>(pmus_[cpu].counts.at(*counter));
  return control_at(pmus_[cpu], address);
}

void MsrFiles::write(Cpu cpu, std::uint64_t address, std::uint64_t value) {
  catch_up(cpu);
  Pmu& pmu = pmus_[cpu];
  if (const auto counter = counter_at(address)) {
    pmu.counts.at(*counter) = std::fmod(static_cast<double>(value), counter_range);
  } else if (address == intel_status_reset) {
    pmu.overflowed &= ~value;
  } else {
    control_at(pmu, address) = value;
  }
}

void MsrFiles::freeze(bool frozen) {
  for (Cpu cpu = 0; cpu < pmus_.size(); ++cpu) catch_up(cpu);
  frozen_ = frozen;
}

void MsrFiles::reset() {
  freeze(frozen_);
  for (Pmu& pmu : pmus_) pmu.counts.fill(0);
}

void MsrFiles::approach_wrap() {
  freeze(frozen_);
  for (Pmu& pmu : pmus_) pmu.counts.fill(counter_range - 1e9);
}

}  // namespace ecos::sim
