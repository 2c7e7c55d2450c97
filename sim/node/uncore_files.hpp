#pragma once

#include <deque>

#include "ecos/sim/model/node_model.hpp"
#include "ecos/sim/node/file_tree.hpp"

namespace ecos::sim {

/// The kernel's intel_uncore_frequency: it rounds a request down to 100 MHz, checks nothing, and reads it back.
class UncoreFiles {
 public:
  /// A die, or one of its fabric clusters.
  struct Unit {
    std::string name;
    std::size_t socket = 0;
    /// It serves only I/O, which the model does not have.
    bool io = false;
    Frequency min;
    Frequency max;
    /// For tests of what was ever written.
    std::uint64_t writes = 0;
    Frequency lowest_max;
  };

  /// Adds no file on a machine without the knob.
  UncoreFiles(FileTree& tree, NodeModel& model);

  /// The firmware refuses every write, or takes it and decides the clock itself.
  void lock(bool locked) { locked_ = locked; }
  void ignore_limits(bool ignore);

  const std::deque<Unit>& units() const { return units_; }

 private:
  /// The folder shows the first of these units, and writes to all.
  void add_folder(FileTree& tree, const std::string& name, const std::vector<Unit*>& units);
  int store(const std::vector<Unit*>& units, Frequency Unit::* bound, std::string_view text);
  void enforce(std::size_t socket);

  NodeModel& model_;
  std::deque<Unit> units_;
  bool locked_ = false;
  bool ignoring_ = false;
};

}  // namespace ecos::sim
