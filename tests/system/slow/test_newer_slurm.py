"""The plugin is rebuilt for a Slurm 24.11 in /opt, and runs on the Slurm of Debian sid."""
import functools
import json

import pytest
import test_accounting
import test_slurm
import test_slurm_database
from harness import BUILD, run
from newer_root import newer_slurm
from roots import unpacked
from test_plugin import check_on_node


def test_the_plugin_is_rebuilt_for_slurm_24_11(folder):
    prefix = unpacked("trixie", "libslurm-dev")
    rebuilt = json.loads(run("ecosctl", "rebuild-plugin", "--slurm", prefix, "--output", folder, "--json").stdout)
    assert rebuilt["slurm"].startswith("24.11.") and str(folder / "spank_ecos.so") in rebuilt["files"]


@pytest.fixture
def newer(slurm):
    start = functools.partial(slurm, newer=newer_slurm())
    start.newer = True
    return start


def run_again(test, newer, folder, **arguments):
    if "folder" in test.__code__.co_varnames[: test.__code__.co_argcount]:
        arguments["folder"] = folder
    test(newer, **arguments)


@pytest.mark.parametrize("flags", ["", "PrologFlags=Alloc"])
def test_a_node_without_a_step_gets_its_record(newer, flags):
    test_accounting.test_a_node_without_a_step_gets_its_record(newer, flags)


@pytest.mark.parametrize(
    "name",
    [name for name, test in vars(test_accounting).items() if name.startswith("test_") and not vars(test)],
)
def test_the_books_are_right(newer, folder, name):
    run_again(getattr(test_accounting, name), newer, folder)


@pytest.mark.parametrize("name", ["srun_sbatch_and_salloc_give_one_summary", "requeue_scancel_and_a_killed_slurmstepd"])
def test_jobs_run_as_on_the_older_one(newer, name):
    getattr(test_slurm, f"test_{name}")(newer)


def test_energy_goes_into_the_database(newer):
    test_slurm_database.test_each_jobs_energy_is_written_once(newer)


def test_check_tells_the_packaged_plugin_from_the_rebuilt_one(newer):
    cluster = newer()
    assert check_on_node(cluster) == ("loaded", set())
    (cluster.folder / "plugstack.conf").write_text(f"optional {BUILD}/lib/spank_ecos.so\n")
    assert check_on_node(cluster) == ("mismatched", {"plugin_mismatch"})
    assert cluster.run("srun", "echo", "ran").stdout == "ran\n"
    assert (newer_slurm()[1].parent / "ecos-admin-comment").exists()
