#include "ecos/broker/slurm/sbatch/options.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>

#include "ecos/base/text.hpp"

namespace ecos::broker::slurm {
namespace {

enum class Takes : std::uint8_t { nothing, value, attached_value };

struct OptionSyntax {
  std::string_view name;
  char letter = 0;
  Takes takes = Takes::value;
};

/// sbatch's options, and those of the ECOS plugin. A letter follows its name after a colon.
std::vector<OptionSyntax> make_option_table() {
  std::vector<OptionSyntax> table;
  const auto add = [&](Takes takes, std::string_view list) {
    for (const std::string_view entry : words(list)) {
      const std::size_t colon = entry.find(':');
      table.push_back({entry.substr(0, colon), colon == std::string_view::npos ? '\0' : entry.back(), takes});
    }
  };
  add(Takes::value,
      "account:A acctg-freq array:a batch bb bbf begin:b chdir:D cluster-constraint clusters:M comment constraint:C "
      "container container-id core-spec:S cores-per-socket cpu-freq cpus-per-gpu cpus-per-task:c deadline delay-boot "
      "dependency:d distribution:m ecos-counters ecos-max-slowdown ecos-report ecos-tag error:e exclude:x export "
      "export-file extra extra-node-info:B gid "
      "gpu-bind gpu-freq gpus:G gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint input:i job-name:J "
      "kill-on-invalid-dep licenses:L mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus "
      "network nodefile:F nodelist:w nodes:N ntasks:n ntasks-per-core ntasks-per-gpu ntasks-per-node "
      "ntasks-per-socket open-mode output:o partition:p power prefer priority profile qos:q reservation segment "
      "signal sockets-per-node switches thread-spec threads-per-core time:t time-min tmp tres-bind tres-per-task uid "
      "wait-all-nodes wckey wrap");
  add(Takes::attached_value, "ecos exclusive get-user-env nice no-kill:k propagate");
  add(Takes::nothing,
      "contiguous help:h hold:H ignore-pbs no-requeue overcommit:O oversubscribe:s parsable quiet:Q reboot requeue "
      "spread-job stepmgr test-only usage use-min-nodes verbose:v version:V wait:W");
  return table;
}

const std::vector<OptionSyntax>& option_table() {
  static const std::vector<OptionSyntax> table = make_option_table();
  return table;
}

using Arguments = std::deque<std::string>;

/// Takes one word off the text. A # outside quotes starts a comment, even within a word.
Result<std::string> take_word(std::string_view& text) {
  std::string word;
  char open_quote = 0;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char c = text.front();
    if (c == '\\' && text.size() > 1) {
      text.remove_prefix(1);
      word += text.front();
    } else if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    } else if (open_quote == 0 && (c == ' ' || c == '\t' || c == '#')) {
      break;
    } else {
      word += c;
    }
  }
  if (open_quote != 0) return bad_input("a quote is not closed; add {} at its end", open_quote);
  return word;
}

Result<Arguments> split_arguments(std::string_view text) {
  Arguments arguments;
  for (text = trim(text); !text.empty() && !text.starts_with('#'); text = trim(text)) {
    arguments.push_back(ECOS_TRY(take_word(text)));
  }
  return arguments;
}

std::string take_argument(Arguments& arguments) {
  std::string first = std::move(arguments.front());
  arguments.pop_front();
  return first;
}

/// Nothing for an option of some plugin, or of a later Slurm.
Result<std::optional<OptionSyntax>> find_long_option(std::string_view name) {
  if (name == "tasks-per-node") name = "ntasks-per-node";
  if (name == "cluster") name = "clusters";
  std::vector<std::string> candidates;
  std::optional<OptionSyntax> found;
  for (const OptionSyntax& syntax : option_table()) {
    if (syntax.name == name) return syntax;
    if (!syntax.name.starts_with(name)) continue;
    candidates.push_back(fmt::format("--{}", syntax.name));
    found = syntax;
  }
  if (candidates.size() > 1) return bad_input("--{} is ambiguous; write {}", name, alternatives(candidates));
  return found;
}

