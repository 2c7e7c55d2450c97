#include "ecos/reports/records/source_files.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/protocol/jobs/record_folders.hpp"

namespace ecos::reports {
namespace {

constexpr Seconds unused_index_lifetime = std::chrono::days(90);

bool is_own_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid() && (status.st_mode & S_IWOTH) == 0;
}

}  // namespace

void for_each_source_file(std::span<const Source> sources, const std::function<void(const SourceFile&)>& visit) {
  for (std::int64_t rank = 0; const Source& source : sources) {
    rank += 2;
    SourceFile whole{
        source.path, rank, {}, [&] { return Result<Fd>(Fd(::fcntl(source.opened.get(), F_DUPFD_CLOEXEC, 0))); }};
    if (::fstat(source.opened.get(), &whole.status) != 0 || !S_ISDIR(whole.status.st_mode)) {
      visit(whole);
      continue;
    }
    for_each_record_file(source.opened, source.path, [&](const RecordFile& each) {
      SourceFile file{each.path, rank - (each.exact ? 1 : 0), {}, [&] { return each.open(); }};
      if (::fstatat(each.folder.get(), each.name.c_str(), &file.status, AT_SYMLINK_NOFOLLOW) == 0) visit(file);
    });
  }
}

/// Under sudo the environment may name another user's folder, and root's index holds what only root may see.
Result<std::string> index_path(std::size_t name) {
  const char* chosen = std::getenv("XDG_CACHE_HOME");
  const passwd* user = ::getpwuid(::geteuid());
  const bool is_chosen = chosen != nullptr && *chosen == '/';
  if (!is_chosen && user == nullptr) return fail("you have no home folder");
  const std::string cache = is_chosen ? chosen : std::string(user->pw_dir) + "/.cache";
  const std::string folder = cache + "/ecos";
  ::mkdir(cache.c_str(), 0700);
  if (is_own_folder(cache)) ::mkdir(folder.c_str(), 0700);
  if (!is_own_folder(cache) || !is_own_folder(folder)) return fail("{} is not a folder of your own", printable(folder));

  std::string path = fmt::format("{}/{:016x}.index", folder, name);
  ::futimens(ECOS_TRY(open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600)).get(), nullptr);
  for (const std::string& each : list_directory(folder)) {
    const std::string other = fmt::format("{}/{}", folder, each);
    struct stat status{};
    if (each.ends_with(".index") && ::stat(other.c_str(), &status) == 0 &&
        date_now() - Seconds(status.st_mtime) > unused_index_lifetime)
      ::unlink(other.c_str());
  }
  return path;
}

}  // namespace ecos::reports
