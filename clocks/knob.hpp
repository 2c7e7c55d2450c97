#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ecos/base/fault.hpp"
#include "ecos/base/sample.hpp"
#include "ecos/base/topology.hpp"

// All that differs between knobs. Baselines, the journal, restoring and telling other writers apart are built on this.
namespace ecos {

/// Names one limit of the kernel's: enough to read and write it with nothing else known.
struct LimitId {
  /// The CPUs that it bears on, offline ones too.
  CpuSet cpus;
  Knob knob = Knob::core;
  /// An uncore's folder.
  std::string name;

  bool operator==(const LimitId& other) const {
    return knob == other.knob && (knob == Knob::core ? cpus == other.cpus : name == other.name);
  }
};

/// A limit as it was found.
struct FoundLimit {
  LimitId id;
  /// The file that shows it.
  std::string path;
  /// The highest value that can be read back, and the present one.
  Frequency top;
  Frequency limit;
  /// The request that limits nothing, even after a passing limit has gone.
  Frequency unlimited;
  /// While this stays the same, a baseline outlasts a new search. Empty if it never does.
  std::string driver;
};

struct DomainLayout {
  std::vector<ClockDomain> domains;
  /// For each domain, the indices of its limits.
  std::vector<std::vector<std::size_t>> limits;
};

/// Finds and watches the limits of one knob.
class KnobDriver {
 public:
  virtual ~KnobDriver() = default;

  virtual std::vector<FoundLimit> find(const Topology& topology) = 0;
  /// `baselines` is parallel to what was last found.
  virtual DomainLayout lay_out(const Topology& topology, std::span<const Frequency> baselines) const = 0;
  /// Whether the limits must be found anew. What happens on the CPUs of `foreign` is another writer's passing business.
  virtual bool outdated(const CpuSet& foreign) = 0;
  /// Whether the site has moved the minimum of one of the limits that were last found.
  virtual bool minimum_moved(std::size_t index) = 0;
  /// The fastest clock that one of its domains has just run at; zero if that cannot be told.
  virtual Frequency measure(const ClockDomain& domain, const Sample& sample) = 0;
};

/// Nothing if it cannot be reached, as when its CPUs are offline.
std::optional<Frequency> read_limit(const LimitId& id);
/// Sets the one request that all writers in user space share. On failure errno has the cause.
Result<> write_limit(const LimitId& id, Frequency limit);

/// Whether a reading lags behind the request, and the kernel's own limits can lower it. Otherwise it is the request.
inline bool can_hide_request(Knob knob) { return knob == Knob::core; }

/// Whether `read` can be the kernel's rounding of `written`. Drivers round to a step, at most 100 MHz away.
inline bool rounds_to(Frequency written, Frequency read) { return std::abs((written - read).si()) < 99.5e6; }

/// "CPUs 0-3" or "the uncore of CPUs 0-3".
std::string name_clock(Knob knob, const CpuSet& cpus);

}  // namespace ecos
