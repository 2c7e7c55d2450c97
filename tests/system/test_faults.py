"""The unmodified daemon on a node where things go wrong."""
import concurrent.futures
import json
import pathlib
import random
import re
import signal
import socket
import subprocess
import time

import pytest
from harness import FLOOR, NOBODY, SOURCES, TOP, Daemon, fetch, free_port, run, small, wait_for, write_yaml

PACKAGE = 'ecos_energy_joules_total{domain="package",socket="0"}'


@pytest.fixture
def node(boot):
    return boot(workload="bandwidth")


@pytest.fixture(params=SOURCES)
def either_node(boot, request):
    """A node for each counter source."""
    return boot(small(more=SOURCES[request.param]), "bandwidth")


def capping(node, **settings):
    daemon = node.ecosd(policy="fixed", **settings)
    node.wait_for_limits(FLOOR)
    return daemon


def assert_uncapped_within_three_ticks(daemon):
    daemon.wait_ticks(3)
    assert set(daemon.node.requests()) == {TOP}


def kill_at_random_moments(node, seed, kills):
    """Most kills land among the writes of a loop that changes caps all the time; the rest in start-up."""
    chance = random.Random(seed)
    workload = node.folder / "flicker.yaml"
    write_yaml(
        workload,
        {
            "phases": [
                {"length": "25ms", "cpi": 0.45, "misses_per_1000": 50, "parallel_misses": 20},
                {"length": "15ms", "cpi": 0.4},
            ]
        },
    )
    node.spawn("ecos-sim", "work", workload, "--seconds", 9999)
    baseline = [TOP, 2000000, TOP, TOP]
    node.write_limit(1, 2000000)
    node.wait_for_limits(baseline)
    node.configure(policy="threshold", interval="10ms")
    for kill in range(kills):
        writes = node.writes()
        daemon = Daemon(node)
        if chance.random() < 0.5:
            wait_for(lambda: node.writes() > writes + 12)
        time.sleep(chance.uniform(0, 0.05))
        daemon.stop(signal.SIGKILL)
        if chance.random() < 0.5 or kill == kills - 1:
            node.ecosctl("restore")
            assert node.requests() == baseline, f"seed {seed}, kill {kill}"


def test_sigkill_at_200_random_moments(boot):
    nodes = [boot() for _ in range(5)]
    with concurrent.futures.ThreadPoolExecutor(len(nodes)) as pool:
        list(pool.map(kill_at_random_moments, nodes, range(5), [40] * 5))


def test_sigstop_loses_no_energy(node):
    daemon = capping(node)
    offset = node.truth()["sockets"][0]["package_j"] - daemon.metrics()[PACKAGE]
    daemon.process.send_signal(signal.SIGSTOP)
    until = node.truth()["elapsed_s"] + 2
    assert "does not answer" in node.ecosctl("status", check=False).stderr
    wait_for(lambda: node.truth()["elapsed_s"] > until)
    daemon.process.send_signal(signal.SIGCONT)
    wait_for(lambda: daemon.metrics()["ecos_ticks_missed_total"] > 20)
    wait_for(lambda: node.truth()["sockets"][0]["package_j"] - daemon.metrics()[PACKAGE] < offset + 20)
    assert daemon.stop() == 0 and set(node.limits()) == {TOP}


@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_journal_does_not_make_a_cap_the_baseline(node, damage):
    capping(node).stop(signal.SIGKILL)
    journal = node.run_dir / "journal"
    journal.write_bytes(journal.read_bytes()[:85]) if damage == "truncated" else journal.unlink()
    assert node.ecosd(policy="threshold").stop() == 0
    assert set(node.limits()) == {TOP}


def test_a_journal_from_another_boot_is_ignored(node):
    capping(node).stop(signal.SIGKILL)
    boot_id = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    for file in [node.run_dir / "journal", node.state_dir / "baselines"]:
        file.write_text(file.read_text().replace(boot_id, "earlier"))
    assert "another boot" in node.ecosctl("restore").stderr
    assert set(node.limits()) == {FLOOR}


