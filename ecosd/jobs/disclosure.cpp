#include "ecos/ecosd/jobs/disclosure.hpp"

namespace ecos {

Usage Disclosure::disclose(const Job& job, const DomainEnergy& node_power, double share_of_node, Seconds refresh,
                           SteadyTime now) {
  std::erase_if(barred_until_, [&](const auto& entry) { return entry.second <= now; });
  Usage usage = job.usage;
  if (job.facts.uid == 0 || barred_until_.emplace(job.facts.uid, after(now, refresh)).second) return usage;

  const Usage& known = job.shown;
  const bool has_own = known.total() && known.elapsed.count() > 0;
  const double factor = has_own ? usage.elapsed / known.elapsed : usage.elapsed.count() * share_of_node;
  usage.energy = has_own ? known.energy : node_power;
  for (std::optional<Energy>& energy : usage.energy) {
    if (energy) energy = *energy * factor;
  }
  usage.saved = known.saved * factor;
  usage.saved_unknown = usage.saved_unknown || !has_own;
  usage.coarse = !has_own || known.coarse || factor > 1.01;
  return usage;
}

}  // namespace ecos
