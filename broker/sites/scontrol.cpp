#include "ecos/broker/sites/scontrol.hpp"

#include <algorithm>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"

namespace ecos::broker::scontrol {
namespace {

constexpr Seconds one_day(86400);
constexpr std::size_t most_hosts = 1'000'000;

/// The Key=value pairs of one record. A value may hold spaces.
struct Fields {
  std::vector<std::pair<std::string_view, std::string_view>> pairs;
  /// Someone's free text has begun, in which anything may look like a key.
  bool closed = false;

  void add(std::string_view word) {
    const std::size_t equals = word.find('=');
    const std::string_view key = word.substr(0, equals);
    closed = closed || (key != word && (key == "Reason" || key == "Comment" || key == "Extra"));
    if (closed) return;
    if (equals != std::string_view::npos) {
      pairs.emplace_back(key, word.substr(equals + 1));
    } else {
      pairs.back().second = {pairs.back().second.begin(), word.end()};
    }
  }
  std::string_view operator[](std::string_view key) const {
    const auto found = std::ranges::find_if(pairs, [&](const auto& pair) { return pair.first == key; });
    return found == pairs.end() || found->second == "(null)" ? std::string_view() : found->second;
  }
  std::vector<std::string> list(std::string_view key, std::string_view separators = ",") const {
    const std::vector<std::string_view> items = words((*this)[key], separators);
    return {items.begin(), items.end()};
  }
  std::optional<std::int64_t> count(std::string_view key) const {
    const auto value = to_integer((*this)[key]);
    return value >= 0 && value <= std::int64_t{1} << 31 ? value : std::nullopt;
  }
};

std::vector<Fields> records_of(std::string_view text, std::string_view opening) {
  std::vector<Fields> records;
  for (const std::string_view line : words(text, "\r\n")) {
    if (line.starts_with(opening)) records.emplace_back();
    if (records.empty()) continue;
    for (const std::string_view word : words(line)) records.back().add(word);
  }
  return records;
}

/// "2-12:00:00", "12:00:00" or "30:00". Nothing for UNLIMITED and its like.
std::optional<Seconds> duration_of(std::string_view text) {
  const std::vector<std::string_view> parts = words(text, "-:");
  if (parts.size() < 2 || parts.size() > 4) return std::nullopt;
  constexpr std::array<double, 4> units{1, 60, 3600, 86400};
  Seconds sum{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto number = to_integer(parts[parts.size() - 1 - i]);
    if (!number) return std::nullopt;
    sum += Seconds(units.at(i) * static_cast<double>(*number));
  }
  return sum;
}

/// A site's wrapper can force SLURM_TIME_FORMAT=relative, which shows "14:24:22" for today and "Tomorr 14:24".
std::optional<Seconds> date_of(std::string_view text, Seconds now) {
  if (const Result<Seconds> date = parse_date(text)) return *date;
  const std::vector<std::string_view> parts = words(text);
  const Seconds today = one_day * std::floor(now / one_day);
  if (parts.size() == 1 && split(text, ':').size() == 3) {
    if (const auto time = duration_of(text)) return today + *time;
  }
  if (parts.size() == 2 && (parts[0] == "Tomorr" || parts[0] == "Ystday")) {
    const Seconds day = parts[0] == "Tomorr" ? today + one_day : today - one_day;
    if (const auto time = duration_of(std::string(parts[1]) + ":00")) return day + *time;
  }
  return std::nullopt;
}

bool has_any(const std::vector<std::string>& flags, std::initializer_list<std::string_view> wanted) {
  return std::ranges::find_first_of(flags, wanted) != flags.end();
}

SiteNode node_of(const Fields& fields) {
  SiteNode node{.name = std::string(fields["NodeName"]),
                .cores = fields.count("CPUEfctv").value_or(fields.count("CPUTot").value_or(0)),
                .memory_mib = fields.count("RealMemory").value_or(0),
                .features = fields.list("AvailableFeatures"),
                .partitions = fields.list("Partitions")};
  std::ranges::sort(node.features);
  // A node may have threads that Slurm does not hand out.
  const std::int64_t physical = fields.count("Sockets").value_or(0) * fields.count("CoresPerSocket").value_or(0);
  if (physical > 0) node.threads_per_core = std::max<std::int64_t>(1, fields.count("CPUTot").value_or(0) / physical);

  const std::vector<std::string> state = fields.list("State", "+*~#!%$@^-");
  const bool silent = has_any(state, {"NOT_RESPONDING"}) || fields["State"].find('*') != std::string_view::npos;
  if (silent || state.empty() || has_any(state, {"DOWN", "ERROR", "FAIL", "UNKNOWN", "INVALID_REG"})) {
    node.health = NodeHealth::down;
  } else if (has_any(state, {"DRAIN", "DRAINED", "DRAINING", "FUTURE"})) {
    node.health = NodeHealth::offline;
  } else if (has_any(state, {"MAINT", "MAINTENANCE"})) {
    node.health = NodeHealth::offline;
    node.in_maintenance = true;
  } else if (!has_any(state, {"RESERVED", "ALLOCATED"})) {
    node.free_cores = std::max<std::int64_t>(0, node.cores - fields.count("CPUAlloc").value_or(node.cores));
  }
  return node;
}

Result<Reservation> reservation_of(const Fields& fields, Seconds now) {
  Reservation reservation{.name = std::string(fields["ReservationName"])};
  const std::vector<std::string> flags = fields.list("Flags");
  // Sites often block their machine without the flag, and say it in the name.
  reservation.maintenance =
      has_any(flags, {"MAINT"}) || lower_case(reservation.name).find("maint") != std::string::npos;
  if (!reservation.maintenance) return reservation;

  auto from = date_of(fields["StartTime"], now);
  auto to = date_of(fields["EndTime"], now);
  const auto length = duration_of(fields["Duration"]);
  if (from && !to && length) to = *from + *length;
  if (to && !from && length) from = *to - *length;
  if (!from || !to) return fail("its time {} cannot be read", quote(fields["StartTime"]));
  reservation.from = *from;
  reservation.to = *to;
  if (has_any(flags, {"DAILY"})) reservation.period = one_day;
  if (has_any(flags, {"WEEKLY"})) reservation.period = 7 * one_day;

  reservation.all_nodes = has_any(flags, {"ALL_NODES"}) || fields["Nodes"] == "ALL";
  auto nodes = expand_hosts(fields["Nodes"]);
  if (!nodes) return fail("its nodes {} cannot be read", quote(fields["Nodes"]));
  reservation.nodes = std::move(*nodes);
  std::ranges::sort(reservation.nodes);
  return reservation;
}

std::optional<QueueJob> queued_job_of(std::string_view line, Seconds now) {
  const std::vector<std::string_view> cells = split(trim(line), '|');
  if (cells.size() != 8) return std::nullopt;
  const auto cores = to_integer(cells[4]);
  const auto submit = date_of(cells[6], now);
  if (!cores || !submit) return std::nullopt;
  QueueJob job{.id = std::string(cells[0]),
               .user = std::string(cells[1]),
               .partition = std::string(cells[2].substr(0, cells[2].find(','))),
               .cores = *cores,
               .limit = duration_of(cells[5]).value_or(Seconds(0)),
               .submit = *submit};
  // A waiting job's start is only Slurm's guess.
  if (cells[3] == "PENDING") return job;
  job.start = date_of(cells[7], now);
  return job.start ? std::optional(job) : std::nullopt;
}

/// What "01-03,7" stands for.
std::optional<std::vector<std::string>> numbers_in(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = to_integer(ends.front());
    const auto last = to_integer(ends.back());
    if (ends.size() > 2 || ends.front().size() > 18 || !first || !last || *last < *first) return std::nullopt;
    if (numbers.size() + static_cast<std::size_t>(*last - *first) >= most_hosts) return std::nullopt;
    for (auto i = *first; i <= *last; ++i) numbers.push_back(fmt::format("{:0{}}", i, ends.front().size()));
  }
  return numbers;
}

/// Expands the name at the start of `list`, and removes it from there.
std::optional<std::vector<std::string>> take_hosts(std::string_view& list) {
  std::vector<std::string> names{""};
  while (true) {
    const std::size_t stop = std::min(list.find_first_of("[],"), list.size());
    if (names.back().size() + stop > 255) return std::nullopt;
    for (std::string& name : names) name += list.substr(0, stop);
    list.remove_prefix(stop);
    if (list.empty() || list.front() == ',') return names;
    const std::size_t close = list.find(']');
    if (close == 0 || close == std::string_view::npos) return std::nullopt;
    const auto numbers = numbers_in(list.substr(1, close - 1));
    if (!numbers || numbers->size() * names.size() > most_hosts) return std::nullopt;
    for (const std::string& name : std::exchange(names, {})) {
      for (const std::string& number : *numbers) names.push_back(name + number);
    }
    list.remove_prefix(close + 1);
  }
}

}  // namespace

