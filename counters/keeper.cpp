#include "ecos/counters/keeper.hpp"

#include <algorithm>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/counters/likwid/likwid_source.hpp"
#include "ecos/counters/perf/perf_source.hpp"

namespace ecos {
namespace {

constexpr Seconds longest_delay{30};
constexpr Seconds first_reopening_delay{0.1};
constexpr Seconds tool_search_period{1};
constexpr std::int64_t first_patience = 30;

}  // namespace

SourceKeeper::SourceKeeper(CpuSet cpus, CpuIdentity identity, const CounterSettings& settings)
    : cpus_(std::move(cpus)), identity_(std::move(identity)), settings_(settings) {
  restart();
  choose();
  open_first();
}

void SourceKeeper::reconfigure(CpuSet cpus, const CounterSettings& settings) {
  if (cpus == cpus_ && settings == settings_ && source_) return;
  cpus_ = std::move(cpus);
  settings_ = settings;
  restart();
}

void SourceKeeper::lend(bool lent) {
  if (std::exchange(lent_, lent) != lent) restart();
}

void SourceKeeper::restart() {
  source_.reset();
  fault_.reset();
  choice_ = {};
  next_attempt_ = steady_now();
  silent_samples_ = 0;
  patience_ = first_patience;
}

void SourceKeeper::choose() {
  events_ = events_for(identity_, settings_);
  if (events_) choice_ = choose_sources(cpus_, identity_, *events_, settings_.source, false);
}

void SourceKeeper::open_first() {
  fault_.reset();
  while (!source_ && !choice_.order.empty()) {
    const bool likwid = choice_.order.front() == CounterChoice::likwid;
    // The kernel would program its events over the tool's.
    if (!likwid && wait_for_tool()) return;
    auto opened = likwid ? LikwidSource::open(cpus_, identity_, *events_, settings_.source == CounterChoice::automatic)
                         : PerfSource::open(countable_cpus(cpus_, *events_), perf_events_for(identity_, *events_));
    if (opened) source_ = std::move(*opened);
    if (!opened) drop_first(opened.error().message);
  }
  if (source_ || off()) return;
  fault_ = events_ ? no_counter_source(choice_.reason()) : no_stall_event(identity_);
  next_attempt_ = after(steady_now(), longest_delay);
}

void SourceKeeper::drop_first(const std::string& cause) {
  source_.reset();
  (choice_.order.front() == CounterChoice::likwid ? choice_.likwid_obstacle : choice_.perf_obstacle) = cause;
  choice_.order.erase(choice_.order.begin());
}

bool SourceKeeper::wait_for_tool() {
  if (!likwid_tool_runs()) return false;
  fault_ = counters_taken("one of LIKWID's tools is counting");
  next_attempt_ = after(steady_now(), tool_search_period);
  return true;
}

/// Closing perf's events writes to their registers, so a spoilt source is kept while those are a tool's.
void SourceKeeper::replace_spoilt() {
  if (steady_now() < next_attempt_ || wait_for_tool()) return;
  source_.reset();
  reopening_delay_ = std::clamp(reopening_delay_ * 2, first_reopening_delay, longest_delay);
  next_attempt_ = after(steady_now(), reopening_delay_);
}

void SourceKeeper::read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime deadline) {
  if (lent_ || off()) return;
  if (!source_ && steady_now() >= next_attempt_) {
    if (choice_.order.empty()) choose();
    open_first();
  }
  if (!source_) return;
  if (source_->state() != SourceState::spoilt) fault_ = source_->read(threads, elapsed, deadline);
  if (source_->state() == SourceState::spoilt) {
    replace_spoilt();
  } else if (source_->state() == SourceState::unusable) {
    drop_first(fault_->message);
    open_first();
  }
}

void SourceKeeper::judge(bool counted) {
  if (counted) reopening_delay_ = {};
  silent_samples_ = counted || stepped_aside() || starting() ? 0 : silent_samples_ + 1;
  if (silent_samples_ < patience_ || choice_.order.size() < 2) return;
  silent_samples_ = 0;
  patience_ *= 2;
  source_.reset();
  std::ranges::rotate(choice_.order, choice_.order.begin() + 1);
  open_first();
}

void SourceKeeper::await_start(Seconds patience) {
  const SteadyTime deadline = after(steady_now(), patience);
  std::vector<ThreadSample> unused(cpus_.back() + 1);
  while (starting() && steady_now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    read(unused, Seconds(1), deadline);
  }
}

}  // namespace ecos
