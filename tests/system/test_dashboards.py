"""The rules, the alerts and the Grafana dashboards."""
import math
import re

import pytest
from harness import SOURCE, run, small, wait_for
from monitoring import DASHBOARDS, Monitor, dashboard, queries, start_job, target

NAMES = ["cluster", "node", "job"]


def test_promtool_passes_the_rules_and_alerts():
    run("promtool", "check", "config", "--lint-fatal", DASHBOARDS / "prometheus.yml")
    run("promtool", "test", "rules", *sorted((SOURCE / "tests/dashboards").glob("*.yml")))


def test_the_manual_says_what_to_do_about_each_alert():
    alerts = re.findall(r"alert: (\w+).*?action: ([^\n]+)", (DASHBOARDS / "alerts.yml").read_text(), re.S)
    manual = (SOURCE / "docs/monitoring.md").read_text().replace("`", "")
    assert len(alerts) == 8
    assert alerts == re.findall(r"^\| (Ecos\w+) \|.*\| (.+) \|$", manual, re.M)


def test_dashboards_are_linked_and_name_no_datasource():
    uids = {dashboard(name)["uid"] for name in NAMES}
    for name in NAMES:
        board = dashboard(name)
        assert board["links"][0]["tags"] == board["tags"] == ["ecos"]
        assert {panel["datasource"]["uid"] for panel in board["panels"]} == {"${datasource}"}
        links = set(re.findall(r"/d/([\w-]+)", str(board)))
        assert links and links <= uids
    for title, query in queries("cluster"):
        assert not re.search(r"(?<!:)ecos_", query["expr"]), f"{title} bypasses the recording rules"


def test_every_grafana_query_returns_data(boot, folder, cleanup):
    nodes = [boot(small(meters="{platform: 100W}", clusters=0), "bandwidth"), boot(workload="compute")]
    daemons = [node.ecosd(uncore="auto", power_limit="1kW") for node in nodes]
    for daemon in daemons:
        start_job(daemon, 7, "0-3")
    nodes[0].ecosctl("progress", "40%", "--job", 7)
    monitor = Monitor(folder, cleanup, [target(each.status()["metrics"], f"n{i}") for i, each in enumerate(daemons)])
    wait_for(lambda: monitor.number('cluster:ecos_nodes:count{state="estimated"}') == 2)

    for name in NAMES:
        variables = {}
        for variable in dashboard(name)["templating"]["list"][1:]:
            metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
            variables[variable["name"]] = monitor.api(f"label/{label}/values", **{"match[]": metric})[0]
        for title, query in queries(name):
            print(name, title, query["expr"])
            assert all(map(math.isfinite, wait_for(lambda: monitor.panel_query(query, **variables))))
    assert not monitor.broken_rules()

    # The first node's own meter shows 100 W more, and must not be counted in.
    truth = nodes[1].work("compute", 1)
    watts = pytest.approx(truth["energy_j"] / truth["elapsed_s"], rel=0.05)
    others = 'sum(instance:ecos_totals:rate{of="package_dram_joules",instance="n0"})'
    wait_for(lambda: monitor.number(f"cluster:ecos_package_dram_watts:sum - {others}") == watts)
    wait_for(lambda: monitor.number(f"cluster:ecos_node_watts:sum - {others}") == pytest.approx(100, rel=0.1))


def test_shards_add_up_as_the_manual_says(boot, folder, cleanup):
    address = boot(workload="bandwidth").ecosd(power_limit="1kW").status()["metrics"]
    central = Monitor(folder / "central", cleanup, [], flags=["--web.enable-remote-write-receiver"])
    settings = re.search(r"^remote_write:\n(  .*\n)+", (SOURCE / "docs/monitoring.md").read_text(), re.M)[0]
    settings = settings.replace("http://central:9090", central.url)
    for shard in "ab":
        Monitor(folder / shard, cleanup, [target(address, shard)], settings=settings, external_labels={"shard": shard})
    wait_for(lambda: central.number('sum(cluster:ecos_nodes:count{state="estimated"})') == 2, timeout=60)
    for title, query in queries("cluster"):
        if "cluster:ecos_node_watts" not in query["expr"]:
            print(title, query["expr"])
            wait_for(lambda: central.panel_query(query))
    assert not central.query("ecos_energy_joules_total")
