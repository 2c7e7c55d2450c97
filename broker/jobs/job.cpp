#include "ecos/broker/jobs/job.hpp"

#include <algorithm>
#include <filesystem>

#include "ecos/broker/jobs/formats.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace job_files {
namespace {

constexpr std::ptrdiff_t most_script_lines = 1'000'000;

Result<Job> read_script(std::string_view text, const std::string& path, const slurm::Options& later) {
  if (text.find('\0') != std::string_view::npos) {
    return bad_input("{}: this is not text; give a job script or QCG XML, saved as UTF-8", printable(path));
  }
  if (std::ranges::count(text, '\n') > most_script_lines) {
    return bad_input("{}: longer than the limit of {} lines; check that this is the right file", printable(path),
                     most_script_lines);
  }
  // The first directive decides, because a script may write another one.
  for (const std::string_view line : split(text, '\n')) {
    if (after_marker(line, "#QCG")) return read_qcg_script(text, path);
    if (slurm::is_directive(trim(line))) return read_sbatch(text, path, later);
  }
  if (trim(text).starts_with("#!")) return read_sbatch(text, path, later);
  return bad_input("{}: {}; give a script with #SBATCH or #QCG lines, or QCG XML", line_place(path, 1),
                   trim(text).empty() ? "the file is empty" : "this is not a job");
}

/// The tasks of a workflow are different programs, whose records must not be mixed.
void name_applications(Job& job) {
  if (job.name.empty()) job.name = std::filesystem::path(job.path).filename();
  for (JobTask& task : job.tasks) {
    for (const JobVariable& variable : task.program.environment) {
      if (variable.name == "ECOS_TAG") task.application = variable.value;
    }
    if (!task.application.empty()) continue;
    task.application = job.tasks.size() == 1 ? job.name : job.name + '.' + task.request.id;
  }
}

/// Measures each path once. It stops counting after so many files, so that a staged home folder does not hold up a
/// ranking.
class InputSizes {
 public:
  double of(const std::string& path) {
    const auto [known, added] = sizes_.try_emplace(path);
    if (added) known->second = file_size(path) + folder_size(path);
    return known->second;
  }

 private:
  static double file_size(const std::filesystem::path& path) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    return error ? 0 : static_cast<double>(size);
  }

  double folder_size(const std::string& path) {
    using Walk = std::filesystem::recursive_directory_iterator;
    double sum = 0;
    std::error_code error;
    for (Walk entry(path, std::filesystem::directory_options::skip_permission_denied, error);
         !error && entry != Walk() && files_left_ > 0; entry.increment(error), --files_left_) {
      sum += file_size(entry->path());
    }
    return sum;
  }

  std::map<std::string, double> sizes_;
  std::size_t files_left_ = 200'000;
};

void measure_inputs(Job& job) {
  InputSizes sizes;
  for (JobTask& task : job.tasks) {
    const auto add = [&](const StagedFile& file) {
      if (const auto path = local_path_of(job, file.location)) task.request.input_bytes += sizes.of(*path);
    };
    for (const StagedFile& file : task.stage_in) add(file);
    if (task.program.executable) add(*task.program.executable);
    if (task.program.input) add(*task.program.input);
  }
}

}  // namespace
}  // namespace job_files

Result<Job> parse_job(std::string_view bytes, const std::string& path, const slurm::Options& later) {
  if (bytes.size() > largest_job_file) {
    return bad_input("{}: larger than the limit of {} MiB; check that this is the right file", printable(path),
                     largest_job_file >> 20U);
  }
  const std::string text = with_line_feeds(ECOS_TRY(at(printable(path), plain_text(bytes))));
  Job job = ECOS_TRY(trim(text).starts_with('<') ? job_files::read_qcg_xml(bytes, path)
                                                 : job_files::read_script(text, path, later));
  job.mended = job.format == JobFormat::sbatch && job.tasks.front().as_written->text != bytes;
  job_files::name_applications(job);
  return job;
}

Result<Job> load_job(const std::string& path, const slurm::Options& later) {
  Job job = ECOS_TRY(parse_job(ECOS_TRY(as_input(read_file(path, largest_job_file))), path, later));
  if (job.format == JobFormat::sbatch) {
    for (const auto& [line, remark] : job.tasks.front().as_written->remarks)
      fmt::print(stderr, "ecos-broker: {}: {}\n", job_files::line_place(path, line), remark);
  }
  job_files::measure_inputs(job);
  return job;
}

std::optional<std::string> local_path_of(const Job& job, std::string_view location) {
  for (const std::string_view scheme : {"file://localhost/", "file:/"}) {
    if (!location.starts_with(scheme)) continue;
    const std::string_view rest = location.substr(scheme.size() - 1);
    const bool other_host = rest.starts_with("//") && !rest.starts_with("///");
    if (other_host) return std::nullopt;
    return std::filesystem::path(rest.starts_with("///") ? rest.substr(2) : rest);
  }
  if (location.empty() || location.find("://") != std::string_view::npos) return std::nullopt;
  return std::filesystem::path(job.path).parent_path() / location;
}

}  // namespace ecos::broker
