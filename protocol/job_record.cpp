#include "ecos/protocol/job_record.hpp"

#include <fcntl.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>
#include <variant>

#include "ecos/base/json.hpp"
#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

template <class... Types>
using MemberOf = std::variant<Types JobRecord::*...>;

struct RecordField {
  std::string_view name;
  MemberOf<std::string, std::optional<std::string>, std::int64_t, std::optional<std::int64_t>, bool, Seconds,
           std::optional<Seconds>, std::optional<Energy>, std::optional<Frequency>, std::optional<Power>,
           std::optional<double>, std::vector<std::string>>
      member;
};

#define ECOS_FIELD(name) RecordField{#name, &JobRecord::name},
constexpr std::array record_fields{NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(
    ECOS_FIELD, cluster, job, restart, het_job, array_job, array_task, partition, account, uid, user, name, tag, nodes,
    node, node_type, node_cores, cores, cpus, start, end, state, exit_status, energy_j, scope, package_j, dram_j,
    apportioned, gaps, coarse, mode, max_slowdown, touched, active_s, capped_s, memory_bound_s, clock_hz,
    estimated_saving_j, estimated_slowdown, why_untouched, notes, progress_measure, flops_share, estimated_waiting,
    imbalance, imbalance_basis, waiting_known_s, work_rank_s, work_mean, work_max, flops_rank_s, flops_mean, flops_max,
    uncore_capped_s, uncore_cap_hz, power_limited_s, power_limit_w, power_limit_reason, uncounted_s, held_down_s))};
#undef ECOS_FIELD

/// Stores a JSON value in a member of the fitting type, and refuses any other.
struct Store {
  template <class Target, class Value>
  static bool into(Target& target, Value value) {
    if constexpr (std::is_same_v<Value, std::nullptr_t>) {
      return true;
    } else if constexpr (requires { target.has_value(); }) {
      return into(target.emplace(), value);
    } else if constexpr (std::is_same_v<Value, double>) {
      if constexpr (!std::is_same_v<Target, bool> && std::is_constructible_v<Target, double>) {
        if (std::abs(value) > 1e15) return false;
        target = Target(value);
        return true;
      }
    } else if constexpr (std::is_same_v<Target, std::vector<std::string>> && std::is_same_v<Value, std::string_view>) {
      target.emplace_back(value);
      return true;
    } else if constexpr (std::is_same_v<Target, bool> == std::is_same_v<Value, bool> &&
                         std::is_assignable_v<Target&, Value>) {
      target = value;
      return true;
    }
    return false;
  }
};

/// A report reads millions of records, so they are parsed straight into the struct, with no tree in between.
// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): RapidJSON's interface.
struct RecordReader : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RecordReader> {
  JobRecord record;
  /// The present key, if it is no field.
  std::string key;
  std::string format;
  std::int64_t version = 0;
  const RecordField* field = nullptr;
  std::size_t next = 0;
  int depth = 0;

  bool Key(const char* text, std::size_t size, bool /*copy*/) {
    if (depth > 1) return true;
    const std::string_view name(text, size);
    field = nullptr;
    // The fields usually come in the table's order.
    for (std::size_t tried = 0; tried < record_fields.size() && field == nullptr; ++tried) {
      const RecordField& candidate = record_fields.at(next++ % record_fields.size());
      if (candidate.name == name) field = &candidate;
    }
    if (field == nullptr) key = name;
    return true;
  }
  template <class Value>
  bool take(Value value) {
    if (field) return std::visit([&](auto member) { return Store::into(record.*member, value); }, field->member);
    if (key == "format") return Store::into(format, value);
    return key != "version" || Store::into(version, value);
  }
  bool Null() { return take(nullptr); }
  bool Bool(bool value) { return take(value); }
  bool Double(double value) { return take(value); }
  bool Int(int value) { return Double(value); }
  bool Uint(unsigned value) { return Double(value); }
  bool Int64(std::int64_t value) { return Double(static_cast<double>(value)); }
  bool Uint64(std::uint64_t value) { return Double(static_cast<double>(value)); }
  bool String(const char* text, std::size_t size, bool /*copy*/) { return take(std::string_view(text, size)); }
  bool StartObject() { return field == nullptr && ++depth < 32; }
  bool EndObject(std::size_t /*members*/) { return --depth >= 0; }
  bool StartArray() { return (field == nullptr || field->name == "notes") && ++depth < 32; }
  bool EndArray(std::size_t /*elements*/) { return --depth >= 0; }
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

Result<> read_record_file(const Fd& file, const std::string& path, const std::function<void(const JobRecord&)>& visit,
                          const std::function<void(const std::string&)>& complain) {
  return at(printable(path),
            for_each_line(file, max_record_bytes, [&](std::string_view line, std::size_t number, bool /*whole*/) {
              line = trim(without_bom(line));
              if (line.empty()) return Result<>();
              const Result<JobRecord> record = parse_record(line);
              if (record) visit(*record);
              if (!record) complain(fmt::format("{}:{}: {}", printable(path), number, record.error().message));
              return Result<>();
            }));
}

}  // namespace

