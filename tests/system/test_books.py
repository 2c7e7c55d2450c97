"""Every job gets exactly its records, whatever happens to the daemon, its disks and its clock."""
import glob
import json
import random
import signal

import pytest
from cluster import read_records
from harness import BUILD, Daemon, wait_for
from slurm_calls import BATCH, EXTERN, Calls


class Site(Calls):
    """A node whose folders are small file systems of their own, and whose daemon's wall clock can be set."""

    def __init__(self, node, cleanup, **jobs):
        super().__init__(node, cleanup)
        self.shared = node.folder / "shared"
        for folder in [node.state_dir, self.shared]:
            folder.mkdir()
            node.run("mount", "-t", "tmpfs", "-o", "size=2m,mode=755", "none", folder)
        node.configure(jobs={"shared_records": str(self.shared)} | jobs, metrics={"refresh": "300ms"})
        self.set_clock("+0")
        self.start_daemon()

    def start_daemon(self):
        library = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0]
        faked = [f"LD_PRELOAD={library}", f"FAKETIME_TIMESTAMP_FILE={self.node.folder}/clock", "FAKETIME_NO_CACHE=1"]
        self.daemon = Daemon(self.node, ["env", *faked, "FAKETIME_DONT_FAKE_MONOTONIC=1"]).ready()

    def set_clock(self, offset):
        (self.node.folder / "clock.new").write_text(offset + "\n")
        (self.node.folder / "clock.new").rename(self.node.folder / "clock")

    def set_full(self, folder, full):
        self.node.run("sh", "-c", f"cat /dev/zero >>{folder}/fill" if full else f"rm -f {folder}/fill", check=False)

    def shared_records(self):
        return read_records(self.node.path(self.shared))

    def books(self):
        return json.loads((self.node.run_dir / "jobs").read_text())

    def as_user(self, uid, *command):
        if not (self.node.folder / "ecosctl").exists():
            self.node.run("cp", BUILD / "bin/ecosctl", self.node.folder)
        return self.node.run("setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", *command, check=False)

    def ecosctl_as(self, uid, *words):
        result = self.as_user(uid, self.node.folder / "ecosctl", *words, "--json", "--config", self.node.config)
        assert result.stderr == ""
        return json.loads(result.stdout)


