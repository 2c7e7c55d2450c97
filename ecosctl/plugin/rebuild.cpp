// `ecosctl rebuild-plugin` compiles the files of plugin-slurm/site against the site's Slurm.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "ecos/base/json.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/files/scratch_folder.hpp"
#include "ecos/output/table.hpp"
#include "ecos/process/process.hpp"
#include "ecos/reports/slurm/installation.hpp"

namespace ecos::ctl {
namespace {

using reports::SlurmInstallation;

constexpr Seconds compiler_patience{120};
constexpr std::size_t largest_binary = 16U << 20U;

Result<SlurmInstallation> choose_slurm(const RebuildOptions& options) {
  if (options.slurm) return SlurmInstallation::at_prefix(*options.slurm);
  if (auto found = SlurmInstallation::find()) return *found;
  return fail("no slurmd runs here and srun is not on the PATH; name Slurm's prefix, as in --slurm /opt/slurm");
}

/// Such as 24.11.5.
Result<std::string> version_of_headers(const SlurmInstallation& slurm) {
  const std::string path = slurm.prefix + "/include/slurm/slurm_version.h";
  const auto text = read_file(path, largest_binary);
  if (!text) {
    return fail(
        "{}; install Slurm's headers (slurm-devel, slurm-smd-dev or libslurm-dev), or name its prefix with --slurm",
        text.error().message);
  }
  const auto all = words(*text, " \t\n");
  for (std::size_t i = 0; i + 1 < all.size(); ++i) {
    if (all[i] != "SLURM_VERSION_NUMBER" || !all[i + 1].starts_with("0x")) continue;
    const unsigned long number = std::strtoul(std::string(all[i + 1]).c_str(), nullptr, 16);
    return fmt::format("{}.{:02}.{}", number >> 16U, (number >> 8U) & 0xFFU, number & 0xFFU);
  }
  return fail("{} does not give Slurm's version; install its headers again", printable(path));
}

/// Headers that were left from the last release would give one more plugin that Slurm refuses.
Result<> check_headers_are_current(const SlurmInstallation& slurm, const std::string& version) {
  const auto said = output_of(std::array{slurm.prefix + "/sbin/slurmd", std::string("-V")}, daemon_timeout);
  if (!said || said->find(version.substr(0, version.rfind('.') + 1)) != std::string::npos) return {};
  return fail("the headers in {}/include are of Slurm {}, but slurmd is {}; install the headers of that release",
              printable(slurm.prefix), version, printable(trim(*said)));
}

Result<std::string> find_installed_plugin() {
  const std::filesystem::path programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // The second is the build tree's.
  for (const char* place : {ECOS_PLUGIN_FROM_PROGRAMS, "../lib"}) {
    std::string path = (programs / place / "spank_ecos.so").lexically_normal();
    if (exists(path)) return path;
  }
  return fail("ECOS's plugin is not installed here; install the package ecos-slurm");
}

Result<std::string> choose_output(const RebuildOptions& options, const SlurmInstallation& slurm) {
  if (options.output) return std::filesystem::absolute(*options.output).string();
  if (auto folder = slurm.plugin_folder()) return *folder;
  return fail("there is no folder of Slurm's plugins in {}; name one with --output", printable(slurm.prefix));
}

/// Gives the machine code.
Result<std::string> compile(const ScratchFolder& scratch, const SlurmInstallation& slurm, const std::string& source,
                            const std::vector<std::string>& flags) {
  const char* compiler = std::getenv("CC");
  const std::string result = scratch.path() + "/result";
  std::vector<std::string> command;
  for (const std::string_view word : words(compiler && !trim(compiler).empty() ? compiler : "cc"))
    command.emplace_back(word);
  command.insert(command.end(), {"-std=gnu11", "-O2", "-I" + slurm.prefix + "/include", "-o", result,
                                 fmt::format("{}/{}.c", scratch.path(), source)});
  command.insert(command.end(), flags.begin(), flags.end());
  const auto ended = run_to_end(command, compiler_patience);
  if (!ended) return fail("{}; install a C compiler, or name one in the variable CC", ended.error().message);
  if (ended->status == 0) return read_file(result, largest_binary);
  return fail("{}.c does not compile against the Slurm in {}:\n{}", source, printable(slurm.prefix),
              trim(ended->error));
}

/// By the files' names.
Result<std::map<std::string, std::string>> compile_all(const SlurmInstallation& slurm, const std::string& plugin) {
  const std::map<std::string, std::string> sources{
#include "site_sources.inc"
  };
  const ScratchFolder scratch = ECOS_TRY(ScratchFolder::make());
  for (const auto& [stem, text] : sources)
    ECOS_TRY(write_file(fmt::format("{}/{}.{}", scratch.path(), stem, stem == "spank_abi" ? 'h' : 'c'), text));

  std::map<std::string, std::string> binaries;
  // Without -Bsymbolic, a callback's name could resolve to another plugin's. `ecosctl check` looks for it in slurmd.
  binaries["spank_ecos.so"] = ECOS_TRY(
      compile(scratch, slurm, "loader",
              {"-shared", "-fPIC", "-DECOS_PLUGIN=" + to_text(Json(plugin)), "-Wl,-Bsymbolic,-z,nodelete", "-ldl"}));

  const std::vector<std::string> folders = slurm.library_folders();
  const auto library =
      std::ranges::find_if(folders, [](const auto& folder) { return exists(folder + "/libslurm.so"); });
  if (library == folders.end()) return binaries;
  // Only comments in Slurm's database need it, and from 25.11 on nothing does.
  auto helper =
      compile(scratch, slurm, "admin_comment", {"-L" + *library, "-Xlinker", "-rpath=" + *library, "-lslurm"});
  if (helper) binaries["ecos-admin-comment"] = std::move(*helper);
  if (!helper) fmt::print(stderr, "ecosctl: ecos-admin-comment is left out: {}\n", helper.error().message);
  return binaries;
}

}  // namespace

Result<int> rebuild_plugin(const Common& common, const RebuildOptions& options) {
  const SlurmInstallation slurm = ECOS_TRY(choose_slurm(options));
  const std::string version = ECOS_TRY(version_of_headers(slurm));
  ECOS_TRY(check_headers_are_current(slurm, version));
  const std::string plugin = ECOS_TRY(find_installed_plugin());
  const std::string output = ECOS_TRY(choose_output(options, slurm));
  const std::string loader = output + "/spank_ecos.so";
  if (std::error_code absent; std::filesystem::equivalent(output, std::filesystem::path(plugin).parent_path(), absent))
    return bad_input("--output: the result would replace {}, which it loads; name another folder", printable(plugin));

  const auto binaries = ECOS_TRY(compile_all(slurm, plugin));
  ECOS_TRY(make_directories(output));
  std::vector<std::string> written;
  for (const auto& [name, code] : binaries) {
    // Running jobs keep the file that they have loaded.
    const Result<> stored =
        replace_file(written.emplace_back(fmt::format("{}/{}", output, name)), code, Survive::power_loss, 0755);
    if (!stored) return fail("{}; run this as root, or name another folder with --output", stored.error().message);
  }

  const std::string line = "optional " + (options.output ? loader : "spank_ecos.so");
  if (common.json) {
    print_json({{"slurm", version}, {"prefix", slurm.prefix}, {"loads", plugin}, {"files", written}, {"line", line}});
    return 0;
  }
  Table table({"WROTE", "FOR SLURM"});
  for (const std::string& file : written) table.add({file, version});
  fmt::print("{}\nECOS's line in plugstack.conf must start with: {}\nThen restart slurmd.\n", table.to_string(),
             printable(line));
  return 0;
}

}  // namespace ecos::ctl
