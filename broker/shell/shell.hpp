#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ecos/base/result.hpp"
#include "ecos/base/units.hpp"
#include "ecos/process/process.hpp"

namespace ecos::broker {

using Words = std::vector<std::string>;

struct Pipe {
  Fd reader;
  Fd writer;

  static Result<Pipe> open();
};

struct Reply {
  /// As a shell gives it: 127 if there is no such command, and 128 + the signal if it was killed.
  int status = 0;
  std::string out;
  std::string err;

  /// The last line of `err`, printable, or else the status.
  std::string complaint() const;
};

/// Runs commands at a site, with exactly the words given. What a login prints before a command is dropped.
///
/// A call fails if the site is not reached, if the reply is over 64 MiB, or at the timeout. The local processes are
/// then killed, but a remote command may still finish. Any number of threads may call.
struct Shell {
  /// The words in front of `sh`, such as ssh and a host. None for this machine.
  Words prefix;
  Seconds timeout{10};

  Shell patient(Seconds longer) const { return {prefix, timeout + longer}; }

  /// The command reads from and writes to these descriptors. Without one, it has no input, and its output is the
  /// reply's.
  /// `at_start` is called once a login has given way to the command.
  Result<Reply> stream(const Words& command, Child::Streams streams, const std::function<void()>& at_start = {}) const;
  Result<Reply> run(const Words& command, std::string_view input = {}) const;
  /// Runs a constant script in sh, and also fails if that does. All that varies is in `arguments`.
  Result<std::string> output_of(std::string_view script, const Words& arguments = {},
                                std::string_view input = {}) const;
};

/// The command that runs a script of ours.
Words in_sh(std::string_view script, const Words& arguments);
/// One word for one POSIX shell.
std::string shell_quote(std::string_view word);
/// The words as a line for a shell, quoted only where they need it.
std::string shell_line(const Words& command);
bool is_shell_name(std::string_view name);
/// Letters, digits and a few signs, for a file's name.
std::string plain_file_name(std::string_view text);

}  // namespace ecos::broker
