#include "ecos/counters/likwid/likwid_source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/base/time.hpp"

namespace ecos {
namespace {

using likwid::State;

constexpr Seconds first_retry{0.1};
constexpr Seconds longest_retry{30};
/// Long enough for a user's tool to get from clearing the counters to programming them.
constexpr Seconds taken_retry{2};
constexpr Seconds start_limit{20};
constexpr Seconds answer_limit{2};

std::string argument_for(const Event& event) { return fmt::format("{:#x}={}", event.code.selector(), event.likwid); }

}  // namespace

bool likwid_tool_runs() {
  const std::set<std::string> programs = running_programs();
  return programs.contains("likwid-perfctr") || programs.contains("likwid-accessD") || programs.contains("likwid-lua");
}

Result<> LikwidSource::check(const CpuSet& cpus, const CpuIdentity& identity, const Microarchitecture& events) {
  if (identity.vendor != Vendor::intel && identity.vendor != Vendor::amd) return fail("ECOS uses it on x86 only");
  if (events.hybrid) return fail("it cannot count on two kinds of core");
  if (cpus.back() >= likwid::most_threads) return fail("it handles at most {} threads", likwid::most_threads);
  if (kernel_locked_down()) return fail("kernel lockdown forbids it to write the registers");
  const std::string device = fmt::format("/dev/cpu/{}/msr", cpus.front());
  if (::access(device.c_str(), R_OK | W_OK) != 0) return fail("{}: {}", device, errno_text());
  if (!find_companion("ecos-likwid")) return fail("ecos-likwid is not installed");
  return {};
}

Result<> LikwidSource::check_cpu() {
  const std::string program = find_companion("ecos-likwid").value_or("ecos-likwid");
  const Fd nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  Child child =
      ECOS_TRY(Child::start(std::array<std::string, 2>{program, "--knows-cpu"}, {-1, nowhere.get(), nowhere.get()}));
  const std::optional<int> status = child.wait(start_limit);
  if (status == 1) return fail("the installed version does not know this CPU");
  if (status != 0) return fail("{} --knows-cpu fails; run it to see why", program);
  return {};
}

Result<std::unique_ptr<CounterSource>> LikwidSource::open(const CpuSet& cpus, const CpuIdentity& identity,
                                                          const Microarchitecture& events, bool polite) {
  std::vector<std::string> command{find_companion("ecos-likwid").value_or("ecos-likwid"), "--cpus", cpus.to_string(),
                                   "--stalls", argument_for(events.stalls)};
  if (events.misses) command.insert(command.end(), {"--misses", argument_for(*events.misses)});
  if (identity.vendor == Vendor::intel) command.emplace_back("--intel");
  if (polite) command.emplace_back("--polite");
  const auto flops = events.flops.empty() ? std::nullopt : std::optional(argument_for(events.flops.front()));

  auto source = std::make_unique<LikwidSource>(cpus, identity, std::move(command), flops);
  source->start();
  return source;
}

LikwidSource::LikwidSource(CpuSet cpus, CpuIdentity identity, std::vector<std::string> command,
                           std::optional<std::string> flops)
    : cpus_(std::move(cpus)),
      identity_(std::move(identity)),
      command_(std::move(command)),
      flops_(std::move(flops)),
      retry_delay_(first_retry),
      counts_(cpus_.size()) {}

LikwidSource::~LikwidSource() { stop(); }

SourceState LikwidSource::state() const {
  if (proven_) return SourceState::running;
  // A first child that cannot count flops is followed by one that does without.
  return stage_ != Stage::resting || (!ask_for_flops_ && state_ == State::unusable) ? SourceState::starting
                                                                                    : SourceState::unusable;
}

std::optional<Fault> LikwidSource::read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime deadline) {
  interruptions_ = 0;
  if (stage_ == Stage::resting && may_start()) start();
  if (stage_ == Stage::starting || stage_ == Stage::answering) {
    stale_ = true;
    if (!receive(steady_now()) && stage_ != Stage::resting && steady_now() > stage_end_) {
      give_up(State::failed, "ecos-likwid does not answer");
    }
  }
  if (state() == SourceState::starting)
    return Fault{"counters_starting", Severity::note, "LIKWID is starting", "none; nothing is capped until it counts"};
  if (stage_ != Stage::ready) return fault_;

  stage_ = Stage::answering;
  stage_end_ = after(steady_now(), answer_limit);
  ::send(socket_.get(), "r", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  if (receive(deadline) && !std::exchange(stale_, false)) {
    convert(threads, elapsed);
    fault_.reset();
    retry_delay_ = first_retry;
  }
  return fault_;
}

bool LikwidSource::may_start() {
  if (steady_now() < stage_end_) return false;
  // Between its event sets a tool leaves the counters stopped, so free registers alone do not prove that it is done.
  if (state_ != State::taken || !likwid_tool_runs()) return true;
  saw_user_ = true;
  stage_end_ = after(steady_now(), taken_retry);
  return false;
}

void LikwidSource::start() {
  std::array<int, 2> pair{-1, -1};
  ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair.data());
  socket_ = Fd(pair[0]);
  const Fd theirs(pair[1]);
  // LIKWID prints a line for every register that it cannot reach; the child's reports carry the cause.
  const Fd nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  std::vector<std::string> command = command_;
  if (flops_ && ask_for_flops_) command.insert(command.end(), {"--flops", *flops_});
  // A tool that was killed leaves its selectors running.
  if (std::exchange(saw_user_, false)) command.emplace_back("--reclaim");
  auto child = Child::start(command, {theirs.get(), nowhere.get(), nowhere.get()});
  if (!child) {
    give_up(State::failed, child.error().message);
    return;
  }
  child_ = std::move(*child);
  stage_ = Stage::starting;
  stage_end_ = after(steady_now(), start_limit);
  stale_ = true;
}

