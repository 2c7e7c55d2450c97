#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos {

/// The kernel's number for a hardware thread.
using Cpu = std::size_t;

/// The kernel's own limit on CPU numbers.
inline constexpr Cpu max_cpus = 8192;

/// A set of CPUs, in ascending order.
class CpuSet {
 public:
  CpuSet() = default;
  CpuSet(std::initializer_list<Cpu> cpus);

  /// Reads the kernel's lists: "0-3,8" and "0 1 2".
  static Result<CpuSet> parse(std::string_view text);
  static CpuSet range(Cpu first, std::size_t count);

  void add(Cpu cpu);
  void add(const CpuSet& other);
  void remove(Cpu cpu);
  bool contains(Cpu cpu) const;
  bool intersects(const CpuSet& other) const;
  std::string to_string() const;

  bool empty() const { return cpus_.empty(); }
  std::size_t size() const { return cpus_.size(); }
  Cpu front() const { return cpus_.front(); }
  Cpu back() const { return cpus_.back(); }
  auto begin() const { return cpus_.begin(); }
  auto end() const { return cpus_.end(); }
  bool operator==(const CpuSet&) const = default;

 private:
  std::vector<Cpu> cpus_;
};

}  // namespace ecos
