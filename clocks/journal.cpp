#include "ecos/clocks/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "ecos/base/parse.hpp"
#include "ecos/clocks/uncore.hpp"
#include "ecos/files/background.hpp"

namespace ecos {
namespace {

/// Version 1 names no knob, and has only the core clock.
constexpr std::int64_t journal_version = 2;
constexpr std::size_t largest_journal = 4U << 20U;
constexpr Names<JournalEntry::Kind, 3> kind_names{{"cap", "probe", "baseline"}};

std::string format_id(const LimitId& id) {
  return fmt::format("{}{}{} {}", knob_names.of(id.knob), id.name.empty() ? "" : "/", id.name, id.cpus.to_string());
}

std::optional<LimitId> parse_id(std::string_view place, std::string_view cpu_list) {
  const auto parts = split(place, '/');
  const auto knob = knob_names(parts.front());
  const auto cpus = CpuSet::parse(cpu_list);
  if (!knob || !cpus || cpus->empty()) return std::nullopt;
  if (*knob == Knob::core) return parts.size() == 1 ? std::optional(LimitId{*cpus}) : std::nullopt;
  if (parts.size() != 2 || !is_uncore_name(parts[1])) return std::nullopt;
  return LimitId{*cpus, *knob, std::string(parts[1])};
}

std::optional<JournalEntry> parse_entry(std::string_view line, bool names_knob) {
  auto fields = words(line);
  if (!names_knob && !fields.empty()) fields.insert(fields.begin() + 1, knob_names.of(Knob::core));
  if (fields.size() < 4) return std::nullopt;
  const auto kind = kind_names(fields[0]);
  const auto id = parse_id(fields[1], fields[2]);
  if (!kind || !id) return std::nullopt;
  std::vector<Frequency> values;
  for (const std::string_view field : std::span(fields).subspan(3)) {
    const auto value = parse_integer(field, 10'000, std::numeric_limits<std::int32_t>::max());
    if (!value) return std::nullopt;
    values.push_back(kilohertz(static_cast<double>(*value)));
  }
  return JournalEntry{*kind, *id, values.front(), {values.begin() + 1, values.end()}};
}

Result<> write_in(const std::string& folder, std::string_view name, std::string_view text) {
  const std::string path = fmt::format("{}/{}", folder, name);
  if (replace_file(path, text, Survive::crash)) return {};
  ECOS_TRY(make_directories(folder));
  return replace_file(path, text, Survive::crash);
}

}  // namespace

std::string format_journal(std::string_view boot_id, std::span<const JournalEntry> entries) {
  std::string text = fmt::format("ecos-journal {} {}\n", journal_version, boot_id);
  for (const JournalEntry& entry : entries) {
    fmt::format_to(std::back_inserter(text), "{} {} {}", kind_names.of(entry.kind), format_id(entry.id),
                   in_kilohertz(entry.undo));
    for (const Frequency cap : entry.caps) fmt::format_to(std::back_inserter(text), " {}", in_kilohertz(cap));
    text += '\n';
  }
  return text + "end\n";
}

Result<JournalText> parse_journal(std::string_view text) {
  auto lines = split(text, '\n');
  // What follows the last line break was cut off, and a number that lost digits must not be believed.
  lines.pop_back();
  JournalText journal;
  const auto head = words(lines.empty() ? "" : lines.front());
  if (head.size() != 3 || head[0] != "ecos-journal") return journal;
  if (to_integer(head[1]) > journal_version) {
    return fail("the journal has version {}, from a later ECOS; run that release's ecosctl restore",
                printable(head[1]));
  }
  journal.boot_id = head[2];
  for (const std::string_view line : std::span(lines).subspan(1)) {
    if (auto entry = parse_entry(line, head[1] != "1")) journal.entries.push_back(std::move(*entry));
  }
  journal.complete = lines.back() == "end" && journal.entries.size() + 2 == lines.size();
  return journal;
}

Result<Journal> Journal::open(const std::string& run_dir, const std::string& state_dir) {
  Journal journal;
  journal.run_dir_ = run_dir;
  journal.state_dir_ = state_dir;
  journal.boot_id_ = read_boot_id();
  auto lock = make_directories(run_dir).and_then(
      [&] { return open_file(run_dir + "/lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600); });
  if (!lock) return fail("{}; run as root, or set run_dir to a folder that you may write", lock.error().message);
  journal.lock_ = std::move(*lock);
  // A process lock, unlike flock, is not kept alive by a child between fork and exec.
  const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(journal.lock_.get(), F_SETLK, &whole) != 0) {
    return fail("another ecosd is running (it holds {}/lock); stop it first", run_dir);
  }
  return journal;
}

Result<Journal::Recovered> Journal::recover() const {
  const std::string path = run_dir_ + "/journal";
  const JournalText journal = ECOS_TRY(at(path, parse_journal(read_file(path, largest_journal).value_or(""))));
  if (!journal.boot_id.empty() && journal.boot_id != boot_id_)
    return Recovered{{}, path + " is from another boot and was ignored"};
  if (journal.complete) return Recovered{journal.entries, ""};

  Recovered recovered{journal.entries, ""};
  const std::string spare_path = state_dir_ + "/baselines";
  const auto text = within(Seconds(2), [spare_path] { return read_file(spare_path, largest_journal).value_or(""); });
  const JournalText spare = ECOS_TRY(at(spare_path, parse_journal(text.value_or(""))));
  if (!text) {
    recovered.remark = fmt::format("{} does not answer, so the journal's spare copy was not read", state_dir_);
  } else if (spare.boot_id == boot_id_) {
    recovered.remark = fmt::format("{} is missing or damaged; using {}", path, spare_path);
    for (const JournalEntry& entry : spare.entries) {
      if (std::ranges::find(journal.entries, entry.id, &JournalEntry::id) == journal.entries.end()) {
        recovered.entries.push_back(entry);
      }
    }
  } else if (exists(path)) {
    recovered.remark =
        path + " is damaged and has no spare copy, so a limit that is left may be ECOS's; see: cpupower frequency-info";
  }
  return recovered;
}

Result<> Journal::write(std::span<const JournalEntry> entries) const {
  return write_in(run_dir_, "journal", format_journal(boot_id_, entries));
}

void Journal::write_spare(std::span<const JournalEntry> baselines) const {
  spare_writer_->post([folder = state_dir_, text = format_journal(boot_id_, baselines)] {
    return write_in(folder, "baselines", text);
  });
}

Result<> Journal::close(std::span<const JournalEntry> left) const {
  if (!left.empty()) ECOS_TRY(write(left));
  const auto remove_spare = [path = state_dir_ + "/baselines"]() -> Result<> {
    if (::unlink(path.c_str()) != 0 && exists(path)) return fail("cannot remove {}", path);
    return {};
  };
  const bool removed =
      spare_writer_->post(remove_spare) && spare_writer_->drain(Seconds(0.2)) && spare_writer_->trouble().empty();
  if (!left.empty()) return {};
  // An empty journal keeps a spare copy that is still there from being believed.
  if (!removed) return write({});
  ::unlink((run_dir_ + "/journal").c_str());
  return {};
}

bool caps_may_remain(const std::string& run_dir) {
  const std::string path = run_dir + "/journal";
  const auto journal = read_file(path, largest_journal).and_then(parse_journal);
  return journal ? !journal->complete || !journal->entries.empty() : exists(path);
}

bool daemon_runs(const std::string& run_dir) {
  const auto lock = open_file(run_dir + "/lock", O_RDONLY);
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return lock && ::fcntl(lock->get(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

std::string read_boot_id() { return read_attribute("/proc/sys/kernel/random/boot_id").value_or("unknown"); }

}  // namespace ecos
