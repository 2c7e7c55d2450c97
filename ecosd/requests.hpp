#pragma once

#include <string>
#include <string_view>

#include "ecos/ecosd/control_socket.hpp"
#include "ecos/ecosd/daemon.hpp"

namespace ecos {

/// The reply line for a request line, which may hold any bytes.
std::string answer(Daemon& daemon, std::string_view line, const Peer& peer);

}  // namespace ecos
