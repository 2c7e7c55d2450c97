#include "ecos/sim/node/perf_scheduler.hpp"

#include <algorithm>

namespace ecos::sim {
namespace {

/// Enabled in both modes, with an interrupt on overflow.
constexpr std::uint64_t selector_flags = 0x530000;
constexpr std::uint64_t fixed_flags = 0xB;
constexpr std::uint64_t all_running = 0x7000000FF;
/// The kernel starts a counter half of its range before the overflow.
constexpr std::uint64_t counter_start = std::uint64_t{1} << 47U;
constexpr std::uint64_t counter_bits = 2 * counter_start - 1;

}  // namespace

bool PerfScheduler::add(Group group) {
  Controls alone = no_controls();
  if (!place(group, alone)) return false;
  update();
  groups_.push_back(std::move(group));
  if (!groups_.back().disabled) schedule();
  return true;
}

bool PerfScheduler::join(TreeEntry::Handle leader, const Event& event) {
  const auto group = find(leader);
  if (group == groups_.end()) return false;
  Group grown = *group;
  grown.events.push_back(event);
  Controls alone = no_controls();
  if (!place(grown, alone)) return false;
  update();
  group->events.push_back(event);
  schedule();
  return true;
}

void PerfScheduler::remove(TreeEntry::Handle handle) {
  const auto group = find(handle);
  if (group == groups_.end()) return;
  update();
  const bool disabled = group->disabled;
  std::erase_if(group->events, [&](const Event& event) { return event.handle == handle; });
  if (group->events.empty()) groups_.erase(group);
  if (!disabled) schedule();
}

const PerfScheduler::Group* PerfScheduler::read(TreeEntry::Handle handle) {
  update();
  const auto group = find(handle);
  return group == groups_.end() ? nullptr : &*group;
}

bool PerfScheduler::crowded() const {
  return std::ranges::any_of(groups_,
                             [](const Group& group) { return !group.running && !group.disabled && !group.pinned; });
}

void PerfScheduler::rotate() {
  if (!crowded()) return;
  update();
  const auto first = std::ranges::find_if(groups_, [](const Group& group) { return !group.pinned && !group.disabled; });
  groups_.splice(groups_.end(), groups_, first);
  schedule();
}

std::list<PerfScheduler::Group>::iterator PerfScheduler::find(TreeEntry::Handle handle) {
  return std::ranges::find_if(
      groups_, [&](const Group& group) { return std::ranges::count(group.events, handle, &Event::handle) > 0; });
}

/// Changes `controls` only if the whole group fits.
bool PerfScheduler::place(Group& group, Controls& controls) const {
  Controls tried = controls;
  std::vector<std::uint64_t>& selectors = tried.selectors;
  for (Event& event : group.events) {
    if (event.fixed && ((tried.fixed >> (4 * *event.fixed)) & 0xFU) == 0) {
      tried.fixed |= fixed_flags << (4 * *event.fixed);
      event.address = intel_fixed_counters + *event.fixed;
      continue;
    }
    const std::size_t width = event.pair ? 2 : 1;
    std::size_t counter = 0;
    while (counter + width <= selectors.size() && (selectors[counter] | selectors[counter + width - 1]) != 0)
      counter += width;
    if (!event.selector || counter + width > selectors.size()) return false;
    selectors[counter] = *event.selector | selector_flags;
    if (event.pair) selectors[counter + 1] = EventCode{amd_merge_event}.selector() | selector_flags;
    event.address = model_.machine().cpu.intel() ? intel_counters + counter : amd_pairs + 2 * counter + 1;
  }
  controls = std::move(tried);
  return true;
}

void PerfScheduler::update() {
  const Seconds span = model_.time() - std::exchange(updated_, model_.time());
  for (Group& group : groups_) {
    if (!group.disabled) group.time_enabled += span;
    if (!group.running) continue;
    group.time_running += span;
    for (Event& event : group.events) {
      const std::uint64_t value = msrs_.read(cpu_, event.address);
      event.count += (value - std::exchange(event.seen, value)) & counter_bits;
    }
  }
}

/// Pinned groups go first. The others follow in their order, until one does not fit.
void PerfScheduler::schedule() {
  Controls controls = no_controls();
  for (Group& group : groups_) group.running = group.pinned && !group.disabled && place(group, controls);
  for (Group& group : groups_) {
    if (group.pinned || group.disabled) continue;
    group.running = place(group, controls);
    if (!group.running) break;
  }
  program(controls);
  for (Group& group : groups_) {
    for (Event& event : group.events) {
      if (group.running) msrs_.write(cpu_, event.address, event.seen = counter_start);
    }
  }
}

void PerfScheduler::program(const Controls& controls) {
  const bool intel = model_.machine().cpu.intel();
  for (std::size_t counter = 0; counter < controls.selectors.size(); ++counter) {
    if ((controls.selectors[counter] | programmed_.selectors[counter]) != 0)
      msrs_.write(cpu_, intel ? intel_selectors + counter : amd_pairs + 2 * counter, controls.selectors[counter]);
  }
  if ((controls.fixed | programmed_.fixed) != 0) msrs_.write(cpu_, intel_fixed_control, controls.fixed);
  msrs_.write(cpu_, intel ? intel_global_control : amd_global_control, intel || !groups_.empty() ? all_running : 0);
  programmed_ = controls;
}

}  // namespace ecos::sim
