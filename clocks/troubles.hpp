#pragma once

#include "ecos/clocks/knob.hpp"

namespace ecos {

/// Why a domain does not take ECOS's caps.
enum class DomainTrouble : std::uint8_t { none, yielded, stuck, ineffective, unwritable, locked };
inline constexpr Names<DomainTrouble, 6> trouble_names{
    {"none", "yielded", "stuck", "ineffective", "unwritable", "locked"}};

/// A short phrase for people.
std::string_view explain(DomainTrouble trouble);
/// `cause` is the last error of a write.
Fault fault_of(DomainTrouble trouble, Knob knob, const CpuSet& cpus, const std::string& cause);

}  // namespace ecos