void LikwidSource::stop() {
  socket_ = Fd();
  // The child clears its selectors before it ends, unless it hangs.
  if (child_ && stage_ != Stage::answering) child_->wait(Seconds(0.3));
  child_.reset();
  stage_ = Stage::resting;
}

bool LikwidSource::receive(SteadyTime deadline) {
  if (!wait_for(socket_.get(), POLLIN, deadline)) return false;
  likwid::Report report;
  std::array<iovec, 2> parts{{{&report, sizeof report}, {counts_.data(), std::span(counts_).size_bytes()}}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const std::size_t expected = parts[0].iov_len + (stage_ == Stage::answering ? parts[1].iov_len : 0);
  const ssize_t size = ::recvmsg(socket_.get(), &message, MSG_DONTWAIT);
  stage_ = Stage::ready;
  if (size <= 0) {
    give_up(State::failed, fmt::format("ecos-likwid ended with status {}", child_->wait(Seconds(0.01)).value_or(0)));
  } else if (report.version != likwid::wire_version || std::cmp_not_equal(size, expected)) {
    give_up(State::unusable, "ecos-likwid is of another version than ecosd");
  } else if (report.state == State::outdated) {
    stop();
    stage_end_ = steady_now();
  } else if (report.state != State::counting) {
    report.cause.back() = '\0';
    give_up(report.state, report.cause.data());
  } else {
    state_ = State::counting;
    if (!std::exchange(proven_, true)) fault_.reset();
    counts_flops_ = report.counts_flops;
    interruptions_ = static_cast<double>(report.accesses) / static_cast<double>(cpus_.size());
    if (report.reference_hertz > 0) reference_ = hertz(report.reference_hertz);
    if (reference_.si() == 0) reference_ = nominal_clock(identity_).value_or(Frequency());
  }
  return stage_ == Stage::ready;
}

void LikwidSource::give_up(State state, const std::string& cause) {
  stop();
  state_ = state;
  if (state == State::taken) {
    saw_user_ = likwid_tool_runs();
    fault_ = counters_taken(cause);
    stage_end_ = after(steady_now(), taken_retry);
    proven_ = true;
  } else if (state == State::kernels) {
    fault_ = {"counters_in_use", Severity::warning, cause, "none; counters: auto goes over to perf if that works"};
    stage_end_ = after(steady_now(), taken_retry);
    proven_ = true;
  } else {
    fault_ = {"counters_lost", Severity::warning, cause, "ECOS starts it again; if this lasts, set counters: perf"};
    stage_end_ = after(steady_now(), retry_delay_);
    retry_delay_ = std::min(retry_delay_ * 2, longest_retry);
  }
  // The next child tries without flops at once. If it fails too, they were not the cause, and the one after has them.
  if (state == State::unusable && flops_) {
    ask_for_flops_ = !ask_for_flops_;
    if (!ask_for_flops_) stage_end_ = steady_now();
  }
}

void LikwidSource::convert(std::span<ThreadSample> threads, Seconds elapsed) const {
  auto counts = counts_.begin();
  for (const Cpu cpu : cpus_) {
    threads[cpu] = {.valid = true,
                    .cycles = counts->cycles,
                    .stall_cycles = counts->stall_cycles,
                    .instructions = counts->instructions,
                    .misses = counts->misses,
                    .busy = busy_time(counts->cycles, counts->reference_cycles, reference_, elapsed),
                    .flops = counts->flops};
    ++counts;
  }
}

}  // namespace ecos