def test_a_full_disk_stops_capping_until_there_is_room(node):
    node.run_dir.mkdir()
    node.run("mount", "-t", "tmpfs", "-o", "size=16k", "none", node.run_dir)
    node.run("sh", "-c", f"cat /dev/zero > {node.run_dir}/filler", check=False)
    node.configure(policy="fixed")
    Daemon(node)
    wait_for(lambda: "the journal cannot be written" in node.ecosctl("status", check=False).stdout)
    assert node.writes() == 0
    node.run("rm", node.run_dir / "filler")
    node.wait_for_limits(FLOOR)


def test_a_sites_cap_is_the_ceiling(node):
    node.write_limit(0, 2000000)
    node.wait_for_limits([2000000, TOP, TOP, TOP])
    daemon = capping(node)
    assert daemon.status()["cores"][0]["baseline_hz"] == 2e9
    assert daemon.stop() == 0
    assert node.requests() == [2000000, TOP, TOP, TOP]


def test_a_thermal_limit_at_start_does_not_become_permanent(node):
    node.fault("kernel-limit 0-1 1.8GHz")
    daemon = capping(node)
    node.fault("kernel-limit 0 none")
    assert daemon.stop() == 0
    node.fault("kernel-limit 1 none")
    assert set(node.limits()) == {TOP}


def test_a_passing_thermal_limit_under_a_cap_hides_nothing(node):
    daemon = node.ecosd(policy="fixed", fixed={"cap": "2GHz"})
    node.wait_for_limits(2000000)
    node.fault("kernel-limit 0 1.5GHz")
    wait_for(lambda: "rival_writer" in daemon.faults())
    daemon.stop()
    node.fault("kernel-limit 0 none")
    node.ecosctl("restore")
    assert set(node.limits()) == {TOP}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_another_writers_cap_is_yielded_to_and_never_raised(node, ending):
    daemon = node.ecosd(policy="fixed", fixed={"cap": "1.8GHz"})
    node.wait_for_limits(1800000)
    daemon.wait_ticks(2)
    node.write_limit(0, 1400000)
    node.write_limit(1, 2200000)
    wait_for(lambda: [core["reason"] for core in daemon.status()["cores"]] == ["yielded"] * 2 + ["fixed"] * 2)
    wait_for(lambda: "another program" in daemon.log())
    node.ecosctl("pause")
    assert node.requests() == [1400000, 2200000, TOP, TOP]
    node.ecosctl("resume")
    node.wait_for_limits([1400000, 2200000, 1800000, 1800000])
    daemon.stop(ending)
    node.ecosctl("restore")
    assert node.requests() == [1400000, 2200000, TOP, TOP]
    assert daemon.log().count("another program") == 1


def test_a_delayed_read_back_is_not_a_rival(node):
    node.fault("write-delay 150ms")
    daemon = node.ecosd(interval="20ms")
    wait_for(lambda: node.writes() > 60)
    assert "another program" not in daemon.log()
    assert daemon.stop() == 0
    assert set(node.requests()) == {TOP}


def test_a_capped_cpu_goes_offline_and_returns(either_node):
    node = either_node
    daemon = capping(node)
    node.cpu_file(1, "online").write_text("0")
    wait_for(
        lambda: [(core["cpus"], core["reason"]) for core in daemon.status()["cores"]]
        == [(cpu, "fixed") for cpu in "023"]
    )
    node.cpu_file(1, "online").write_text("1")
    wait_for(
        lambda: [(core["baseline_hz"], core["reason"]) for core in daemon.status()["cores"]] == [(2.6e9, "fixed")] * 4
    )

    node.cpu_file(2, "online").write_text("0")
    daemon.stop()
    assert node.limits() == [TOP, TOP, FLOOR, TOP]
    node.cpu_file(2, "online").write_text("1")
    node.ecosctl("restore")
    assert set(node.limits()) == {TOP}


def test_a_stuck_cap_fails_the_health_check_and_stops_no_other_restore(node):
    node.fault("refuse-writes 3 on")
    daemon = node.ecosd(policy="threshold")
    node.wait_for_limits([FLOOR, FLOOR, FLOOR, TOP])
    assert node.ecosctl("status").returncode == 0
    node.fault("refuse-writes 0 on")
    node.spawn("ecos-sim", "work", "compute", "--seconds", 999)
    node.wait_for_limits([FLOOR, TOP, TOP, TOP])
    wait_for(lambda: node.ecosctl("status", check=False).returncode == 1)
    wait_for(lambda: daemon.metrics()['ecos_troubled_cpus{trouble="stuck"}'] == 1)
    assert daemon.stop() == 1
    assert node.ecosctl("restore", check=False).returncode == 1
    node.fault("refuse-writes 0 off")
    node.ecosctl("restore")
    assert set(node.limits()) == {TOP}


