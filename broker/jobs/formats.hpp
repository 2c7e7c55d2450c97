#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ecos/base/parse.hpp"
#include "ecos/broker/jobs/job.hpp"

// What the readers of the formats share.
namespace ecos::broker::job_files {

constexpr std::int64_t most_cores = 1'000'000'000;
constexpr std::size_t most_tasks = 100'000;
constexpr Names<ProcessPer, 4> process_per_names{{"none", "core", "socket", "node"}};

/// The scripts come as plain text, the XML as it was saved.
Result<Job> read_sbatch(std::string_view text, const std::string& path, const slurm::Options& later);
Result<Job> read_qcg_script(std::string_view text, const std::string& path);
Result<Job> read_qcg_xml(std::string_view bytes, const std::string& path);

/// What follows a marker such as "#QCG", if the line starts with it.
std::optional<std::string_view> after_marker(std::string_view line, std::string_view marker);
std::string line_place(const std::string& path, std::size_t line);

/// Of cores, nodes or processes.
Result<std::int64_t> parse_count(std::string_view text);
/// The product of two counts.
Result<std::int64_t> multiply_counts(std::int64_t a, std::int64_t b);
/// Of up to ten years. A bare number is seconds.
Result<Seconds> parse_job_duration(std::string_view text);
/// Adds the names of a list such as "a,b".
void add_names(std::vector<std::string>& names, std::string_view list);

void note_unknown(JobTask& task, std::string what, std::size_t line);
/// A kernel that takes this amount of any nodes.
criteria::Kernel kernel_anywhere(std::string id, const std::vector<criteria::Amount>& amounts);
/// Call it when the task's walltime is known.
void add_open_plan(JobTask& task, std::vector<criteria::Kernel> kernels);
/// For a reservation that names no site. Call it when the task's sites are known.
void add_reservations(criteria::Task& request, const std::vector<std::string>& names);

}  // namespace ecos::broker::job_files
