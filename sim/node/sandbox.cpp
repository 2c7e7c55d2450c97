#include "ecos/sim/node/sandbox.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <map>

#include "ecos/base/text.hpp"
#include "ecos/process/process.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/node/perf_calls.hpp"

namespace ecos::sim {
namespace {

constexpr const char* vendors_libraries = "/dev/ecos-sim";

/// Names in a folder with what to put there instead; an empty source just hides the name.
using Replacements = std::map<std::string, std::string>;

Result<> checked(int status, std::string_view what, std::string_view path) {
  if (status != 0) return fail("cannot {} {}: {}", what, path, errno_text());
  return {};
}

Result<> cover(const std::string& source, const std::string& target) {
  return checked(::mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "cover", target);
}

Result<> hide(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  if (!S_ISDIR(status.st_mode)) return cover("/dev/null", path);
  return checked(::mount("ecos-sim", path.c_str(), "tmpfs", MS_RDONLY, "mode=755"), "hide", path);
}

Result<> place(const std::string& source, const std::string& target) {
  struct stat status{};
  if (::lstat(source.c_str(), &status) != 0) return {};
  if (S_ISLNK(status.st_mode)) {
    std::array<char, PATH_MAX> link{};
    if (::readlink(source.c_str(), link.data(), link.size() - 1) < 0) return {};
    return checked(::symlink(link.data(), target.c_str()), "link", target);
  }
  ECOS_TRY(checked(S_ISDIR(status.st_mode) ? ::mkdir(target.c_str(), 0755) : ::mknod(target.c_str(), S_IFREG | 0644, 0),
                   "make", target));
  return cover(source, target);
}

/// A mount needs something to cover. To add names to a folder, the folder is rebuilt in memory from its own entries.
Result<> rebuild(const std::string& folder, Replacements entries) {
  const Fd original = ECOS_TRY(open_file(folder, O_PATH | O_DIRECTORY));
  for (const std::string& name : list_directory(folder)) {
    entries.emplace(name, fmt::format("/proc/self/fd/{}/{}", original.get(), name));
  }
  ECOS_TRY(checked(::mount("ecos-sim", folder.c_str(), "tmpfs", 0, "mode=755"), "cover", folder));
  for (const auto& [name, source] : entries) ECOS_TRY(place(source, fmt::format("{}/{}", folder, name)));
  return {};
}

Result<> add_nvidia_driver(const std::string& tree) {
  if (!exists(tree + "/nvidia")) return {};
  const auto library = find_companion("ecos-sim-nvml");
  if (!library) return fail("ecos-sim-nvml is missing; install it beside ecos-sim");
  for (const std::string& name : list_directory(tree + "/nvidia")) ECOS_TRY(place("/dev/null", "/dev/" + name));
  ECOS_TRY(make_directories(vendors_libraries));
  return place(*library, fmt::format("{}/libnvidia-ml.so.1", vendors_libraries));
}

Result<> cover_host(const std::string& tree, bool host_cpufreq) {
  if (!host_cpufreq) ECOS_TRY(cover(tree + "/cpu", "/sys/devices/system/cpu"));
  if (exists("/sys/devices/system/node")) ECOS_TRY(cover(tree + "/node", "/sys/devices/system/node"));
  ECOS_TRY(cover(tree + "/cpuinfo", "/proc/cpuinfo"));
  for (const std::string path : {"/proc/sys/kernel/nmi_watchdog", "/proc/sys/kernel/perf_event_paranoid", "/proc/stat",
                                 "/proc/cmdline", "/sys/bus/event_source"}) {
    if (exists(tree + path) && exists(path)) ECOS_TRY(cover(tree + path, path));
  }
  // Real kernels would leave the model idle.
  if (const auto kernels = find_companion("ecos-kernel")) ECOS_TRY(cover(tree + "/ecos-kernel", *kernels));
  if (exists("/sys/bus/pci")) ECOS_TRY(cover(tree + "/pci", "/sys/bus/pci"));
  if (exists("/proc/bus")) ECOS_TRY(cover(tree + "/bus", "/proc/bus"));
  // LIKWID maps an Ice Lake's memory controllers from /dev/mem, and gets zeros.
  Replacements devices{{"cpu", tree + "/dev"}, {"mem", ""}, {"ptmx", ""}, {"ecos-sim", ""}};
  for (const std::string& name : list_directory("/dev")) {
    if (name.starts_with("nvidia")) devices[name] = "";
  }
  ECOS_TRY(rebuild("/dev", devices));
  ECOS_TRY(add_nvidia_driver(tree));
  // The kernel finds no terminals from a ptmx that is a mount of its own. Only root can make the device, and pts/ptmx
  // may be closed to other users.
  if (::mknod("/dev/ptmx", S_IFCHR, makedev(5, 2)) != 0 || ::chmod("/dev/ptmx", 0666) != 0)
    ECOS_TRY(checked(::symlink("pts/ptmx", "/dev/ptmx"), "link", "/dev/ptmx"));
  ECOS_TRY(place("/dev/zero", "/dev/mem"));
  Replacements classes;
  for (const std::string& name : list_directory(tree + "/class"))
    classes[name] = fmt::format("{}/class/{}", tree, name);
  ECOS_TRY(rebuild("/sys/class", classes));
  ECOS_TRY(rebuild("/etc", {{"likwid_topo.cfg", tree + "/likwid_topo.cfg"}, {"likwid.cfg", ""}}));

  // Older releases of hwloc would find the host's CPUs under /sys/bus.
  for (const char* path : {"/sys/bus/cpu", "/sys/bus/node", "/dev/port", "/dev/hsmp", "/dev/isst_interface",
                           "/sys/cray", "/sys/devices/virtual/powercap", "/sys/kernel/security"}) {
    ECOS_TRY(hide(path));
  }
  for (const std::string& name : list_directory("/dev")) {
    if (name.starts_with("msr")) ECOS_TRY(hide("/dev/" + name));
  }
  return {};
}

Result<> become_root_of_own_namespace() {
  const uid_t uid = ::geteuid();
  const gid_t gid = ::getegid();
  if (uid == 0) return {};
  ECOS_TRY(checked(::unshare(CLONE_NEWUSER), "enter", "a user namespace"));
  ECOS_TRY(write_file("/proc/self/setgroups", "deny"));
  ECOS_TRY(write_file("/proc/self/uid_map", fmt::format("0 {} 1", uid)));
  return write_file("/proc/self/gid_map", fmt::format("0 {} 1", gid));
}

/// Returns only on failure.
Result<> run_inside(std::span<const std::string> command) {
  // Otherwise hwloc and LIKWID ask the real CPU, and keep to the real CPUs that this process may run on.
  ::setenv("HWLOC_COMPONENTS", "-x86", 1);
  ::setenv("LIKWID_IGNORE_CPUSET", "1", 1);
  if (const char* others = std::getenv("LD_LIBRARY_PATH"); exists(vendors_libraries))
    ::setenv("LD_LIBRARY_PATH", (others ? fmt::format("{}:{}", vendors_libraries, others) : vendors_libraries).c_str(),
             1);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ECOS_TRY(divert_perf_calls());
  ::execvp(command.front().c_str(), argument_vector(command).data());
  return bad_input("cannot run {}: {}", quote(command.front()), errno_text());
}

/// The child's part. It closes `mounted` once the tree can be served, and returns only on failure.
Result<> enter_and_run(std::span<const std::string> command, bool host_cpufreq, Fd device, Fd mounted,
                       const std::string& tree) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ECOS_TRY(checked(::unshare(CLONE_NEWNS), "enter", "a mount namespace"));
  ECOS_TRY(checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "detach", "the host's mounts"));
  const std::string options = fmt::format("fd={},rootmode=40000,user_id=0,group_id={},allow_other,default_permissions",
                                          device.get(), ::getegid());
  ECOS_TRY(
      checked(::mount("ecos-sim", tree.c_str(), "fuse", MS_NOSUID | MS_NODEV, options.c_str()), "mount FUSE at", tree));
  write_all(mounted.get(), "m");
  mounted = Fd();
  device = Fd();

