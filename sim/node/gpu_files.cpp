#include "ecos/sim/node/gpu_files.hpp"

#include "ecos/base/parse.hpp"

namespace ecos::sim {
namespace {

std::size_t bus_of(std::size_t number) { return 0x18 + 0x10 * number; }

}  // namespace

GpuFiles::GpuFiles(FileTree& tree, const NodeModel& model) : model_(model) {
  for (std::size_t number = 0; number < model.machine().gpus.count; ++number) {
    Card& card = cards_.emplace_back(Card{fmt::format("0000:{:02x}:00.0", bus_of(number))});
    const auto bring_up_to_date = [this, &card] {
      card.energy = energy(card);
      card.since = model_.time();
    };
    TreeEntry& busy = tree.file(fmt::format("class/ecos-sim/gpus/{}/busy", number), 0222);
    busy.write = [=, &card](TreeEntry::Handle handle, std::uint64_t, std::string_view) {
      bring_up_to_date();
      card.users.insert(handle);
      return 0;
    };
    busy.close = [=, &card](TreeEntry::Handle handle) {
      bring_up_to_date();
      card.users.erase(handle);
    };
    add_vendors_files(tree, number);
  }
}

void GpuFiles::add_meter(TreeEntry& file, const Card& card, std::function<std::string()> text) {
  file.read = [&card, text = std::move(text)](TreeEntry::Handle) {
    return card.lost ? Content{"", ENODEV, card.delay} : Content{text() + '\n', 0, card.delay};
  };
}

/// As on real nodes, neither the device files nor the vendor's own numbers are in the order of the bus.
void GpuFiles::add_vendors_files(FileTree& tree, std::size_t number) {
  const Machine::Gpus& gpus = model_.machine().gpus;
  const Card& card = cards_[number];
  const std::size_t minor = gpus.count - 1 - number;
  const std::size_t index = (number + 1) % gpus.count;
  const auto counted = [this, &card] { return (energy(card) - card.origin).si(); };
  if (gpus.vendor == Machine::GpuVendor::nvidia) {
    tree.constant(fmt::format("nvidia/nvidia{}", minor), "");
    add_meter(tree.file(fmt::format("class/ecos-sim/nvml/{}", index), 0444), card, [=, this, &card, &gpus] {
      return fmt::format("{} {} {} {:.0f} {:.0f}", bus_of(number), minor, gpus.instances,
                         gpus.counter ? counted() * 1e3 : -1, power(card).si() * 1e3);
    });
    return;
  }
  const bool amd = gpus.vendor == Machine::GpuVendor::amd;
  const std::string chip = fmt::format("class/hwmon/hwmon{}", index + 1);
  tree.constant(chip + "/name", amd ? "amdgpu" : "i915");
  tree.link(chip + "/device", "../../ecos-sim/pci/" + card.address);
  tree.folder(fmt::format("class/ecos-sim/pci/{}/drm/renderD{}", card.address, 128 + minor));
  add_meter(tree.file(chip + (amd ? "/power1_average" : "/energy1_input"), 0444), card,
            [=, this, &card] { return fmt::format("{:.0f}", (amd ? power(card).si() : counted()) * 1e6); });
  if (amd) return;
  const std::string tile = fmt::format("class/hwmon/hwmon{}", gpus.count + index + 1);
  tree.constant(tile + "/name", "i915_gt0");
  add_meter(tree.file(tile + "/energy1_input", 0444), card, [=] { return fmt::format("{:.0f}", counted() * 8e5); });
}

Power GpuFiles::power(const Card& card) const {
  return card.users.empty() ? model_.machine().gpus.idle : model_.machine().gpus.busy;
}

Power GpuFiles::total_power() const {
  Power sum;
  for (const Card& card : cards_) sum += power(card);
  return sum;
}

Result<> GpuFiles::inject(std::string_view card, std::string_view fault) {
  Card& chosen = cards_[static_cast<std::size_t>(ECOS_TRY(parse_integer(card, 0, std::ssize(cards_) - 1)))];
  if (fault == "lost" || fault == "ok") {
    chosen.lost = fault == "lost";
  } else if (fault == "reset") {
    chosen.origin = energy(chosen);
  } else {
    chosen.delay = ECOS_TRY(parse_duration(fault, Seconds(0), Seconds(60)));
  }
  return {};
}

Json GpuFiles::truth() const {
  Json cards = Json::array();
  for (const Card& card : cards_) cards.push_back({{"address", card.address}, {"energy_j", energy(card)}});
  return cards;
}

}  // namespace ecos::sim
