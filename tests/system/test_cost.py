"""How often the daemon interrupts the CPUs, and where it runs."""
import os
import pathlib

import pytest
from harness import SOURCES, Daemon, children, small, wait_for


def interruptions_a_tick(daemon):
    def now():
        return daemon.status()["ticks"], daemon.node.truth()["cpus"][1]["interruptions"]

    first = now()
    daemon.wait_ticks(40)
    ticks, interruptions = (after - before for before, after in zip(first, now()))
    return interruptions / ticks


@pytest.mark.parametrize("source, accesses", [("likwid", 6.6), ("perf", 1)])
def test_an_idle_node_is_interrupted_less_until_work_comes(boot, source, accesses):
    node = boot(small(more=SOURCES[source]))
    daemon = node.ecosd(interval="20ms", policy="threshold", metrics={"refresh": "10s"})
    wait_for(lambda: interruptions_a_tick(daemon) < accesses / 5)
    node.spawn("ecos-sim", "work", "compute", "--seconds", 999)
    wait_for(lambda: daemon.status()["sockets"][0]["active_threads"] == 2)
    wait_for(lambda: interruptions_a_tick(daemon) == pytest.approx(accesses, rel=0.15))


@pytest.mark.parametrize("source", SOURCES)
def test_it_stays_on_the_cpu_that_the_site_gave_it(boot, source):
    node = boot(small(more=SOURCES[source]), "bandwidth")
    own = max(os.sched_getaffinity(0))
    node.configure(policy="threshold")
    daemon = Daemon(node, ["taskset", "--cpu-list", str(own)]).ready()
    wait_for(lambda: [core["reason"] for core in daemon.status()["cores"]] == ["memory_bound"] * 4)
    for pid in [daemon.pid, *children(daemon.pid)]:
        for task in pathlib.Path(f"/proc/{pid}/task").iterdir():
            assert os.sched_getaffinity(int(task.name)) == {own}
