// "Did ECOS slow my job?", in sentences.
#include <algorithm>
#include <map>
#include <set>

#include "ecos/base/json.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"
#include "ecos/reports/records/sources.hpp"

namespace ecos::reports {
namespace {

constexpr std::size_t most_explained_jobs = 20;
/// A saving below this share is called none, and a node this much slower than the mean is named.
constexpr double least_told_share = 0.005;

class Explanation {
 public:
  Explanation(const WholeJob& job, const TimeZone& zone) : job_(job), first_(job.records.front()), zone_(zone) {
    for (const JobRecord& record : job.records) sum_.add(record);
    introduce();
    if (sum_.touched) {
      tell_of_cost();
      tell_of_limits();
      tell_of_saving();
    } else {
      say("ECOS did not slow it, for it never limited a clock. Nothing was saved: {}.",
          all_of(&JobRecord::why_untouched));
    }
    if (sum_.would_save_share(0)) say("By the survey's estimate, control would have saved {}.", sum_.describe_survey());
    tell_of_others();
  }

  Json to_json() const {
    return {{"job", job_.id()},
            {"running", running()},
            {"touched", sum_.touched},
            {"elapsed_s", job_.elapsed},
            {"energy_j", sum_.energy},
            {"max_slowdown", first_.max_slowdown},
            {"estimated_slowdown", sum_.known_slowdown().value},
            {"estimated_saving_j", sum_.known_saving().value},
            {"power_limited_s", sum_.power_limited},
            {"held_down_s", sum_.held_down},
            {"control_group", first_.control_group},
            {"sentences", sentences_}};
  }

 private:
  template <class... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    sentences_.push_back(printable(fmt::format(format, std::forward<Args>(args)...)));
  }

  bool running() const { return first_.state == "running"; }

  /// What the records say in that field, each text once.
  std::string all_of(const auto member) const {
    std::set<std::string> texts;
    for (const JobRecord& record : job_.records) texts.insert(std::optional<std::string>(record.*member).value_or(""));
    texts.erase("");
    return texts.empty() ? "its records do not say why" : join(std::vector(texts.begin(), texts.end()), "; ");
  }

  const JobRecord& record_with_most(const auto member) const {
    return *std::ranges::max_element(job_.records, {}, member);
  }

  void introduce() {
    const std::string energy =
        sum_.energy ? fmt::format(" and used {} ({})", show(sum_.energy), sum_.describe_scope()) : "";
    const std::string place =
        running() ? first_.node : fmt::format("{} node{}", job_.nodes, job_.nodes == 1 ? "" : "s");
    say("Job {}{} {} for {} on {} from {} {}{}.", job_.id(),
        first_.name.empty() ? "" : fmt::format(" ({})", shortened(first_.name, 64)), running() ? "has run" : "ran",
        show(job_.elapsed), place, zone_.format(sum_.start), zone_.name(), energy);
    if (running() && job_.nodes > 1) say("It still runs, and this is what one of its {} nodes has seen.", job_.nodes);
    if (!running() && job_.missing > 0)
      say("Of its nodes, {} left no record, so what happened there is unknown.", job_.missing);
    if (job_.starts > 1) say("It was requeued, and this covers all {} starts.", job_.starts);
  }

  void tell_of_cost() {
    if (sum_.power_limited.count() > 0) {
      const JobRecord& most = record_with_most(&JobRecord::power_limited_s);
      say("The site's power limit of {} held its clocks down for {}{}. That overrides a job's budget, and ECOS cannot "
          "estimate what it cost.",
          show(most.power_limit_w), show(sum_.power_limited),
          most.power_limit_reason ? "; the site's reason: " + *most.power_limit_reason : "");
    }
    const Known<double> slowdown = sum_.known_slowdown();
    if (!slowdown.value) {
      if (sum_.power_limited.count() == 0) say("ECOS may have slowed it; the site's policy makes no estimate of that.");
      return;
    }
    const double share = *slowdown.value;
    say("ECOS slowed it by an estimated {}{}, or about {}; its budget was {}.",
        show_percent(share, share < 0.01 ? 2 : 1), slowdown.coverage < 1 ? " on the other nodes" : "",
        show(job_.elapsed * share / (1 + share)), show_percent(first_.max_slowdown));
    const JobRecord& worst = record_with_most(&JobRecord::estimated_slowdown);
    if (worst.estimated_slowdown > share + least_told_share)
      say("The estimate is highest on {}, at {}, and a job whose ranks wait for each other loses that much.",
          worst.node, show_percent(worst.estimated_slowdown));
  }

