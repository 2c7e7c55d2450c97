#pragma once

#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <functional>
#include <string>

#include "ecos/base/result.hpp"
#include "ecos/base/text.hpp"

// What the main() of every ECOS command has in common. CLI11 is slow to compile, so only main.cpp includes this.
namespace ecos {

inline constexpr std::string_view probe_footer = "Bad usage exits with 3.";

/// What a command line asks for. It yields the exit status.
using Action = std::function<Result<int>()>;

/// Adds a flag whose text goes through one of the project's parsers, so that it fails like the same value in a file.
template <class T, class Parser>
CLI::Option* add_value(CLI::App& app, const std::string& flag, T& target, Parser parse, const std::string& help) {
  return app.add_option_function<std::string>(
      flag,
      [flag, &target, parse](const std::string& text) {
        auto value = parse(text);
        if (!value) throw CLI::ValidationError(flag, value.error().message);
        target = std::move(*value);
      },
      help);
}

/// Adds a subcommand that, when chosen, sets `chosen` to `action`.
inline CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Action& chosen,
                             Action action) {
  return *app.add_subcommand(name, help)->callback([&chosen, action = std::move(action)] { chosen = action; });
}

/// To a monitoring system, the 2 of bad usage would mean that the service is critical. So a probe answers UNKNOWN.
inline CLI::App& mark_as_probe(CLI::App& command) { return *command.footer(std::string(probe_footer)); }

/// Parses the command line that `declare` describes, runs the chosen action, and prints any error.
inline int run_command(const char* name, const char* purpose, int argc, char** argv,
                       const std::function<void(CLI::App&, Action&)>& declare) noexcept {
  try {
    CLI::App app(purpose, name);
    app.set_version_flag("--version", fmt::format("{} {}", name, version()));
    Action action;
    declare(app, action);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      const auto chosen = app.get_subcommands();
      if (error.get_exit_code() != 0 && !chosen.empty() && chosen.front()->get_footer() == probe_footer) {
        fmt::print("{} UNKNOWN - {}\n", name, replace_all(printable(error.what()), "|", "/"));
        return 3;
      }
      return app.exit(error) == 0 ? 0 : static_cast<int>(Blame::input);
    }
    if (!action) {
      std::fputs(app.help().c_str(), stderr);
      return static_cast<int>(Blame::input);
    }
    const Result<int> status = action();
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "standard output");
    if (status) return *status;
    for (const std::string_view line : split(status.error().message, '\n')) fmt::print(stderr, "{}: {}\n", name, line);
    return static_cast<int>(status.error().blame);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return static_cast<int>(Blame::failure);
  }
}

}  // namespace ecos
