#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "layout.hpp"

namespace ecos::likwid {

bool knows_cpu();

/// LIKWID, counting. Its state is global, so a process has one session in its life.
///
/// LIKWID programs the counters, and the session reads them. LIKWID's own read stops and starts them, which takes half
/// as many interrupts again and races with other tools. Where rdpmc is open, it also moves to each CPU in turn.
class Session {
 public:
  explicit Session(Request request) : request_(std::move(request)), layouts_(layouts_for(request_)) {}

  Report start();
  /// `counts` has one entry for each CPU.
  Report read(std::span<Counts> counts);
  void release() const;

 private:
  using Values = std::array<std::uint64_t, 6>;

  Report program();
  const Layout& best_layout() const;
  Report report(State state, std::string_view cause = {});
  Report report_loss(Cpu cpu, Owner owner);
  bool read_cpu(std::size_t thread, Counts& counts);
  std::optional<Report> find_loss(std::span<const Counts> counts);

  Request request_;
  std::vector<Layout> layouts_;
  /// The one of them that is programmed.
  const Layout* layout_ = nullptr;
  std::optional<Registers> registers_;
  std::vector<int> cpus_;
  /// By thread: the registers' values and the counts of the read before.
  std::vector<Values> values_;
  std::vector<Counts> before_;
  std::size_t reads_ = 0;
  double reference_hertz_ = 0;
};

}  // namespace ecos::likwid
