#include "ecos/protocol/jobs/record_folders.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

void add_recent(const Fd& top, std::int64_t job, std::vector<JobRecord>& records) {
  const auto folder = open_subfolder(top, std::string(recent_folder)).and_then([&](const Fd& recent) {
    return open_subfolder(recent, std::to_string(job));
  });
  if (!folder) return;
  for (const std::string& name : list_directory(*folder)) {
    if (!name.ends_with(".json")) continue;
    const auto file = open_plain_file(*folder, name, O_RDONLY);
    if (!file) continue;
    std::ignore = for_each_line(*file, max_record_bytes, [&](std::string_view line, std::size_t, bool) -> Result<> {
      if (auto record = parse_record(line)) records.push_back(std::move(*record));
      return fail("a file holds one record");
    });
  }
}

}  // namespace

Result<Fd> RecordFile::open() const {
  return at(printable(path.substr(0, path.size() - name.size() - 1)), open_plain_file(folder, name, O_RDONLY));
}

void for_each_record_file(const Fd& folder, const std::string& path,
                          const std::function<void(const RecordFile&)>& visit) {
  const auto visit_in = [&](const Fd& inner, const std::string& place, std::string_view ending, bool some_closed) {
    for (const std::string& name : list_directory(inner)) {
      if (!name.ends_with(ending) || (some_closed && ::faccessat(inner.get(), name.c_str(), R_OK, 0) != 0)) continue;
      visit({inner, name, fmt::format("{}/{}", place, name), ending == exact_ending, ending == idle_ending});
    }
  };
  for (const auto& [name, ending] : {std::pair(exact_folder, exact_ending), std::pair(idle_folder, idle_ending)}) {
    if (const auto inner = open_subfolder(folder, std::string(name)))
      visit_in(*inner, fmt::format("{}/{}", path, name), ending, false);
  }
  const uid_t uid = ::geteuid();
  const bool as_user = uid != 0 && exists(fmt::format("{}/{}", path, users_folder));
  visit_in(folder, path, ".jsonl", as_user);
  if (const auto own = as_user ? open_user_folder(folder, uid) : fail(""))
    visit_in(*own, fmt::format("{}/{}/{}", path, users_folder, uid), ".jsonl", false);
}

Result<> for_each_record_in(const Fd& file, const std::string& path, const RecordVisitor& visit,
                            const Complain& complain, const LineTest& wanted) {
  return at(printable(path),
            for_each_line(file, max_record_bytes, [&](std::string_view line, std::size_t number, bool /*whole*/) {
              line = trim(without_bom(line));
              if (line.empty() || (wanted && !wanted(line))) return Result<>();
              const Result<JobRecord> record = parse_record(line);
              if (record) visit(*record);
              if (!record) complain(fmt::format("{}:{}: {}", printable(path), number, record.error().message));
              return Result<>();
            }));
}

Result<> for_each_record(const std::string& path, const RecordVisitor& visit, const Complain& complain,
                         const LineTest& wanted) {
  const Fd given = ECOS_TRY(open_file(path, O_RDONLY));
  struct stat status{};
  if (::fstat(given.get(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    return for_each_record_in(given, path, visit, complain, wanted);
  }
  for_each_record_file(given, path, [&](const RecordFile& each) {
    if (each.idle) return;
    const Result<> read = each.open().and_then(
        [&](const Fd& file) { return for_each_record_in(file, each.path, visit, complain, wanted); });
    if (!read) complain(read.error().message);
  });
  return {};
}

Result<Fd> open_user_folder(const Fd& shared, std::int64_t uid) {
  // Users may pass through the folder of all users, but not list it.
  const Fd users(::openat(shared.get(), std::string(users_folder).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  Fd own = ECOS_TRY(at(users_folder, open_subfolder(users, std::to_string(uid))));
  struct stat status{};
  if (::fstat(own.get(), &status) != 0 || std::cmp_not_equal(status.st_uid, uid))
    return fail("{}/{} is someone else's", users_folder, uid);
  return own;
}

std::vector<JobRecord> read_recent_records(const std::string& shared_records, std::int64_t job, std::int64_t uid) {
  std::vector<JobRecord> records;
  const auto top = open_file(shared_records, O_RDONLY | O_DIRECTORY);
  if (!top) return records;
  add_recent(*top, job, records);
  const FileUser user(uid);
  if (const auto own = open_user_folder(*top, uid)) add_recent(*own, job, records);
  return records;
}

}  // namespace ecos
