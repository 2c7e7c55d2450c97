#pragma once

#include <map>
#include <memory>

#include "ecos/broker-criteria/rank.hpp"
#include "ecos/broker/history/history.hpp"
#include "ecos/broker/ranking/judge.hpp"
#include "ecos/broker/wait/predictor.hpp"

namespace ecos::broker {

/// All that the broker knows of the sites: their file, their live state and their history.
class Knowledge {
 public:
  /// By the names of site and node type.
  using RunsByType = std::map<std::pair<std::string, std::string>, std::vector<PastRun>>;

  struct Scope {
    /// Ranks on this site alone, and on its node types as they are written if it is left out.
    const SiteState* site = nullptr;
    /// Changes what the ranking is told.
    std::function<void(criteria::Estimates&)> adjust;
  };

  /// Asks the sites, and prints what went wrong with that.
  static Result<std::unique_ptr<Knowledge>> gather(std::vector<SiteState> states, const std::string& database,
                                                   Seconds now);
  Knowledge(std::vector<SiteState> states, History history, Seconds now);

  std::span<const SiteState> states() const { return states_; }
  /// Without the node types on standby.
  std::span<const criteria::Site> sites() const { return ordinary_sites_; }
  /// `name` must be one of the sites.
  const SiteState& state_of(std::string_view name) const { return *by_name_.find(name)->second; }
  /// Where there is no sites file, reads these applications' records from the site's shared folder in one pass.
  void read_shared_records(const std::set<std::string, std::less<>>& applications);
  /// It lasts as long as this object.
  Result<const RunsByType*> runs_by_type(const std::string& application);

  /// Ranks `request`, which is the task's own or a variant of it.
  Result<criteria::Ranking> rank(const JobTask& task, criteria::Task request, const std::string& application,
                                 const Scope& scope);

 private:
  std::optional<criteria::WaitEstimate> wait_for_nodes(const criteria::Request& request);
  const WaitPredictor* predictor_of(const SiteState& state);
  void name_sites(criteria::Task& request) const;

  std::vector<SiteState> states_;
  std::map<std::string, const SiteState*, std::less<>> by_name_;
  std::vector<criteria::Site> sites_;
  std::vector<criteria::Site> ordinary_sites_;
  History history_;
  Seconds now_;
  SlurmJudge judge_;
  /// By application.
  std::map<std::string, std::vector<JobRecord>> shared_records_;
  std::map<std::string, RunsByType> runs_;
  /// By site; null where the history cannot tell.
  std::map<std::string, std::unique_ptr<WaitPredictor>> predictors_;
};

/// What past runs on the request's node type say about it.
criteria::Recorded summarise_runs(std::span<const PastRun> runs, const criteria::Request& request);

}  // namespace ecos::broker
