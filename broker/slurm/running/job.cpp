#include "ecos/broker/slurm/running/job.hpp"

#include <map>

#include "ecos/broker/slurm/batch.hpp"
#include "ecos/broker/slurm/fields.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker::slurm {
namespace {

Options options_of(const Fields& job, const JobDetails& details) {
  Options options;
  const auto add = [&](const char* name, std::string_view value) {
    if (!value.empty() && value != "0" && value != "N/A") options.push_back({name, std::string(value)});
  };
  add("ntasks", job["NumTasks"]);
  // Where the tasks outnumber them, the nodes follow from the tasks or from the script.
  if (job.count("NumTasks") <= std::ssize(details.nodes)) add("nodes", std::to_string(details.nodes.size()));
  if (job.count("CPUs/Task") > 1) add("cpus-per-task", job["CPUs/Task"]);
  add("time", details.limit ? format_time_limit(*details.limit) : "");
  add("mem", job["MinMemoryNode"]);
  add("mem-per-cpu", job["MinMemoryCPU"]);
  add("nodelist", job["ReqNodeList"]);
  add("reservation", job["Reservation"]);
  add("licenses", job["Licenses"]);
  for (const auto& [field, name] :
       {std::pair("TresPerNode", "gres"), {"TresPerJob", "gpus"}, {"TresPerTask", "gpus-per-task"}}) {
    const std::string asked = replace_all(replace_all(std::string(job[field]), "gres:", ""), "gres/", "");
    if (field == std::string_view("TresPerNode")) add(name, asked);
    if (field != std::string_view("TresPerNode") && asked.starts_with("gpu"))
      add(name, asked.substr(std::min<std::size_t>(4, asked.size())));
  }
  if (job["OverSubscribe"] == "NO") options.push_back({"exclusive"});
  return options;
}

JobDetails details_of(const Fields& job) {
  const std::string_view user = job["UserId"];
  JobDetails details{.job = handle_of(job),
                     .name = std::string(job["JobName"]),
                     .user = std::string(user.substr(0, user.find('('))),
                     .state = std::string(job["JobState"]),
                     .partition = std::string(job["Partition"]),
                     .folder = std::string(job["WorkDir"]),
                     .command = std::string(job["Command"]),
                     .features = std::string(job["Features"]),
                     .excluded = std::string(job["ExcNodeList"]),
                     .nodes = expand_hosts(job["NodeList"]).value_or(Words()),
                     .cpus = job.count("NumCPUs").value_or(0),
                     .elapsed = shown_duration(job["RunTime"]).value_or(Seconds()),
                     .limit = shown_duration(job["TimeLimit"]),
                     .restarts = job.count("Restarts").value_or(0),
                     .is_batch = job.count("BatchFlag") > 0,
                     .may_requeue = job["Requeue"] == "1",
                     .is_element = !job["ArrayJobId"].empty(),
                     .is_component = !job["HetJobId"].empty()};
  std::ranges::stable_partition(details.nodes, [&](const std::string& node) { return node == job["BatchHost"]; });
  details.options = options_of(job, details);
  return details;
}

/// For a step of ours that runs beside the job's own, and prints no report.
Words side_step(const JobHandle& job, std::string_view name, const Words& more) {
  Words command{"env", "ECOS_REPORT=none", "srun", fmt::format("--job-name={}", name), "--overlap"};
  for (const Words* part : {&job.srun, &more}) command.insert(command.end(), part->begin(), part->end());
  return command;
}

}  // namespace

JobHandle handle_of(const Fields& job) {
  const std::int64_t number = job.count("JobId").value_or(0);
  if (!job["HetJobId"].empty())
    return {number,
            fmt::format("{}+{}", job["HetJobId"], job["HetJobOffset"]),
            {fmt::format("--jobid={}", job["HetJobId"]), fmt::format("--het-group={}", job["HetJobOffset"])}};
  return {
      number,
      job["ArrayJobId"].empty() ? std::to_string(number) : fmt::format("{}_{}", job["ArrayJobId"], job["ArrayTaskId"]),
      {fmt::format("--jobid={}", number)}};
}

Result<std::vector<JobDetails>> show_job(const Shell& shell, const std::string& id) {
  // scontrol tells of a missing element on standard output.
  constexpr std::string_view script = R"sh(shown=$(scontrol show job "$1") && printf '%s\n' "$shown" && exit
[ "$shown" != "Job $1 not found" ] || echo "Invalid job id" >&2
exit 1)sh";
  const std::string shown = ECOS_TRY(shell.output_of(script, {id}));
  std::vector<JobDetails> parts;
  for (const Fields& job : records_of(shown, "JobId=")) {
    parts.push_back(details_of(job));
    // On a line of its own, the folder's name can hold anything.
    constexpr std::string_view key = "\n   WorkDir=";
    const std::size_t start = shown.find(key, static_cast<std::size_t>(job.pairs.front().first.data() - shown.data()));
    if (start != std::string::npos)
      parts.back().folder = shown.substr(start + key.size(), shown.find('\n', start + 1) - start - key.size());
  }
  if (parts.empty()) return fail("Slurm shows no job {}", printable(id));
  return parts;
}

