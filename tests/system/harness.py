"""Runs the built programs, unmodified, on emulated nodes."""
import contextlib
import json
import os
import pathlib
import re
import signal
import socket
import subprocess
import time
import urllib.parse
import urllib.request

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("ECOS_BUILD", SOURCE / "build"))
SHARED = SOURCE.parent / "shared"
os.environ["PATH"] = f"{BUILD / 'bin'}:{os.environ['PATH']}:/usr/sbin:/sbin"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

# Two sockets of two cores: quick to emulate, and its two threads a socket saturate the memory.
SMALL = """
cpu: {{vendor: intel, family: 6, model: {model}, name: Small CPU @ 2.60GHz}}
sockets: 2
cores: {cores}
threads: {threads}
clocks: {{driver: {driver}, min: 1.2GHz, nominal: 2.6GHz, max: 2.6GHz, cores_per_policy: {shared}, lag: {lag}}}
events:
  stalls: {{code: 0xA3, umask: 6, cmask: 6}}
  misses: {{code: 0x2E, umask: 0x41}}
  {flop_event}
memory: {{bandwidth: 7GB/s, latency: 85ns, knee: 8}}
power: {{uncore: {uncore}, core_linear: 8W, core_cubic: 0.5W, dram_idle: 6W}}
meters: {meters}
{uncore_knob}
{more}
"""
TOP, FLOOR = 2600000, 1200000
UNCORE_TOP = 2400000
PERF = "perf: {paranoid: 2}"
# What to add to a machine for `counters: auto` to take each source.
SOURCES = {"likwid": "", "perf": PERF}


def small(
    model=85, cores=2, threads=1, driver="intel_pstate", shared=0, uncore="30W", meters="{}", flops=True, lag="0s",
    clusters=None, more=""
):
    """`clusters` gives the uncore a limit: 0 for each die, else for so many fabric clusters of a socket."""
    uncore_knob = "" if clusters is None else f"uncore: {{min: 1.2GHz, max: 2.4GHz, clusters: {clusters}}}"
    flop_event = "flops: {code: 0xC7, umask: 0xFF}" if flops else ""
    return SMALL.format(**locals())


def amd(**options):
    """A small Zen 2."""
    return (
        small(model=49, **options)
        .replace("intel, family: 6", "amd, family: 23")
        .replace("0xA3, umask: 6, cmask: 6", "0xAE, umask: 2")
        .replace("0x2E, umask: 0x41", "0x43, umask: 0x48")
        .replace("0xC7, umask: 0xFF", "3, umask: 0xF")
    )


def arm(**options):
    """A small Neoverse V2."""
    return (
        small(model=0xD4F, driver="cppc_cpufreq", more=PERF, **options)
        .replace("intel, family: 6", "arm, family: 0x41")
        .replace("0xA3, umask: 6, cmask: 6", "0x4005")
        .replace("0x2E, umask: 0x41", "0x37")
        .replace("0xC7, umask: 0xFF", "0x80C1")
    )


def wait_for(condition, timeout=30):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out at line {condition.__code__.co_firstlineno}"
        time.sleep(0.01)
    return result


def run(*command, check=True, timeout=300, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=timeout, **options)
    assert not check or result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result


def end(process):
    if process.poll() is None:
        process.terminate()
        process.send_signal(signal.SIGCONT)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def read_each(files):
    """Their texts, but for those that have gone since they were listed, as old records and threads do."""
    for file in files:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            yield file.read_text()


def children(pid):
    tasks = pathlib.Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for text in read_each(task / "children" for task in tasks) for child in text.split()]


