#pragma once

#include "ecos/broker/sites/sites.hpp"

namespace ecos::broker {

struct SiteReply {
  /// As a shell gives it: 127 if there is no such command, and 128 + the signal if it was killed.
  int status = 0;
  std::string out;
  std::string err;

  /// The last line of `err`, printable, or else the status.
  std::string complaint() const;
};

/// Of `out` and `err` together.
inline constexpr std::size_t most_reply_bytes = std::size_t{64} << 20U;

/// One word for one POSIX shell.
std::string shell_quote(std::string_view word);

/// Runs a command at the site, with exactly these words and with `input`, which may be any bytes, as its standard
/// input. What a login prints before the command is dropped. Fails if the site has no Slurm or is not reached, if the
/// output is too long, or at the timeout. The local processes are then killed, but a remote command may still finish.
/// Any number of threads may call it.
Result<SiteReply> run_at_site(const SiteState& site, const std::vector<std::string>& argv, std::string_view input,
                              Seconds timeout);

}  // namespace ecos::broker
