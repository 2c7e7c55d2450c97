#include "ecos/reports/records/packed_record.hpp"

#include <cstring>

#include "ecos/protocol/jobs/record_fields.hpp"

namespace ecos::reports {
namespace {

/// A line holds 64 KiB, so no text or list has more.
using PackedSize = std::uint16_t;

template <class T>
concept Optional = requires(T value) { value.has_value(); };

struct Packer {
  std::string& bytes;

  template <class T>
  void put(const T& value) {
    if constexpr (Optional<T>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      put(static_cast<PackedSize>(value.size()));
      for (const auto& element : value) put(element);
    }
  }
  void put(const std::string& text) {
    put(static_cast<PackedSize>(text.size()));
    bytes += text;
  }
  void put(const NamedEnergy::value_type& entry) {
    put(entry.first);
    put(entry.second);
  }
  void put(const StepRecord& step) { put_fields(step, step_fields); }
  void put_fields(const auto& record, const auto& fields) {
    for (const auto& field : fields) std::visit([&](auto member) { put(record.*member); }, field.member);
  }
};

struct Unpacker {
  std::string_view rest;
  bool good = true;

  std::string_view take(std::size_t size) {
    good = good && size <= rest.size();
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }
  std::size_t size() {
    PackedSize size = 0;
    get(size);
    return good ? size : 0;
  }
  template <class T>
  void get(T& value) {
    if constexpr (Optional<T>) {
      if (take(1) == "\1") {
        get(value ? *value : value.emplace());
      } else {
        value.reset();
      }
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      const std::string_view bytes = take(sizeof value);
      if (good) std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
    } else {
      value.resize(size());
      for (auto& element : value) get(element);
    }
  }
  void get(bool& flag) { flag = take(1) == "\1"; }
  void get(std::string& text) { text = take(size()); }
  void get(NamedEnergy& energies) {
    energies.clear();
    for (std::size_t left = size(); left > 0; --left) get(energies[std::string(take(size()))]);
  }
  void get(StepRecord& step) { get_fields<step_fields>(step); }

  /// Unrolled, since a report does little else.
  template <const auto& Fields>
  void get_fields(auto& record) {
    [&]<std::size_t... Place>(std::index_sequence<Place...>) {
      (this->get(record.*std::get<Fields[Place].member.index()>(Fields[Place].member)), ...);
    }(std::make_index_sequence<Fields.size()>());
  }
};

}  // namespace

std::size_t packed_layout() {
  std::string layout;
  Packer packer{layout};
  packer.put(1.0);
  for (const auto& field : record_fields) layout += fmt::format("{} {},", field.name, field.member.index());
  for (const auto& field : step_fields) layout += fmt::format("{} {},", field.name, field.member.index());
  return std::hash<std::string>()(layout);
}

void pack_record(const JobRecord& record, std::string& bytes) {
  bytes.clear();
  Packer{bytes}.put_fields(record, record_fields);
}

bool unpack_record(std::string_view bytes, JobRecord& record) {
  Unpacker unpacker{bytes};
  unpacker.get_fields<record_fields>(record);
  return unpacker.good && unpacker.rest.empty();
}

}  // namespace ecos::reports
