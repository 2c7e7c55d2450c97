#pragma once

#include <memory>

#include "ecos/ecosd/node.hpp"
#include "ecos/files/worker.hpp"
#include "ecos/protocol/trace.hpp"

namespace ecos {

/// Appends the daemon's samples and decisions to a trace. A trace with a hole would not replay, so recording stops
/// for good at the first line that cannot be written.
class Recorder {
 public:
  explicit Recorder(TraceSettings settings);

  void begin(const Node& node, const DaemonConfig& config);
  void record(const TickView& tick);

  const TraceSettings& settings() const { return settings_; }
  void add_faults(Faults& faults) const;

 private:
  class File;

  void append(TraceLine line);

  TraceSettings settings_;
  std::shared_ptr<File> file_;
  Worker worker_{256};
  bool overrun_ = false;
};

}  // namespace ecos
