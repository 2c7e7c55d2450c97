#pragma once

#include "ecos/process/command.hpp"

// Each adds one subcommand of ecos-broker, and keeps that subcommand's options alive.
namespace ecos::broker {

void add_rank(CLI::App& app, Action& chosen);
void add_plan(CLI::App& app, Action& chosen);
void add_submit(CLI::App& app, Action& chosen);
void add_status(CLI::App& app, Action& chosen);
void add_cancel(CLI::App& app, Action& chosen);
void add_resources(CLI::App& app, Action& chosen);
void add_import(CLI::App& app, Action& chosen);
void add_backtest(CLI::App& app, Action& chosen);
void add_pilot(CLI::App& app, Action& chosen);
void add_pilot_calls(CLI::App& app, Action& chosen);
void add_advise(CLI::App& app, Action& chosen);
void add_connect(CLI::App& app, Action& chosen);
void add_health(CLI::App& app, Action& chosen);

// Flags that several subcommands share.
struct ChoiceOptions;
void add_choice_flags(CLI::App& command, ChoiceOptions& choice);
void add_criteria_flags(CLI::App& command, ChoiceOptions& choice);
void add_sites_flag(CLI::App& command, std::string& path);
void add_database_flag(CLI::App& command, std::string& path);

}  // namespace ecos::broker
