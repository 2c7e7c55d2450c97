"""The process that serves HTTP."""
import os
import pathlib
import re
import select
import signal
import socket

from harness import FLOOR, read_each, wait_for


def readable(file):
    return bool(select.select([file], [], [], 0)[0])


def test_idle_connections_do_not_starve_a_scrape(boot, cleanup):
    daemon = boot().ecosd()
    host, port = daemon.status()["metrics"].split(":")
    idle = [cleanup.enter_context(socket.create_connection((host, int(port)))) for _ in range(300)]
    for connection in idle[::2]:
        connection.sendall(b"GET /met")
    assert "ecos_build_info" in daemon.page()
    assert not readable(idle[0]), "the scrape did not have to wait until they were dropped"


def test_it_runs_without_privilege(boot):
    daemon = boot().ecosd()
    assert "exposer_scrapes_total" in daemon.page()
    tasks = pathlib.Path(f"/proc/{daemon.child('ecos-metrics')}/task").iterdir()
    for text in read_each(task / "status" for task in tasks):
        status = dict(re.findall(r"(\w+):\s+(\S+)", text))
        assert (status["Uid"], int(status["CapPrm"], 16), status["NoNewPrivs"]) == ("65534", 0, "1")


def test_its_end_or_hang_leaves_control_alone(boot):
    node = boot(workload="bandwidth")
    daemon = node.ecosd(policy="fixed")
    address, first = daemon.status()["metrics"], daemon.child("ecos-metrics")
    os.kill(first, signal.SIGSTOP)
    daemon.wait_ticks(60)
    node.wait_for_limits(FLOOR)
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: daemon.child("ecos-metrics") != first)
    assert daemon.status()["metrics"] == address and "ecos_build_info" in daemon.page()
    second = daemon.child("ecos-metrics")
    with open(os.pidfd_open(second)) as ended:
        daemon.stop(signal.SIGKILL)
        wait_for(lambda: readable(ended))
