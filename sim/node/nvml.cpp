// What an emulated node has as libnvidia-ml.so.1. Each call reads its card's file, and so has that card's faults.
#include <array>
#include <cstdio>
#include <fstream>
#include <string>

namespace {

constexpr int success = 0;
constexpr int invalid_argument = 2;
constexpr int not_supported = 3;
constexpr int not_found = 6;
constexpr int gpu_is_lost = 15;

struct Pci {
  std::array<char, 16> short_id;
  std::array<unsigned, 5> domain_bus_device_and_ids;
  std::array<char, 32> id;
};

/// A handle is the address of one of these.
std::array<char, 16> handles;

struct CardState {
  unsigned bus = 0;
  unsigned minor = 0;
  unsigned instances = 0;
  long long millijoules = 0;
  unsigned milliwatts = 0;
};

std::string file_of(std::size_t index) { return "/sys/class/ecos-sim/nvml/" + std::to_string(index); }

int with_card(const char* handle, const auto& use) {
  std::ifstream file(file_of(static_cast<std::size_t>(handle - handles.data())));
  CardState card;
  file >> card.bus >> card.minor >> card.instances >> card.millijoules >> card.milliwatts;
  return file ? use(card) : gpu_is_lost;
}

int give(auto* to, auto value) {
  *to = value;
  return success;
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): NVIDIA's interface.
extern "C" {

int nvmlInit_v2() { return success; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  for (*count = 0; *count < handles.size() && std::ifstream(file_of(*count));) ++*count;
  return success;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char** handle) {
  return index < handles.size() ? give(handle, &handles.at(index)) : invalid_argument;
}

int nvmlDeviceGetPciInfo_v3(const char* handle, void* info) {
  return with_card(handle, [&](const CardState& card) {
    Pci pci{{}, {0, card.bus}, {}};
    std::snprintf(pci.short_id.data(), pci.short_id.size(), "0000:%02X:00.0", card.bus & 0xFFU);
    std::snprintf(pci.id.data(), pci.id.size(), "00000000:%02X:00.0", card.bus);
    return give(static_cast<Pci*>(info), pci);
  });
}

int nvmlDeviceGetMinorNumber(const char* handle, unsigned* minor) {
  return with_card(handle, [&](const CardState& card) { return give(minor, card.minor); });
}

int nvmlDeviceGetMigDeviceHandleByIndex(char* handle, unsigned index, char** instance) {
  return with_card(handle, [&](const CardState& card) {
    if (card.instances == 1) return not_supported;
    return index < card.instances ? give(instance, handle) : not_found;
  });
}

int nvmlDeviceGetTotalEnergyConsumption(const char* handle, unsigned long long* millijoules) {
  return with_card(handle, [&](const CardState& card) {
    return card.millijoules < 0 ? not_supported : give(millijoules, static_cast<unsigned long long>(card.millijoules));
  });
}

int nvmlDeviceGetPowerUsage(const char* handle, unsigned* milliwatts) {
  return with_card(handle, [&](const CardState& card) { return give(milliwatts, card.milliwatts); });
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
#pragma GCC visibility pop
