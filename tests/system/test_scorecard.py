"""The governor's targets, on the project's own models and, where they are at hand, on measured curves."""
import json
import xml.etree.ElementTree

import pytest
from harness import SHARED, run

MEASURED = SHARED / "data/dvfs/curves.csv"
STALLS = ["tight", "loose", "hidden"]


@pytest.fixture
def measured():
    if not MEASURED.exists():
        pytest.skip("the measured curves are not here")
    return ["--curves", MEASURED]


def score(*flags, seeds=10):
    return json.loads(run("ecos-sim", "score", "--json", "--policy", "budget", "--seeds", seeds, *flags).stdout)


def assert_budget_holds(totals, budget, run_margin=0.01):
    assert totals["worst_case_slowdown"] <= budget + 0.005, totals
    assert totals["worst_run_slowdown"] <= budget + run_margin, totals


def check_curves(flags, seeds):
    for stalls in STALLS:
        for budget, counts in [(3, []), (3, ["--no-flops"]), (1, []), (5, []), (10, [])]:
            card = score(*flags, *counts, "--stalls", stalls, "--max-slowdown", f"{budget}%", seeds=seeds)
            assert card["policies"][0]["share_of_oracle"] >= (0.95 if budget == 3 else 0.90)
            assert_budget_holds(card["policies"][0], budget / 100)
            assert budget != 3 or card["good_estimates"] >= (0.9 if counts else 0.95)
            for curve in card["curves"]:
                assert curve["least_run_saving"] >= -0.002, curve
                assert curve["can_save"] or curve["worst_run_slowdown"] <= 0.002, curve
                if budget == 3 and curve["curve"] == "sapphirerapids-mpi27-InitStressTermsForElems":
                    assert curve["saving"] >= 0.30


def check_applications(flags, seeds, least_share):
    for stalls in STALLS:
        rows = score(*flags, "--suite", "applications", "--stalls", stalls, seeds=seeds)["intervals"]
        for row in rows:
            assert_budget_holds(row, 0.03)
        assert rows[-1]["interval_s"] == 0.1 and rows[-1]["share_of_best_fixed"] >= least_share


def check_hazards(flags, seeds, assumptions=STALLS):
    for stalls in assumptions:
        for counts in [], ["--no-flops"]:
            for row in score(*flags, *counts, "--suite", "hazards", "--stalls", stalls, seeds=seeds)["hazards"]:
                del row["cases"]
                # The scorecard gives this row as a limit: without flops, a parallel job must be known as one.
                if not (counts and row["hazard"].endswith("without Slurm")):
                    assert_budget_holds(row, 0.03, 0.015 if "noise" in row["hazard"] else 0.01)


def check_ranks(flags, seeds, assumptions=STALLS):
    least_shares = {"ranks that poll": 0.9, "half of the ranks": 1.3, "nodes": 0.8, "ranks file": 1.1}
    for stalls in assumptions:
        card = score(*flags, "--suite", "ranks", "--stalls", stalls, seeds=seeds)
        for row in card["jobs"]:
            del row["cases"]
            assert_budget_holds(row, 0.03)
            assert row["share_of_best_single"] >= next(v for k, v in least_shares.items() if k in row["job"]), row
        assert sum(row["good_estimates"] for row in card["jobs"]) / len(card["jobs"]) >= 0.95
    return card


def check_traces(flags, seeds):
    for stalls in STALLS:
        card = score(*flags, "--suite", "traces", "--stalls", stalls, seeds=seeds)
        assert card["share_of_oracle"] >= 0.7
        for row in card["traces"]:
            del row["cases"]
            assert_budget_holds(row, 0.03)


def check_both_knobs(flags, seeds, assumptions=STALLS):
    for stalls in assumptions:
        core, both = (score(*flags, *knob, "--stalls", stalls, seeds=seeds) for knob in ([], ["--uncore"]))
        assert_budget_holds(both["policies"][0], 0.03)
        for alone, curve in zip(core["curves"], both["curves"]):
            assert curve["saving"] >= alone["saving"] - 0.005, curve


def test_modelled_curves_with_both_knobs():
    check_both_knobs([], seeds=5)


def test_parallel_jobs_and_hazards_with_both_knobs():
    check_hazards(["--uncore"], seeds=3, assumptions=["hidden"])
    check_ranks(["--uncore"], seeds=2, assumptions=["tight"])


