#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ecos/base/result.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace ecos {

struct SqlBlob {
  std::string_view bytes;
};

using SqlValue = std::variant<std::nullptr_t, std::int64_t, double, std::string, SqlBlob>;

class SqlRow {
 public:
  explicit SqlRow(sqlite3_stmt* statement) : statement_(statement) {}

  /// They last as long as the row.
  std::string_view bytes(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }
  std::int64_t integer(int column) const;
  std::optional<double> number(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// An SQLite file, for one thread. Values only ever reach it as bound parameters.
class Sqlite {
 public:
  static Result<Sqlite> open(const std::string& path, bool create);

  /// Runs one statement, and returns how many rows it changed.
  Result<int> run(const std::string& sql, const std::vector<SqlValue>& values = {},
                  const std::function<void(const SqlRow&)>& each = {}) const;
  /// All or nothing, also across a crash.
  Result<> transaction(const std::function<Result<>()>& work) const;

 private:
  struct Connection;

  std::shared_ptr<Connection> connection_;
};

}  // namespace ecos
