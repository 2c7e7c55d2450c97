#include "ecos/broker/wait/queue_log.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <memory>

#include "ecos/base/parse.hpp"
#include "ecos/broker/history/sacct.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace {

using LogComplaint = std::function<void(const std::string&)>;

constexpr std::size_t largest_queue_log = std::size_t{512} << 20U;
constexpr std::size_t swf_fields = 18;

/// zlib passes a file through if it is not compressed.
Result<std::string> read_maybe_gzipped(const std::string& path) {
  const Fd file = ECOS_TRY(open_file(path, O_RDONLY));
  const std::string name = printable(path);
  const auto too_large = [&name] {
    return bad_input("{}: larger than the limit of {} MiB; use a shorter period", name, largest_queue_log >> 20U);
  };
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzdopen(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0), "rb"),
                                                          gzclose);
  if (!stream) return fail("{}: {}", name, errno_text());
  std::error_code no_size;
  if (std::filesystem::file_size(path, no_size) > largest_queue_log && !no_size) return too_large();

  std::string text;
  std::vector<char> block(1U << 16U);
  int count = 0;
  while ((count = gzread(stream.get(), block.data(), static_cast<unsigned>(block.size()))) > 0) {
    if (text.size() + static_cast<std::size_t>(count) > largest_queue_log) return too_large();
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  int status = Z_OK;
  gzerror(stream.get(), &status);
  if (status == Z_ERRNO) return fail("{}: {}", name, errno_text());
  if (status != Z_OK) return bad_input("{}: the compressed data is damaged or cut short; copy the file again", name);
  return text;
}

std::string_view take_log_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trim(line);
}

/// By a header comment or a row of numbers near the top, so that one damaged line does not decide.
bool looks_like_swf(std::string_view text) {
  for (int lines = 0; lines < 20 && !text.empty();) {
    const std::string_view line = take_log_line(text);
    if (line.empty()) continue;
    if (line.starts_with(';')) return true;
    if (line.find_first_not_of("0123456789.- \t") == std::string_view::npos && to_number(words(line).front())) {
      return true;
    }
    ++lines;
  }
  return false;
}

Result<QueueJob> parse_swf_job(std::string_view line, Seconds epoch) {
  const std::vector<std::string_view> cells = words(line.substr(0, line.find(';')));
  if (cells.size() < swf_fields) return bad_input("{} fields, where an SWF job has {}", cells.size(), swf_fields);
  // Fields are numbered from one, as in the format's definition. A negative value is unknown.
  std::array<double, 12> field{};
  for (const std::size_t i : {2U, 3U, 4U, 5U, 8U, 9U, 11U}) {
    const std::optional<double> value = to_number(cells[i - 1]);
    if (!value || std::abs(*value) > 1e12) {
      return bad_input("field {} is {}, not a number up to 1e12; use -1 for the unknown", i, quote(cells[i - 1]));
    }
    field.at(i) = *value;
  }
  if (field[2] < 0) return bad_input("the job has no time of submission in field 2");

  QueueJob job{.id = std::string(cells[0]),
               .user = std::string(cells[11]),
               .partition = fmt::format("{}/{}", cells[15], cells[14]),
               .cores = std::llround(field[8] > 0 ? field[8] : std::max(field[5], 0.0)),
               .limit = Seconds(std::max(field[9], 0.0)),
               .submit = epoch + Seconds(field[2])};
  const Seconds wait(field[3]);
  const Seconds run(field[4]);
  const bool cancelled = run < Seconds() && (field[11] == 5 || field[5] <= 0);
  if (wait < Seconds() || cancelled) {
    job.end = job.submit + std::max(wait, Seconds());
    return job;
  }
  job.start = job.submit + wait;
  if (run >= Seconds()) job.end = *job.start + run;
  return job;
}

std::vector<QueueJob> parse_swf(std::string_view text, const std::string& name, const LogComplaint& complain) {
  std::vector<QueueJob> jobs;
  Seconds epoch{};
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_log_line(text);
    if (line.starts_with(';')) {
      const std::vector<std::string_view> header = words(line, ";: \t");
      if (jobs.empty() && header.size() == 2 && header[0] == "UnixStartTime") {
        epoch = Seconds(std::clamp(to_number(header[1]).value_or(0), 0.0, 1e12));
      }
    } else if (!line.empty()) {
      Result<QueueJob> job = parse_swf_job(line, epoch);
      if (job) {
        jobs.push_back(std::move(*job));
      } else {
        complain(fmt::format("{}:{}: {}; the line is skipped", name, number, job.error().message));
      }
    }
  }
  return jobs;
}

Result<std::vector<QueueJob>> submissions_in_sacct(std::string_view text, const std::string& name,
                                                   const LogComplaint& complain) {
  std::vector<QueueJob> jobs;
  const auto add = [&jobs](const SacctJob& job) {
    if (job.queue.submit > Seconds()) jobs.push_back(job.queue);
  };
  ECOS_TRY(parse_sacct(text, name, add, complain));
  return jobs;
}

}  // namespace

Result<std::vector<QueueJob>> read_queue_log(const std::string& path, const LogComplaint& complain) {
  const std::string text = plain_text(ECOS_TRY(as_input(read_maybe_gzipped(path))));
  const std::string name = printable(path);
  auto jobs = looks_like_swf(text) ? parse_swf(text, name, complain) : submissions_in_sacct(text, name, complain);
  if (!jobs || jobs->empty()) {
    return bad_input(
        "{}: holds no job with a time of submission; give a log in the Standard Workload Format, or the output of: "
        "sacct -aXP -S DATE -o JobID,User,Partition,ReqCPUS,Timelimit,Submit,Start,End,State",
        name);
  }
  std::ranges::stable_sort(*jobs, {}, &QueueJob::submit);
  return jobs;
}

}  // namespace ecos::broker