def test_the_driver_changes_mode(node):
    daemon = capping(node)
    node.fault("driver intel_cpufreq")
    wait_for(lambda: daemon.status()["driver"] == "intel_cpufreq")
    node.wait_for_limits(FLOOR)
    assert daemon.stop() == 0 and set(node.limits()) == {TOP}


def test_a_cap_without_effect_is_noticed_and_no_saving_claimed(either_node):
    node = either_node
    node.fault("ignore-limits on")
    daemon = node.ecosd()
    wait_for(lambda: "cap_without_effect" in daemon.faults())
    node.wait_for_limits(TOP)
    metrics = daemon.metrics()
    used = metrics[PACKAGE] + metrics[PACKAGE.replace("package", "dram")]
    assert metrics['ecos_estimated_uncapped_joules_total{socket="0"}'] <= used * 1.01


def test_counters_freeze_wrap_and_reset(either_node):
    node = either_node
    daemon = capping(node, interval="200ms")
    node.fault("counters freeze")
    assert_uncapped_within_three_ticks(daemon)
    wait_for(lambda: "counters_frozen" in daemon.faults())
    node.fault("counters thaw")
    for fault in ["wrap", "reset"]:
        node.wait_for_limits(FLOOR)
        node.fault(f"counters {fault}")
        first = daemon.status()["ticks"]
        while (status := daemon.status())["ticks"] < first + 6:
            assert all((core["clock_hz"] or 0) < 2.7e9 for core in status["cores"])
    node.wait_for_limits(FLOOR)


def test_a_dead_stall_event_is_noticed(either_node):
    """Where flops are counted, even work without stalls gets a trial in the end."""
    node = either_node
    daemon = node.ecosd(events={"stalls": {"code": 0x55}, "count_flops": False}, interval="20ms")
    wait_for(lambda: "stall_event_dead" in daemon.faults())
    daemon.wait_ticks(80)
    assert node.writes() == 0


