"""A real Prometheus with the series of a large site. Run with pytest-3 -s to see the times and sizes."""
import http.server
import json
import re
import statistics
import threading
import time

import pytest
from harness import run, wait_for
from monitoring import OPTIONAL, Monitor, queries, start_job, target

NODES = 2000
HOT = 1234
DAY = 86400
SCRAPE = 30


def busy_daemon(boot):
    daemon = boot("haswell", "phases").ecosd()
    start_job(daemon, 1000000, "0-27")
    wait_for(lambda: any(name.startswith("ecos_job_estimated_saving") for name in daemon.metrics()))
    return daemon


class Site:
    """Serves /N as node N, whose totals go on as a real daemon's did. Node HOT takes half as much energy again."""

    def __init__(self, daemon, cleanup):
        first = daemon.metrics()
        daemon.wait_ticks(40)
        page = daemon.page()
        last = {name: float(value) for name, value in re.findall(r"^([^#].*) (\S+)$", page, re.M)}
        clock = "ecos_last_tick_timestamp_seconds"
        self.began = last[clock]
        growing = [name for name in first if re.search("_total|tick_", name)]
        self.rates = {name: (last[name] - first[name]) / (self.began - first[clock]) for name in growing}
        self.values = last
        self.constant = "".join(f"{name} {value}\n" for name, value in last.items() if name not in self.rates)
        site = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + site.page(int(self.path[1:])).encode())

        class Server(http.server.ThreadingHTTPServer):
            request_queue_size = NODES

        server = cleanup.enter_context(Server(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever).start()
        cleanup.callback(server.shutdown)
        address = f"127.0.0.1:{server.server_port}"
        self.targets = [target(address, f"node{node}", __metrics_path__=f"/{node}") for node in range(NODES)]

    @staticmethod
    def factor(node):
        return 1.5 if node == HOT else 0.95 + node % 11 / 100

    def page(self, node):
        elapsed = time.time() - self.began
        lines = [
            f"{name} {self.values[name] + rate * elapsed * (self.factor(node) if 'joules' in name else 1)}\n"
            for name, rate in self.rates.items()
        ]
        return (self.constant + "".join(lines)).replace('"1000000"', f'"{1000000 + node // 4}"')

    def watts(self):
        one = sum(rate for name, rate in self.rates.items() if name.startswith("ecos_energy_joules_total"))
        return one * sum(map(self.factor, range(NODES)))


def write_a_day(rows, until, data, folder):
    """Stores a day of the series in `rows`, a sample every SCRAPE seconds."""
    with (folder / "day.txt").open("w") as file:
        for row in rows:
            labels = ",".join(f"{key}={json.dumps(value)}" for key, value in row["metric"].items() if key != "__name__")
            for moment in range(until - DAY, until, SCRAPE):
                value = float(row["value"][1]) * (1 + moment % 997 / 1e4)
                file.write(f"{row['metric']['__name__']}{{{labels}}} {value} {moment}\n")
        file.write("# EOF\n")
    run("promtool", "tsdb", "create-blocks-from", "openmetrics", folder / "day.txt", data)


def test_the_cluster_dashboard_of_2000_nodes(boot, folder, cleanup):
    daemon = busy_daemon(boot)
    site = Site(daemon, cleanup)
    # The cluster's series are the same for any number of nodes, so one node gives those of the day before.
    single = Monitor(folder / "single", cleanup, site.targets[:1])
    wait_for(lambda: single.query("cluster:ecos_power_deviation:top10"))
    rows = single.query('{__name__=~"cluster:.*",instance="",job_id=""}')
    single.process.terminate()
    daemon.stop()
    write_a_day(rows, int(time.time()) - 600, folder / "site/data", folder)

    monitor = Monitor(folder / "site", cleanup, site.targets, "15s")

    def complete():
        time.sleep(0.5)
        whole = f'cluster:ecos_nodes:count{{state="estimated"}} == {NODES}'
        return (monitor.number(f"count_over_time(({whole})[1m:15s])") or 0) >= 2

    wait_for(complete, timeout=600)
    assert not monitor.broken_rules()
    assert monitor.number("cluster:ecos_package_dram_watts:sum") == pytest.approx(site.watts(), rel=1e-3)
    assert monitor.number("cluster:ecos_package_dram_joules:increase") == pytest.approx(15 * site.watts(), rel=0.2)
    outliers = monitor.query("sort_desc(cluster:ecos_power_deviation:top10)")
    assert len(outliers) == 10 and outliers[0]["metric"]["instance"] == f"node{HOT}"
    assert float(outliers[0]["value"][1]) == pytest.approx(0.5, abs=0.01)
    assert not monitor.query("ALERTS{alertstate='firing'}")

    def timed(query):
        start = time.perf_counter()
        assert monitor.panel_query(query, seconds=DAY, points=1440), query
        return 1000 * (time.perf_counter() - start)

    asked = [each for each in queries("cluster") if not re.search(OPTIONAL + "|limit", each[1]["expr"])]
    rounds = [[timed(query) for _, query in asked] for _ in range(5)]
    print(f"\n{NODES} simulated nodes, {monitor.api('status/tsdb')['headStats']['numSeries']} series; over a day:")
    for (title, _), times in zip(asked, zip(*rounds)):
        print(f"{title:30} median {statistics.median(times):6.1f} ms, slowest {max(times):6.1f} ms")
    print(f"all {len(asked)} queries in turn, in each round:", *(f"{sum(times):.0f} ms" for times in rounds))
    for group in monitor.api("rules")["groups"]:
        print(f"one evaluation of {group['name']}: {group['evaluationTime']:.2f} s")
    with open(f"/proc/{monitor.process.pid}/status") as status:
        print(f"Prometheus, at the peak: {int(re.search(r'VmHWM:.*?([0-9]+)', status.read())[1]) / 1000:.0f} MB")


def test_storage_per_node_and_day(boot, folder, cleanup):
    """Fills a block with as many scrapes of a real daemon as two hours hold, under several names."""
    names, scrapes = 10, 7200 // SCRAPE
    address = busy_daemon(boot).status()["metrics"]
    targets = [target(address, f"node{node}") for node in range(names)]
    monitor = Monitor(folder, cleanup, targets, "250ms", ["--web.enable-admin-api"])

    def scraped():
        time.sleep(0.25)
        return monitor.number("avg(count_over_time(up[1h]))") or 0

    wait_for(lambda: scraped() >= scrapes, timeout=300)
    monitor.post("api/v1/admin/tsdb/snapshot")
    (block,) = monitor.data.glob("snapshots/*/*")
    stats = json.loads((block / "meta.json").read_text())["stats"]
    size = sum(file.stat().st_size for file in block.rglob("*") if file.is_file())
    series, per_sample = stats["numSeries"] / names, size / stats["numSamples"]
    print(f"\n{series:.0f} series a node with the rules' own, {per_sample:.2f} bytes a sample with the index:")
    print(f"{series * per_sample * DAY / SCRAPE / 1e6:.2f} MB a node and day at a scrape every {SCRAPE} s")
    assert 100 < series < 160
    assert not monitor.broken_rules()
