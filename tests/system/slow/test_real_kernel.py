import pathlib
import shutil

from cluster import read_records
from guest import run_in_guest
from harness import small, write_yaml


def run_script(folder, script, arguments=""):
    for name in [script, "guest_helpers.sh"]:
        shutil.copy(pathlib.Path(__file__).with_name(name), folder)
    (folder / "machine.yaml").write_text(small(cores=4).replace("sockets: 2", "sockets: 1"))
    write_yaml(
        folder / "ecosd.yaml",
        {
            "mode": "control",
            "policy": "threshold",
            "interval": "500ms",
            "run_dir": "/run/ecos",
            "state_dir": "/run/ecos-state",
            "metrics": {"listen": "off", "refresh": "1s"},
        },
    )
    return run_in_guest(
        folder, f"ecos-sim node --host-cpufreq --machine machine.yaml --workload bandwidth -- bash {script} {arguments}"
    )


def test_journal_hotplug_and_shared_policies(root, folder):
    assert "all done" in run_script(folder, "real_cpufreq.sh")


def run_cpu_freq_jobs(folder, geometry):
    assert "all done" in run_script(folder, "slurm_cpu_freq.sh", geometry)
    records = {each["name"]: (each["cpus"], each["touched"]) for each in read_records(folder)}
    assert [records[name] for name in ["first", "second", "next"]] == [("0-1", False), ("2-3", False), ("0-3", False)]


def test_cpu_freq_wins_and_leaves_no_cap(root, folder):
    run_cpu_freq_jobs(folder, "Sockets=1 CoresPerSocket=4 ThreadsPerCore=1")


def test_cpu_freq_where_only_the_cpuset_names_the_cpus(root, folder):
    """Slurm believes in two cores of two threads, so its core 1 is CPUs 2-3 and not the machine's core 1."""
    run_cpu_freq_jobs(folder, "Sockets=1 CoresPerSocket=2 ThreadsPerCore=2")
