#include "ecos/config/daemon_config.hpp"

#include <arpa/inet.h>

#include "ecos/config/section.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

Result<std::optional<std::string>> parse_listen(std::string_view text) {
  if (lower_case(text) == "off") return std::nullopt;
  const std::size_t colon = text.rfind(':');
  std::string host(text.substr(0, colon));
  if (host.empty()) host = "0.0.0.0";
  if (host == "localhost") host = "127.0.0.1";
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  in6_addr address{};
  const bool numeric = bracketed ? ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1
                                 : ::inet_pton(AF_INET, host.c_str(), &address) == 1;
  if (colon == std::string_view::npos || !numeric) {
    return bad_input("{} is not an address and port; write it as 127.0.0.1:9793 or [::1]:9793, or off", quote(text));
  }
  return fmt::format("{}:{}", host, ECOS_TRY(at("the port", parse_integer(text.substr(colon + 1), 0, 65535))));
}

Result<std::string> parse_run_dir(std::string_view text) {
  // A Unix socket's address holds 107 bytes.
  if (text.size() > 90) return bad_input("{} is too long to hold a socket; use at most 90 characters", quote(text));
  return absolute_path(text);
}

Result<Power> parse_platform_power(std::string_view text) {
  const Power power = ECOS_TRY(parse_power(text));
  if (power > watts(1e4)) return bad_input("{} is out of range; use a value from 0W to 10kW", quote(text));
  return power;
}

/// A tool that rewrites YAML turns a bare off into false.
Result<bool> parse_uncore(std::string_view text) { return parse_bool(text) == false ? false : uncore_names(text); }

Result<CounterChoice> parse_counters(std::string_view text) {
  return parse_bool(text) == false ? CounterChoice::off : counter_names(text);
}

void read_event(Section& events, const std::string& key, std::optional<EventCode>& target) {
  const bool given = events.has(key);
  events.section(key, [&](Section& event) {
    EventCode code;
    event.get("code", code.code, integer_in(0, 0xFFFF));
    event.get("umask", code.umask, integer_in(0, 0xFF));
    event.get("cmask", code.cmask, integer_in(0, 0xFF));
    if (event.has("code")) target = code;
    if (given && !target) event.reject("code", "is missing; give the event's number, such as 0xA3");
  });
}

void read_policy(Section& top, GovernorSettings& governor) {
  top.get("policy", governor.policy, policy_names);
  top.get("max_slowdown", governor.max_slowdown, parse_max_slowdown);
  top.get_optional("platform_power", governor.platform_power, parse_platform_power);
  top.get("assume_parallel", governor.assume_parallel, parse_bool);
  top.section("threshold", [&](Section& threshold) {
    threshold.get("enter", governor.threshold.enter, percent_in(0, 1));
    threshold.get("leave", governor.threshold.leave, percent_in(0, 1));
    threshold.get_optional("cap", governor.threshold.cap, parse_frequency);
    if (governor.threshold.leave > governor.threshold.enter) {
      threshold.reject("leave", "lies above threshold.enter; lower it, or caps would come and go every interval");
    }
  });
  top.section("fixed", [&](Section& fixed) {
    fixed.get_optional("cap", governor.fixed_cap, parse_frequency);
    fixed.get_optional("uncore_cap", governor.fixed_uncore_cap, parse_frequency);
  });
}

void read_jobs(Section& section, JobSettings& jobs) {
  section.get("default", jobs.mode, job_mode_names);
  section.get("with_gpus", jobs.with_gpus, job_mode_names);
  section.section("budget", [&](Section& budget) {
    budget.get("least", jobs.least_budget, parse_max_slowdown);
    budget.get("most", jobs.most_budget, parse_max_slowdown);
    if (jobs.least_budget > jobs.most_budget) budget.reject("least", "lies above jobs.budget.most; lower it");
  });
  section.each_named("partitions", [&](const std::string& name, Section& partition) {
    partition.get_optional("default", jobs.partitions[name].mode, job_mode_names);
    partition.get_optional("max_slowdown", jobs.partitions[name].max_slowdown, parse_max_slowdown);
  });
  section.get_optional("shared_records", jobs.shared_records, absolute_path);
  section.get("keep_months", jobs.keep_months, integer_in(1, 1200));
  section.get("private", jobs.is_private, parse_bool);
  section.get("control_group", jobs.control_group, percent_in(0, 1));
}

void read_config(Section& top, DaemonConfig& config) {
  top.get("mode", config.mode, mode_names);
  config.governor.survey = config.mode == Mode::survey;
  read_policy(top, config.governor);
  top.get("interval", config.interval, parse_interval);
  top.get("counters", config.counters.source, parse_counters);
  top.section("events", [&](Section& events) {
    read_event(events, "stalls", config.counters.stalls);
    read_event(events, "misses", config.counters.misses);
    read_event(events, "flops", config.counters.flops);
    events.get("count_flops", config.counters.count_flops, parse_bool);
  });
  top.get_optional("floor", config.floor, parse_frequency);
  top.get("uncore", config.uncore, parse_uncore);
  top.get("power_limit", config.power_limit, parse_power_limit);
  top.get_optional("node_type", config.node_type, name_text);
  top.get("timezone", config.timezone, TimeZone::named);
  top.get("run_dir", config.run_dir, parse_run_dir);
  top.get("state_dir", config.state_dir, absolute_path);
  top.section("trace", [&](Section& trace) {
    trace.get_optional("file", config.trace.file, absolute_path);
    trace.get("max_size", config.trace.max_bytes, parse_bytes);
  });
  top.section("metrics", [&](Section& metrics) {
    metrics.get("listen", config.metrics.listen, parse_listen);
    metrics.get("refresh", config.metrics.refresh, duration_in(Seconds(0.01), Seconds(3600)));
    metrics.get("per_thread", config.metrics.per_thread, parse_bool);
  });
  top.section("jobs", [&](Section& jobs) { read_jobs(jobs, config.jobs); });
}

}  // namespace

Result<Seconds> parse_interval(std::string_view text) { return parse_duration(text, Seconds(0.01), Seconds(60)); }

Result<std::optional<Power>> parse_power_limit(std::string_view text) {
  if (lower_case(trim(text)) == "none") return std::nullopt;
  const Power power = ECOS_TRY(parse_power(text));
  if (power < watts(10) || power > watts(1e5))
    return bad_input("{} is out of range; use a node's power from 10W to 100kW, or none", quote(text));
  return power;
}

Result<DaemonConfig> parse_daemon_config(std::string_view text, const std::string& name) {
  DaemonConfig config;
  ECOS_TRY(Section::read_text(text, name, [&](Section& top) { read_config(top, config); }));
  return config;
}

Result<DaemonConfig> load_daemon_config(const std::optional<std::string>& path) {
  const std::string file = path.value_or(std::string(default_config_file));
  if (!path && !exists(file)) return DaemonConfig{};
  return parse_daemon_config(ECOS_TRY(as_input(read_file(file, max_yaml_bytes))), printable(file));
}

}  // namespace ecos
