#pragma once

#include <sys/stat.h>

#include <span>

#include "ecos/files/files.hpp"

namespace ecos::reports {

/// A file or a folder of records. It stays open, since it may be a pipe.
struct Source {
  std::string path;
  Fd opened;
};

struct SourceFile {
  std::string path;
  /// Of two copies of a record, that in the file of the lower rank counts.
  std::int64_t rank = 0;
  struct stat status{};
  std::function<Result<Fd>()> open;
};

void for_each_source_file(std::span<const Source> sources, const std::function<void(const SourceFile&)>& visit);

/// Where the caller's index of that name lies. It deletes those that have long been unused.
Result<std::string> index_path(std::size_t name);

}  // namespace ecos::reports
