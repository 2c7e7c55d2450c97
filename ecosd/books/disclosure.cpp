#include "ecos/ecosd/books/disclosure.hpp"

namespace ecos {

void Disclosure::disclose(Job& job, const DomainEnergy& likely_power, Seconds refresh, SteadyTime now) {
  std::erase_if(barred_until_, [&](const auto& entry) { return entry.second <= now; });
  if (job.facts.uid == 0 || barred_until_.emplace(job.facts.uid, after(now, refresh)).second) {
    job.show(job.usage);
    return;
  }
  Usage& usage = job.told.emplace(job.usage);
  const Usage& known = job.shown;
  const bool has_own = known.total() && known.elapsed.count() > 0;
  const double factor = has_own ? usage.elapsed / known.elapsed : usage.elapsed.count();
  usage.energy = has_own ? known.energy : likely_power;
  for (std::optional<Energy>& energy : usage.energy.values) {
    if (energy) energy = *energy * factor;
  }
  usage.saved = known.saved * factor;
  usage.prospect = {};
  usage.prospect.add(known.prospect, factor);
  usage.saved_unknown = usage.saved_unknown || !has_own;
  usage.extrapolated += std::chrono::abs(usage.elapsed - (has_own ? known.elapsed : Seconds()));
}

}  // namespace ecos
