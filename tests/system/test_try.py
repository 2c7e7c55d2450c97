"""ecosctl check --try, on emulated nodes with each part broken in turn."""
import json
import os
import signal
import socket
import subprocess

import pytest
from harness import FLOOR, NOBODY, PERF, TOP, UNCORE_TOP, amd, arm, run, small, wait_for


def sound(machine=small, **options):
    return machine(**options).replace("dram_idle: 6W", "dram_idle: 6W, dram_traffic: 1W")


def command(node):
    return ["ecosctl", "check", "--try", "--stage", "0.3s", "--output", node.folder / "out", "--config", node.config]


def try_out(node, **settings):
    node.configure(**{"interval": "200ms"} | settings)
    result = node.run(*command(node), check=False)
    report = json.loads((node.folder / "out").read_text())
    failed = {proof["id"] for proof in report["proofs"] if proof["outcome"] == "failed"}
    assert result.returncode == bool(failed) and report["passed"] != bool(failed)
    assert all(proof["detail"] in result.stdout and proof["remedy"] in result.stdout for proof in report["proofs"])
    assert set(node.requests()) == {TOP} and set(node.uncore_limits()) <= {UNCORE_TOP}
    return report, failed


@pytest.mark.parametrize(
    "machine, skipped",
    [
        (sound(clusters=0, meters="{platform: 100W}"), set()),
        (sound(amd, more=PERF), {"uncore"}),
        (sound(arm), {"uncore"}),
    ],
)
def test_a_sound_node_passes_and_the_file_names_no_one(boot, machine, skipped):
    node = boot(machine)
    report, failed = try_out(node)
    assert not failed, report["proofs"]
    assert {proof["id"] for proof in report["proofs"] if proof["outcome"] == "skipped"} == skipped
    text = (node.folder / "out").read_text()
    assert not any(name in text for name in [f'"{socket.gethostname()}"', "root", str(node.folder)])


@pytest.mark.parametrize(
    "fault, settings, expected",
    [
        ("counters freeze", {}, {"counters"}),
        (None, {"events": {"stalls": {"code": 0x55}}}, {"stalls"}),
        (None, {"events": {"stalls": {"code": 0x3C}}}, {"stalls"}),
        (None, {"events": {"misses": {"code": 0xC0}}}, {"misses"}),
        (None, {"events": {"flops": {"code": 0xC0}}}, {"flops"}),
        ("ignore-limits on", {}, {"core_clock"}),
        ("refuse-writes 2 on", {}, {"core_clock"}),
        ("ignore-uncore-limits on", {}, {"uncore"}),
        ("lock-uncore on", {}, {"uncore"}),
        ("energy eio", {}, {"meter_package_0", "meter_package_1", "meter_dram_0", "meter_dram_1"}),
    ],
)
def test_each_broken_part_fails_its_own_proof(boot, fault, settings, expected):
    node = boot(sound(clusters=0))
    if fault:
        node.fault(fault)
    report, failed = try_out(node, **settings)
    assert failed == expected, report["proofs"]


def test_it_times_a_late_cap_and_doubts_a_meter_that_ignores_the_load(boot):
    report, failed = try_out(boot(small(lag="120ms")), interval="100ms")
    assert failed == {"cap_delay", "meter_dram_0", "meter_dram_1"}
    assert report["cap_delay_s"] >= 0.1


def test_it_refuses_where_it_could_do_harm(boot):
    node = boot(workload="bandwidth")
    node.configure()
    assert "drain the node" in node.run(*command(node), check=False).stderr
    assert node.run(*command(node)[:3], "--output", "/no/such/file", check=False).returncode == 2
    assert "need root" in node.run(*NOBODY, *command(node)[:3], "--output", "/tmp/unwritten", check=False).stderr
    node.ecosd(mode="observe")
    assert "ecosd is running" in node.run(*command(node), check=False).stderr
    assert node.writes() == 0 and not (node.folder / "out").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_clocks_come_back_however_it_ends(boot, number):
    node = boot()
    node.configure()
    process = node.spawn(*["1s" if word == "0.3s" else word for word in command(node)])
    node.wait_for_limits(FLOOR)
    process.send_signal(number)
    assert process.wait() != 0
    if number == signal.SIGKILL:
        node.ecosctl("restore")
    assert set(node.requests()) == {TOP}


@pytest.mark.parametrize("loop", ["add", "chase"])
def test_the_real_kernels_work_and_end_with_their_input(loop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["ecos-kernel", loop, "--cpus", str(min(os.sched_getaffinity(0)))], **pipes) as kernel:

        def operations():
            print(file=kernel.stdin, flush=True)
            return int(kernel.stdout.readline().split()[1])

        first = operations()
        wait_for(lambda: operations() > first)
    assert kernel.returncode == 0
    assert "may not run" in run("ecos-kernel", "add", "--cpus", "8000", check=False).stderr
