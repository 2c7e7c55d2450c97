#include "ecos/bench/kernels.hpp"

#include "ecos/base/statistics.hpp"
#include "support.hpp"

namespace ecos::bench {
namespace {

TEST(Kernels, EveryThreadDoesEveryRound) {
  const auto checksum = [](Kernel kernel) { return run_kernel({kernel, 2, 8 * 100 * 100, 3})->checksum; };
  EXPECT_EQ(checksum(Kernel::stream), 2 * 3 * 7);
  EXPECT_EQ(checksum(Kernel::large_matrix), 2 * 3 * 100);
  EXPECT_EQ(run_kernel({Kernel::small_matrix, 1, 1e5, 1})->checksum, 32 * 1000);
  EXPECT_EQ(run_kernel({Kernel::chase, 2, 1e5, 3})->rounds, 3);
  EXPECT_FALSE(run_kernel({Kernel::stream, 2, 1e15, 1}));
}

TEST(Statistics, GivesStudentsInterval) {
  const Interval three = confidence_interval(std::array{1.0, 2.0, 3.0});
  EXPECT_EQ(three.mean, 2);
  EXPECT_NEAR(three.error, 2.484, 1e-3);
  EXPECT_NEAR(confidence_interval(std::array{1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0}).error, 2.166, 5e-3);
}

}  // namespace
}  // namespace ecos::bench
