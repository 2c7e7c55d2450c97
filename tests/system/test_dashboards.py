"""The rules, the alerts and the Grafana dashboards."""
import math
import re

import pytest
from harness import SOURCE, run, small, wait_for
from monitoring import DASHBOARDS, OPTIONAL, Monitor, dashboard, queries, start_job, target

NAMES = ["cluster", "node", "job"]


def test_promtool_passes_the_rules_and_alerts():
    run("promtool", "check", "config", "--lint-fatal", DASHBOARDS / "prometheus.yml")
    run("promtool", "test", "rules", *sorted((SOURCE / "tests/dashboards").glob("*.yml")))


def test_the_manual_says_what_to_do_about_each_alert():
    alerts = re.findall(r"alert: (\w+).*?action: ([^\n]+)", (DASHBOARDS / "alerts.yml").read_text(), re.S)
    manual = (SOURCE / "docs/operators/monitoring.md").read_text().replace("`", "")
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


def test_no_rate_is_shorter_than_a_refresh_and_no_query_merges_clusters():
    for name in NAMES:
        for title, query in queries(name):
            assert "$__rate_interval" not in query["expr"] or query["interval"] == "1m", title
            assert not re.search(r'(?<![\w"])ecos_[\w:]++(?!\{cluster="\$cluster")', query["expr"]), title


def test_every_reason_has_the_terminals_words():
    reasons = re.findall(r'\{"(\w+)", "(.*)"\},', (SOURCE / "governor/reason.cpp").read_text())
    assert re.findall(r'\["(\w+)", "(.*)"\],', (DASHBOARDS / "console_libraries/words.lib").read_text()) == reasons
    panels = [panel for name in NAMES for panel in dashboard(name)["panels"] if panel["title"].startswith("Why")]
    assert len(panels) == 3
    for panel in panels:
        renamed = {step["options"]["regex"]: step["options"]["renamePattern"] for step in panel["transformations"]}
        assert [renamed.get(f"^{name}$", name) for name, _ in reasons] == [phrase for _, phrase in reasons]


def test_every_grafana_query_returns_data(boot, folder, cleanup):
    machine = small(meters="{platform: 100W}", clusters=0, more="gpus: {count: 1, idle: 40W, busy: 300W}")
    nodes = [boot(machine, "ranks"), boot(workload="compute")]
    settings = {"mode": "survey", "interval": "20ms", "uncore": "auto", "power_limit": "1kW"}
    daemons = [node.ecosd(**settings, jobs={"with_gpus": "on"}) for node in nodes]
    for daemon in daemons:
        start_job(daemon, 7, "0-3", slots=[{"position": 0, "file": ""}])
    nodes[0].ecosctl("progress", "40%", "--job", 7)
    targets = [target(each.status()["metrics"], f"n{i}", cluster="a") for i, each in enumerate(daemons)]
    silent = target(targets[0]["targets"][0], "n2", cluster="a", __metrics_path__="/absent")
    monitor = Monitor(folder, cleanup, [*targets, silent])
    wait_for(lambda: monitor.number('cluster:ecos_nodes:count{state="estimated"}') == 2)

    for name in NAMES:
        variables = {}
        for variable in dashboard(name)["templating"]["list"][1:]:
            metric, label = re.fullmatch(r"label_values\(([\w:]+).*, (\w+)\)", variable["query"]).groups()
            variables[variable["name"]] = monitor.api(f"label/{label}/values", **{"match[]": metric})[0]
        for title, query in queries(name):
            print(name, title, query["expr"])
            assert all(map(math.isfinite, wait_for(lambda: monitor.panel_query(query, **variables), 90)))
    assert not monitor.broken_rules()

    # The first node's own meter shows 100 W and its GPU more, and must not be counted in.
    truth = nodes[1].work("compute", 1)
    watts = pytest.approx(truth["energy_j"] / truth["elapsed_s"], rel=0.05)
    others = 'sum(instance:ecos_totals:rate{of="package_dram_joules",instance="n0"})'
    wait_for(lambda: monitor.number(f"sum(cluster:ecos_package_dram_watts:sum) - {others}") == watts)
    wait_for(lambda: monitor.number(f"sum(cluster:ecos_node_watts:sum) - {others}") == pytest.approx(140, rel=0.1))


def test_shards_add_up_as_the_manual_says(boot, folder, cleanup):
    daemon = boot(workload="bandwidth").ecosd(power_limit="1kW")
    start_job(daemon, 7, "0-3")
    address = daemon.status()["metrics"]
    central = Monitor(folder / "central", cleanup, [], flags=["--web.enable-remote-write-receiver"])
    settings = re.search(r"^remote_write:\n(  .*\n)+", (SOURCE / "docs/operators/monitoring.md").read_text(), re.M)[0]
    settings = settings.replace("http://central:9090", central.url)
    for shard in "ab":
        Monitor(folder / shard, cleanup, [target(address, shard)], settings=settings, external_labels={"shard": shard})
    wait_for(lambda: central.number('sum(cluster:ecos_nodes:count{state="estimated"})') == 2, timeout=60)
    for title, query in queries("cluster"):
        if not re.search(OPTIONAL, query["expr"]):
            print(title, query["expr"])
            wait_for(lambda: central.panel_query(query))
    assert not central.query("ecos_energy_joules_total")
