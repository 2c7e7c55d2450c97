"""Files and messages that release 0.1 wrote on an emulated node, in tests/released, are still read whole."""
import json
import os
import pathlib
import shutil
import socket
import subprocess

import pytest
from harness import FLOOR, SOURCE, TOP, run, wait_for

RELEASED = SOURCE / "tests/released"


def test_its_traces_replay(folder):
    def replay(policy, trace, *flags):
        (folder / "config").write_text(f"mode: control\npolicy: {policy}\n")
        return run("ecosctl", "replay", RELEASED / f"{trace}.trace", "--config", folder / "config", *flags).stdout

    same = json.loads(replay("threshold", "threshold", "--json"))
    assert same["identical"] and same["capped_share"] > 0 and same["version_1_samples"] == same["samples"] > 10
    budget = json.loads(replay("budget", "budget", "--json"))
    assert budget["samples"] == len((RELEASED / "budget.trace").read_text().splitlines()) - 1
    assert ("An earlier release recorded" in replay("budget", "budget")) != budget["identical"]
    assert "An earlier release recorded" in replay("budget", "threshold")


def test_its_records_keep_every_field_and_gain_only_unknowns():
    old = json.loads((RELEASED / "records.jsonl").read_text())
    new = json.loads(run("ecosctl", "report", "--raw", "--records", RELEASED).stdout)
    assert {key: value for key, value in new.items() if key in old or value is not None} == old
    assert "waiting and imbalance unknown" in run("ecosctl", "report", 7, "--records", RELEASED).stdout


@pytest.mark.parametrize("files", [["journal", "baselines"], ["baselines"]])
def test_what_its_daemon_left_after_sigkill_is_restored(boot, files):
    """It had capped all CPUs at the floor, and the site had limited CPU 1 to 2 GHz."""
    node = boot()
    node.configure()
    boot_id = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    for name in files:
        text = (RELEASED / name).read_text()
        folder = node.run_dir if name == "journal" else node.state_dir
        folder.mkdir()
        (folder / name).write_text(text.replace(text.split()[2], boot_id))
    for cpu in range(4):
        node.write_limit(cpu, FLOOR)
    node.wait_for_limits(FLOOR)
    assert "CPUs 0-3: restored" in node.ecosctl("restore").stdout
    assert node.requests() == [TOP, 2000000, TOP, TOP]


def test_its_pause_still_stands(boot):
    node = boot(workload="bandwidth")
    node.state_dir.mkdir()
    (node.state_dir / "paused").touch()
    assert node.ecosd(policy="fixed").status()["pause"]["until"] is None and set(node.limits()) == {TOP}


def test_its_running_jobs_go_on(boot):
    node = boot(workload="bandwidth")
    saved = json.loads((RELEASED / "jobs").read_text())
    saved["boot_id"] = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    (job,) = saved["jobs"]
    job["start_uptime"], job["steps"][0]["request"]["pid"] = 0, os.getpid()
    node.state_dir.mkdir()
    (node.state_dir / "jobs").write_text(json.dumps(saved))
    daemon = node.ecosd(mode="observe")
    wait_for(lambda: daemon.call("job", job=8)["body"]["record"]["progress_measure"] == "flops")
    record = daemon.call("step_end", job=8, step=0)["body"]["record"]
    assert (record["name"], record["cpus"], record["touched"]) == ("solver", "2-3", True)
    assert record["capped_s"] == pytest.approx(job["usage"]["capped"])
    assert record["package_j"] > job["usage"]["energy"][0]


@pytest.mark.parametrize("command, told", [(["status"], "slowdown budget"), (["job", "8"], "imbalance unknown")])
def test_its_daemons_replies_are_understood(folder, command, told):
    (folder / "config").write_text(f"run_dir: {folder}\n")
    with socket.socket(socket.AF_UNIX) as server:
        server.settimeout(30)
        server.bind(str(folder / "ecosd.sock"))
        server.listen()
        words = ["ecosctl", *command, "--config", folder / "config"]
        client = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        with server.accept()[0] as connection:
            connection.makefile().readline()
            connection.sendall((RELEASED / f"{command[0]}.json").read_bytes())
        assert told in client.communicate()[0] and client.returncode == 0


def test_its_history_and_submissions_open_whole(folder):
    shutil.copytree(RELEASED / "broker", folder, dirs_exist_ok=True)
    flags = ["--db", folder / "history.db", "--json"]
    ranked = run("ecos-broker", "rank", folder / "job.sh", "--sites", folder / "sites.yaml", *flags).stdout
    (row,), (old,) = (json.loads(text)["tasks"][0]["ranking"] for text in (ranked, (folder / "rank.json").read_text()))
    assert row["run_source"] == "records" and all(row[key] == old[key] for key in ["energy_j", "run_s", "core_hours"])
    assert json.loads(run("ecos-broker", "import", folder / "sacct.txt", *flags).stdout)["sources"][0]["known"] == 3
    for _ in range(2):
        shown = json.loads(run("ecos-broker", "status", "flow", *flags).stdout)
        assert shown == json.loads((folder / "status.json").read_text())
