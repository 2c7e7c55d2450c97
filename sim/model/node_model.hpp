#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "ecos/sim/model/lockstep.hpp"

namespace ecos::sim {

struct SocketEnergy {
  Energy package;
  Energy dram;
};

struct JobProgress {
  /// Uncapped time done by the slowest thread, and the time and node energy that it took.
  Seconds work{};
  Seconds elapsed{};
  Energy energy;
  bool finished = false;
};

/// A machine running workloads, in a time of its own. Rates change only at events, so a reading costs next to nothing.
class NodeModel {
 public:
  explicit NodeModel(Machine machine);

  /// Time only moves forward.
  void advance_to(Seconds time);
  /// A core runs under the highest of its online threads' limits. The clock follows after the machine's lag.
  void set_limit(Cpu cpu, Frequency limit);
  /// Only on a machine with such a knob.
  void set_uncore_limit(std::size_t socket, Frequency limit);
  void set_online(Cpu cpu, bool online);
  /// Without a length the job never ends. It displaces older jobs from its CPUs while it runs.
  int start(Workload workload, CpuSet cpus, std::optional<Seconds> length);
  void remove(int job);

  const Machine& machine() const { return machine_; }
  const Topology& topology() const { return topology_; }
  const Core& core_of(Cpu cpu) const { return topology_.cores[cpu % topology_.cores.size()]; }
  Seconds time() const { return now_; }
  bool online(Cpu cpu) const { return threads_[cpu].online; }
  Frequency clock(Cpu cpu) const;
  std::optional<Frequency> uncore_clock(std::size_t socket) const;
  Activity totals(Cpu cpu) const;
  SocketEnergy energy(std::size_t socket) const;
  Energy total_energy() const;
  Power total_power() const;
  JobProgress progress(int job) const;
  /// Uncapped seconds of work, summed over all threads and jobs.
  Seconds total_work() const;

 private:
  struct Job {
    Workload workload;
    CpuSet cpus;
    std::optional<Seconds> length;
    /// Parallel to `cpus`: uncapped time done as of `settled_`, and how fast it grows.
    std::vector<Seconds> done;
    std::vector<double> speed;
    std::size_t phase = 0;
    Seconds phase_end{};
    /// How many steps of the workload's rates lie behind.
    std::size_t rate_steps = 0;
    Seconds started{};
    Energy energy_at_start;
    std::optional<JobProgress> result;

    const WorkloadPhase& current() const { return workload.phases[phase]; }
    double rate_factor() const;
    /// The uncapped time at which its rates next change, or it ends.
    Seconds next_mark() const;
  };
  struct Thread {
    bool online = true;
    /// The limit that the clock follows now.
    Frequency limit;
    /// Its place among the CPUs of its memory domain.
    std::size_t place = 0;
    /// Zero while it idles.
    int job = 0;
    Activity total;
    Activity rate;
    double speed = 0;
  };
  struct Domain {
    std::size_t socket = 0;
    std::vector<Cpu> cpus;
    SocketEnergy energy;
    Power package;
    Power dram;
  };
  struct LateLimit {
    Seconds due{};
    Cpu cpu = 0;
    Frequency limit;
  };

  void follow_limit(Cpu cpu, Frequency limit);
  void settle();
  /// To be called when a thread's job or phase has changed.
  void place_threads();
  void add_team(int id);
  const WorkloadPhase* phase_of(Cpu cpu) const;
  void solve_rates();
  /// When the job's slowest thread reaches its next mark.
  Seconds next_event(const Job& job) const;
  void pass_event(Job& job);

  Machine machine_;
  Topology topology_;
  std::vector<Thread> threads_;
  std::vector<Domain> domains_;
  /// For each socket.
  std::vector<std::size_t> busy_cores_;
  std::vector<Cap> uncore_limits_;
  /// What the threads do without limits, which speeds are measured against. A change of a limit leaves both alone.
  NodeLoad uncapped_load_;
  NodeRates uncapped_;
  std::deque<LateLimit> late_limits_;
  std::map<int, Job> jobs_;
  int last_job_ = 0;
  Seconds now_{};
  /// Totals stand as of this time.
  Seconds settled_{};
  Seconds work_{};
  /// The rates are out of date. Changes at one instant share one solution.
  bool changed_ = true;
  Seconds next_event_{};
};

}  // namespace ecos::sim
