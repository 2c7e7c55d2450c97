#include "ecos/broker/slurm/sbatch/test_only.hpp"

#include "ecos/base/time.hpp"
#include "ecos/broker/slurm/batch.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker::slurm {
namespace {

/// The options come in a file too, since together they may be longer than an argument can be. The zone stays the
/// site's, in which --begin is meant.
constexpr std::string_view trial_script = R"sh(export SLURM_TIME_FORMAT=%s
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
cat >"$folder/all" && head -c "$1" "$folder/all" >"$folder/questions" && tail -c "+$(($1 + 1))" "$folder/all" >"$folder/script" || exit
job=--wrap=true
[ ! -s "$folder/script" ] || job=$folder/script
try() { ask sbatch --test-only "$@" "$job" 2>&1; ask date '+%s %z'; }
. "$folder/questions"
)sh";

/// The word after a phrase.
std::string_view word_after(std::string_view text, std::string_view phrase) {
  const std::size_t found = text.rfind(phrase);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + phrase.size());
  return text.substr(0, text.find_first_of(" \n"));
}

Result<Trial> read_trial(const Answer& answer, std::string_view clock) {
  if (answer.status != 0) {
    Words reasons;
    for (std::string_view line : words(answer.text, "\n")) {
      for (const std::string_view start :
           {"sbatch: ", "error: ", "allocation failure: ", "Batch job submission failed: "})
        line.remove_prefix(line.starts_with(start) ? start.size() : 0);
      if (!line.starts_with("Try \"sbatch")) reasons.push_back(printable(line.substr(0, 300)));
    }
    const std::string said = reasons.empty() ? "it gives no reason" : join(reasons, "; ");
    const bool no_verdict = std::ranges::any_of(
        std::array{"Unable to contact", "Socket timed out", "temporarily", "Zero Bytes", "talking to database"},
        [&](const char* phrase) { return said.find(phrase) != std::string::npos; });
    // sbatch itself exits with 1, or with 255 for a bad option.
    if (no_verdict || (answer.status != 1 && answer.status != 255)) return fail("{}", said);
    return Trial{said};
  }
  Trial trial{.cpus = to_integer(word_after(answer.text, " using ")).value_or(0),
              .nodes = expand_hosts(word_after(answer.text, " on nodes ")).value_or(Words())};
  const auto now_and_zone = words(clock);
  const std::string start(word_after(answer.text, " to start at "));
  if (now_and_zone.size() != 2) return trial;
  const auto date = shown_date(to_integer(start) ? start : start + std::string(now_and_zone[1]), {});
  if (const auto now = to_number(now_and_zone[0]); date && now)
    trial.wait = std::max(Seconds(0), *date - Seconds(*now));
  return trial;
}

/// "500", "1500M" or "8G", in MiB. Zero if it is not given.
double memory_in(const Request& request, std::string_view option) {
  const std::string text = lower_case(request.value_of(option));
  if (const auto plain = to_number(text)) return *plain;
  return parse_with_unit(text.substr(0, text.find('b')), {{"k", 0x1p-10}, {"m", 1}, {"g", 0x1p10}, {"t", 0x1p20}}, "")
      .value_or(0);
}

}  // namespace

Result<> make_trial_true(Request& request, const Request& own, const Partition& partition, const Survey& cluster,
                         Seconds now) {
  if (const Seconds wait = cluster.wait_for_reservations(own.reservations, now);
      wait > Seconds(0) && !own.is_deferred())
    request.set("begin", fmt::format("now+{:.0f}", wait.count() + 2));
  request.exclusive = request.exclusive || partition.exclusive;
  if (const Words named = own.named_nodes(); !named.empty()) {
    std::int64_t cpus = 0;
    for (const Node& node : cluster.nodes) cpus += std::ranges::count(named, node.name) > 0 ? node.cores : 0;
    const bool more_nodes = !own.node_counts.empty() && own.node_counts.back() > std::ssize(named);
    if (more_nodes || least_cpus(own, std::ssize(named), {}, {}) > cpus) request.set("nodelist", "");
  }
  const double per_node = memory_in(own, "mem");
  const double per_cpu = memory_in(own, "mem-per-cpu");
  const std::int64_t spread =
      own.node_counts.empty() ? 1 : (own.tasks + own.node_counts.back() - 1) / own.node_counts.back();
  const auto node_cpus = static_cast<double>(std::max({own.tasks_per_node, spread, std::int64_t{1}}) *
                                             std::max<std::int64_t>(own.cpus_per_task, 1));
  if (partition.most_mib_a_node > 0 &&
      std::max(per_node, per_cpu * node_cpus) > static_cast<double>(partition.most_mib_a_node))
    return fail("the partition {} gives a job at most {} MiB a node", quote(partition.name), partition.most_mib_a_node);
  const auto most = static_cast<double>(partition.most_mib_a_cpu);
  const auto cpus_for = [&](double memory) { return std::llround(std::min(std::ceil(memory / most), 1e6)); };
  if (most > 0 && per_cpu > most) {
    request.cpus_per_task = std::max<std::int64_t>(own.cpus_per_task, 1) * cpus_for(per_cpu);
    request.set("mem-per-cpu", fmt::format("{:.0f}", std::ceil(per_cpu / static_cast<double>(cpus_for(per_cpu)))));
  } else if (most > 0 && per_node > most && cpus_for(per_node) > to_integer(own.value_of("mincpus"))) {
    request.set("mincpus", std::to_string(cpus_for(per_node)));
  }
  return {};
}

Result<std::vector<Trial>> try_jobs(const Shell& shell, std::span<const Words> options, const std::string& script) {
  std::string questions;
  for (const Words& each : options) questions += fmt::format("try {}\n", shell_line(each));
  // A busy controller takes a good part of a second for each.
  const std::string out = ECOS_TRY(shell.patient(Seconds(static_cast<double>(options.size())))
                                       .output_of(fmt::format("{}{}", batch_start, trial_script),
                                                  {std::to_string(questions.size())}, questions + script));
  const std::vector<Answer> answers = split_answers(out);
  if (answers.size() != 2 * options.size()) return fail("sbatch did not answer every question");
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < answers.size(); i += 2)
    trials.push_back(ECOS_TRY(read_trial(answers[i], answers[i + 1].text)));
  return trials;
}

}  // namespace ecos::broker::slurm
