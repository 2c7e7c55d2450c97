"""A power limit and a pause, as the operator orders them and as jobs meet them."""
import json
import signal

import pytest
from harness import FLOOR, NOBODY, TOP, small, wait_for
from monitoring import start_job

# The small machine draws 190 W with this work, and 114 W at its lowest clock.
WORK = "compute"


def state(daemon):
    return (daemon.status()["power_limit"] or {}).get("state")


def assert_held_at(daemon, watts):
    wait_for(lambda: state(daemon) == "binding")
    daemon.wait_ticks(25)
    assert 0.95 * watts <= daemon.node.watts() <= 1.02 * watts


@pytest.mark.parametrize("counters", ["thaw", "freeze"])
def test_the_configs_limit_holds_with_or_without_counters(boot, counters):
    node = boot(small(clusters=0), WORK)
    node.fault(f"counters {counters}")
    daemon = node.ecosd(power_limit="200W", platform_power="50W", uncore="auto")
    assert_held_at(daemon, 150)
    metrics = daemon.metrics()
    assert metrics["ecos_power_limit_watts"] == 200 and metrics['ecos_power_limit_state{state="binding"}'] == 1
    assert metrics["ecos_power_watts"] == pytest.approx(200, rel=0.1)
    assert daemon.stop() == 0 and set(node.limits()) == {TOP}


def test_it_counts_by_the_nodes_meter(boot):
    assert_held_at(boot(small(meters="{platform: 170W}"), WORK).ecosd(power_limit="320W"), 150)


def test_an_order_beats_the_config_and_survives_a_reload_and_a_crash(boot):
    node = boot(workload=WORK)
    daemon = node.ecosd(power_limit="170W", platform_power="0W")
    assert "only root" in node.run(*NOBODY, "ecosctl", "limit", "1kW", "--config", node.config, check=False).stderr
    assert "140 W until 2" in node.ecosctl("limit", "140W", "--for", "4h", "--reason", "heat\x1b wave").stdout
    assert_held_at(daemon, 140)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "reloaded" in daemon.log())
    assert_held_at(daemon, 140)
    daemon.stop(signal.SIGKILL)
    daemon = node.ecosd(power_limit="170W", platform_power="0W")
    assert_held_at(daemon, 140)
    assert "(heat\\x1b wave): caps hold the node at it" in node.ecosctl("status").stdout
    assert json.loads(node.ecosctl("limit", "--json").stdout)["limit_w"] == 140

    assert "170 W from the config" in node.ecosctl("limit", "none").stdout
    assert_held_at(daemon, 170)
    node.ecosctl("limit", "none", "--for", "1h")
    node.wait_for_limits(TOP)


def test_orders_end_by_themselves(boot):
    node = boot(workload=WORK)
    daemon = node.ecosd(platform_power="0W")
    node.ecosctl("limit", "20W", "--for", "2s")
    node.wait_for_limits(FLOOR)
    node.wait_for_limits(TOP)
    assert daemon.status()["power_limit"] is None
    daemon.stop()

    daemon = node.ecosd(policy="fixed")
    assert daemon.status()["power_limit"] is None
    node.ecosctl("pause", "--for", "3s", "--reason", "benchmarks")
    assert set(node.limits()) == {TOP} and daemon.status()["pause"]["reason"] == "benchmarks"
    daemon.stop(signal.SIGKILL)
    daemon = node.ecosd(policy="fixed")
    node.wait_for_limits(FLOOR)
    assert not daemon.status()["paused"]


def test_a_limit_that_is_not_enforced_says_so(boot):
    node = boot(workload=WORK)
    node.configure()
    result = node.ecosctl("limit", "20W", check=False)
    assert result.returncode == 1 and "not enforced until ecosd runs" in result.stdout
    daemon = node.ecosd(mode="observe")
    result = node.ecosctl("limit", "20W", check=False)
    assert result.returncode == 1 and "only observes" in result.stdout and "power_limit_observing" in daemon.faults()
    daemon.wait_ticks(10)
    assert daemon.stop() == 0 and node.writes() == 0

    daemon = node.ecosd()

    def shown(expected, text):
        wait_for(lambda: daemon.metrics()[f'ecos_power_limit_state{{state="{expected}"}}'] == 1)
        assert text in node.ecosctl("status").stdout and node.ecosctl("limit", check=False).returncode == 1

    shown("unreachable", "raise the limit")
    node.fault("energy eio")
    shown("no_meter", "no meter tells")
    node.wait_for_limits(TOP)
    node.fault("energy ok")
    node.wait_for_limits(FLOOR)
    assert "not enforced while ECOS is paused" in node.ecosctl("pause").stdout
    shown("paused", "ecosctl resume")
    assert set(node.limits()) == {TOP}


@pytest.mark.parametrize(
    "words, remedy",
    [
        (["limit", "450"], "needs a unit"),
        (["limit", "0W"], "from 10W"),
        (["limit", "450W", "--for", "4"], "needs a unit"),
        (["limit", "--for", "4h"], "give a power"),
        (["pause", "--reason", "x" * 400], "at most 300"),
    ],
)
def test_a_bad_order_changes_nothing(boot, words, remedy):
    node = boot()
    node.configure()
    result = node.ecosctl(*words, check=False)
    assert result.returncode == 2 and remedy in result.stderr and not node.state_dir.exists()


def test_only_the_jobs_that_it_slows_are_told(boot):
    node = boot()
    daemon = node.ecosd(platform_power="0W")
    for job, cpus, workload in [(1, "0-1", "compute"), (2, "2-3", "bandwidth")]:
        start_job(daemon, job, cpus, ecos="off")
        node.spawn("ecos-sim", "work", workload, "--cpus", cpus, "--seconds", 999)
    wait_for(lambda: all(core["clock_hz"] for core in daemon.status()["cores"]))
    daemon.wait_ticks(3)
    limit = round(0.95 * node.watts(0.2))
    node.ecosctl("limit", f"{limit}W", "--reason", "peak hours")
    assert_held_at(daemon, limit)
    compute, memory = (daemon.call("step_end", job=job, step=0)["body"]["record"] for job in (1, 2))
    assert (compute["touched"], compute["power_limited_s"]) == (False, 0)
    assert ["power limit" in str(each["notes"]) for each in (compute, memory)] == [False, True]
    assert (memory["power_limit_w"], memory["power_limit_reason"]) == (limit, "peak hours")
    assert memory["power_limited_s"] > 1 and memory["estimated_slowdown"] is None


def test_it_overrides_ecos_off_and_the_summary_says_why(slurm):
    cluster = slurm().start_daemons(platform_power="0W", shared=False)
    cluster.nodes[0].ecosctl("limit", "140W", "--reason", "heat wave")
    job = ["-w", "n1", "--exclusive", "--ecos=off", "ecos-sim", "work", WORK, "--seconds", 2, "--json"]
    result = cluster.run("srun", *job)
    assert json.loads(result.stdout)["slowdown"] > 0.2
    assert "a power limit held its clocks down for" in result.stderr
    assert "power limit of 140 W for the node overrides budgets and --ecos=off; the reason: heat wave" in result.stderr
    assert cluster.healthy()
