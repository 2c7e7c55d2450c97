#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/protocol/jobs/job_summary.hpp"
#include "ecos/protocol/jobs/record_folders.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

/// A node's record of its last step may be on its way.
constexpr Seconds patience_with_stale{0.25};

/// Shared with a thread that may hang in the file system for ever.
struct Gathering {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<JobRecord> records;
  bool answered = false;
  bool done = false;
};

/// The user's records of the job's last start, with this node's own in place of its copy.
std::vector<JobRecord> select(std::vector<JobRecord> records, const SummaryRequest& request) {
  if (request.local && request.local->record) {
    const JobRecord& own = *request.local->record;
    std::erase_if(records, [&](const JobRecord& each) { return each.job == own.job && each.node == own.node; });
    records.insert(records.begin(), own);
  }
  std::erase_if(records, [&](const JobRecord& each) { return each.uid != request.uid; });
  // A requeued job may have left records on the nodes of its earlier starts.
  const auto latest = std::ranges::max_element(records, {}, &JobRecord::restart);
  if (latest == records.end()) return records;
  std::erase_if(records, [restart = latest->restart, start = latest->start](const JobRecord& each) {
    return each.restart < restart && each.end < start;
  });
  return records;
}

void gather(const std::string& shared, const SummaryRequest& request, SteadyTime deadline, Gathering& into) {
  const SteadyTime stale_will_do = after(steady_now(), patience_with_stale);
  for (auto pause = std::chrono::milliseconds(2); !into.done;
       pause = std::min(pause * 2, std::chrono::milliseconds(200))) {
    std::vector<JobRecord> records = select(read_recent_records(shared, request.job, request.uid), request);
    std::unique_lock lock(into.mutex);
    into.answered = true;
    const bool fresh = measured_share(records) >= 1 - most_unmeasured_share || steady_now() >= stale_will_do;
    into.done = (std::ssize(records) >= request.nodes && fresh) || steady_now() >= deadline;
    into.records = std::move(records);
    into.changed.notify_all();
    if (!into.done) into.changed.wait_for(lock, pause);
  }
}

}  // namespace

std::string summarise(const Call& call, const SummaryRequest& request) {
  std::vector<JobRecord> records = select({}, request);
  const auto shared =
      request.local && request.local->shared_records ? request.local->shared_records : call.arguments.shared_records;
  std::string missing = request.local ? "the site has no shared folder for job records"
                                      : "no shared folder for job records is named in plugstack.conf";
  if (records.empty() && ::spank_context() == S_CTX_REMOTE) {
    missing = request.local ? "ecosd did not see the job start"
                            : request.local.error().message.substr(0, request.local.error().message.find(';'));
  }
  if (shared && std::ssize(records) < request.nodes) {
    // With --ecos-report=none only the notes are wanted, and any node has those.
    const Seconds patience = request.format == ReportFormat::none ? std::min(call.arguments.deadline, Seconds(0.1))
                                                                  : call.arguments.deadline;
    const SteadyTime deadline = after(steady_now(), patience);
    const auto gathering = std::make_shared<Gathering>();
    std::thread([=] {
      try {
        gather(*shared, request, deadline, *gathering);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the summary says that records are missing.
      }
    }).detach();
    std::unique_lock lock(gathering->mutex);
    gathering->changed.wait_until(lock, after(deadline, Seconds(0.05)), [&] { return gathering->done; });
    if (gathering->answered) records = gathering->records;
    missing = gathering->answered
                  ? fmt::format("no record came within {}; the job ran no step there, or ecosd is down", show(patience))
                  : "the shared folder does not answer; see ecosctl report later";
  }
  return job_summary(request.job, records, request.nodes, missing, request.format);
}

std::int64_t nodes_of_whole_job(spank_t handle) {
  std::int64_t nodes = 0;
  const std::int64_t components = std::min<std::int64_t>(number_variable(handle, "SLURM_HET_SIZE").value_or(0), 128);
  for (std::int64_t i = 0; i < components; ++i) {
    nodes += number_variable(handle, fmt::format("SLURM_JOB_NUM_NODES_HET_GROUP_{}", i)).value_or(0);
  }
  return nodes > 0 ? nodes : number_variable(handle, "SLURM_JOB_NUM_NODES").value_or(1);
}

}  // namespace ecos::spank
