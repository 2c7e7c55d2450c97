#include <algorithm>
#include <future>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/sites/fill.hpp"
#include "ecos/broker/sites/remote.hpp"

namespace ecos::broker {
namespace {

constexpr std::string_view survey_divider = "\n== ecos-broker ";

/// Runs a script of ours with Slurm's times in one zone and format, whatever the user's profile sets.
Result<SiteReply> run_slurm_script(const SiteState& state, const std::string& script,
                                   const std::vector<std::string>& arguments) {
  std::vector<std::string> command{"env", "TZ=UTC", "SLURM_TIME_FORMAT=standard", "sh", "-c", script, "sh"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_at_site(state, command, "", state.timeout);
}

/// One login asks everything. Each answer ends with a divider and the command's exit status.
std::string survey_script() {
  return fmt::format(
      "unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_USERS SQUEUE_FORMAT2\n"
      "ask() {{ \"$@\"; status=$?; printf '{}%s\\n' $status; return $status; }}\n"
      "ask scontrol -o show node && ask scontrol -o show partition || exit\n"
      "ask scontrol -o show reservation\n"
      "ask squeue -a -r -h -t PENDING,RUNNING,CONFIGURING -o '{}'\n"
      "ask scontrol show config\n"
      "exit 0\n",
      survey_divider, scontrol::queue_format);
}

/// Each command's output; nothing for one that failed.
std::vector<std::optional<std::string_view>> survey_answers(std::string_view out) {
  std::vector<std::optional<std::string_view>> answers;
  for (auto end = out.find(survey_divider); end != std::string_view::npos; end = out.find(survey_divider)) {
    const std::string_view text = out.substr(0, end);
    out.remove_prefix(end + survey_divider.size());
    answers.push_back(out.starts_with('0') ? std::optional(text) : std::nullopt);
    out.remove_prefix(std::min(out.find('\n'), out.size()));
  }
  return answers;
}

void check_cluster_name(const SiteState& state, std::string_view config, std::vector<std::string>& warnings) {
  for (const std::string_view line : split(config, '\n')) {
    const std::vector<std::string_view> parts = words(line);
    if (parts.size() != 3 || parts[0] != "ClusterName" || parts[2] == state.cluster) continue;
    warnings.push_back(fmt::format("Slurm calls this cluster {0}; set \"cluster: {0}\", so that its records are found",
                                   printable(parts[2])));
  }
}

void check_downtime_types(const SiteState& state, std::vector<std::string>& warnings) {
  for (const criteria::Downtime& downtime : state.site.downtimes) {
    for (const std::string& name : downtime.node_types) {
      if (state.details.contains(name)) continue;
      warnings.push_back(fmt::format("a downtime names {}, which is none of its node types", quote(name)));
    }
  }
}

Result<> survey_slurm(SiteState& state, Seconds now, std::vector<std::string>& warnings) {
  const SiteReply reply = ECOS_TRY(run_slurm_script(state, survey_script(), {}));
  const auto answers = survey_answers(reply.out);
  if (reply.status != 0 || answers.size() != 5) return fail("its Slurm fails: {}", reply.complaint());
  state.nodes = scontrol::read_nodes(answers[0].value_or(""));
  if (state.nodes.empty()) return fail("scontrol shows no nodes");
  fill_node_types(state, scontrol::read_partitions(answers[1].value_or("")), warnings);
  if (state.site.node_types.empty()) return fail("scontrol shows no partition with nodes that is open to this user");
  check_downtime_types(state, warnings);

  const auto reservations = scontrol::read_reservations(answers[2].value_or(""), now, warnings);
  fill_availability(state, reservations, now);
  if (answers[2]) state.reservations = reservations.size();
  if (!answers[2]) warnings.push_back("its maintenance is unknown, since scontrol fails: " + reply.complaint());
  if (answers[3]) state.queue = scontrol::read_queue(*answers[3], now, warnings);
  if (!answers[3]) warnings.push_back("its queue is unknown, since squeue fails: " + reply.complaint());
  check_cluster_name(state, answers[4].value_or(""), warnings);
  return {};
}

std::vector<std::string> survey_one_site(SiteState& state, Seconds now) {
  std::vector<std::string> warnings;
  if (const Result<> asked = state.slurm ? survey_slurm(state, now, warnings) : Result<>(); !asked) {
    state.site.unavailable = asked.error().message;
    return {fmt::format("{} is left out: {}", printable(state.site.name), state.site.unavailable)};
  }
  if (const Result<> asked = state.prometheus.empty() ? Result<>() : fill_busy_power(state); !asked) {
    warnings.push_back(fmt::format("no power from its Prometheus: {}; check the address", asked.error().message));
  }
  for (std::string& warning : warnings) warning = fmt::format("{}: {}", printable(state.site.name), warning);
  return warnings;
}

}  // namespace

std::vector<std::string> survey_sites(std::vector<SiteState>& sites, Seconds now) {
  std::vector<std::future<std::vector<std::string>>> surveys;
  for (SiteState& state : sites) {
    if (!state.slurm && state.prometheus.empty()) continue;
    surveys.push_back(std::async(std::launch::async, survey_one_site, std::ref(state), now));
  }
  std::vector<std::string> warnings;
  for (auto& survey : surveys) std::ranges::move(survey.get(), std::back_inserter(warnings));
  return warnings;
}

std::optional<Seconds> test_only_wait(const SiteState& site, const criteria::Request& request) {
  if (!site.slurm || !site.site.unavailable.empty()) return std::nullopt;
  std::vector<std::string> options = site.sbatch_target(request.type);
  if (request.nodes > 0) options.push_back(fmt::format("--nodes={}", request.nodes));
  if (request.cores > 0) options.push_back(fmt::format("--ntasks={}", request.cores));
  if (request.limit > Seconds(0))
    options.push_back(fmt::format("--time={:.0f}", std::ceil(request.limit.count() / 60)));
  // The site's own clock, which may differ from ours.
  const auto reply = run_slurm_script(site, R"(sbatch --test-only --wrap=true "$@" >&2 && date +%s)", options);
  if (!reply || reply->status != 0) return std::nullopt;
  constexpr std::string_view phrase = " to start at ";
  const std::size_t found = reply->err.find(phrase);
  if (found == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(reply->err).substr(found + phrase.size());
  const Result<Seconds> start = parse_date(rest.substr(0, rest.find_first_of(" \n")));
  const auto now = to_number(reply->out);
  if (!start || !now) return std::nullopt;
  return std::max(Seconds(0), *start - Seconds(*now));
}

}  // namespace ecos::broker
