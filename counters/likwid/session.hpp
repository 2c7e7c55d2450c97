#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "layout.hpp"

namespace ecos::likwid {

bool knows_cpu();

/// LIKWID, counting. Its state is global, so a process has one session in its life.
class Session {
 public:
  explicit Session(Request request) : request_(std::move(request)), layouts_(layouts_for(request_)) {}

  Report start();
  /// `counts` has one entry for each CPU.
  Report read(std::span<Counts> counts);
  void release() const;

 private:
  Report program();
  const Layout& best_layout() const;
  Report report(State state, std::string_view cause = {}) const;
  std::optional<Cpu> find_lost_cpu(std::span<const Counts> counts);

  Request request_;
  std::vector<Layout> layouts_;
  /// The one of them that is programmed.
  const Layout* layout_ = nullptr;
  std::optional<Registers> registers_;
  std::vector<int> cpus_;
  /// By thread: the counts of the read before.
  std::vector<Counts> before_;
  std::size_t reads_ = 0;
  std::size_t next_check_ = 0;
  int group_ = -1;
  double reference_hertz_ = 0;
};

}  // namespace ecos::likwid
