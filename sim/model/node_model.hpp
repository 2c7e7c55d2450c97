#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ecos/sim/model/physics.hpp"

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
  /// A core runs under the highest of its online threads' limits.
  void set_limit(Cpu cpu, Frequency limit);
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
    Seconds started{};
    Energy energy_at_start;
    std::optional<JobProgress> result;
  };
  struct Thread {
    bool online = true;
    Frequency limit;
    const Job* job = nullptr;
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

  void settle();
  void solve_rates();
  void solve_domain(Domain& domain);
  /// When the job's slowest thread reaches the end of its phase or of its work.
  Seconds next_event(const Job& job) const;
  void pass_event(Job& job);

  Machine machine_;
  Topology topology_;
  std::vector<Thread> threads_;
  std::vector<Domain> domains_;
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
