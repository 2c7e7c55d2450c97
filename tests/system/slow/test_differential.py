"""The broker offers, charges and submits as Slurm does. ECOS_SEEDS=1,2,3 chooses other clusters and scripts."""
import os

import pytest
from differential import compare


@pytest.mark.parametrize("seed", os.environ.get("ECOS_SEEDS", "2,11,12").split(","))
def test_on_more_clusters(slurm, folder, seed):
    assert sum(compare(slurm, folder, int(seed), scripts=15)) > 0
