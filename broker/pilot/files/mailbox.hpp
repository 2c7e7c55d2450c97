#pragma once

#include <map>
#include <memory>

#include "ecos/base/json.hpp"
#include "ecos/broker/shell/shell.hpp"

// How tasks talk to their pilot: by files in its folder, which all nodes share and only its user can enter. So no port
// is open on a compute node. Field names are the JSON keys.
namespace ecos::broker {

struct PilotRequest {
  int version = 1;
  /// "add", "wait", "cancel" or "keep".
  std::string kind;
  /// The task that asks, if any.
  std::string from;
  /// For "add": the requests, and what messages call them.
  std::string text;
  std::string source;
  Words names;
  std::int64_t cores = 0;
};

struct PilotReply {
  std::string error;
  bool bad_input = false;
  Words remarks;
  /// How many of the tasks in question have each state.
  std::map<std::string, std::int64_t> states;
  /// Some of those that have ended without success.
  Words unsuccessful;
};

ECOS_JSON_DECLARE(PilotReply)

/// The pilot's side. Requests are taken for as long as it lasts.
class Mailbox {
 public:
  static Result<std::unique_ptr<Mailbox>> open(const std::string& folder);
  explicit Mailbox(std::string folder) : folder_(std::move(folder)) {}
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  /// Each with the name under which to reply.
  std::vector<std::pair<std::string, PilotRequest>> take() const;
  void reply(const std::string& name, const PilotReply& reply) const;

 private:
  std::string folder_;
};

/// A task's side. It waits for the reply.
Result<PilotReply> call_pilot(const std::string& folder, const PilotRequest& request);

}  // namespace ecos::broker
