// Asks Slurm's controller about a job, through Slurm's own commands. Their output does not change with the release, as
// its structures do, and a command that is slow can be killed.
#include <algorithm>
#include <map>
#include <random>

#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

constexpr auto queue_fields = std::to_array<std::string_view>(
    {"JobID",    "UserID",     "Cluster",   "Account",    "Partition",   "NumNodes",  "tres-alloc",
     "NumCPUs",  "RestartCnt", "HetJobID",  "ArrayJobID", "ArrayTaskID", "BatchFlag", "BatchHost",
     "CoreSpec", "State",      "StartTime", "EndTime",    "TimeUsed",    "Name"});

struct QueueRow {
  std::map<std::string_view, std::string> fields;

  std::string text(std::string_view name) const { return fields.at(name) == "(null)" ? "" : fields.at(name); }
  std::optional<std::int64_t> number(std::string_view name) const { return to_integer(fields.at(name)); }
};

/// This runs in slurmstepd, so the commands of the same Slurm lie beside it.
Result<std::string> run_slurm(const std::string& name, std::vector<std::string> words, SteadyTime deadline) {
  words.insert(words.begin(), {"env", "SLURM_TIME_FORMAT=%s", find_companion(name).value_or(name)});
  return at(name, output_of(words, deadline - steady_now()));
}

/// A job's name may hold any text, so the fields are parted by a mark that its user cannot guess.
Result<std::vector<QueueRow>> read_queue(std::int64_t job, SteadyTime deadline) {
  const std::string mark = fmt::format("|{:x}|", std::random_device()());
  std::vector<std::string> format;
  for (const std::string_view field : queue_fields) format.push_back(fmt::format("{}:{}", field, mark));
  const std::string output = ECOS_TRY(run_slurm(
      "squeue", {"--noheader", "--all", "--states=all", fmt::format("--jobs={}", job), "--Format=" + join(format, ",")},
      deadline));
  std::vector<QueueRow> rows;
  for (std::size_t from = 0;;) {
    QueueRow row;
    for (const std::string_view field : queue_fields) {
      const std::size_t end = output.find(mark, from);
      if (end == std::string::npos) return rows;
      row.fields[field] = trim(std::string_view(output).substr(from, std::min<std::size_t>(end - from, 256)));
      from = end + mark.size();
    }
    rows.push_back(std::move(row));
  }
}

/// Of " KEY=value" in what scontrol shows.
std::string_view value_in(std::string_view text, std::string_view key) {
  const std::size_t place = text.find(fmt::format(" {}=", key));
  if (place == std::string_view::npos) return {};
  text.remove_prefix(place + key.size() + 2);
  return text.substr(0, text.find_first_of(" \n"));
}

Result<SlurmNode> read_node(SteadyTime deadline) {
  const std::string text = ECOS_TRY(run_slurm("scontrol", {"--all", "show", "node", node_name()}, deadline));
  const std::int64_t cpus = to_integer(value_in(text, "CPUTot")).value_or(0);
  return SlurmNode{cpus, to_integer(value_in(text, "CPUEfctv")).value_or(cpus),
                   std::max<std::int64_t>(to_integer(value_in(text, "ThreadsPerCore")).value_or(1), 1),
                   value_in(text, "Gres").find("gpu") != std::string_view::npos};
}

/// The cards in "gpu:a100:2(IDX:0,3)", and those of which "shard:2(0/4,2/4)" has a part.
CpuSet gpu_positions(std::string_view gres) {
  CpuSet positions;
  for (std::string_view entry : split(gres, ')')) {
    if (entry.starts_with(',')) entry.remove_prefix(1);
    const std::size_t open = entry.find('(');
    if (open == std::string_view::npos) continue;
    const std::string_view kind = words(entry.substr(0, open + 1), ",").back();
    const std::string_view inside = entry.substr(open + 1);
    if (kind.starts_with("gpu") && inside.starts_with("IDX:"))
      positions.add(CpuSet::parse(inside.substr(4)).value_or(CpuSet()));
    if (!kind.starts_with("shard") && !kind.starts_with("mps")) continue;
    const auto parts = split(inside, ',');
    for (std::size_t i = 0; i < parts.size() && i < max_cpus; ++i) {
      if (to_integer(parts[i].substr(0, parts[i].find('/'))) > 0) positions.add(i);
    }
  }
  return positions;
}

/// A user's text could pose as one more line about this node, which would only add to that user's bill.
Result<> read_details(const Questions& questions, SteadyTime deadline, Allocation& allocation) {
  const std::string text =
      ECOS_TRY(run_slurm("scontrol", {"--details", "show", "job", std::to_string(allocation.facts.job)}, deadline));
  CpuSet cores;
  CpuSet gpus;
  bool own = false;
  for (const std::string_view line : split(text, '\n')) {
    // The id of an array or of a first component shows its other jobs too.
    if (line.starts_with("JobId=")) own = own || line.starts_with(fmt::format("JobId={} ", allocation.facts.job));
    if (line.empty() && !cores.empty()) break;
    if (!own || !trim(line).starts_with("Nodes=") || !lists_this_node(std::string(value_in(line, "Nodes")))) continue;
    for (const Cpu cpu : CpuSet::parse(value_in(line, "CPU_IDs")).value_or(CpuSet()))
      cores.add(cpu / static_cast<std::size_t>(allocation.node->threads_per_core));
    gpus.add(gpu_positions(value_in(line, "GRES")));
  }
  if (cores.empty()) return fail("scontrol shows no CPUs of the job on this node");
  if (questions.cores && !allocation.cores) allocation.cores = cores;
  allocation.gpus = gpu_slots(gpus);
  return {};
}

