#pragma once

#include <initializer_list>
#include <string_view>

#include "ecos/broker/jobs/formats.hpp"
#include "ecos/broker/jobs/xml.hpp"

namespace ecos::broker::job_files {

using ElementNames = std::initializer_list<std::string_view>;

/// A task while its elements are read.
struct XmlTask {
  const XmlFile& xml;
  JobTask& task;
  /// What the file's references may still add, in bytes. Each one copies what it refers to.
  std::size_t& room;

  /// Names the children that an element may have once, and those that it may repeat. Others are noted as not
  /// understood.
  Result<> expect(pugi::xml_node node, ElementNames single, ElementNames repeated = {}) const;
  /// Zero for a missing element.
  Result<std::int64_t> count(pugi::xml_node node) const;
  Result<double> number(pugi::xml_node node, double least, double most) const;
  Result<Seconds> duration(pugi::xml_node node) const;
};

/// Reads a <patternTopology> or a <multiCriteriaPatternTopology>.
Result<> read_pattern(const XmlTask& in, pugi::xml_node pattern);

}  // namespace ecos::broker::job_files
