#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::sim {

enum class Shipped : std::uint8_t { machine, workload };

std::vector<std::string> shipped_names(Shipped kind);
/// The YAML of a machine or workload that is built in under this name, else of the file at this path.
Result<std::string> description_text(Shipped kind, const std::string& name_or_path);

}  // namespace ecos::sim
