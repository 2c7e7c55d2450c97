#include "ecos/broker-criteria/search.hpp"

#include <map>
#include <numeric>

#include "ecos/broker-criteria/frontier.hpp"

// A job starts when its last kernel can, and its energy comes from one kind of source. With the start and the kind
// fixed, the kernels' loads just add up, and their frontier bounds the score of any partial placement. So the search
// goes through the starts and kinds, the most promising first.
namespace ecos::criteria {
namespace {

constexpr double tie_weight = 1e-8;
/// Kernels that compete for too few nodes make this a packing problem. The search then stops after this many options.
constexpr std::int64_t most_steps = 3'000'000;
constexpr double largest_gap = 1e-6;

enum class Kind : std::uint8_t { recorded, summed, constant };

struct Pass {
  Kind kind = Kind::constant;
  Seconds delay{};
  Merit bound;
};

class Search {
 public:
  Search(const Problem& problem, std::span<const Slot> slots)
      : problem_(problem), slots_(slots), order_(slots.size()), chosen_(slots.size()), levels_(slots.size() + 1) {
    // Large kernels first: they decide the most, and are the hardest to fit.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {},
                             [&](std::size_t i) { return std::pair(slots[i].group, -slots[i].options.front().cores); });
  }

  Result<Found> run() {
    if (slots_.size() == 1) {
      for (const Option& option : slots_.front().options) {
        chosen_.front() = &option;
        consider();
      }
    } else if (std::ranges::all_of(slots_, [](const Slot& slot) { return slot.options.size() == 1; })) {
      for (std::size_t i = 0; i < slots_.size(); ++i) chosen_[i] = slots_[i].options.data();
      consider();
    } else {
      for (const Pass& pass : passes()) explore(pass);
    }
    if (best_) return Found{best_chosen_, best_costs_, !unexplored_ || !improves(*unexplored_, largest_gap)};
    if (unexplored_) return fail("no way to fit its kernels together was found in {} steps", most_steps);
    return fail("{}", reason_.empty() ? "no site has room for all kernels of a group" : reason_);
  }

 private:
  /// The options of the kernel at one depth, and the frontier of it and all later ones.
  struct Level {
    std::vector<const Option*> options;
    /// With the rest of its group on that site.
    std::map<const Site*, Frontier> by_site;
    Frontier anywhere;
  };

  static bool suits(const Option& option, const Pass& pass) {
    const bool known = pass.kind == Kind::recorded ? option.recorded() : option.draw.has_value();
    return option.delay() <= pass.delay && (known || pass.kind == Kind::constant);
  }
  static Load load_of(const Option& option, const Pass& pass) {
    return {pass.kind == Kind::constant ? 0 : option.draw->energy.si(), static_cast<double>(option.charged)};
  }
  bool continues_group(std::size_t depth) const {
    return depth > 0 && depth < order_.size() && slots_[order_[depth]].group == slots_[order_[depth - 1]].group;
  }
  bool improves(Merit merit, double by = 1e-13) const {
    return !best_ || Merit{merit.unknown, merit.score + by} < *best_;
  }

  Costs costs_of(Load load, const Pass& pass) const {
    const Plan& plan = problem_.plan();
    const double time = problem_.busy().count();
    Costs costs;
    if (time > 0) costs = {pass.delay.count() + time, load.power * time, load.cores * time / 3600};
    if (pass.kind == Kind::constant)
      costs.energy = plan.energy > Energy() ? std::optional(plan.energy.si()) : std::nullopt;
    return costs;
  }
  Merit bound_of(Load load, const Pass& pass) const {
    return merit_of(costs_of(load, pass), problem_.objective(), tie_weight);
  }

  std::vector<Pass> passes() const {
    std::vector<std::pair<const Option*, std::size_t>> by_delay;
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      for (const Option& option : slots_[slot].options) by_delay.emplace_back(&option, slot);
    }
    std::ranges::sort(by_delay, {}, [](const auto& each) { return each.first->delay(); });
    const Plan& plan = problem_.plan();
    std::vector<Pass> passes;
    add_passes(Kind::constant, by_delay, passes);
    if (plan.time > Seconds(0)) add_passes(plan.energy > Energy() ? Kind::recorded : Kind::summed, by_delay, passes);
    std::ranges::stable_sort(passes, [](const Pass& a, const Pass& b) { return a.bound < b.bound; });
    return passes;
  }

  /// One for each start at which every kernel has an option, unless it holds nothing that another kind does not.
  void add_passes(Kind kind, std::span<const std::pair<const Option*, std::size_t>> by_delay,
                  std::vector<Pass>& passes) const {
    std::vector<std::optional<Load>> least(slots_.size());
    bool needed = kind != Kind::constant || problem_.plan().time <= Seconds(0);
    for (std::size_t i = 0; i < by_delay.size(); ++i) {
      const auto [option, slot] = by_delay[i];
      const Pass pass{kind, option->delay()};
      if (suits(*option, pass)) {
        const Load load = load_of(*option, pass);
        const Load before = least[slot].value_or(load);
        least[slot] = Load{std::min(before.power, load.power), std::min(before.cores, load.cores)};
        needed = needed || (problem_.plan().energy > Energy() ? !option->recorded() : !option->draw);
      }
      const bool last_of_start = i + 1 == by_delay.size() || by_delay[i + 1].first->delay() != pass.delay;
      if (!needed || !last_of_start || std::ranges::count(least, std::optional<Load>()) > 0) continue;
      Load sum;
      for (const std::optional<Load>& load : least) sum = sum + *load;
      passes.push_back({kind, pass.delay, bound_of(sum, pass)});
    }
  }

