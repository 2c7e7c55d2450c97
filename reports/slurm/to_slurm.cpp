#include <algorithm>

#include "ecos/base/json.hpp"
#include "ecos/base/time.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"
#include "ecos/reports/records/sources.hpp"
#include "ecos/reports/slurm/slurm_database.hpp"

namespace ecos::reports {
namespace {

constexpr Seconds usual_window = std::chrono::days(7);
/// Between the clocks of a node and the controller.
constexpr Seconds clock_tolerance{60};

enum class Transfer : std::uint8_t { written, would_write, unchanged, kept, waiting, skipped, failed };
constexpr Names<Transfer, 7> transfer_names{
    {"written", "would_write", "unchanged", "kept", "waiting", "skipped", "failed"}};

/// A job, and what becomes of its energy.
struct Item {
  std::string id;
  std::string cluster;
  std::int64_t uid = 0;
  Seconds start{};
  /// Of its last record.
  Seconds last_start{};
  Seconds end{};
  /// Nothing without a meter.
  std::optional<std::int64_t> energy;
  /// The nodes of its last start that have a figure.
  std::int64_t metered = 0;
  bool gaps = false;
  Transfer outcome = Transfer::would_write;
  std::string detail;
  /// The AdminComment as it is to be.
  std::string comment;

  void decide(Transfer what, std::string why) {
    outcome = what;
    detail = std::move(why);
  }
};

Item item_of(const WholeJob& job) {
  RecordSum sum;
  for (const JobRecord& record : job.records) sum.add(record);
  const JobRecord& last = *std::ranges::max_element(job.records, {}, &JobRecord::end);
  const auto metered = std::ranges::count_if(
      job.records, [&](const JobRecord& record) { return record.restart == last.restart && record.energy_j; });
  return {job.id(),
          last.cluster,
          last.uid,
          sum.start,
          last.start,
          last.end,
          sum.energy ? std::optional<std::int64_t>(std::llround(sum.energy->si())) : std::nullopt,
          metered,
          sum.gaps};
}

/// Why the job cannot be written, if it cannot.
std::optional<std::pair<Transfer, std::string>> obstacle_to(const Item& item, const AccountedJob* known, bool partial) {
  if (!item.energy) return {{Transfer::skipped, "no meter measured it"}};
  if (known != nullptr && !known->end) return {{Transfer::waiting, "Slurm does not have it as ended"}};
  if (known == nullptr || known->uid != item.uid || *known->end + clock_tolerance < item.last_start)
    return {{Transfer::skipped, "Slurm's database does not have it"}};
  // A job that was cancelled while it waited for its next start has none.
  const bool started_again = known->start > item.end + clock_tolerance && known->start < known->end;
  if (started_again) return {{Transfer::skipped, "Slurm has a later start of that id, which has no record"}};
  if (item.metered >= known->nodes || partial) return std::nullopt;
  return {
      {Transfer::waiting, fmt::format("only {} of {} nodes have a figure; see --partial", item.metered, known->nodes)}};
}

void judge(Item& item, const AccountedJob* known, bool as_energy, const ToSlurmOptions& options) {
  if (const auto obstacle = obstacle_to(item, known, options.partial)) {
    item.decide(obstacle->first, obstacle->second);
    return;
  }
  if (item.gaps || item.metered < known->nodes) item.detail = "some of its energy was not measured";

  item.comment = with_energy(known->comment, *item.energy);
  if (as_energy ? known->energy == item.energy : known->comment == item.comment) {
    item.outcome = Transfer::unchanged;
  } else if (as_energy && known->energy > 0 && !options.overwrite) {
    item.decide(Transfer::kept, fmt::format("Slurm has {} J; see --overwrite", known->energy));
  }
}

std::vector<std::string> ids_of(std::span<const Item> items, Transfer outcome) {
  std::vector<std::string> ids;
  for (const Item& item : items) {
    if (item.outcome == outcome) ids.push_back(item.id);
  }
  return ids;
}

Result<> write_cluster(const std::string& cluster, std::span<Item> items, bool as_energy,
                       const ToSlurmOptions& options) {
  auto known = ECOS_TRY(read_accounted(cluster, ids_of(items, Transfer::would_write)));
  for (Item& item : items) {
    const auto found = known.find(item.id);
    judge(item, found == known.end() ? nullptr : &found->second, as_energy, options);
    if (item.outcome != Transfer::would_write || options.dry_run) continue;
    const std::string& id = item.id;
    const Result<> done =
        as_energy ? write_energy(cluster, id, *item.energy) : write_comment(cluster, id, item.comment);
    item.decide(done ? Transfer::written : Transfer::failed, done ? item.detail : done.error().message);
  }
  // sacctmgr can say that all is well and have changed nothing.
  known = ECOS_TRY(read_accounted(cluster, ids_of(items, Transfer::written)));
  for (Item& item : items) {
    if (item.outcome != Transfer::written) continue;
    const AccountedJob& now = known[item.id];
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
    jobs.push_back({{"cluster", item.cluster},
                    {"job", item.id},
                    {"energy_j", item.energy},
                    {"outcome", outcome},
                    {"detail", item.detail}});
    if (item.outcome != Transfer::unchanged)
      table.add({item.id, item.energy ? std::to_string(*item.energy) : "-", outcome, item.detail});
  }
  if (json) {
    print_json({{"field", field}, {"jobs", jobs}});
    return;
  }
  std::vector<std::string> sums;
  sums.reserve(counts.size());
  for (const auto& [outcome, count] : counts) sums.push_back(fmt::format("{} {}", count, transfer_names.of(outcome)));
  if (counts[Transfer::unchanged] < items.size()) fmt::print("{}\n", table.to_string());
  fmt::print("{}: {}.\n", field, sums.empty() ? "no job record matches" : join(sums, ", "));
}

}  // namespace

Result<int> to_slurm(const Common& common, ToSlurmOptions options) {
  if (options.job && options.job->step) return bad_input("Slurm takes the energy of whole jobs; leave out the step");
  if (!options.since && !options.job) options.since = format_date(date_now() - usual_window);
  const bool as_energy = ECOS_TRY(slurm_takes_energy());
  const Records records = ECOS_TRY(Records::open(common, options, true));
  if (!records.has_sources()) return fail("no job records are kept here; set jobs.shared_records, or give --records");
  std::map<std::string, std::map<std::string, Item>> latest;
  ECOS_TRY(records.for_each_job(true, [&](const WholeJob& job) {
    const Item item = item_of(job);
    Item& known = latest[item.cluster][item.id];
    if (item.start >= known.start) known = item;
  }));
  std::vector<Item> all;
  for (const auto& [cluster, by_id] : latest) {
    std::vector<Item> items;
    for (const auto& [id, item] : by_id) items.push_back(item);
    std::ranges::stable_sort(items, {}, &Item::start);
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

}  // namespace ecos::reports
