#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ecos/base/fault.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

/// One line on standard error; under systemd, with its journal priority.
void log(Severity severity, std::string_view message);

/// Logs a fault when it appears, and again only after it has stayed away for a while.
class FaultLog {
 public:
  void update(const Faults& present, SteadyTime now);

 private:
  std::map<std::string, SteadyTime> last_seen_;
};

}  // namespace ecos
