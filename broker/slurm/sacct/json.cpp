#include "ecos/base/json.hpp"

#include "ecos/base/text.hpp"
#include "ecos/broker/slurm/sacct/formats.hpp"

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

Result<> parse_sacct_json(Dump& dump, const SacctVisitor& visit, const SacctComplaint& complain) {
  constexpr int deepest = 32;
  std::size_t index = 0;
  bool in_jobs = false;
  // Each job is dropped once it has been read, and its steps are never kept.
  const auto keep = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > deepest) throw std::invalid_argument("it is nested too deeply");
    if (event == Json::parse_event_t::key) {
      const auto& key = value.get_ref<const std::string&>();
      if (depth == 1) in_jobs = key == "jobs";
      return in_jobs && key != "steps";
    }
    if (!in_jobs || depth != 2 || event != Json::parse_event_t::object_end) return true;
    const Result<SacctJob> job = sacct_json_job(value);
    if (job) visit(*job);
    if (!job) complain(fmt::format("{}: jobs[{}]: {}", dump.name(), index, job.error().message));
    ++index;
    return false;
  };
  std::string why = "it has no list of jobs";
  try {
    std::istream stream(&dump);
    const Json rest = Json::parse(stream, keep);
    if (member_of(rest, "jobs").is_array()) return dump.outcome();
  } catch (const Json::exception& error) {
    why = error.what();
  } catch (const std::invalid_argument& error) {
    why = error.what();
  }
  ECOS_TRY(dump.outcome());
  return bad_input("{}: not the whole output of sacct --json, nor ECOS job records: {}", dump.name(),
                   printable(why.substr(0, 200)));
}

}  // namespace ecos::broker
