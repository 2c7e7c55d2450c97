import contextlib
import os
import pathlib
import shutil
import sys
import tempfile

import pytest

sys.path.insert(0, str(pathlib.Path(__file__).parent))
pytest.register_assert_rewrite("harness", "cluster", "slurm_calls")
import cluster  # noqa: E402
import harness  # noqa: E402


@pytest.fixture
def folder():
    """A scratch folder with a short path, as sockets need, that other users can enter."""
    path = pathlib.Path(tempfile.mkdtemp(prefix="ecos-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def cleanup(folder):
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture
def boot(root, folder, cleanup):
    """Starts emulated nodes, and ends them with all that was started in them."""

    def start(*arguments, **options):
        node = harness.Node(pathlib.Path(tempfile.mkdtemp(dir=folder, prefix="n")), *arguments, **options)
        cleanup.callback(node.close)
        return node

    return start


@pytest.fixture
def slurm(root, folder, cleanup):
    """Starts private Slurm clusters."""

    def start(name="alpha", **options):
        started = cluster.Cluster(folder / name, **options)
        cleanup.callback(started.close)
        return started

    start.newer = False
    return start


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest that a test was skipped."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and "skipped" in stats and "passed" not in stats:
        session.exitstatus = 77
