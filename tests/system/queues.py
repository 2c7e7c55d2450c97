"""Batch logs, and what the wait predictor must reach on them."""
import json

import pytest
from harness import SHARED, run


def backtest(log, *flags):
    return json.loads(run("ecos-broker", "backtest", log, "--json", *flags).stdout)


def shared_log(name):
    path = SHARED / "data/queues" / f"{name}.swf.gz"
    if not path.exists():
        pytest.skip("needs the logs of the Parallel Workloads Archive")
    return path


def check_targets(scores):
    """Returns the share by which the log error is below the best baseline's."""
    baselines = scores["baselines"].values()
    assert scores["predictor"]["mean_absolute_error_s"] < min(each["mean_absolute_error_s"] for each in baselines)
    gain = 1 - scores["predictor"]["mean_log_error"] / min(each["mean_log_error"] for each in baselines)
    assert gain >= 0.10
    assert 0.85 <= scores["p90_coverage"] <= 0.97
    return gain
