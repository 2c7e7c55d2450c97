"""Which source counts, and that it spoils no one else's counts."""
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, FLOOR, PERF, TOP, Daemon, amd, arm, small, wait_for

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


class PerfUser:
    def __init__(self, node, cpu, count, *flags):
        self.process = node.spawn(sys.executable, pathlib.Path(__file__).with_name("perf_user.py"), cpu, count, *flags,
                                  **PIPES)
        self.read()

    def read(self):
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def during(self, action):
        before = self.read()
        action()
        return {key: value - before[key] for key, value in self.read().items()}


def register_writes(node):
    return sum(cpu["register_writes"] for cpu in node.truth()["cpus"])


def reasons(daemon):
    return [core["reason"] for core in daemon.status()["cores"]]


@pytest.mark.parametrize(
    "more, wish, source, why",
    [
        ("", "auto", "likwid", "perf does not work"),
        ("perf: {paranoid: 3}", "auto", "likwid", "users may not use perf"),
        ("perf: {paranoid: 2}", "auto", "perf", "users' perf and PAPI"),
        ("perf: {paranoid: 3, watchdog: true}", "auto", "perf", "NMI watchdog"),
        ("perf: {paranoid: 2, watchdog: true}", "likwid", "likwid", "the config says so"),
        ("perf: {paranoid: 3}", "perf", "perf", "the config says so"),
    ],
)
def test_the_daemon_takes_the_source_that_check_names(boot, more, wish, source, why):
    node = boot(small(more=more), "bandwidth")
    daemon = node.ecosd(policy="threshold", counters=wish)
    node.wait_for_limits(FLOOR)
    report = json.loads(node.ecosctl("check", "--json").stdout)
    assert report["counters"] == daemon.status()["counters"] == source
    assert why in report["counters_reason"]
    assert re.search(f"Counters +{source} .*{why}", node.ecosctl("check").stdout)
    assert daemon.stop() == 0
    assert (register_writes(node) > 0) == (source == "likwid")


@pytest.mark.parametrize(
    "machine, flops",
    [
        (small(more="perf: {watchdog: true}"), True),
        (amd(more=PERF), True),
        (amd(more="perf: {watchdog: true}"), False),
        (arm(), True),
    ],
)
def test_perf_counts_what_the_node_does(boot, machine, flops):
    node = boot(machine, "bandwidth", cpus="0-1")
    daemon = node.ecosd(mode="observe", interval="200ms")
    truth = node.truth()["cpus"][0]
    wait_for(lambda: daemon.status()["cores"][0]["clock_hz"] == pytest.approx(2.6e9, rel=0.02))
    stall_ratio = truth["stall_cycles"] / truth["cycles"]
    wait_for(lambda: daemon.status()["cores"][0]["stall_ratio"] == pytest.approx(stall_ratio, abs=0.02))
    status = daemon.status()
    assert (status["counters"], status["counts_flops"]) == ("perf", flops)
    assert [socket["active_threads"] for socket in status["sockets"]] == [2, 0]


@pytest.mark.parametrize("machine", [small(more="idle_poll: true"), small(more=f"idle_poll: true\n{PERF}")])
def test_an_idle_loop_that_polls_is_no_work(boot, machine):
    node = boot(machine, "bandwidth", cpus="0-1")
    daemon = node.ecosd(interval="200ms")
    wait_for(lambda: [socket["active_threads"] for socket in daemon.status()["sockets"]] == [2, 0])
    wait_for(lambda: reasons(daemon)[2:] == ["idle"] * 2)
    assert "idle=poll" in node.ecosctl("check").stdout


def test_amds_global_enable_is_set_kept_and_put_back(boot):
    node = boot(amd().replace("model: 49", "model: 49, global_enable: true"), "bandwidth")
    daemon = node.ecosd(policy="threshold")
    node.wait_for_limits(FLOOR)
    with node.path("/dev/cpu/1/msr").open("r+b", buffering=0) as device:
        os.pwrite(device.fileno(), bytes(8), 0xC0000301)
        wait_for(lambda: any(os.pread(device.fileno(), 8, 0xC0000301)))
        node.wait_for_limits(FLOOR)
        assert daemon.stop() == 0
        assert not any(os.pread(device.fileno(), 8, 0xC0000301))


def test_a_users_perf_gets_the_counters_that_it_needs(boot):
    node = boot(small(more=PERF), "bandwidth")
    daemon = node.ecosd(policy="threshold", interval="20ms")
    wait_for(lambda: daemon.status()["counts_flops"])
    modest = PerfUser(node, 0, 2)
    wait_for(lambda: not daemon.status()["counts_flops"])
    node.wait_for_limits(FLOOR)
    greedy = PerfUser(node, 1, 4)
    wait_for(lambda: reasons(daemon) == ["memory_bound", "no_counters", "memory_bound", "memory_bound"])
    assert "counters_multiplexed" in daemon.faults()
    for user in [modest, greedy]:
        wait_for(lambda: (counts := user.during(lambda: daemon.wait_ticks(20)))["running"] >= counts["enabled"] - 1)
        user.process.communicate()
    node.wait_for_limits(FLOOR)
    wait_for(lambda: daemon.status()["counts_flops"], timeout=120)


