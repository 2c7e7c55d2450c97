#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "registers.hpp"
#include "wire.hpp"

namespace ecos::likwid {

struct Event {
  /// LIKWID's name; empty for an event that is known only by its code.
  std::string name;
  EventCode code;
};

struct Request {
  CpuSet cpus;
  bool intel = false;
  Event stalls;
  std::optional<Event> misses;
  /// Overwrite another tool's selectors, because that tool has ended.
  bool reclaim = false;
};

bool knows_cpu();

/// LIKWID, counting. Its state is global, so a process has one session in its life.
class Session {
 public:
  explicit Session(Request request) : request_(std::move(request)) {}

  Report start();
  /// `counts` has one entry for each CPU.
  Report read(std::span<Counts> counts);
  void release() const;

 private:
  Report program();
  Report report(State state, std::string_view cause = {}) const;
  std::optional<Cpu> find_lost_cpu(std::span<const Counts> counts);

  Request request_;
  std::optional<Registers> registers_;
  std::vector<int> cpus_;
  /// For each of LIKWID's events, the field that it fills.
  std::vector<double Counts::*> fields_;
  std::vector<bool> was_counting_;
  std::size_t next_check_ = 0;
  int group_ = -1;
  double reference_hertz_ = 0;
};

}  // namespace ecos::likwid
