#pragma once

#include "ecos/broker/history/history.hpp"

namespace ecos::broker {

struct ImportOptions {
  /// Files of either kind, or folders of ECOS records. "-" is standard input.
  std::vector<std::string> sources;
  std::string database = History::default_path();
  /// For sacct output that does not name one.
  std::string cluster;
  criteria::Scope scope = criteria::Scope::node;
  bool json = false;
};

Result<int> run_import(const ImportOptions& options);

}  // namespace ecos::broker
