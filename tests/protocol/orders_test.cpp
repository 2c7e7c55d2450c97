#include "ecos/protocol/orders.hpp"

#include "support.hpp"

namespace ecos {
namespace {

TEST(Orders, AreStoredReplacedAndWithdrawn) {
  const TempTree tree;
  const Order order{Seconds(1.8e9), "heat \"wave\"\n", watts(450)};
  for (const OrderKind kind : {OrderKind::pause, OrderKind::limit}) {
    for (const std::optional<Order>& each : {std::optional(order), std::optional(Order()), std::optional<Order>()}) {
      ASSERT_TRUE(store_order(tree.path("state"), kind, each));
      EXPECT_EQ(load_order(tree.path("state"), kind).value(), each);
    }
  }
  EXPECT_TRUE(order.stands(Seconds(1.7e9)));
  EXPECT_FALSE(order.stands(Seconds(1.8e9)));
  EXPECT_EQ(order.describe_terms(), " until 2027-01-15T08:00:00Z (heat \"wave\"\\x0a)");
}

TEST(Orders, ADamagedPauseStillPausesAndADamagedLimitIsReported) {
  const TempTree tree({{"paused", "{"}, {"limit", R"({"format":"ecos-order","version":1,"limit_w":-5})"}});
  EXPECT_EQ(load_order(tree.root(), OrderKind::pause).value(), Order());
  EXPECT_THAT(error_of(load_order(tree.root(), OrderKind::limit)),
              testing::HasSubstr("/limit: its limit, end or reason is out of range"));
  tree.write("limit", R"({"format":"ecos-order","version":2})");
  EXPECT_THAT(error_of(load_order(tree.root(), OrderKind::limit)), testing::HasSubstr("later release"));
}

}  // namespace
}  // namespace ecos
