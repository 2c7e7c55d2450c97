#pragma once

#include <cstdint>

#include "ecos/base/parse.hpp"

namespace ecos {

/// What ECOS may do to a job. A later value is stricter.
enum class JobMode : std::uint8_t { on, monitor, off };
inline constexpr Names<JobMode, 3> job_mode_names{{"on", "monitor", "off"}};

inline Result<double> parse_max_slowdown(std::string_view text) { return parse_percent(text, 0, 0.5); }

}  // namespace ecos
