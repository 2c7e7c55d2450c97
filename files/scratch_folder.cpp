#include "ecos/files/scratch_folder.hpp"

#include <cstdlib>
#include <filesystem>

#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"

namespace ecos {

Result<ScratchFolder> ScratchFolder::make(std::string_view name, const std::string& parent) {
  const std::string place = parent.empty() ? std::filesystem::temp_directory_path().string() : parent;
  std::string path = fmt::format("{}/{}-XXXXXX", place, name);
  if (::mkdtemp(path.data()) == nullptr) return fail("cannot write in {}: {}", printable(place), errno_text());
  return ScratchFolder(std::move(path));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace ecos