std::vector<SiteNode> read_nodes(std::string_view text) {
  std::vector<SiteNode> nodes;
  for (const Fields& fields : records_of(text, "NodeName=")) nodes.push_back(node_of(fields));
  std::ranges::sort(nodes, {}, &SiteNode::name);
  return nodes;
}

std::vector<Partition> read_partitions(std::string_view text) {
  std::vector<Partition> partitions;
  for (const Fields& fields : records_of(text, "PartitionName=")) {
    partitions.push_back({.name = std::string(fields["PartitionName"]),
                          .state = lower_case(fields["State"]),
                          .is_default = fields["Default"] == "YES",
                          .restricted = fields["RootOnly"] == "YES" || fields["ReqResv"] == "YES",
                          .max_time = duration_of(fields["MaxTime"]),
                          .max_nodes = fields.count("MaxNodes"),
                          .max_cores_per_node = fields.count("MaxCPUsPerNode")});
  }
  return partitions;
}

std::vector<Reservation> read_reservations(std::string_view text, Seconds now, std::vector<std::string>& warnings) {
  std::vector<Reservation> reservations;
  for (const Fields& fields : records_of(text, "ReservationName=")) {
    if (Result<Reservation> reservation = reservation_of(fields, now)) {
      reservations.push_back(std::move(*reservation));
    } else {
      warnings.push_back(fmt::format("the maintenance {} is ignored, since {}; add it to the site's downtimes",
                                     quote(fields["ReservationName"]), reservation.error().message));
    }
  }
  return reservations;
}

std::vector<QueueJob> read_queue(std::string_view text, Seconds now, std::vector<std::string>& warnings) {
  std::vector<QueueJob> jobs;
  std::vector<std::string_view> unread;
  for (const std::string_view line : words(text, "\r\n")) {
    if (auto job = queued_job_of(line, now)) {
      jobs.push_back(std::move(*job));
    } else {
      unread.push_back(line);
    }
  }
  if (!unread.empty()) {
    warnings.push_back(fmt::format("{} of squeue's lines cannot be read, such as {}", unread.size(), quote(unread[0])));
  }
  return jobs;
}

std::optional<std::vector<std::string>> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  while (!list.empty()) {
    const auto names = take_hosts(list);
    if (!names || hosts.size() + names->size() > most_hosts) return std::nullopt;
    if (!names->front().empty()) hosts.insert(hosts.end(), names->begin(), names->end());
    if (!list.empty()) list.remove_prefix(1);
  }
  return hosts;
}

}  // namespace ecos::broker::scontrol
