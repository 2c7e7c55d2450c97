#include "ecos/broker/slurm/sbatch/script.hpp"

#include <algorithm>

#include "ecos/base/text.hpp"

namespace ecos::broker::slurm {
namespace {

constexpr std::string_view own_marker = "#SBATCH";
constexpr std::size_t most_components = 128;
/// sbatch looks for #PBS and #BSUB until it has seen so many other lines that are no comments.
constexpr std::size_t most_lines_between_foreign = 100;

bool is_comment_or_blank(std::string_view line) { return trim(line).empty() || trim(line).starts_with('#'); }

/// Gives each directive of the header to `change`, which may replace it.
template <class Change>
std::string with_directives(std::string_view text, const Change& change) {
  Words lines;
  bool header = true;
  for (const std::string_view line : split(text, '\n')) {
    header = header && is_comment_or_blank(line);
    lines.push_back(header && line.starts_with(own_marker) ? change(line) : std::string(line));
  }
  return join(lines, "\n");
}

Result<> apply_options(Script& script, const Options& options) {
  for (const Option& option : options) {
    if (option.name != component_break) {
      ECOS_TRY(at("--" + option.name, script.components.back().apply(option)));
    } else if (script.components.size() < most_components) {
      script.components.push_back({.size_line = option.line});
    } else {
      return bad_input("more than {} components; split the job", most_components);
    }
  }
  return {};
}

Result<> read_own_directives(Script& script) {
  std::size_t number = 0;
  bool header = true;
  for (const std::string_view line : split(script.text, '\n')) {
    ++number;
    header = header && is_comment_or_blank(line);
    if (!header) break;
    if (line.starts_with(own_marker)) {
      ECOS_TRY(at(std::to_string(number),
                  parse_options(line.substr(own_marker.size()), number).and_then([&](const Options& options) {
                    return apply_options(script, options);
                  })));
    } else if (trim(line).starts_with(own_marker)) {
      script.remarks.emplace_back(number, "sbatch ignores an indented #SBATCH; move it to the start of the line");
    }
  }
  return {};
}

/// They beat #SBATCH, wherever they stand.
Result<> read_foreign_directives(Script& script) {
  if (std::ranges::count(script.components.front().others, "ignore-pbs", &Option::name) > 0) return {};
  std::size_t number = 0;
  std::size_t others = 0;
  for (const std::string_view line : split(script.text, '\n')) {
    ++number;
    if (!line.empty() && !line.starts_with('#') && ++others > most_lines_between_foreign) break;
    if (!is_directive(line) || line.starts_with(own_marker)) continue;
    ECOS_TRY(at(std::to_string(number),
                translate_directive(line, number, script.foreign_demands).and_then([&](const Options& options) {
                  return apply_options(script, options);
                })));
  }
  return {};
}

}  // namespace

bool is_directive(std::string_view line) {
  return line.starts_with(own_marker) || line.starts_with("#PBS ") || line.starts_with("#BSUB ");
}

std::string Script::text_for(const Survey& cluster) const {
  const auto unknown = [&](const Option& option) {
    return (option.name.starts_with("ecos") && !cluster.has_plugin.value_or(true)) ||
           (option.name == "clusters" && !cluster.settings.has_accounting);
  };
  return with_directives(text, [&](std::string_view line) {
    Options options = parse_options(line.substr(own_marker.size()), 0).value_or(Options());
    if (std::erase_if(options, unknown) == 0) return std::string(line);
    std::string rest(own_marker);
    for (const Option& option : options)
      rest += fmt::format(" \"{}\"", replace_all(replace_all(option.word(), "\\", "\\\\"), "\"", "\\\""));
    return rest;
  });
}

Result<Script> read_script(std::string_view text, const Options& later) {
  Script script{.components = std::vector<Request>(1)};
  script.text =
      with_directives(text, [](std::string_view line) { return replace_all(std::string(line), no_break_space, " "); });
  ECOS_TRY(read_own_directives(script));
  ECOS_TRY(read_foreign_directives(script));
  for (Request& component : script.components) {
    for (const Option& option : later)
      ECOS_TRY(at("1: " + option.word() + ", from outside the script", component.apply(option)));
  }
  script.text.erase(0, script.text.find_first_not_of(" \t\n"));
  if (!script.text.starts_with("#!")) script.text.insert(0, "#!/bin/bash\n");
  return script;
}

}  // namespace ecos::broker::slurm
