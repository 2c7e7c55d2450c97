#pragma once

#include <string>

#include "ecos/base/result.hpp"

namespace ecos::broker {

struct BacktestOptions {
  std::string log;
  /// Empty if none are to be written.
  std::string predictions;
  bool json = false;
};

Result<int> run_backtest(const BacktestOptions& options);

}  // namespace ecos::broker
