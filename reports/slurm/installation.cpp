#include "ecos/reports/slurm/installation.hpp"

#include <cstdlib>
#include <filesystem>

#include "ecos/base/parse.hpp"
#include "ecos/files/files.hpp"

namespace ecos::reports {
namespace {

/// Empty if it cannot be read.
std::filesystem::path link_target(const std::string& link) {
  std::error_code error;
  return std::filesystem::read_symlink(link, error);
}

std::optional<SlurmInstallation> of_running_slurmd() {
  for (const std::string& name : list_directory("/proc")) {
    const auto pid = to_integer(name);
    if (!pid || read_attribute(fmt::format("/proc/{}/comm", name)) != "slurmd") continue;
    // Anyone can give a process that name, and root will run programs from its prefix.
    if (read_attribute(fmt::format("/proc/{}/status", name)).value_or("").find("\nUid:\t0\t0\t") == std::string::npos)
      continue;
    // One in a container is another node's.
    if (link_target(fmt::format("/proc/{}/ns/pid", name)) != link_target("/proc/self/ns/pid")) continue;
    const std::filesystem::path program = link_target(fmt::format("/proc/{}/exe", name));
    if (program.filename().string().starts_with("slurmd"))
      return SlurmInstallation{program.parent_path().parent_path(), pid};
  }
  return std::nullopt;
}

}  // namespace

std::optional<SlurmInstallation> SlurmInstallation::find() {
  if (auto running = of_running_slurmd()) return running;
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : words(path ? path : "", ":")) {
    std::error_code error;
    const std::filesystem::path program = std::filesystem::canonical(fmt::format("{}/srun", folder), error);
    if (!error) return SlurmInstallation{program.parent_path().parent_path()};
  }
  return std::nullopt;
}

Result<SlurmInstallation> SlurmInstallation::at_prefix(const std::string& prefix) {
  std::error_code error;
  SlurmInstallation slurm{std::filesystem::canonical(prefix, error)};
  if (error)
    return bad_input("--slurm: {}: {}; give Slurm's prefix, such as /opt/slurm", quote(prefix), error.message());
  return slurm;
}

std::vector<std::string> SlurmInstallation::library_folders() const {
  std::vector<std::string> folders{prefix + "/lib64", prefix + "/lib"};
  for (const std::string& name : list_directory(prefix + "/lib")) {
    if (name.ends_with("-linux-gnu")) folders.push_back(fmt::format("{}/lib/{}", prefix, name));
  }
  return folders;
}

std::optional<std::string> SlurmInstallation::plugin_folder() const {
  for (const std::string& folder : library_folders()) {
    // The second is Debian's name for it.
    for (const char* name : {"slurm", "slurm-wlm"}) {
      if (exists(fmt::format("{}/{}/libslurmfull.so", folder, name))) return fmt::format("{}/{}", folder, name);
    }
  }
  return std::nullopt;
}

}  // namespace ecos::reports
