"""ecos-broker backtest, on real batch logs and on those of a simulated cluster."""
import collections
import csv
import datetime
import gzip
import heapq
import random
import statistics

import pytest
from harness import run
from queues import backtest, check_targets, shared_log

Job = collections.namedtuple("Job", "id submit wait run cores limit user")


def simulate(count, machine=64):
    """First come, first served, for users who each have a usual size and length."""
    chance = random.Random(3)
    habits = [(2 ** (user % 6), chance.choice([600, 3600, 7200])) for user in range(12)]
    jobs, running, free, submit, start = [], [], machine, 0, 0
    for number in range(count):
        submit += 1 + int(chance.expovariate(1 / 550))
        user = chance.randrange(len(habits))
        cores, limit = habits[user]
        start = max(start, submit)
        while free < cores:
            end, released = heapq.heappop(running)
            start, free = max(start, end), free + released
        length = int(limit * chance.uniform(0.3, 1))
        heapq.heappush(running, (start + length, cores))
        free -= cores
        jobs.append(Job(1000 + number, submit, start - submit, length, cores, limit, user))
    return jobs


def swf(jobs):
    row = "{id} {submit} {wait} {run} {cores} -1 -1 {cores} {limit} -1 1 {user} 1 -1 1 1 -1 -1\n"
    return "; UnixStartTime: 1700000000\n" + "".join(row.format(**job._asdict()) for job in jobs)


def sacct(jobs):
    def date(seconds):
        return datetime.datetime.fromtimestamp(1700000000 + seconds, datetime.timezone.utc).strftime("%FT%T")

    lines = ["JobID|User|Partition|ReqCPUS|TimelimitRaw|Submit|Start|End|State"]
    for job in jobs:
        start = job.submit + job.wait
        dates = "|".join(map(date, [job.submit, start, start + job.run]))
        lines.append(f"{job.id}|u{job.user}|batch|{job.cores}|{job.limit // 60}|{dates}|COMPLETED")
    return "\n".join(lines) + "\n"


def test_beats_the_baselines_on_real_logs():
    # The error of predicting no wait, the median of the last 50 starts, and the user's last wait.
    known = {
        "KTH-SP2-1996-2.1-cln": [9643, 10037, 11400],
        "CEA-Curie-2012-excerpt": [5011, 5196, 5030],
        "HPC2N-2002-head": [20303, 19904, 25019],
    }
    gains = []
    for name, errors in known.items():
        scores = backtest(shared_log(name))
        ours = [scores["baselines"][each] for each in ("always_zero", "recent_median", "users_last")]
        assert [each["mean_absolute_error_s"] for each in ours] == pytest.approx(errors, rel=0.015)
        gains.append(check_targets(scores))
    assert statistics.mean(gains) >= 0.25


def test_beats_the_baselines_on_a_simulated_log_as_its_predictions_show(folder):
    jobs = simulate(2000)
    (folder / "log").write_text(swf(jobs))
    scores = backtest(folder / "log", "--predictions", folder / "out.csv")
    check_targets(scores)

    header, *rows = csv.reader((folder / "out.csv").read_text().splitlines())
    assert header == ["job", "median_s", "p90_s"]
    assert [int(row[0]) for row in rows] == [job.id for job in jobs[1000:]]
    assert all(0 <= float(median) <= float(p90) for _, median, p90 in rows)
    error = statistics.mean(abs(float(row[1]) - job.wait) for row, job in zip(rows, jobs[1000:]))
    assert error == pytest.approx(scores["predictor"]["mean_absolute_error_s"], abs=0.1)


def test_every_form_of_a_log_gives_the_same_predictions(folder):
    jobs = simulate(120)
    forms = [
        swf(jobs).encode(),
        gzip.compress(swf(jobs).encode()),
        swf(jobs).replace("\n", "\r\n").encode("utf-16"),
        swf(jobs[::-1]).encode(),
        sacct(jobs).encode(),
        gzip.compress(sacct(jobs).encode()),
    ]
    results = set()
    for form in forms:
        (folder / "log").write_bytes(form)
        table = run("ecos-broker", "backtest", folder / "log", "--predictions", folder / "out.csv").stdout
        assert "the user's last wait" in table
        results.add((table, (folder / "out.csv").read_text()))
    assert len(results) == 1


def test_bad_logs_are_named_with_the_cause(folder):
    log = folder / "log"
    good = swf(simulate(20))

    def refusal(*flags):
        result = run("ecos-broker", "backtest", log, *flags, check=False)
        assert result.returncode == 2 and str(log) in result.stderr
        return result.stderr

    assert "No such file" in refusal()
    for content, cause in [
        (b"", "holds no job"),
        (b"Dear colleagues,\n", "Standard Workload Format"),
        (gzip.compress(good.encode())[:-20], "cut short"),
        (swf([Job(1, 0, -1, -1, 1, 60, 1)]).encode(), "known wait"),
    ]:
        log.write_bytes(content)
        assert cause in refusal()
    with log.open("wb") as sparse:
        sparse.truncate(1 << 30)
    assert "512 MiB" in refusal()

    log.write_text(good + "1 2 3\n")
    assert "the log itself" in refusal("--predictions", log)
    assert f"{log}:22: 3 fields" in run("ecos-broker", "backtest", log).stderr
    assert backtest(log)["skipped_lines"] == 1