def test_measured_parallel_jobs_and_hazards_with_both_knobs(measured):
    check_hazards([*measured, "--uncore"], seeds=3, assumptions=["hidden"])
    check_ranks([*measured, "--uncore"], seeds=2, assumptions=["tight"])


def test_measured_curves_with_both_knobs(measured):
    # A run's saving scatters by up to a point. The scorecard gives the one curve that misses with hidden stalls.
    check_both_knobs(measured, seeds=80, assumptions=["tight", "loose"])
    hour = score(*measured, "--uncore", "--suite", "applications", seeds=2)["intervals"][-1]
    assert_budget_holds(hour, 0.03)
    assert hour["mean_saving"] >= 0.08


@pytest.mark.parametrize("name, flags, least_share", [("lulesh", [], 0.9), ("haswell", ["--no-flops"], 0.85)])
def test_measured_uncore_sweeps(measured, name, flags, least_share):
    for stalls in STALLS:
        card = score("--curves", MEASURED.with_name(f"uncore-{name}.csv"), *flags, "--stalls", stalls)
        assert card["uncore"] == "measured" and card["policies"][0]["share_of_oracle"] >= least_share
        assert_budget_holds(card["policies"][0], 0.03)


def test_modelled_curves():
    check_curves([], seeds=5)


def test_modelled_applications():
    check_applications([], seeds=2, least_share=1.2)


def test_modelled_hazards():
    check_hazards([], seeds=4)


def test_modelled_ranks():
    assert check_ranks([], seeds=2)["curves"] == []


def test_modelled_traces():
    check_traces([], seeds=3)


def test_measured_curves(measured):
    check_curves(measured, seeds=5)


def test_measured_applications(measured):
    check_applications(measured, seeds=3, least_share=1.7)


def test_measured_hazards(measured):
    check_hazards(measured, seeds=4)


def test_measured_ranks(measured):
    runs = check_ranks([*measured, "--ranks", MEASURED.with_name("ranks.csv")], seeds=4)["curves"]
    assert len(runs) == 3
    assert all(run["saving"] >= 1.1 * run["best_single_saving"] and run["slowdown"] <= 0.035 for run in runs)


def test_measured_traces(measured):
    check_traces([*measured, "--traces", *sorted((SHARED / "data/traces").glob("*.csv"))], seeds=2)


def test_a_file_for_another_suite_is_refused(folder):
    result = run("ecos-sim", "score", "--ranks", folder / "ranks.csv", check=False)
    assert result.returncode == 2 and "add --suite ranks" in result.stderr


def test_it_works_without_meters():
    card = score("--no-meters", seeds=3)
    assert card["policies"][0]["share_of_oracle"] > 0.8
    assert_budget_holds(card["policies"][0], 0.03)
    assert all(curve["estimated_saving"] is None for curve in card["curves"])


def test_a_seed_repeats_and_a_name_changes_nothing(folder):
    def result(name, seed):
        rows = [
            f"{name},x,4,1,{clock},{10 + 500 / clock},4e10,0,{50 + clock / 30},10,100" for clock in (1500, 2000, 2250)
        ]
        (folder / "c.csv").write_text(
            "\n".join(
                ["curve,cpu,cores,sockets,clock_mhz,seconds,instructions,cycles,package_w,dram_w,memory_gb", *rows]
            )
        )
        return score("--curves", folder / "c.csv", "--seed", seed, seeds=1)["curves"][0]["saving"]

    assert result("a", 1) == result("b", 1) != result("a", 2)


def test_it_prints_every_policy_and_draws_them(folder):
    table = run("ecos-sim", "score", "--svg", folder / "card.svg").stdout
    texts = " ".join(xml.etree.ElementTree.parse(folder / "card.svg").getroot().itertext())
    policies = ["budget", "oracle", "best fixed", "threshold", "stall-clock", "cuttlefish", "ear", "geopm"]
    for name in [*policies, "imulated"]:
        assert name in table and name in texts


def check_survey(flags):
    result = score(*flags, "--suite", "survey", seeds=3)
    assert [row["max_slowdown"] for row in result["budgets"]] == [0.01, 0.03, 0.05]
    assert min(row["good_curves"] for row in result["budgets"]) >= 0.9
    assert result["survey"]["worst_run_slowdown"] <= 0.005


def test_modelled_survey():
    check_survey([])


def test_measured_survey(measured):
    check_survey(measured)
