import pathlib
import shutil

from cluster import read_records
from guest import run_in_guest
from harness import BUILD, PERF, small, write_yaml
from newer_root import newer_slurm
from roots import inside


def run_script(folder, script, arguments="", *system):
    for name in [script, "guest_helpers.sh"]:
        shutil.copy(pathlib.Path(__file__).with_name(name), folder)
    machine = small(cores=4, more=PERF if system else "")
    (folder / "machine.yaml").write_text(machine.replace("sockets: 2", "sockets: 1"))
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
    node = "ecos-sim node --host-cpufreq --machine machine.yaml --workload bandwidth"
    return run_in_guest(folder, f"{node} -- bash {script} {arguments}", *system)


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


def run_cgroup_jobs(folder, setting, *system):
    assert "all done" in run_script(folder, "slurm_cgroups.sh", setting, *system)
    steps, stepless = read_records(folder)
    assert steps["suspended_s"] > 0 and [step["step"] for step in steps["steps"]] == ["0"]
    assert (stepless["name"], stepless["state"]) == ("stepless", "ended")
    assert stepless["mode"] == "off" or "RunInJob" in setting


def test_steps_and_suspension_under_cgroup_v2(root, folder):
    run_cgroup_jobs(folder, "PrologFlags=Contain")


def test_the_same_on_a_newer_slurm_without_prolog_and_epilog(root, folder):
    system, _ = newer_slurm()
    # The loader must find the plugin where the guest has it.
    copy = f"mkdir -p /tmp/bin /tmp/lib; cp {BUILD}/bin/ecosctl /tmp/bin; cp {BUILD}/lib/spank_ecos.so /tmp/lib"
    inside(system, f"{copy}; /tmp/bin/ecosctl rebuild-plugin --output {folder}", shared=[BUILD, folder])
    run_cgroup_jobs(folder, "PrologFlags=Contain,RunInJob", system)
