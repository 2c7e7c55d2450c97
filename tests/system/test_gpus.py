"""A GPU's energy goes to the job that holds it, through each vendor's interface on an emulated node."""
import json

import pytest
from harness import small, wait_for
from slurm_calls import Calls


def with_gpus(keys="", **options):
    return small(more=f"gpus: {{count: 3, idle: 40W, busy: 300W, {keys}}}", **options)


@pytest.fixture
def gpu_node(boot, cleanup):
    def start(*arguments, **options):
        calls = Calls(boot(with_gpus(*arguments, **options)), cleanup)
        calls.daemon = calls.node.ecosd(mode="observe")
        return calls

    return start


def slots(*positions, file=""):
    return [{"position": position, "file": file} for position in positions]


def card_energy(node):
    return [card["energy_j"] for card in node.truth()["gpus"]]


def work(node, gpus, seconds=3):
    node.run("ecos-sim", "work", "compute", "--cpus", 0, "--gpus", gpus, "--seconds", seconds)


@pytest.mark.parametrize(
    "keys, file",
    [
        ("vendor: nvidia", "/dev/nvidia0"),
        ("counter: false", "/dev/nvidia0"),
        ("vendor: amd", "/dev/dri/renderD128"),
        ("vendor: intel", "/dev/dri/renderD128"),
    ],
)
def test_each_card_is_charged_to_the_job_that_holds_it(gpu_node, keys, file):
    """The first device file belongs to the last card on the bus."""
    calls = gpu_node(keys)
    before = card_energy(calls.node)
    calls.start(1, cores="0", gpus=slots(0))
    calls.start(2, cores="1", gpus=slots(0, file=file))
    calls.start(3, cores="2", gpus=[])
    work(calls.node, "0")
    for job in (1, 2, 3):
        calls.end(job)
    used = [late - early for early, late in zip(before, card_energy(calls.node))]
    busy, idle, none = (calls.record(job) for job in (1, 2, 3))
    assert (busy["gpus"], idle["gpus"], none["gpus"]) == (["0000:18:00.0"], ["0000:38:00.0"], None)
    assert busy["domain_j"]["gpu"] == pytest.approx(used[0], rel=0.2)
    assert idle["domain_j"]["gpu"] == pytest.approx(40 * (idle["end"] - idle["start"]), rel=0.1)
    assert (busy["scope"], none["scope"]) == ("package+dram+gpu", "package+dram")
    assert busy["energy_j"] == pytest.approx(sum(busy["domain_j"].values())) and not busy["gpus_shared"]
    assert busy["steps"][0]["energy_j"] == pytest.approx(busy["energy_j"])

    metrics = wait_for(lambda: (now := calls.daemon.metrics())["ecos_jobs"] == 0 and now)
    total = metrics['ecos_energy_joules_total{domain="gpu",socket="all"}']
    assert sum(value for name, value in metrics.items() if name.startswith("ecos_gpu_energy")) == pytest.approx(total)
    unallocated = metrics['ecos_unallocated_joules_total{domain="gpu"}']
    assert busy["domain_j"]["gpu"] + idle["domain_j"]["gpu"] + unallocated == pytest.approx(total, rel=0.02)
    assert "gpu 0000:28:00.0" in calls.node.ecosctl("check", check=False).stdout
    assert "0000:28:00.0" in calls.node.ecosctl("status").stdout


def test_a_node_meter_holds_the_gpus_once(gpu_node):
    calls = gpu_node(meters="{platform: 100W}")
    calls.start(1, cores="0-1", gpus=slots(0))
    calls.start(2, cores="2-3", gpus=[])
    calls.node.run("ecos-sim", "work", "compute", "--gpus", 0, "--seconds", 2)
    calls.end(1)
    calls.end(2)
    first, second = calls.record(1), calls.record(2)
    assert first["scope"] == "node" and first["energy_j"] == first["domain_j"]["node"]
    assert first["energy_j"] - first["domain_j"]["gpu"] == pytest.approx(second["energy_j"], rel=0.25)

    calls.start(3, gpus=slots(0))
    processors = calls.node.watts(1)
    calls.end(3)
    alone = calls.record(3)
    assert alone["energy_j"] / (alone["end"] - alone["start"]) == pytest.approx(processors + 3 * 40 + 100, rel=0.05)


@pytest.mark.parametrize("keys, positions, share", [("", (1, 1), 1 / 2), ("instances: 4", (4, 7), 1 / 4)])
def test_a_shared_card_is_split_and_said_to_be(gpu_node, keys, positions, share):
    calls = gpu_node(keys)
    for job, position in enumerate(positions, 1):
        calls.start(job, cores=str(job), gpus=slots(position))
    calls.node.watts(1.5)
    calls.end(2)
    record = calls.record(2)
    assert record["gpus"] == ["0000:28:00.0"] and record["gpus_shared"]
    assert record["domain_j"]["gpu"] == pytest.approx(40 * share * (record["end"] - record["start"]), rel=0.15)
    assert "shared GPU" in json.loads(calls.node.ecosctl("report", 2, "--json").stdout)["rows"][0]["scope"]


@pytest.mark.parametrize("fault", ["lost", "60s", "reset"])
def test_a_failing_card_delays_nothing_and_spoils_only_its_own_job(gpu_node, fault):
    calls = gpu_node()
    calls.start(1, cores="0", gpus=slots(0))
    calls.start(2, cores="1", gpus=slots(1))
    calls.node.watts(0.5)
    calls.node.fault(f"gpu 0 {fault}")
    calls.daemon.wait_ticks(40)
    calls.end(1)
    calls.end(2)
    sound = calls.record(2)
    assert calls.record(1)["gaps"] and not sound["gaps"]
    assert sound["domain_j"]["gpu"] == pytest.approx(40 * (sound["end"] - sound["start"]), rel=0.1)
    if fault == "lost":
        # A daemon that starts now cannot tell the card's address, and the others keep their places.
        calls.daemon.stop()
        calls.daemon = calls.node.ecosd(mode="observe")
        assert "gpu_unmetered" in calls.daemon.faults()


def test_a_power_limit_counts_the_gpus(gpu_node):
    calls = gpu_node()
    expected = calls.node.watts(0.5) + 3 * 40 + 2 * 50
    wait_for(lambda: calls.daemon.status()["power_w"] == pytest.approx(expected, rel=0.05))