/// "1-02:03:04" or "3:04".
Seconds parse_time_used(std::string_view text) {
  constexpr std::array<std::int64_t, 4> units{1, 60, 3600, 86400};
  const auto parts = words(text, "-:");
  std::int64_t seconds = 0;
  for (std::size_t i = 0; i < std::min(parts.size(), units.size()); ++i)
    seconds += to_integer(parts[parts.size() - 1 - i]).value_or(0) * units.at(i);
  return Seconds(seconds);
}

void read_times(const QueueRow& row, Allocation& allocation) {
  const auto start = row.number("StartTime");
  const Seconds now = date_now();
  // The start of a job that was requeued is gone, or is its next one.
  if (!start || Seconds(*start) > now + Seconds(60) || row.text("State") == "PENDING") return;
  // Slurm cuts the fraction of a second off.
  allocation.age = std::max(now - Seconds(*start) - Seconds(0.5), Seconds());
  const bool over = row.text("State") != "RUNNING" && row.text("State") != "SUSPENDED";
  const Seconds end = over ? std::min(Seconds(row.number("EndTime").value_or(*start)), now) : now;
  allocation.suspended = std::max(end - Seconds(*start) - parse_time_used(row.text("TimeUsed")), Seconds());
}

/// While a job completes, NumNodes counts only the nodes that are still at it.
std::int64_t nodes_of(const QueueRow& row) {
  const std::string allocated = row.text("tres-alloc");
  for (const std::string_view each : split(allocated, ',')) {
    if (each.starts_with("node=") && to_integer(each.substr(5))) return *to_integer(each.substr(5));
  }
  return row.number("NumNodes").value_or(0);
}

Result<JobFacts> read_facts(const QueueRow& row, std::vector<QueueRow> rows, SteadyTime deadline) {
  JobFacts facts{.job = row.number("JobID").value_or(0),
                 .restart = row.number("RestartCnt").value_or(0),
                 .het_job = row.number("HetJobID"),
                 .array_task = row.number("ArrayTaskID"),
                 .uid = row.number("UserID").value_or(0),
                 .account = row.text("Account"),
                 .cluster = row.text("Cluster"),
                 .partition = row.text("Partition"),
                 .name = row.text("Name"),
                 .node = node_name(),
                 .nodes = std::max<std::int64_t>(nodes_of(row), 1)};
  facts.user = user_name(facts.uid);
  if (facts.array_task) facts.array_job = row.number("ArrayJobID");
  if (!facts.het_job) return facts;
  if (facts.het_job != facts.job) rows = ECOS_TRY(read_queue(*facts.het_job, deadline));
  for (const QueueRow& other : rows) {
    if (other.number("JobID") != facts.job) facts.nodes += nodes_of(other);
  }
  return facts;
}

}  // namespace

Result<Allocation> ask_controller(std::int64_t job, Questions questions, bool ended, Seconds patience) {
  const SteadyTime deadline = after(steady_now(), patience);
  const std::vector<QueueRow> rows = ECOS_TRY(read_queue(job, deadline));
  const auto row = std::ranges::find(rows, job, [](const QueueRow& each) { return each.number("JobID"); });
  if (row == rows.end()) return fail("squeue does not know job {}", job);
  Allocation allocation{.facts = ECOS_TRY(read_facts(*row, rows, deadline)),
                        .ended = ended,
                        .whole_node = row->text("CoreSpec") != "N/A"};
  // A batch script is about to start here, and will tell its cores.
  if (!ended && row->number("BatchFlag") > 0 && row->text("BatchHost") == node_name())
    questions.cores = questions.gpus = false;

  const auto ask_more = [&]() -> Result<> {
    if (questions.node || questions.cores || questions.gpus) allocation.node = ECOS_TRY(read_node(deadline));
    // The details cost the controller far more, so a job on whole nodes is spared them.
    const std::int64_t nodes = nodes_of(*row);
    if (questions.cores && (allocation.whole_node || row->number("NumCPUs") == nodes * allocation.node->usable_cpus))
      allocation.cores = CpuSet();
    const bool gpus = questions.gpus && allocation.node->deals_out_gpus;
    return gpus || (questions.cores && !allocation.cores) ? read_details(questions, deadline, allocation) : Result<>();
  };
  if (const Result<> more = ask_more(); !more) ::slurm_verbose("ecos: %s", more.error().message.c_str());
  read_times(*row, allocation);
  return allocation;
}

}  // namespace ecos::spank
