"""The model against measured curves."""
import json

import pytest
from harness import SHARED, run

MEASURED = SHARED / "data/dvfs/curves.csv"


@pytest.mark.skipif(not MEASURED.exists(), reason="the measured curves are not here")
def test_the_shipped_ice_lake_is_the_fit():
    fit = json.loads(run("ecos-sim", "fit", "--json", "--curves", MEASURED).stdout)
    assert fit["time_error"] < 0.05 and fit["power_error"] < 0.10
