"""The console pages, drawn by headless Chromium from a real Prometheus."""
import html
import re
import shutil
import urllib.parse

import pytest
from harness import small, wait_for
from monitoring import Monitor, start_job, target

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


class Page:
    def __init__(self, monitor, folder, name, **parameters):
        document = monitor.browse(f"{name}.html?{urllib.parse.urlencode(parameters)}", folder)
        self.markup = re.sub(r"<(script|style)>.*?</\1>", "", document, flags=re.S)
        assert 'data-state="drawn"' in self.markup, self.part("notice")
        assert not re.search("NaN|undefined|Infinity", self.markup)

    def part(self, name):
        return re.search(rf'<(\w+) [^>]*id="{name}"[^>]*>(.*?)</\1>', self.markup, re.S)[2]

    def text(self, name):
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", self.part(name))).split())


def test_pages_show_the_nodes_and_keep_labels_as_text(boot, folder, cleanup):
    name, node_type = 'n1 "<b>&\\', "simulated <i>type</i>"
    machine = small(meters="{platform: 100W}", clusters=0)
    capping = boot(machine, "bandwidth").ecosd(node_type=node_type, uncore="auto", power_limit="1kW")
    start_job(capping, 4711, "0-3")
    observing = boot(workload="compute").ecosd(mode="observe")
    addresses = {name: capping.status()["metrics"], "n2": observing.status()["metrics"]}
    targets = [target(address, instance) for instance, address in addresses.items()]
    monitor = Monitor(folder, cleanup, [*targets, target(addresses["n2"], "n3", __metrics_path__="/absent")])
    wait_for(lambda: (monitor.number("count_over_time(cluster:ecos_estimated_saving_watts:sum[1m])") or 0) > 3)

    cluster = Page(monitor, folder, "cluster")
    assert re.fullmatch(r"Power \d+ W package \+ DRAM, 2 of 3 nodes", cluster.text("power"))
    assert all("no data" not in cluster.text(tile) for tile in ["energy", "saving", "slowdown", "capped"])
    assert f"{node_type} (1 node)" in cluster.text("about") and "1 node not answering" in cluster.text("about")
    assert f"{name} {node_type} busy" in cluster.text("outliers")
    assert cluster.part("power-chart").count('fill="none"') >= 3 and "<path" in cluster.part("share-chart")
    assert "Their limits, summed 1" in cluster.text("power-chart")
    assert '<span id="simulated">' in cluster.markup and not cluster.text("notice")

    links = [html.unescape(link) for link in re.findall(r'href="node.html\?([^"]*)"', cluster.part("outliers"))]
    pages = [Page(monitor, folder, "node", **dict(urllib.parse.parse_qsl(link))) for link in links]
    nodes = {page.text("name"): page for page in pages}
    assert set(nodes) == {name, "n2"}
    assert "4711 4" in nodes[name].text("jobs") and "Whole node" in nodes[name].text("power-chart")
    assert "Socket 1" in nodes[name].text("clock-chart") and "None" in nodes[name].text("faults")
    assert "Uncore" in nodes[name].text("clock-chart") and "Power limit" in nodes[name].text("power-chart")
    assert "<b>&" not in nodes[name].markup and "<i>type" not in nodes[name].markup + cluster.markup

    assert "no data" in nodes["n2"].text("saving") and "estimated" not in nodes["n2"].text("power-chart")
    assert "No Slurm job" in nodes["n2"].text("jobs") and '<span id="simulated" hidden' in nodes["n2"].markup
    assert "does not answer" in Page(monitor, folder, "node", instance="n3").text("notice")


def test_pages_say_when_there_is_no_data(folder, cleanup):
    monitor = Monitor(folder, cleanup, [])
    for name, parameters in [("cluster", {}), ("node", {}), ("node", {"instance": "absent", "range": "never"})]:
        page = Page(monitor, folder, name, **parameters)
        assert page.text("notice").startswith("No data")
        assert all("no data" in page.text(tile) for tile in ["power", "saving", "slowdown", "capped"])
        assert "No data" in page.text("power-chart") and "<svg" not in page.markup


def test_the_cluster_page_lists_alerts(boot, folder, cleanup):
    node = boot(workload="bandwidth")
    monitor = Monitor(
        folder, cleanup, [target(node.ecosd().status()["metrics"], "n1")], flags=["--web.enable-lifecycle"]
    )
    alerts = folder / "dashboards/alerts.yml"
    alerts.write_text(re.sub(r"for: \w+", "for: 0s", alerts.read_text()))
    monitor.post("-/reload")
    node.fault("counters freeze")
    wait_for(lambda: monitor.query('ALERTS{alertname="EcosCountersLost",alertstate="firing"}'))
    assert "EcosCountersLost n1" in Page(monitor, folder, "cluster").text("alerts")
    assert "counters down" in Page(monitor, folder, "node", instance="n1").text("faults")
