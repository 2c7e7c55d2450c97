#include "ecos/config/daemon_config.hpp"
#include "ecos/ecosd/metrics/catalogue.hpp"
#include "ecos/files/files.hpp"
#include "support.hpp"

namespace ecos {
namespace {

/// The rows of a page's tables whose first cell is code.
std::vector<std::string> rows_of(const std::string& page) {
  const std::string text = read_file(ECOS_SOURCE_DIR "/docs/reference/" + page, 1U << 20U).value_or("");
  std::vector<std::string> rows;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("| `")) rows.emplace_back(line);
  }
  return rows;
}

/// An unknown key makes the reader list the known ones, and a value in place of a mapping makes it say so.
void find_keys(const std::string& before, const std::string& after, const std::string& prefix,
               std::vector<std::string>& keys) {
  const std::string error = error_of(parse_daemon_config(before + "no_such_key_at_all: 1" + after, ""));
  const std::size_t list = error.find("unknown key; use ");
  if (list == std::string::npos) {
    find_keys(before + "NAME: {", "}" + after, prefix + "NAME.", keys);
    return;
  }
  const std::string names = error.substr(list + 17, error.find('\n', list) - list - 17);
  for (const std::string_view name : words(names, ", ")) {
    if (name == "or") continue;
    if (error_of(parse_daemon_config(fmt::format("{}{}: 1{}", before, name, after), "")).find("takes keys") ==
        std::string::npos) {
      keys.push_back(prefix + std::string(name));
    } else {
      find_keys(fmt::format("{}{}: {{", before, name), "}" + after, fmt::format("{}{}.", prefix, name), keys);
    }
  }
}

TEST(References, TheConfigPageListsEveryKey) {
  std::vector<std::string> keys;
  find_keys("{", "}", "", keys);
  std::vector<std::string> documented;
  for (const std::string& row : rows_of("configuration.md")) documented.emplace_back(split(row, '`').at(1));
  EXPECT_EQ(documented, keys);
}

TEST(References, TheMetricsPageEqualsTheCatalogue) {
  std::vector<std::string> rows;
  for (const MetricDefinition& metric : metric_catalogue())
    rows.push_back(fmt::format("| `{}` | {} | {} |", metric.name, metric.labels, metric.help));
  EXPECT_EQ(rows_of("metrics.md"), rows);
}

}  // namespace
}  // namespace ecos
