#include "ecos/broker/pilot/run/step.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

namespace ecos::broker {
namespace {

constexpr std::string_view began_mark = "ecos-pilot: step ";
constexpr std::string_view ended_mark = "ecos-pilot: status ";
constexpr std::size_t longest_step_line = 4096;

/// Standard error carries the news, and standard input the commands of each task. Where the step spans nodes, the other
/// processes only hold their cores. What a task leaves in the background would keep the step open, or run beside the
/// next. Descriptor 27 tells when that has gone by itself.
std::string step_script(const TaskLaunch& launch) {
  const std::string first = fmt::format("[ {} = 0 ]", slurm::own_rank);
  const std::string hello = fmt::format("echo \"{}{}\" >&2", began_mark, slurm::own_step);
  if (launch.ranks) return fmt::format("! {} || {}\n{}", first, hello, launch.commands);
  return fmt::format(R"sh({} || exit 0
{}
while IFS= read -r -d '' commands; do
  {{ read -r status; read -r -t {}; }} < <( (eval "$commands") </dev/null 27>&1 >/dev/null; echo $?)
  trap '' TERM; kill -- -$$ 2>/dev/null; trap - TERM
  printf '\n{}%s\n' "${{status:-1}}" >&2
done)sh",
                     first, hello, leftovers_grace.count(), ended_mark);
}

Result<Fd> open_stream(const std::string& path, int flags) {
  if (flags != O_RDONLY && !path.empty()) ECOS_TRY(make_directories(std::filesystem::path(path).parent_path()));
  return open_file(path.empty() ? "/dev/null" : path, flags, 0666);
}

}  // namespace

Result<PilotStep> PilotStep::start(const slurm::JobHandle& job, const TaskLaunch& launch, bool kept) {
  constexpr int written = O_WRONLY | O_CREAT | O_TRUNC;
  Pipe channel = ECOS_TRY(Pipe::open());
  std::array<int, 2> ends{-1, -1};
  if (!launch.ranks && ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot make a socket: {}", errno_text());
  Fd input(ends[1]);
  const Fd its_input = launch.ranks ? ECOS_TRY(open_stream(launch.input, O_RDONLY)) : Fd(ends[0]);
  if (launch.ranks) ECOS_TRY(open_stream(launch.error, written));
  const Fd output = ECOS_TRY(open_stream(launch.ranks ? launch.output : "", written));
  Words command = slurm::step_command(job, launch.name, launch.shares, launch.ranks);
  command.insert(command.end(), {"bash", "--norc", "-c", step_script(launch)});
  PilotStep step(ECOS_TRY(Child::start(command, {its_input.get(), output.get(), channel.writer.get()})));
  step.input_ = std::move(input);
  step.channel_ = std::move(channel.reader);
  ::fcntl(step.channel(), F_SETFL, O_NONBLOCK);
  if (!launch.ranks) step.run(launch);
  if (!kept || launch.shares.size() > 1) step.close();
  return step;
}

void PilotStep::run(const TaskLaunch& launch) {
  last_words_.clear();
  // If srun has gone, its exit tells.
  std::ignore = ::send(input_.get(), launch.commands.c_str(), launch.commands.size() + 1, MSG_NOSIGNAL);
}

void PilotStep::kill() {
  cut_short_ = true;
  srun_.signal(SIGTERM);
}

void PilotStep::take_line(std::string_view line, News& news) {
  cut_short_ = cut_short_ || slurm::tells_of_cancellation(line);
  if (line.starts_with(began_mark) && !id_) {
    id_ = to_integer(line.substr(began_mark.size())).value_or(0);
    news.began = true;
    last_words_.clear();
  } else if (line.starts_with(ended_mark)) {
    news.task_status = static_cast<int>(to_integer(line.substr(ended_mark.size())).value_or(1));
  } else if (!trim(line).empty() && (!id_ || !line.starts_with("srun: ") || last_words_.empty())) {
    last_words_ = printable(trim(line).substr(0, 300));
  }
}

PilotStep::News PilotStep::news() {
  News news;
  std::array<char, 8192> buffer{};
  const ssize_t count = channel_ ? ::read(channel(), buffer.data(), buffer.size()) : 0;
  if (count > 0) unread_.append(buffer.data(), static_cast<std::size_t>(count));
  const auto lines = split(unread_, '\n');
  for (const std::string_view line : std::span(lines).first(lines.size() - 1)) take_line(line, news);
  unread_ = std::string(lines.back().substr(0, longest_step_line));
  if (count == 0) {
    channel_ = Fd();
    news.exit_status = srun_.wait(Seconds(0.002));
  }
  return news;
}

}  // namespace ecos::broker
