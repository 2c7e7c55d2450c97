"""The model's predictions against curves: measured ones, and the sweeps of a machine that is known."""
import csv
import json
import re
import statistics

import pytest
from harness import SHARED, SOURCE, run

MEASURED = SHARED / "data/dvfs/curves.csv"
ICE_LAKE = (SOURCE / "sim/machines/icelake.yaml").read_text()

KNOWN = {
    "bandwidth": 40,
    "knee": 4,
    "uncore": 30,
    "core_linear": 1.5,
    "core_cubic": 0.2,
    "traffic": 0.4,
    "dram_idle": 6,
    "dram_traffic": 0.2,
    "stalled": 60,
}
WRONG_START = """
cpu: {vendor: intel, family: 6, model: 85, name: Known}
sockets: 1
cores: 12
clocks: {driver: intel_pstate, min: 1GHz, nominal: 3GHz, max: 3GHz}
events: {stalls: {code: 0xA3}, misses: {code: 0x2E}}
memory: {bandwidth: 25GB/s, latency: 90ns, knee: 8}
power: {uncore: 70W, core_linear: 1W, core_cubic: 0.05W}
"""


def fit(curves, machine="icelake", cpu="icelake"):
    return json.loads(run("ecos-sim", "fit", "--json", "--curves", curves, "--machine", machine, "--cpu", cpu).stdout)


def errors(report, curves):
    """Mean errors in time and power, taken from the predictions and the file. The report's own must be the same."""
    with curves.open() as file:
        rows = {(row["curve"], float(row["clock_mhz"]) * 1e6): row for row in csv.DictReader(file)}
    predicted = {(point["curve"], point["clock_hz"]): point for point in report["predictions"]}
    names = {name for name, _ in predicted}
    time, power = [], []
    for name in names:
        clocks = sorted(clock for curve, clock in rows if curve == name)
        for clock in clocks:
            row, point = rows[name, clock], predicted[name, clock]
            watts = float(row["package_w"]) + float(row["dram_w"])
            power.append(abs((point["package_w"] + point["dram_w"]) / watts - 1))
            # The times at both ends described the program, so they prove nothing.
            if clock in clocks[1:-1]:
                time.append(abs(point["elapsed_s"] / float(row["seconds"]) - 1))
    means = statistics.mean(time), statistics.mean(power)
    assert (report["time_error"], report["power_error"]) == pytest.approx(means, rel=1e-6)
    return means


def figures(yaml):
    return {key: float(re.search(rf"\b{key}: ([\d.]+)", yaml)[1]) for key in KNOWN}


def sweep_row(cores, cpi, misses, overlap, gigahertz):
    """Equal threads on the known machine, in closed form, and so apart from the simulator's solver."""
    core_time = cpi / gigahertz / 1e9
    demand = cores * misses * 64e-9 / (core_time + misses * 90e-9 / overlap)
    traffic = demand / (1 + (demand / KNOWN["bandwidth"]) ** KNOWN["knee"]) ** (1 / KNOWN["knee"])
    time = cores * misses * 64e-9 / traffic
    core = KNOWN["core_linear"] * gigahertz + KNOWN["core_cubic"] * gigahertz**3
    core *= 1 - (1 - core_time / time) * (1 - KNOWN["stalled"] / 100)
    return {
        "curve": f"{cores}-{misses}",
        "cpu": "known",
        "cores": cores,
        "sockets": 1,
        "clock_mhz": gigahertz * 1000,
        "seconds": 1e10 * time,
        "instructions": 1e10 * cores,
        "memory_gb": 1e10 * time * traffic,
        "package_w": KNOWN["uncore"] + cores * core + KNOWN["traffic"] * traffic,
        "dram_w": KNOWN["dram_idle"] + KNOWN["dram_traffic"] * traffic,
    }


def write_sweeps(folder, clocks=(1, 1.5, 2, 2.5, 3), core_counts=(3, 7, 12)):
    programs = [(0.4, 0.001, 4), (0.5, 0.01, 12), (0.45, 0.02, 20), (0.6, 0.035, 10), (0.5, 0.05, 20)]
    rows = [sweep_row(cores, *program, clock) for cores in core_counts for program in programs for clock in clocks]
    with (folder / "curves.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    (folder / "start.yaml").write_text(WRONG_START)
    return folder / "curves.csv", folder / "start.yaml"


def test_a_known_machine_is_recovered_from_a_wrong_start(folder):
    curves, start = write_sweeps(folder)
    report = fit(curves, start, "known")
    assert figures(report["yaml"]) == pytest.approx(KNOWN, rel=0.03)
    assert max(errors(report, curves)) < 0.002
    assert min(errors(report["given"], curves)) > 0.05


@pytest.mark.parametrize(
    "sweeps, cause", [({"clocks": (1, 3)}, "add a third"), ({"core_counts": (3, 13)}, "give another --machine")]
)
def test_curves_that_cannot_show_an_error_are_refused(folder, sweeps, cause):
    curves, start = write_sweeps(folder, **sweeps)
    result = run("ecos-sim", "fit", "--curves", curves, "--machine", start, "--cpu", "known", check=False)
    assert result.returncode == 2 and cause in result.stderr


@pytest.fixture
def measured():
    if not MEASURED.exists():
        pytest.skip("the measured curves are not here")
    return MEASURED


def within_limits(report):
    time, power = errors(report, MEASURED)
    return time < 0.025, power < 0.085


def test_the_shipped_ice_lake_is_the_fit(measured):
    report = fit(measured)
    assert len({point["curve"] for point in report["predictions"]}) == report["held_out_curves"] == 45
    assert within_limits(report["given"]) == within_limits(report) == (True, True)
    assert figures(ICE_LAKE) == pytest.approx(figures(report["yaml"]), rel=0.05)


def test_a_wrong_ice_lake_misses_the_measurements(measured, folder):
    wrong = re.sub(r"bandwidth: [\d.]+", "bandwidth: 110", re.sub(r"uncore: [\d.]+", "uncore: 50", ICE_LAKE))
    (folder / "wrong.yaml").write_text(wrong)
    assert within_limits(fit(measured, folder / "wrong.yaml")["given"]) == (False, False)
