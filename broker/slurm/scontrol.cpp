#include "ecos/broker/slurm/scontrol.hpp"

#include <algorithm>

#include "ecos/broker/slurm/fields.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker::slurm {
namespace {

bool has_any(const std::vector<std::string>& flags, std::initializer_list<std::string_view> wanted) {
  return std::ranges::find_first_of(flags, wanted) != flags.end();
}

Node node_of(const Fields& fields) {
  Node node{.name = std::string(fields["NodeName"]),
            .cores = fields.count("CPUEfctv").value_or(fields.count("CPUTot").value_or(0)),
            .memory_mib = fields.count("RealMemory").value_or(0),
            .features = fields.list("AvailableFeatures"),
            .partitions = fields.list("Partitions")};
  std::ranges::sort(node.features);
  // A node may have threads that Slurm does not hand out.
  const std::int64_t physical = fields.count("Sockets").value_or(0) * fields.count("CoresPerSocket").value_or(0);
  node.sockets = fields.count("Sockets").value_or(0);
  if (physical > 0) node.threads_per_core = std::max<std::int64_t>(1, fields.count("CPUTot").value_or(0) / physical);

  const std::vector<std::string> state = fields.list("State", "+*~#!%$@^-");
  const auto marked = [&](std::string_view marks) {
    return fields["State"].find_first_of(marks) != std::string_view::npos;
  };
  // A node that power saving has put to sleep, or is waking, need not answer.
  const bool asleep =
      has_any(state, {"POWERING_UP", "POWERING_DOWN", "POWERED_DOWN", "REBOOT_ISSUED"}) || marked("~#%^");
  const bool silent = !asleep && (has_any(state, {"NOT_RESPONDING"}) || marked("*"));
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

  auto from = shown_date(fields["StartTime"], now);
  auto to = shown_date(fields["EndTime"], now);
  const auto length = shown_duration(fields["Duration"]);
  if (from && !to && length) to = *from + *length;
  if (to && !from && length) from = *to - *length;
  if ((!from || !to) && !reservation.maintenance) return reservation;
  if (!from || !to) return fail("its time {} cannot be read", quote(fields["StartTime"]));
  reservation.from = *from;
  reservation.to = *to;
  if (!reservation.maintenance) return reservation;
  if (has_any(flags, {"DAILY"})) reservation.period = std::chrono::days(1);
  if (has_any(flags, {"WEEKLY"})) reservation.period = std::chrono::weeks(1);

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
  const auto submit = shown_date(cells[6], now);
  if (!cores || !submit) return std::nullopt;
  QueueJob job{.id = std::string(cells[0]),
               .user = std::string(cells[1]),
               .partition = std::string(cells[2].substr(0, cells[2].find(','))),
               .cores = *cores,
               .limit = shown_duration(cells[5]).value_or(Seconds(0)),
               .submit = *submit};
  // A waiting job's start is only Slurm's guess.
  if (cells[3] == "PENDING") return job;
  job.start = shown_date(cells[7], now);
  return job.start ? std::optional(job) : std::nullopt;
}

}  // namespace

std::vector<Node> read_nodes(std::string_view text) {
  std::vector<Node> nodes;
  for (const Fields& fields : records_of(text, "NodeName=")) nodes.push_back(node_of(fields));
  std::ranges::sort(nodes, {}, &Node::name);
  return nodes;
}

std::vector<Partition> read_partitions(std::string_view text) {
  std::vector<Partition> partitions;
  for (const Fields& fields : records_of(text, "PartitionName=")) {
    partitions.push_back({.name = std::string(fields["PartitionName"]),
                          .state = lower_case(fields["State"]),
                          .is_default = fields["Default"] == "YES",
                          .restricted = fields["RootOnly"] == "YES" || fields["ReqResv"] == "YES",
                          .exclusive = fields["OverSubscribe"] == "EXCLUSIVE" || fields["Exclusive"] == "NODE",
                          .min_nodes = fields.count("MinNodes").value_or(0),
                          .most_mib_a_cpu = fields.count("MaxMemPerCPU").value_or(0),
                          .most_mib_a_node = fields.count("MaxMemPerNode").value_or(0),
                          .max_time = shown_duration(fields["MaxTime"]),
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

}  // namespace ecos::broker::slurm