class Story:
    """Random jobs on a site, and what their records must then be."""

    def __init__(self, site, seed):
        self.site = site
        self.random = random.Random(seed)
        self.up = True
        self.jobs = {}
        self.steps_of_start = {}

    def running(self):
        return [job for job, state in self.jobs.items() if not state["suspended"]]

    def free_cores(self):
        return sorted(set(range(4)) - {core for job in self.running() for core in self.jobs[job]["cores"]})

    def launch(self, job, step):
        state = self.jobs[job]
        own = state["cores"] if step in (BATCH, EXTERN) else self.random.sample(state["cores"], 1)
        lists = [",".join(map(str, cores)) for cores in (state["cores"], own)]
        self.site.start(job, step, *lists, facts={"restart": state["restart"], "uid": 1000 + job % 2})
        state["steps"].append(step)
        if step != EXTERN:
            self.steps_of_start[job, state["restart"]].append("batch" if step == BATCH else str(step))

    def start_job(self, job=None, restart=0):
        """As on a batch script's node, on another with PrologFlags=RunInJob, or on another with an epilog."""
        if free := self.free_cores():
            job = job or len(self.steps_of_start) + 1
            first = self.random.choice([BATCH, EXTERN, 0])
            cores = self.random.sample(free, self.random.randint(1, len(free)))
            self.jobs[job] = {"cores": cores, "restart": restart, "first": first, "steps": [], "suspended": False}
            self.steps_of_start[job, restart] = []
            if first != EXTERN:
                self.site.deliver("job_start", job)
            self.launch(job, first)

    def start_step(self, job):
        self.launch(job, len(self.steps_of_start[job, self.jobs[job]["restart"]]))

    def end_step(self, job):
        if inner := [step for step in self.jobs[job]["steps"] if step not in (BATCH, EXTERN)]:
            self.jobs[job]["steps"].remove(step := self.random.choice(inner))
            self.site.end(job, step)

    def end_job(self, job, killed=False):
        state = self.jobs.pop(job)
        self.random.shuffle(state["steps"])
        for step in state["steps"]:
            (self.site.kill if killed else self.site.end)(job, step)
        if state["first"] != EXTERN:
            self.site.deliver("job_end", job)
        if self.up:
            wait_for(lambda: job not in self.site.live())
        return state

    def kill_job(self, job):
        self.end_job(job, killed=self.up)

    def requeue(self, job):
        self.start_job(job, self.end_job(job)["restart"] + 1)

    def suspend(self, job):
        if self.up and self.jobs[job]["steps"]:
            self.site.signal_tasks(job, signal.SIGSTOP)
            wait_for(lambda: self.site.live()[job]["suspended"])
            self.jobs[job]["suspended"] = True

    def resume(self):
        for job, state in self.jobs.items():
            if state["suspended"] and set(state["cores"]) <= set(self.free_cores()):
                self.site.signal_tasks(job, signal.SIGCONT)
                state["suspended"] = False

    def stop_or_start_daemon(self):
        if self.up:
            self.site.daemon.stop(self.random.choice([signal.SIGKILL, signal.SIGTERM]))
        else:
            self.site.start_daemon()
        self.up = not self.up

    def fill_or_free_a_disk(self):
        self.site.set_full(self.random.choice([self.site.node.state_dir, self.site.shared]), self.random.random() < 0.5)

    def jump(self):
        self.site.set_clock(self.random.choice(["+0", "+0", "-40d", "+1100d", "+2200d"]))

    def go_on(self):
        of_site = [self.start_job] * 3 + [self.resume, self.stop_or_start_daemon, self.fill_or_free_a_disk, self.jump]
        of_job = [self.start_step] * 2 + [self.end_step, self.end_job, self.kill_job, self.requeue, self.suspend]
        event = self.random.choice(of_site + (of_job if self.running() else []))
        event(*([self.random.choice(self.running())] if event in of_job else []))
        self.site.node.watts(self.random.uniform(0, 0.06))


@pytest.mark.parametrize("seed", [1, 2])
def test_the_books_add_up_whatever_happens(boot, cleanup, seed):
    site = Site(boot(workload="bandwidth", cpus="1-2"), cleanup)
    site.daemon.stop()
    before, true_before = site.books(), site.node.truth()["energy_j"]
    site.start_daemon()
    story = Story(site, seed)
    for _ in range(130):
        story.go_on()
    for job in list(story.jobs):
        story.end_job(job)
    site.set_clock("+0")
    for folder in [site.node.state_dir, site.shared]:
        site.set_full(folder, False)
    if story.up:
        site.daemon.stop()
    site.start_daemon()
    wait_for(lambda: min(len(site.records()), len(site.shared_records())) >= len(story.steps_of_start) > 10)
    assert site.live() == {}
    site.daemon.stop()
    after, true_after = site.books(), site.node.truth()["energy_j"]

    for records in [site.records(), site.shared_records()]:
        assert sorted((each["job"], each["restart"]) for each in records) == sorted(story.steps_of_start)
        for record in records:
            steps = record["steps"] or []
            assert [step["step"] for step in steps] == story.steps_of_start[record["job"], record["restart"]]
            assert sum(step["energy_j"] or 0 for step in steps) <= (record["energy_j"] or 0) + 1e-3
    assert after["jobs"] == [] and not any(record["gaps"] for record in site.records())
    metered = sum((late["value"] - early["value"]) % 262143 for early, late in zip(before["marks"], after["marks"]))
    unallocated = sum(after["unallocated"].values()) - sum(before["unallocated"].values())
    charged = sum(record["energy_j"] for record in site.records())
    assert charged + unallocated == pytest.approx(metered, rel=1e-6) and min(charged, unallocated) > 100
    assert metered == pytest.approx(true_after - true_before, rel=0.1)
    billed = site.node.ecosctl("report", "--by", "account", "--json", "--records", site.shared)
    assert json.loads(billed.stdout)["rows"][0]["measured_kwh"] * 3.6e6 == pytest.approx(charged)
    whole = charged + sum(after["unallocated"].values())
    assert json.loads(billed.stdout)["total"]["measured_kwh"] * 3.6e6 == pytest.approx(whole, rel=1e-4)


