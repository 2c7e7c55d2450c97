#include "ecos/broker/running/advice.hpp"

#include <algorithm>

namespace ecos::broker {
namespace {

/// A move has risks, and all figures are estimates, so it must be better by this much.
constexpr double least_gain = 0.1;

/// The weighted geometric mean of the criteria, as in the ranking. Nothing if one with a weight is unknown.
std::optional<double> cost_of(const Prospect& prospect, const criteria::Objective& objective) {
  if (objective.energy.weight > 0 && !prospect.energy) return std::nullopt;
  const auto term = [](const criteria::Criterion& criterion, double value) {
    return criterion.weight * std::log(std::max(value, 1e-9));
  };
  const double sum = term(objective.time, prospect.time().count()) +
                     term(objective.energy, prospect.energy.value_or(Energy()).si()) +
                     term(objective.core_hours, prospect.core_hours);
  return std::exp(sum / (objective.time.weight + objective.energy.weight + objective.core_hours.weight));
}

bool keeps_limits(const Prospect& prospect, const criteria::Objective& objective) {
  const auto within = [](const criteria::Criterion& criterion, double value) {
    return value <= criterion.limit.value_or(value);
  };
  return within(objective.time, prospect.time().count()) && within(objective.core_hours, prospect.core_hours) &&
         within(objective.energy, prospect.energy.value_or(Energy()).si());
}

std::string place_of(const Prospect& prospect) { return printable(prospect.site + '/' + prospect.node_type); }

/// Finds the job's prospects on other nodes.
class MoveFinder {
 public:
  MoveFinder(const ObservedJob& job, Knowledge& knowledge, const ChoiceOptions& choice, Advice& advice)
      : job_(job),
        pace_(*job.pace),
        knowledge_(knowledge),
        choice_(choice),
        advice_(advice),
        application_(choice.application.value_or(job.application)) {}

  Result<> add_moves_to(const SiteState& site) {
    const double scale = ECOS_TRY(own_scale());
    std::map<std::string, Seconds> wholes;
    const auto rest_of_its_work = [&](criteria::Estimates& estimates) {
      estimates.recorded = [&, known = estimates.recorded](const criteria::Request& request) {
        criteria::Recorded recorded = known(request);
        if (recorded.run) *recorded.run *= scale;
        if (is_own(site, request.type.name)) recorded.run = pace_.whole;
        if (!recorded.run) return recorded;
        wholes[request.type.name] = *recorded.run;
        recorded.run = run_on(*recorded.run);
        return recorded;
      };
    };
    const JobTask& task = job_.again->tasks.front();
    criteria::Task request = task.request;
    request.input_bytes = &site == job_.site ? 0 : choice_.input_bytes.value_or(job_.bytes);
    for (const criteria::Allocation& row :
         ECOS_TRY(knowledge_.rank(task, request, application_, {&site, rest_of_its_work})).allocations) {
      const criteria::Placement& placement = row.placements.front();
      const bool own = is_own(site, placement.node_type);
      if (!wholes.contains(placement.node_type)) advice_.unmeasured.push_back(row.plan);
      // Starting anew on the same nodes only helps by the new time limit.
      if (!wholes.contains(placement.node_type) || (own && advice_.finishes != false)) continue;
      const Seconds whole = wholes[placement.node_type];
      const Seconds run = run_on(whole);
      if (run > job_.details.limit.value_or(run)) continue;
      auto energy = row.energy ? std::optional(row.energy->energy) : std::nullopt;
      if (own && job_.power) energy = job_.energy_in(run);
      advice_.moves.push_back({site.site.name, placement.node_type, row.wait.median, row.transfer,
                               run - whole * (1 - pace_.progress), run, energy,
                               static_cast<double>(placement.charged) * run.count() / 3600});
    }
    return {};
  }

 private:
  bool is_own(const SiteState& site, const std::string& type) const {
    return &site == job_.site && job_.type != nullptr && type == job_.type->name;
  }

  /// Without a checkpoint, all of the work is done again.
  Seconds run_on(Seconds whole) const {
    return job_.checkpoint ? whole * (1 - pace_.progress) + job_.checkpoint->cost : whole;
  }

