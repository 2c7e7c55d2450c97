#pragma once

#include <string>
#include <string_view>

#include "ecos/ecosd/daemon.hpp"
#include "ecos/ecosd/service/control_socket.hpp"

namespace ecos {

/// The reply line for a request line, which may hold any bytes.
std::string answer(Daemon& daemon, std::string_view line, const Peer& peer);

/// Carries out the requests that the Slurm plugin left while no daemon answered.
void take_pending_requests(Daemon& daemon);

}  // namespace ecos
