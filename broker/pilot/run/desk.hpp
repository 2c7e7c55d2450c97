#pragma once

#include "ecos/broker/pilot/files/mailbox.hpp"
#include "ecos/broker/pilot/run/runner.hpp"

namespace ecos::broker {

/// Serves the requests of running tasks.
class Desk {
 public:
  Desk(Schedule& schedule, Runner& runner, PilotJournal& journal, const Mailbox& mailbox)
      : schedule_(schedule), runner_(runner), journal_(journal), mailbox_(mailbox) {}

  /// False if there was no request.
  bool take_requests();
  /// Call it when all tasks that can start have started.
  void answer_waits();
  /// The free cores that running tasks may yet ask for. Nothing if one of them has set no bound.
  std::optional<std::int64_t> cores_reserved() const;

 private:
  struct Wait {
    std::string letter;
    std::string from;
    std::vector<TaskRange> tasks;
  };

  Result<PilotReply> add(const PilotRequest& request);
  Result<std::vector<TaskRange>> tasks_named(const PilotRequest& request) const;
  PilotReply tell_states(std::span<const TaskRange> ranges) const;

  Schedule& schedule_;
  Runner& runner_;
  PilotJournal& journal_;
  const Mailbox& mailbox_;
  std::vector<Wait> waits_;
  /// By the name of the task that has added them.
  std::map<std::string, std::vector<TaskRange>> added_;
  std::map<std::string, std::int64_t> bounds_;
};

}  // namespace ecos::broker
