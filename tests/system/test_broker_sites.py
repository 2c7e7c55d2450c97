"""What ecos-broker learns about sites from a real Slurm and a real Prometheus."""
import json
import os
import socket

import pytest
from harness import SOURCE, Prometheus, free_port, run, small, wait_for, write_yaml

PARTITIONS = """
PartitionName=batch Nodes=n1,n2 Default=YES MaxTime=2-0
PartitionName=short Nodes=n1 MaxTime=30 MaxNodes=1
PartitionName=big Nodes=n3
"""


def resources(folder, sites, *flags, prefix=()):
    write_yaml(folder / "sites.yaml", {"sites": sites})
    # A profile that changes how Slurm shows times and jobs must not matter.
    profile = os.environ | {"TZ": "JST-9", "SLURM_TIME_FORMAT": "relative", "SQUEUE_USERS": "nobody"}
    command = [*prefix, "ecos-broker", "resources", "--sites", folder / "sites.yaml", *flags]
    return run(*command, env=profile, cwd=folder).stdout


def survey(folder, *sites, **options):
    return json.loads(resources(folder, sites, "--json", "--nodes", **options))


def column(site, key):
    return {each["name"]: each[key] for each in site["node_types"]}


def test_a_real_slurm_fills_in_the_site(slurm, folder):
    machines = {"n1": ("thin", small()), "n2": ("thin", small()), "n3": ("fat", small(cores=3))}
    cluster = slurm(machines=machines, slurm=PARTITIONS)
    alpha = {"name": "alpha", "slurm": [str(word) for word in cluster.login], "timeout": "120s"}
    cluster.submit("sleep 1000", "-p", "short", "-n", 4, "-t", 10)
    cluster.submit("true", "-p", "short", "-n", 4, "-t", 10, "--array=1-2")
    wait_for(lambda: cluster.run("squeue", "-h", "-t", "R").stdout)
    for name, nodes, day in [("all", "ALL", "01"), ("some", "n[2-3]", "02")]:
        when = [f"StartTime=2037-01-{day}T06:00:00", "Duration=120", "Flags=MAINT", "Users=root"]
        cluster.run(
            "env", "TZ=UTC", "scontrol", "create", "reservation", f"Reservation={name}", f"Nodes={nodes}", *when
        )

    found = survey(folder, alpha)
    assert not found["warnings"]
    (site,) = found["sites"]
    assert [site[key] for key in ["nodes", "free_nodes", "running_jobs", "waiting_jobs"]] == [3, 2, 1, 2]
    assert column(site, "partition") == {"batch": "batch", "short": "short", "big": "big"}
    assert column(site, "cores") == {"batch": 4, "short": 4, "big": 6}
    assert column(site, "max_time_s") == {"batch": 172800, "short": 1800, "big": None}
    assert site["downtimes"] == [
        {"from": "2037-01-01T06:00:00Z", "to": "2037-01-01T08:00:00Z", "node_types": []},
        {"from": "2037-01-02T06:00:00Z", "to": "2037-01-02T08:00:00Z", "node_types": ["big"]},
    ]
    assert survey(folder, alpha | {"slurm": "local"}, prefix=cluster.login) == found
    assert "Free cores per node  1x0 1x4" in resources(folder, [alpha], "--nodes")

    cluster.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=fan State=IDLE")
    cluster.run("scontrol", "update", "PartitionName=big", "State=DOWN")
    found = survey(
        folder, alpha | {"name": "other", "node_types": [{"name": "thin", "power": "200W"}, {"name": "big"}]}
    )
    (site,) = found["sites"]
    assert column(site, "usable_nodes") == {"thin": 1, "big": 0}
    assert column(site, "power_w") == {"thin": 200, "big": None}
    assert "cluster: alpha" in found["warnings"][0]
    options = column(site, "sbatch_options")["thin"]
    assert "n1 in partition batch" in cluster.run("sbatch", "--test-only", "--wrap=true", *options).stderr


