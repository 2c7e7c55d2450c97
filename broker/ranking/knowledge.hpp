#pragma once

#include <map>
#include <memory>

#include "ecos/broker/history/history.hpp"
#include "ecos/broker/sites/sites.hpp"
#include "ecos/broker/wait/predictor.hpp"

namespace ecos::broker {

/// All that the broker knows of the sites: their file, their live state and their history.
class Knowledge {
 public:
  /// Asks the sites, and prints what went wrong with that.
  static Result<std::unique_ptr<Knowledge>> gather(const std::string& sites_file, const std::string& database,
                                                   Seconds now);
  Knowledge(std::vector<SiteState> states, History history, Seconds now);

  std::span<const criteria::Site> sites() const { return sites_; }
  /// `name` must be one of the sites.
  const SiteState& state_of(std::string_view name) const;
  const History& history() const { return history_; }
  /// The functions stay valid for as long as this object.
  Result<criteria::Estimates> estimates_for(const std::string& application);
  /// An application's past runs, by the names of site and node type.
  Result<std::map<std::pair<std::string, std::string>, std::vector<PastRun>>> runs_by_type(
      const std::string& application) const;

 private:
  std::optional<criteria::WaitEstimate> wait_for_nodes(const criteria::Request& request);
  const WaitPredictor* predictor_of(const SiteState& state);
  std::optional<Seconds> foreseen_wait(const SiteState& state, const criteria::Request& request);

  std::vector<SiteState> states_;
  std::vector<criteria::Site> sites_;
  History history_;
  Seconds now_;
  std::string user_;
  /// By site; null where the history is too short.
  std::map<std::string, std::unique_ptr<WaitPredictor>> predictors_;
  /// By node type, nodes and time limit.
  std::map<const criteria::NodeType*, std::map<std::pair<std::int64_t, Seconds>, std::optional<Seconds>>> foreseen_;
};

/// What past runs on the request's node type say about it.
criteria::Recorded summarise_runs(std::span<const PastRun> runs, const criteria::Request& request);

}  // namespace ecos::broker
