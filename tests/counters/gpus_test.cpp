#include "ecos/counters/gpus/card.hpp"
#include "support.hpp"

namespace ecos {
namespace {

TEST(Cards, ASecondDieSharesTheFirstOnesMeter) {
  const TempTree tree({{"class/hwmon/hwmon0/name", "amdgpu\n"},
                       {"class/hwmon/hwmon0/power1_average", "90000000\n"},
                       {"class/hwmon/hwmon1/name", "amdgpu\n"},
                       {"class/hwmon/hwmon1/device/drm/renderD129", ""},
                       {"class/hwmon/hwmon2/name", "amdgpu\n"},
                       {"class/hwmon/hwmon2/power1_input", "90000000\n"},
                       {"class/hwmon/hwmon3/name", "i915_gt0\n"},
                       {"class/hwmon/hwmon3/energy1_input", "1\n"}});
  const std::vector<Card> cards = discover_hwmon_cards(tree.root());
  ASSERT_EQ(cards.size(), 2);
  EXPECT_EQ(find_card(cards, 1, ""), cards.data());
  EXPECT_EQ(find_card(cards, 2, "/dev/tty0"), &cards[1]);
  EXPECT_EQ(find_card(cards, 2, "/dev/dri/renderD129"), cards.data());
  EXPECT_EQ(find_card(cards, 3, ""), nullptr);
}

TEST(Cards, CrayListsItsAccelerators) {
  const TempTree tree({{"cray/pm_counters/energy", "9 J 1 us\n"},
                       {"cray/pm_counters/accel0_energy", "3 J 1 us\n"},
                       {"cray/pm_counters/accel1_energy", "4 J 1 us\n"}});
  const std::vector<Card> cards = discover_cray_cards(tree.root());
  ASSERT_EQ(cards.size(), 2);
  EXPECT_EQ(cards[1].meter->path, tree.path("cray/pm_counters/accel1_energy"));
  EXPECT_EQ(cards[1].meter->format, Meter::Format::joules);
}

}  // namespace
}  // namespace ecos
