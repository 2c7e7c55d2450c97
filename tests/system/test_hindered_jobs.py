"""What a job is told when it ran without counters or under someone else's limit, and what is exported of its counts."""
import json

import pytest
from harness import SOURCES, small, wait_for

BATCH = 0xFFFFFFFB


def start_job(daemon):
    facts = {"job": 7, "uid": 1000, "user": "u", "name": "app", "nodes": 1}
    assert "error" not in daemon.call("step_start", facts=facts, step=BATCH, whole_job=True)


def end_job(daemon):
    daemon.call("step_end", job=7, step=BATCH, exit_status=0)
    files = wait_for(lambda: [file for file in daemon.node.state_dir.glob("records/*.jsonl") if file.read_text()])
    return json.loads(files[0].read_text())


@pytest.mark.parametrize(
    "settings, fault, field, words",
    [
        ({}, "counters freeze", "uncounted_s", "for a part of the time no counters worked"),
        ({"counters": "off"}, None, "uncounted_s", "no counters worked while it ran"),
        ({}, "kernel-limit 0 2GHz", "held_down_s", "other than ECOS held its clock down"),
        ({"mode": "observe"}, "kernel-limit 0 2GHz", "held_down_s", "other than ECOS held its clock down"),
        ({}, "throttle 0-3 800MHz", "held_down_s", "other than ECOS held its clock down"),
    ],
)
def test_the_record_says_what_hindered_the_job(boot, settings, fault, field, words):
    node = boot(workload="compute")
    daemon = node.ecosd(**settings)
    start_job(daemon)
    daemon.wait_ticks(10)
    if fault:
        node.fault(fault)
    daemon.wait_ticks(20)
    record = end_job(daemon)
    assert 0.7 < record[field] <= record["end"] - record["start"] + 1e-3
    # On a busy host some counts come late, and the record rightly says that too.
    notes = [note for note in record["notes"] if field == "uncounted_s" or "no counters worked" not in note]
    assert len(notes) == 1 and words in notes[0]
    assert record["energy_j"] > 0
    assert "  For " in node.ecosctl("report", 7).stdout


@pytest.mark.parametrize("source", SOURCES)
def test_a_jobs_counts_are_exported_and_its_own_caps_are_no_hindrance(boot, source):
    node = boot(small(more=SOURCES[source]), "bandwidth")
    daemon = node.ecosd(policy="fixed")
    start_job(daemon)
    daemon.wait_ticks(30)
    metrics, truth = daemon.metrics(), node.truth()["cpus"][0]
    instructions = metrics['ecos_job_instructions_total{job_id="7"}']
    for name, count in [("flops", "flops"), ("cache_misses", "misses")]:
        share = metrics[f'ecos_job_{name}_total{{job_id="7"}}'] / instructions
        assert share == pytest.approx(truth[count] / truth["instructions"], rel=0.02)
    record = end_job(daemon)
    assert record["touched"] and "held its clock down" not in str(record["notes"]) and record["held_down_s"] == 0
