"""ECOS builds and works with the oldest tools and libraries that it names, and with the newest."""
import os
import pathlib
import re
import shutil

import pytest
from harness import BUILD, SOURCE, run
from newer_root import sid
from roots import inside, locked, once, unpacked

# The sysroot has the C library and the kernel headers of RHEL 8. The two sets need different releases of libcurl.
OLD_TOOLS = "cmake=3.20 gxx_impl_linux-64=11 sysroot_linux-64=2.28"
OLD_LIBRARIES = "sqlite=3.26 libcurl=7.61 fmt=8.1 yaml-cpp=0.6.3 pugixml=1.11 libhwloc=2.4 gtest rapidcheck"
OWN_HEADERS = """CLI nlohmann tl date slurm prometheus cpufreq.h *likwid* bstrlib.h microhttpd.h nlopt.h xgboost
                 perfmon SQLiteCpp csv.h muParser*"""
QUICK = ["-GNinja", "-DCMAKE_BUILD_TYPE=None", "-DECOS_WERROR=ON", "-DECOS_BENCHMARKS=OFF"]
# They take minutes without optimisation, and use no library.
LONG_UNITS = "Comparison.*:*Budget*:*Survey*:*Uncore*:*Rank*:*Disturb*:*PowerLimit*"
WITH_OLD_LIBRARIES = [
    "test_slurm.py::test_srun_sbatch_and_salloc_give_one_summary",
    "test_report.py::test_projects_in_money_and_carbon",
    "test_broker_rank.py::test_importing_twice_changes_nothing_and_history_gives_the_wait",
    "test_broker_sites.py::test_prometheus_gives_the_power_of_busy_nodes",
]


def from_conda_forge(name, packages):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba, for old tools and libraries from conda-forge")
    create = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", *packages.split()]
    return once(name, lambda home: run(*create, "-p", home / "prefix", timeout=900), packages) / "prefix"


def link_own_headers(folder):
    """Those of the libraries that this machine provides, without its C library's."""
    for pattern in OWN_HEADERS.split():
        for path in pathlib.Path("/usr/include").glob(pattern):
            (folder / path.name).symlink_to(path)


def compile_missing_variable(folder):
    run("gcc", "-c", "-xc", "-", "-o", folder / "variable.o", input="char __libc_single_threaded;")


def system_tests(build, *names):
    """Those of the quick suite, on another build."""
    command = ["pytest-3", "-q", "-p", "no:cacheprovider", *names]
    run(*command, cwd=SOURCE / "tests/system", env=os.environ | {"ECOS_BUILD": str(build)}, timeout=1500)


def test_with_the_oldest_tools_and_libraries(root):
    tools, libraries = from_conda_forge("old-tools", OLD_TOOLS), from_conda_forge("old-libraries", OLD_LIBRARIES)
    # 247 is the oldest that can be had.
    systemd = unpacked("bullseye", "libsystemd-dev", "libsystemd0")
    headers = f"-isystem {systemd}/include -isystem {once('old-headers', link_own_headers, OWN_HEADERS)}"
    search = f"{libraries}/lib:{tools}/lib"
    # Debian's SQLiteCpp is static, and reads a variable that came with glibc 2.32.
    glibc = once("old-glibc", compile_missing_variable) / "variable.o"
    flags = [
        f"-DCMAKE_C_COMPILER={tools}/bin/x86_64-conda-linux-gnu-gcc",
        f"-DCMAKE_CXX_COMPILER={tools}/bin/x86_64-conda-linux-gnu-g++",
        f"-DCMAKE_C_FLAGS={headers}",
        f"-DCMAKE_CXX_FLAGS={headers}",
        # This machine's libraries were built for its newer C library.
        f"-DCMAKE_EXE_LINKER_FLAGS={glibc} -Wl,--allow-shlib-undefined,-rpath,{search}",
        f"-DCMAKE_PREFIX_PATH={libraries}",
        "-DCMAKE_LIBRARY_ARCHITECTURE=x86_64-linux-gnu",
        f"-Dpkgcfg_lib_systemd_systemd={next(systemd.glob('lib/*/libsystemd.so.0'))}",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=16",
        "-DECOS_WITH_MPI=OFF",
    ]
    with locked("old-build") as build:
        log = run(tools / "bin/cmake", "-S", SOURCE, "-B", build, *QUICK, *flags).stdout
        assert re.findall("Leaving out (.*?):", log) == ["the emulated node of ecos-sim"]
        run(tools / "bin/cmake", "--build", build, "--parallel", os.cpu_count(), "--", "-k0", timeout=3000)
        linked = run("ldd", build / "bin/ecos-broker").stdout
        assert all(f"{libraries}/lib/lib{name}" in linked for name in ["sqlite3", "curl", "fmt", "yaml-cpp", "pugixml"])
        versions = re.findall(r"@LIBSYSTEMD_(\d+)", run("nm", "-D", build / "bin/ecosd").stdout)
        assert max(map(int, versions)) <= 239
        run(build / "bin/unit-tests", f"--gtest_filter=-{LONG_UNITS}", timeout=900)

        # These programs run on today's emulated node.
        mixed = build / "mixed"
        shutil.rmtree(mixed, ignore_errors=True)
        for name in ["bin", "lib"]:
            shutil.copytree(build / name, mixed / name, ignore=shutil.ignore_patterns("*.a", "unit-tests"))
        shutil.copy(BUILD / "bin/ecos-sim", mixed / "bin")
        system_tests(mixed, *WITH_OLD_LIBRARIES)


def test_on_debian_sid_with_each_file_on_its_own(root):
    with locked("sid-build") as build:
        script = f"""
            cmake -S {SOURCE} -B {build} {" ".join(QUICK)} -DECOS_WITH_MPI=OFF -DECOS_TESTS=ON | tee {build}/log
            cmake --build {build} --parallel $(nproc) -- -k 0
            {build}/bin/unit-tests --gtest_filter='-{LONG_UNITS}'
            cd {SOURCE}/tests/system
            ECOS_BUILD={build} python3 -B -m pytest -q -p no:cacheprovider test_install.py -k prefix
            {build}/bin/ecos-sim run --json
        """
        assert '"saving"' in inside(sid(), script, shared=[SOURCE, BUILD]).stdout
        assert "Leaving out" not in (build / "log").read_text()
