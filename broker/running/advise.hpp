#pragma once

#include "ecos/broker/ranking/rank.hpp"

namespace ecos::broker {

struct AdviseOptions {
  /// Its `job` names a running one; all of the user's if it is empty.
  ChoiceOptions choice;
  bool apply = false;
  bool json = false;
};

Result<int> run_advise(const AdviseOptions& options);

}  // namespace ecos::broker
