#include "ecos/broker/pilot/pilot.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "ecos/broker/pilot/files/resume.hpp"
#include "ecos/broker/pilot/files/times.hpp"
#include "ecos/broker/pilot/run/desk.hpp"
#include "ecos/broker/pilot/summary.hpp"
#include "ecos/broker/slurm/running/job.hpp"

namespace ecos::broker {
namespace {

/// A node that is idle for less may be about to get a task, or the pilot about to end.
constexpr Seconds idle_before_giving_back(10);

/// Without Slurm, the cores are on as few equal nodes as the tasks need.
Shares pretended_nodes(const PilotOptions& options, std::span<const PilotJob> jobs) {
  std::int64_t nodes = 1;
  for (const PilotJob& job : jobs) nodes = std::max(nodes, job.shape.nodes.value_or(CountRange()).least);
  const std::int64_t each = options.cores_per_node.value_or((*options.cores + nodes - 1) / nodes);
  Shares shares;
  for (std::int64_t left = *options.cores; left > 0; left -= each)
    shares.push_back({fmt::format("node{}", shares.size()), std::min(each, left)});
  return shares;
}

Result<Shares> usable_cores(Shares nodes, std::optional<std::int64_t> wanted) {
  if (wanted > cores_in(nodes))
    return bad_input("--cores: the job has only {} cores; a core's threads count as one", cores_in(nodes));
  std::int64_t left = wanted.value_or(cores_in(nodes));
  for (slurm::Share& node : nodes) left -= node.cores = std::min(node.cores, left);
  std::erase_if(nodes, [](const slurm::Share& node) { return node.cores == 0; });
  return nodes;
}

/// Tasks find their pilot, this program and ecosctl.
void export_to_tasks(const std::string& state) {
  ::setenv("ECOS_PILOT", state.c_str(), 1);
  const char* path = std::getenv("PATH");
  const std::filesystem::path self = find_companion("ecos-broker").value_or("/usr/bin/ecos-broker");
  ::setenv("PATH", fmt::format("{}:{}", path == nullptr ? "/usr/bin:/bin" : path, self.parent_path().string()).c_str(),
           1);
}

void ask_for_energy(PilotAccount& account, const Words& nodes) {
  const auto views = slurm::view_job(Shell(), account.job, nodes);
  if (views) account.views.insert(account.views.end(), views->begin(), views->end());
  if (!views) account.why_no_energy = views.error().message;
}

/// Gives back the nodes that will not be needed again.
class NodeKeeper {
 public:
  NodeKeeper(Schedule& schedule, PilotAccount& account, std::string folder)
      : schedule_(schedule), account_(account), folder_(std::move(folder)) {}

  void look(const Desk& desk, Seconds now) {
    if (refused_ || now < next_look_) return;
    next_look_ = now + Seconds(1);
    // A macro model that has not said that it adds tasks starts alone, and may compute for long before it does.
    const bool under_way = std::ranges::any_of(
        schedule_.started(), [&](TaskIndex index) { return schedule_.graph.tasks[index].has_ended(); });
    const std::optional<std::int64_t> reserved = under_way ? desk.cores_reserved() : std::nullopt;
    std::map<std::string, Seconds> spare;
    Words ripe;
    for (const std::string& node : reserved ? schedule_.spare_nodes(*reserved) : Words()) {
      const Seconds since = spare[node] = spare_since_.try_emplace(node, now).first->second;
      if (now - since >= idle_before_giving_back) ripe.push_back(node);
    }
    spare_since_ = std::move(spare);
    if (!ripe.empty()) give_back(ripe, now);
  }

 private:
  void give_back(const Words& nodes, Seconds now) {
    Words kept = schedule_.cores.nodes();
    std::erase_if(kept, [&](const std::string& node) { return std::ranges::count(nodes, node) > 0; });
    const std::size_t views = account_.views.size();
    ask_for_energy(account_, nodes);
    if (const Result<> shrunk = slurm::keep_only_nodes(account_.job, kept, folder_); !shrunk) {
      fmt::print(stderr, "ecos-broker: idle nodes are kept, since Slurm does not take them back: {}\n",
                 shrunk.error().message);
      account_.views.resize(views);
      refused_ = true;
      return;
    }
    schedule_.cores.remove(nodes);
    account_.given_back.insert(account_.given_back.end(), nodes.begin(), nodes.end());
    account_.capacity.emplace_back(now, schedule_.cores.total());
  }

