#include "ecos/protocol/jobs/job_id.hpp"

#include "ecos/base/parse.hpp"

namespace ecos {

std::string step_name(std::int64_t step) {
  if (step == batch_step) return "batch";
  if (step == extern_step) return "extern";
  return step == interactive_step ? "interactive" : std::to_string(step);
}

std::string JobId::to_string() const {
  return fmt::format("{}{}{}{}", job, task ? fmt::format("_{}", *task) : "",
                     component ? fmt::format("+{}", *component) : "", step ? '.' + *step : "");
}

Result<JobId> parse_job_id(std::string_view text) {
  bool valid = true;
  const auto number = [&](std::string_view digits) {
    const std::int64_t value = to_integer(digits).value_or(-1);
    valid = valid && value >= 0 && std::cmp_less_equal(value, UINT32_MAX) &&
            digits.find_first_of("+-") == std::string_view::npos;
    return value;
  };
  JobId id;
  std::string_view rest = trim(text);
  if (const std::size_t dot = rest.find('.'); dot != std::string_view::npos) {
    const std::string step = lower_case(rest.substr(dot + 1));
    const bool named = step == "batch" || step == "extern" || step == "interactive";
    id.step = named ? step : std::to_string(number(step));
    rest = rest.substr(0, dot);
  }
  const std::size_t mark = rest.find_first_of("_+");
  if (mark != std::string_view::npos) (rest[mark] == '_' ? id.task : id.component) = number(rest.substr(mark + 1));
  id.job = number(rest.substr(0, mark));
  if (valid && id.job > 0) return id;
  return bad_input("{} is not a job's id; write it as Slurm does, such as 60, 60_5, 60+1 or 60.2", quote(text));
}

}  // namespace ecos
