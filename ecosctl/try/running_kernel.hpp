#pragma once

#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/process/process.hpp"

namespace ecos::ctl {

/// A loop of ecos-kernel that runs on the given CPUs for as long as this object lives.
class RunningKernel {
 public:
  struct Reading {
    Seconds time{};
    /// By CPU number.
    std::vector<double> operations;

    /// The operations a second on these CPUs since an earlier reading.
    double rate_since(const Reading& earlier, const CpuSet& cpus) const;
  };

  static Result<RunningKernel> start(std::string_view loop, const CpuSet& cpus);
  Result<Reading> read() const;

 private:
  RunningKernel(CpuSet cpus, Fd socket, Child child)
      : cpus_(std::move(cpus)), socket_(std::move(socket)), child_(std::move(child)) {}

  CpuSet cpus_;
  Fd socket_;
  Child child_;
};

}  // namespace ecos::ctl
