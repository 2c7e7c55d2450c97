#include "ecos/broker/running/checkpoint.hpp"

#include <algorithm>
#include <filesystem>

#include "ecos/base/parse.hpp"
#include "ecos/broker/slurm/sbatch/options.hpp"

namespace ecos::broker {
namespace {

Result<std::string> path_in_folder(std::string_view text) {
  const std::filesystem::path path(text);
  if (!text.empty() && path.is_relative() && std::ranges::count(path, std::filesystem::path("..")) == 0)
    return std::string(text);
  return bad_input("{} is not inside the working folder; give a path from there", quote(text));
}

Result<> set_checkpoint_key(Checkpoint& checkpoint, std::string_view key, std::string_view value) {
  if (key == "signal") {
    const auto usable = words("USR1 USR2 HUP INT QUIT TERM ALRM URG XCPU");
    checkpoint.signal = value.substr(value.starts_with("SIG") ? 3 : 0);
    if (std::ranges::count(usable, checkpoint.signal) == 0)
      return bad_input("{} is no signal that a script can trap; use USR1", quote(value));
  } else if (key == "file") {
    checkpoint.file = ECOS_TRY(path_in_folder(value));
  } else if (key == "copy") {
    checkpoint.copies.emplace();
    for (const std::string_view path : words(value, ",")) checkpoint.copies->push_back(ECOS_TRY(path_in_folder(path)));
  } else if (key == "timeout" || key == "cost") {
    (key == "cost" ? checkpoint.cost : checkpoint.timeout) =
        ECOS_TRY(parse_duration(value, Seconds(0), std::chrono::days(1)));
  } else {
    return bad_input("is unknown; use signal, file, copy, timeout and cost");
  }
  return {};
}

Result<Checkpoint> read_checkpoint_line(const Words& all) {
  Checkpoint checkpoint;
  for (const std::string_view word : std::span(all).subspan(1)) {
    const std::string_view key = word.substr(0, word.find('='));
    ECOS_TRY(at(printable(key), set_checkpoint_key(checkpoint, key, word.substr(word.find('=') + 1))));
  }
  if (checkpoint.signal.empty() || checkpoint.file.empty())
    return bad_input("write it as: #ECOS checkpoint signal=USR1 file=state");
  return checkpoint;
}

}  // namespace

Result<std::optional<Checkpoint>> read_checkpoint(std::string_view script) {
  constexpr std::string_view marker = "#ECOS";
  for (std::size_t number = 1; std::string_view line : split(script, '\n')) {
    const std::string place = fmt::format("line {} of its script", number++);
    // The script around a QCG task has the task's first line after a quote.
    if (line.starts_with("printf %s '")) line.remove_prefix(line.find('\'') + 1);
    if (!trim(line).starts_with(marker)) continue;
    const Words all = ECOS_TRY(at(place, slurm::directive_words(replace_all(
                                             std::string(trim(line).substr(marker.size())), no_break_space, " "))));
    if (!all.empty() && all.front() == "checkpoint") return ECOS_TRY(at(place, read_checkpoint_line(all)));
  }
  return std::nullopt;
}

}  // namespace ecos::broker
