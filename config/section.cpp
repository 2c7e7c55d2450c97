#include "ecos/config/section.hpp"

#include <algorithm>
#include <map>

#include "ecos/files/files.hpp"

namespace ecos {

using Kind = YamlValue::Kind;

struct Section::Errors {
  std::string file;
  std::multimap<int, std::string> by_line;
};

Section::Section(const YamlValue& value, std::string prefix, Errors& errors)
    : value_(value), prefix_(std::move(prefix)), errors_(errors) {}

Result<> Section::read_text(std::string_view text, const std::string& name, const Reader& reader) {
  const YamlValue root = ECOS_TRY(parse_yaml(text, name));
  if (root.kind != Kind::mapping && root.kind != Kind::null) {
    return bad_input("{}:{}: expected lines of the form key: value, with a space after the colon", name, root.line);
  }
  Errors errors{name, {}};
  Section(root, "", errors).run(reader);
  if (errors.by_line.empty()) return {};
  std::vector<std::string> lines;
  for (auto& [line, message] : errors.by_line) lines.push_back(std::move(message));
  return bad_input("{}", join(lines, "\n"));
}

Result<> Section::read_file(const std::string& path, const Reader& reader) {
  return read_text(ECOS_TRY(as_input(ecos::read_file(path, max_yaml_bytes))), printable(path), reader);
}

void Section::run(const Reader& reader) {
  reader(*this);
  std::map<std::string_view, int> first_line;
  for (const YamlValue& child : value_.children) {
    if (errors_.by_line.size() >= 20) break;
    const auto [first, fresh] = first_line.emplace(child.key, child.line);
    if (!fresh) {
      complain(child.line, child.key, fmt::format("already set on line {}; keep one of the two", first->second));
    } else if (std::ranges::find(known_, child.key) == known_.end()) {
      const auto meant = closest(child.key, known_);
      complain(
          child.line, child.key,
          meant ? fmt::format("unknown key; did you mean {}?", *meant) : "unknown key; use " + alternatives(known_));
    }
  }
}

bool Section::has(const std::string& key) const {
  return std::ranges::find(value_.children, key, &YamlValue::key) != value_.children.end();
}

const YamlValue* Section::find(const std::string& key) {
  known_.push_back(key);
  const auto found = std::ranges::find(value_.children, key, &YamlValue::key);
  return found == value_.children.end() ? nullptr : &*found;
}

std::vector<const YamlValue*> Section::items(const std::string& key) {
  const YamlValue* value = find(key);
  if (!value || value->kind == Kind::null) return {};
  if (value->kind != Kind::list) return {value};
  std::vector<const YamlValue*> all;
  for (const YamlValue& child : value->children) all.push_back(&child);
  return all;
}

bool Section::is_unset(const YamlValue& value) {
  return value.kind == Kind::null || (value.kind == Kind::scalar && lower_case(trim(value.text)) == "auto");
}

void Section::scalar(const YamlValue& value, const std::string& key, const Assign& assign) {
  if (value.kind == Kind::null) {
    complain(value.line, key, "has no value; give one, or remove the line");
  } else if (value.kind != Kind::scalar) {
    complain(value.line, key, "takes a single value; remove the list or the keys under it");
  } else if (const Result<> assigned = assign(trim(value.text)); !assigned) {
    complain(value.line, key, assigned.error().message);
  }
}

void Section::descend(const YamlValue& value, const std::string& key, const Reader& reader) {
  if (value.kind == Kind::mapping || value.kind == Kind::null) {
    Section(value, prefix_ + key + ".", errors_).run(reader);
  } else {
    complain(value.line, key, "takes keys, not a value; put them on indented lines below it");
  }
}

void Section::section(const std::string& key, const Reader& reader) {
  const YamlValue absent{.line = value_.line};
  const YamlValue* value = find(key);
  descend(value ? *value : absent, key, reader);
}

void Section::each(const std::string& key, const Reader& reader) {
  for (const YamlValue* item : items(key)) descend(*item, key, reader);
}

void Section::each_named(const std::string& key, const std::function<void(const std::string&, Section&)>& reader) {
  section(key, [&](Section& names) {
    for (const YamlValue& child : names.value_.children) {
      names.known_.push_back(child.key);
      names.descend(child, child.key, [&](Section& named) { reader(child.key, named); });
    }
  });
}

void Section::reject(const std::string& key, const std::string& cause) {
  const auto found = std::ranges::find(value_.children, key, &YamlValue::key);
  complain(found == value_.children.end() ? value_.line : found->line, key, cause);
}

void Section::complain(int line, const std::string& key, const std::string& cause) {
  if (errors_.by_line.size() >= 20) return;
  const std::string path = printable((prefix_ + key).substr(0, 100));
  errors_.by_line.emplace(line, fmt::format("{}:{}: {}: {}", errors_.file, line, path, cause));
}

Result<std::string> any_text(std::string_view text) { return std::string(text); }

Result<std::string> name_text(std::string_view text) {
  if (text.empty() || text.size() > 128 || printable(text) != text) {
    return bad_input("{} is not a name; use one line of 1 to 128 characters", quote(text));
  }
  return std::string(text);
}

Result<std::string> absolute_path(std::string_view text) {
  if (!text.starts_with('/') || printable(text) != text) {
    return bad_input("{} is not an absolute path; start it with /", quote(text));
  }
  while (text.size() > 1 && text.ends_with('/')) text.remove_suffix(1);
  return std::string(text);
}

}  // namespace ecos
