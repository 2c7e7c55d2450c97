#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(const Fd&) = delete;
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(const Fd&) = delete;
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// While it lasts, this thread of a root process uses files as that user. That works where root is squashed, too.
class FileUser {
 public:
  explicit FileUser(std::int64_t uid);
  FileUser(const FileUser&) = delete;
  FileUser& operator=(const FileUser&) = delete;
  ~FileUser();

 private:
  unsigned before_;
};

/// The text for the current errno.
std::string errno_text();

/// Always close-on-exec.
Result<Fd> open_file(const std::string& path, int flags, unsigned mode = 0644);
/// Refuses a file larger than `limit` bytes without reading the rest.
Result<std::string> read_file(const std::string& path, std::size_t limit);
bool write_all(int fd, std::string_view data);
/// Writes a file in place, as a user's output or a kernel attribute needs.
Result<> write_file(const std::string& path, std::string_view data);

enum class Survive : std::uint8_t { crash, power_loss };
/// Readers see the old content or the new, never a part. No symbolic link at `path` is followed.
Result<> replace_file(const std::string& path, std::string_view data, Survive survive, unsigned mode = 0644);

Result<> make_directories(const std::string& path, unsigned mode = 0755);
bool exists(const std::string& path);
/// Sorted names; empty if the folder cannot be read.
std::vector<std::string> list_directory(const std::string& path);
std::vector<std::string> list_directory(const Fd& folder);

/// For folders that others can write to. Neither follows a symbolic link, and the second opens only a regular file.
Result<Fd> open_subfolder(const Fd& folder, const std::string& name);
Result<Fd> open_plain_file(const Fd& folder, const std::string& name, int flags, unsigned mode = 0644);

/// Hands over a file's lines one by one, in memory that does not grow with the file. `whole` is false for a last line
/// without its line break, and for the start of a line that is longer than `longest` bytes.
using LineVisitor = std::function<Result<>(std::string_view line, std::size_t number, bool whole)>;
Result<> for_each_line(const Fd& file, std::size_t longest, const LineVisitor& visit);

/// A kernel attribute's text, trimmed. Nothing if it cannot be read.
std::optional<std::string> read_attribute(const std::string& path);
std::optional<std::int64_t> read_integer(const std::string& path);

/// A kernel attribute that is read again and again, at one system call a read.
class Attribute {
 public:
  Attribute() = default;
  explicit Attribute(std::string path) : path_(std::move(path)) {}

  std::optional<std::string> text();
  std::optional<std::int64_t> integer();
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  Fd fd_;
};

}  // namespace ecos
