#pragma once

#include "ecos/broker/submit/state.hpp"

namespace ecos::broker {

Json submission_json(const Submission& submission, bool with_scripts);
/// Predicted figures, and beside them the measured ones once a task has ended.
std::string submission_table(const Submission& submission);

}  // namespace ecos::broker
