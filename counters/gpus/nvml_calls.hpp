#pragma once

#include <array>

// The part of NVIDIA's management library that ECOS uses. Its header is not free, so this declares the same interface.
namespace ecos::nvml {

inline constexpr const char* library = "libnvidia-ml.so.1";
inline constexpr int success = 0;
inline constexpr int not_supported = 3;

struct Opaque;
using Device = Opaque*;

struct PciInfo {
  std::array<char, 16> short_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> id;
};
static_assert(sizeof(PciInfo) == 68);

}  // namespace ecos::nvml