  void tell_of_limits() {
    double active = 0;
    double capped = 0;
    double caps = 0;
    double baselines = 0;
    Seconds from = sum_.end;
    Seconds until{};
    for (const JobRecord& record : job_.records) {
      const double seconds = record.core_capped_s.value_or(Seconds()).count();
      active += record.active_s.value_or(Seconds()).count();
      capped += seconds;
      caps += seconds * record.core_cap_hz.value_or(Frequency()).si();
      baselines += seconds * record.baseline_hz.value_or(Frequency()).si();
      if (record.capped_from_s) from = std::min(from, record.start + *record.capped_from_s);
      if (record.capped_until_s) until = std::max(until, record.start + *record.capped_until_s);
    }
    if (capped > 0 && active > 0) {
      say("It limited the cores' clock for {} of their running time, to {} on average in place of {}.",
          show_percent(capped / active, 0), show(hertz(caps / capped)), show(hertz(baselines / capped)));
    } else if (!sum_.mean_uncore_cap() && sum_.capped_share()) {
      say("It limited a clock for {} of the running time, and the cores ran at {} on average.",
          show_percent(sum_.capped_share(), 0), show(sum_.mean_clock()));
    }
    if (sum_.mean_uncore_cap()) {
      say("It limited the clock of the cache and memory controllers (the uncore) for {} of the time, to {} on average.",
          show_percent(sum_.uncore_capped_share(), 0), show(sum_.mean_uncore_cap()));
    }
    if (until < from) return;
    say("The first limit came {} after the start, at {}, and the last held until {}.", show(from - sum_.start),
        zone_.format(from, 19), zone_.format(until, 19));
    say("The main reason for a limit: {}.", all_of(&JobRecord::why_capped));
  }

  void tell_of_saving() {
    const std::optional<double> share = sum_.estimated_saving_share();
    if (first_.site_mode == "survey") {
      say("Next to nothing was saved, since the site only surveys: these were short trials.");
    } else if (share >= least_told_share) {
      say("That saved an estimated {}, or {} of its energy.", show(sum_.estimated_saving()), show_percent(share));
    } else if (share) {
      say("Next to nothing was saved. The main reason for running at full speed: {}.",
          all_of(&JobRecord::why_uncapped));
    }
  }

  void tell_of_others() {
    const Seconds least = job_.elapsed * hindrance_worth_telling;
    if (sum_.held_down > least) {
      say("Something other than ECOS, such as a thermal limit or another program, held its clock down for {} on {}. "
          "That is in no estimate here.",
          show(sum_.held_down), record_with_most(&JobRecord::held_down_s).node);
    } else if (!sum_.held_down) {
      say("Its records do not tell whether something else held its clock down.");
    } else if (sum_.uncounted > least) {
      say("For {} no counters worked, so ECOS cannot tell whether something else held its clock down then.",
          show(sum_.uncounted));
    } else if (sum_.held_down->count() > 0) {
      say("Something else held its clock down for no more than {}.", show(sum_.held_down));
    } else {
      say("ECOS saw nothing else hold its clock down.");
    }
    if (sum_.suspended.count() > 0) say("It was also suspended for {}.", show(sum_.suspended));
  }

  const WholeJob& job_;
  const JobRecord& first_;
  const TimeZone& zone_;
  RecordSum sum_;
  std::vector<std::string> sentences_;
};

}  // namespace

Result<int> explain(const Common& common, const Selection& selection, const std::optional<JobRecord>& running) {
  const TimeZone zone = zone_of(common, selection);
  // Of the jobs that have had an id, the latest.
  std::map<std::pair<std::int64_t, std::string>, std::pair<Seconds, Json>> jobs;
  std::size_t left_out = 0;
  const JobVisitor add = [&](const WholeJob& job) {
    const std::pair place(job.records.front().whole_job(), job.records.front().cluster);
    const auto known = jobs.find(place);
    const Seconds start = job.records.front().start;
    if (known == jobs.end() && jobs.size() == most_explained_jobs) {
      ++left_out;
    } else if (known == jobs.end() || start >= known->second.first) {
      jobs[place] = {start, Explanation(job, zone).to_json()};
    }
  };
  const std::string id = selection.job->to_string();
  if (running) {
    std::array records{*running};
    split_into_jobs(records, true, add);
  } else {
    const Result<Records> records = Records::open(common, selection);
    if (!records && records.error().blame == Blame::input) return tl::unexpected(records.error());
    if (records) ECOS_TRY(records->for_each_job(false, add));
    if (jobs.empty()) {
      return fail(
          "job {0} does not run on this node, and {1}\nif it runs elsewhere, ask there: srun --jobid {0} --overlap "
          "ecosctl explain {0}",
          id, records ? "no job record " + records->describe_absence() : records.error().message);
    }
  }
  Json all = Json::array();
  for (const auto& [place, latest] : jobs) {
    const Json& job = latest.second;
    all.push_back(job);
    if (!common.json)
      fmt::print("{}{}\n", all.size() > 1 ? "\n" : "", join(job["sentences"].get<std::vector<std::string>>(), "\n"));
  }
  if (common.json) print_json({{"jobs", all}, {"left_out", left_out}});
  if (left_out > 0 && !common.json) fmt::print("\n{} more tasks are left out; name one, as in {}_5.\n", left_out, id);
  if (running && running->array_job && !selection.job->task && !common.json)
    fmt::print("\nThis is one task of an array; name another, as in {}_5.\n", *running->array_job);
  return 0;
}

}  // namespace ecos::reports
