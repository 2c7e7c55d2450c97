#pragma once

#include <span>

#include "ecos/broker/slurm/running/job.hpp"
#include "ecos/broker/slurm/scontrol.hpp"

namespace ecos::broker {

/// A running job that could go elsewhere.
struct Movable {
  const slurm::ListedJob* job = nullptr;
  /// What moving it would cost, in any unit.
  double cost = 0;
};

/// Cheap jobs, each smaller than the waiting one, whose cores together with the free ones would let that start. None if
/// there are no such, or if it needs none. It counts cores alone, and takes a job's to be spread evenly.
std::vector<const slurm::ListedJob*> jobs_in_the_way(const slurm::ListedJob& waiting,
                                                     std::span<const slurm::Node> nodes, std::vector<Movable> movable);

}  // namespace ecos::broker
