#include "ecos/ecosctl/report/sources.hpp"

#include <unistd.h>

#include "ecos/config/daemon_config.hpp"

namespace ecos::ctl {
namespace {

constexpr std::size_t most_complaints = 10;

bool wanted(const JobRecord& record, const RecordFilter& filter) {
  return (!filter.job || filter.job->names(record)) &&
         (!filter.user || record.user == filter.user || std::to_string(record.uid) == filter.user) &&
         (!filter.tag || record.tag == filter.tag) && record.end >= filter.since.value_or(record.end) &&
         (!filter.until || record.end < filter.until);
}

/// A set of well-mixed hashes in one array. With millions, std::unordered_set spends seconds on following pointers.
class HashSet {
 public:
  /// Whether the hash is new.
  bool insert(std::uint64_t hash) {
    if (size_ >= slots_.size() / 4 * 3) {
      for (const std::uint64_t old : std::exchange(slots_, std::vector<std::uint64_t>(slots_.size() * 2))) {
        if (old != vacant) slot_for(old) = old;
      }
    }
    if (hash == vacant) ++hash;
    const bool fresh = std::exchange(slot_for(hash), hash) == vacant;
    if (fresh) ++size_;
    return fresh;
  }

 private:
  static constexpr std::uint64_t vacant = 0;

  std::uint64_t& slot_for(std::uint64_t hash) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = hash & mask;
    while (slots_[place] != vacant && slots_[place] != hash) place = (place + 1) & mask;
    return slots_[place];
  }

  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(64);
  std::size_t size_ = 0;
};

/// The node's exact records come first, so that they stand for their copies.
Result<std::vector<std::string>> default_sources(const DaemonConfig& config) {
  const std::string local = config.state_dir + "/records";
  std::vector<std::string> sources;
  if (::access(local.c_str(), R_OK) == 0) sources.push_back(local);
  if (config.jobs.shared_records) sources.push_back(*config.jobs.shared_records);
  if (sources.empty() && exists(local)) {
    return fail("only root may read {}, and jobs.shared_records is not set; name a folder with --records", local);
  }
  return sources;
}

}  // namespace

Result<std::vector<std::string>> read_records(const Common& common, const RecordFilter& filter,
                                              const RecordVisitor& visit) {
  const Result<DaemonConfig> config = load_daemon_config(common.config_file);
  const std::vector<std::string> sources =
      filter.sources.empty() ? ECOS_TRY(config.and_then(default_sources)) : filter.sources;
  // The files' modes keep others' records away, but for those of a node that has not yet taken up the setting.
  const uid_t uid = ::geteuid();
  const bool only_own = uid != 0 && config && config->jobs.is_private;
  HashSet seen;
  std::size_t complaints = 0;
  for (const std::string& source : sources) {
    const Result<> read = for_each_record(
        source,
        [&](const JobRecord& record) {
          if (only_own && record.uid != uid) return;
          if (wanted(record, filter) && seen.insert(record.fingerprint())) visit(record);
        },
        [&](const std::string& complaint) {
          if (++complaints <= most_complaints) fmt::print(stderr, "ecosctl: skipped {}\n", complaint);
        });
    ECOS_TRY(filter.sources.empty() ? read : as_input(read));
  }
  if (complaints > most_complaints)
    fmt::print(stderr, "ecosctl: skipped {} more lines\n", complaints - most_complaints);
  return sources;
}

}  // namespace ecos::ctl
