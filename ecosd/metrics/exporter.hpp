#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ecos/base/fault.hpp"
#include "ecos/ecosd/metrics/catalogue.hpp"

namespace prometheus {
class Exposer;
}

namespace ecos {

/// Serves the last published page over HTTP, from threads of its own. A scrape touches nothing else.
class Exporter {
 public:
  Exporter();
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  ~Exporter();

  /// Does nothing if it already listens there; so calling it again retries a port that was taken.
  void listen(const std::optional<std::string>& address);
  void publish(MetricPage page);

  /// With the port that the kernel chose, if the config said 0.
  std::optional<std::string> address() const;
  /// In the last page.
  std::size_t series() const;
  void add_faults(Faults& faults) const;

 private:
  class Cache;

  std::shared_ptr<Cache> cache_;
  std::optional<std::string> wanted_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace ecos
