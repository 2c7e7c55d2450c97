#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ecos/clocks/knob.hpp"
#include "ecos/files/files.hpp"
#include "ecos/files/worker.hpp"

namespace ecos {

/// How to undo what ECOS did to one limit.
struct JournalEntry {
  enum class Kind : std::uint8_t {
    /// One of `caps` may be in force.
    cap,
    /// The limit `undo` was raised for a moment, to see whose it is.
    probe,
    /// Any limit below `undo` may be ECOS's. Only the spare copy has these.
    baseline,
  };

  Kind kind = Kind::cap;
  LimitId id;
  /// The request that puts things back.
  Frequency undo;
  std::vector<Frequency> caps;

  bool operator==(const JournalEntry&) const = default;
};

struct JournalText {
  std::string boot_id;
  std::vector<JournalEntry> entries;
  /// False if the text is cut off or damaged; `entries` then holds the lines that are whole.
  bool complete = false;
};

/// docs/reference/formats.md describes the format.
std::string format_journal(std::string_view boot_id, std::span<const JournalEntry> entries);
/// Fails only on a journal of a later version.
Result<JournalText> parse_journal(std::string_view text);

/// The journal in `run_dir`, with a spare copy of the baselines in `state_dir` for when the journal is lost. Neither
/// is synced to disk, because no cap outlives the kernel. Holding a Journal means holding the node's one lock.
/// Nothing waits long for `state_dir`.
class Journal {
 public:
  struct Recovered {
    std::vector<JournalEntry> entries;
    /// What was wrong with the files, if anything.
    std::string remark;
  };

  /// Fails if a daemon runs.
  static Result<Journal> open(const std::string& run_dir, const std::string& state_dir);

  /// What an earlier run in this boot left to undo.
  Result<Recovered> recover() const;
  Result<> write(std::span<const JournalEntry> entries) const;
  void write_spare(std::span<const JournalEntry> baselines) const;
  /// Ends a run: keeps just the entries that could not be undone.
  Result<> close(std::span<const JournalEntry> left) const;

 private:
  Fd lock_;
  std::string run_dir_;
  std::string state_dir_;
  std::string boot_id_;
  std::unique_ptr<Worker> spare_writer_ = std::make_unique<Worker>(8);
};

/// Changes with every boot.
std::string read_boot_id();
/// Whether the journal lists a limit, or is damaged.
bool caps_may_remain(const std::string& run_dir);
/// Whether something holds the lock in `run_dir`. Only the daemon's own user can tell.
bool daemon_runs(const std::string& run_dir);

}  // namespace ecos
