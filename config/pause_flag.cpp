#include "ecos/config/pause_flag.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "ecos/base/files.hpp"

namespace ecos {

bool is_paused(const std::string& state_dir) { return exists(state_dir + "/paused"); }

Result<> store_paused(const std::string& state_dir, bool paused) {
  const std::string path = state_dir + "/paused";
  if (!paused && ::unlink(path.c_str()) != 0 && errno != ENOENT) {
    return fail("cannot remove {}: {}; run as root", path, errno_text());
  }
  // An empty file needs no block, so this works on a full disk.
  if (paused && !(make_directories(state_dir) && open_file(path, O_WRONLY | O_CREAT | O_NOFOLLOW))) {
    return fail("cannot create {}: {}; run as root, with state_dir writable", path, errno_text());
  }
  if (const auto folder = open_file(state_dir, O_RDONLY | O_DIRECTORY)) ::fsync(folder->get());
  return {};
}

}  // namespace ecos
