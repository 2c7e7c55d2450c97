#include "ecos/governor/budget/account.hpp"

#include "ecos/governor/budget/charges.hpp"
#include "support.hpp"

namespace ecos::budget {
namespace {

Account account_after(int earning, int resting = 0) {
  Account account;
  account.set_budget(0.03);
  for (int i = 0; i < earning; ++i) account.earn(1);
  for (int i = 0; i < resting; ++i) account.rest(1);
  return account;
}

TEST(Account, SavingsRaiseTheAllowanceOnlySoFar) {
  EXPECT_EQ(account_after(0).allowance(), 0.03);
  EXPECT_GT(account_after(10).allowance(), 0.03);
  EXPECT_LE(account_after(100'000).allowance(), 0.045);
}

TEST(Account, WorkThatCannotBeCappedPaysDebtsAndSavesNothing) {
  EXPECT_EQ(account_after(0, 1000).credit(), account_after(0).credit());
  Account account = account_after(0);
  account.charge(3);
  EXPECT_EQ(account.allowance(), 0);
  EXPECT_EQ(account.credit(), 0);
  for (int i = 0; i < 200; ++i) account.rest(1);
  EXPECT_NEAR(account.allowance(), 0.03, 1e-12);
}

TEST(Account, ALongTrialMustBeBearableAtItsWorst) {
  Account young = account_after(100);
  Account old = account_after(3000);
  young.set_window(32);
  old.set_window(32);
  EXPECT_TRUE(young.can_bear(0.1));
  EXPECT_FALSE(young.can_bear(0.4));
  EXPECT_TRUE(old.can_bear(0.4));
}

TEST(Charges, FollowTheEstimates) {
  Charges charges;
  Estimates estimates{};
  estimates[2].price = 0.01;
  EXPECT_NEAR(charges.add(2, 100, estimates), 1, 1e-12);
  estimates[2].price = 0.04;
  EXPECT_NEAR(charges.revise(estimates, 0), 3, 1e-12);
  EXPECT_NEAR(charges.revise(estimates, 100), 0, 1e-12);
}

}  // namespace
}  // namespace ecos::budget
