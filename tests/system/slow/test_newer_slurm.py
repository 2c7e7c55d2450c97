"""The plugin builds against Slurm 24.11, and runs on the Slurm of Debian sid."""
import fcntl
import functools
import re

import pytest
import test_accounting
import test_slurm
import test_slurm_database
from harness import BUILD, run
from newer_root import build_plugin, newer_slurm

HOME = BUILD / "slurm-trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def fetch_headers():
    """Unpacks Debian trixie's libslurm-dev from this machine's mirror, once for each build folder."""
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (HOME / "package").exists():
            mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").stdout.split()
            if not mirrors:
                pytest.skip("apt knows no Debian mirror")
            for name in ["lists/partial", "cache", "empty"]:
                (HOME / name).mkdir(parents=True, exist_ok=True)
            (HOME / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirrors[0]} trixie main\n")
            private = {
                "Dir::Etc::SourceList": HOME / "sources.list",
                "Dir::Etc::SourceParts": HOME / "empty",
                "Dir::State::Lists": HOME / "lists",
                "Dir::State::Status": "/dev/null",
                "Dir::Cache": HOME / "cache",
            }
            apt = ["apt-get", *(f"-o{key}={value}" for key, value in private.items())]
            run(*apt, "update", "--error-on=any")
            run(*apt, "download", "libslurm-dev", cwd=HOME)
            for package in HOME.glob("*.deb"):
                run("dpkg-deb", "-x", package, HOME / "unpacking")
                package.unlink()
            (HOME / "unpacking").rename(HOME / "package")
    return HOME / "package/usr/include"


def test_the_plugin_builds_against_slurm_24_11(folder):
    plugin = folder / "spank_ecos.so"
    build_plugin(fetch_headers(), plugin)
    symbols = run("nm", "-D", "--defined-only", plugin).stdout
    assert " T slurm_spank_init\n" in symbols
    address = int(re.search(r"^(\w+) R plugin_version$", symbols, re.M)[1], 16)
    dump = run(
        "objdump", "-s", f"--start-address={address}", f"--stop-address={address + 4}", "-j.rodata", plugin
    ).stdout
    _, minor, major, _ = bytes.fromhex(dump.splitlines()[-1].split()[1])
    assert (major, minor) == (24, 11)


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
