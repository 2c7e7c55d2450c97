#include "ecos/broker/plan/expression.hpp"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ecos/base/parse.hpp"

namespace ecos::broker {

namespace {

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

/// The longest of the names that stands as a word at the start of `text`.
const std::string* name_at(std::string_view text, const std::vector<std::string>& names) {
  const std::string* best = nullptr;
  for (const std::string& name : names) {
    const bool whole = text.starts_with(name) && (text.size() == name.size() || !is_in_word(text[name.size()]));
    if (whole && !name.empty() && (best == nullptr || name.size() > best->size())) best = &name;
  }
  return best;
}

}  // namespace

struct Expression::Formula {
  mu::Parser parser;
  std::map<std::string, double> values;
};

Result<Expression> Expression::parse(std::string_view text, const std::vector<std::string>& known) {
  if (text.size() > longest) return bad_input("it is longer than {} characters; simplify it", longest);
  const auto refuse = [&](std::string_view cause) {
    return bad_input(
        "the formula {} cannot be read: {}; use numbers, {}, + - * / **, brackets and functions such as max",
        quote(trim(text)), cause, known.size() <= 8 ? printable(join(known, ", ")) : "the kernels' names");
  };
  Expression expression;
  Formula& formula = *(expression.formula_ = std::make_shared<Formula>());
  // The parser gets names of its own kind.
  std::map<std::string, std::string> written_as;
  std::string plain;
  const std::string spaced = replace_all(replace_all(std::string(text), no_break_space, " "), "**", "^");
  try {
    for (std::size_t i = 0; i < spaced.size();) {
      const std::string* name =
          i > 0 && is_in_word(spaced[i - 1]) ? nullptr : name_at(std::string_view(spaced).substr(i), known);
      if (name == nullptr) {
        plain += spaced[i++];
        continue;
      }
      const std::string own = fmt::format("_{}", name - known.data());
      written_as[own] = *name;
      expression.names_.insert(*name);
      formula.parser.DefineVar(own, &formula.values[*name]);
      plain += own;
      i += name->size();
    }
    if (plain.find('=') != std::string::npos) return refuse("it has an = sign");
    formula.parser.SetExpr(plain);
    formula.parser.Eval();
  } catch (const mu::ParserError& error) {
    const std::string token(trim(error.GetToken()));
    if (error.GetCode() == mu::ecUNASSIGNABLE_TOKEN) return refuse(quote(token) + " is unknown");
    if (written_as.contains(token)) return refuse(quote(written_as[token]) + " needs an operator before it");
    return refuse(printable(error.GetMsg().substr(0, error.GetMsg().find(" at "))));
  }
  if (formula.parser.GetNumResults() != 1)
    return refuse("it has a comma outside a function, and decimals take a point");
  return expression;
}

double Expression::value(const std::function<double(const std::string&)>& value_of) const {
  for (auto& [name, variable] : formula_->values) variable = value_of(name);
  return formula_->parser.Eval();
}

Result<std::vector<std::int64_t>> core_counts(std::string_view number, std::int64_t low, std::int64_t high,
                                              std::int64_t most_cores) {
  constexpr std::int64_t most_values = 1'000'000;
  if (low > high) return bad_input("min lies above max; swap them");
  if (high > most_values) return bad_input("max may be at most {}", most_values);
  const std::string_view text = trim(number);
  const Expression formula = ECOS_TRY(Expression::parse(text.empty() || lower_case(text) == "n/a" ? "x" : text, {"x"}));
  const auto at_x = [&](std::int64_t x) {
    return formula.value([x](const std::string&) { return static_cast<double>(x); });
  };
  const auto values = [&](std::int64_t first, double least, double most) {
    std::set<std::int64_t> found;
    for (std::int64_t x = first; x <= high; ++x) {
      const double cores = at_x(x);
      if (cores >= least && cores <= most && cores == std::floor(cores)) found.insert(std::llround(cores));
    }
    return std::vector(found.begin(), found.end());
  };
  if (auto within = values(0, std::max<double>(low, 1), high); !within.empty() && !formula.names().empty()) {
    const bool both_are_values = within.front() == low && within.back() == high;
    if (at_x(high) > (both_are_values ? 4.0 * most_cores : 1e9)) return within;
  }
  auto counts = values(low, 1, 1e9);
  if (counts.empty()) return bad_input("{} gives no whole number of cores from {} to {}", quote(text), low, high);
  return counts;
}

}  // namespace ecos::broker