  Schedule& schedule_;
  PilotAccount& account_;
  std::string folder_;
  std::map<std::string, Seconds> spare_since_;
  Seconds next_look_{};
  bool refused_ = false;
};

/// Gives why it has stopped early; empty if it has not.
Result<std::string> fly(Schedule& schedule, PilotJournal& journal, const Runner::Settings& settings,
                        const std::string& state, bool gives_back, PilotAccount& account) {
  const Fd signals = ECOS_TRY(catch_signals({SIGTERM, SIGINT, SIGHUP}));
  const auto mailbox = ECOS_TRY(Mailbox::open(state));
  Runner runner(schedule, journal, settings);
  Desk desk(schedule, runner, journal, *mailbox);
  NodeKeeper keeper(schedule, account, state);
  bool signalled = false;
  Seconds last_request{};
  for (SteadyTime next_mail = steady_now();;) {
    runner.start_tasks();
    desk.answer_waits();
    if (runner.is_idle()) break;
    runner.wait(signals.get(), next_mail);
    if (next_signal(signals)) {
      signalled = true;
      runner.stop("it was told to end, as at the job's time limit", true);
    }
    if (steady_now() < next_mail) continue;
    if (desk.take_requests()) last_request = runner.clock();
    // Looking into a shared folder costs its server, so a quiet pilot does it less often.
    next_mail = after(steady_now(), Seconds(runner.clock() - last_request < Seconds(30) ? 0.05 : 0.5));
    if (gives_back && runner.why_stopped().empty()) keeper.look(desk, runner.clock());
  }
  account.elapsed = runner.clock();
  account.steps = runner.steps_started();
  account.shared_steps = runner.shares_steps();
  if (signalled) account.why_no_energy = "the job is ending, and its own summary will tell";
  if (!signalled) ask_for_energy(account, schedule.cores.nodes());
  return runner.why_stopped();
}

}  // namespace

Result<int> run_pilot(const PilotOptions& options) {
  const std::string name = printable(options.file);
  Words remarks;
  std::vector<PilotJob> jobs =
      ECOS_TRY(parse_requests(ECOS_TRY(as_input(read_file(options.file, largest_request_file))), name, remarks));
  for (const std::string& remark : remarks) fmt::print(stderr, "ecos-broker: {}: {}\n", name, remark);
  if (jobs.empty())
    return bad_input("{}: it submits no job; add a request such as {}", name,
                     R"({"request": "submit", "jobs": [...]})");
  const std::string file_name = std::filesystem::path(options.file).filename();
  const std::string state = std::filesystem::absolute(options.state.empty() ? file_name + ".pilot" : options.state);

  const bool pretends = options.dry_run && options.cores;
  const slurm::Allocation allocation =
      pretends ? slurm::Allocation{.nodes = pretended_nodes(options, jobs)} : ECOS_TRY(slurm::enter_own_allocation());
  const Shares nodes = ECOS_TRY(usable_cores(allocation.nodes, options.cores));
  PilotJournal journal =
      options.dry_run && options.again
          ? PilotJournal()
          : ECOS_TRY(options.dry_run ? PilotJournal::read(state) : PilotJournal::open(state, options.again));
  TaskTimes times = ECOS_TRY(TaskTimes::open(options.database, options.file));
  Schedule schedule(nodes,
                    {[&](const PilotJob& job, std::int64_t iteration) { return times.expected(job, iteration); },
                     [&](const PilotJob& job, std::int64_t iteration) { return journal.outcome(job, iteration); }});
  ECOS_TRY(at(name, add_with_earlier_work(schedule, std::move(jobs), journal)));
  if (options.dry_run) {
    simulate(schedule, [&](TaskIndex index, std::int64_t) { return schedule.graph.tasks[index].expected; });
    print_pilot_order(schedule, options.json);
    return 0;
  }

  slurm::cancel_steps(journal.stray_steps());
  export_to_tasks(state);
  raise_descriptor_limit();
  PilotAccount account{.job = allocation.job, .capacity = {{Seconds(), cores_in(nodes)}}, .nodes = nodes.size()};
  // With --cores, the other cores are meant for something else.
  const std::string stopped =
      ECOS_TRY(fly(schedule, journal, {allocation, std::filesystem::current_path(), options.rate, options.share_steps},
                   state, !options.keep_nodes && nodes == allocation.nodes, account));
  print_pilot_summary(schedule, account, options.json);
  if (const Result<> saved = times.save(schedule.graph); !saved)
    fmt::print(stderr, "ecos-broker: the tasks' times are not kept: {}\n", saved.error().message);
  if (options.svg) ECOS_TRY(write_file(*options.svg, utilisation_svg(schedule, account, file_name)));
  const auto unfinished = std::ranges::count_if(schedule.graph.tasks, [](const PilotTask& task) {
    return task.state == TaskState::queued || task.state == TaskState::failed;
  });
  if (unfinished == 0) return 0;
  std::fflush(stdout);
  return fail("{} tasks have failed or not run{}; the same command runs only what is unfinished", unfinished,
              stopped.empty() ? "" : ", and " + stopped);
}

}  // namespace ecos::broker
