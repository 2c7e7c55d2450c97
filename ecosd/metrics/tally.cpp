#include "ecos/ecosd/metrics/tally.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace ecos {
namespace {

constexpr std::array<double, 7> duration_bounds{
    0.001, 0.003, 0.01, 0.03, 0.1, 0.3, std::numeric_limits<double>::infinity()};

std::string socket_label(std::optional<std::size_t> socket) { return socket ? std::to_string(*socket) : "all"; }

}  // namespace

void Tally::LimitWindow::add(const TickView& tick, std::optional<std::size_t> domain) {
  if (!domain) return;
  const Frequency baseline = tick.node.clocks.domains()[*domain].baseline;
  const double elapsed = tick.sample.elapsed.count();
  cap_hertz_seconds += tick.ran_under[*domain].cap.value_or(baseline).si() * elapsed;
  baseline_hertz_seconds += baseline.si() * elapsed;
  seconds += elapsed;
}

void Tally::LimitWindow::write(MetricPage& page, std::string_view cap, std::string_view baseline,
                               const std::string& socket) const {
  if (seconds <= 0) return;
  page.add(cap, {socket}, std::round(cap_hertz_seconds / seconds));
  page.add(baseline, {socket}, std::round(baseline_hertz_seconds / seconds));
}

void Tally::count(const TickView& tick) {
  const Node& node = tick.node;
  totals_.resize(std::max(totals_.size(), tick.sample.socket_power.size()));
  windows_.resize(totals_.size());
  thread_windows_.resize(tick.sample.threads.size());
  meter_windows_.resize(node.counters.meters().readings().size(), {.whole = window_length_ == Seconds()});
  ticks_missed_ += ticks_ > 0 ? std::max(std::round(tick.sample.weight) - 1 - rested_, 0.0) : 0;
  rested_ = 0;
  ++ticks_;
  window_length_ += tick.sample.elapsed;
  estimating_ = tick.decision.effects.known;
  for (const Prospect& prospect : tick.decision.effects.prospects) prospect_.add(prospect);
  if (const auto power = tick.decision.power_limit.power) {
    whole_energy_ += *power * tick.sample.elapsed;
    whole_metered_ += tick.sample.elapsed;
  }

  for (const Core& core : node.topology.cores) {
    for (const Cpu cpu : core.cpus) count_thread(tick, cpu, core.socket);
    const auto domain = node.domain_of[core.cpus.front()];
    if (domain && node.clocks.domains()[*domain].cpus.front() == core.cpus.front() &&
        node.clocks.in_force()[*domain].cap != tick.ran_under[*domain].cap) {
      ++totals_[core.socket].transitions;
    }
  }
  const auto& ratios = tick.decision.effects.uncapped_energy_ratio;
  auto window = meter_windows_.begin();
  for (const EnergyReading& reading : node.counters.meters().readings()) {
    window->whole = window->whole && reading.up;
    ++window;
    if (reading.socket && *reading.socket < ratios.size()) {
      totals_[*reading.socket].uncapped_energy += reading.added * ratios[*reading.socket].value_or(1);
    }
  }
}

void Tally::count_thread(const TickView& tick, Cpu cpu, std::size_t socket) {
  const Seconds elapsed = tick.sample.elapsed;
  SocketWindow& window = windows_[socket];
  window.core.add(tick, tick.node.domain_of[cpu]);
  window.uncore.add(tick, tick.node.uncore_of[cpu]);
  const ThreadSample& thread = tick.sample.threads[cpu];
  if (!thread.active(elapsed)) return;
  window.running += thread;
  thread_windows_[cpu] += thread;
  SocketTotals& totals = totals_[socket];
  const double budget = tick.constraints[cpu].max_slowdown.value_or(tick.site_budget);
  totals.active += elapsed;
  if (tick.capped(cpu)) totals.capped += elapsed;
  if (tick.uncore_cap_of(cpu)) totals.uncore_capped += elapsed;
  if (thread.stall_ratio() >= memory_bound_stall_ratio) totals.memory_bound += elapsed;
  totals.lost += elapsed * std::max(tick.decision.effects.time_lost[cpu], 0.0);
  totals.allowed += elapsed * budget / (1 + budget);
}

void Tally::count_duration(Seconds duration) {
  duration_sum_ += duration;
  ++duration_counts_.at(
      static_cast<std::size_t>(std::ranges::lower_bound(duration_bounds, duration.count()) - duration_bounds.begin()));
}

void Tally::write(MetricPage& page, const Node& node, const DaemonConfig& config) {
  estimating_ = estimating_ && config.mode != Mode::observe;
  if (config.mode == Mode::survey) write_survey(page);
  write_energy(page, node);
  // A meter that answered for a moment must not give that moment's power away.
  whole_power_ = whole_metered_ > window_length_ / 2 ? std::optional(whole_energy_ / whole_metered_) : std::nullopt;
  if (whole_power_) page.add("ecos_power_watts", {}, whole_power_->si());
  write_sockets(page, node);
  if (config.metrics.per_thread) write_threads(page, node);
  write_loop(page);
  std::ranges::fill(windows_, SocketWindow{});
  std::ranges::fill(thread_windows_, ThreadSample{});
  window_length_ = whole_metered_ = {};
  whole_energy_ = {};
}

