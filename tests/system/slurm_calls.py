"""Makes the plugin's calls to a daemon without a Slurm, so that a test decides their order and what goes wrong."""
import json
import os
import signal
import time

from cluster import read_records
from harness import children, wait_for

BATCH, EXTERN = 0xFFFFFFFB, 0xFFFFFFFC


class Calls:
    def __init__(self, node, cleanup):
        self.node = node
        self.daemon = None
        self.stepds = {}
        cleanup.callback(lambda: [self.kill(*key) for key in list(self.stepds)])

    def deliver(self, kind, job, **body):
        """Leaves the request for the next daemon if this one is away."""
        sent = time.monotonic_ns()
        body |= {"job": job, "sent": sent / 1e9}
        try:
            return self.daemon.call(kind, **body)["body"]
        except OSError:
            (self.node.run_dir / "pending").mkdir(exist_ok=True)
            request = json.dumps({"version": 1, "type": kind, "body": body})
            (self.node.run_dir / f"pending/{sent:020}.{job}.{kind}").write_text(request)

    def start(self, job, step=BATCH, cores="0-3", step_cores=None, facts=(), **more):
        """From a process of its own, which then has a task as slurmstepd does."""
        facts = {"job": job, "uid": 1000, "user": "u", "cluster": "c", "name": "app", "node": "n1"} | dict(facts)
        request = {"facts": facts, "step": step, "whole_job": step == BATCH, "passive": step == EXTERN}
        request |= {"job_cores": cores, "step_cores": step_cores or cores} | more
        if (pid := os.fork()) == 0:
            try:
                self.deliver("step_start", job, pid=os.getpid(), **request)
                os.execvp("sh", ["sh", "-c", "sleep 999; :"])
            finally:
                os._exit(1)
        self.stepds[job, step] = pid
        wait_for(lambda: children(pid))

    def end(self, job, step=BATCH):
        reply = self.deliver("step_end", job, step=step, exit_status=0)
        self.kill(job, step)
        return reply and reply["record"]

    def run(self, job, **options):
        self.start(job, **options)
        return self.end(job)

    def kill(self, job, step):
        pid = self.stepds.pop((job, step))
        for each in [pid, *children(pid)]:
            os.kill(each, signal.SIGKILL)
        os.waitpid(pid, 0)

    def signal_tasks(self, job, number):
        for (owner, _), pid in self.stepds.items():
            for task in children(pid) if owner == job else []:
                os.kill(task, number)

    def live(self):
        return {work["job"]: work for work in self.daemon.status()["work"] if work["job"]}

    def records(self):
        return read_records(self.node.path(self.node.state_dir / "records"))

    def record(self, job):
        (record,) = wait_for(lambda: [each for each in self.records() if each["job"] == job])
        return record
