#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "ecos/base/units.hpp"

namespace ecos::sim {

/// What a read gives: text or an errno, at once or after a delay.
struct Content {
  std::string text;
  int error = 0;
  Seconds delay{};
};

/// A file, folder or link of the emulated node. Callbacks get the number of the open file that they serve.
struct TreeEntry {
  using Handle = std::uint64_t;

  unsigned mode = 0;
  std::map<std::string, std::size_t, std::less<>> children;
  std::string link;
  /// Set on entries that come and go.
  std::function<bool()> present;
  /// A text file's whole content.
  std::function<Content(Handle)> read;
  /// A device's bytes at an offset.
  std::function<Content(Handle, std::uint64_t)> read_at;
  /// Returns an errno, or zero.
  std::function<int(Handle, std::uint64_t, std::string_view)> write;
  std::function<void(Handle)> close;
};

/// The emulated node's files, in memory. Entry 0 is the root.
class FileTree {
 public:
  FileTree();

  /// Each makes the folders on the way.
  TreeEntry& folder(std::string_view path);
  TreeEntry& file(std::string_view path, unsigned permissions);
  TreeEntry& text(std::string_view path, std::function<std::string()> line);
  TreeEntry& constant(std::string_view path, std::string line);
  void link(std::string_view path, std::string target);

  const TreeEntry& at(std::size_t index) const { return entries_.at(index); }

 private:
  std::deque<TreeEntry> entries_;
};

}  // namespace ecos::sim