Result<std::string> script_of(const Shell& shell, std::int64_t job) {
  return shell.output_of(R"(exec scontrol write batch_script "$1" -)", {std::to_string(job)});
}

bool ListedJob::waits_for(const JobDetails& other) const {
  const auto whole = to_integer(other.job.id.substr(0, other.job.id.find_first_of("_+")));
  const auto is_it = [&](std::int64_t parent) { return parent == other.job.number || parent == whole; };
  return std::ranges::any_of(parents, is_it) || (singleton == other.name && user == other.user);
}

Result<std::vector<ListedJob>> list_jobs(const Shell& shell) {
  const std::string out = ECOS_TRY(shell.output_of(
      fmt::format("{}exec squeue -a -h -t PENDING,RUNNING --sort=-p -o '%A|%u|%P|%N|%D|%C|%h|%E|%r|%j'", batch_start)));
  std::vector<ListedJob> jobs;
  for (const std::string_view line : words(out, "\n")) {
    const auto cells = split(line, '|');
    if (cells.size() < 10) continue;
    const auto partitions = words(cells[2], ",");
    ListedJob& job = jobs.emplace_back(ListedJob{to_integer(cells[0]).value_or(0),
                                                 std::string(cells[1]),
                                                 {partitions.begin(), partitions.end()},
                                                 expand_hosts(cells[3]).value_or(Words()),
                                                 to_integer(cells[4]).value_or(1),
                                                 to_integer(cells[5]).value_or(1),
                                                 cells[6] == "NO",
                                                 cells[8] == "Resources" || cells[8] == "Priority"});
    for (const std::string_view part : words(cells[7], ":,?(")) {
      if (const auto parent = to_integer(part.substr(0, part.find_first_of("_+")))) job.parents.push_back(*parent);
      if (part == "singleton") job.singleton.emplace(cells[9].begin(), line.end());
    }
  }
  return jobs;
}

Result<std::vector<JobView>> view_job(const Shell& shell, const JobHandle& job, const Words& nodes) {
  const Words command =
      side_step(job, "ecos-view",
                {"--immediate=10", "--gres=none", "--mem=0", "--label", "--kill-on-bad-exit=0", "--chdir=/",
                 "--cpus-per-task=1", fmt::format("--nodes={}", nodes.size()), fmt::format("--ntasks={}", nodes.size()),
                 "--nodelist=" + join(nodes, ","), "sh", "-c", R"(exec ecosctl job "$0" --json)", job.id});
  const Reply reply = ECOS_TRY(shell.patient(Seconds(30)).run(command));
  std::map<std::string_view, std::string> by_rank;
  for (const std::string_view line : words(reply.out, "\n"))
    by_rank[line.substr(0, line.find(':'))] += line.substr(line.find(':') + 1);
  std::vector<JobView> views;
  for (const auto& [rank, text] : by_rank) {
    if (auto view = decode<JobView>(parse_json(text))) views.push_back(std::move(*view));
  }
  const auto said = words(reply.err, "\n");
  if (views.empty())
    return fail(
        "ECOS does not answer on its nodes: {}",
        said.empty() ? reply.complaint() : printable(said.front().substr(said.front().starts_with("0: ") ? 3 : 0)));
  return views;
}

std::optional<std::string> node_of_step(const Shell& shell, const JobHandle& job, std::string_view name) {
  const std::string out = shell
                              .output_of(R"(exec squeue -h --steps --jobs="$1" -o '%N|%j')",
                                         {job.id.find('+') == std::string::npos ? job.id : std::to_string(job.number)})
                              .value_or("");
  for (const std::string_view line : words(out, "\n")) {
    if (line.substr(line.find('|') + 1) == name) return first_host(line.substr(0, line.find('|')));
  }
  return std::nullopt;
}

Words enter_command(const Entry& entry) {
  Words command = side_step(entry.job, "ecos-connect",
                            {"--whole", "--nodes=1", "--ntasks=1", "--nodelist=" + entry.node,
                             "--chdir=" + entry.folder, entry.terminal ? "--pty" : "--unbuffered"});
  if (entry.quiet) command.emplace_back("-QQ");
  return command;
}

}  // namespace ecos::broker::slurm
