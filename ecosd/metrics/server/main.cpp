// ecos-metrics: all of ECOS that parses HTTP. It has no privilege and opens no file. ecosd gives it the listening
// socket as its standard output, and writes each new page, ended by a NUL, to its standard input.
#include <grp.h>
#include <linux/capability.h>
#include <microhttpd.h>
#include <prometheus/counter.h>
#include <prometheus/registry.h>
#include <prometheus/summary.h>
#include <prometheus/text_serializer.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <mutex>

#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"
#include "ecos/process/command.hpp"

namespace ecos {
namespace {

constexpr uid_t nobody = 65534;
constexpr unsigned most_connections = 4096;
constexpr unsigned idle_seconds = 10;

Result<> drop_privileges() {
  // An ordinary user cannot change ids, and a user namespace may have no other. Both still lose their capabilities.
  if (::setgroups(0, nullptr) == 0 && ::setgid(nobody) == 0 && ::setuid(nobody) != 0)
    return fail("cannot become the user nobody: {}", errno_text());
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0 || ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
    return fail("cannot give up the capabilities: {}", errno_text());
  return {};
}

class Page {
 public:
  void set(std::string text) {
    const std::scoped_lock lock(mutex_);
    text_ = std::move(text);
  }

  /// With the figures that prometheus-cpp's own server gives of itself.
  std::string scrape() {
    const SteadyTime start = steady_now();
    std::string body = prometheus::TextSerializer().Serialize(registry_.Collect());
    const std::scoped_lock lock(mutex_);
    body += text_;
    bytes_.Increment(static_cast<double>(body.size()));
    scrapes_.Increment();
    latencies_.Observe(Seconds(steady_now() - start).count() * 1e6);
    return body;
  }

 private:
  prometheus::Counter& counter(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_).Add({});
  }

  std::mutex mutex_;
  std::string text_;
  prometheus::Registry registry_;
  prometheus::Counter& bytes_ = counter("exposer_transferred_bytes_total", "Bytes of pages served.");
  prometheus::Counter& scrapes_ = counter("exposer_scrapes_total", "Pages served.");
  prometheus::Summary& latencies_ =
      prometheus::BuildSummary()
          .Name("exposer_request_latencies")
          .Help("Microseconds to put a page together.")
          .Register(registry_)
          .Add({}, prometheus::Summary::Quantiles{{0.5, 0.05}, {0.9, 0.01}, {0.99, 0.001}});
};

/// An int before libmicrohttpd 0.9.71.
using Answered = decltype(MHD_queue_response(nullptr, 0, nullptr));

Answered answer(void* page, MHD_Connection* connection, const char* path, const char* /*method*/,
                const char* /*version*/, const char* /*upload*/, std::size_t* upload_size, void** request) {
  // An answer before the request's end would close the connection.
  if (std::exchange(*request, page) == nullptr || std::exchange(*upload_size, 0) > 0) return MHD_YES;
  const bool found = std::string_view(path).starts_with("/metrics");
  std::string body = found ? static_cast<Page*>(page)->scrape() : "ECOS serves /metrics\n";
  MHD_Response* response = MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
  const Answered queued = MHD_queue_response(connection, found ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
  MHD_destroy_response(response);
  return queued;
}

Result<int> serve() {
  int listening = 0;
  socklen_t size = sizeof listening;
  if (::getsockopt(STDOUT_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) != 0 || listening == 0)
    return bad_input("this program is started by ecosd; set metrics.listen in its config");
  ECOS_TRY(drop_privileges());
  // A terminal or systemd signals the whole group. This process ends with its input.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(number, SIG_IGN);

  std::ios::sync_with_stdio(false);
  Page page;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> server(nullptr, MHD_stop_daemon);
  for (std::string text; std::getline(std::cin, text, '\0') && !std::cin.eof();) {
    page.set(std::exchange(text, {}));
    if (server) continue;
    server.reset(MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, answer, &page,
                                  MHD_OPTION_LISTEN_SOCKET, ::dup(STDOUT_FILENO), MHD_OPTION_CONNECTION_LIMIT,
                                  most_connections, MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END));
    if (!server) return fail("libmicrohttpd cannot start");
  }
  return 0;
}

}  // namespace
}  // namespace ecos

int main(int argc, char** argv) {
  return ecos::run_command("ecos-metrics", "Serves the metrics of ecosd over HTTP", argc, argv,
                           [](CLI::App& /*app*/, ecos::Action& action) { action = ecos::serve; });
}
