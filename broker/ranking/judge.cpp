#include "ecos/broker/ranking/judge.hpp"

#include <algorithm>
#include <future>

#include "ecos/base/text.hpp"

namespace ecos::broker {
namespace {

/// Each costs the controller a run of its scheduler, so a job with thousands of plans is judged by our own rules beyond
/// these.
constexpr std::size_t most_questions_a_type = 32;
constexpr const char* trial_source = "sbatch --test-only";

const slurm::Partition* partition_of(const KernelTarget& target) {
  const auto& all = target.site.survey.partitions;
  const auto found = std::ranges::find(all, target.type.partition, &slurm::Partition::name);
  return found == all.end() ? nullptr : &*found;
}

/// What a trial cannot be trusted with. Unless the site enforces its limits, Slurm takes a job beyond them, and lets it
/// wait for ever.
std::string why_never_started(const KernelTarget& target) {
  const slurm::Partition* partition = partition_of(target);
  if (partition == nullptr) return "";
  if (partition->state != "up")
    return fmt::format("the partition {} is {}", quote(partition->name), printable(partition->state));
  const slurm::Request asked = target.task.as_written ? target.own() : slurm::Request{.node_counts = {target.nodes}};
  const auto& members = target.site.details_of(target.type).members;
  for (const std::string& name : target.own().named_nodes()) {
    if (std::ranges::none_of(members, [&](std::size_t index) { return target.site.survey.nodes[index].name == name; }))
      return fmt::format("it names the node {}, which is not of the type {}", quote(name), quote(target.type.name));
  }
  if (asked.node_counts.empty()) return "";
  // Slurm holds the upper end of a range against the limit, though fewer nodes would do.
  const std::int64_t most = std::min(asked.node_counts.back(), asked.tasks > 0 ? asked.tasks : INT64_MAX);
  if (asked.node_counts.size() > 1 && most > partition->max_nodes.value_or(most) &&
      !target.site.survey.overriding_qos.contains(asked.qos()))
    return fmt::format("its range of nodes ends at {}, and the partition {} allows at most {}", most,
                       quote(partition->name), *partition->max_nodes);
  if (asked.node_counts.back() >= partition->min_nodes) return "";
  return fmt::format("the partition {} gives a job at least {} nodes", quote(partition->name), partition->min_nodes);
}

}  // namespace

criteria::Verdict SlurmJudge::judge(const JobTask& task, const SiteState& site, const criteria::Request& request) {
  const KernelTarget target{task,
                            *request.plan,
                            site,
                            request.type,
                            request.kernel->id,
                            request.nodes,
                            request.cores,
                            request.amount->cores_per_node,
                            request.whole_nodes};
  const NodeTypeDetails& details = site.details_of(request.type);
  const Words& partitions = launch_of(task, target.kernel).partitions;
  const std::string& partition = request.type.partition;
  if (!partitions.empty() && !partition.empty() && std::ranges::count(partitions, partition) == 0)
    return {fmt::format("it asks for the partition {}", quote(join(partitions, ",")))};
  if (!site.is_live() || details.members.empty()) return {};
  if (details.mixed && (!task.as_written || fits_one_type(target))) return {std::string(needless_type)};
  if (std::string why = why_never_started(target); !why.empty()) return {std::move(why)};

  const slurm::Trial* trial = trial_of(target);
  const std::string place = printable(site.site.name + '/' + request.type.name);
  if (trial != nullptr && !trial->refusal.empty())
    return {fmt::format("Slurm refuses it on {}: {}", place, trial->refusal)};
  if (trial != nullptr) return accept(target, *trial);
  if (details.on_standby()) return {fmt::format("Slurm has not said that it may use {}", place)};
  criteria::Verdict unasked{.least_wait = least_wait(target, std::nullopt)};
  if (const auto last = asked_[&details].second) unasked.wait = {*last, std::nullopt, trial_source};
  if (const slurm::Partition* known = partition_of(target); known != nullptr && known->exclusive)
    unasked.charged = request.nodes * request.type.cores;
  return unasked;
}

const slurm::Trial* SlurmJudge::trial_of(const KernelTarget& target) {
  const auto& script = target.task.as_written;
  const bool whole_script = script && script->components.size() == 1;
  Question question{&target.site, &*scripts_.insert(whole_script ? script->text_for(target.site.survey) : "").first};
  slurm::Request request = target.request(walltime_of(target.task, target.plan, target.type.max_time));
  // A component is tried alone, so that each can find its own nodes.
  if (script && !whole_script) {
    request = target.own();
    request.clusters.clear();
    target.site.aim_at(target.type, target.own(), request);
  }
  request.drop_plugin_options();
  const Result<> possible = slurm::make_trial_true(request, script ? target.own() : slurm::Request(request),
                                                   *partition_of(target), target.site.survey, now_);
  question.options = request.words();
  if (!possible) answers_[question] = slurm::Trial{possible.error().message};
  auto& [count, last_wait] = asked_[&target.site.details_of(target.type)];
  if (const auto known = answers_.find(question); known != answers_.end()) {
    if (known->second && known->second->wait) last_wait = known->second->wait;
    return known->second ? &*known->second : nullptr;
  }
  if (!silent_.contains(&target.site) && count < most_questions_a_type) {
    ++count;
    open_.push_back(&answers_.emplace(std::move(question), std::nullopt).first->first);
  }
  return nullptr;
}

bool SlurmJudge::fits_one_type(const KernelTarget& mixed) {
  return std::ranges::any_of(mixed.site.site.node_types, [&](const criteria::NodeType& type) {
    if (type.partition != mixed.type.partition || mixed.site.details_of(type).mixed) return false;
    const KernelTarget part{mixed.task, mixed.plan, mixed.site, type, mixed.kernel};
    const slurm::Trial* trial = why_never_started(part).empty() ? trial_of(part) : nullptr;
    return trial != nullptr && trial->refusal.empty();
  });
}

criteria::Verdict SlurmJudge::accept(const KernelTarget& target, const slurm::Trial& trial) const {
  const slurm::Survey& survey = target.site.survey;
  const NodeTypeDetails& details = target.site.details_of(target.type);
  const bool as_written = target.task.as_written.has_value();
  const slurm::Request asked = as_written ? target.own() : target.request(std::nullopt);
  criteria::Verdict verdict{.accepted = true, .least_wait = least_wait(target, trial.wait)};
  if (trial.wait) verdict.wait = {*trial.wait, std::nullopt, trial_source};
  const bool may_shorten = asked.least_time() && target.type.max_time && asked.least_time() <= target.type.max_time;
  verdict.beyond_limits = !details.limited_by_file && (may_shorten || survey.overriding_qos.contains(asked.qos()));

  // Slurm's figures count. Some releases leave them out or give only what was asked, and then ours do.
  const auto by_cores = [&](std::size_t index) { return survey.nodes[index].cores; };
  const slurm::Node& smallest = survey.nodes[std::ranges::min(details.members, {}, by_cores)];
  const std::int64_t widest = by_cores(std::ranges::max(details.members, {}, by_cores));
  std::int64_t nodes = std::max(std::ssize(trial.nodes), slurm::least_nodes(asked));
  const bool plausible = trial.cpus >= slurm::least_cpus(asked, nodes, {}, {});
  const std::int64_t least = plausible ? trial.cpus : slurm::least_cpus(asked, nodes, smallest, survey.settings);
  nodes = std::max(nodes, (least + widest - 1) / std::max<std::int64_t>(widest, 1));
  const bool whole = asked.exclusive || partition_of(target)->exclusive;
  verdict.charged = std::max(least, whole ? nodes * std::min(smallest.cores, target.type.cores) : 0);
  if (as_written) {
    verdict.nodes = nodes;
    verdict.cores = verdict.charged;
  }
  return verdict;
}

Seconds SlurmJudge::least_wait(const KernelTarget& target, std::optional<Seconds> foreseen) const {
  const slurm::Request asked = target.own();
  Seconds least = asked.is_deferred() || !asked.reservations.empty() ? foreseen.value_or(Seconds()) : Seconds();
  least = std::max(least, target.site.survey.wait_for_reservations(asked.reservations, now_));
  // Slurm holds back a job that would run into maintenance, and the history knows nothing of that.
  constexpr Seconds clock_slack(60);
  for (const criteria::Downtime& downtime : target.site.site.downtimes) {
    const bool concerned = downtime.node_types.empty() || std::ranges::count(downtime.node_types, target.type.name) > 0;
    if (concerned && asked.reservations.empty() && !downtime.reservations.empty() && foreseen > Seconds(1) &&
        now_ + *foreseen + clock_slack >= downtime.to)
      least = std::max(least, downtime.to - now_ + Seconds(1));
  }
  return least;
}

bool SlurmJudge::ask() {
  std::map<std::pair<const SiteState*, const std::string*>, std::vector<const Question*>> batches;
  for (const Question* question : std::exchange(open_, {}))
    batches[{question->site, question->script}].push_back(question);
  std::vector<std::future<Result<std::vector<slurm::Trial>>>> replies;
  for (const auto& [key, questions] : batches) {
    std::vector<Words> options;
    for (const Question* question : questions) options.push_back(question->options);
    replies.push_back(std::async(std::launch::async, [batch = key, options] {
      return slurm::try_jobs(batch.first->shell(), options, *batch.second);
    }));
  }
  for (std::size_t i = 0; const auto& [key, questions] : batches) {
    Result<std::vector<slurm::Trial>> trials = replies[i++].get();
    for (std::size_t j = 0; trials && j < questions.size(); ++j) answers_[*questions[j]] = std::move((*trials)[j]);
    if (!trials && silent_.insert(key.first).second) {
      fmt::print(stderr, "ecos-broker: {}: only the broker's own rules apply, since sbatch --test-only fails: {}\n",
                 printable(key.first->site.name), trials.error().message);
    }
  }
  return !batches.empty();
}

}  // namespace ecos::broker
