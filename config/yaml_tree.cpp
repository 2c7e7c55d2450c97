#include "ecos/config/yaml_tree.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "ecos/base/text.hpp"

namespace ecos {
namespace {

/// A limit of ours, as opposed to a syntax error.
struct Refusal : YAML::Exception {
  using YAML::Exception::Exception;
};

class TreeBuilder final : public YAML::EventHandler {
 public:
  YamlValue take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({.line = mark.line + 1}, anchor, mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Refusal(mark, "an alias refers to the value that holds it; write the value out");
    charge(found->second, mark, open_.size());
    add(found->second, YAML::NullAnchor, mark);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add({.kind = YamlValue::Kind::scalar, .line = mark.line + 1, .text = text}, anchor, mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(YamlValue::Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(YamlValue::Kind::mapping, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    YamlValue value;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    std::optional<YamlValue> key;
  };

  void count(std::size_t bytes, const YAML::Mark& mark, std::size_t depth) {
    bytes_ += bytes;
    if (++values_ > max_yaml_values || bytes_ > 8 * max_yaml_bytes) {
      throw Refusal(mark,
                    fmt::format("more than {} values or 8 MiB, with aliases expanded; use fewer", max_yaml_values));
    }
    if (depth > max_yaml_depth) {
      throw Refusal(mark, fmt::format("nested more than {} levels deep; flatten it", max_yaml_depth));
    }
  }

  /// Counts a copy before it is made.
  void charge(const YamlValue& value, const YAML::Mark& mark, std::size_t depth) {
    count(value.key.size() + value.text.size(), mark, depth);
    for (const YamlValue& child : value.children) charge(child, mark, depth + 1);
  }

  void open(YamlValue::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    count(0, mark, open_.size());
    open_.push_back({{.kind = kind, .line = mark.line + 1}, mark, anchor, std::nullopt});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.value), done.anchor, done.mark);
  }

  void add(YamlValue value, YAML::anchor_t anchor, const YAML::Mark& mark) {
    count(0, mark, open_.size());
    if (anchor != YAML::NullAnchor) {
      charge(value, mark, open_.size());
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      if (value.kind == YamlValue::Kind::null) return;
      if (root_.kind != YamlValue::Kind::null) throw Refusal(mark, "a second document starts here; join the two");
      root_ = std::move(value);
      return;
    }
    Open& parent = open_.back();
    if (parent.value.kind == YamlValue::Kind::mapping) {
      if (!parent.key) {
        if (value.kind != YamlValue::Kind::scalar)
          throw Refusal(mark, "a key is missing or is not a word; write key: value");
        parent.key = std::move(value);
        return;
      }
      value.key = trim(parent.key->text);
      value.line = parent.key->line;
      parent.key.reset();
    }
    parent.value.children.push_back(std::move(value));
  }

  YamlValue root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, YamlValue> anchors_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

/// Text pasted from a web page has no-break spaces where YAML needs spaces. Those in quotes are meant.
std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t quoted = std::min(line.find_first_of("\"'"), line.size());
    const std::size_t rest = quoted == line.size() ? quoted : line.find_last_of("\"'");
    plain += replace_all(std::string(line.substr(0, quoted)), no_break_space, " ");
    plain += line.substr(quoted, rest - quoted);
    plain += replace_all(std::string(line.substr(rest)), no_break_space, " ") + '\n';
  }
  plain.pop_back();
  return plain;
}

}  // namespace

Result<YamlValue> parse_yaml(std::string_view text, const std::string& name) {
  std::istringstream stream(with_plain_spaces(with_line_feeds(ECOS_TRY(at(name, plain_text(text))))));
  TreeBuilder builder;
  try {
    YAML::Parser parser(stream);
    // Some malformed texts make yaml-cpp yield empty documents for ever; the builder's count of values ends that.
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    return bad_input("{}:{}: {}", name, refusal.mark.line + 1, refusal.msg);
  } catch (const YAML::Exception& error) {
    return bad_input(
        "{}:{}: not valid YAML ({}); check the indentation, which takes spaces only, and quotes and colons", name,
        std::max(error.mark.line, 0) + 1, printable(error.msg));
  }
  return builder.take();
}

}  // namespace ecos
