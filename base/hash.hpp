#pragma once

#include <cstdint>
#include <string_view>

namespace ecos {

/// FNV-1a, which unlike std::hash is the same in every build, and so may be stored.
inline std::uint64_t stable_hash(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325U) {
  for (const unsigned char c : text) hash = (hash ^ c) * 0x100000001b3U;
  return hash;
}

}  // namespace ecos
