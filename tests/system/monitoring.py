"""Runs dashboards/ as it is shipped: its Prometheus set-up, and the queries of its Grafana dashboards."""
import json
import re
import shutil
import subprocess
import time
import urllib.parse
import urllib.request

from harness import SOURCE, Prometheus, end, fetch, free_port, wait_for

DASHBOARDS = SOURCE / "dashboards"
# The queries of the cluster dashboard for which a plain, healthy node has no data.
OPTIONAL = "node_watts|gpu|uncore|survey|trouble|job_cpus"


def start_job(daemon, job, cores, gpus=False, slots=None, **flags):
    facts = {"job": job, "uid": 0, "user": "root", "node": "node", "gpus": gpus}
    reply = daemon.call(
        "step_start", facts=facts, step=0, whole_job=True, job_cores=cores, step_cores=cores, flags=flags, gpus=slots
    )
    assert "body" in reply, reply


def target(address, instance, **labels):
    return {"targets": [address], "labels": {"instance": instance, **labels}}


def replace_once(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


class Monitor(Prometheus):
    """A Prometheus on a copy of the shipped folder, with other targets and intervals."""

    def __init__(self, folder, cleanup, targets, interval="1s", flags=(), settings="", external_labels=None):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.data = folder / "data"
        copy = shutil.copytree(DASHBOARDS, folder / "dashboards")
        (copy / "nodes.json").write_text(json.dumps(targets))
        config = (copy / "prometheus.yml").read_text().replace("30s", interval)
        config = replace_once(config, '["127.0.0.1:9793"]', "[]")
        config = replace_once(config, "/etc/prometheus/ecos-nodes*.yml", "nodes.json")
        config = replace_once(config, "global:", f"global:\n  external_labels: {json.dumps(external_labels or {})}")
        (copy / "prometheus.yml").write_text(config + settings)
        self.process = subprocess.Popen(
            [
                "prometheus",
                f"--config.file={copy}/prometheus.yml",
                f"--web.console.templates={copy}/consoles",
                f"--web.console.libraries={copy}/console_libraries",
                f"--storage.tsdb.path={self.data}",
                f"--web.listen-address={self.url.removeprefix('http://')}",
                "--log.level=error",
                *flags,
            ]
        )
        cleanup.callback(end, self.process)
        wait_for(lambda: self.query("vector(1)"))

    def api(self, path, **parameters):
        return json.loads(fetch(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"))["data"]

    def post(self, path):
        return fetch(urllib.request.Request(f"{self.url}/{path}", method="POST"))

    def number(self, expression):
        return next((float(row["value"][1]) for row in self.query(expression)), None)

    def broken_rules(self):
        return [rule for group in self.api("rules")["groups"] for rule in group["rules"] if rule["health"] == "err"]

    def panel_query(self, query, seconds=300, points=300, **variables):
        """Asks as Grafana would for the last `seconds`, and returns the numbers."""
        variables = {"cluster": ""} | variables | {"__range": f"{seconds}s", "__rate_interval": "1m"}
        expression = re.sub(r"\$([a-z_]+)", lambda name: variables[name[1]], query["expr"])
        if query.get("instant"):
            return [float(row["value"][1]) for row in self.api("query", query=expression)["result"]]
        now = time.time()
        rows = self.api("query_range", query=expression, start=now - seconds, end=now, step=seconds / points)["result"]
        return [float(value) for row in rows for _, value in row["values"]]


def dashboard(name):
    return json.loads((DASHBOARDS / f"grafana/{name}.json").read_text())


def queries(name):
    return [(panel["title"], query) for panel in dashboard(name)["panels"] for query in panel["targets"]]
