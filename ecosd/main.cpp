#include "ecos/base/json.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/ecosd/service/service.hpp"
#include "ecos/process/command.hpp"

namespace ecos {
namespace {

Result<int> check_config(const std::optional<std::string>& file, bool json) {
  const auto config = load_daemon_config(file);
  if (json)
    print_json({{"valid", config.has_value()},
                {"errors", config ? Json::array() : Json(split(config.error().message, '\n'))}});
  if (!config) return tl::unexpected(config.error());
  if (!json) {
    fmt::print("{}: valid (mode {}, policy {}, max_slowdown {}, interval {})\n",
               printable(file.value_or(std::string(default_config_file))), mode_names.of(config->mode),
               policy_names.of(config->governor.policy), show_percent(config->governor.max_slowdown),
               show(config->interval));
  }
  return 0;
}

}  // namespace
}  // namespace ecos

int main(int argc, char** argv) {
  using namespace ecos;
  std::optional<std::string> file;
  bool check = false;
  bool json = false;
  return run_command(
      "ecosd", "Lowers a core's clock while that costs the job next to nothing, and exports energy", argc, argv,
      [&](CLI::App& app, Action& action) {
        app.add_option("--config", file, "The config file; /etc/ecos/ecosd.yaml by default")->type_name("FILE");
        app.add_flag("--check-config", check, "Only validate the config");
        app.add_flag("--json", json, "With --check-config: print the result as JSON");
        action = [&] { return check ? check_config(file, json) : run_service(file); };
      });
}
