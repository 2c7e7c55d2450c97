#include <algorithm>
#include <set>

#include "ecos/base/json.hpp"
#include "ecos/base/time.hpp"
#include "ecos/ecosctl/report/groups.hpp"
#include "ecos/ecosctl/report/slurm_database.hpp"
#include "ecos/ecosctl/report/sources.hpp"
#include "ecos/output/table.hpp"

namespace ecos::ctl {
namespace {

constexpr Seconds usual_window = std::chrono::days(7);
/// Between the clocks of a node and the controller.
constexpr Seconds clock_tolerance{60};

enum class Transfer : std::uint8_t { written, would_write, unchanged, kept, waiting, skipped, failed };
constexpr Names<Transfer, 7> transfer_names{
    {"written", "would_write", "unchanged", "kept", "waiting", "skipped", "failed"}};

struct Item {
  const Group* job;
  std::int64_t energy = 0;
  Transfer outcome = Transfer::would_write;
  std::string detail;
  /// The AdminComment as it is to be.
  std::string comment;

  void decide(Transfer what, std::string why) {
    outcome = what;
    detail = std::move(why);
  }
};

/// Only what tells a job and its energy, since there may be many.
JobRecord essence_of(const JobRecord& record) {
  return {.cluster = record.cluster,
          .job = record.job,
          .restart = record.restart,
          .het_job = record.het_job,
          .array_job = record.array_job,
          .array_task = record.array_task,
          .uid = record.uid,
          .name = record.name,
          .nodes = record.nodes,
          .node = record.node,
          .start = record.start,
          .end = record.end,
          .energy_j = record.energy_j,
          .gaps = record.gaps,
          .coarse = record.coarse,
          .extrapolated_s = record.extrapolated_s};
}

/// With the earlier starts of those that were requeued.
Result<std::vector<Group>> read_jobs(const Common& common, RecordFilter filter) {
  Grouper grouper(Grouping::job, true, true);
  if (filter.since) *filter.since -= clock_tolerance;
  std::set<std::int64_t> requeued;
  const auto sources = ECOS_TRY(read_records(common, filter, [&](const JobRecord& record) {
    grouper.add(essence_of(record));
    if (record.restart > 0) requeued.insert(record.job);
  }));
  if (sources.empty()) return fail("no job records are kept here; set jobs.shared_records, or give --records");
  if (filter.since && !requeued.empty()) {
    filter.until = std::exchange(filter.since, std::nullopt);
    ECOS_TRY(read_records(common, filter, [&](const JobRecord& record) {
      if (requeued.contains(record.job)) grouper.add(essence_of(record));
    }));
  }
  return grouper.take_rows();
}

void judge(Item& item, const AccountedJob* known, bool as_energy, const ToSlurmOptions& options) {
  const Group& job = *item.job;
  if (!job.sum.energy) return item.decide(Transfer::skipped, "no meter measured it");
  if (known != nullptr && !known->end) return item.decide(Transfer::waiting, "Slurm does not have it as ended");
  const JobRecord& last = *std::ranges::max_element(job.records, {}, &JobRecord::end);
  if (known == nullptr || known->uid != last.uid || *known->end + clock_tolerance < last.start)
    return item.decide(Transfer::skipped, "Slurm's database does not have it");
  // A job that was cancelled while it waited for its next start has none.
  const bool started_again = known->start > last.end + clock_tolerance && known->start < known->end;
  if (started_again) return item.decide(Transfer::skipped, "Slurm has a later start of that id, which has no record");

  const auto metered = std::ranges::count_if(
      job.records, [&](const JobRecord& record) { return record.restart == last.restart && record.energy_j; });
  if (metered < known->nodes && !options.partial)
    return item.decide(Transfer::waiting,
                       fmt::format("only {} of {} nodes have a figure; see --partial", metered, known->nodes));
  if (job.sum.gaps || metered < known->nodes) item.detail = "some of its energy was not measured";

  item.comment = with_energy(known->comment, item.energy);
  if (as_energy ? known->energy == item.energy : known->comment == item.comment) {
    item.outcome = Transfer::unchanged;
  } else if (as_energy && known->energy > 0 && !options.overwrite) {
    item.decide(Transfer::kept, fmt::format("Slurm has {} J; see --overwrite", known->energy));
  }
}

std::vector<std::string> ids_of(std::span<const Item> items, Transfer outcome) {
  std::vector<std::string> ids;
  for (const Item& item : items) {
    if (item.outcome == outcome) ids.push_back(item.job->label);
  }
  return ids;
}

Result<> write_cluster(const std::string& cluster, std::span<Item> items, bool as_energy,
                       const ToSlurmOptions& options) {
  auto known = ECOS_TRY(read_accounted(cluster, ids_of(items, Transfer::would_write)));
  for (Item& item : items) {
    const auto found = known.find(item.job->label);
    judge(item, found == known.end() ? nullptr : &found->second, as_energy, options);
    if (item.outcome != Transfer::would_write || options.dry_run) continue;
    const std::string& id = item.job->label;
    const Result<> done = as_energy ? write_energy(cluster, id, item.energy) : write_comment(cluster, id, item.comment);
    item.decide(done ? Transfer::written : Transfer::failed, done ? item.detail : done.error().message);
  }
  // sacctmgr can say that all is well and have changed nothing.
  known = ECOS_TRY(read_accounted(cluster, ids_of(items, Transfer::written)));
  for (Item& item : items) {
    if (item.outcome != Transfer::written) continue;
    const AccountedJob& now = known[item.job->label];
    if (as_energy ? now.energy != item.energy : now.comment != item.comment)
      item.decide(Transfer::failed, "the database did not take it; run this as root or as Slurm's user");
  }
  return {};
}

void print_items(std::span<const Item> items, bool as_energy, bool json) {
  const std::string_view field = as_energy ? "ConsumedEnergy" : "AdminComment";
  Json jobs = Json::array();
  Table table({"JOB", ">ENERGY (J)", "OUTCOME", ""});
  std::map<Transfer, std::size_t> counts;
  for (const Item& item : items) {
    ++counts[item.outcome];
    const std::string outcome(transfer_names.of(item.outcome));
    const auto energy = item.job->sum.energy ? std::optional(item.energy) : std::nullopt;
    jobs.push_back({{"cluster", item.job->records.front().cluster},
                    {"job", item.job->label},
                    {"energy_j", energy},
                    {"outcome", outcome},
                    {"detail", item.detail}});
    if (item.outcome != Transfer::unchanged)
      table.add({item.job->label, energy ? std::to_string(*energy) : "-", outcome, item.detail});
  }
  if (json) return print_json({{"field", field}, {"jobs", jobs}});
  std::vector<std::string> sums;
  sums.reserve(counts.size());
  for (const auto& [outcome, count] : counts) sums.push_back(fmt::format("{} {}", count, transfer_names.of(outcome)));
  if (counts[Transfer::unchanged] < items.size()) fmt::print("{}\n", table.to_string());
  fmt::print("{}: {}.\n", field, sums.empty() ? "no job record matches" : join(sums, ", "));
}

}  // namespace

Result<int> to_slurm(const Common& common, ToSlurmOptions options) {
  if (options.job && options.job->step) return bad_input("Slurm takes the energy of whole jobs; leave out the step");
  if (!options.since && !options.job) options.since = date_now() - usual_window;
  const bool as_energy = ECOS_TRY(slurm_takes_energy());
  const std::vector<Group> jobs = ECOS_TRY(read_jobs(common, options));
  std::map<std::string, std::map<std::string, Item>> latest;
  for (const Group& job : jobs) {
    if (job.sum.end < options.since) continue;
    const auto energy = std::llround(job.sum.energy.value_or(Energy()).si());
    latest[job.records.front().cluster].insert_or_assign(job.label, Item{&job, energy});
  }
  std::vector<Item> all;
  for (const auto& [cluster, by_id] : latest) {
    std::vector<Item> items;
    for (const auto& [id, item] : by_id) items.push_back(item);
    std::ranges::stable_sort(items, {}, [](const Item& item) { return item.job->sum.start; });
    if (const Result<> done = write_cluster(cluster, items, as_energy, options); !done) {
      for (Item& item : items) item.decide(Transfer::failed, done.error().message);
    }
    all.insert(all.end(), items.begin(), items.end());
  }
  print_items(all, as_energy, common.json);
  const bool left = std::ranges::any_of(all, [&](const Item& item) {
    // For a timer, a job that waits is no failure. It is for one who has named it.
    const bool undone =
        item.outcome == Transfer::waiting || item.outcome == Transfer::skipped || item.outcome == Transfer::kept;
    return item.outcome == Transfer::failed || (options.job && undone);
  });
  return left || (options.job && all.empty()) ? 1 : 0;
}

}  // namespace ecos::ctl