  Result<> covered = cover_host(tree, host_cpufreq);
  ::umount2(tree.c_str(), MNT_DETACH);
  ::rmdir(tree.c_str());
  if (!covered) return covered;
  // A working folder that has just been covered would still lead to the host's files.
  std::array<char, PATH_MAX> folder{};
  if (::getcwd(folder.data(), folder.size()) == nullptr || ::chdir(folder.data()) != 0)
    ECOS_TRY(checked(::chdir("/"), "enter", "/"));

  return run_inside(command);
}

Result<Sandbox> start(std::span<const std::string> command, bool host_cpufreq) {
  ECOS_TRY(become_root_of_own_namespace());
  Sandbox sandbox{0, ECOS_TRY(open_file("/dev/fuse", O_RDWR))};
  std::string tree = "/tmp/ecos-sim-XXXXXX";
  std::array<int, 2> ends{};
  if (::mkdtemp(tree.data()) == nullptr || ::pipe2(ends.data(), O_CLOEXEC) != 0)
    return fail("cannot make {}: {}", tree, errno_text());
  const Fd mounted(ends[0]);
  sandbox.command = ::fork();
  if (sandbox.command == 0) {
    const Error error = enter_and_run(command, host_cpufreq, std::move(sandbox.fuse_device), Fd(ends[1]), tree).error();
    write_all(STDERR_FILENO, fmt::format("ecos-sim: {}\n", error.message));
    ::_exit(static_cast<int>(error.blame));
  }
  ::close(ends[1]);
  char mark = 0;
  if (::read(mounted.get(), &mark, 1) == 1) return sandbox;
  ::waitpid(sandbox.command, nullptr, 0);
  ::rmdir(tree.c_str());
  return fail("the mounts failed");
}

}  // namespace

Result<int> enter_node(const EnterOptions& options) {
  const Fd mounts = ECOS_TRY(open_file(fmt::format("/proc/{}/ns/mnt", options.pid), O_RDONLY));
  ECOS_TRY(checked(::setns(mounts.get(), CLONE_NEWNS), "enter", "the node's mounts"));
  if (!exists("/sys/class/ecos-sim"))
    return bad_input("process {} is not on an emulated node; name a command that ecos-sim node started", options.pid);
  return run_inside(options.command).map([] { return 0; });
}

Result<Sandbox> start_in_sandbox(std::span<const std::string> command, bool host_cpufreq) {
  auto sandbox = start(command, host_cpufreq);
  if (sandbox) return sandbox;
  return fail("{}; an emulated node needs /dev/fuse, and root or user namespaces. Without them, try: ecos-sim run",
              sandbox.error().message);
}

}  // namespace ecos::sim