def test_an_epilog_that_waited_for_the_daemon_adds_no_record(boot, cleanup):
    site = Site(boot(), cleanup)
    site.run(1)
    site.daemon.stop()
    site.deliver("allocation", 1, facts={"job": 1, "node": "n1"}, age=0, ended=True, cores="")
    site.deliver("job_end", 1)
    site.start_daemon()
    site.run(2)
    site.record(2)
    assert [record["job"] for record in site.records()] == [1, 2]


def test_records_that_no_disk_takes_are_told_of_and_kept(boot, cleanup):
    site = Site(boot(), cleanup)
    site.start(1, step=0, flags={"ecos": "off"})
    wait_for(site.node.path(site.node.state_dir / "jobs").exists)
    site.set_full(site.node.state_dir, True)
    site.end(1, step=0)
    site.deliver("job_end", 1)
    site.run(2)
    wait_for(lambda: len(site.shared_records()) == 2 and "job_records" in site.daemon.faults())
    site.daemon.stop()
    assert " records are not yet in state_dir" in site.daemon.log()
    site.set_full(site.node.state_dir, False)
    site.start_daemon()
    wait_for(lambda: len(site.records()) == 2)
    assert site.live() == {} and len(site.shared_records()) == 2


def test_a_reboot_ends_a_job_once(boot, cleanup):
    """The copy on the disk still has job 1, whose record was written before the disk filled."""
    site = Site(boot(), cleanup)
    for job in (1, 2):
        site.start(job, cores=str(job))
    saved = site.books() | {"boot_id": "an earlier one"}
    site.end(1)
    wait_for(lambda: site.records() and site.shared_records())
    site.daemon.stop(signal.SIGKILL)
    site.node.run("rm", "-r", site.node.run_dir)
    site.node.path(site.node.state_dir / "jobs").write_text(json.dumps(saved))
    site.start_daemon()
    wait_for(lambda: len(site.shared_records()) > 1 and len(site.records()) > 1)
    site.daemon.stop()
    for records in [site.records(), site.shared_records()]:
        assert [(each["job"], each["state"]) for each in records] == [(1, "ended"), (2, "lost")]


def test_a_clock_that_is_years_ahead_deletes_nothing(boot, cleanup):
    site = Site(boot(), cleanup, keep_months=6)
    for job, offset in enumerate(["-400d", "-90d", "+0", "+1100d", "+2200d"], 1):
        site.set_clock(offset)
        if job == 5:
            site.daemon.stop()
            site.start_daemon()
        site.run(job)
        wait_for(lambda: site.record(job) and job in [each["job"] for each in site.shared_records()])
    assert [each["job"] for each in site.records()] == [each["job"] for each in site.shared_records()] == [2, 3, 4, 5]


def test_a_job_that_ran_while_no_daemon_did_gets_its_part(boot, cleanup):
    site = Site(boot(), cleanup)
    site.daemon.stop()
    power = site.node.watts(0.5)
    site.start(1)
    site.node.watts(1)
    site.end(1)
    site.node.watts(0.5)
    site.start_daemon()
    record = site.record(1)
    assert record["energy_j"] == pytest.approx(power * (record["end"] - record["start"]), rel=0.05)
    assert record["coarse"] and not record["gaps"] and record["end"] - record["start"] > 1


