"""What `cmake --install` and `scripts/run cluster` give."""
import os
import pathlib
import re

from harness import BUILD, SOURCE, run


def test_it_honours_prefix_and_destdir(folder):
    run("cmake", "--install", BUILD, "--prefix", "/opt/e", env=os.environ | {"DESTDIR": str(folder)})
    assert [path.name for path in folder.iterdir()] == ["opt"]
    root = folder / "opt/e"
    assert "ExecStart=/opt/e/sbin/ecosd\n" in (root / "lib/systemd/system/ecosd.service").read_text()
    plugin = (root / "share/ecos/plugstack.conf").read_text().split()[-1]
    assert (folder / plugin[1:]).exists()

    for program in [*root.glob("bin/*"), *root.glob("sbin/*")]:
        (page,) = root.glob(f"share/man/man?/{program.name}.?")
        shown = run("man", "--warnings", "-l", page, env=os.environ | {"MANWIDTH": "200", "LC_ALL": "C"})
        assert shown.stderr == "" and "LICENCE" in shown.stdout
        assert all(flag in shown.stdout for flag in re.findall(r"--[a-z-]+", run(program, "--help").stdout))

    def complete(*words):
        script = f"source {root}/share/bash-completion/completions/ecosctl; complete -p ecosctl >/dev/null || exit"
        script += '; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ecos "$1" "${@: -1}" x; echo "${COMPREPLY[@]}"'
        return run("bash", "-c", script, "bash", *words).stdout.split()

    assert complete("ecosctl", "res") == ["resume", "restore"]
    assert complete("ecosctl", "report", "--si") == ["--since"]


def test_the_cluster_demo_runs_and_leaves_nothing(root, folder):
    output = run(SOURCE / "scripts/run", "cluster", input="", env=os.environ | {"TMPDIR": str(folder)}).stdout
    assert "ECOS slowed it by an estimated" in output and re.search(r"^\(idle\)", output, re.M)
    jobs = sum(map(float, re.findall(r"ecos: job \d+ used (\d+) J", output)))
    assert float(re.search(r"The dashboard has (\d+) J", output)[1]) >= jobs > 1000
    page = pathlib.Path(re.search(r"Report: file://(.*)", output)[1]).read_text()
    assert all(heading.endswith("(simulated)") for heading in re.findall("<h2>(.*?)</h2>", page)) and "<svg" in page
    memory_bound, compute_bound = output.split("== compute")
    assert float(re.search(r"([\d.]+)% of the energy saved", memory_bound)[1]) > 15
    assert "never capped: compute-bound" in compute_bound
    assert re.search(r"Dashboard: http://127.0.0.1:\d+/consoles/cluster.html", output)
    assert not list(folder.iterdir())
    assert str(folder) not in run("sh", "-c", "readlink /proc/[0-9]*/cwd", check=False).stdout
