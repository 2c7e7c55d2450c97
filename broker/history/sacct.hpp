#pragma once

#include <functional>

#include "ecos/base/result.hpp"
#include "ecos/broker/wait/queue_job.hpp"

namespace ecos::broker {

/// A job as sacct shows it. What the output lacks is empty or zero; `queue.submit` too.
struct SacctJob {
  QueueJob queue;
  std::string cluster;
  std::string name;
  std::string state;
  std::string node_list;
  std::int64_t nodes = 0;
  std::optional<Seconds> elapsed;
  std::optional<Energy> energy;
};

/// Reads sacct's output, whether parsable (with or without a header), in columns or as JSON. Steps are folded into
/// their jobs. A line that cannot be read goes to `complain` with its place, and reading goes on. Fails if the text
/// is no sacct output at all. `name` is what messages call it.
Result<> parse_sacct(std::string_view text, const std::string& name, const std::function<void(const SacctJob&)>& visit,
                     const std::function<void(const std::string&)>& complain);

}  // namespace ecos::broker
