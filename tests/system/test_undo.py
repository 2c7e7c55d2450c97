"""Undoing works whatever the config and the disks are like, and commands say what really happened."""
import json
import signal

import pytest
from harness import FLOOR, NOBODY, TOP, Daemon, hung_folder, run, wait_for


@pytest.fixture
def node(boot):
    return boot(workload="bandwidth")


def capping(node):
    daemon = node.ecosd(policy="fixed")
    node.wait_for_limits(FLOOR)
    return daemon


def reboot(daemon):
    daemon.stop()
    run("rm", "-r", daemon.node.run_dir)
    return Daemon(daemon.node).ready()


@pytest.mark.parametrize("command", ["pause", "restore"])
def test_the_folders_are_found_in_a_broken_json_config(node, command):
    capping(node).stop(signal.SIGKILL)
    whole = json.dumps({"mode": "x", "run_dir": str(node.run_dir), "state_dir": str(node.state_dir)})
    node.config.write_text(whole[:-1])
    node.ecosctl(command)
    assert set(node.limits()) == {TOP}


@pytest.mark.parametrize("alive", [True, False])
def test_pause_lifts_the_caps_while_state_dir_hangs(node, alive):
    daemon = capping(node)
    if not alive:
        daemon.stop(signal.SIGKILL)
    with hung_folder(node.pid, node.state_dir):
        paused = node.ecosctl("pause", check=False)
        assert set(node.limits()) == {TOP}
        assert paused.returncode == 1 and "would not outlive a reboot" in paused.stderr
        assert not alive or "order_unsaved" in daemon.faults()
    daemon = daemon if alive else Daemon(node).ready()
    wait_for(lambda: "order_unsaved" not in daemon.faults())
    assert reboot(daemon).status()["paused"]


def test_a_start_with_a_hung_state_dir_restores_and_says_why_it_ends(node):
    capping(node).stop(signal.SIGKILL)
    with hung_folder(node.pid, node.state_dir):
        started = node.run("ecosd", "--config", node.config, check=False)
    assert started.returncode == 1 and f"{node.state_dir} does not answer" in started.stderr
    assert set(node.limits()) == {TOP}


@pytest.mark.parametrize("spoilt, mended", [("ro", "rw"), ("nr_inodes=2", "nr_inodes=100")])
def test_an_order_that_cannot_be_stored_outlives_reload_and_restart(node, spoilt, mended):
    node.state_dir.mkdir()
    node.run("mount", "-t", "tmpfs", "-o", "nr_inodes=100", "none", node.state_dir)
    node.run("touch", node.state_dir / "filler")
    node.run("mount", "-o", f"remount,{spoilt}", node.state_dir)
    daemon = capping(node)
    assert json.loads(node.ecosctl("pause", "--json", check=False).stdout)["saved"] is False
    node.configure(policy="fixed", max_slowdown="5%")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.status()["max_slowdown"] == 0.05)
    assert daemon.status()["paused"] and set(node.limits()) == {TOP}
    daemon.stop()
    daemon = Daemon(node).ready()
    assert daemon.status()["paused"]
    node.run("mount", "-o", f"remount,{mended}", node.state_dir)
    wait_for(lambda: "order_unsaved" not in daemon.faults())
    assert reboot(daemon).status()["paused"]


def test_resume_works_on_a_read_only_state_dir(node):
    node.state_dir.mkdir()
    node.run("mount", "-t", "tmpfs", "none", node.state_dir)
    daemon = capping(node)
    node.ecosctl("pause")
    node.run("mount", "-o", "remount,ro", node.state_dir)
    assert "would not outlive a reboot" in node.ecosctl("resume", check=False).stderr
    node.wait_for_limits(FLOOR)
    daemon.stop()
    assert not Daemon(node).ready().status()["paused"]


@pytest.mark.parametrize("alive", [True, False])
def test_an_ordinary_user_is_never_told_that_an_order_worked(node, alive):
    daemon = capping(node)
    if not alive:
        daemon.stop()
    for order in [["resume"], ["pause"], ["limit", "none"], ["limit", "100W"]]:
        answer = node.run(*NOBODY, "ecosctl", *order, "--config", node.config, check=False)
        assert answer.returncode == 1 and "root" in answer.stderr and not answer.stdout, order
