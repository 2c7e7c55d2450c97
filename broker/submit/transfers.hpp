#pragma once

#include "ecos/broker/submit/script.hpp"

namespace ecos::broker {

/// What stands in the way of a submission, by line. A line is named once, however many replicas it has.
class Obstacles {
 public:
  void add(std::size_t line, const std::string& kind, const std::string& text) {
    found_.try_emplace({line, kind}, text);
  }
  /// What a task asks for that the broker cannot do anywhere.
  void add_task(const Job& job, const JobTask& task);
  std::vector<std::string> lines(const Job& job) const;

 private:
  std::map<std::pair<std::size_t, std::string>, std::string> found_;
};

/// Fills in what a task, whose folders are set, stages in and out.
void list_transfers(const PlacedReplica& placed, SubmittedTask& prepared, Obstacles& obstacles);

}  // namespace ecos::broker
