"""The plugin builds against the headers of a newer Slurm than the one that is installed."""
import fcntl
import json
import re
import shlex

import pytest
from harness import BUILD, SOURCE, run

HOME = BUILD / "slurm-trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def fetch_headers():
    """Unpacks Debian trixie's libslurm-dev from this machine's mirror, once for each build folder."""
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (HOME / "package").exists():
            mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").stdout.split()
            if not mirrors:
                pytest.skip("apt knows no Debian mirror")
            for name in ["lists/partial", "cache", "empty"]:
                (HOME / name).mkdir(parents=True, exist_ok=True)
            (HOME / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirrors[0]} trixie main\n")
            private = {
                "Dir::Etc::SourceList": HOME / "sources.list",
                "Dir::Etc::SourceParts": HOME / "empty",
                "Dir::State::Lists": HOME / "lists",
                "Dir::State::Status": "/dev/null",
                "Dir::Cache": HOME / "cache",
            }
            apt = ["apt-get", *(f"-o{key}={value}" for key, value in private.items())]
            run(*apt, "update", "--error-on=any")
            run(*apt, "download", "libslurm-dev", cwd=HOME)
            for package in HOME.glob("*.deb"):
                run("dpkg-deb", "-x", package, HOME / "unpacking")
                package.unlink()
            (HOME / "unpacking").rename(HOME / "package")
    return HOME / "package/usr/include"


def plugin_compiler():
    """The compiler and the flags that CMake uses for the plugin."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = next(shlex.split(each["command"]) for each in commands if "spank_ecos.dir" in each["command"])
    return words[: words.index("-o")]


def test_the_plugin_builds_against_slurm_24_11(folder):
    headers = fetch_headers()
    (folder / "all.cpp").write_text(
        "".join(f'#include "{path}"\n' for path in sorted(SOURCE.glob("plugin-slurm/*.cpp")))
    )
    compiler = plugin_compiler()
    plugin = folder / "spank_ecos.so"
    run(
        *compiler,
        # -I is searched before the installed headers, and does not hide warnings.
        f"-I{headers}",
        "-O0",
        "-shared",
        f"-Wl,--version-script={SOURCE}/plugin-slurm/exports.map",
        folder / "all.cpp",
        BUILD / "lib/libecos_protocol.a",
        BUILD / "lib/libecos_base.a",
        "-lfmt",
        "-o",
        plugin,
    )

    symbols = run("nm", "-D", "--defined-only", plugin).stdout
    assert " T slurm_spank_init\n" in symbols
    address = int(re.search(r"^(\w+) R plugin_version$", symbols, re.M)[1], 16)
    dump = run(
        "objdump", "-s", f"--start-address={address}", f"--stop-address={address + 4}", "-j.rodata", plugin
    ).stdout
    _, minor, major, _ = bytes.fromhex(dump.splitlines()[-1].split()[1])
    assert (major, minor) == (24, 11)
