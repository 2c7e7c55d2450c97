#include <fcntl.h>

#include "ecos/base/json.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/files/files.hpp"
#include "ecos/governor/governor.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/trace.hpp"

namespace ecos::ctl {
namespace {

/// The samples are what they were: a different decision changes neither them nor the caps that they ran under.
class Replayer {
 public:
  Replayer(DaemonConfig config, bool each, bool json) : config_(std::move(config)), each_(each), json_(json) {}

  Result<> take(std::string_view text) {
    TraceLine line = ECOS_TRY(parse_trace_line(text, start_ ? &*start_ : nullptr));
    if (auto* fresh = std::get_if<TraceStart>(&line)) {
      start_ = std::move(*fresh);
      for (ClockDomain& domain : start_->domains) {
        std::erase_if(domain.steps, [&](Frequency step) {
          return domain.knob == Knob::core ? step < config_.floor : !config_.uncore;
        });
      }
      governor_.emplace(start_->topology, start_->domains, config_.governor);
    } else {
      decide(std::get<TraceTick>(line));
    }
    return {};
  }

  bool started() const { return start_.has_value(); }

  void print(std::size_t cut_lines) const {
    Json by_reason = Json::object();
    Table table({"REASON", ">DECISIONS"});
    for (std::size_t i = 0; i < reason_count; ++i) {
      if (reasons_.at(i) == 0) continue;
      by_reason[name_of(static_cast<Reason>(i))] = reasons_.at(i);
      table.add({std::string(explain(static_cast<Reason>(i))), show_percent(reasons_.at(i) / decisions_)});
    }
    const auto share = [&](double count) { return decisions_ > 0 ? std::optional(count / decisions_) : std::nullopt; };
    if (json_) {
      Json summary{{"samples", samples_},
                   {"version_1_samples", version_1_samples_},
                   {"differing_samples", differing_},
                   {"identical", differing_ == 0},
                   {"first_difference", first_difference_},
                   {"capped_share", share(capped_)},
                   {"recorded_capped_share", share(recorded_capped_)},
                   {"reasons", by_reason},
                   {"cut_lines", cut_lines}};
      if (each_) summary["decisions"] = listed_;
      print_json(summary);
      return;
    }
    fmt::print("{} samples through policy {}: {} of the decisions cap, against {} as recorded.\n", samples_,
               config_.governor.survey ? "survey" : policy_names.of(config_.governor.policy),
               show_percent(share(capped_)), show_percent(share(recorded_capped_)));
    if (differing_ == 0) fmt::print("Every decision is identical to the recorded one.\n");
    if (differing_ > 0) fmt::print("{} samples differ, the first being number {}.\n", differing_, *first_difference_);
    if (differing_ > 0 && version_1_samples_ > 0 && config_.governor.policy == PolicyKind::budget) {
      fmt::print(
          "An earlier release recorded {} of the samples. It counted no flops, and its policy budget was not this one, "
          "so the same config can decide differently.\n",
          version_1_samples_);
    }
    if (cut_lines > 0) fmt::print("{} lines that a crash cut off were skipped.\n", cut_lines);
    fmt::print("\n{}", table.to_string());
  }

 private:
  void decide(TraceTick& tick) {
    std::vector<Constraint> constraints(tick.sample.threads.size());
    for (const TraceConstraint& recorded : tick.constraints) {
      Constraint constraint{reason_named(recorded.hold), recorded.max_slowdown, recorded.job, recorded.nodes,
                            recorded.gpus};
      // The mode comes from the config, so that a trace taken while observing shows what control would have begun.
      if (constraint.hold == Reason::observing) {
        constraint.hold.reset();
        for (CapInForce& state : tick.in_force) state.writable = true;
      }
      for (const Cpu cpu : recorded.cpus) constraints[cpu] = constraint;
    }
    for (Constraint& constraint : constraints) {
      if (config_.mode == Mode::observe) constraint.hold = Reason::observing;
    }
    const auto limit = config_.mode == Mode::observe ? std::nullopt : tick.power_limit;
    const Decision& decision = governor_->decide(tick.sample, tick.in_force, constraints, limit);
    ++samples_;
    if (start_->version == 1) ++version_1_samples_;
    if (decision.caps != tick.caps && differing_++ == 0) first_difference_ = samples_;
    std::string line = fmt::format("{}:", samples_);
    for (std::size_t domain = 0; domain < decision.caps.size(); ++domain) {
      ++decisions_;
      ++reasons_.at(static_cast<std::size_t>(decision.reasons[domain]));
      if (decision.caps[domain]) ++capped_;
      if (tick.caps[domain]) ++recorded_capped_;
      if (each_) line += decision.caps[domain] ? fmt::format(" {:.2f}", in_gigahertz(*decision.caps[domain])) : "    -";
    }
    if (each_ && json_) listed_.push_back({{"index", tick.sample.index}, {"caps_hz", decision.caps}});
    if (each_ && !json_) fmt::print("{}\n", line);
  }

  DaemonConfig config_;
  bool each_;
  bool json_;
  std::optional<TraceStart> start_;
  std::optional<Governor> governor_;
  std::size_t samples_ = 0;
  std::size_t version_1_samples_ = 0;
  std::size_t differing_ = 0;
  std::optional<std::size_t> first_difference_;
  double decisions_ = 0;
  double capped_ = 0;
  double recorded_capped_ = 0;
  std::array<double, reason_count> reasons_{};
  Json listed_ = Json::array();
};

}  // namespace

Result<int> replay(const Common& common, const std::string& trace, bool each) {
  Replayer replayer(ECOS_TRY(load_daemon_config(common.config_file)), each, common.json);
  const Fd file = ECOS_TRY(as_input(open_file(trace, O_RDONLY)));
  // A line that a crash cut off is the last of its run. Any other bad line is damage.
  Result<> pending;
  std::size_t cut_lines = 0;
  ECOS_TRY(for_each_line(
      file, longest_trace_line, [&](std::string_view line, std::size_t number, bool /*whole*/) -> Result<> {
        if (trim(line).empty()) return {};
        if (!pending && line.find("\"ecos-trace\"") == std::string_view::npos) return pending;
        pending = at(fmt::format("{}:{}", printable(trace), number), replayer.take(line));
        if (pending) return {};
        ++cut_lines;
        return replayer.started() && line.size() <= longest_trace_line && parse_json(line).is_null() ? Result<>()
                                                                                                     : pending;
      }));
  if (!replayer.started())
    return bad_input("{}: empty; record a trace with trace.file in the config", printable(trace));
  replayer.print(cut_lines);
  return 0;
}

}  // namespace ecos::ctl
