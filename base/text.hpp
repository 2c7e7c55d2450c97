#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

std::string_view version();

inline constexpr std::string_view no_break_space = "\xC2\xA0";

std::string_view trim(std::string_view text);
/// The text without a leading UTF-8 byte-order mark.
std::string_view without_bom(std::string_view text);
/// A text file's bytes as UTF-8. They are that already, unless their byte-order mark says UTF-16.
Result<std::string> plain_text(std::string_view bytes);
/// Turns the line ends of Windows and of old Macs into Unix's. A carriage return within a line stays.
std::string with_line_feeds(std::string text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::string lower_case(std::string_view text);
/// The pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The non-empty pieces between any of the separators.
std::vector<std::string_view> words(std::string_view text, std::string_view separators = " \t\r\n");
std::string join(std::span<const std::string> parts, std::string_view separator);
/// "a, b or c".
std::string alternatives(std::span<const std::string> parts);
/// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates);

/// Someone's text with its control characters spelt out, so that it cannot steer a terminal or forge a log line.
std::string printable(std::string_view text);
/// Someone's text in quotes, printable and cut to a length that suits a message.
std::string quote(std::string_view text);
std::string xml_escape(std::string_view text);

/// Quantities as people read them. A missing value is a dash, never a zero.
std::string show(std::optional<Frequency> frequency);
std::string show(std::optional<Power> power);
std::string show(std::optional<Energy> energy);
std::string show(std::optional<Seconds> duration);
std::string show_percent(std::optional<double> ratio, int decimals = 1);

}  // namespace ecos
