#include "ecos/ecosctl/report/groups.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"

namespace ecos::ctl {
namespace {

/// Release 0.1 began a node's record with its first step, so those of one start need not overlap.
constexpr Seconds longest_gap_in_a_start = std::chrono::days(7);
constexpr Seconds longest_wait_after_requeue = std::chrono::days(90);

std::size_t hash_of(const std::string& text) { return std::hash<std::string>()(text); }

}  // namespace

std::string Grouper::label_of(const JobRecord& record) const {
  switch (by_) {
    case Grouping::user:
      return record.user;
    case Grouping::account:
      return record.account;
    case Grouping::tag:
      return record.tag;
    case Grouping::day:
      return format_date(record.end).substr(0, 10);
    case Grouping::month:
      return format_date(record.end).substr(0, 7);
    default:
      return record.het_job && !by_component_ ? std::to_string(*record.het_job) : JobId::of(record).to_string();
  }
}

void Grouper::add(const JobRecord& record) {
  const std::string label = label_of(record);
  const std::int64_t id = by_component_ ? record.job : record.whole_job();
  std::vector<Start>& starts = starts_[hash_of(fmt::format("{}\n{}\n{}\n{}", label, record.cluster, record.uid, id))];
  auto start = std::ranges::find_if(starts, [&](const Start& each) {
    return each.restart == record.restart && each.start <= record.end && record.start <= each.end;
  });
  if (start == starts.end()) {
    const std::size_t group =
        by_ == Grouping::job ? groups_.size() : by_label_.try_emplace(label, groups_.size()).first->second;
    if (group == groups_.size()) groups_.push_back({label, record.user, record.name, record.tag});
    start = starts.insert(start, {record.restart, record.start, record.end, record.nodes, 0, hash_of(record.name),
                                  hash_of(record.node), group});
  }
  start->start = std::min(start->start, record.start);
  start->end = std::max(start->end, record.end);
  start->nodes = std::max(start->nodes, record.nodes);
  ++start->records;
  groups_[start->group].sum.add(record);
  if (keep_records_) groups_[start->group].records.push_back(record);
}

void Grouper::absorb(std::size_t into, std::size_t from) {
  if (into == from) return;
  Group other = std::exchange(groups_[from], {});
  groups_[into].sum.add(other.sum);
  std::ranges::move(other.records, std::back_inserter(groups_[into].records));
}

void Grouper::join_starts(std::vector<Start>& starts) {
  std::ranges::sort(starts, {}, &Start::start);
  std::vector<Start> joined;
  for (const Start& next : starts) {
    Start* last = joined.empty() || joined.back().restart != next.restart ? nullptr : &joined.back();
    const bool completes = last != nullptr && last->records + next.records <= last->nodes &&
                           last->nodes == next.nodes && last->name == next.name && last->node != next.node &&
                           next.start - last->end < longest_gap_in_a_start;
    if (last == nullptr || (next.start > last->end && !completes)) {
      joined.push_back(next);
      continue;
    }
    last->end = std::max(last->end, next.end);
    last->nodes = std::max(last->nodes, next.nodes);
    last->records += next.records;
    absorb(last->group, next.group);
  }
  starts = std::move(joined);
}

void Grouper::join_jobs(const std::vector<Start>& starts) {
  const Start* before = nullptr;
  std::size_t job = 0;
  for (const Start& start : starts) {
    const bool requeued =
        before != nullptr && start.restart > before->restart && start.start - before->end < longest_wait_after_requeue;
    before = &start;
    if (!requeued) job = start.group;
    Group& group = groups_[job];
    group.jobs += requeued ? 0 : 1;
    if (by_ != Grouping::job) continue;
    ++group.starts;
    group.nodes = std::max(group.nodes, start.nodes);
    group.missing += std::max<std::int64_t>(start.nodes - start.records, 0);
    group.elapsed += groups_[start.group].sum.elapsed();
    absorb(job, start.group);
  }
}

std::vector<Group> Grouper::take_rows() {
  for (auto& [key, starts] : starts_) {
    join_starts(starts);
    join_jobs(starts);
  }
  starts_ = {};
  std::vector<Group> rows;
  for (; !groups_.empty(); groups_.pop_front()) {
    if (groups_.front().sum.records > 0) rows.push_back(std::move(groups_.front()));
  }
  if (by_ == Grouping::job) std::ranges::stable_sort(rows, {}, [](const Group& group) { return group.sum.start; });
  if (by_ != Grouping::job) std::ranges::sort(rows, {}, &Group::label);
  return rows;
}

}  // namespace ecos::ctl