@pytest.mark.parametrize(
    "flags", [["-g", "CYCLE_ACTIVITY_STALLS_L3_MISS:PMC0"], ["-f", "-g", "CYCLE_ACTIVITY_STALLS_L3_MISS:PMC2"]]
)
def test_a_users_likwid_perfctr_is_not_spoilt(node, flags):
    daemon = capping(node, interval="200ms")
    user = node.spawn(
        "likwid-perfctr",
        "-M",
        "0",
        "-O",
        "-c",
        "0-1",
        *flags,
        "head",
        "-1",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    wait_for(lambda: "counters_taken" in daemon.faults())
    assert_uncapped_within_three_ticks(daemon)
    daemon.wait_ticks(15)
    output = user.communicate("done\n")[0]
    seconds, stalls, cycles = (
        float(re.search(rf"{name},([\d.e+]+)", output)[1]) for name in ["TSC", r"MISS,PMC\d", "FIXC1"]
    )
    assert cycles / seconds == pytest.approx(2.6e9, rel=0.15)
    assert stalls / cycles > 0.7
    node.wait_for_limits(FLOOR)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_ecos_likwid_dies_or_hangs(node, number):
    daemon = capping(node, interval="200ms")
    child = daemon.child()
    run("kill", f"-{number}", child)
    assert_uncapped_within_three_ticks(daemon)
    node.wait_for_limits(FLOOR)
    assert daemon.child() != child


def test_energy_totals_never_fall_or_spike(boot):
    node = boot(small(meters="{range: 2000J}"), "compute")
    daemon = node.ecosd()
    seen = [(daemon.metrics()[PACKAGE], node.truth()["sockets"][0]["package_j"])]

    def watch(condition):
        def step():
            metrics = daemon.metrics()
            seen.append((metrics[PACKAGE], node.truth()["sockets"][0]["package_j"]))
            assert seen[-2][0] <= seen[-1][0] <= seen[-1][1]
            return condition(metrics)

        wait_for(step)

    watch(lambda metrics: metrics[PACKAGE] > 100)
    node.fault("energy reset")
    watch(lambda metrics: metrics[PACKAGE.replace("joules", "gaps")] == 1)
    for fault in ["eio", "vanish"]:
        node.fault(f"energy {fault}")
        watch(lambda metrics: metrics['ecos_source_up{source="rapl"}'] == 0)
        assert "energy_gap" in daemon.faults()
        node.fault("energy ok")
        watch(lambda metrics: metrics['ecos_source_up{source="rapl"}'] == 1)


def test_rapl_wraps_are_counted_through(boot):
    node = boot(small(meters="{range: 100J}"), "compute")
    daemon = node.ecosd()
    offset = node.truth()["sockets"][0]["package_j"] - daemon.metrics()[PACKAGE]
    wait_for(lambda: daemon.metrics()[PACKAGE] > 400)
    wait_for(lambda: node.truth()["sockets"][0]["package_j"] - daemon.metrics()[PACKAGE] < offset + 20)


def test_a_slow_meter_does_not_delay_the_loop(boot):
    node = boot(small(meters="{platform: 100W}"), "bandwidth")
    daemon = node.ecosd(policy="threshold")
    wait_for(lambda: daemon.status()["node_w"])
    node.fault("energy-delay 50s")
    daemon.wait_ticks(3)
    total = wait_for(lambda: daemon.status()["sockets"][0]["package_w"] is None and daemon.metrics())[PACKAGE]
    daemon.wait_ticks(20)
    assert daemon.metrics()[PACKAGE] == total, "the meter has not answered once in all these ticks"
    assert 'ecos_energy_joules_total{domain="node",socket="all"}' in daemon.metrics()
    node.process.terminate()


def test_scrapers_and_a_taken_port_leave_control_alone(node, cleanup):
    port = free_port()
    squatter = cleanup.enter_context(socket.create_server(("127.0.0.1", port)))
    daemon = capping(node, metrics={"listen": f"127.0.0.1:{port}"})
    assert "metrics_port" in daemon.faults()
    squatter.close()
    wait_for(lambda: daemon.status()["metrics"])
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        flood = pool.map(fetch, [f"http://127.0.0.1:{port}/metrics"] * 1000)
        daemon.wait_ticks(5)
        assert all("ecos_build_info" in page for page in flood)
    for _ in range(12):
        cleanup.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /met")
        cleanup.enter_context(socket.socket(socket.AF_UNIX)).connect(str(node.run_dir / "ecosd.sock"))
    node.ecosctl("pause")
    assert set(node.limits()) == {TOP}
    assert daemon.stop() == 0


def test_pause_is_for_root_and_survives_a_reboot(node):
    daemon = capping(node)
    assert "only root" in node.run(*NOBODY, "ecosctl", "pause", "--config", node.config, check=False).stderr
    assert (
        json.loads(node.run(*NOBODY, "ecosctl", "status", "--json", "--config", node.config).stdout)["paused"] is False
    )
    node.ecosctl("pause")
    assert set(node.limits()) == {TOP}
    daemon.stop(signal.SIGKILL)
    run("rm", "-r", node.run_dir)
    daemon = node.ecosd(policy="fixed")
    assert_uncapped_within_three_ticks(daemon)
    assert "paused by the operator" in node.ecosctl("status").stdout
    node.ecosctl("resume")
    node.wait_for_limits(FLOOR)
    assert len(node.ecosctl("top", "--count", 2, "--every", "100ms").stdout.splitlines()) == 2


def test_the_wall_clock_steps(node):
    library = next(pathlib.Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    offset = node.folder / "offset"
    offset.write_text("+0")
    node.configure(policy="fixed")
    daemon = Daemon(
        node,
        [
            "env",
            f"LD_PRELOAD={library}",
            f"FAKETIME_TIMESTAMP_FILE={offset}",
            "FAKETIME_NO_CACHE=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
        ],
    ).ready()
    for step in [-86400, 86400]:
        offset.with_suffix(".new").write_text(f"{step:+}")
        offset.with_suffix(".new").replace(offset)
        wait_for(lambda: abs(daemon.metrics()["ecos_last_tick_timestamp_seconds"] - time.time() - step) < 60)
        daemon.wait_ticks(5)
        assert daemon.metrics()[PACKAGE] < node.truth()["sockets"][0]["package_j"]
        node.wait_for_limits(FLOOR)
