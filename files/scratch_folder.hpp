#pragma once

#include <string>
#include <utility>

#include "ecos/base/result.hpp"

namespace ecos {

/// A new folder that only this user can enter. It goes with the object, and all in it too.
class ScratchFolder {
 public:
  /// Its name starts with `name`. An empty parent means the system's folder for temporary files.
  static Result<ScratchFolder> make(std::string_view name = "ecos", const std::string& parent = "");

  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }

 private:
  explicit ScratchFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace ecos
