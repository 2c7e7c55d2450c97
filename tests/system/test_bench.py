"""ecos-bench runs each variant under its own settings, and reports what the node really used."""
import json
import signal
import statistics

import pytest
from harness import TOP, UNCORE_TOP, run, small, wait_for

WORK = ["--", "ecos-sim", "work", "bandwidth", "--seconds"]


def compare(node, workload, *flags):
    """Gives each variant the daemon's status and the true saving. What ECOS saves in so few samples is partly luck."""
    idle_w = node.watts(0.1)
    subject = f"""ecosctl status --json --config {node.config} >{node.folder}/status$$
        ecos-sim work {workload} --seconds 1.5 --json >{node.folder}/work$$; echo $$ >>{node.folder}/runs"""
    result = node.run(
        "ecos-bench", "compare", "--config", node.config, "--runs", 2, "--json", *flags, "--", "sh", "-c", subject
    )
    labels = [line.split(" ", 1)[1] for line in result.stderr.splitlines() if line.startswith("[")]
    runs = list(zip(labels, (node.folder / "runs").read_text().split(), strict=True))
    variants = {variant["variant"]: variant for variant in json.loads(result.stdout)["variants"]}
    for variant in variants.values():
        own = [pid for label, pid in runs if label == variant["label"]]
        truths = [json.loads((node.folder / f"work{pid}").read_text()) for pid in own]
        for truth, seconds, joules in zip(truths, variant["times_s"], variant["energies_j"], strict=True):
            idle_j = idle_w * (seconds - truth["elapsed_s"])
            assert idle_j >= 0 and joules == pytest.approx(truth["energy_j"] + idle_j, rel=0.1)
        rounds = zip(variant["energies_j"], variants["uncapped"]["energies_j"])
        assert variant["saving"]["mean"] == pytest.approx(statistics.mean(1 - used / full for used, full in rounds))
        variant["status"] = json.loads((node.folder / f"status{own[0]}").read_text() or "null")
        variant["true_j"] = sum(truth["energy_j"] for truth in truths)
        variant["true_saving"] = 1 - variant["true_j"] / variants["uncapped"]["true_j"]
    assert set(node.limits()) == {TOP} and variants["uncapped"]["status"] is None
    return variants


def test_it_compares_three_variants(boot):
    node = boot()
    node.configure(interval="20ms", policy="threshold", max_slowdown="4%")
    _, fixed, ecos = compare(node, "bandwidth", "--cap", "2GHz", "--svg", node.folder / "plot.svg").values()
    assert fixed["status"]["policy"] == "fixed" and fixed["true_saving"] == pytest.approx(0.17, abs=0.04)
    assert (ecos["status"]["policy"], ecos["status"]["max_slowdown"]) == ("budget", 0.04) and ecos["true_saving"] > 0
    assert "(simulated)" in (node.folder / "plot.svg").read_text()


def test_it_compares_and_sweeps_the_uncore(boot):
    node = boot(small(clusters=0))
    node.configure(interval="20ms", uncore="auto")
    variants = compare(node, "compute")
    assert variants["fixed_uncore"]["true_saving"] > 0.03
    assert (variants["ecos"]["status"]["policy"], variants["ecos"]["status"]["uncore"]) == ("budget", "auto")

    curves = node.folder / "curves.csv"
    work = ["--", "ecos-sim", "work", "compute", "--seconds", 1]
    node.run("ecos-bench", "sweep", "--config", node.config, "--clocks", 3, "--output", curves, "--json", *work)
    assert [row.split(",")[-1] for row in curves.read_text().splitlines()[1:]] == ["2400"] * 3 + ["1800", "1200"]
    assert json.loads(run("ecos-sim", "score", "--curves", curves, "--json").stdout)["uncore"] == "measured"
    assert set(node.uncore_limits()) == {UNCORE_TOP}


def test_it_sweeps_a_curve_that_the_scorecard_reads(boot):
    node = boot(small())
    node.configure(interval="20ms")
    curves = node.folder / "curves.csv"
    node.run("ecos-bench", "sweep", "--config", node.config, "--clocks", 3, "--output", curves, *WORK, 1)
    assert run("ecos-sim", "score", "--curves", curves, "--json").stdout.count('"curve": "ecos-sim"') == 1
    assert [row.split(",")[4] for row in curves.read_text().splitlines()[2:]] == ["1900", "1200"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_restores_however_it_ends(boot, number):
    node = boot()
    node.configure()
    bench = node.spawn("ecos-bench", "compare", "--config", node.config, "--cap", "2GHz", *WORK, 1)
    node.wait_for_limits(2000000)
    bench.send_signal(number)
    bench.wait()
    node.wait_for_limits(TOP)
    wait_for(lambda: not (node.run_dir / "journal").exists())


def test_it_exchanges_messages_through_mpi():
    result = json.loads(run("ecos-bench", "run", "all-to-all", "--threads", 2, "--rounds", 5, "--json").stdout)
    assert (result["rounds"], result["checksum"]) == (5, 3 * 8192)
