#include "ecos/sim/node/file_tree.hpp"

#include <sys/stat.h>

#include "ecos/base/text.hpp"

namespace ecos::sim {

FileTree::FileTree() { entries_.push_back({.mode = S_IFDIR | 0755}); }

TreeEntry& FileTree::folder(std::string_view path) {
  std::size_t index = 0;
  for (const std::string_view name : words(path, "/")) {
    const auto [child, fresh] = entries_[index].children.emplace(name, entries_.size());
    if (fresh) entries_.push_back({.mode = S_IFDIR | 0755});
    index = child->second;
  }
  return entries_[index];
}

TreeEntry& FileTree::file(std::string_view path, unsigned permissions) {
  TreeEntry& entry = folder(path);
  entry.mode = S_IFREG | permissions;
  return entry;
}

TreeEntry& FileTree::text(std::string_view path, std::function<std::string()> line) {
  TreeEntry& entry = file(path, 0444);
  entry.read = [line = std::move(line)](TreeEntry::Handle) { return Content{line() + '\n'}; };
  return entry;
}

TreeEntry& FileTree::constant(std::string_view path, std::string line) {
  return text(path, [line = std::move(line)] { return line; });
}

void FileTree::link(std::string_view path, std::string target) {
  TreeEntry& entry = folder(path);
  entry.mode = S_IFLNK | 0777;
  entry.link = std::move(target);
}

}  // namespace ecos::sim
