#include "ecos/broker/sites/resources.hpp"

#include <memory>

#include "ecos/broker/cli/commands.hpp"

namespace ecos::broker {

void add_resources(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<ResourcesOptions>();
  CLI::App& command = add_command(app, "resources", "Show the sites' nodes, queues and downtimes", chosen,
                                  [options] { return show_resources(*options); });
  add_sites_flag(command, options->sites_file);
  command.add_option("--site", options->only, "Asks only these sites")->type_name("NAME")->delimiter(',');
  command.add_flag("--nodes", options->nodes, "Adds details on the nodes of each type");
  command.add_flag("--json", options->json, "Prints JSON");
}

}  // namespace ecos::broker
