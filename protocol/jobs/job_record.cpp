#include "ecos/protocol/jobs/job_record.hpp"

#include <algorithm>
#include <tuple>

#include "ecos/base/json.hpp"
#include "ecos/base/text.hpp"
#include "ecos/protocol/jobs/record_fields.hpp"

namespace ecos {
namespace {

/// Stores a JSON value in a member of the fitting type, and refuses any other.
struct Store {
  template <class Target, class Value>
  static bool into(Target& target, Value value) {
    if constexpr (std::is_same_v<Value, std::nullptr_t>) {
      return true;
    } else if constexpr (requires { target.has_value(); }) {
      return into(target.emplace(), value);
    } else if constexpr (std::is_same_v<Value, double>) {
      if constexpr (!std::is_same_v<Target, bool> && std::is_trivially_copyable_v<Target>) {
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
struct RecordReader {
  JobRecord record;
  /// The present key, if it is no field of the record.
  std::string other_key;
  std::string format;
  std::int64_t version = 0;
  const RecordField<JobRecord>* field = nullptr;
  std::size_t next = 0;
  int depth = 0;
  bool malformed = false;

  template <class Type>
  bool field_is() const {
    return field != nullptr && std::holds_alternative<Type JobRecord::*>(field->member);
  }
  bool key(std::string_view name) {
    if (depth == 1) field = nullptr;
    // The fields usually come in the table's order.
    for (std::size_t tried = 0; depth == 1 && tried < record_fields.size() && field == nullptr; ++tried) {
      const auto& candidate = record_fields.at(next++ % record_fields.size());
      if (candidate.name == name) field = &candidate;
    }
    if (field == nullptr || depth > 1) other_key = name;
    return true;
  }
  template <class Record, class Value>
  static bool store(Record& into, const RecordField<Record>& where, Value value) {
    return std::visit([&](auto member) { return Store::into(into.*member, value); }, where.member);
  }
  template <class Value>
  bool take(Value value) {
    if (depth > 1 && field_is<NamedEnergy>())
      return std::is_null_pointer_v<Value> ||
             Store::into((record.*std::get<NamedEnergy JobRecord::*>(field->member))[other_key], value);
    if (depth > 2 && field_is<std::vector<StepRecord>>()) {
      const auto* const known = std::ranges::find(step_fields, other_key, &RecordField<StepRecord>::name);
      return depth > 3 || known == step_fields.end() || store(record.steps.back(), *known, value);
    }
    if (field) return store(record, *field, value);
    if (depth == 1 && other_key == "format") return Store::into(format, value);
    return depth > 1 || other_key != "version" || Store::into(version, value);
  }
  bool null() { return take(nullptr); }
  bool boolean(bool value) { return take(value); }
  bool number_float(double value, const std::string& /*text*/) { return take(value); }
  bool number_integer(std::int64_t value) { return take(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) { return take(static_cast<double>(value)); }
  bool string(std::string_view text) { return take(text); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*members*/) {
    const bool in_steps = field_is<std::vector<StepRecord>>() && depth > 1;
    if (in_steps && depth == 2) record.steps.emplace_back();
    const bool expected = field == nullptr || in_steps || (field_is<NamedEnergy>() && depth == 1);
    return expected && ++depth < 32;
  }
  bool end_object() { return --depth >= 0; }
  bool start_array(std::size_t /*elements*/) {
    const bool steps = field_is<std::vector<StepRecord>>() && depth != 2;
    return (field == nullptr || steps || field_is<std::vector<std::string>>()) && ++depth < 32;
  }
  bool end_array() { return --depth >= 0; }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const std::exception& /*error*/) {
    malformed = true;
    return false;
  }
};

template <class Record>
std::string format_fields(const Record& record, std::span<const RecordField<Record>> fields);

template <class Value>
std::string format_value(const Value& value) {
  Json json(value);
  if (json.is_number_float()) json = std::round(json.get<double>() * 1e6) / 1e6;
  return to_text(json);
}

std::string format_value(const NamedEnergy& domains) {
  std::vector<std::string> parts;
  for (const auto& [name, energy] : domains) parts.push_back(format_value(name) + ':' + format_value(energy));
  return parts.empty() ? "null" : '{' + join(parts, ",") + '}';
}

std::string format_value(const std::vector<StepRecord>& steps) {
  std::vector<std::string> parts;
  parts.reserve(steps.size());
  for (const StepRecord& step : steps) parts.push_back('{' + format_fields<StepRecord>(step, step_fields) + '}');
  return parts.empty() ? "null" : '[' + join(parts, ",") + ']';
}

template <class Record>
std::string format_fields(const Record& record, std::span<const RecordField<Record>> fields) {
  std::string text;
  for (const RecordField<Record>& field : fields) {
    std::string value = std::visit([&](auto member) { return format_value(record.*member); }, field.member);
    if (value == "[]" && field.name != "notes") value = "null";
    text += fmt::format(R"({}"{}":{})", text.empty() ? "" : ",", field.name, value);
  }
  return text;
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

NamedEnergy JobRecord::energy_by_domain() const {
  NamedEnergy domains = domain_j;
  if (package_j) domains.emplace("package", *package_j);
  if (dram_j) domains.emplace("dram", *dram_j);
  if (energy_j && (scope == "node" || scope == "psys")) domains.emplace(scope, *energy_j);
  return domains;
}

std::uint64_t JobRecord::fingerprint() const {
  // By way of the microseconds that a line holds, so that a record equals its own line.
  return std::hash<std::string>()(
      fmt::format("{}\n{}\n{}\n{}\n{}", cluster, job, restart, node, std::llround(start.count() * 1e6) / 1000));
}

std::string format_record(const JobRecord& record) {
  if (record.idle()) {
    std::vector<RecordField<JobRecord>> fields;
    for (const std::string_view name : {"node", "node_type", "start", "end", "energy_j", "scope", "domain_j"})
      fields.push_back(*std::ranges::find(record_fields, name, &RecordField<JobRecord>::name));
    return fmt::format("{{\"format\":\"ecos-idle\",\"version\":{},{}}}\n", job_record_version,
                       format_fields<JobRecord>(record, fields));
  }
  return fmt::format(R"({{"format":"ecos-job","version":{},{}}})"
                     "\n",
                     job_record_version, format_fields<JobRecord>(record, record_fields));
}

Result<JobRecord> parse_record(std::string_view line) {
  if (line.size() > max_record_bytes) return bad_input("longer than any record ({} bytes)", max_record_bytes);
  RecordReader reader;
  const bool parsed = Json::sax_parse(line, &reader);
  if (reader.version > job_record_version) {
    return bad_input("the record has version {}; read it with a newer ECOS", reader.version);
  }
  if (reader.malformed) return bad_input("not a whole line of JSON; a crash may have cut it off");
  if (!parsed) return bad_input("{} has a wrong value", quote(reader.field ? reader.field->name : reader.other_key));
  const bool idle = reader.format == "ecos-idle";
  if ((reader.format != "ecos-job" && !idle) || reader.version < 1) return bad_input("not an ECOS job record");
  const JobRecord& record = reader.record;
  const bool possible = idle ? record.idle() : record.job > 0 && record.energy_j.value_or(Energy()) >= Energy();
  if (!possible || record.nodes < 1 || record.cores < 0 || record.end < record.start) {
    return bad_input("the job's id, size, times or energy are not possible");
  }
  return std::move(reader.record);
}

std::string_view peek_record_field(std::string_view line, std::string_view quoted_key) {
  const std::size_t found = line.find(quoted_key);
  if (found == std::string_view::npos) return {};
  const std::string_view rest =
      line.substr(std::min(line.find_first_not_of(' ', found + quoted_key.size()), line.size()));
  if (rest.starts_with('"')) return rest.substr(1, rest.find('"', 1) - 1);
  return {rest.begin(), std::ranges::find_if(rest, [](char c) { return c == ',' || c == '}'; })};
}

void to_json(Json& json, const JobRecord& value) { json = Json::parse(format_record(value)); }

void from_json(const Json& json, JobRecord& value) {
  Result<JobRecord> record = parse_record(to_text(json));
  if (!record) throw std::invalid_argument(record.error().message);
  value = std::move(*record);
}

}  // namespace ecos
