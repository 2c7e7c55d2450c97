#include "ecos/ecosd/records/record_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/protocol/jobs/record_folders.hpp"

namespace ecos {
namespace {

/// Who root is on a file system that squashes it.
constexpr uid_t squashed_root = 65534;
constexpr std::string_view month_pattern = "-YYYY-MM";

std::string month_of(Seconds date) { return format_date(date).substr(0, 7); }

std::string recent_file(const JobRecord& record) {
  return fmt::format("{}.{}.json", file_stem(record.node), record.job);
}

/// The clock may be wrong for a moment, so a file is old only if the node's last file before this one says so too.
void delete_old_months(const Fd& folder, const JobRecord& record, const Appending& how) {
  if (!how.retention.today) return;
  const std::string stem = file_stem(record.node);
  const Seconds now = std::min(record.end, *how.retention.today);
  std::vector<std::string> months;
  for (const std::string& name : list_directory(folder)) {
    if (stem_of_month_file(name, how.ending) != stem) continue;
    if (std::string month = name.substr(stem.size() + 1, 7); month < month_of(now)) months.push_back(std::move(month));
  }
  const auto last = months.empty() ? fail("") : parse_date(months.back() + "-15");
  if (!last) return;
  const std::string oldest = month_of(*last - std::chrono::months(how.retention.keep_months - 1));
  for (const std::string& month : months) {
    if (month < oldest) ::unlinkat(folder.get(), fmt::format("{}-{}{}", stem, month, how.ending).c_str(), 0);
  }
}

bool was_written(const Fd& file, const struct stat& status, const JobRecord& record, Written& written) {
  const auto [place, fresh] = written.try_emplace(status.st_ino);
  std::set<std::uint64_t>& known = place->second;
  if (fresh) {
    std::ignore = for_each_record_in(
        file, "", [&](const JobRecord& each) { known.insert(each.fingerprint()); }, [](const std::string&) {});
  }
  return known.contains(record.fingerprint());
}

std::string last_bytes(const Fd& file, off_t size, std::size_t count) {
  std::string text(std::min(count, static_cast<std::size_t>(size)), '?');
  std::ignore = ::pread(file.get(), text.data(), text.size(), size - std::ssize(text));
  return text;
}

}  // namespace

std::string file_stem(std::string node) {
  const auto unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; };
  std::ranges::replace_if(node, unsafe, '_');
  return node.substr(0, 128);
}

std::optional<std::string> stem_of_month_file(std::string_view name, std::string_view ending) {
  if (!name.ends_with(ending) || name.size() < month_pattern.size() + ending.size()) return std::nullopt;
  const std::string_view stem = name.substr(0, name.size() - ending.size() - month_pattern.size());
  const bool dated = name[stem.size()] == '-' && parse_date(fmt::format("{}-01", name.substr(stem.size() + 1, 7)));
  return dated ? std::optional(std::string(stem)) : std::nullopt;
}

Result<> require_own(const Fd& folder, const Fd& file, const std::string& name) {
  struct stat outer{};
  struct stat status{};
  if (::fstat(folder.get(), &outer) != 0 || ::fstat(file.get(), &status) != 0)
    return fail("{}: {}", name, errno_text());
  const bool own = status.st_uid == ::geteuid() || status.st_uid == squashed_root || status.st_uid == outer.st_uid;
  if (!own || (S_ISREG(status.st_mode) && status.st_nlink != 1)) return fail("{} is someone else's", name);
  return {};
}

Result<Fd> own_subfolder(const Fd& folder, std::string_view name, std::optional<unsigned> create_with) {
  const std::string text(name);
  if (create_with) ::mkdirat(folder.get(), text.c_str(), *create_with);
  Fd inner = ECOS_TRY(open_subfolder(folder, text));
  ECOS_TRY(require_own(folder, inner, text));
  return inner;
}

Result<> append_record(const Fd& folder, const JobRecord& record, const Appending& how) {
  const std::string name = fmt::format("{}-{}{}", file_stem(record.node), month_of(record.end), how.ending);
  const Fd file = ECOS_TRY(open_plain_file(folder, name, O_RDWR | O_APPEND | O_CREAT, how.mode));
  ECOS_TRY(require_own(folder, file, name));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return fail("{}: {}", name, errno_text());
  if (how.reopen && (status.st_mode & 0777U) == 0600) ::fchmod(file.get(), how.mode);
  if (how.written != nullptr && was_written(file, status, record, *how.written)) return {};

  const std::string line = format_record(record);
  const std::string tail = last_bytes(file, status.st_size, line.size());
  // A crash may have left half a line, which must not swallow this one.
  const std::string missing = tail == line ? "" : (tail.empty() || tail.ends_with('\n') ? "" : "\n") + line;
  if (!write_all(file.get(), missing) || ::fsync(file.get()) != 0) {
    auto error = fail("{}: {}", name, errno_text());
    std::ignore = ::ftruncate(file.get(), status.st_size);
    return error;
  }
  if (status.st_size == 0) {
    ::fsync(folder.get());
    delete_old_months(folder, record, how);
  }
  return {};
}

Result<> append_idle_record(const Fd& folder, const JobRecord& record, Appending how, unsigned mode) {
  const Fd inner = ECOS_TRY(own_subfolder(folder, idle_folder, mode));
  ::fchmod(inner.get(), mode);
  how.ending = idle_ending;
  return append_record(inner, record, how);
}

Result<> post_recent(const Fd& folder, const JobRecord& record, bool is_private) {
  const unsigned mode = is_private ? 0700 : 0755;
  const Fd recent = ECOS_TRY(own_subfolder(folder, recent_folder, mode));
  ::fchmod(recent.get(), mode);
  const Fd job = ECOS_TRY(own_subfolder(recent, std::to_string(record.whole_job()), mode));
  const std::string name = recent_file(record);
  const std::string draft = name + ".new";
  ::unlinkat(job.get(), draft.c_str(), 0);
  // A network file system shows the content to others only once the file is closed.
  const bool written = write_all(ECOS_TRY(open_plain_file(job, draft, O_WRONLY | O_CREAT | O_EXCL, mode & 0666U)).get(),
                                 format_record(record));
  if (written && ::renameat(job.get(), draft.c_str(), job.get(), name.c_str()) == 0) return {};
  return fail("{}: {}", name, errno_text());
}

void withdraw_recent(const Fd& folder, const JobRecord& record) {
  const auto recent = own_subfolder(folder, recent_folder, std::nullopt);
  const std::string name = std::to_string(record.whole_job());
  const auto job = recent ? own_subfolder(*recent, name, std::nullopt) : fail("");
  if (!job) return;
  ::unlinkat(job->get(), recent_file(record).c_str(), 0);
  // While the job runs, another node may be about to post there.
  if (record.state != "running") ::unlinkat(recent->get(), name.c_str(), AT_REMOVEDIR);
}

void sweep_recent(const Fd& folder, const std::string& node) {
  const auto recent = own_subfolder(folder, recent_folder, std::nullopt);
  if (!recent) return;
  for (const std::string& name : list_directory(*recent)) {
    const auto job = own_subfolder(*recent, name, std::nullopt);
    struct stat status{};
    if (!job || ::fstat(job->get(), &status) != 0) continue;
    if (date_now() - Seconds(status.st_mtime) < std::chrono::weeks(1)) continue;
    for (const std::string& file : list_directory(*job)) {
      if (file.starts_with(file_stem(node) + '.')) ::unlinkat(job->get(), file.c_str(), 0);
    }
    ::unlinkat(recent->get(), name.c_str(), AT_REMOVEDIR);
  }
}

}  // namespace ecos
