#include "ecos/broker/pilot/run/runner.hpp"

#include <poll.h>

#include <algorithm>

namespace ecos::broker {
namespace {

/// For the pilot's own questions to the nodes, and for what the job does after it.
constexpr std::int64_t steps_kept_back = 3;
constexpr int most_launch_tries = 3;
constexpr int tries_inside_a_step = 3;
constexpr int tries_before_warning = 15;
constexpr std::int64_t most_told_failures = 20;

}  // namespace

Runner::Runner(Schedule& schedule, const PilotJournal& journal, Settings settings)
    : schedule_(schedule), journal_(journal), settings_(std::move(settings)) {
  count_steps_needed();
}

void Runner::count_steps_needed() {
  const std::int64_t left = settings_.allocation.most_steps - steps_used_ - steps_kept_back;
  // Sharing needs steps too, whenever the tasks' sizes change.
  if (settings_.share_steps || schedule_.unended() <= left - std::min(left / 4, 4 * schedule_.cores.total())) return;
  settings_.share_steps = true;
  fmt::print(stderr,
             "ecos-broker: Slurm allows this job only {} steps (MaxStepCount), so tasks share steps, and have no "
             "energy of their own\n",
             settings_.allocation.most_steps);
}

void Runner::start_tasks() {
  while (std::optional<TaskStart> start = why_stopped_.empty() ? schedule_.next() : std::nullopt) {
    const bool ranks = schedule_.graph.job_of(start->task).shape.ranks;
    const auto idle = std::ranges::find_if(slots_, [&](const Slot& slot) {
      return settings_.share_steps && !ranks && !slot.task && slot.step->takes_more() && slot.shares == start->shares;
    });
    if (idle == slots_.end()) {
      slots_.push_back({std::move(start->shares), start->task});
    } else {
      idle->task = start->task;
      idle->step->run(prepare_launch(schedule_.graph, *start, settings_.root, settings_.allocation.job.number));
      begin_task(*idle);
    }
  }
  for (Slot& slot : slots_) {
    if (!slot.task) slot.step->close();
    if (slot.task && !slot.step && steady_now() >= std::max(slot.not_before, next_step_)) launch(slot);
  }
  std::erase_if(slots_, [](const Slot& slot) { return !slot.task && !slot.step; });
}

void Runner::launch(Slot& slot) {
  // A second's worth may start at once.
  next_step_ = after(std::max(next_step_, after(steady_now(), Seconds(-1))), Seconds(1 / settings_.rate));
  const slurm::JobHandle& job = settings_.allocation.job;
  Result<PilotStep> step =
      PilotStep::start(job, prepare_launch(schedule_.graph, {*slot.task, slot.shares}, settings_.root, job.number),
                       settings_.share_steps);
  if (step) slot.step = std::move(*step);
  if (!step) end_task(slot, 127, step.error().message);
}

void Runner::begin_task(Slot& slot) {
  PilotTask& task = schedule_.graph.tasks[*slot.task];
  task.start = clock();
  task.step = slot.step->id();
  note(*slot.task);
}

void Runner::note(TaskIndex index) {
  if (const Result<> noted = journal_.note(schedule_.graph, index, settings_.allocation.job.number);
      !noted && why_stopped_.empty())
    why_stopped_ = noted.error().message;
}

void Runner::end_task(Slot& slot, int status, const std::string& why) {
  const TaskIndex index = *std::exchange(slot.task, std::nullopt);
  PilotTask& task = schedule_.graph.tasks[index];
  if (task.start && !slot.status) task.elapsed = clock() - *task.start;
  slot.status.reset();
  const TaskState state = status == 0 ? TaskState::succeed : slot.fate.value_or(TaskState::failed);
  if (state == TaskState::queued) {
    schedule_.leave_unfinished({index, slot.shares});
  } else {
    task.exit_status = status;
    schedule_.end(index, state, slot.shares);
  }
  note(index);
  if (state != TaskState::failed || ++failures_ > most_told_failures) return;
  const auto limit = schedule_.graph.job_of(index).limit;
  const bool late = limit && task.elapsed + Seconds(0.5) >= *limit && (status == time_limit_status || status > 128);
  fmt::print(stderr, "ecos-broker: task {} {}{}\n", quote(schedule_.graph.name_of(index)),
             late ? "has reached its time limit" : fmt::format("has failed with status {}", status),
             why.empty() ? "" : ": " + why);
}

/// For a step that never began. False if there will be no other try.
bool Runner::retry(Slot& slot) {
  const slurm::StepTrouble trouble = slurm::step_trouble(slot.step->last_words());
  if (trouble == slurm::StepTrouble::no_steps_left) {
    slot.fate = TaskState::queued;
    stop("the job has used all the steps that Slurm allows (MaxStepCount)", false);
  }
  const bool any_runs = std::ranges::any_of(slots_, [](const Slot& each) { return each.step && each.step->id(); });
  if (trouble == slurm::StepTrouble::busy && settings_.allocation.in_step && slot.tries >= tries_inside_a_step &&
      !any_runs) {
    slot.fate = TaskState::queued;
    stop("the srun that it runs under holds the cores, so start it without one, or with srun --overlap", false);
  }
  if (slot.fate || (++slot.tries >= most_launch_tries && trouble == slurm::StepTrouble::other)) return false;
  if (slot.tries == tries_before_warning)
    fmt::print(stderr, "ecos-broker: task {} waits for its cores, which other steps of the job may hold: {}\n",
               quote(schedule_.graph.name_of(*slot.task)), slot.step->last_words());
  slot.not_before = after(steady_now(), Seconds(std::min(0.02 * std::pow(2, slot.tries), 10.0)));
  slot.step.reset();
  return true;
}

bool Runner::take_news(Slot& slot) {
  const PilotStep::News news = slot.step->news();
  if (news.began) {
    ++steps_started_;
    const bool surprise = *slot.step->id() > steps_used_ + schedule_.cores.total();
    steps_used_ = std::max(steps_used_, *slot.step->id() + 1);
    if (surprise) count_steps_needed();
    begin_task(slot);
  }
  if (news.task_status && slot.task && slot.step->takes_more() && !slot.fate) {
    end_task(slot, *news.task_status, slot.step->last_words());
  } else if (news.task_status && slot.task) {
    // Slurm frees the cores only when srun exits.
    PilotTask& task = schedule_.graph.tasks[*slot.task];
    task.elapsed = clock() - task.start.value_or(clock());
    slot.status = news.task_status;
  }
  if (!news.exit_status) return true;
  if (slot.task && !slot.step->id() && retry(slot)) return true;
  // Without ranks, only the step's own word says that the task has succeeded.
  const bool ranks = slot.task && slot.step->id() && schedule_.graph.job_of(*slot.task).shape.ranks;
  const int least = ranks && !slot.step->was_cut_short() ? 0 : 1;
  if (slot.task) end_task(slot, slot.status.value_or(std::max(*news.exit_status, least)), slot.step->last_words());
  return false;
}

void Runner::wait(int other, SteadyTime deadline) {
  std::vector<pollfd> watched{{other, POLLIN, 0}};
  for (const Slot& slot : slots_) {
    watched.push_back({slot.step ? slot.step->channel() : -1, POLLIN, 0});
    if (!slot.step) deadline = std::min(deadline, std::max(slot.not_before, next_step_));
    if (slot.step && slot.step->channel() < 0) deadline = steady_now();
  }
  const timespec timeout = time_until(deadline);
  ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
  auto event = watched.begin();
  for (auto slot = slots_.begin(); slot != slots_.end();) {
    const bool has_news = (++event)->revents != 0 || (slot->step && slot->step->channel() < 0);
    slot = has_news && !take_news(*slot) ? slots_.erase(slot) : std::next(slot);
  }
}

void Runner::cancel(TaskIndex index) {
  const TaskState state = schedule_.graph.tasks[index].state;
  if (state == TaskState::queued) {
    schedule_.end(index, TaskState::canceled, {});
    note(index);
  }
  const auto slot =
      state == TaskState::executing ? std::ranges::find(slots_, std::optional(index), &Slot::task) : slots_.end();
  if (slot == slots_.end()) return;
  slot->fate = TaskState::canceled;
  if (slot->step) {
    slot->step->kill();
  } else {
    end_task(*slot, 1, "");
    slots_.erase(slot);
  }
}

void Runner::stop(const std::string& why, bool now) {
  if (why_stopped_.empty()) why_stopped_ = why;
  for (Slot& slot : slots_) {
    if (!now || !slot.task) continue;
    slot.fate = slot.fate.value_or(TaskState::queued);
    if (slot.step) slot.step->kill();
    if (!slot.step) end_task(slot, 1, "");
  }
  if (now) std::erase_if(slots_, [](const Slot& slot) { return !slot.step; });
}

std::vector<TaskIndex> Runner::executing() const {
  std::vector<TaskIndex> tasks;
  for (const Slot& slot : slots_) {
    if (slot.task) tasks.push_back(*slot.task);
  }
  return tasks;
}

}  // namespace ecos::broker
