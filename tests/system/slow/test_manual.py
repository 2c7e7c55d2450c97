"""Runs each command of the manual's console blocks on one site, in a reader's order, and compares the output."""
import dataclasses
import datetime
import json
import re
import time

from cluster import read_records
from harness import BUILD, SOURCE, run
from packages import debs
from roots import unpacked
from small_site import NODE, USER, Site

PAGES = ["operators/start", "users/start", "broker/start", "operators/recipes", "contributors/start"]
COMMAND = re.compile(r"^([#$]) (.*<<'?END'?\n(?:.*\n)*?END|.*)\n((?:(?![#$] ).*\n)*)", re.M)
# A daemon takes a moment to reload, and a record to arrive.
REPEATABLE = re.compile(r"ecosctl (status|check|report|explain)|wc -l")
SOLVER = "#!/bin/sh\nexec ecos-sim work ranks --seconds 10 >/dev/null\n"


@dataclasses.dataclass
class Example:
    section: str
    prompt: str
    command: str
    shown: str


def examples(page):
    for section in re.split(r"^## ", (SOURCE / f"docs/{page}.md").read_text(), flags=re.M):
        for block in re.findall(r"^```console\n(.*?)^```", section, re.M | re.S):
            yield from (Example(section.splitlines()[0], *parts) for parts in COMMAND.findall(block))


def shape(text):
    """Without what differs from run to run: numbers with their units, ids and alignment."""
    text = re.sub(r"-?\b[a-f]*\d[\w.:-]*( (ms|s|min|h|[kM]?J|[mk]?Wh?|[MG]Hz|k?g)\b)?", "0", text)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def fits(shown, output):
    pattern = "".join("(.*\n)*" if line == "..." else re.escape(line + "\n") for line in shape(shown))
    return not shown or re.fullmatch(pattern, "".join(line + "\n" for line in shape(output)))


class Reader:
    def __init__(self, site):
        self.site = site
        self.last_job = None
        self.transcript = []
        self.mismatches = []

    def type(self, example):
        command = re.sub(r"node\[[\d-]+\]", NODE, example.command)
        command = re.sub(r"explain \d+", f"explain {self.last_job}", command)
        deadline = time.monotonic() + 15
        while True:
            result = self.site.shell(command, "root" if example.prompt == "#" else USER, check=False)
            right = result.returncode == ("# exits 1" in command) and fits(example.shown, result.stdout)
            if right or not REPEATABLE.search(command) or time.monotonic() > deadline:
                break
        self.transcript.append(f"{example.prompt} {example.command}\n{result.stdout}")
        (BUILD / "manual.txt").write_text("".join(self.transcript))
        if not right:
            self.mismatches.append(f"exit status {result.returncode}: {self.transcript[-1]}")
        self.note_job(result.stdout)

    def note_job(self, output):
        if job := re.search(r"ecos: job (\d+) used", output):
            self.last_job = job[1]

    def run_a_job(self):
        self.note_job(self.site.shell("srun --exclusive ./solver", USER).stdout)

    def let_the_world_move(self, example, first):
        """What happens between a recipe's commands."""
        site = self.site
        if example.section == "Pilot on ten nodes" and "ecosctl report" in example.command:
            site.write(f"home/{USER}/steady", "#!/bin/sh\nexec ecos-sim work bandwidth --seconds 75\n", 0o755)
            site.shell("srun --exclusive ./steady", USER)
        if example.section == "Diskless nodes" and first:
            site.shell("mkdir -p /srv/image/etc/ecos; dpkg-deb -x ecos_*.deb /srv/image")
        if example.section == "Upgrade Slurm" and first:
            run("cp", "-a", unpacked("trixie", "libslurm-dev"), site.root / "opt/other")
            site.shell("ecosctl rebuild-plugin --slurm /opt/other --output /usr/lib/*/slurm-wlm")
        if example.section.startswith("Answer"):
            site.shell("sed -i /control_group/d /etc/ecos/ecosd.yaml; systemctl restart ecosd")
            self.run_a_job()
        if example.section == "The monthly report" and first:
            record = read_records(site.root / "shared/ecos")[-1]
            earlier = (datetime.datetime.now(datetime.timezone.utc).day + 10) * 86400
            record |= {key: record[key] - earlier for key in ["start", "end"]} | {"job": 1, "account": "physics"}
            site.write("shared/ecos/earlier.jsonl", json.dumps(record) + "\n")


def test_the_examples_work_as_shown(boot, folder, cleanup):
    written = {page for page in SOURCE.glob("docs/**/*.md") if "```console" in page.read_text()}
    assert written == {SOURCE / f"docs/{page}.md" for page in PAGES}
    site = Site(boot, folder, cleanup)
    site.bring(debs())
    site.write(f"home/{USER}/solver", SOLVER, 0o755)
    reader, section = Reader(site), None
    for page in PAGES:
        for example in examples(page):
            reader.let_the_world_move(example, example.section != section)
            reader.type(example)
            section = example.section
        site.shell("apt-get install -qy ./ecos-tools_*.deb ./ecos-broker_*.deb")
    assert not reader.mismatches, "\n".join(reader.mismatches)
    assert list(site.root.glob("root/energy-*.html")) and list(site.root.glob("srv/image/etc/systemd/system/*/ecosd*"))

    # A diskless node's reboot.
    site.shell("systemctl stop ecosd; rm -r /var/lib/ecos /run/ecos; systemctl start ecosd")
    assert "ECOS slowed it" in site.shell(f"ecosctl explain {reader.last_job}").stdout
