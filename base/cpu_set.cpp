#include "ecos/base/cpu_set.hpp"

#include <algorithm>
#include <bitset>

#include "ecos/base/parse.hpp"
#include "ecos/base/text.hpp"

namespace ecos {

CpuSet::CpuSet(std::initializer_list<Cpu> cpus) {
  for (const Cpu cpu : cpus) add(cpu);
}

Result<CpuSet> CpuSet::parse(std::string_view text) {
  std::bitset<max_cpus> members;
  Cpu limit = 0;
  for (const std::string_view part : words(text, ", \t\n")) {
    const std::size_t dash = part.find('-');
    const auto first = to_integer(part.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : to_integer(part.substr(dash + 1));
    if (!first || !last || *last < *first || std::cmp_greater_equal(*last, max_cpus)) {
      return bad_input("{} is not a list of CPUs below {}; write it as 0-3,8", quote(text), max_cpus);
    }
    for (auto cpu = static_cast<Cpu>(*first); std::cmp_less_equal(cpu, *last); ++cpu) members.set(cpu);
    limit = std::max(limit, static_cast<Cpu>(*last) + 1);
  }
  CpuSet set;
  for (Cpu cpu = 0; cpu < limit; ++cpu) {
    if (members[cpu]) set.cpus_.push_back(cpu);
  }
  return set;
}

CpuSet CpuSet::range(Cpu first, std::size_t count) {
  CpuSet set;
  for (Cpu cpu = first; cpu < first + count; ++cpu) set.cpus_.push_back(cpu);
  return set;
}

void CpuSet::add(Cpu cpu) {
  const auto place = std::ranges::lower_bound(cpus_, cpu);
  if (place == cpus_.end() || *place != cpu) cpus_.insert(place, cpu);
}

void CpuSet::add(const CpuSet& other) {
  for (const Cpu cpu : other) add(cpu);
}

void CpuSet::remove(Cpu cpu) { std::erase(cpus_, cpu); }

bool CpuSet::contains(Cpu cpu) const { return std::ranges::binary_search(cpus_, cpu); }

bool CpuSet::intersects(const CpuSet& other) const {
  return std::ranges::any_of(cpus_, [&](Cpu cpu) { return other.contains(cpu); });
}

std::string CpuSet::to_string() const {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus_.size(); first = ++last) {
    while (last + 1 < cpus_.size() && cpus_[last + 1] == cpus_[last] + 1) ++last;
    if (first > 0) text += ',';
    text += std::to_string(cpus_[first]);
    if (last > first) text += '-' + std::to_string(cpus_[last]);
  }
  return text;
}

}  // namespace ecos
