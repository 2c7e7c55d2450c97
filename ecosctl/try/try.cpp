#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "ecos/clocks/journal.hpp"
#include "ecos/ecosctl/check/description.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/ecosctl/try/proofs.hpp"

namespace ecos::ctl {
namespace {

Json stage_json(const Stage& stage) {
  if (stage.counts.empty()) return nullptr;
  Json counts = Json::array();
  for (const ThreadSample& each : stage.counts) {
    counts.push_back(each.valid
                         ? Json{each.cycles, each.stall_cycles, each.instructions, each.misses, each.busy, each.flops}
                         : Json());
  }
  return {{"operations_per_s", stage.operations}, {"counts_per_s", counts}, {"power_w", stage.power}};
}

/// Texts that can hold a path are left out, since a path can hold a user's name.
Json machine_json(const Survey& survey, const DaemonConfig& config) {
  Json machine = describe_as_json(survey, assess(survey, config), config);
  machine.erase("counters_reason");
  for (Json& finding : machine["findings"]) finding = Json(finding["id"]);
  return machine;
}

Json result_json(const Experiment& experiment, const std::vector<Proof>& proofs, Json machine) {
  utsname system{};
  ::uname(&system);
  Json json{{"format", "ecos-try"},
            {"version", 1},
            {"ecos", version()},
            {"linux", static_cast<const char*>(system.release)},
            {"machine", std::move(machine)},
            {"passed", std::ranges::count(proofs, Outcome::failed, &Proof::outcome) == 0},
            {"cap_delay_s", experiment.cap_delay},
            {"faults", experiment.faults}};
  for (const Proof& proof : proofs) {
    json["proofs"].push_back({{"id", proof.id},
                              {"outcome", outcome_names.of(proof.outcome)},
                              {"detail", proof.detail},
                              {"remedy", proof.remedy}});
  }
  json["stages"]["idle"] = stage_json(experiment.idle);
  for (const auto& [name, stages] : {std::pair("add", &experiment.add), std::pair("chase", &experiment.chase)}) {
    json["stages"][name] = {{"before", stage_json(stages->before)},
                            {"capped", stage_json(stages->capped)},
                            {"after", stage_json(stages->after)}};
  }
  return json;
}

void print_proofs(const std::vector<Proof>& proofs, const std::string& file) {
  for (const Proof& proof : proofs) {
    fmt::print("{:<8} {:<16} {}\n", outcome_names.of(proof.outcome), proof.id, proof.detail);
    if (proof.outcome == Outcome::failed) fmt::print("{:<25} remedy: {}\n", "", proof.remedy);
  }
  fmt::print("\n{} of {} proofs failed. {} holds all figures, and no host or user name.\n",
             std::ranges::count(proofs, Outcome::failed, &Proof::outcome), proofs.size(), printable(file));
}

Result<> check_writable(const std::string& file) {
  const std::filesystem::path path = std::filesystem::absolute(file);
  if (std::filesystem::is_directory(path)) return bad_input("--output: {} is a folder; name a file", quote(file));
  if (::access(path.parent_path().c_str(), W_OK) != 0)
    return bad_input("--output: {}: {}; name a file in a folder that can be written", quote(file), errno_text());
  return {};
}

}  // namespace

Result<int> try_machine(const Common& common, const TryOptions& options) {
  const DaemonConfig config = ECOS_TRY(load_daemon_config(common.config_file));
  ECOS_TRY(check_writable(options.output));
  if (::geteuid() != 0) return fail("setting clocks and reading counters need root; try again with sudo");
  if (daemon_runs(config.run_dir))
    return fail("ecosd is running; drain the node, and stop it first: systemctl stop ecosd");
  const Survey survey = ECOS_TRY(survey_machine(config));
  const Experiment experiment = ECOS_TRY(run_experiment(config, options.stage_length));
  for (const std::string& error : experiment.restore_errors) fmt::print(stderr, "ecosctl: {}\n", printable(error));

  const std::vector<Proof> proofs = judge(experiment, survey, config);
  const Json result = result_json(experiment, proofs, machine_json(survey, config));
  if (common.json) print_json(result);
  if (!common.json) print_proofs(proofs, options.output);
  ECOS_TRY(write_file(options.output, to_text(result, 1) + '\n'));
  return result["passed"] == true ? 0 : 1;
}

}  // namespace ecos::ctl
