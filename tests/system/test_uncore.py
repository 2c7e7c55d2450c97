"""The unmodified daemon on nodes whose uncore has a limit."""
import json
import signal

import pytest
from harness import SHARED, TOP, UNCORE_TOP, run, small, wait_for
from monitoring import start_job

DIE = "package_00_die_00"
FIXED = {"uncore": "auto", "policy": "fixed", "fixed": {"cap": "3GHz", "uncore_cap": "1.5GHz"}}


def wait_for_uncores(node, limits):
    wait_for(lambda: node.uncore_limits() == limits)


def reasons(daemon):
    return [uncore["reason"] for uncore in daemon.status()["uncores"]]


def writes(node):
    return sum(unit["writes"] for unit in node.truth()["uncores"])


@pytest.mark.parametrize("clusters", [0, 2])
def test_compute_bound_work_saves_and_is_told_so(boot, clusters):
    node = boot(small(clusters=clusters))
    uncapped = node.work("compute", 0.5)["energy_j"] * 2
    trace = node.folder / "trace"
    daemon = node.ecosd(interval="25ms", uncore="auto", trace={"file": str(trace)})
    start_job(daemon, 7, "0-3")
    capped = node.work_until_it_saves("compute", 5, uncapped, least=0.1)
    assert capped["slowdown"] < 0.035
    assert daemon.metrics()['ecos_uncore_capped_seconds_total{socket="1"}'] > 5

    record = daemon.call("step_end", job=7, step=0)["body"]["record"]
    assert record["touched"] and record["uncore_capped_s"] > 0.7 * record["active_s"] and record["uncore_cap_hz"] < 2e9
    assert record["estimated_saving_j"] == pytest.approx(capped["saving_j"], abs=0.04 * capped["uncapped_j"])
    assert daemon.stop() == 0 and set(node.uncore_limits()) == {UNCORE_TOP}
    assert not any(unit["writes"] for unit in node.truth()["uncores"] if unit["io"])
    assert json.loads(node.ecosctl("replay", trace, "--json").stdout)["identical"]


@pytest.mark.parametrize("settings", [{"uncore": "off"}, {"mode": "observe"}])
def test_it_is_not_written_unless_the_config_says_so(boot, settings):
    node = boot(small(clusters=0), "compute")
    daemon = node.ecosd(**FIXED | settings, power_limit="20W")
    daemon.wait_ticks(20)
    assert daemon.stop() == 0 and writes(node) == 0


def test_a_job_that_is_off_monitored_or_holds_gpus_keeps_its_die_at_the_baseline(boot):
    node = boot(small(clusters=0), "compute")
    daemon = node.ecosd(**FIXED)
    jobs = {"job_off": {"ecos": "off"}, "job_monitor": {"ecos": "monitor"}, "job_gpus": {"gpus": True, "ecos": "on"}}
    for job, (reason, options) in enumerate(jobs.items(), start=1):
        wait_for_uncores(node, [1500000] * 2)
        start_job(daemon, job, "1", **options)
        assert node.uncore_limits()[0] == UNCORE_TOP, "before the job's first instruction"
        daemon.wait_ticks(3)
        assert node.uncore_limits() == [UNCORE_TOP, 1500000] and reasons(daemon) == [reason, "fixed"]
        assert daemon.call("step_end", job=job, step=0)["body"]["record"]["uncore_capped_s"] == 0
    assert "1.50 GHz  2.40 GHz  fixed cap" in node.ecosctl("status").stdout


@pytest.mark.parametrize("damage", [None, "no journal", "restart"])
def test_the_values_that_were_found_come_back_after_a_crash(boot, damage):
    node = boot(small(clusters=2), "compute")
    for unit, bound, value in [(0, "max", 2000000), (1, "max", 1400000), (3, "min", 2100000), (3, "max", 2100000)]:
        node.uncore_file(f"uncore{unit:02}", bound).write_text(str(value))
    found = node.uncore_limits()
    daemon = node.ecosd(**FIXED)
    wait_for_uncores(node, [1500000, 1400000, UNCORE_TOP, 2100000, 1500000, UNCORE_TOP])
    daemon.stop(signal.SIGKILL)
    if damage == "no journal":
        (node.run_dir / "journal").unlink()
    if damage == "restart":
        node.ecosd(uncore="off")
    else:
        assert "restored" in node.ecosctl("restore").stdout
    assert node.uncore_limits() == found


def test_a_pinned_uncore_and_another_writers_limit_are_left_alone(boot):
    node = boot(small(clusters=0), "compute")
    node.uncore_file(DIE, "min").write_text(str(UNCORE_TOP))
    daemon = node.ecosd(**FIXED)
    wait_for_uncores(node, [UNCORE_TOP, 1500000])
    node.uncore_file("package_01_die_00", "max").write_text("1300000")
    wait_for(lambda: reasons(daemon) == ["pinned", "yielded"])
    assert daemon.stop() == 0 and node.uncore_limits() == [UNCORE_TOP, 1300000]


def test_a_minimum_that_the_site_raises_is_followed(boot):
    node = boot(small(clusters=0), "compute")
    node.ecosd(**FIXED)
    wait_for_uncores(node, [1500000] * 2)
    node.uncore_file(DIE, "min").write_text("1800000")
    wait_for_uncores(node, [1800000, 1500000])


def test_a_firmware_lock_is_reported_once_and_the_core_clock_goes_on(boot):
    node = boot(small(clusters=0), "compute")
    node.fault("lock-uncore on")
    daemon = node.ecosd(**FIXED | {"fixed": {"cap": "2GHz", "uncore_cap": "1.5GHz"}})
    node.wait_for_limits(2000000)
    wait_for(lambda: reasons(daemon) == ["locked"] * 2)
    daemon.wait_ticks(40)
    assert daemon.log().count("firmware has locked") == 1 and "firmware settings" in daemon.log()
    assert daemon.metrics()["ecos_cap_write_errors_total"] == 2
    assert daemon.stop() == 0 and set(node.limits()) == {TOP}


def test_a_limit_that_does_nothing_is_given_up(boot):
    node = boot(small(clusters=0), "compute")
    node.fault("ignore-uncore-limits on")
    daemon = node.ecosd(**FIXED)
    wait_for(lambda: "cap_without_effect" in daemon.faults())
    wait_for_uncores(node, [UNCORE_TOP] * 2)


def test_check_and_status_say_what_the_machine_has(boot):
    intel, amd = boot(small(clusters=2)), boot("rome")
    intel.configure()
    assert "uncore01, CPUs 0-1: 1.20 GHz to 2.40 GHz" in (text := intel.ecosctl("check").stdout)
    assert "set uncore: auto" in text
    amd.ecosd(uncore="auto", mode="observe", interval="1s")
    assert "Uncore    none: AMD CPUs have no uncore clock" in amd.ecosctl("check").stdout
    assert "uncore: none to limit" in amd.ecosctl("status").stdout


def test_check_finds_the_uncores_of_captured_machines(root):
    if not SHARED.exists():
        pytest.skip("the captured machines are not here")
    for name, prefix in [("bdw0", "package_"), ("icx2s0", "package_"), ("gnr0", "uncore"), ("srf2", "uncore")]:
        report = json.loads(run(SHARED / "tools/on-machine", name, "ecosctl", "check", "--json").stdout)
        assert all(unit["name"].startswith(prefix) for unit in report["uncores"]), name
        assert len({unit["cpus"] for unit in report["uncores"]}) == report["sockets"], name