  /// This job's work over that of the application's earlier runs, where the history knows its own nodes.
  Result<double> own_scale() {
    if (job_.type == nullptr) return 1;
    const Knowledge::RunsByType& runs = *ECOS_TRY(knowledge_.runs_by_type(application_));
    const auto own = runs.find({job_.site->site.name, job_.type->name});
    if (own == runs.end()) return 1;
    const auto usual =
        summarise_runs(own->second, {job_.site->site, *job_.type, std::ssize(job_.details.nodes), job_.details.cpus})
            .run;
    return usual ? pace_.whole / *usual : 1;
  }

  const ObservedJob& job_;
  Pace pace_;
  Knowledge& knowledge_;
  const ChoiceOptions& choice_;
  Advice& advice_;
  std::string application_;
};

}  // namespace

void weigh_moves(Advice& advice, double progress, const criteria::Objective& objective) {
  std::erase_if(advice.moves, [&](const Prospect& move) { return !keeps_limits(move, objective); });
  std::ranges::stable_sort(advice.moves, {}, [&](const Prospect& move) {
    return std::pair(cost_of(move, objective).value_or(INFINITY), move.time());
  });
  const auto say = [&](Counsel counsel, std::string reason) {
    advice.counsel = counsel;
    advice.reason = std::move(reason);
  };
  const bool doomed = advice.finishes == false;
  const auto staying = cost_of(*advice.staying, objective);
  const auto moving = advice.moves.empty() ? std::nullopt : cost_of(advice.moves.front(), objective);
  if (progress >= nearly_done && !doomed) {
    say(Counsel::stay, "it is nearly done");
  } else if (advice.moves.empty() && !advice.unmeasured.empty()) {
    say(Counsel::unknown,
        fmt::format("the history has no run of it at this size on {}", printable(alternatives(advice.unmeasured))));
  } else if (advice.moves.empty()) {
    say(Counsel::stay,
        doomed ? "no other nodes would finish it inside its time limit either; ask for the limit to be raised"
               : "no other nodes can run it inside its limits");
  } else if (doomed || !keeps_limits(*advice.staying, objective)) {
    say(Counsel::move, fmt::format("it would not finish inside {} here, and would on {}",
                                   doomed ? "its time limit" : "your limits", place_of(advice.moves.front())));
  } else if (!staying || !moving) {
    say(Counsel::unknown, staying ? "its energy on other nodes is unknown" : "its power is not measured");
  } else if (const double gain = 1 - *moving / *staying; gain >= least_gain) {
    say(Counsel::move,
        fmt::format("{} is {} better by your criteria", place_of(advice.moves.front()), show_percent(gain, 0)));
  } else {
    say(Counsel::stay,
        fmt::format("the best move, to {}, is {} {} by your criteria", place_of(advice.moves.front()),
                    show_percent(std::abs(gain), 0), gain > 0 ? "better, which is too little," : "worse"));
  }
}

Result<Advice> advise_on(const ObservedJob& job, Knowledge& knowledge, const ChoiceOptions& choice, bool awaited) {
  if (!job.pace) return Advice{.reason = job.pace.error().message};
  const Seconds remaining = job.pace->remaining();
  Advice advice{.finishes = !job.details.limit || job.details.elapsed + remaining <= *job.details.limit,
                .staying = Prospect{.site = job.site->site.name,
                                    .node_type = job.type != nullptr ? job.type->name : job.details.partition,
                                    .run = remaining,
                                    .energy = job.energy_in(remaining),
                                    .core_hours = static_cast<double>(job.details.cpus) * remaining.count() / 3600}};
  advice.awaited = awaited;
  if (!job.again) {
    advice.reason = job.again.error().message;
    return advice;
  }
  MoveFinder finder(job, knowledge, choice, advice);
  const bool may_leave = !awaited && (!job.checkpoint || job.checkpoint->copies);
  for (const SiteState& site : knowledge.states()) {
    if (&site == job.site || (may_leave && site.site.unavailable.empty())) ECOS_TRY(finder.add_moves_to(site));
  }
  weigh_moves(advice, job.pace->progress, choice.applied_to({}).objective);
  return advice;
}

}  // namespace ecos::broker
