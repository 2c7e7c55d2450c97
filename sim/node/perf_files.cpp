#include "ecos/sim/node/perf_files.hpp"

#include <algorithm>
#include <cstring>

namespace ecos::sim {
namespace {

constexpr Seconds rotation_period{0.004};

Content content_of(const std::vector<std::uint64_t>& values) {
  return {std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(std::uint64_t))};
}

}  // namespace

PerfFiles::PerfFiles(FileTree& tree, const NodeModel& model, MsrFiles& msrs)
    : model_(model), msrs_(msrs), reads_(model.topology().cpu_limit()) {
  if (!model.machine().perf) return;
  for (const Cpu cpu : model.topology().cpus()) {
    schedulers_.emplace_back(model, msrs, cpu);
    const auto cycles = translate({.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES});
    if (model.machine().perf->watchdog) schedulers_.back().add({.events = {*cycles}, .pinned = true});
  }
  TreeEntry& file = tree.file("class/ecos-sim/perf", 0600);
  file.write = [this](TreeEntry::Handle handle, std::uint64_t, std::string_view bytes) {
    PerfRequest request;
    if (bytes.size() != sizeof request || opened_.contains(handle)) return EINVAL;
    std::memcpy(&request, bytes.data(), sizeof request);
    return open(handle, request);
  };
  file.read_at = [this](TreeEntry::Handle handle, std::uint64_t offset) {
    if (!opened_.contains(handle)) return Content{"", EINVAL};
    return content_of(offset == handle_offset ? std::vector{handle} : read(handle, opened_[handle]));
  };
  file.close = [this](TreeEntry::Handle handle) {
    if (const auto opened = opened_.extract(handle)) schedulers_[opened.mapped().cpu].remove(handle);
  };
}

std::optional<PerfScheduler::Event> PerfFiles::translate(const perf_event_attr& attributes) const {
  const Machine::Identity& cpu = model_.machine().cpu;
  const auto on_intel = [&](std::size_t fixed) { return cpu.intel() ? std::optional(fixed) : std::nullopt; };
  using Event = PerfScheduler::Event;
  if (attributes.type == PERF_TYPE_RAW) {
    const bool amd_flops =
        cpu.vendor == Machine::Vendor::amd && EventCode::from_selector(attributes.config).code == 0x03;
    return Event{.selector = attributes.config, .pair = amd_flops};
  }
  if (attributes.type != PERF_TYPE_HARDWARE) return std::nullopt;
  if (attributes.config == PERF_COUNT_HW_INSTRUCTIONS) return Event{.selector = 0xC0, .fixed = on_intel(0)};
  if (attributes.config == PERF_COUNT_HW_CPU_CYCLES)
    return Event{.selector = cpu.intel() ? 0x3C : 0x76, .fixed = on_intel(1)};
  if (attributes.config == PERF_COUNT_HW_REF_CPU_CYCLES && cpu.intel()) return Event{.fixed = 2};
  return std::nullopt;
}

int PerfFiles::open(TreeEntry::Handle handle, const PerfRequest& request) {
  const auto cpu = static_cast<Cpu>(request.cpu);
  if (cpu >= schedulers_.size()) return EINVAL;
  if (!model_.online(cpu)) return ENODEV;
  const perf_event_attr& attributes = request.attributes;
  Opened opened{cpu, attributes.read_format};
  if (attributes.type == msr_pmu_type) {
    opened.mperf_start = msrs_.read(cpu, mperf);
  } else {
    auto event = translate(attributes);
    if (!event) return ENOENT;
    event->handle = handle;
    PerfScheduler& scheduler = schedulers_[cpu];
    const bool fits = request.leader != 0 ? scheduler.join(request.leader, *event)
                                          : scheduler.add({{*event}, attributes.pinned != 0, attributes.disabled != 0});
    if (!fits) return EINVAL;
    if (scheduler.crowded()) next_rotation_ = std::min(next_rotation_, model_.time() + rotation_period);
  }
  opened_[handle] = opened;
  return 0;
}

/// Laid out as perf_event_open(2) says.
std::vector<std::uint64_t> PerfFiles::read(TreeEntry::Handle handle, const Opened& opened) {
  ++reads_[opened.cpu];
  if (opened.mperf_start) return {msrs_.read(opened.cpu, mperf) - *opened.mperf_start};
  const PerfScheduler::Group& group = *schedulers_[opened.cpu].read(handle);
  const bool whole = (opened.read_format & PERF_FORMAT_GROUP) != 0;
  std::vector<std::uint64_t> values{
      whole ? group.events.size() : std::ranges::find(group.events, handle, &PerfScheduler::Event::handle)->count};
  const auto add_time = [&](std::uint64_t format, Seconds time) {
    if ((opened.read_format & format) != 0) values.push_back(static_cast<std::uint64_t>(time.count() * 1e9));
  };
  add_time(PERF_FORMAT_TOTAL_TIME_ENABLED, group.time_enabled);
  add_time(PERF_FORMAT_TOTAL_TIME_RUNNING, group.time_running);
  if (whole) std::ranges::transform(group.events, std::back_inserter(values), &PerfScheduler::Event::count);
  return values;
}

void PerfFiles::rotate() {
  for (PerfScheduler& scheduler : schedulers_) scheduler.rotate();
  const bool crowded = std::ranges::any_of(schedulers_, &PerfScheduler::crowded);
  next_rotation_ = crowded ? next_rotation_ + rotation_period : Seconds::max();
}

}  // namespace ecos::sim
