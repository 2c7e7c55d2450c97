#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"

namespace ecos {

template <class Kind>
std::ostream& operator<<(std::ostream& out, Quantity<Kind> value) {
  return out << value.si();
}

/// A temporary folder with files in it: `TempTree tree({{"a/b", "text"}})`.
class TempTree {
 public:
  explicit TempTree(const std::map<std::string, std::string>& files = {})
      : root_(std::filesystem::temp_directory_path() / "ecos-test-XXXXXX") {
    EXPECT_NE(::mkdtemp(root_.data()), nullptr);
    for (const auto& [name, text] : files) write(name, text);
  }
  TempTree(const TempTree&) = delete;
  TempTree& operator=(const TempTree&) = delete;
  ~TempTree() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const { return root_ + '/' + name; }
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << text;
  }

 private:
  std::string root_;
};

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

inline SteadyTime at_second(double seconds) { return after(SteadyTime(), Seconds(1000 + seconds)); }

}  // namespace ecos
