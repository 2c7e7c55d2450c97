"""The console pages, in headless Chromium against a real Prometheus."""
import re
import signal

import pytest
from browser import Browser
from harness import small, wait_for
from monitoring import Monitor, start_job, target

TILES = ["power", "energy", "saving", "slowdown", "capped"]


def test_pages_agree_with_the_terminal_and_keep_labels_as_text(boot, folder, cleanup):
    name, node_type = 'n1 "<b>&\\', "simulated <i>type</i>"
    node = boot(small(meters="{platform: 100W}", clusters=0), "bandwidth")
    daemon = node.ecosd(node_type=node_type, uncore="auto", power_limit="1kW")
    start_job(daemon, 4711, "0-3")
    blind = boot(workload="compute").ecosd(mode="observe", counters="off").status()["metrics"]
    targets = [target(daemon.status()["metrics"], name), target(blind, "node2")]
    monitor = Monitor(folder, cleanup, [*targets, target(blind, "node3", __metrics_path__="/absent")])
    browser = Browser(folder, cleanup)
    wait_for(lambda: (monitor.number("count_over_time(cluster:ecos_estimated_saving_watts:sum[1m])") or 0) > 3)

    browser.open(monitor, "cluster", range="5m")
    assert re.fullmatch(r"Power now \d+ W package \+ DRAM, 2 of 3 nodes", browser.text("power"))
    assert all("no data" not in browser.text(tile) for tile in TILES) and not browser.text("notice")
    assert f"{node_type} (1 node)" in browser.text("about") and "node3 does not answer" in browser.text("troubles")
    assert f"{name} {node_type} busy" in browser.text("outliers") and "idle" not in browser.text("outliers")
    assert "Their limits, summed 1000 W" in browser.text("power-chart") and "Uncore" in browser.text("share-chart")
    assert "only observes" in browser.text("reasons") or "no trustworthy counters" in browser.text("reasons")
    assert not browser.ask("return document.querySelector('td b, td i, #about i')")

    browser.ask("document.querySelector('#jobs a').focus()")
    browser.wait_for_redraw()
    assert browser.ask("return document.activeElement.textContent") == "4711"

    record = daemon.call("step_end", job=4711, step=0)["body"]["record"]
    energy = re.search(r"used ([\d.]+ k?J)", wait_for(lambda: node.ecosctl("explain", 4711, check=False).stdout))[1]
    browser.wait_for_text("jobs", f"4711 ended 4 .* {energy}")
    browser.follow("#jobs", "4711")
    assert energy in browser.text("energy") and "ended after" in browser.text("about")
    assert f"slowdown {record['estimated_slowdown']:.1%}" in browser.text("slowdown") and browser.text("simulated")
    browser.follow("#parts", name)
    assert "4711 ended" in browser.text("jobs") and "Whole node" in browser.text("power-chart")
    assert "Uncore" in browser.text("clock-chart") and browser.text("uncore") and "None" in browser.text("faults")
    assert "no data" not in browser.text("slowdown") and browser.text("simulated")

    browser.go_to("Node2 ")
    assert browser.text("name") == "node2" and not browser.text("notice") and not browser.text("simulated")
    assert "mode observe" in browser.text("saving") and "no counters are read" in browser.text("capped")
    browser.follow("h1", "ECOS")
    assert browser.ask("return document.querySelector('[aria-current]').textContent") == "5m"

    browser.resize(390)
    for page, parameters in [("cluster", {}), ("node", {"instance": name}), ("job", {"job": 4711}), ("alerts", {})]:
        browser.open(monitor, page, **parameters)
        assert browser.cut_off() == [] and browser.text("simulated")
    browser.open(monitor, "node", instance="node3")
    assert "does not answer" in browser.text("notice") and "needs" not in browser.text("saving")


def test_pages_say_when_there_is_no_data(folder, cleanup):
    monitor = Monitor(folder, cleanup, [])
    browser = Browser(folder, cleanup)
    for page, parameters in [("cluster", {}), ("node", {"instance": "(no", "range": "never"}), ("job", {"job": '"'})]:
        browser.open(monitor, page, **parameters)
        assert browser.text("notice").startswith("No data")
        assert all("no data" in browser.text(tile) for tile in TILES[1:])
        assert not browser.ask("return document.querySelector('svg')")
    assert browser.ask("return [energy(3e-10), energy(-3e-10), percent(-1e-9)]") == ["0 J", "0 J", "0.0%"]
    monitor.process.terminate()
    browser.wait_for_text("notice", "Prometheus does not answer.*The figures below are those of")


def test_alerts_a_survey_and_two_clusters(boot, folder, cleanup):
    node = boot(workload="bandwidth")
    daemon = node.ecosd(mode="survey", interval="25ms")
    # Chromium's start would delay the samples, and a survey of work that looks unsteady takes many thousands.
    wait_for(lambda: daemon.metrics().get('ecos_survey_saving_joules_total{budget="3%"}', 0) > 100, timeout=300)
    other = boot().ecosd().status()["metrics"]
    targets = [target(daemon.status()["metrics"], "n1", cluster="a"), target(other, "n1", cluster="b")]
    monitor = Monitor(folder, cleanup, targets, flags=["--web.enable-lifecycle"])
    alerts = folder / "dashboards/alerts.yml"
    alerts.write_text(re.sub(r"for: \w+", "for: 0s", alerts.read_text()))
    monitor.post("-/reload")
    browser = Browser(folder, cleanup)
    # A page keeps to the first cluster that it sees.
    wait_for(lambda: monitor.number("count(cluster:ecos_package_dram_watts:sum)") == 2)
    browser.open(monitor, "cluster", range="5m")
    # A new estimate also counts for the time before the first scrape, so the share may begin too high.
    share = r"(?<![\d.])([1-9][\d.]*)% of package"
    wait_for(lambda: float(browser.wait_for_text("survey", share)[1]) < 60, timeout=120)
    assert browser.text("name") == "a" and "1 of 1 node" in browser.text("power")

    node.fault("counters freeze")
    browser.wait_for_text("alerts", "EcosCountersLost n1")
    browser.follow("#alerts", "EcosCountersLost")
    assert "Run ecosctl status on the node" in browser.text("alerts") and "n1 counters down" in browser.text("troubles")
    browser.follow("nav", "b")
    assert not browser.text("alerts") and not browser.text("survey")
    assert float(re.search(r"(\d+) W", browser.text("power"))[1]) == pytest.approx(
        monitor.number('cluster:ecos_package_dram_watts:sum{cluster="b"}'), rel=0.1
    )

    browser.open(monitor, "node", instance="n1", cluster="a", range="5m")
    daemon.process.send_signal(signal.SIGSTOP)
    browser.wait_for_text("power", "no data")
    wait_for(lambda: " W" not in browser.ask("return document.querySelector('#power-chart .legend').innerText"))