void JobRecord::set_progress(const ProgressSums& sums) {
  const ProgressFigures figures = sums.figures();
  progress_measure = figures.progress_measure;
  flops_share = figures.flops_share;
  estimated_waiting = figures.estimated_waiting;
  imbalance = figures.imbalance;
  imbalance_basis = figures.imbalance_basis;
  waiting_known_s = estimated_waiting ? std::optional(sums.waiting_known) : std::nullopt;
  const auto fields = [](const Spread& spread) {
    using Fields = std::tuple<std::optional<Seconds>, std::optional<double>, std::optional<double>>;
    return spread.rank_time.count() > 0 ? Fields(spread.rank_time, spread.mean, spread.max) : Fields();
  };
  std::tie(work_rank_s, work_mean, work_max) = fields(sums.work);
  std::tie(flops_rank_s, flops_mean, flops_max) = fields(sums.flops);
}

ProgressSums JobRecord::progress() const {
  const auto if_known = [](std::optional<Seconds> time, bool known) {
    return known ? std::max(time.value_or(Seconds()), Seconds()) : Seconds();
  };
  const auto spread = [&](std::optional<Seconds> time, std::optional<double> mean, std::optional<double> max) {
    return mean && max ? Spread{if_known(time, true), *mean, *max} : Spread();
  };
  const Seconds running = if_known(active_s, flops_share.has_value());
  const Seconds waiting_known = if_known(waiting_known_s, estimated_waiting.has_value());
  return {.running = running,
          .in_flops = running * flops_share.value_or(0),
          .waiting_known = waiting_known,
          .waited = waiting_known * estimated_waiting.value_or(0),
          .work = spread(work_rank_s, work_mean, work_max),
          .flops = spread(flops_rank_s, flops_mean, flops_max)};
}

std::uint64_t JobRecord::fingerprint() const {
  return std::hash<std::string>()(
      fmt::format("{}\n{}\n{}\n{}\n{}", cluster, job, restart, node, std::llround(start.count() * 1000)));
}

std::string format_record(const JobRecord& record) {
  std::string line = fmt::format(R"({{"format":"ecos-job","version":{})", job_record_version);
  for (const RecordField& field : record_fields) {
    Json value = std::visit([&](auto member) { return Json(record.*member); }, field.member);
    if (value.is_number_float()) value = std::round(value.get<double>() * 1e6) / 1e6;
    line += fmt::format(R"(,"{}":{})", field.name, to_text(value));
  }
  return line + "}\n";
}

Result<JobRecord> parse_record(std::string_view line) {
  if (line.size() > max_record_bytes) return bad_input("longer than any record ({} bytes)", max_record_bytes);
  RecordReader reader;
  rapidjson::MemoryStream stream(line.data(), line.size());
  const rapidjson::ParseResult parsed = rapidjson::Reader().Parse<rapidjson::kParseFullPrecisionFlag>(stream, reader);
  if (reader.version > job_record_version) {
    return bad_input("the record has version {}; read it with a newer ECOS", reader.version);
  }
  if (parsed.Code() == rapidjson::kParseErrorTermination)
    return bad_input("{} has a wrong value", quote(reader.field ? reader.field->name : reader.key));
  if (parsed.IsError()) return bad_input("not a whole line of JSON; a crash may have cut it off");
  if (reader.format != "ecos-job" || reader.version < 1) return bad_input("not an ECOS job record");
  const JobRecord& record = reader.record;
  if (record.job <= 0 || record.nodes < 1 || record.cores < 0 || record.end < record.start ||
      record.energy_j.value_or(Energy()) < Energy()) {
    return bad_input("the job's id, size, times or energy are not possible");
  }
  return std::move(reader.record);
}

Result<> for_each_record(const std::string& path, const std::function<void(const JobRecord&)>& visit,
                         const std::function<void(const std::string&)>& complain) {
  const Fd given = ECOS_TRY(open_file(path, O_RDONLY));
  struct stat status{};
  if (::fstat(given.get(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    return read_record_file(given, path, visit, complain);
  }
  for (const std::string& name : list_directory(path)) {
    if (!name.ends_with(".jsonl")) continue;
    const std::string inner = fmt::format("{}/{}", path, name);
    const Result<> read = at(printable(path), open_plain_file(given, name, O_RDONLY)).and_then([&](const Fd& file) {
      return read_record_file(file, inner, visit, complain);
    });
    if (!read) complain(read.error().message);
  }
  return {};
}

void to_json(Json& json, const JobRecord& value) { json = Json::parse(format_record(value)); }

void from_json(const Json& json, JobRecord& value) {
  Result<JobRecord> record = parse_record(to_text(json));
  if (!record) throw std::invalid_argument(record.error().message);
  value = std::move(*record);
}

}  // namespace ecos