def test_a_group_that_never_runs_is_reported_and_no_pinned_event_is_spoilt(boot):
    node = boot(small(more=PERF), "bandwidth")
    users = [PerfUser(node, cpu, 4, "pinned") for cpu in range(4)]
    daemon = node.ecosd(policy="fixed", interval="20ms")
    for fault in ["counters_starved", "counters_in_use", "counters_starved"]:
        wait_for(lambda: fault in daemon.faults())
    assert set(node.limits()) == {TOP} and register_writes(node) == 0
    for user in users:
        counts = user.read()
        assert counts["running"] == counts["enabled"] and 0 < counts["instructions"] < 1e12
        user.process.communicate()
    node.wait_for_limits(FLOOR)


def test_auto_leaves_likwid_when_the_kernel_starts_to_count(boot):
    node = boot(small(more="perf: {paranoid: 3}"), "bandwidth")
    daemon = node.ecosd(policy="fixed", interval="20ms")
    assert daemon.status()["counters"] == "likwid"
    PerfUser(node, 2, 1)
    wait_for(lambda: daemon.status()["counters"] == "perf")
    node.wait_for_limits(FLOOR)


def test_auto_leaves_a_source_that_never_counts(boot):
    node = boot(small(more="perf: {paranoid: 3}"), "bandwidth")
    node.fault("counters freeze")
    daemon = node.ecosd(policy="fixed", interval="20ms")
    wait_for(lambda: daemon.status()["counters"] == "perf")
    assert set(node.limits()) == {TOP}
    node.fault("counters thaw")
    node.wait_for_limits(FLOOR)


def test_perf_steps_aside_for_a_users_likwid_and_recovers(boot):
    node = boot(small(more=PERF), "bandwidth")
    daemon = node.ecosd(policy="fixed", counters="perf", interval="200ms")
    node.wait_for_limits(FLOOR)
    flags = ["-M", "0", "-O", "-f", "-c", "0-1", "-g", "CYCLE_ACTIVITY_STALLS_L3_MISS:PMC0"]
    user = node.spawn("likwid-perfctr", *flags, "head", "-1", **PIPES)
    wait_for(lambda: "counters_taken" in daemon.faults())
    node.wait_for_limits(TOP)
    daemon.wait_ticks(15)
    output = user.communicate("done\n")[0]
    seconds, stalls, cycles = (
        float(re.search(rf"{name},([\d.e+]+)", output)[1]) for name in ["TSC", r"MISS,PMC\d", "FIXC1"]
    )
    assert cycles / seconds == pytest.approx(2.6e9, rel=0.15) and stalls / cycles > 0.7
    node.wait_for_limits(FLOOR)


def test_likwid_runs_no_start_up_file_of_roots(boot, folder):
    (folder / ".bashrc").write_text(f"touch {folder}/ran\n")
    node = boot(workload="bandwidth")
    node.configure()
    daemon = Daemon(node, ["env", "-u", "SHLVL", f"HOME={folder}"]).ready()
    assert daemon.status()["counters"] == "likwid" and not (folder / "ran").exists()


def test_a_likwid_that_hangs_at_its_start_holds_nothing_up(boot, folder):
    for program in ["ecosd", "ecos-metrics"]:
        shutil.copy(BUILD / "bin" / program, folder)
    (folder / "ecos-likwid").write_text("#!/bin/sh\nexec /bin/cat\n")
    (folder / "ecos-likwid").chmod(0o755)
    node = boot(small(more="perf: {paranoid: 3}"), "bandwidth")
    node.configure(policy="fixed")
    daemon = Daemon(node, ["env", f"PATH={folder}"])
    wait_for(lambda: (node.run_dir / "ecosd.sock").exists())
    daemon.wait_ticks(10)
    assert "counters_starting" in daemon.faults()
    wait_for(lambda: daemon.status()["counters"] == "perf", timeout=60)
    node.wait_for_limits(FLOOR)


@pytest.mark.parametrize("off", ["off", False])
def test_with_counters_off_none_is_touched_and_the_rest_works(boot, off):
    node = boot(small(more=PERF), "compute")
    daemon = node.ecosd(counters=off, power_limit="200W", platform_power="0W")
    wait_for(lambda: daemon.status()["power_w"])
    status, metrics = daemon.status(), daemon.metrics()
    assert status["counters"] == "off" and not status["faults"]
    assert 'ecos_source_up{source="counters"}' not in metrics
    assert metrics['ecos_energy_joules_total{domain="package",socket="0"}'] > 0
    node.ecosctl("limit", "140W")
    wait_for(lambda: 130 < node.watts() < 143)
    report = json.loads(node.ecosctl("check", "--json").stdout)
    assert (report["counters"], report["verdict"]) == ("off", "observe")
    assert not any(cpu["interruptions"] for cpu in node.truth()["cpus"])
