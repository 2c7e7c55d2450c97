#include "ecos/base/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <memory>
#include <numeric>

namespace ecos {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view version() { return ECOS_VERSION; }

std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n";
  while (!text.empty()) {
    if (blank.find(text.front()) != std::string_view::npos) {
      text.remove_prefix(1);
    } else if (blank.find(text.back()) != std::string_view::npos) {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

std::string_view without_bom(std::string_view text) { return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text; }

Result<std::string> plain_text(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return std::string(without_bom(bytes));
  const std::unique_ptr<void, int (*)(iconv_t)> converter(::iconv_open("UTF-8", "UTF-16"), ::iconv_close);
  std::string text(bytes.size() * 2, '\0');
  auto [in, in_left] = std::pair(const_cast<char*>(bytes.data()), bytes.size());
  auto [out, out_left] = std::pair(text.data(), text.size());
  if (::iconv(converter.get(), &in, &in_left, &out, &out_left) != 0)
    return bad_input("its UTF-16 is damaged or cut short at byte {}; save it as UTF-8", bytes.size() - in_left);
  return text.substr(0, text.size() - out_left);
}

std::string with_line_feeds(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return replace_all(std::move(text), "\r\n", "\n");
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string changed;
  std::size_t start = 0;
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, start)) {
    changed.append(text, start, at - start).append(to);
    start = at + from.size();
  }
  return start == 0 ? std::move(text) : changed.append(text, start);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  std::size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const std::size_t end = text.find_first_of(separators, start);
    parts.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string alternatives(std::span<const std::string> parts) {
  if (parts.size() < 2) return join(parts, "");
  return join(parts.first(parts.size() - 1), ", ") + " or " + parts.back();
}

std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates) {
  std::optional<std::string> best;
  std::size_t least = 3;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(lower_case(word.substr(0, 64)), lower_case(candidate));
    if (distance < least && distance < candidate.size()) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string printable(std::string_view text) {
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // The second block of control characters.
      safe += fmt::format("\\u{:04x}", next);
      ++i;
    } else if (byte < 0x20 || byte == 0x7F) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += text[i];
    }
  }
  return safe;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("\"{}{}\"", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string xml_escape(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

std::string show(std::optional<Frequency> frequency) {
  return frequency ? fmt::format("{:.2f} GHz", in_gigahertz(*frequency)) : "-";
}

std::string show(std::optional<Power> power) {
  if (!power) return "-";
  return power->si() < 1e4 ? fmt::format("{:.0f} W", power->si()) : fmt::format("{:.1f} kW", power->si() / 1e3);
}

std::string show(std::optional<Energy> energy) {
  if (!energy) return "-";
  const double size = std::abs(energy->si());
  if (size < 1e4) return fmt::format("{:.0f} J", energy->si());
  if (size < 3.6e5) return fmt::format("{:.1f} kJ", energy->si() / 1e3);
  return fmt::format("{:.2f} kWh", in_kilowatt_hours(*energy));
}

std::string show(std::optional<Seconds> duration) {
  if (!duration) return "-";
  const double seconds = duration->count();
  if (seconds > 0 && seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 120) return fmt::format("{:.3g} s", seconds);
  const auto whole = static_cast<long long>(std::min(std::round(seconds), 1e15));
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 48LL * 3600) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

std::string show_percent(std::optional<double> ratio, int decimals) {
  if (!ratio) return "-";
  const double scale = std::pow(10, decimals);
  // Adding zero turns a rounded "-0.0" into "0.0".
  return fmt::format("{:.{}f}%", std::round(*ratio * 100 * scale) / scale + 0.0, decimals);
}

}  // namespace ecos
