#pragma once

#include "ecos/ecosctl/check/survey.hpp"

namespace ecos::ctl {

enum class Verdict : std::uint8_t { control, observe, unsupported };
inline constexpr Names<Verdict, 3> verdict_names{{"control", "observe", "unsupported"}};

struct Assessment {
  Verdict verdict = Verdict::unsupported;
  Faults findings;
};

Assessment assess(const Survey& survey, const DaemonConfig& config);

}  // namespace ecos::ctl
