#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ecos/base/fault.hpp"
#include "ecos/ecosd/metrics/catalogue.hpp"

namespace ecos {

/// Hands the pages to the child ecos-metrics, which serves the last one over HTTP. A scrape touches nothing else.
class Exporter {
 public:
  Exporter();
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  ~Exporter();

  /// Does nothing if it already listens there; so calling it again retries a port that was taken, or a child that died.
  void listen(const std::optional<std::string>& address);
  void publish(MetricPage page);

  /// With the port that the kernel chose, if the config said 0.
  std::optional<std::string> address() const { return server_ ? bound_ : std::nullopt; }
  /// In the last page.
  std::size_t series() const;
  void add_faults(Faults& faults) const;

 private:
  struct Server;

  Result<> start();
  void send();

  std::shared_ptr<const std::vector<prometheus::MetricFamily>> page_;
  std::optional<std::string> wanted_;
  std::optional<std::string> bound_;
  std::unique_ptr<Server> server_;
  std::string trouble_;
  SteadyTime next_attempt_;
};

}  // namespace ecos
