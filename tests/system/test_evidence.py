"""The survey, the control group and `explain`, with the real daemon."""
import json
import re

import pytest
from cluster import read_records
from harness import TOP, wait_for
from slurm_calls import Calls


def test_a_survey_tells_what_control_then_saves(boot, cleanup):
    calls = Calls(boot(), cleanup)
    node = calls.node
    uncapped = node.work("bandwidth", 0.5)["energy_j"] * 2
    calls.daemon = node.ecosd(mode="survey", interval="20ms")
    calls.start(1, facts={"uid": 0})
    work = node.spawn("ecos-sim", "work", "bandwidth", "--seconds", 600)
    calls.daemon.wait_ticks(400)
    wait_for(lambda: 'ecos_job_survey_saving_joules{job_id="1",budget="3%"}' in calls.daemon.metrics())
    assert "control would have saved" in node.ecosctl("explain", 1).stdout
    record = calls.end(1)
    work.terminate()
    assert record["site_mode"] == "survey" and record["max_slowdown"] == 0.005
    assert 0 < record["capped_s"] < record["active_s"] / 3 and record["estimated_slowdown"] < 0.005
    assert calls.daemon.metrics()['ecos_survey_saving_joules_total{budget="3%"}'] > 0
    wait_for(lambda: "WOULD SAVE AT 3%" in node.ecosctl("report").stdout)

    for job, mode in enumerate(["off", "monitor"], 2):
        calls.start(job, flags={"ecos": mode})
        writes = node.writes()
        node.work("bandwidth", 1.5)
        assert node.writes() == writes and not calls.end(job)["survey_saving_j"]

    calls.daemon.stop()
    node.ecosd(interval="20ms")
    # How long control takes to learn depends on how many of its caps come late.
    estimate = pytest.approx(record["survey_saving_j"]["3%"] / record["energy_j"], abs=0.06)
    wait_for(lambda: 1 - node.work("bandwidth", 2)["energy_j"] / 2 / uncapped == estimate, timeout=60)


def test_the_control_group_is_alike_on_all_nodes_and_never_capped(boot, cleanup):
    groups = []
    for _ in range(2):
        calls = Calls(boot(workload="bandwidth"), cleanup)
        calls.daemon = calls.node.ecosd(jobs={"control_group": "25%"})
        groups.append({job: calls.run(job)["control_group"] for job in range(1, 81)})
    assert groups[0] == groups[1] and 10 < sum(groups[0].values()) < 30
    control, treated = (min(job for job in groups[0] if groups[0][job] is drawn) for drawn in [True, False])

    assert {calls.run(job, facts={"het_job": control})["control_group"] for job in range(101, 109)} == {True}
    assert calls.run(control, flags={"ecos": "off"})["control_group"] is None
    assert calls.run(treated, flags={"ecos": "monitor"})["control_group"] is None
    calls.start(treated)
    calls.start(treated, step=0, cpu_freq=True)
    calls.end(treated, step=0)
    assert calls.end(treated)["control_group"] is None

    calls.start(control, flags={"ecos": "on"})
    calls.daemon.wait_ticks(2)
    writes = calls.node.writes()
    calls.daemon.wait_ticks(20)
    assert calls.node.writes() == writes and calls.node.limits() == [TOP] * 4
    assert "saved: it was drawn for the site's control group" in calls.node.ecosctl("explain", control).stdout
    assert (calls.end(control)["mode"], calls.run(control)["control_share"]) == ("monitor", 0.25)
    calls.start(treated)
    wait_for(lambda: calls.node.limits() != [TOP] * 4)


def test_a_user_is_told_what_was_limited_and_the_total_is_the_meters(slurm):
    cluster = slurm().start_daemons()
    script = "ecos-sim work bandwidth --seconds 4 >/dev/null; ecosctl explain"
    running = cluster.run("srun", "--exclusive", "-N1", "sh", "-c", script).stdout
    assert "has run for" in running and "It limited the cores' clock" in running
    (record,) = wait_for(lambda: read_records(cluster.shared))

    told = cluster.run("ecosctl", "explain", record["job"], "--records", cluster.shared).stdout
    for sentence in [
        r"ECOS slowed it by an estimated [\d.]+%, or about .*; its budget was 3.0%",
        r"to [12]\.\d+ GHz on average in place of 2.60 GHz",
        r"The first limit came .* after the start, at 20",
        "The main reason for a limit: (saves energy|trying)",
        "That saved an estimated",
        "nothing else hold its clock down|held its clock down for no more than|no counters worked, so ECOS cannot",
    ]:
        assert re.search(sentence, told), told
    unknown = cluster.run("ecosctl", "explain", 999, "--records", cluster.shared, check=False)
    assert unknown.returncode == 1 and "srun --jobid 999" in unknown.stderr

    metered = 0
    for node in cluster.nodes:
        metered += sum(value for name, value in node.daemon.metrics().items() if name.startswith("ecos_energy_joules"))
        node.daemon.stop()
    report = json.loads(cluster.run("ecosctl", "report", "--json", "--records", cluster.shared).stdout)
    assert len(report["rows"]) == len(report["idle_rows"]) == 1
    assert report["total"]["measured_kwh"] * 3.6e6 == pytest.approx(metered, rel=0.15)
