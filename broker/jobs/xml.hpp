#pragma once

#include <pugixml.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/result.hpp"

namespace ecos::broker {

/// A user's XML file. Nothing that a DOCTYPE names is read or expanded.
class XmlFile {
 public:
  static constexpr std::size_t largest = 16U << 20U;
  static constexpr int deepest = 64;

  /// Takes the bytes as they were saved. `root` is the name that the outermost element must have; empty allows any.
  static Result<XmlFile> parse(std::string_view bytes, const std::string& path, std::string_view root = {});
  static Result<XmlFile> load(const std::string& path, std::string_view root = {});

  pugi::xml_node root() const { return document_->document_element(); }
  /// The first call indexes the file's lines.
  std::size_t line(pugi::xml_node node) const { return line_at(node.offset_debug()); }
  /// "job.xml:12".
  std::string place(pugi::xml_node node) const { return place_at(node.offset_debug()); }

  /// An error that names the element and its place.
  template <class... Args>
  tl::unexpected<Error> refuse(pugi::xml_node node, fmt::format_string<Args...> format, Args&&... args) const {
    return refusal(node, fmt::format(format, std::forward<Args>(args)...));
  }
  /// Puts the element and its place in front of a failed result's message.
  template <class T>
  Result<T> at(pugi::xml_node node, Result<T> result) const {
    if (!result) return refusal(node, result.error().message);
    return result;
  }
  /// An attribute that must be there and not be empty.
  Result<std::string> required(pugi::xml_node node, const char* attribute) const;

 private:
  XmlFile() = default;

  std::size_t line_at(std::ptrdiff_t offset) const;
  std::string place_at(std::ptrdiff_t offset) const;
  tl::unexpected<Error> refusal(pugi::xml_node node, std::string_view message) const;
  tl::unexpected<Error> syntax_error(const pugi::xml_parse_result& parsed) const;
  Result<> check_depth() const;
  Result<> check_root(std::string_view root_name) const;
  Result<> check_entities() const;

  std::string path_;
  std::string text_;
  std::unique_ptr<pugi::xml_document> document_ = std::make_unique<pugi::xml_document>();
  mutable std::vector<std::ptrdiff_t> line_starts_;
};

/// An element's own text, without padding and comments. Empty for a missing element.
std::string xml_text(pugi::xml_node node);
/// Without padding. Empty for a missing attribute.
std::string xml_attribute(pugi::xml_node node, const char* name);

}  // namespace ecos::broker
