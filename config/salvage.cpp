#include "ecos/config/salvage.hpp"

#include <algorithm>

#include "ecos/config/section.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

std::optional<std::string> folder_in(const Result<YamlValue>& tree, std::string_view key) {
  if (!tree) return std::nullopt;
  const auto value = std::ranges::find(tree->children, key, &YamlValue::key);
  if (value == tree->children.end()) return std::nullopt;
  const Result<std::string> path = absolute_path(value->text);
  return path ? std::optional(*path) : std::nullopt;
}

std::optional<std::string> find_folder(const std::string& text, std::string_view key) {
  if (const auto tree = parse_yaml(text, "")) return folder_in(tree, key);
  // In block and flow style alike, one of these pieces is a key with its value.
  for (const std::string_view line : words(text, "\n")) {
    for (const std::string_view piece : words(line.substr(0, line.find('#')), ",{}")) {
      if (piece.find(key) == std::string_view::npos) continue;
      if (auto folder = folder_in(parse_yaml(fmt::format("{{{}}}", piece), ""), key)) return folder;
    }
  }
  return std::nullopt;
}

}  // namespace

Error DaemonFolders::explain(Error error) const {
  if (!doubt.empty()) error.message += '\n' + doubt;
  return error;
}

DaemonFolders salvage_daemon_config(const std::optional<std::string>& path) {
  if (const auto config = load_daemon_config(path)) return {config->run_dir, config->state_dir, ""};
  const std::string file = path.value_or(std::string(default_config_file));
  const Result<std::string> bytes = read_file(file, max_yaml_bytes);
  const std::string text = with_line_feeds(bytes.and_then(plain_text).value_or(""));
  const DaemonConfig defaults;
  const auto run_dir = find_folder(text, "run_dir");
  DaemonFolders folders{run_dir.value_or(defaults.run_dir), find_folder(text, "state_dir").value_or(defaults.state_dir),
                        ""};
  const auto names_it = [](std::string_view line) { return line.find("run_dir") < line.find('#'); };
  if (!run_dir && (!bytes || std::ranges::any_of(words(text, "\n"), names_it))) {
    folders.doubt =
        fmt::format("run_dir cannot be read from {}, so {} was tried; name a config that has it with --config",
                    printable(file), folders.run_dir);
  }
  return folders;
}

}  // namespace ecos
