#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <string>

#include "ecos/base/result.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): the name is zlib's.

namespace ecos::broker {

/// A log of any length, plain or gzipped, that is read once and in little memory.
class Dump : public std::streambuf {
 public:
  /// "-" is standard input. The limit is on the unpacked bytes.
  static Result<std::unique_ptr<Dump>> open(const std::string& path, std::size_t limit = SIZE_MAX);
  Dump(std::string name, std::string text);

  /// For messages.
  const std::string& name() const { return name_; }
  /// Its start, until reading begins.
  std::string_view head() const { return block_; }
  /// False at the end. The line has no line end.
  bool read_line(std::string& line);
  std::size_t line_number() const { return line_number_; }
  /// Fails if the end was not the file's.
  Result<> outcome() const { return outcome_; }

 protected:
  int_type underflow() override;

 private:
  std::string read_block();
  void check_size(std::size_t size);

  std::string name_;
  std::shared_ptr<gzFile_s> file_;
  std::size_t limit_ = SIZE_MAX;
  std::size_t size_ = 0;
  std::string block_;
  std::size_t line_number_ = 0;
  Result<> outcome_;
};

}  // namespace ecos::broker
