#include "ecos/broker/plan/expression.hpp"

#include <algorithm>
#include <cmath>

#include "ecos/base/parse.hpp"

namespace ecos::broker {

class Expression::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Result<std::vector<Step>> run() {
    ECOS_TRY(sum(0));
    if (!trim(rest_).empty()) return unexpected("an operator");
    return std::move(steps_);
  }

 private:
  static constexpr int deepest = 32;

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  tl::unexpected<Error> unexpected(std::string_view wanted) const {
    return bad_input("{} is expected at {}; use numbers, names, + - * / **, brackets, max and min", wanted,
                     trim(rest_).empty() ? "the end" : quote(trim(rest_)));
  }

  Result<> sum(int depth) {
    ECOS_TRY(product(depth));
    for (bool plus = take("+"); plus || take("-"); plus = take("+")) {
      ECOS_TRY(product(depth));
      steps_.push_back({plus ? '+' : '-'});
    }
    return {};
  }
  Result<> product(int depth) {
    ECOS_TRY(power(depth));
    for (bool times = take("*"); times || take("/"); times = take("*")) {
      ECOS_TRY(power(depth));
      steps_.push_back({times ? '*' : '/'});
    }
    return {};
  }
  Result<> power(int depth) {
    if (depth > deepest) return bad_input("it is nested more than {} deep; simplify it", deepest);
    ECOS_TRY(atom(depth));
    if (!take("**") && !take("^")) return {};
    ECOS_TRY(power(depth + 1));
    steps_.push_back({'^'});
    return {};
  }
  Result<> atom(int depth) {
    if (take("(")) return sum(depth + 1).and_then([&] { return close(); });
    const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
    if (word.empty()) return unexpected("a number or a name");
    rest_.remove_prefix(word.size());
    if ((word == "max" || word == "min") && take("(")) return extreme(word == "max" ? '>' : '<', depth + 1);
    const auto number = to_number(word);
    steps_.push_back(number ? Step{'0', *number} : Step{'n', 0, std::string(word)});
    return {};
  }
  Result<> extreme(char kind, int depth) {
    ECOS_TRY(sum(depth));
    while (take(",")) {
      ECOS_TRY(sum(depth));
      steps_.push_back({kind});
    }
    return close();
  }
  Result<> close() { return take(")") ? Result<>() : unexpected("a closing bracket"); }

  std::string_view rest_;
  std::vector<Step> steps_;
};

Result<Expression> Expression::parse(std::string_view text) {
  if (text.size() > longest) return bad_input("it is longer than {} characters; simplify it", longest);
  Expression expression;
  expression.steps_ = ECOS_TRY(Parser(text).run());
  return expression;
}

double Expression::value(const std::function<double(const std::string&)>& value_of) const {
  const auto apply = [](char kind, double a, double b) {
    switch (kind) {
      case '+':
        return a + b;
      case '-':
        return a - b;
      case '*':
        return a * b;
      case '/':
        return a / b;
      case '^':
        return std::pow(a, b);
      default:
        return kind == '>' ? std::max(a, b) : std::min(a, b);
    }
  };
  std::vector<double> stack;
  for (const Step& step : steps_) {
    if (step.kind == '0' || step.kind == 'n') {
      stack.push_back(step.kind == 'n' ? value_of(step.name) : step.number);
      continue;
    }
    const double right = stack.back();
    stack.pop_back();
    stack.back() = apply(step.kind, stack.back(), right);
  }
  return stack.empty() ? 0 : stack.back();
}

std::set<std::string> Expression::names() const {
  std::set<std::string> found;
  for (const Step& step : steps_) {
    if (step.kind == 'n') found.insert(step.name);
  }
  return found;
}

Result<std::vector<std::int64_t>> core_counts(std::string_view number, std::int64_t low, std::int64_t high,
                                              std::int64_t most_cores) {
  constexpr std::int64_t most_values = 1'000'000;
  if (low > high) return bad_input("min lies above max; swap them");
  if (high > most_values) return bad_input("max may be at most {}", most_values);
  const std::string_view text = trim(number);
  const Expression formula = ECOS_TRY(Expression::parse(text.empty() || lower_case(text) == "n/a" ? "x" : text));
  for (const std::string& name : formula.names()) {
    if (name != "x") return bad_input("{} is unknown; a core count may depend only on x", quote(name));
  }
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
