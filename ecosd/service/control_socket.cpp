#include "ecos/ecosd/service/control_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"
#include "ecos/protocol/messages.hpp"

namespace ecos {
namespace {

constexpr Seconds client_limit{2};
constexpr Seconds burst{3};
constexpr double requests_per_user = 30;
constexpr double requests_of_all_users = 120;
constexpr std::ptrdiff_t connections_per_user = 8;
constexpr std::ptrdiff_t connections_of_all_users = 64;
constexpr std::size_t most_connections = 512;

}  // namespace

Result<ControlSocket> ControlSocket::listen(const std::string& path) {
  ControlSocket server;
  server.path_ = path;
  server.listener_ = Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(std::data(address.sun_path), sizeof address.sun_path - 1);
  server.remove();
  if (!server.listener_ ||
      ::bind(server.listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::chmod(path.c_str(), 0666) != 0 || ::listen(server.listener_.get(), 256) != 0) {
    return fail("cannot listen at {}: {}; check run_dir", path, errno_text());
  }
  return server;
}

void ControlSocket::remove() const { ::unlink(path_.c_str()); }

bool ControlSocket::serve(SteadyTime deadline, const Fd& interrupt, const Handler& handler) {
  // At least one round, so that a loop that is always late still hears signals and requests.
  do {
    watched_.assign({{interrupt.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}});
    SteadyTime wake = deadline;
    for (const Client& client : clients_) {
      watched_.push_back({client.socket.get(), static_cast<short>(client.reply.empty() ? POLLIN : POLLOUT), 0});
      wake = std::min(wake, client.deadline);
    }
    const timespec timeout = time_until(wake);
    ::ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
    if (watched_[0].revents != 0) return true;

    const SteadyTime now = steady_now();
    for (std::size_t i = 0; i < clients_.size(); ++i) {
      const bool open = watched_[i + 2].revents == 0 || advance(clients_[i], handler);
      if (!open || now >= clients_[i].deadline) clients_[i].socket = Fd();
    }
    std::erase_if(clients_, [](const Client& client) { return !client.socket; });
    if (watched_[1].revents != 0) accept(now);
  } while (steady_now() < deadline);
  return false;
}

void ControlSocket::accept(SteadyTime now) {
  for (int batch = 0; batch < 64; ++batch) {
    Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    ucred credentials{};
    socklen_t size = sizeof credentials;
    if (!socket || ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return;
    const Peer peer{credentials.uid, credentials.pid, credentials.uid == 0 || credentials.uid == ::geteuid()};
    if (admit(peer, now)) {
      clients_.push_back({std::move(socket), peer, after(now, client_limit), {}, {}});
    } else {
      static const std::string refusal = encode_reply(fail("too many requests; wait a second and try again"));
      ::send(socket.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
    }
  }
}

bool ControlSocket::admit(const Peer& peer, SteadyTime now) {
  if (peer.privileged) {
    if (clients_.size() >= most_connections) clients_.erase(clients_.begin());
    return true;
  }
  std::erase_if(allowances_, [&](const auto& entry) { return entry.second.spent_until < now; });
  const auto own = std::ranges::count_if(clients_, [&](const Client& client) { return client.peer.uid == peer.uid; });
  const auto all = std::ranges::count_if(clients_, [](const Client& client) { return !client.peer.privileged; });
  return own < connections_per_user && all < connections_of_all_users &&
         allowances_[peer.uid].admit(now, requests_per_user) && shared_allowance_.admit(now, requests_of_all_users);
}

bool ControlSocket::Allowance::admit(SteadyTime now, double per_second) {
  if (spent_until > after(now, burst)) return false;
  spent_until = after(std::max(spent_until, now), Seconds(1 / per_second));
  return true;
}

bool ControlSocket::advance(Client& client, const Handler& handler) {
  if (client.reply.empty()) {
    std::array<char, max_request_bytes + 1> block;
    const ssize_t count = ::recv(client.socket.get(), block.data(), block.size(), 0);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    client.request.append(block.data(), static_cast<std::size_t>(count));
    const std::size_t end = client.request.find('\n');
    if (end == std::string::npos && client.request.size() <= max_request_bytes) return true;
    client.reply = handler(std::string_view(client.request).substr(0, end), client.peer);
  }
  const ssize_t sent = ::send(client.socket.get(), client.reply.data(), client.reply.size(), MSG_NOSIGNAL);
  if (sent < 0) return errno == EAGAIN;
  client.reply.erase(0, static_cast<std::size_t>(sent));
  return !client.reply.empty();
}

}  // namespace ecos
