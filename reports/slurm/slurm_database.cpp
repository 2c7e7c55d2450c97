#include "ecos/reports/slurm/slurm_database.hpp"

#include <algorithm>

#include "ecos/base/json.hpp"
#include "ecos/process/process.hpp"
#include "ecos/reports/slurm/installation.hpp"

namespace ecos::reports {
namespace {

constexpr Seconds database_patience{120};
constexpr std::size_t ids_at_once = 500;
constexpr std::string_view comment_key = "ecos_energy_j";
/// A comment may hold bars and line breaks.
constexpr char field_end = '\x1f';

Result<std::string> run_command(std::vector<std::string> words) {
  const std::string name = words.front();
  words.insert(words.begin(), {"env", "SLURM_TIME_FORMAT=%s"});
  return at(name, output_of(words, database_patience));
}

Result<> modify(const std::string& cluster, const std::string& id, const std::string& change) {
  std::vector<std::string> words{"sacctmgr", "--immediate", "modify", "job", "where", "jobid=" + id};
  if (!cluster.empty()) words.push_back("cluster=" + cluster);
  words.insert(words.end(), {"set", change});
  ECOS_TRY(run_command(words));
  return {};
}

/// The one that `ecosctl rebuild-plugin` has made for this Slurm goes before the package's.
std::optional<std::string> find_comment_helper() {
  const auto slurm = SlurmInstallation::find();
  const auto folder = slurm ? slurm->plugin_folder() : std::nullopt;
  if (folder && exists(*folder + "/ecos-admin-comment")) return *folder + "/ecos-admin-comment";
  return find_companion("ecos-admin-comment");
}

std::optional<Seconds> date_in(std::string_view text) {
  const auto date = to_integer(text);
  return date ? std::optional(Seconds(*date)) : std::nullopt;
}

}  // namespace

Result<bool> slurm_takes_energy() {
  const std::string text = ECOS_TRY(run_command({"sacctmgr", "--version"}));
  const auto parts = words(text, " .\n");
  const auto major = parts.size() > 2 ? to_integer(parts[1]) : std::nullopt;
  if (!major) return fail("sacctmgr gives its version as {}", quote(text));
  return std::pair(*major, to_integer(parts[2]).value_or(0)) >= std::pair<std::int64_t, std::int64_t>(25, 11);
}

Result<std::map<std::string, AccountedJob>> read_accounted(const std::string& cluster,
                                                           std::span<const std::string> ids) {
  std::map<std::string, AccountedJob> jobs;
  for (std::size_t first = 0; first < ids.size(); first += ids_at_once) {
    std::vector<std::string> words{
        "sacct",
        "--allocations",
        "--allusers",
        "--noheader",
        "--noconvert",
        "--parsable",
        fmt::format("--delimiter={}", field_end),
        "--format=JobID,UID,NNodes,Start,End,State,ConsumedEnergyRaw,AdminComment",
        "--jobs=" + join(ids.subspan(first, std::min(ids_at_once, ids.size() - first)), ",")};
    if (!cluster.empty()) words.push_back("--clusters=" + cluster);
    const std::string output = ECOS_TRY(run_command(words));
    const auto fields = split(output, field_end);
    if (fields.size() % 8 != 1) return fail("sacct's answer cannot be read; a comment may hold a control character");
    for (std::size_t i = 0; i + 1 < fields.size(); i += 8) {
      const bool again = fields[i + 5].starts_with("REQUEUE");
      jobs[std::string(trim(fields[i]))] = {to_integer(fields[i + 1]).value_or(-1),
                                            to_integer(fields[i + 2]).value_or(0),
                                            date_in(fields[i + 3]),
                                            again ? std::nullopt : date_in(fields[i + 4]),
                                            to_integer(fields[i + 6]).value_or(0),
                                            std::string(fields[i + 7])};
    }
  }
  return jobs;
}

Result<> write_energy(const std::string& cluster, const std::string& id, std::int64_t energy) {
  return modify(cluster, id, fmt::format("TRES=energy={}", energy));
}

Result<> write_comment(const std::string& cluster, const std::string& id, const std::string& comment) {
  if (comment == lower_case(comment) && comment.find_first_of("\"'") == std::string::npos)
    return modify(cluster, id, "AdminComment=" + comment);
  static const auto helper = find_comment_helper();
  if (!helper) return fail("sacctmgr would spoil its AdminComment; install ecos-slurm here, which can write it whole");
  const auto said = run_command({*helper, cluster, id, comment});
  if (said) return {};
  const bool stale = said.error().message.find("libslurm") != std::string::npos;
  return fail("{}{}", said.error().message, stale ? "; run: ecosctl rebuild-plugin" : "");
}

std::string with_energy(const std::string& comment, std::int64_t energy) {
  const Json json = parse_json(comment);
  const std::string key = json.is_object() ? fmt::format("\"{}\":", comment_key) : fmt::format("{}=", comment_key);
  if (const std::size_t place = comment.rfind(key); place != std::string::npos) {
    const std::size_t end = comment.find_first_not_of("0123456789", comment.find_first_not_of(' ', place + key.size()));
    return fmt::format("{}{}{}{}", comment.substr(0, place), key, energy,
                       comment.substr(std::min(end, comment.size())));
  }
  if (!json.is_object()) return fmt::format("{}{}{}{}", comment, comment.empty() ? "" : " ", key, energy);
  const std::size_t brace = comment.rfind('}');
  return fmt::format("{}{}{}{}{}", comment.substr(0, brace), json.empty() ? "" : ",", key, energy,
                     comment.substr(brace));
}

}  // namespace ecos::reports