Result<Option> complete_option(const OptionSyntax& syntax, std::optional<std::string> value, Arguments& rest) {
  if (syntax.takes == Takes::nothing && value) return bad_input("--{} takes no value; remove it", syntax.name);
  if (syntax.takes == Takes::value && !value) {
    if (rest.empty()) return bad_input("--{0} needs a value; write --{0}=VALUE", syntax.name);
    value = take_argument(rest);
  }
  return Option{std::string(syntax.name), std::move(value)};
}

Result<Option> long_option(std::string_view word, Arguments& rest) {
  const std::size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  if (name.empty()) return bad_input("an option has no name; write it as --nodes=2, without a space after the dashes");
  std::optional<std::string> value;
  if (equals != std::string_view::npos) value = word.substr(equals + 1);
  if (const auto syntax = ECOS_TRY(find_long_option(name))) return complete_option(*syntax, std::move(value), rest);
  if (!value && !rest.empty() && !rest.front().starts_with('-')) value = take_argument(rest);
  return Option{std::string(name), std::move(value)};
}

/// "-HN2" is two options.
Result<> add_short_options(std::string_view letters, Arguments& rest, Options& options) {
  while (!letters.empty()) {
    const auto syntax = std::ranges::find(option_table(), letters.front(), &OptionSyntax::letter);
    if (syntax == option_table().end()) {
      return bad_input("sbatch has no option -{}; see man sbatch", printable(letters.substr(0, 1)));
    }
    letters.remove_prefix(1);
    std::optional<std::string> value;
    if (syntax->takes != Takes::nothing && !letters.empty()) value = std::exchange(letters, {});
    options.push_back(ECOS_TRY(complete_option(*syntax, std::move(value), rest)));
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> directive_words(std::string_view text) {
  const Arguments arguments = ECOS_TRY(split_arguments(text));
  return std::vector(arguments.begin(), arguments.end());
}

Options options_in_environment() {
  Options options;
  for (const std::string_view entry :
       words("ACCOUNT:account ARRAY_INX:array CLUSTERS:clusters CONSTRAINT:constraint EXCLUSIVE:exclusive HINT:hint "
             "JOB_NAME:job-name OVERCOMMIT:overcommit PARTITION:partition QOS:qos RESERVATION:reservation "
             "THREADS_PER_CORE:threads-per-core TIMELIMIT:time")) {
    const auto names = split(entry, ':');
    const char* value = std::getenv(fmt::format("SBATCH_{}", names[0]).c_str());
    if (value != nullptr)
      options.push_back({std::string(names[1]), *value == '\0' ? std::nullopt : std::optional<std::string>(value)});
  }
  return options;
}

Result<Options> parse_options(std::string_view text, std::size_t line) {
  constexpr std::size_t longest_directive = 64U << 10U;
  if (text.size() > longest_directive) return bad_input("the directive is over the limit of 64 KiB; shorten it");
  Arguments rest = ECOS_TRY(split_arguments(text));
  Options options;
  while (!rest.empty()) {
    const std::string word = take_argument(rest);
    if (word.starts_with("--")) {
      options.push_back(ECOS_TRY(long_option(std::string_view(word).substr(2), rest)));
    } else if (word.starts_with('-') && word.size() > 1) {
      ECOS_TRY(add_short_options(std::string_view(word).substr(1), rest, options));
    } else if (lower_case(word) == component_break || lower_case(word) == "packjob") {
      options.push_back({std::string(component_break)});
    } else {
      return bad_input("{} is not an option; write options as --nodes=2, and quote a value with spaces", quote(word));
    }
  }
  for (Option& option : options) option.line = line;
  return options;
}

}  // namespace ecos::broker::slurm
