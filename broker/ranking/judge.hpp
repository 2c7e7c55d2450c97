#pragma once

#include <map>

#include "ecos/broker/ranking/site_request.hpp"
#include "ecos/broker/slurm/sbatch/test_only.hpp"

namespace ecos::broker {

/// Lets each site's Slurm decide whether and how it would run a job. A first ranking only gathers the questions, so
/// that one login to each site answers all of them.
class SlurmJudge {
 public:
  explicit SlurmJudge(Seconds now) : now_(now) {}

  criteria::Verdict judge(const JobTask& task, const SiteState& site, const criteria::Request& request);
  /// False if no question was open.
  bool ask();

 private:
  struct Question {
    const SiteState* site = nullptr;
    /// Empty for a job that options describe in full.
    const std::string* script = nullptr;
    Words options;

    auto operator<=>(const Question&) const = default;
  };

  /// Nothing if Slurm has not answered, or not yet.
  const slurm::Trial* trial_of(const KernelTarget& target);
  bool fits_one_type(const KernelTarget& mixed);
  criteria::Verdict accept(const KernelTarget& target, const slurm::Trial& trial) const;
  Seconds least_wait(const KernelTarget& target, std::optional<Seconds> foreseen) const;

  Seconds now_;
  std::set<std::string> scripts_;
  std::map<Question, std::optional<slurm::Trial>> answers_;
  std::vector<const Question*> open_;
  std::set<const SiteState*> silent_;
  /// By node type: how many questions were put, and the last wait that Slurm foresaw.
  std::map<const NodeTypeDetails*, std::pair<std::size_t, std::optional<Seconds>>> asked_;
};

/// The refusal of a mixed node type that the job does not need. It is no news to the user.
inline constexpr std::string_view needless_type = "one node type of the partition is enough";

}  // namespace ecos::broker
