#include "ecos/ecosd/recorder.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace ecos {

class Recorder::File {
 public:
  explicit File(TraceSettings settings) : settings_(std::move(settings)) {}

  Result<> append(const TraceLine& line) {
    if (state_) state_ = write(format_trace_line(line));
    return state_;
  }

 private:
  Result<> write(std::string text) {
    const std::string& path = *settings_.file;
    if (!fd_) {
      // A trace holds fine energy readings, so it is for root alone.
      fd_ = ECOS_TRY(open_file(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, 0600));
      size_ = static_cast<double>(::lseek(fd_.get(), 0, SEEK_END));
      // An earlier run may have been killed in the middle of a line.
      if (size_ > 0) text.insert(0, "\n");
    }
    size_ += static_cast<double>(text.size());
    if (size_ > settings_.max_bytes) return fail("{} has reached trace.max_size", path);
    if (!write_all(fd_.get(), text)) return fail("{}: {}", path, errno_text());
    return {};
  }

  TraceSettings settings_;
  Fd fd_;
  double size_ = 0;
  Result<> state_;
};

Recorder::Recorder(TraceSettings settings) : settings_(std::move(settings)), file_(std::make_shared<File>(settings_)) {}

void Recorder::begin(const Node& node, const DaemonConfig& config) {
  append(TraceStart{config.interval, node.topology, {node.clocks.domains().begin(), node.clocks.domains().end()}});
}

void Recorder::record(const TickView& tick) {
  TraceTick line{tick.sample,
                 {tick.ran_under.begin(), tick.ran_under.end()},
                 tick.decision.caps,
                 {},
                 tick.power_limit ? tick.power_limit->limit_w : std::nullopt};
  for (Cpu cpu = 0; cpu < tick.constraints.size(); ++cpu) {
    const Constraint& constraint = tick.constraints[cpu];
    if (constraint == Constraint{}) continue;
    if (cpu == 0 || constraint != tick.constraints[cpu - 1]) {
      line.constraints.push_back({{},
                                  std::string(constraint.hold ? name_of(*constraint.hold) : ""),
                                  constraint.max_slowdown,
                                  constraint.job,
                                  constraint.nodes,
                                  constraint.gpus});
    }
    line.constraints.back().cpus.add(cpu);
  }
  append(std::move(line));
}

void Recorder::append(TraceLine line) {
  overrun_ = overrun_ || !worker_.post([file = file_, line = std::move(line)] { return file->append(line); });
}

void Recorder::add_faults(Faults& faults) const {
  const std::string cause = overrun_ ? "the disk is too slow" : worker_.trouble();
  if (!cause.empty())
    faults.push_back({"trace", Severity::warning, "the trace has stopped: " + cause,
                      "change trace.file or trace.max_size, and reload"});
}

}  // namespace ecos
