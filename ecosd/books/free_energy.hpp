#pragma once

#include <span>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/ecosd/books/by_domain.hpp"

namespace ecos {

/// The past energy of the CPUs and GPUs that no job held. Slurm may tell a node of a job long after its start, or only
/// at its end, and the job then gets its part from here. The further back, the longer the spans that are kept.
class FreeEnergy {
 public:
  /// Times are uptimes. Each call goes on where the last one ended.
  void add(Seconds from, Seconds to, const Parts& parts);
  /// Takes out that share of what these used since then. `cards` holds the job's share of each.
  Amounts take(Seconds since, const CpuSet& cpus, std::span<const double> cards, double share);
  bool reaches(Seconds since) const { return !spans_.empty() && spans_.front().from <= since; }

 private:
  /// In joules. Single precision keeps a month of a large node within about a megabyte.
  using Slots = std::vector<ByDomain<float>>;
  struct Span {
    Seconds from{};
    Seconds to{};
    Slots cpus;
    Slots cards;
  };

  void thin_out();

  std::vector<Span> spans_;
};

}  // namespace ecos
