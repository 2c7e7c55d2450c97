#pragma once

#include "ecos/reports/sums/rows.hpp"

// The forms that a report takes.
namespace ecos::reports {

Result<> print_table(const Records& records, const Layout& layout);
/// With `idle_in_rows`, those rows are among the jobs'.
Result<> print_csv(const Records& records, const Layout& layout, bool idle_in_rows);
Result<> print_json_rows(const Records& records, const Layout& layout, bool idle_in_rows);
/// One file that needs no other.
Result<std::string> make_html(const Records& records, const Layout& layout, const Selection& selection);

/// In sentences: what the figures leave out, and what they rest on.
std::vector<std::string> describe_gaps(const Totals& totals, const Layout& layout, const TimeZone& zone);
std::vector<std::string> describe_basis(const Totals& totals, const Layout& layout);

}  // namespace ecos::reports
