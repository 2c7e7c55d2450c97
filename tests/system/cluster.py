"""A private Slurm cluster on emulated nodes, with the plugin and a real ecosd on each."""
import json
import os
import pathlib
import re
import signal
import subprocess

from harness import PERF, SOURCE, Daemon, Node, children, end, read_each, run, small, wait_for, write_yaml


class ClusterNode(Node):
    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name
        self.folder = cluster.folder / name
        self.processes = cluster.processes
        self.enter = [cluster.folder / "enter", name, "--host-network"]
        self.config = self.folder / "ecosd.yaml"
        self.run_dir = self.folder / "run"
        self.state_dir = self.folder / "state"
        self.daemon = None

    def path(self, path):
        inner = (self.folder / "pid").read_text().strip()
        return pathlib.Path(f"/proc/{self.cluster.process.pid}/root/proc/{inner}/root{path}")

    def start(self, **settings):
        self.configure(**settings)
        return self.restart()

    def restart(self):
        self.daemon = Daemon(self).ready()
        # nsenter stays behind as the parent.
        self.daemon.pid = children(self.daemon.process.pid)[0]
        return self.daemon

    def records(self, job=None):
        return [each for each in read_records(self.state_dir / "records") if job in (None, each["job"])]

    def record(self, job):
        (record,) = wait_for(lambda: self.records(job))
        return record

    def reasons(self):
        return [core["reason"] for core in self.daemon.status()["cores"]]


def read_records(folder):
    lines = [line for text in read_each(sorted(folder.glob("*.jsonl"))) for line in text.splitlines(keepends=True)]
    return [json.loads(line) for line in lines if line.endswith("\n")]


class Cluster:
    def __init__(self, folder, machines=None, slurm=None, plugin="", accounting=False, newer=None):
        """`machines` maps a node's name to the name and the text of its machine file. `newer` is the root of another
        system with its Slurm, and the plugin for it."""
        self.folder = folder
        self.processes = []
        self.shared = folder / "shared"
        self.work = folder / "work"
        for path, mode in [(folder, 0o755), (self.shared, 0o755), (self.work, 0o777)]:
            path.mkdir(exist_ok=True)
            path.chmod(mode)
        machines = machines or {"n1": ("small", small()), "n2": ("small", small())}
        for kind, text in machines.values():
            # That system lacks LIKWID.
            (folder / f"{kind}.yaml").write_text(text + (PERF if newer else ""))
        if slurm:
            (folder / "slurm.extra").write_text(slurm + "\n")
        (folder / "plugin.args").write_text(plugin.format(shared=self.shared))
        settings = {"ECOS_ACCOUNTING": "1"} if accounting else {}
        settings |= {"ECOS_SLURM_ROOT": newer[0], "ECOS_PLUGIN": newer[1]} if newer else {}
        nodes = [f"{name}={folder}/{kind}.yaml" for name, (kind, _) in machines.items()]
        self.process = subprocess.Popen(
            [SOURCE / "scripts/private-cluster", folder, *nodes],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
        )
        assert self.process.stdout.readline() == b"ready\n", "".join(log.read_text() for log in folder.glob("*.out"))
        self.nodes = [ClusterNode(self, name) for name in machines]
        self.login = [folder / "enter", "login"]

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
        self.process.communicate()
        for process in self.processes:
            end(process)

    def start_daemons(self, shared=True, jobs=None, **settings):
        jobs = ({"shared_records": str(self.shared)} if shared else {}) | (jobs or {})
        write_yaml(self.folder / "login.yaml", {"jobs": jobs})
        for node in self.nodes:
            node.start(jobs=jobs, **settings)
        return self

    def run(self, *command, **options):
        return run(*self.login, *command, **({"cwd": self.work, "input": ""} | options))

    def broker(self, *words, **options):
        return self.run("ecos-broker", words[0], "--db", self.work / "history.db", *words[1:], **options)

    def spawn(self, *command):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.processes.append(subprocess.Popen([*self.login, *map(str, command)], cwd=self.work, text=True, **streams))
        return self.processes[-1]

    def submit(self, script, *flags, prefix=()):
        return int(self.run(*prefix, "sbatch", "--parsable", *flags, input="#!/bin/bash\n" + script).stdout)

    def wait_until_idle(self):
        wait_for(lambda: not self.run("squeue", "-h").stdout, timeout=120)

    def batch(self, script, *flags, **options):
        """Runs a script to its end, and returns its id and output."""
        job = self.submit(script, *flags, **options)
        self.wait_until_idle()
        return job, self.output(job)

    def output(self, job):
        return (self.work / f"slurm-{job}.out").read_text()

    def healthy(self):
        return not re.search("drain|down", self.run("sinfo", "-h", "-o", "%T").stdout)
