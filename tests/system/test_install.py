"""What `cmake --install` and the demonstrations give."""
import json
import os
import pathlib
import re
import subprocess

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


def test_the_installed_demo_needs_one_command_and_leaves_nothing(root, folder):
    run("cmake", "--install", BUILD, "--prefix", folder / "opt")
    (folder / "tmp").mkdir()
    command = [folder / "opt/bin/ecos-sim", "demo", "--json", "--seconds", 6]
    environment = {"PATH": "/usr/bin:/bin", "TMPDIR": str(folder / "tmp")}
    shown = run(*command, env=environment, cwd="/")
    assert "The real ecosd" in shown.stderr and json.loads(shown.stdout)["saving"] > 0.05
    with subprocess.Popen(command[:2], env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as interrupted:
        interrupted.stdout.readline()
        interrupted.terminate()
        assert b"ecosd: stopped" in interrupted.communicate(timeout=60)[1] and interrupted.returncode == 1
    (folder / "opt/sbin/ecosd").unlink()
    shown = run(*command, env=environment, cwd="/")
    assert "ecosd is not installed" in shown.stderr and json.loads(shown.stdout)["saving"] > 0.05
    assert not list((folder / "tmp").iterdir())


def test_a_part_without_its_library_is_left_out_unless_it_was_asked_for(folder):
    # CMake then finds no header of a library that has no description of its own.
    folders = ";".join(["/usr/include", *run("mpicc", "--showme:incdirs").stdout.split()])
    hidden = [f"-DCMAKE_IGNORE_PATH={folders}", "-DECOS_TESTS=OFF", "-DCPUPOWER_INCLUDE_DIR=/usr/include"]
    hidden += ["-DPROMETHEUS_CPP_CORE_INCLUDE_DIR=/usr/include", "-DDATE_INCLUDE_DIR=/usr/include"]
    hidden += ["-DCSV_INCLUDE_DIR=/usr/include", "-DSQLITECPP_INCLUDE_DIR=/usr/include"]
    hidden += ["-DMPI_SKIP_COMPILER_WRAPPER=ON"]
    configure = ["cmake", "-S", SOURCE, "-B", folder, "-GNinja", *hidden, "-DZLIB_INCLUDE_DIR=/usr/include"]
    needs = re.findall(r"Leaving out .*: it needs (\w+)", run(*configure).stdout)
    assert {"LIKWID", "Slurm", "XGBoost", "MPI"} <= set(needs)
    targets = run("ninja", "-C", folder, "-t", "targets", "all").stdout
    assert "bin/ecosd:" in targets and "bin/ecos-broker:" in targets and "bin/ecos-likwid:" not in targets
    refused = run(*configure, "-DECOS_WITH_XGBOOST=ON", check=False)
    assert refused.returncode != 0 and "-DECOS_WITH_XGBOOST=OFF" in refused.stderr


def test_the_daemon_and_the_plugin_link_little():
    def needed(path):
        return set(re.findall(r"NEEDED +lib([\w+-]+)", run("objdump", "-p", BUILD / path).stdout))

    runtime = {"c", "m", "stdc++", "gcc_s"}
    assert needed("lib/spank_ecos.so") <= {"c", "m"}
    assert needed("bin/ecosd") - runtime == {"cpupower", "fmt", "hwloc", "prometheus-cpp-core", "systemd", "yaml-cpp"}


def test_all_packagings_agree_with_the_build():
    version = run("ecosd", "--version").stdout.split()[1]
    spec = (SOURCE / "packaging/rpm/ecos.spec").read_text()
    assert f"\nVersion: {version}\n" in spec and f"ecos ({version}) " in (SOURCE / "debian/changelog").read_text()
    switches = set(re.findall(r"ecos_part\(ECOS_WITH_(\w+)", (SOURCE / "cmake/parts.cmake").read_text()))
    assert set(re.findall(r"(?:%\{part |-DECOS_WITH_)([A-Z]+)", spec)) == switches
    recipe = (SOURCE / "packaging/spack/spack_repo/ecos/packages/ecos/package.py").read_text()
    for names in [re.search(r"PARTS = \[(.*)\]", recipe)[1], " ".join(re.findall(r"variant\((\S+),", recipe))]:
        assert set(re.findall(r"\w+", names.upper())) == switches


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
