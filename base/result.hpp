#pragma once

#include <fmt/format.h>
#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <utility>

namespace ecos {

/// Whose fault an error is. The values are the commands' exit statuses.
enum class Blame : std::uint8_t { failure = 1, input = 2 };

/// The message names the thing, the cause and the remedy.
struct Error {
  std::string message;
  Blame blame = Blame::failure;
};

template <class T = void>
using Result = tl::expected<T, Error>;

template <class... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...), Blame::failure});
}

template <class... Args>
tl::unexpected<Error> bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...), Blame::input});
}

/// Puts a place, such as a file and line or a flag, in front of a failed result's message.
template <class T>
Result<T> at(std::string_view place, Result<T> result) {
  if (!result) result.error().message = fmt::format("{}: {}", place, result.error().message);
  return result;
}

/// Marks a failed result as caused by the user's input.
template <class T>
Result<T> as_input(Result<T> result) {
  if (!result) result.error().blame = Blame::input;
  return result;
}

namespace detail {
template <class T>
T unwrap(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}
}  // namespace detail

}  // namespace ecos

/// Yields the value of a Result, or returns its error from the enclosing function.
#define ECOS_TRY(...) ECOS_TRY_AS(ECOS_JOIN(ecos_tried_, __COUNTER__), __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here.
#define ECOS_TRY_AS(name, ...)                                 \
  __extension__({                                              \
    auto name = (__VA_ARGS__);                                 \
    if (!name) return tl::unexpected(std::move(name.error())); \
    ::ecos::detail::unwrap(name);                              \
  })
// NOLINTEND(bugprone-macro-parentheses)
#define ECOS_JOIN(a, b) ECOS_JOIN_EXPANDED(a, b)
#define ECOS_JOIN_EXPANDED(a, b) a##b