void Tally::write_energy(MetricPage& page, const Node& node) {
  meter_windows_.resize(node.counters.meters().readings().size());
  auto window = meter_windows_.begin();
  // The total and the gaps, by domain and socket.
  std::map<std::pair<EnergyDomain, std::string>, std::pair<std::optional<double>, double>> series;
  for (const EnergyReading& reading : node.counters.meters().readings()) {
    auto& [total, gaps] = series[{reading.domain, socket_label(reading.socket)}];
    gaps += static_cast<double>(reading.gaps);
    // A meter that has never been read has no total, which is not the same as zero.
    if (reading.up || reading.total.si() > 0) {
      total = total.value_or(0) + reading.total.si();
      if (!reading.card.empty()) page.add("ecos_gpu_energy_joules_total", {reading.card}, reading.total.si());
    }
    const bool measured =
        window->whole && window->gaps == reading.gaps && reading.total > window->start && window_length_.count() > 0;
    *window = {reading.total, reading.gaps, reading.up,
               measured ? std::optional((reading.total - window->start) / window_length_) : std::nullopt};
    ++window;
  }
  for (const auto& [labels, sums] : series) {
    const std::string domain(energy_domain_names.of(labels.first));
    page.add("ecos_energy_joules_total", {domain, labels.second}, sums.first);
    page.add("ecos_energy_gaps_total", {domain, labels.second}, sums.second);
  }
}

void Tally::write_survey(MetricPage& page) {
  for (std::size_t i = 0; i < survey_budgets.size(); ++i) {
    published_saving_[i] = std::max(published_saving_[i], prospect_.saved[i]);
    if (prospect_.covered > Seconds())
      page.add("ecos_survey_saving_joules_total", {std::string(survey_budget_names[i])}, published_saving_[i].si());
  }
}

void Tally::write_sockets(MetricPage& page, const Node& node) const {
  for (std::size_t socket = 0; socket < totals_.size(); ++socket) {
    if (std::ranges::find(node.topology.cores, socket, &Core::socket) == node.topology.cores.end()) continue;
    const std::string label = std::to_string(socket);
    const SocketWindow& window = windows_[socket];
    const SocketTotals& totals = totals_[socket];
    if (window.running.valid) {
      page.add("ecos_stall_ratio", {label}, window.running.stall_ratio());
      page.add("ecos_clock_hertz", {label}, window.running.clock().si());
    }
    window.core.write(page, "ecos_cap_hertz", "ecos_baseline_hertz", label);
    window.uncore.write(page, "ecos_uncore_cap_hertz", "ecos_uncore_baseline_hertz", label);
    page.add("ecos_cap_transitions_total", {label}, static_cast<double>(totals.transitions));
    if (!node.counters.counting() && totals.active.count() == 0) continue;
    page.add("ecos_active_seconds_total", {label}, totals.active.count());
    page.add("ecos_capped_seconds_total", {label}, totals.capped.count());
    if (node.clocks.has(Knob::uncore))
      page.add("ecos_uncore_capped_seconds_total", {label}, totals.uncore_capped.count());
    page.add("ecos_memory_bound_seconds_total", {label}, totals.memory_bound.count());
    if (!estimating_) continue;
    page.add("ecos_estimated_lost_seconds_total", {label}, totals.lost.count());
    page.add("ecos_allowed_lost_seconds_total", {label}, totals.allowed.count());
    if (totals.uncapped_energy.si() > 0)
      page.add("ecos_estimated_uncapped_joules_total", {label}, totals.uncapped_energy.si());
  }
}

void Tally::write_threads(MetricPage& page, const Node& node) const {
  for (Cpu cpu = 0; cpu < node.domain_of.size(); ++cpu) {
    const std::string label = std::to_string(cpu);
    if (cpu < thread_windows_.size() && thread_windows_[cpu].valid) {
      page.add("ecos_thread_stall_ratio", {label}, thread_windows_[cpu].stall_ratio());
      page.add("ecos_thread_clock_hertz", {label}, thread_windows_[cpu].clock().si());
    }
    if (const auto domain = node.domain_of[cpu]) {
      page.add("ecos_thread_cap_hertz", {label},
               node.clocks.in_force()[*domain].cap.value_or(node.clocks.domains()[*domain].baseline).si());
    }
  }
}

void Tally::write_loop(MetricPage& page) const {
  prometheus::ClientMetric::Histogram histogram{.sample_sum = duration_sum_.count()};
  for (std::size_t i = 0; i < duration_bounds.size(); ++i) {
    histogram.sample_count += duration_counts_.at(i);
    histogram.bucket.push_back({histogram.sample_count, duration_bounds.at(i)});
  }
  page.add_histogram("ecos_tick_duration_seconds", std::move(histogram));
  page.add("ecos_ticks_missed_total", {}, ticks_missed_);
}

std::optional<Power> Tally::power(const Node& node, EnergyDomain domain, std::optional<std::size_t> socket) const {
  const auto readings = node.counters.meters().readings();
  for (std::size_t i = 0; i < meter_windows_.size(); ++i) {
    if (readings[i].domain == domain && readings[i].socket == socket) return meter_windows_[i].mean;
  }
  return std::nullopt;
}

}  // namespace ecos
