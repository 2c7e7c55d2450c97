#include "ecos/sim/node/cpufreq_files.hpp"

#include <algorithm>

#include "ecos/base/parse.hpp"
#include "ecos/sim/node/topology_files.hpp"

namespace ecos::sim {
namespace {

std::string kilohertz_text(Frequency frequency) { return std::to_string(in_kilohertz(frequency)); }

std::string spaced(const CpuSet& cpus) {
  std::vector<std::string> numbers;
  for (const Cpu cpu : cpus) numbers.push_back(std::to_string(cpu));
  return join(numbers, " ");
}

std::optional<Frequency> parse_kilohertz(std::string_view text) {
  // libcpupower ends what it writes with a zero byte or with nothing, a shell with a line break.
  const auto value = to_integer(text.substr(0, text.find('\0')));
  return value >= 0 ? std::optional(kilohertz(static_cast<double>(*value))) : std::nullopt;
}

std::vector<CpuSet> policy_sets(const NodeModel& model) {
  const Machine& machine = model.machine();
  std::vector<CpuSet> sets;
  if (machine.clocks.cores_per_policy == 0) {
    for (const Cpu cpu : model.topology().cpus()) sets.push_back({cpu});
    return sets;
  }
  for (std::size_t core = 0; core < model.topology().cores.size(); ++core) {
    if (core % machine.cores % machine.clocks.cores_per_policy == 0) sets.emplace_back();
    sets.back().add(model.topology().cores[core].cpus);
  }
  return sets;
}

}  // namespace

CpufreqFiles::CpufreqFiles(FileTree& tree, NodeModel& model)
    : model_(model),
      limits_(model.machine().limits()),
      driver_(model.machine().clocks.driver),
      delay_(model.machine().clocks.delay) {
  const Frequency top = limits_.front();
  for (CpuSet& cpus : policy_sets(model)) {
    policies_.push_back({.cpus = std::move(cpus),
                         .request = top,
                         .minimum_request = limits_.back(),
                         .limit = top,
                         .lowest_request = top});
    add_policy_files(tree, policies_.size() - 1);
  }
}

void CpufreqFiles::add_policy_files(FileTree& tree, std::size_t index) {
  const Machine::Clocks& clocks = model_.machine().clocks;
  const CpuSet cpus = policies_[index].cpus;
  const std::string folder = fmt::format("cpufreq/policy{}", cpus.front());
  for (const Cpu cpu : cpus) tree.link(fmt::format("cpu/cpu{}/cpufreq", cpu), "../" + folder);

  // A policy whose CPUs are all offline answers EBUSY, and keeps its request.
  const auto active = [this, index] {
    return std::ranges::any_of(policies_[index].cpus, [&](Cpu cpu) { return model_.online(cpu); });
  };
  using Show = std::function<std::string(const Policy&)>;
  using Store = std::function<int(std::string_view)>;
  const auto add = [&](std::string_view name, Show show, Store store = nullptr) {
    TreeEntry& entry = tree.file(fmt::format("cpu/{}/{}", folder, name), store ? 0644 : 0444);
    entry.read = [this, index, active, show = std::move(show)](TreeEntry::Handle) {
      return active() ? Content{show(policies_[index]) + '\n'} : Content{"", EBUSY};
    };
    if (!store) return;
    entry.write = [active, store = std::move(store)](TreeEntry::Handle, std::uint64_t, std::string_view text) {
      return active() ? store(text) : EBUSY;
    };
  };
  const auto add_constant = [&](std::string_view name, std::string text) {
    add(name, [text = std::move(text)](const Policy&) { return text; });
  };

  add_constant("cpuinfo_min_freq", kilohertz_text(clocks.min));
  add_constant("cpuinfo_max_freq", kilohertz_text(clocks.max));
  add_constant("cpuinfo_transition_latency", "10000");
  add_constant("related_cpus", spaced(cpus));
  add_constant("scaling_available_governors", "performance powersave");
  if (!clocks.table.empty()) {
    std::string table;
    for (const Frequency entry : clocks.table) table += kilohertz_text(entry) + ' ';
    add_constant("scaling_available_frequencies", table);
  }
  add("affected_cpus", [this](const Policy& policy) { return spaced(online_among(model_, policy.cpus)); });
  add("scaling_driver", [this](const Policy&) { return driver_; });
  add("scaling_cur_freq", [this](const Policy& policy) { return kilohertz_text(model_.clock(policy.cpus.front())); });
  add(
      "scaling_max_freq", [](const Policy& policy) { return kilohertz_text(policy.limit); },
      [this, index](std::string_view text) { return request_limit(index, text); });
  add(
      "scaling_min_freq",
      [](const Policy& policy) { return kilohertz_text(std::min(policy.minimum_request, policy.limit)); },
      [this, index](std::string_view text) {
        const auto value = parse_kilohertz(text);
        if (value) policies_[index].minimum_request = round_down(*value);
        return value ? 0 : EINVAL;
      });
  add(
      "scaling_governor", [](const Policy& policy) { return policy.governor; },
      [this, index](std::string_view text) {
        const std::string_view name = trim(text.substr(0, text.find('\0')));
        if (name != "performance" && name != "powersave") return EINVAL;
        policies_[index].governor = name;
        return 0;
      });
}

int CpufreqFiles::request_limit(std::size_t index, std::string_view text) {
  Policy& policy = policies_[index];
  const auto value = parse_kilohertz(text);
  if (!value) return EINVAL;
  if (policy.refuses_writes) return EIO;
  policy.request = *value;
  policy.lowest_request = std::min(policy.lowest_request, *value);
  ++policy.writes;
  pending_.push_back({model_.time() + delay_, index});
  return 0;
}

void CpufreqFiles::advance_to(Seconds time) {
  for (; !pending_.empty() && pending_.front().due <= time; pending_.pop_front()) {
    model_.advance_to(pending_.front().due);
    enforce(policies_[pending_.front().policy]);
  }
  model_.advance_to(time);
}

void CpufreqFiles::enforce(Policy& policy) {
  policy.limit = round_down(std::min(policy.request, policy.kernel_limit.value_or(policy.request)));
  const Frequency allowed = ignoring_ ? limits_.front() : policy.limit;
  for (const Cpu cpu : policy.cpus) model_.set_limit(cpu, std::min(allowed, policy.throttle.value_or(allowed)));
}

Frequency CpufreqFiles::round_down(Frequency value) const {
  const auto entry = std::ranges::find_if(limits_, [&](Frequency limit) { return limit <= value; });
  return entry == limits_.end() ? limits_.back() : *entry;
}

void CpufreqFiles::set_kernel_limit(const CpuSet& cpus, std::optional<Frequency> limit) {
  for (Policy& policy : policies_) {
    if (!policy.cpus.intersects(cpus)) continue;
    policy.kernel_limit = limit;
    enforce(policy);
  }
}

void CpufreqFiles::refuse_writes(const CpuSet& cpus, bool refuse) {
  for (Policy& policy : policies_) {
    if (policy.cpus.intersects(cpus)) policy.refuses_writes = refuse;
  }
}

void CpufreqFiles::throttle(const CpuSet& cpus, std::optional<Frequency> limit) {
  for (Policy& policy : policies_) {
    if (policy.cpus.intersects(cpus)) policy.throttle = limit;
    enforce(policy);
  }
}

void CpufreqFiles::ignore_limits(bool ignore) {
  ignoring_ = ignore;
  for (Policy& policy : policies_) enforce(policy);
}

void CpufreqFiles::set_driver(std::string name) {
  driver_ = std::move(name);
  for (Policy& policy : policies_) {
    policy.request = limits_.front();
    enforce(policy);
  }
}

}  // namespace ecos::sim
