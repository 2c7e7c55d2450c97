#include "ecos/broker/pilot/files/mailbox.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/pilot/requests.hpp"

namespace ecos::broker {

ECOS_JSON_FIELDS(inline, PilotRequest, version, kind, from, text, source, names, cores)
ECOS_JSON_FIELDS(extern, PilotReply, error, bad_input, remarks, states, unsuccessful)

namespace {

template <class Message>
Result<Message> take_message(const std::string& path) {
  const Result<std::string> text = read_file(path, 2 * largest_request_file);
  ::unlink(path.c_str());
  return decode<Message>(parse_json(ECOS_TRY(text)));
}

}  // namespace

Result<std::unique_ptr<Mailbox>> Mailbox::open(const std::string& folder) {
  for (const char* box : {"/requests", "/replies"}) {
    std::error_code ignored;
    std::filesystem::remove_all(folder + box, ignored);
    ECOS_TRY(make_directories(folder + box, 0700));
  }
  return std::make_unique<Mailbox>(folder);
}

Mailbox::~Mailbox() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_ + "/requests", ignored);
}

std::vector<std::pair<std::string, PilotRequest>> Mailbox::take() const {
  std::vector<std::pair<std::string, PilotRequest>> requests;
  for (const std::string& name : list_directory(folder_ + "/requests")) {
    if (!name.ends_with(".json")) continue;
    const auto request = take_message<PilotRequest>(fmt::format("{}/requests/{}", folder_, name));
    if (request && request->version == PilotRequest().version) {
      requests.emplace_back(name, *request);
    } else {
      reply(name, {.error = "the pilot cannot read the request; use the same ecos-broker for both"});
    }
  }
  return requests;
}

void Mailbox::reply(const std::string& name, const PilotReply& reply) const {
  const Result<> sent = replace_file(fmt::format("{}/replies/{}", folder_, name), to_text(reply), Survive::crash, 0600);
  if (!sent) fmt::print(stderr, "ecos-broker: a task gets no reply: {}\n", sent.error().message);
}

Result<PilotReply> call_pilot(const std::string& folder, const PilotRequest& request) {
  const auto is_open = [&] { return exists(folder + "/requests"); };
  const std::string name =
      fmt::format("{:.6f}-{}-{}.json", date_now().count(), plain_file_name(host_name()), ::getpid());
  if (!is_open()) return fail("no pilot is at work in {}", printable(folder));
  ECOS_TRY(replace_file(fmt::format("{}/requests/{}", folder, name), to_text(request), Survive::crash, 0600));
  for (Seconds pause(0.01);; pause = std::min(pause * 1.1, Seconds(0.25))) {
    const bool open = is_open();
    // NFS remembers that a file is missing, but reads a folder anew.
    if (std::ranges::binary_search(list_directory(folder + "/replies"), name))
      return take_message<PilotReply>(fmt::format("{}/replies/{}", folder, name));
    if (!open) return fail("the pilot in {} has ended", printable(folder));
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace ecos::broker