@contextlib.contextmanager
def hung_folder(pid, path):
    """Covers a folder, as that process sees it, with a FUSE mount that never answers."""
    enter = ["nsenter", "--target", pid, "--mount", "--pid", "--root", "--wd"]
    flags = ["--internal-only", "--no-canonicalize"]
    with open("/dev/fuse", "r+b", buffering=0) as fuse:
        options = f"fd={fuse.fileno()},rootmode=40000,user_id=0,group_id=0,allow_other"
        run(*enter, "mount", *flags, "-t", "fuse", "-o", options, "hung", path, pass_fds=[fuse.fileno()])
        try:
            yield
        finally:
            run(*enter, "umount", *flags, "--lazy", path)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as reply:
        return reply.read().decode()


def write_yaml(path, settings):
    path.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items()))


class Node:
    """An emulated node that stays up, for commands to be run in it and its files to be read from outside."""

    def __init__(self, folder, machine=None, workload=None, cpus=None):
        folder.chmod(0o755)
        self.folder = folder
        self.processes = []
        machine = machine or small()
        if "\n" in machine:
            (folder / "machine.yaml").write_text(machine)
            machine = folder / "machine.yaml"
        flags = (["--workload", workload] if workload else []) + (["--cpus", cpus] if cpus else [])
        self.process = subprocess.Popen(
            ["ecos-sim", "node", "--machine", machine, *flags, "--", "sh", "-c", "echo $$; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.pid = int(self.process.stdout.readline())
        self.enter = ["ecos-sim", "enter", str(self.pid), "--"]
        self.config = folder / "ecosd.yaml"
        self.run_dir = folder / "run"
        self.state_dir = folder / "state"

    def close(self):
        for process in reversed(self.processes):
            end(process)
        self.process.communicate()

    def path(self, path):
        return pathlib.Path(f"/proc/{self.pid}/root{path}")

    def cpu_file(self, cpu, name):
        return self.path(f"/sys/devices/system/cpu/cpu{cpu}/{name}")

    def run(self, *command, **options):
        return run(*self.enter, *command, **options)

    def spawn(self, *command, **options):
        self.processes.append(subprocess.Popen([*self.enter, *map(str, command)], **options))
        return self.processes[-1]

    def truth(self):
        return json.loads(self.path("/sys/class/ecos-sim/truth").read_text())

    def fault(self, command):
        self.path("/sys/class/ecos-sim/fault").write_text(command)

    def limits(self):
        """Each policy's effective limit in kHz."""
        return [round(policy["limit_hz"] / 1000) for policy in self.truth()["policies"]]

    def requests(self):
        return [round(policy["request_hz"] / 1000) for policy in self.truth()["policies"]]

    def writes(self):
        return sum(policy["writes"] for policy in self.truth()["policies"])

    def wait_for_limits(self, limits):
        wait_for(lambda: (now := self.limits()) == (limits if isinstance(limits, list) else [limits] * len(now)))

    def write_limit(self, cpu, kilohertz):
        self.cpu_file(cpu, "cpufreq/scaling_max_freq").write_text(str(kilohertz))

    def uncore_limits(self):
        """Each die's or cluster's maximum in kHz."""
        return [round(unit["max_hz"] / 1000) for unit in self.truth()["uncores"]]

    def uncore_file(self, unit, name):
        return self.path(f"/sys/devices/system/cpu/intel_uncore_frequency/{unit}/{name}_freq_khz")

    def watts(self, seconds=1):
        """The true mean power of package and DRAM from now on."""
        start = self.truth()
        end = wait_for(lambda: (now := self.truth())["elapsed_s"] > start["elapsed_s"] + seconds and now)
        return (end["energy_j"] - start["energy_j"]) / (end["elapsed_s"] - start["elapsed_s"])

    def work(self, workload, seconds, cpus=None):
        flags = ["--cpus", cpus] if cpus else []
        return json.loads(self.run("ecos-sim", "work", workload, "--seconds", seconds, "--json", *flags).stdout)

    def work_until_it_saves(self, workload, seconds, uncapped_w, least):
        """Repeats the work until all its runs together have saved more than `least`, and returns their figures.

        One run is usually enough. But each sample that a busy host spoils lifts the caps and delays learning."""
        runs = []

        def figures():
            runs.append(self.work(workload, seconds))
            uncapped_j = uncapped_w * seconds * len(runs)
            saving_j = uncapped_j - sum(each["energy_j"] for each in runs)
            slowdown = sum(each["slowdown"] for each in runs) / len(runs)
            totals = {"uncapped_j": uncapped_j, "saving_j": saving_j, "slowdown": slowdown}
            return saving_j > least * uncapped_j and totals

        return wait_for(figures, timeout=120)

    def configure(self, **settings):
        metrics = {"listen": "127.0.0.1:0", "refresh": "100ms"} | settings.pop("metrics", {})
        write_yaml(
            self.config,
            {
                "mode": "control",
                "interval": "50ms",
                "run_dir": str(self.run_dir),
                "state_dir": str(self.state_dir),
                "metrics": metrics,
            }
            | settings,
        )

    def ecosd(self, **settings):
        self.configure(**settings)
        return Daemon(self).ready()

    def ecosctl(self, *arguments, **options):
        return self.run("ecosctl", *arguments, "--config", self.config, **options)


class Daemon:
    def __init__(self, node, prefix=()):
        self.node = node
        self.log_file = node.folder / "log"
        with self.log_file.open("w") as log:
            self.process = node.spawn(*prefix, "ecosd", "--config", node.config, stderr=log)
        self.pid = self.process.pid

    def log(self):
        return self.log_file.read_text()

    def ready(self):
        def answers():
            assert self.process.poll() is None, self.log()
            try:
                return self.status()["ticks"] > 1 and "counters_starting" not in self.faults()
            except OSError:
                return False

        wait_for(answers)
        return self

    def send(self, line):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.node.run_dir / "ecosd.sock"))
            connection.sendall(line)
            return json.loads(connection.makefile().readline())

    def call(self, kind, **body):
        return self.send(json.dumps({"version": 1, "type": kind, "body": body}).encode() + b"\n")

    def status(self):
        return self.call("status")["body"]

    def faults(self):
        return {fault["id"] for fault in self.status()["faults"]}

    def wait_ticks(self, count):
        first = self.status()["ticks"]
        wait_for(lambda: self.status()["ticks"] >= first + count)

    def page(self):
        return fetch(f"http://{self.status()['metrics']}/metrics")

    def metrics(self):
        return {name: float(value) for name, value in re.findall(r"^(ecos_.*) (\S+)$", self.page(), re.M)}

    def child(self, name="ecos-likwid"):
        command = ["pgrep", "--parent", self.pid, "--exact", name]
        return int(wait_for(lambda: run(*command, check=False).stdout.split())[0])

    def stop(self, number=signal.SIGTERM):
        os.kill(self.pid, number)
        return self.process.wait(60)


class Prometheus:
    def __init__(self, folder, cleanup, targets, rules=(), flags=(), interval="200ms"):
        self.url = f"http://127.0.0.1:{free_port()}"
        write_yaml(
            folder / "prometheus.yml",
            {
                "global": {"scrape_interval": interval, "evaluation_interval": interval},
                "rule_files": [str(rule) for rule in rules],
                "scrape_configs": [{"job_name": "ecos", "static_configs": [{"targets": targets}]}],
            },
        )
        self.process = subprocess.Popen(
            [
                "prometheus",
                f"--config.file={folder}/prometheus.yml",
                f"--storage.tsdb.path={folder}/tsdb",
                f"--web.listen-address={self.url.removeprefix('http://')}",
                "--log.level=error",
                *flags,
            ]
        )
        cleanup.callback(end, self.process)

    def query(self, expression):
        """The result, which is empty until the server is up."""
        try:
            return json.loads(fetch(f"{self.url}/api/v1/query?query={urllib.parse.quote(expression)}"))["data"][
                "result"
            ]
        except OSError as error:
            assert getattr(error, "code", 503) == 503, f"{expression}: {error.read()}"
            return []
