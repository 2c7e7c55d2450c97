#include "ecos/ecosd/jobs/record_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/protocol/job_summary.hpp"

namespace ecos {
namespace {

/// Who root is on a file system that squashes it.
constexpr uid_t squashed_root = 65534;

std::string file_stem(std::string node) {
  const auto unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; };
  std::ranges::replace_if(node, unsafe, '_');
  return node.substr(0, 128);
}

std::string month_file(const std::string& node, Seconds date) {
  return fmt::format("{}-{}.jsonl", file_stem(node), format_date(date).substr(0, 7));
}

std::string recent_file(const JobRecord& record) {
  return fmt::format("{}.{}.json", file_stem(record.node), record.job);
}

/// In a folder that all may write to, a user could have put a file or a hard link in the way.
Result<struct stat> require_own(const Fd& folder, const Fd& file, const std::string& name) {
  struct stat outer{};
  struct stat status{};
  if (::fstat(folder.get(), &outer) != 0 || ::fstat(file.get(), &status) != 0)
    return fail("{}: {}", name, errno_text());
  const bool own = status.st_uid == ::geteuid() || status.st_uid == squashed_root || status.st_uid == outer.st_uid;
  if (!own || (S_ISREG(status.st_mode) && status.st_nlink != 1)) return fail("{} is someone else's", name);
  return status;
}

Result<Fd> own_subfolder(const Fd& folder, const std::string& name, bool create) {
  if (create) ::mkdirat(folder.get(), name.c_str(), 0755);
  Fd inner = ECOS_TRY(open_subfolder(folder, name));
  ECOS_TRY(require_own(folder, inner, name));
  return inner;
}

Result<Fd> open_recent(const std::string& shared, bool create) {
  return own_subfolder(ECOS_TRY(open_file(shared, O_RDONLY | O_DIRECTORY)), std::string(recent_folder), create);
}

void delete_old_months(const Fd& folder, const JobRecord& record, int keep_months) {
  const std::string oldest = month_file(record.node, record.end - std::chrono::months(keep_months));
  const std::string prefix = file_stem(record.node) + '-';
  for (const std::string& name : list_directory(folder)) {
    const bool own = name.size() == oldest.size() && name.starts_with(prefix) && name.ends_with(".jsonl");
    if (own && name < oldest) ::unlinkat(folder.get(), name.c_str(), 0);
  }
}

}  // namespace

Result<> append_record(const std::string& folder, const JobRecord& record, int keep_months) {
  const Fd top = ECOS_TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
  const std::string name = month_file(record.node, record.end);
  const Fd file = ECOS_TRY(at(folder, open_plain_file(top, name, O_RDWR | O_APPEND | O_CREAT)));
  const off_t size = ECOS_TRY(at(folder, require_own(top, file, name))).st_size;
  // A crash may have left half a line, which must not swallow this one.
  char last = '\n';
  if (size > 0 && ::pread(file.get(), &last, 1, size - 1) != 1) last = '?';
  if (!write_all(file.get(), (last == '\n' ? "" : "\n") + format_record(record)) || ::fsync(file.get()) != 0) {
    auto error = fail("{}/{}: {}", folder, name, errno_text());
    std::ignore = ::ftruncate(file.get(), size);
    return error;
  }
  if (size == 0) {
    ::fsync(top.get());
    delete_old_months(top, record, keep_months);
  }
  return {};
}

Result<> post_recent(const std::string& shared, const JobRecord& record) {
  const Fd recent = ECOS_TRY(open_recent(shared, true));
  const Fd folder = ECOS_TRY(own_subfolder(recent, std::to_string(record.whole_job()), true));
  const std::string name = recent_file(record);
  const std::string draft = name + ".new";
  ::unlinkat(folder.get(), draft.c_str(), 0);
  // A network file system shows the content to others only once the file is closed.
  const bool written =
      write_all(ECOS_TRY(open_plain_file(folder, draft, O_WRONLY | O_CREAT | O_EXCL)).get(), format_record(record));
  if (written && ::renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) == 0) return {};
  return fail("{}: {}", name, errno_text());
}

void withdraw_recent(const std::string& shared, const JobRecord& record) {
  const auto recent = open_recent(shared, false);
  const std::string job = std::to_string(record.whole_job());
  const auto folder = recent ? own_subfolder(*recent, job, false) : fail("");
  if (!folder) return;
  ::unlinkat(folder->get(), recent_file(record).c_str(), 0);
  // While the job runs, another node may be about to post there.
  if (record.state != "running") ::unlinkat(recent->get(), job.c_str(), AT_REMOVEDIR);
}

void sweep_recent(const std::string& shared, const std::string& node) {
  const auto recent = open_recent(shared, false);
  if (!recent) return;
  for (const std::string& job : list_directory(*recent)) {
    const auto folder = own_subfolder(*recent, job, false);
    struct stat status{};
    if (!folder || ::fstat(folder->get(), &status) != 0) continue;
    if (date_now() - Seconds(status.st_mtime) < std::chrono::weeks(1)) continue;
    for (const std::string& name : list_directory(*folder)) {
      if (name.starts_with(file_stem(node) + '.')) ::unlinkat(folder->get(), name.c_str(), 0);
    }
    ::unlinkat(recent->get(), job.c_str(), AT_REMOVEDIR);
  }
}

}  // namespace ecos
