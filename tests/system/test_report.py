"""`report`, `proof` and `explain` on records that the tests write."""
import csv
import datetime
import io
import json
import os
import random
import re

import pytest
from browser import Browser
from harness import SHARED, SOURCE, run

KWH = 3.6e6


def at(text):
    return datetime.datetime.fromisoformat(text + "+00:00").timestamp()


def job(number, start="2019-01-10T10:00", hours=1, kwh=1, **more):
    record = {"format": "ecos-job", "version": 1, "cluster": "c", "job": number, "uid": 1000, "user": "u", "tag": "t"}
    record |= {"account": "a", "partition": "p", "node": "n1", "cores": 4, "state": "ended", "scope": "node"}
    return record | {"start": at(start), "end": at(start) + 3600 * hours, "energy_j": kwh and kwh * KWH} | more


def idle(start, kwh):
    record = {"format": "ecos-idle", "version": 1, "node": "n1", "scope": "node", "energy_j": kwh * KWH}
    return record | {"start": at(start), "end": at(start) + 3605}


@pytest.fixture
def ecosctl(folder):
    def call(command, records, *flags, **options):
        (folder / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        return run("ecosctl", command, "--records", folder / "records.jsonl", *flags, env=environment, **options)

    call.json = lambda *arguments, **options: json.loads(call(*arguments, "--json", **options).stdout)
    return call


def test_projects_in_money_and_carbon(ecosctl):
    records = [job(1), job(2, kwh=2), job(3, partition="q"), job(4, account="=b"), idle("2019-01-10T12:00", 5)]
    flags = ["--by", "account,partition", "--pue", 1.5, "--price", "200 EUR/MWh", "--carbon", "300g/kWh"]
    report = ecosctl.json("report", records, *flags)
    assert [(row["account"], row["partition"], row["jobs"], row["cost"], row["co2_kg"]) for row in report["rows"]] == [
        ("=b", "p", 1, 0.3, 0.45),
        ("a", "p", 2, 0.9, 1.35),
        ("a", "q", 1, 0.3, 0.45),
    ]
    assert (report["total"]["measured_kwh"], report["total"]["facility_kwh"], report["total"]["cost"]) == (10, 15, 3)
    assert re.search(r"^\(idle\) .* 5.000 .*\ntotal +4 .* 10.000 ", ecosctl("report", records, *flags).stdout, re.M)
    rows = csv.DictReader(io.StringIO(ecosctl("report", records, *flags, "--csv", "--idle").stdout))
    assert [row["account"] for row in rows] == ["'=b", "a", "a", "(idle)"]
    narrowed = ecosctl.json("report", records, "--account", "a", "--partition", "p")
    assert [row["job"] for row in narrowed["rows"]] == ["1", "2"] and narrowed["idle_rows"] == []
    for bad in [["--price", "0.25"], ["--price", "300g/kWh"], ["--pue", "0.9"], ["--by", "user,"], ["--month", "13"]]:
        result = ecosctl("report", records, *bad, check=False)
        assert result.returncode == 2 and bad[0] in result.stderr


def test_days_and_months_are_the_sites(ecosctl, folder):
    records = [job(1, "2019-01-31T22:30"), idle("2019-01-31T22:00", 1)]
    (folder / "config").write_text("timezone: Europe/Berlin\n")
    assert ecosctl.json("report", records, "--by", "day")["rows"][0]["day"] == "2019-01-31"
    report = ecosctl.json("report", records, "--by", "month", "--config", folder / "config")
    assert (report["rows"][0]["month"], report["idle_rows"][0]["month"]) == ("2019-02", "2019-01")
    for flags, count in [(["--month", "2019-01"], 0), (["--month", "2019-02"], 1), (["--since", "2019-02-01"], 1)]:
        assert len(ecosctl.json("report", records, *flags, "--timezone", "Europe/Berlin")["rows"]) == count
    assert "Europe/Berlin" in ecosctl("report", records, "--timezone", "Europe/Berlim", check=False).stderr


def test_an_unknown_hides_no_known_figure_and_a_gap_is_no_zero(ecosctl, folder):
    capped = {"touched": True, "active_s": 100}
    records = [
        job(1, hours=2, kwh=3, estimated_saving_j=KWH, estimated_slowdown=0.02, **capped),
        job(2, "2019-01-10T11:30", **capped),
        job(3, kwh=None),
    ]
    (folder / "prices").write_text("time,price (EUR/kWh)\n2019-01-10 10:00,1\n2019-01-10 11:00,3\n2019-01-10 12:00,\n")
    flags = ["--by", "month", "--price", folder / "prices"]
    (row,) = ecosctl.json("report", records, *flags)["rows"]
    assert (row["estimated_saving_kwh"], row["estimated_saving_coverage"]) == (1, 0.75)
    assert (row["estimated_slowdown"], row["estimated_slowdown_coverage"]) == (0.02, 0.5)
    assert row["measured_coverage"] == 0.75
    assert (row["cost"], row["cost_coverage"]) == (7.5, 0.875)
    assert "no value from 2019-01-10 12:00 to 2019-01-10 12:30" in ecosctl("report", records, *flags).stdout
    assert "covers 87.5%" in ecosctl("report", records, *flags, "--csv").stderr
    assert ecosctl.json("report", [job(1, "2020-01-01T00:00")], *flags)["rows"][0]["cost"] is None


def test_the_published_british_series(ecosctl):
    series = SHARED / "data/grid/gb-neso-2019-01.csv"
    if not series.exists():
        pytest.skip("the series is not here")
    values = [float(row[1]) for row in list(csv.reader(series.open()))[1:5]]
    (row,) = ecosctl.json("report", [job(1, "2019-01-01T00:00", 2)], "--carbon", series)["rows"]
    assert row["co2_kg"] == pytest.approx(sum(values) / 4000)


def test_the_monthly_page_stands_alone(ecosctl, folder, cleanup):
    evil = "<script>document.title='x'</script>"
    records = [job(day, f"2019-01-{day:02}T10:00", kwh=day, account=f"p{day}") for day in range(1, 32)]
    records += [job(40, kwh=99, account=evil), job(41, "2019-02-01T10:00"), idle("2019-01-10T12:00", 5)]
    ecosctl("report", records, "--month", "2019-01", "--price", "1EUR/kWh", "--html", folder / "page.html")
    browser = Browser(folder, cleanup)
    browser.driver.get(f"file://{folder}/page.html")
    text = " ".join(browser.ask("return document.body.innerText").split())
    assert browser.driver.title == "Energy report, January 2019" and "imulated" not in text
    assert evil in text and "2 others" in text and "Total 600 600" in text and "Idle and unallocated 5.00" in text
    assert browser.ask("return document.querySelectorAll('rect.jobs').length") == 62 and browser.cut_off() == []
    assert browser.ask("return performance.getEntriesByType('resource').length + document.scripts.length") == 0


def trial(count, saving, seed):
    chance = random.Random(seed)
    for number in range(1, count + 1):
        size, control = chance.choice([1, 8]), chance.random() < 0.1
        hours = size * chance.lognormvariate(0, 0.1) * (1 if control else 1.02)
        kwh = hours * (1 if control else (1 - saving) / 1.02)
        own = {"touched": True, "active_s": 1, "estimated_slowdown": 0.02, "estimated_saving_j": kwh * KWH / 9}
        facts = {"cores": size, "control_group": control, "control_share": 0.1}
        yield job(number, hours=hours, kwh=kwh, **facts, **({} if control else own))


def test_a_proof_finds_the_truth_or_asks_for_more_jobs(ecosctl):
    others = [job(9001, kwh=99), job(9002, kwh=99, control_group=False, exit_status=1)]
    proof = ecosctl.json("proof", [*trial(3000, 0.1, 1), *others])
    assert proof["saving"]["low"] < 0.1 < proof["saving"]["high"] < 0.13 and proof["more_jobs_needed"] == 0
    assert -0.01 < proof["slowdown"]["low"] < 0.02 < proof["slowdown"]["high"] < 0.05
    assert (proof["saving"]["estimated"], proof["slowdown"]["estimated"]) == pytest.approx((0.1, 0.02))
    assert proof["kinds"] == 2 and proof["left_out"] == {"no_group": 1, "failed": 1}

    wide = ecosctl.json("proof", trial(200, 0.1, 2))
    enough = ecosctl.json("proof", trial(200 + wide["more_jobs_needed"], 0.1, 2))["saving"]
    assert (enough["high"] - enough["low"]) / 2 == pytest.approx(0.02, rel=0.25)
    few = ecosctl("proof", trial(30, 0.1, 3), check=False)
    assert few.returncode == 1 and re.match(r"Too few jobs: it needs about \d+ more", few.stdout)
    assert "jobs.control_group" in ecosctl("proof", others[:1], check=False).stdout
    assert "jobs.control_group" not in ecosctl("proof", others, check=False).stdout
    unlike = [record | {"tag": f"run{record['job']}"} for record in trial(3000, 0.1, 1)]
    assert "the same --ecos-tag" in ecosctl("proof", unlike, check=False).stdout


def test_components_and_reused_ids_are_told_apart(ecosctl):
    parts = [job(70, het_job=70, nodes=2), job(71, het_job=70, nodes=2, node="n2", partition="gpu", kwh=3)]
    (row,) = ecosctl.json("report", parts, "--by", "job,partition")["rows"]
    assert (row["job"], row["partition"], row["measured_kwh"]) == ("70", "gpu,p", 4)
    for name in ["70+1", 71]:
        assert [row["job"] for row in ecosctl.json("report", parts, name)["rows"]] == ["70+1"]
        told = ecosctl("explain", parts, name).stdout
        assert told.startswith("Job 70+1 ran for 1h00m on 1 node ") and "left no record" not in told
    reused = [job(5, "2018-01-01T00:00", uid=2000, name="old"), job(5, name="new")]
    assert "(new)" in ecosctl("explain", reused, 5).stdout


def test_explain_names_other_causes_and_reads_the_releases_records(ecosctl):
    hindered = job(1, why_untouched="compute-bound: few memory stalls", held_down_s=1800, name="\x1b[2J")
    told = ecosctl("explain", [hindered], 1).stdout
    assert "did not slow it" in told and "Nothing was saved: compute-bound" in told and "\x1b" not in told
    assert "Something other than ECOS" in told and "30m00s on n1" in told
    limited = job(1, touched=True, power_limited_s=600, power_limit_w=450, power_limit_reason="heat")
    assert "450 W held its clocks down for 10m00s; the site's reason: heat" in ecosctl("explain", [limited], 1).stdout
    old = run("ecosctl", "explain", 7, "--records", SOURCE / "tests/released/records.jsonl").stdout
    assert "ECOS slowed it by an estimated" in old and "do not tell whether something else" in old