def test_more_steps_than_a_record_lists_still_add_up(boot, cleanup):
    site = Site(boot(), cleanup)
    site.start(1)
    for step in range(300):
        site.deliver("step_start", 1, facts={"job": 1, "uid": 1000}, step=step, job_cores="0-3", step_cores="1")
        site.deliver("step_end", 1, step=step, exit_status=0)
    site.end(1)
    record = site.record(1)
    assert [(step["step"], step["count"]) for step in record["steps"][-2:]] == [("254", 1), ("later", 45)]
    assert sum(step["energy_j"] for step in record["steps"]) == pytest.approx(record["energy_j"], rel=1e-3)
    assert "45 later steps" in site.node.ecosctl("report", 1).stdout


def test_a_user_is_not_shown_the_true_energy_of_short_steps(boot, cleanup):
    node = boot()
    calls = Calls(node, cleanup)
    calls.daemon = node.ecosd(mode="observe", metrics={"refresh": "1h"})
    calls.start(1)
    for step, workload in enumerate(["compute", "bandwidth"]):
        calls.start(1, step)
        node.work(workload, 0.5)
        calls.end(1, step)
    shown, exact = calls.end(1), calls.record(1)
    assert shown["energy_j"] == exact["energy_j"]

    def ratio(record):
        first, second = (step["energy_j"] / step["elapsed_s"] for step in record["steps"][1:])
        return first / second

    assert abs(ratio(shown) / ratio(exact) - 1) > 0.02
    assert sum(step["energy_j"] for step in shown["steps"]) == pytest.approx(shown["energy_j"], rel=0.02)


def test_a_node_that_turns_private_later_hides_no_job_from_its_user(boot, cleanup):
    """The first node that turns private closes the files of all."""
    site = Site(boot(), cleanup)
    site.run(1, facts={"uid": 1001})
    wait_for(site.shared_records)
    site.node.run("sh", "-c", f"mkdir -m 1733 {site.shared}/users; chmod 600 {site.shared}/*.jsonl")
    site.run(2, facts={"uid": 1001})
    wait_for(lambda: len(site.shared_records()) == 2)
    site.daemon.stop()
    site.node.configure(jobs={"shared_records": str(site.shared), "private": True})
    site.start_daemon()
    wait_for(lambda: len(read_records(site.node.path(site.shared / "users/1001"))) == 2)


def test_with_private_jobs_a_user_sees_only_their_own(boot, cleanup):
    site = Site(boot(), cleanup)
    for job in (1, 2):
        site.run(job, facts={"uid": 1000 + job, "name": f"secret{1000 + job}"})
    wait_for(lambda: len(site.shared_records()) == 2)
    site.daemon.stop()
    site.node.configure(jobs={"shared_records": str(site.shared), "private": True})
    site.start_daemon()
    for job, uid in [(3, 1001), (4, 1002), (5, 1001), (6, 1002)]:
        site.start(job, cores=str(job % 4), facts={"uid": uid, "name": f"secret{uid}"})
    for job in (3, 4):
        site.end(job)
    wait_for(lambda: len(read_records(site.node.path(site.shared / "users/1002"))) == 2)

    assert [row["job"] for row in site.ecosctl_as(1001, "report")["rows"]] == ["1", "3"]
    assert [row["job"] for row in site.ecosctl_as(0, "report")["rows"]] == ["1", "2", "3", "4"]
    assert site.ecosctl_as(1003, "report")["rows"] == []
    assert [work["job"] for work in site.ecosctl_as(1001, "status")["work"] if work["job"]] == [5]
    files = site.node.run("find", site.shared, site.node.run_dir, site.node.state_dir, "-type", "f").stdout.split()
    readable = site.as_user(1001, "cat", *files).stdout
    assert "secret1001" in readable and "secret1002" not in readable

    # A user who takes another's folder spoils only that user's copy.
    site.as_user(1001, "mkdir", "-m", "777", site.shared / "users/1003")
    site.run(7, cores="0", facts={"uid": 1003})
    wait_for(lambda: 7 in [each["job"] for each in site.shared_records()] and site.daemon.faults())
    site.daemon.wait_ticks(20)
    assert "private_records" in site.daemon.faults(), "also after the record of idle time that follows a job"
    assert list(site.node.path(site.shared / "users/1003").iterdir()) == []
