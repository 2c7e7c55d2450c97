#include "ecos/base/json.hpp"
#include "ecos/broker/history/sacct_formats.hpp"

namespace ecos::broker {
namespace {

const Json& member_of(const Json& json, const char* key) {
  static const Json missing;
  return json.is_object() && json.contains(key) ? json.at(key) : missing;
}

/// From Slurm 23.02 on, a number may come as {"set": true, "infinite": false, "number": 5}.
std::optional<double> sacct_json_number(const Json& json) {
  if (json.is_number())
    return json.get<double>() >= 0 && json.get<double>() < 1e15 ? std::optional(json.get<double>()) : std::nullopt;
  if (member_of(json, "set") != true || member_of(json, "infinite") == true) return std::nullopt;
  return sacct_json_number(member_of(json, "number"));
}

/// From 23.11 on, a state is a list of flags.
std::string sacct_json_text(const Json& json) {
  if (json.is_array() && !json.empty()) return sacct_json_text(json.front());
  return json.is_string() ? json.get<std::string>() : "";
}

std::optional<double> allocated_resource(const Json& job, const char* type) {
  for (const Json& each : member_of(member_of(job, "tres"), "allocated")) {
    if (member_of(each, "type") == type) return sacct_json_number(member_of(each, "count"));
  }
  return std::nullopt;
}

Result<SacctJob> sacct_json_job(const Json& json) {
  const auto text = [&](const char* key) { return sacct_json_text(member_of(json, key)); };
  const auto time = [&](const char* key) {
    const auto number = sacct_json_number(member_of(member_of(json, "time"), key));
    return number > 0 ? std::optional(Seconds(*number)) : std::nullopt;
  };
  const auto id = sacct_json_number(member_of(json, "job_id"));
  if (!id) return bad_input("it has no job_id");
  const auto requested = sacct_json_number(member_of(member_of(json, "required"), "CPUs"));
  SacctJob job{.queue = {std::to_string(std::llround(*id)), text("user"), text("partition"),
                         std::llround(allocated_resource(json, "cpu").value_or(requested.value_or(0))),
                         time("limit").value_or(Seconds()) * 60, time("submission").value_or(Seconds()), time("start"),
                         time("end")},
               .cluster = text("cluster"),
               .name = text("name"),
               .state = sacct_json_text(member_of(member_of(json, "state"), "current")),
               .node_list = text("nodes"),
               .nodes = std::llround(sacct_json_number(member_of(json, "allocation_nodes")).value_or(0)),
               .elapsed = time("elapsed"),
               .energy = sacct_energy(allocated_resource(json, "energy"))};
  ECOS_TRY(settle_sacct_job(job));
  return job;
}

}  // namespace

Result<> parse_sacct_json(std::string_view text, const SacctSink& sink) {
  const Json json = parse_json(text);
  const Json& jobs = member_of(json, "jobs");
  if (!jobs.is_array()) return bad_input("{}: not the whole output of sacct --json, nor ECOS job records", sink.name);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Result<SacctJob> job = sacct_json_job(jobs[i]);
    if (job) sink.visit(*job);
    if (!job) sink.complain(fmt::format("{}: jobs[{}]: {}", sink.name, i, job.error().message));
  }
  return {};
}

}  // namespace ecos::broker
