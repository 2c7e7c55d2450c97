#pragma once

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include "ecos/base/text.hpp"

namespace ecos {

/// Runs work that yields a Result, and turns what SQLiteCpp throws into an error of that file's.
template <class Work>
auto with_database(const std::string& path, const Work& work) -> decltype(work()) {
  constexpr int not_a_database = 26;
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    if (error.getErrorCode() == not_a_database)
      return bad_input("{}: not a database; name another file with --db", printable(path));
    return fail("{}: {}", printable(path), error.what());
  }
}

/// Readies a statement for another run, with these values.
template <class... Values>
SQLite::Statement& bound(SQLite::Statement& statement, const Values&... values) {
  statement.tryReset();
  SQLite::bind(statement, values...);
  return statement;
}

}  // namespace ecos
