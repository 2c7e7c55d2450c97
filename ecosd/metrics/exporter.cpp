#include "ecos/ecosd/metrics/exporter.hpp"

#include <netdb.h>
#include <prometheus/text_serializer.h>
#include <sys/socket.h>

#include "ecos/base/time.hpp"
#include "ecos/files/worker.hpp"
#include "ecos/process/process.hpp"

namespace ecos {
namespace {

/// `address` is numeric, and gets the port that was bound.
Result<Fd> listen_at(std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string host = address.starts_with('[') ? address.substr(1, colon - 2) : address.substr(0, colon);
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), address.substr(colon + 1).c_str(), &hints, &found) != 0)
    return fail("no such address");
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> place(found, ::freeaddrinfo);
  Fd listener(::socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (listener.get() < 0) return fail("this kind of address is not available ({})", errno_text());
  const int on = 1;
  ::setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (place->ai_family == AF_INET6) ::setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  if (::bind(listener.get(), place->ai_addr, place->ai_addrlen) != 0 || ::listen(listener.get(), SOMAXCONN) != 0 ||
      ::getsockname(listener.get(), place->ai_addr, &place->ai_addrlen) != 0) {
    return fail("the port is taken, or the address is not this node's ({})", errno_text());
  }
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(place->ai_addr, place->ai_addrlen, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV);
  address = address.substr(0, colon + 1) + port.data();
  return listener;
}

}  // namespace

struct Exporter::Server {
  Server(Child started, Fd input) : child(std::move(started)), pages(std::make_shared<Fd>(std::move(input))) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    ::shutdown(pages->get(), SHUT_RDWR);
    child.wait(Seconds(0.2));
  }

  Child child;
  std::shared_ptr<Fd> pages;
  /// A child that does not read must not hold up the loop.
  Worker writer{4};
};

Exporter::Exporter() : page_(std::make_shared<std::vector<prometheus::MetricFamily>>()) {}

Exporter::~Exporter() = default;

void Exporter::listen(const std::optional<std::string>& address) {
  if (std::exchange(wanted_, address) != address) {
    server_.reset();
    bound_ = address;
    next_attempt_ = {};
  }
  if (const auto status = server_ ? server_->child.wait(Seconds(0)) : std::nullopt) {
    trouble_ = fmt::format("ecos-metrics ended with status {}", *status);
    server_.reset();
  }
  if (server_ || !address || steady_now() < next_attempt_) return;
  next_attempt_ = after(steady_now(), Seconds(1));
  if (const Result<> started = start(); !started) trouble_ = started.error().message;
}

Result<> Exporter::start() {
  const auto program = find_companion("ecos-metrics");
  if (!program) return fail("ecos-metrics is not installed");
  const Fd listener = ECOS_TRY(listen_at(*bound_));
  std::array<int, 2> pair{-1, -1};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0) return fail("{}", errno_text());
  Fd ours(pair[0]);
  const Fd theirs(pair[1]);
  server_ = std::make_unique<Server>(ECOS_TRY(Child::start(std::array{*program}, {theirs.get(), listener.get()})),
                                     std::move(ours));
  send();
  return {};
}

void Exporter::publish(MetricPage page) {
  page_ = std::make_shared<std::vector<prometheus::MetricFamily>>(page.take());
  if (server_) send();
}

void Exporter::send() {
  server_->writer.post([page = page_, pages = server_->pages] {
    write_all(pages->get(), prometheus::TextSerializer().Serialize(*page) + '\0');
    return Result<>();
  });
}

std::size_t Exporter::series() const {
  std::size_t count = 0;
  for (const prometheus::MetricFamily& family : *page_) count += family.metric.size();
  return count;
}

void Exporter::add_faults(Faults& faults) const {
  if (!wanted_ || server_) return;
  faults.push_back({"metrics_port", Severity::warning,
                    fmt::format("metrics cannot be served at {}: {}", *wanted_, trouble_),
                    "free the port or change metrics.listen; ECOS keeps trying, and capping is not affected"});
}

}  // namespace ecos
