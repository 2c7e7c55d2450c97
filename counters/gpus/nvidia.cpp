#include "ecos/counters/gpus/nvidia.hpp"

#include <dlfcn.h>

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "ecos/counters/gpus/nvml_calls.hpp"

namespace ecos {
namespace {

constexpr unsigned most_cards = 64;
constexpr unsigned most_mig_instances = 7;

/// An old driver may lack the call.
template <class... Arguments>
int call_nvml(void* library, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library, name));
  return function ? function(arguments...) : nvml::not_supported;
}

/// In millionths of a joule or a watt. A handle is asked for each time, since it does not outlive a reset of its card.
template <class Thousandths>
std::optional<std::string> read_card(void* library, unsigned index, const char* name) {
  nvml::Device device = nullptr;
  Thousandths value = 0;
  if (call_nvml(library, "nvmlDeviceGetHandleByIndex_v2", index, &device) != nvml::success ||
      call_nvml(library, name, device, &value) != nvml::success) {
    return std::nullopt;
  }
  return fmt::format("{}000", value);
}

std::size_t count_instances(void* library, nvml::Device device) {
  std::size_t count = 0;
  for (unsigned i = 0; i < most_mig_instances; ++i) {
    nvml::Device instance = nullptr;
    if (call_nvml(library, "nvmlDeviceGetMigDeviceHandleByIndex", device, i, &instance) == nvml::success) ++count;
  }
  return std::max<std::size_t>(count, 1);
}

std::optional<Card> describe_card(void* library, unsigned index) {
  nvml::Device device = nullptr;
  nvml::PciInfo pci{};
  if (call_nvml(library, "nvmlDeviceGetHandleByIndex_v2", index, &device) != nvml::success ||
      call_nvml(library, "nvmlDeviceGetPciInfo_v3", device, &pci) != nvml::success) {
    return std::nullopt;
  }
  Card card{
      fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device), {}, count_instances(library, device)};
  if (unsigned minor = 0; call_nvml(library, "nvmlDeviceGetMinorNumber", device, &minor) == nvml::success)
    card.files.push_back(fmt::format("/dev/nvidia{}", minor));

  // Cards before Volta tell only their power.
  static constexpr const char* energy = "nvmlDeviceGetTotalEnergyConsumption";
  unsigned long long millijoules = 0;
  const bool counts = call_nvml(library, energy, device, &millijoules) != nvml::not_supported;
  card.meter = Meter{.source = "nvml",
                     .domain = EnergyDomain::gpu,
                     .path = "nvml:" + card.address,
                     .format = counts ? Meter::Format::microjoules : Meter::Format::microwatts,
                     .card = card.address,
                     .read = [=] {
                       return counts ? read_card<unsigned long long>(library, index, energy)
                                     : read_card<unsigned>(library, index, "nvmlDeviceGetPowerUsage");
                     }};
  return card;
}

}  // namespace

/// Its threads own a share of it, because a call that hangs cannot be joined. For that reason, too, the library is
/// never shut down or unloaded.
struct NvidiaCards::State : std::enable_shared_from_this<State> {
  std::mutex mutex;
  std::condition_variable changed;
  bool searching = false;
  std::set<unsigned> asking;
  std::vector<Card> cards;
  /// Only the searching thread writes these.
  void* library = nullptr;
  bool started = false;

  void search() {
    if (!library) library = ::dlopen(nvml::library, RTLD_LAZY | RTLD_LOCAL);
    started = started || (library != nullptr && call_nvml(library, "nvmlInit_v2") == nvml::success);
    unsigned count = 0;
    if (!started || call_nvml(library, "nvmlDeviceGetCount_v2", &count) != nvml::success) count = 0;
    count = std::min(count, most_cards);
    const std::scoped_lock lock(mutex);
    cards.resize(std::max<std::size_t>(cards.size(), count));
    for (unsigned index = 0; index < count; ++index) {
      if (asking.insert(index).second) std::thread([self = shared_from_this(), index] { self->ask(index); }).detach();
    }
    searching = false;
    changed.notify_all();
  }

  void ask(unsigned index) {
    std::optional<Card> card = describe_card(library, index);
    const std::scoped_lock lock(mutex);
    if (card) cards[index] = std::move(*card);
    asking.erase(index);
    changed.notify_all();
  }
};

NvidiaCards::NvidiaCards() : state_(std::make_shared<State>()) {}

void NvidiaCards::search() {
  const std::scoped_lock lock(state_->mutex);
  if (!std::exchange(state_->searching, true)) std::thread([state = state_] { state->search(); }).detach();
}

bool NvidiaCards::await(Seconds timeout) const {
  std::unique_lock lock(state_->mutex);
  return state_->changed.wait_for(lock, timeout, [this] { return !state_->searching && state_->asking.empty(); });
}

std::vector<Card> NvidiaCards::found() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->cards;
}

}  // namespace ecos
