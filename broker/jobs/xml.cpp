#include "ecos/broker/jobs/xml.hpp"

#include <algorithm>
#include <array>

#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace job_files {
namespace {

constexpr unsigned xml_options = pugi::parse_default | pugi::parse_doctype;

std::string tag_of(std::string_view name) { return fmt::format("<{}>", printable(name.substr(0, 60))); }

class DepthCheck : public pugi::xml_tree_walker {
 public:
  bool for_each(pugi::xml_node& node) override {
    if (depth() >= XmlFile::deepest && node.type() == pugi::node_element) too_deep = node;
    return too_deep.empty();
  }

  pugi::xml_node too_deep;
};

/// The element that is open at the end of `start`. pugixml keeps what it has read before an error, so an element added
/// at the end shows it.
pugi::xml_node open_element(pugi::xml_document& scratch, std::string_view start) {
  const std::string probed = std::string(start) + "<probe/>";
  scratch.load_buffer(probed.data(), probed.size(), xml_options, pugi::encoding_utf8);
  pugi::xml_node last = scratch;
  while (!last.last_child().empty()) last = last.last_child();
  return last.parent().type() == pugi::node_element ? last.parent() : pugi::xml_node();
}

}  // namespace
}  // namespace job_files

Result<XmlFile> XmlFile::parse(std::string_view bytes, const std::string& path, std::string_view root) {
  if (bytes.size() > largest) {
    return bad_input("{}: larger than the limit of {} MiB; check that this is the right file", printable(path),
                     largest >> 20U);
  }
  XmlFile file;
  file.path_ = path;
  file.text_ = with_line_feeds(ECOS_TRY(ecos::at(printable(path), plain_text(bytes))));
  if (const std::size_t nul = file.text_.find('\0'); nul != std::string::npos) {
    return bad_input("{}: this is not text; save the file as UTF-8", file.place_at(static_cast<std::ptrdiff_t>(nul)));
  }
  const pugi::xml_parse_result parsed =
      file.document_->load_buffer(file.text_.data(), file.text_.size(), job_files::xml_options, pugi::encoding_utf8);
  ECOS_TRY(file.check_depth());
  if (parsed.status != pugi::status_ok) return file.syntax_error(parsed);
  ECOS_TRY(file.check_root(root));
  ECOS_TRY(file.check_entities());
  return file;
}

Result<XmlFile> XmlFile::load(const std::string& path, std::string_view root) {
  return parse(ECOS_TRY(as_input(read_file(path, largest))), path, root);
}

Result<std::string> XmlFile::required(pugi::xml_node node, const char* attribute) const {
  std::string value = xml_attribute(node, attribute);
  if (value.empty()) return refuse(node, "has no {0}; add {0}=\"...\"", attribute);
  return value;
}

std::size_t XmlFile::line_at(std::ptrdiff_t offset) const {
  if (line_starts_.empty()) {
    line_starts_.push_back(0);
    for (std::size_t end = text_.find('\n'); end < text_.size() - 1; end = text_.find('\n', end + 1)) {
      line_starts_.push_back(static_cast<std::ptrdiff_t>(end) + 1);
    }
  }
  return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

std::string XmlFile::place_at(std::ptrdiff_t offset) const {
  return fmt::format("{}:{}", printable(path_), line_at(offset));
}

tl::unexpected<Error> XmlFile::refusal(pugi::xml_node node, std::string_view message) const {
  return bad_input("{}: {}: {}", place(node), job_files::tag_of(node.name()), message);
}

tl::unexpected<Error> XmlFile::syntax_error(const pugi::xml_parse_result& parsed) const {
  const std::string where = place_at(parsed.offset);
  if (parsed.status != pugi::status_end_element_mismatch) {
    return bad_input("{}: not well-formed XML ({}); correct the markup here", where, lower_case(parsed.description()));
  }
  const std::string_view text = text_;
  const auto offset = std::min(static_cast<std::size_t>(parsed.offset), text.size());
  const bool end_tag = text.substr(0, offset).ends_with("</");
  pugi::xml_document scratch;
  const pugi::xml_node open = job_files::open_element(scratch, end_tag ? text.substr(0, offset - 2) : text);
  if (open.empty()) return bad_input("{}: mismatched tag: no element is open here; remove the end tag", where);
  const std::string opened = fmt::format("{} of line {}", job_files::tag_of(open.name()), line(open));
  if (!end_tag) return bad_input("{}: the file ends before {} is closed; check that it is complete", where, opened);
  const std::string_view found = text.substr(offset - 1, text.find_first_of("> \t\n", offset) - offset + 1);
  return bad_input("{}: mismatched tag: {} does not close {}; make the two names agree", where,
                   job_files::tag_of(found), opened);
}

Result<> XmlFile::check_depth() const {
  job_files::DepthCheck check;
  if (!document_->traverse(check)) {
    return refuse(check.too_deep, "nested deeper than the limit of {} elements; check that this is the right file",
                  deepest);
  }
  return {};
}

Result<> XmlFile::check_root(std::string_view root_name) const {
  for (pugi::xml_node next = root().next_sibling(); !next.empty(); next = next.next_sibling()) {
    if (next.type() == pugi::node_element) return refuse(next, "a second outermost element; give it a file of its own");
  }
  if (!root_name.empty() && root_name != root().name()) {
    return refuse(root(), "the outermost element must be <{}>; check that this is the right file", root_name);
  }
  return {};
}

// pugixml leaves a declared entity's reference in the text, where it would pass for the value.
Result<> XmlFile::check_entities() const {
  const auto doctype = document_->find_child([](pugi::xml_node node) { return node.type() == pugi::node_doctype; });
  if (doctype.empty()) return {};
  constexpr std::array<std::string_view, 6> built_in{"&#", "&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
  const std::string_view text = text_;
  std::size_t mark = text.find('&', static_cast<std::size_t>(root().offset_debug()));
  for (; mark != std::string_view::npos; mark = text.find('&', mark + 1)) {
    const std::string_view rest = text.substr(mark, 256);
    const std::size_t end = rest.find_first_of("; \t\n<&", 1);
    if (end == std::string_view::npos || rest[end] != ';') continue;
    if (std::ranges::any_of(built_in, [&](std::string_view name) { return rest.starts_with(name); })) continue;
    return bad_input("{}: {} is an entity, and entities are never expanded; write its text here",
                     place_at(static_cast<std::ptrdiff_t>(mark)), quote(rest.substr(0, end + 1)));
  }
  return {};
}

std::string xml_text(pugi::xml_node node) {
  std::string text;
  for (const pugi::xml_node child : node) {
    if (child.type() == pugi::node_pcdata || child.type() == pugi::node_cdata) text += child.value();
  }
  return std::string(trim(text));
}

std::string xml_attribute(pugi::xml_node node, const char* name) {
  return std::string(trim(node.attribute(name).value()));
}

}  // namespace ecos::broker
