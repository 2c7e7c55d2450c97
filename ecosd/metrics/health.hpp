#pragma once

#include "ecos/ecosd/metrics/catalogue.hpp"
#include "ecos/ecosd/standing_orders.hpp"

// The series on what works at this moment and what does not.
namespace ecos {

void write_health(MetricPage& page, const Node& node);
void write_power_limit(MetricPage& page, const std::optional<PowerLimitStatus>& limit);

}  // namespace ecos