  void explore(const Pass& pass) {
    if (!improves(pass.bound)) return;
    if (steps_ > most_steps) {
      unexplored_ = std::min(unexplored_.value_or(pass.bound), pass.bound);
      return;
    }
    levels_.back().anywhere = {Load{}};
    for (std::size_t depth = order_.size(); depth-- > 0;) prepare(depth, pass);
    descend(0, {}, pass);
  }

  void prepare(std::size_t depth, const Pass& pass) {
    Level& level = levels_[depth] = {};
    std::map<const Site*, std::vector<Load>> loads;
    for (const Option& option : slots_[order_[depth]].options) {
      ++steps_;
      if (!suits(option, pass) || !accept(problem_.check_downtimes(option, pass.delay))) continue;
      level.options.push_back(&option);
      loads[option.site].push_back(load_of(option, pass));
    }
    for (auto& [site, own] : loads) {
      const Frontier& sum = level.by_site[site] = sum_of(frontier_of(std::move(own)), rest_after(depth, site));
      level.anywhere.insert(level.anywhere.end(), sum.begin(), sum.end());
    }
    level.anywhere = frontier_of(std::move(level.anywhere));
  }

  const Frontier& rest_after(std::size_t depth, const Site* site) {
    Level& next = levels_[depth + 1];
    return continues_group(depth + 1) ? next.by_site[site] : next.anywhere;
  }

  /// Whether the option has room beside those chosen so far.
  bool has_room(std::size_t depth, const Option& option, const Pass& pass) {
    std::int64_t nodes = option.nodes;
    double power = load_of(option, pass).power;
    for (std::size_t i = 0; i < depth; ++i) {
      const Option& other = *chosen_[order_[i]];
      if (other.type == option.type) nodes += other.nodes;
      if (other.site == option.site) power += load_of(other, pass).power;
    }
    const bool fits = nodes <= option.type->nodes || (option.accepted && nodes == option.nodes);
    const bool cool = watts(power) <= option.site->power_limit.value_or(watts(power));
    if (reason_.empty() && !fits)
      reason_ = fmt::format("it does not fit: {} has too few nodes for its kernels together", place_of(option));
    if (reason_.empty() && !cool)
      reason_ = fmt::format("it would draw more than the power limit on {}", place_of(option));
    return fits && cool;
  }

  void descend(std::size_t depth, Load so_far, const Pass& pass) {
    if (depth == order_.size()) {
      consider();
      return;
    }
    std::vector<std::pair<Merit, const Option*>> branches;
    for (const Option* option : levels_[depth].options) {
      ++steps_;
      if (continues_group(depth) && option->site != chosen_[order_[depth - 1]]->site) continue;
      const Frontier& rest = rest_after(depth, option->site);
      if (rest.empty()) continue;
      const Load load = so_far + load_of(*option, pass);
      Merit bound = bound_of(load + rest.front(), pass);
      for (const Load& more : std::span(rest).subspan(1)) bound = std::min(bound, bound_of(load + more, pass));
      steps_ += std::ssize(rest) - 1;
      if (!improves(bound) || !has_room(depth, *option, pass)) continue;
      if (within_limits(load + Load{rest.front().power, rest.back().cores}, pass)) branches.emplace_back(bound, option);
    }
    std::ranges::stable_sort(branches, [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [bound, option] : branches) {
      if (!improves(bound)) return;
      if (steps_ > most_steps) {
        unexplored_ = std::min(unexplored_.value_or(bound), bound);
        return;
      }
      chosen_[order_[depth]] = option;
      descend(depth + 1, so_far + load_of(*option, pass), pass);
    }
  }

  bool within_limits(Load least, const Pass& pass) {
    // The sums of a bound are rounded otherwise than those of a placement.
    constexpr double slack = 1 - 1e-12;
    return accept(problem_.check_limits(costs_of({least.power * slack, least.cores * slack}, pass)));
  }

  void consider() {
    steps_ += std::ssize(chosen_) * 4;
    const Result<Costs> costs = problem_.costs(chosen_);
    if (!costs) {
      reason_ = costs.error().message;
      return;
    }
    const Merit merit = merit_of(*costs, problem_.objective(), tie_weight);
    if (!improves(merit)) return;
    best_ = merit;
    best_chosen_ = chosen_;
    best_costs_ = *costs;
  }

  bool accept(const Result<>& check) {
    if (!check && reason_.empty()) reason_ = check.error().message;
    // Wording a refusal takes as long as many steps.
    if (!check) steps_ += 4;
    return check.has_value();
  }

  const Problem& problem_;
  std::span<const Slot> slots_;
  std::vector<std::size_t> order_;
  std::vector<const Option*> chosen_;
  std::vector<Level> levels_;
  std::int64_t steps_ = 0;
  std::optional<Merit> best_;
  std::vector<const Option*> best_chosen_;
  Costs best_costs_;
  /// The best bound of what the search had no steps left for.
  std::optional<Merit> unexplored_;
  std::string reason_;
};

}  // namespace

Result<Found> search(const Problem& problem, std::span<const Slot> slots) { return Search(problem, slots).run(); }

}  // namespace ecos::criteria
