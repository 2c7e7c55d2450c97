#pragma once

#include <span>

#include "ecos/broker/submit/state.hpp"
#include "ecos/protocol/jobs/job_record.hpp"

namespace ecos::broker {

/// Brings the records of tasks that have ended into the history and onto the tasks. Finding any takes a pass over all
/// of a site's records, so one pass serves as many tasks as can be.
class RecordFetcher {
 public:
  explicit RecordFetcher(std::string database) : database_(std::move(database)) {}

  /// The next pass at each of its sites will serve this submission too.
  void expect(const Submission& submission);
  Result<> fetch(Submission& submission);
  /// Drops what passes have found for tasks that had not ended.
  void forget() { sources_.clear(); }

 private:
  struct Source {
    std::set<std::int64_t> expected;
    /// By job, until they are used. One that was looked for has an entry.
    std::map<std::int64_t, std::vector<JobRecord>> found;
    Seconds since{1e15};
    Reply last;
  };

  Source& source_of(const SubmissionSite& site) { return sources_[{site.slurm, site.records}]; }
  static Result<> read_expected(const SubmissionSite& site, Source& source);
  Result<> store(std::span<const JobRecord> records) const;

  std::string database_;
  std::map<std::pair<Words, std::string>, Source> sources_;
};

}  // namespace ecos::broker
