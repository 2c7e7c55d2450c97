#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ecos/base/parse.hpp"
#include "ecos/config/yaml_tree.hpp"

namespace ecos {

/// Reads one YAML mapping strictly. A key that nobody asks for, a repeated key and a value that its parser refuses
/// each become an error with file and line; reading goes on, so that the user sees them all at once.
class Section {
 public:
  using Reader = std::function<void(Section&)>;

  /// Runs `reader` on the top-level mapping. `name` is what errors call the text.
  static Result<> read_text(std::string_view text, const std::string& name, const Reader& reader);
  static Result<> read_file(const std::string& path, const Reader& reader);

  /// Leaves `target` alone if the key is absent. `parse` turns text into a Result.
  template <class T, class Parser>
  void get(const std::string& key, T& target, Parser parse) {
    if (const YamlValue* value = find(key)) scalar(*value, key, assigning(target, parse));
  }

  template <class T, class Parser>
  void require(const std::string& key, T& target, Parser parse) {
    if (!has(key)) reject(key, "is missing; add it");
    get(key, target, parse);
  }

  /// As `get`, where `auto` or `null` leaves the target empty.
  template <class T, class Parser>
  void get_optional(const std::string& key, std::optional<T>& target, Parser parse) {
    const YamlValue* value = find(key);
    if (value && !is_unset(*value)) scalar(*value, key, assigning(target, parse));
  }

  /// A list of scalars; a single one counts as a list of one.
  template <class T, class Parser>
  void get_list(const std::string& key, std::vector<T>& target, Parser parse) {
    for (const YamlValue* item : items(key)) scalar(*item, key, assigning(target.emplace_back(), parse));
  }

  /// A nested mapping. The reader runs on an absent one too, so that its required keys are missed.
  void section(const std::string& key, const Reader& reader);
  /// Each mapping of a list.
  void each(const std::string& key, const Reader& reader);
  /// Each mapping of a mapping whose keys are the user's names.
  void each_named(const std::string& key, const std::function<void(const std::string&, Section&)>& reader);

  bool has(const std::string& key) const;
  /// Records an error at the key's line, or at the mapping's if the key is absent.
  void reject(const std::string& key, const std::string& cause);

 private:
  using Assign = std::function<Result<>(std::string_view)>;
  struct Errors;

  Section(const YamlValue& value, std::string prefix, Errors& errors);

  template <class T, class Parser>
  static Assign assigning(T& target, Parser& parse) {
    return [&target, &parse](std::string_view text) -> Result<> {
      target = static_cast<T>(ECOS_TRY(parse(text)));
      return {};
    };
  }

  static bool is_unset(const YamlValue& value);
  const YamlValue* find(const std::string& key);
  std::vector<const YamlValue*> items(const std::string& key);
  void scalar(const YamlValue& value, const std::string& key, const Assign& assign);
  void descend(const YamlValue& value, const std::string& key, const Reader& reader);
  void run(const Reader& reader);
  void complain(int line, const std::string& key, const std::string& cause);

  const YamlValue& value_;
  std::string prefix_;
  Errors& errors_;
  std::vector<std::string> known_;
};

/// Parsers for `Section::get` and command-line flags.
Result<std::string> any_text(std::string_view text);
/// One line of at most 128 characters.
Result<std::string> name_text(std::string_view text);
Result<std::string> absolute_path(std::string_view text);

inline auto integer_in(std::int64_t least, std::int64_t most) {
  return [=](std::string_view text) { return parse_integer(text, least, most); };
}
inline auto number_in(double least, double most) {
  return [=](std::string_view text) { return parse_number(text, least, most); };
}
inline auto percent_in(double least, double most) {
  return [=](std::string_view text) { return parse_percent(text, least, most); };
}
inline auto duration_in(Seconds least, Seconds most) {
  return [=](std::string_view text) { return parse_duration(text, least, most); };
}

}  // namespace ecos
