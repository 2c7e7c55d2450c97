#include "ecos/broker/slurm/survey.hpp"

#include "ecos/broker/slurm/batch.hpp"

namespace ecos::broker::slurm {
namespace {

constexpr std::string_view survey_script = R"(export TZ=UTC SLURM_TIME_FORMAT=standard
ask scontrol -a -o show node && ask scontrol -a -o show partition || exit
ask scontrol -o show partition
ask scontrol -o show reservation
ask squeue -a -r -h -t PENDING,RUNNING,CONFIGURING -o "$1"
ask scontrol show config
ask scontrol show federation 2>/dev/null
ask timeout 3 sacctmgr -nP show qos format=name,flags 2>/dev/null
ask sbatch --help 2>/dev/null
ask id -un 2>/dev/null
cd 2>/dev/null || cd /
ask pwd
)";

struct SurveyAnswers {
  Answer nodes, partitions, visible, reservations, queue, config, federation, qos, help, user, home;
};

/// The scheduler leaves out others' jobs without a word.
bool hides_others(const Survey& found) {
  return found.settings.private_jobs &&
         std::ranges::all_of(*found.queue, [&](const QueueJob& job) { return job.user == found.user; });
}

}  // namespace

Settings read_settings(std::string_view text) {
  Settings settings;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view key = trim(line.substr(0, line.find('=')));
    const std::string_view value = trim(line.substr(line.find('=') + 1));
    const auto has = [lower = lower_case(value)](std::string_view part) {
      return lower.find(part) != std::string::npos;
    };
    if (key == "ClusterName") settings.cluster = value;
    if (key == "AccountingStorageType") settings.has_accounting = has("slurmdbd");
    if (key == "PrivateData") settings.private_jobs = has("job");
    if (key == "SelectType") settings.whole_nodes = has("linear");
    if (key == "SelectTypeParameters") settings.one_task_per_core = has("one_task_per_core");
    if (key == "MaxStepCount") settings.most_steps = to_integer(value).value_or(settings.most_steps);
    if (key == "MaxMemPerCPU") settings.most_mib_a_cpu = to_integer(value).value_or(0);
    if (key == "PlugStackConfig" && value.starts_with('/')) settings.plugstack = value;
    if (key == "SLURM_CONF" && settings.plugstack.empty())
      settings.plugstack = fmt::format("{}/plugstack.conf", value.substr(0, value.rfind('/')));
  }
  return settings;
}

Seconds Survey::wait_for_reservations(const Words& names, Seconds now) const {
  std::optional<Seconds> first;
  for (const Reservation& each : reservations ? std::span(*reservations) : std::span<const Reservation>()) {
    if (std::ranges::count(names, each.name) > 0) first = std::min(each.from, first.value_or(each.from));
  }
  return std::max(first.value_or(now) - now, Seconds(0));
}

Result<Survey> survey(const Shell& shell, Seconds now, std::vector<std::string>& warnings) {
  const Reply reply =
      ECOS_TRY(shell.run(in_sh(fmt::format("{}{}", batch_start, survey_script), {std::string(queue_format)})));
  const std::vector<Answer> all = split_answers(reply.out);
  if (reply.status != 0 || all.size() != 11) return fail("its Slurm fails: {}", reply.complaint());
  const SurveyAnswers of{all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7], all[8], all[9], all[10]};
  Survey found{.settings = read_settings(of.config.output()),
               .nodes = read_nodes(of.nodes.text),
               .partitions = read_partitions(of.partitions.text),
               .user = std::string(trim(of.user.output())),
               .home = std::string(trim(of.home.text))};
  if (found.nodes.empty()) return fail("scontrol shows no nodes");
  found.settings.federated = trim(of.federation.output()).starts_with("Federation:");
  const std::vector<Partition> visible = read_partitions(of.visible.text);
  for (Partition& partition : found.partitions) {
    partition.restricted = partition.restricted || std::ranges::count(visible, partition.name, &Partition::name) == 0;
    if (partition.most_mib_a_cpu == 0 && partition.most_mib_a_node == 0)
      partition.most_mib_a_cpu = found.settings.most_mib_a_cpu;
    partition.exclusive = partition.exclusive || found.settings.whole_nodes;
  }
  for (const std::string_view line : words(of.qos.output(), "\n")) {
    if (line.find("PartitionTimeLimit") != std::string_view::npos ||
        line.find("PartitionMaxNodes") != std::string_view::npos)
      found.overriding_qos.emplace(line.substr(0, line.find('|')));
  }
  if (of.help.status == 0) found.has_plugin = of.help.text.find("--ecos-tag") != std::string_view::npos;

  if (of.reservations.status == 0) found.reservations = read_reservations(of.reservations.text, now, warnings);
  if (!found.reservations) warnings.push_back("its maintenance is unknown, since scontrol fails: " + reply.complaint());
  if (of.queue.status == 0) found.queue = read_queue(of.queue.text, now, warnings);
  if (!found.queue) warnings.push_back("its queue is unknown, since squeue fails: " + reply.complaint());
  if (found.queue && hides_others(found)) found.queue.reset();
  return found;
}

std::string shared_records_of_plugin(const Settings& settings) {
  constexpr std::string_view script = R"(cd "${1%/*}" || exit
cat "$1" $(sed -n 's/^[[:space:]]*include[[:space:]]*//p' "$1") |
  sed -n 's/#.*//; /spank_ecos/s/.*[[:space:]]shared_records=\([^[:space:]]*\).*/\1/p' | head -n 1)";
  return settings.plugstack.empty() ? ""
                                    : std::string(trim(Shell().output_of(script, {settings.plugstack}).value_or("")));
}

}  // namespace ecos::broker::slurm
