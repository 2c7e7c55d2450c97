#pragma once

#include <memory>

#include "ecos/sqlite/sqlite.hpp"

namespace ecos::broker {

/// Opens a history, and gives an empty file its tables. It may throw as SQLiteCpp does.
Result<std::shared_ptr<SQLite::Database>> open_history_file(const std::string& path);

}  // namespace ecos::broker
