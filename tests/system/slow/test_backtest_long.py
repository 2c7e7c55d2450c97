"""The wait predictor on a log of 447,794 jobs."""
from queues import backtest, check_targets, shared_log


def test_beats_the_baselines_on_ricc():
    assert check_targets(backtest(shared_log("RICC-2010-2"))) >= 0.25
