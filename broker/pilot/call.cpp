#include <cstdlib>

#include "ecos/base/text.hpp"
#include "ecos/broker/pilot/pilot.hpp"
#include "ecos/broker/pilot/requests.hpp"

namespace ecos::broker {

Result<int> run_pilot_call(PilotCallOptions options) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value == nullptr ? "" : value);
  };
  PilotRequest& request = options.request;
  if (options.state.empty()) options.state = variable("ECOS_PILOT");
  if (options.state.empty()) return bad_input("this is not a task of a pilot; name the pilot's folder with --state");
  request.from = variable("ECOS_TASK");
  if (request.kind == "add") {
    const std::string bytes =
        ECOS_TRY(as_input(read_file(request.source == "-" ? "/dev/stdin" : request.source, largest_request_file)));
    request.source = request.source == "-" ? "standard input" : printable(request.source);
    request.text = ECOS_TRY(at(request.source, plain_text(bytes)));
  }
  const PilotReply reply = ECOS_TRY(call_pilot(options.state, request));
  for (const std::string& remark : reply.remarks) fmt::print(stderr, "ecos-broker: {}\n", remark);
  if (!reply.error.empty()) return tl::unexpected(Error{reply.error, reply.bad_input ? Blame::input : Blame::failure});
  Words counts;
  for (const auto& [state, count] : reply.states) counts.push_back(fmt::format("{} {}", count, state));
  if (options.json) print_json({{"states", reply.states}, {"unsuccessful", reply.unsuccessful}});
  if (!options.json && !counts.empty()) fmt::print("{}\n", join(counts, ", "));
  if (request.kind != "wait" || reply.unsuccessful.empty()) return 0;
  return fail(
      "these have not succeeded: {}",
      printable(join(std::span(reply.unsuccessful).first(std::min<std::size_t>(reply.unsuccessful.size(), 20)), ", ")));
}

}  // namespace ecos::broker
