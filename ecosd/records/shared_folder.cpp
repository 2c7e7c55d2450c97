#include "ecos/ecosd/records/shared_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ecos/protocol/jobs/record_folders.hpp"

namespace ecos {
namespace {

/// A user's folder is made as that user, since root may be squashed. Nobody but root can list them.
constexpr unsigned users_mode = 01733;

}  // namespace

Result<SharedFolder> SharedFolder::open(const std::string& path, bool is_private) {
  // So that a folder which the unit's sandbox locks is told of at the start, and not at the first job's end.
  if (::access(path.c_str(), W_OK) != 0) return fail("{}", errno_text());
  return SharedFolder(ECOS_TRY(open_file(path, O_RDONLY | O_DIRECTORY)), is_private);
}

Result<> SharedFolder::for_user(std::int64_t uid, const std::function<Result<>(const Fd&)>& act) const {
  if (!is_private_ || uid == 0) return act(top_);
  const Fd users = ECOS_TRY(own_subfolder(top_, users_folder, users_mode));
  ::fchmod(users.get(), users_mode);
  const FileUser user(uid);
  ::mkdirat(users.get(), std::to_string(uid).c_str(), 0700);
  return at(fmt::format("{}/{}", users_folder, uid), act(ECOS_TRY(open_user_folder(top_, uid))));
}

Result<> SharedFolder::append(const JobRecord& shown, const JobRecord& exact, Appending how) const {
  if (shown.idle()) return append_idle_record(top_, shown, how, is_private_ ? 0700 : 0755);
  if (exact != shown) {
    ECOS_TRY(append_record(ECOS_TRY(own_subfolder(top_, exact_folder, 0700)), exact,
                           {how.retention, how.written, exact_ending, 0600}));
  }
  if (is_private_) how.mode = 0600;
  // Users get no copies of what is added to it now, and only a readable file is copied when this node turns private.
  how.reopen = !is_private_ && ::faccessat(top_.get(), std::string(users_folder).c_str(), F_OK, 0) == 0;
  return append_record(top_, shown, how);
}

Result<> SharedFolder::append_for_user(const JobRecord& shown, Appending how) const {
  if (!is_private_ || shown.uid == 0) return {};
  how.mode = 0600;
  return for_user(shown.uid, [&](const Fd& folder) { return append_record(folder, shown, how); });
}

Result<> SharedFolder::post(const JobRecord& record, bool sweep) const {
  return for_user(record.uid, [&](const Fd& folder) {
    Result<> posted = post_recent(folder, record, is_private_);
    if (sweep) sweep_recent(folder, record.node);
    return posted;
  });
}

void SharedFolder::withdraw(const JobRecord& record) const {
  std::ignore = for_user(record.uid, [&](const Fd& folder) {
    withdraw_recent(folder, record);
    return Result<>();
  });
}

Result<> SharedFolder::close_files_of(const std::set<std::string>& stems) const {
  const bool first = ::mkdirat(top_.get(), std::string(users_folder).c_str(), users_mode) == 0;
  if (const auto recent = own_subfolder(top_, recent_folder, std::nullopt)) ::fchmod(recent->get(), 0700);
  Written written;
  for (const std::string& name : list_directory(top_)) {
    const auto stem = stem_of_month_file(name);
    if (!stem || !(first || stems.contains(*stem))) continue;
    const auto file = open_plain_file(top_, name, O_RDONLY);
    struct stat status{};
    if (!file || !require_own(top_, *file, name) || ::fstat(file->get(), &status) != 0) continue;
    if ((status.st_mode & (S_IRGRP | S_IROTH)) == 0) continue;
    ECOS_TRY(for_each_record_in(
        *file, name, [&](const JobRecord& record) { std::ignore = append_for_user(record, {.written = &written}); },
        [](const std::string&) {}));
    if (::fchmod(file->get(), 0600) != 0) return fail("{}: {}", name, errno_text());
    written.clear();
  }
  return {};
}

}  // namespace ecos
