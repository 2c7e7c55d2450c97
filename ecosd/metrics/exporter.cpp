#include "ecos/ecosd/metrics/exporter.hpp"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>

#include <mutex>

namespace ecos {

class Exporter::Cache final : public prometheus::Collectable {
 public:
  using Families = std::vector<prometheus::MetricFamily>;

  // The lock covers only the pointer, so the loop never waits for a scrape's copy.
  Families Collect() const override {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Families> page = page_;
    lock.unlock();
    return *page;
  }

  void set(Families families) {
    auto page = std::make_shared<const Families>(std::move(families));
    const std::scoped_lock lock(mutex_);
    page_.swap(page);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Families> page_ = std::make_shared<const Families>();
};

Exporter::Exporter() : cache_(std::make_shared<Cache>()) {}

Exporter::~Exporter() = default;

void Exporter::listen(const std::optional<std::string>& address) {
  if (std::exchange(wanted_, address) != address) exposer_.reset();
  if (exposer_ || !address) return;
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(
        std::vector<std::string>{"listening_ports", *address, "num_threads", "4", "request_timeout_ms", "2000"});
    exposer_->RegisterCollectable(cache_);
  } catch (const std::exception&) {
    exposer_.reset();
  }
}

void Exporter::publish(MetricPage page) { cache_->set(page.take()); }

std::optional<std::string> Exporter::address() const {
  if (!exposer_) return std::nullopt;
  return fmt::format("{}:{}", wanted_->substr(0, wanted_->rfind(':')), exposer_->GetListeningPorts().front());
}

std::size_t Exporter::series() const {
  std::size_t count = 0;
  for (const prometheus::MetricFamily& family : cache_->Collect()) count += family.metric.size();
  return count;
}

void Exporter::add_faults(Faults& faults) const {
  if (!wanted_ || exposer_) return;
  faults.push_back(
      {"metrics_port", Severity::warning,
       fmt::format("metrics cannot be served at {}: the port is taken, or the address is not this node's", *wanted_),
       "free the port or change metrics.listen; ECOS keeps trying, and capping is not affected"});
}

}  // namespace ecos
