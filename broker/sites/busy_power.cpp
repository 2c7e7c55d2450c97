#include <curl/curl.h>

#include <memory>

#include "ecos/base/json.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/sites/fill.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t most_prometheus_bytes = std::size_t{16} << 20U;
constexpr double readings_in_window = 96;

std::size_t append_http_body(char* data, std::size_t /*one*/, std::size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + size > most_prometheus_bytes) return 0;
  body.append(data, size);
  return size;
}

/// Range queries over one connection, which share one deadline.
class PrometheusClient {
 public:
  explicit PrometheusClient(const SiteState& state)
      : url_(state.prometheus + "/api/v1/query_range"),
        window_(state.prometheus_window),
        deadline_(after(steady_now(), state.timeout)) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started == CURLE_OK) curl_.reset(curl_easy_init());
  }

  Result<Json> series(const std::string& query) {
    if (!curl_) return fail("libcurl does not start");
    const std::unique_ptr<char, decltype(&curl_free)> escaped(curl_easy_escape(curl_.get(), query.c_str(), 0),
                                                              curl_free);
    if (!escaped) return fail("the query is too long");
    const double end = date_now().count();
    const Json answer =
        parse_json(ECOS_TRY(post(fmt::format("query={}&start={:.3f}&end={:.3f}&step={:.3f}", escaped.get(),
                                             end - window_.count(), end, window_.count() / readings_in_window))));
    if (answer.contains("data") && answer["data"].contains("result")) return answer["data"]["result"];
    if (answer.contains("error"))
      return fail("it refuses the query: {}", printable(to_text(answer["error"]).substr(0, 300)));
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    return fail("its answer, with HTTP status {}, is not that of a Prometheus", status);
  }

 private:
  Result<std::string> post(const std::string& form) {
    std::string body;
    const long left = std::lround(Seconds(deadline_ - steady_now()).count() * 1000);
    CURL* curl = curl_.get();
    curl_easy_setopt(curl, CURLOPT_URL, url_.c_str());
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, static_cast<long>(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Or the timeout would wait for a name server that hangs.
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, std::max(left, 1L));
    curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, form.c_str());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_http_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    const CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_WRITE_ERROR) return fail("its answer is longer than {} MiB", most_prometheus_bytes >> 20U);
    if (code != CURLE_OK) return fail("{}", curl_easy_strerror(code));
    return body;
  }

  std::string url_;
  Seconds window_;
  SteadyTime deadline_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{nullptr, curl_easy_cleanup};
};

/// PromQL's strings take every escape that JSON's writer uses.
std::string promql_string(const std::string& text) { return to_text(Json(text)); }

/// The daemons of a type: those with its label, or, if it has none, also those scraped under its nodes' names.
std::string daemons_of_type(const SiteState& state, const criteria::NodeType& type) {
  const NodeTypeDetails& details = state.details_of(type);
  const std::string label = promql_string(details.label.empty() ? type.name : details.label);
  if (!details.label.empty() || details.members.empty()) return fmt::format("ecos_node_info{{node_type={}}}", label);
  std::vector<std::string> names;
  for (const std::size_t index : details.members) {
    std::string& name = names.emplace_back();
    for (const char c : state.survey.nodes[index].name) {
      if (std::ispunct(static_cast<unsigned char>(c)) != 0) name += '\\';
      name += c;
    }
  }
  return fmt::format("(ecos_node_info{{node_type={}}} or ecos_node_info{{instance=~{}}})", label,
                     promql_string(fmt::format("({})([.:].*)?", join(names, "|"))));
}

/// Counts, for each reading and each number of watts, the daemons on which at least 90% of `threads` ran.
std::string busy_power_query(const std::string& daemons, criteria::Scope scope, const std::string& threads) {
  const auto growth = [&](std::string_view metric) {
    return fmt::format("sum by (job, instance) (delta({}[5m]))", metric);
  };
  // The daemon's own clock moves with its counters, so neither its cache nor a young series bends the ratio.
  const std::string time = growth("ecos_last_tick_timestamp_seconds");
  const std::string energy = growth(fmt::format(R"(ecos_energy_joules_total{{domain=~"{}"}})",
                                                scope == criteria::Scope::node ? "node" : "package|dram"));
  return fmt::format(R"(count_values("watts", round({0} / ({1} > 0) > 0 and {2} / {1} >= 0.9 * {3})"
                     R"( and on (job, instance) {4})))",
                     energy, time, growth("ecos_active_seconds_total"), threads, daemons);
}

Result<std::optional<criteria::BusyPower>> busy_power_in(const Json& series, criteria::Scope scope) try {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const Json& row : series) {
    const double power = to_number(row.at("metric").at("watts").get<std::string>()).value_or(0);
    for (const Json& point : row.at("values")) {
      const double nodes = to_number(point.at(1).get<std::string>()).value_or(0);
      if (power <= 0 || power > 1e6 || nodes < 1 || nodes > 1e7) continue;
      count += nodes;
      sum += nodes * power;
      squares += nodes * power * power;
    }
  }
  if (count == 0) return std::nullopt;
  criteria::BusyPower busy{.power = watts(sum / count), .scope = scope, .samples = std::llround(count)};
  if (count > 1) busy.spread = std::sqrt(std::max(0.0, squares - sum * sum / count) / (count - 1)) / busy.power.si();
  return busy;
} catch (const Json::exception&) {
  return fail("its answer is not that of a Prometheus");
}

Result<std::optional<criteria::BusyPower>> ask_busy_power(PrometheusClient& client, const SiteState& state,
                                                          const criteria::NodeType& type) {
  const NodeTypeDetails& details = state.details_of(type);
  const std::string daemons = daemons_of_type(state, type);
  if (ECOS_TRY(client.series(fmt::format("count({})", daemons))).empty()) return std::nullopt;
  // Where jobs leave each core's second thread idle, no node ever looks full by its threads.
  const std::int64_t threads =
      details.members.empty() ? 1 : state.survey.nodes[details.members.front()].threads_per_core;
  const std::string all = "sum by (job, instance) (ecos_cpus)";
  const std::string one_per_core =
      fmt::format("clamp_max({}, {})", all, std::max<std::int64_t>(1, type.cores / threads));
  for (const std::string& full : {all, one_per_core}) {
    for (const criteria::Scope scope : {criteria::Scope::node, criteria::Scope::package}) {
      const Json series = ECOS_TRY(client.series(busy_power_query(daemons, scope, full)));
      if (auto busy = ECOS_TRY(busy_power_in(series, scope))) return busy;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<> fill_busy_power(SiteState& state) {
  PrometheusClient client(state);
  for (criteria::NodeType& type : state.site.node_types) {
    if (type.cores > 0) type.monitored = ECOS_TRY(ask_busy_power(client, state, type));
  }
  return {};
}

}  // namespace ecos::broker
