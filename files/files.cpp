#include "ecos/files/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "ecos/base/parse.hpp"
#include "ecos/base/text.hpp"

namespace ecos {

Fd::~Fd() {
  const int saved = errno;
  if (fd_ >= 0) ::close(fd_);
  errno = saved;
}

FileUser::FileUser(std::int64_t uid) : before_(static_cast<unsigned>(::setfsuid(static_cast<uid_t>(uid)))) {}

FileUser::~FileUser() { ::setfsuid(before_); }

std::string errno_text() { return std::generic_category().message(errno); }

Result<Fd> open_file(const std::string& path, int flags, unsigned mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return fail("{}: {}", printable(path), errno_text());
  return fd;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd fd = ECOS_TRY(open_file(path, O_RDONLY));
  std::string data;
  std::array<char, 16384> block;
  while (data.size() <= limit) {
    const ssize_t count = ::read(fd.get(), block.data(), block.size());
    if (count == 0) return data;
    if (count > 0) data.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return fail("{}: {}", printable(path), errno_text());
  }
  const bool large = limit >= (1U << 20U);
  return bad_input("{}: larger than the limit of {} {}; check that this is the right file", printable(path),
                   limit >> (large ? 20U : 10U), large ? "MiB" : "KiB");
}

Result<> for_each_line(const Fd& file, std::size_t longest, const LineVisitor& visit) {
  std::vector<char> block(1U << 16U);
  std::string carried;
  bool skipping = false;
  std::size_t number = 1;
  while (true) {
    const ssize_t count = ::read(file.get(), block.data(), block.size());
    if (count < 0 && errno != EINTR) return fail("{}", errno_text());
    if (count == 0) return carried.empty() ? Result<>() : visit(carried, number, false);
    std::string_view text(block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n'), ++number) {
      if (!std::exchange(skipping, false)) ECOS_TRY(visit(carried.append(text.substr(0, end)), number, true));
      carried.clear();
      text.remove_prefix(end + 1);
    }
    if (!skipping) carried += text;
    if (carried.size() <= longest) continue;
    ECOS_TRY(visit(std::exchange(carried, {}), number, false));
    skipping = true;
  }
}

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = ::write(fd, data.data(), data.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) data.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

Result<> write_file(const std::string& path, std::string_view data) {
  const Fd fd = ECOS_TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (!write_all(fd.get(), data)) return fail("{}: {}", printable(path), errno_text());
  return {};
}

Result<> replace_file(const std::string& path, std::string_view data, Survive survive, unsigned mode) {
  const std::string draft = path + ".new";
  ::unlink(draft.c_str());
  const Fd fd = ECOS_TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, mode));
  if (write_all(fd.get(), data) && (survive == Survive::crash || ::fsync(fd.get()) == 0) &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  auto error = fail("{}: {}", printable(path), errno_text());
  ::unlink(draft.c_str());
  return error;
}

Result<> make_directories(const std::string& path, unsigned mode) {
  for (std::size_t slash = path.find('/', 1);; slash = path.find('/', slash + 1)) {
    const std::string part = path.substr(0, slash);
    const bool last = slash == std::string::npos;
    if (!exists(part) && ::mkdir(part.c_str(), last ? mode : 0755) != 0 && errno != EEXIST) {
      return fail("cannot create {}: {}", printable(part), errno_text());
    }
    if (last) return {};
  }
}

bool exists(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0;
}

Result<Fd> open_subfolder(const Fd& folder, const std::string& name) {
  Fd fd(::openat(folder.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!fd) return fail("{}: {}", printable(name), errno_text());
  return fd;
}

Result<Fd> open_plain_file(const Fd& folder, const std::string& name, int flags, unsigned mode) {
  // Opening a named pipe would block.
  Fd fd(::openat(folder.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode));
  if (!fd) return fail("{}: {}", printable(name), errno == ELOOP ? "a symbolic link is not followed" : errno_text());
  struct stat status{};
  if (::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return fail("{}: not a file", printable(name));
  return fd;
}

std::vector<std::string> list_directory(const std::string& path) {
  return list_directory(Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
}

std::vector<std::string> list_directory(const Fd& folder) {
  std::vector<std::string> names;
  const int own = folder ? ::openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(own < 0 ? nullptr : ::fdopendir(own), ::closedir);
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::optional<std::string> read_attribute(const std::string& path) { return Attribute(path).text(); }

std::optional<std::int64_t> read_integer(const std::string& path) { return Attribute(path).integer(); }

std::optional<std::string> Attribute::text() {
  if (!fd_) fd_ = Fd(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd_) return std::nullopt;
  std::array<char, 4096> page;
  const ssize_t count = ::pread(fd_.get(), page.data(), page.size(), 0);
  if (count < 0) {
    // The file may be replaced, as when a driver is loaded again, so the next read opens it anew.
    fd_ = Fd();
    return std::nullopt;
  }
  return std::string(trim(std::string_view(page.data(), static_cast<std::size_t>(count))));
}

std::optional<std::int64_t> Attribute::integer() {
  const auto value = text();
  return value ? to_integer(*value) : std::nullopt;
}

}  // namespace ecos
