#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "ecos/base/cpu_set.hpp"
#include "ecos/base/units.hpp"

// How the vocabulary looks in JSON: quantities in SI units, CPU sets as lists, and the unknown as null.
namespace ecos {

using Json = nlohmann::json;

/// Bytes that are not UTF-8 are replaced, so that no one's job name can make this throw.
inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// JSON from outside. Text that is malformed, or nested deep enough to exhaust the stack of a copy, gives null.
inline Json parse_json(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == ']' || c == '}')) --depth;
    if (!quoted && (c == '[' || c == '{') && ++depth > 32) return nullptr;
  }
  Json json = Json::parse(text, nullptr, false);
  return json.is_discarded() ? Json() : std::move(json);
}

/// The library would cast any real number to an integer, which is undefined beyond the integer's range.
template <class T>
void read_json(const Json& json, T& target) {
  if constexpr (std::is_integral_v<T> || std::is_same_v<T, std::optional<std::int64_t>>) {
    if (json.is_number_float()) throw std::invalid_argument("a whole number is expected");
  }
  json.get_to(target);
}

template <class T>
void read_json_field(const Json& object, const char* key, T& target) {
  if (const auto found = object.find(key); found != object.end()) read_json(*found, target);
}

/// JSON from outside as a struct, or an error in place of an exception.
template <class T>
Result<T> decode(const Json& json) {
  try {
    T value{};
    read_json(json, value);
    return value;
  } catch (const std::exception& error) {
    return bad_input("malformed content: {}", error.what());
  }
}

inline void print_json(const Json& json) { fmt::print("{}\n", to_text(json, 2)); }

}  // namespace ecos

namespace nlohmann {

template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

template <class Kind>
struct adl_serializer<ecos::Quantity<Kind>> {
  static void to_json(json& out, ecos::Quantity<Kind> value) { out = value.si(); }
  static void from_json(const json& in, ecos::Quantity<Kind>& value) { value = ecos::Quantity<Kind>(in.get<double>()); }
};

template <>
struct adl_serializer<ecos::Seconds> {
  static void to_json(json& out, ecos::Seconds value) { out = value.count(); }
  static void from_json(const json& in, ecos::Seconds& value) { value = ecos::Seconds(in.get<double>()); }
};

template <>
struct adl_serializer<ecos::CpuSet> {
  static void to_json(json& out, const ecos::CpuSet& value) { out = value.to_string(); }
  static void from_json(const json& in, ecos::CpuSet& value) {
    auto parsed = ecos::CpuSet::parse(in.get<std::string>());
    if (!parsed) throw std::invalid_argument(parsed.error().message);
    value = std::move(*parsed);
  }
};

}  // namespace nlohmann

/// Defines to_json and from_json for a struct whose field names are its keys. A missing key leaves the default and an
/// unknown key is ignored, so that fields can be added. `linkage` is `inline` for a struct that no header declares them
/// for.
#define ECOS_JSON_FIELDS(linkage, Type, ...)                                     \
  linkage void to_json(nlohmann::json& json, const Type& value) {                \
    json = nlohmann::json::object();                                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(ECOS_JSON_WRITE, __VA_ARGS__))      \
  }                                                                              \
  linkage void from_json(const nlohmann::json& json, Type& value) {              \
    if (!json.is_object()) throw std::invalid_argument("an object is expected"); \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(ECOS_JSON_READ, __VA_ARGS__))       \
  }
#define ECOS_JSON_WRITE(field) json[#field] = value.field;
#define ECOS_JSON_READ(field) ::ecos::read_json_field(json, #field, value.field);

/// Declares in a header what ECOS_JSON_FIELDS(extern, ...) defines.
// NOLINTBEGIN(bugprone-macro-parentheses): `Type` is a type.
#define ECOS_JSON_DECLARE(Type)                          \
  void to_json(nlohmann::json& json, const Type& value); \
  void from_json(const nlohmann::json& json, Type& value);
// NOLINTEND(bugprone-macro-parentheses)
