#pragma once

#include <poll.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ecos/base/units.hpp"
#include "ecos/files/files.hpp"

namespace ecos {

/// Who is on the other end, as the kernel tells it.
struct Peer {
  uid_t uid = 0;
  pid_t pid = 0;
  /// Root, or the user that the daemon runs as.
  bool privileged = false;
};

/// Serves the daemon's socket from the control loop's thread without ever blocking it. Ordinary users are limited
/// in rate and in open connections, each alone and all together, so that they cannot crowd out root.
class ControlSocket {
 public:
  /// Turns a request line into a reply line.
  using Handler = std::function<std::string(std::string_view, const Peer&)>;

  static Result<ControlSocket> listen(const std::string& path);

  /// Answers requests until the deadline, or until `interrupt` becomes readable; true in that case.
  bool serve(SteadyTime deadline, const Fd& interrupt, const Handler& handler);
  void remove() const;

 private:
  struct Client {
    Fd socket;
    Peer peer;
    SteadyTime deadline;
    std::string request;
    std::string reply;
  };

  /// Admits requests at a steady rate, after a first burst.
  struct Allowance {
    SteadyTime spent_until;
    bool admit(SteadyTime now, double per_second);
  };

  void accept(SteadyTime now);
  bool admit(const Peer& peer, SteadyTime now);
  /// False once the client is done with.
  static bool advance(Client& client, const Handler& handler);

  std::string path_;
  Fd listener_;
  std::vector<Client> clients_;
  std::vector<pollfd> watched_;
  std::map<uid_t, Allowance> allowances_;
  Allowance shared_allowance_;
};

}  // namespace ecos