def test_sites_are_asked_at_once_and_left_out_with_a_reason(folder):
    def meeting(name, other):
        script = f"touch {name}; until [ -e {other} ]; do sleep 0.01; done; echo met {other} >&2"
        return {"name": name, "slurm": ["sh", "-c", script], "timeout": "120s"}

    (folder / "scontrol").write_text("#!/bin/sh\necho Unable to contact slurm controller >&2; exit 1\n")
    (folder / "scontrol").chmod(0o755)
    sites = [
        meeting("a", "b"),
        meeting("b", "a"),
        {"name": "silent", "slurm": ["sh", "-c", "sleep 1000"], "timeout": "100ms"},
        {"name": "broken", "slurm": ["env", f"PATH={folder}:/usr/bin:/bin"], "timeout": "120s"},
        {"name": "typo", "slurm": ["ecos-no-such-command"]},
        {"name": "plain", "node_types": [{"name": "a", "nodes": 2, "cores": 8}]},
    ]
    *left_out, plain = survey(folder, *sites)["sites"]
    for site, reason in zip(left_out, ["met b", "met a", "within 0.1 s", "Unable to contact", "cannot run"]):
        assert reason in site["unavailable"] and site["nodes"] is None
    assert [plain[key] for key in ["unavailable", "nodes", "up", "waiting_jobs"]] == [None, 2, None, None]


def test_prometheus_gives_the_power_of_busy_nodes(boot, folder, cleanup):
    odd = 'Xeon "2x" \\ (é)'
    nodes = {
        "metered": boot(small(meters="{platform: 100W}"), "compute"),
        odd: boot(workload="compute"),
        "half": boot(workload="compute", cpus="0-1"),
    }
    targets = [node.ecosd(mode="observe", node_type=label).status()["metrics"] for label, node in nodes.items()]
    prometheus = Prometheus(folder, cleanup, targets)
    wait_for(lambda: len(prometheus.query("count_over_time(ecos_node_info[5m]) > 15")) == 3, timeout=120)
    types = [{"name": "metered"}, {"name": "plain", "label": odd}, {"name": "half"}, {"name": "absent"}]
    types = [each | {"nodes": 1, "cores": 4} for each in types]
    site = {"name": "a", "prometheus": prometheus.url, "prometheus_window": "2s", "timeout": "120s"}
    found = survey(folder, site | {"node_types": types})
    assert not found["warnings"]
    power = column(found["sites"][0], "monitored")
    truth = nodes[odd].work("compute", 1)
    watts = truth["energy_j"] / truth["elapsed_s"]
    print(watts, power)
    assert (power["plain"]["scope"], power["plain"]["power_w"]) == ("package", pytest.approx(watts, rel=0.05))
    assert (power["metered"]["scope"], power["metered"]["power_w"]) == ("node", pytest.approx(watts + 100, rel=0.05))
    assert power["plain"]["samples"] > 1 and power["plain"]["spread"] < 0.1
    assert power["half"] is None and power["absent"] is None

    # Without a label, a type's daemons are found by the names of its nodes.
    (folder / "scontrol").write_text(
        '#!/bin/sh\necho "NodeName=127.0.0.1 CPUTot=4 State=IDLE Partitions=p"; echo "PartitionName=p State=UP"\n'
    )
    (folder / "squeue").write_text("#!/bin/sh\n")
    for name in ["scontrol", "squeue"]:
        (folder / name).chmod(0o755)
    found = survey(folder, site | {"slurm": ["env", f"PATH={folder}:/usr/bin:/bin"]})
    assert column(found["sites"][0], "monitored")["p"]["scope"] == "node"
    wrong = survey(folder, site | {"prometheus": prometheus.url + "/wrong", "node_types": types})
    assert "HTTP status 404" in wrong["warnings"][0]


def test_a_prometheus_that_fails_is_only_a_warning(folder):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in [free_port(), silent.getsockname()[1]]:
            site = {"name": "a", "prometheus": f"http://me:secret@127.0.0.1:{port}", "timeout": "200ms"}
            found = survey(folder, site | {"node_types": [{"name": "a", "nodes": 2, "cores": 8}]})
            assert "Prometheus" in found["warnings"][0] and "secret" not in str(found)
            assert found["sites"][0]["unavailable"] is None


def test_the_example_is_shown():
    command = ["ecos-broker", "resources", "--sites", SOURCE / "broker/examples/compat-sites.yaml", "--site"]
    shown = run(*command, "eagle", "--nodes").stdout
    assert "haswell_128" in shown and "supermuc" not in shown
    unknown = run(*command, "hawk", check=False)
    assert unknown.returncode == 2 and "eagle" in unknown.stderr
