import json
import os
import subprocess
import uuid
from contextlib import suppress

import pytest
from click.testing import CliRunner
from hypothesis import settings

from fdidx import FdidxError, Index, LocalServer, Report, score
from fdidx.cli.main import main
from fdidx.cluster.client import Cluster
from fdidx.embed import DEFAULT_MODEL, NamedModel
from fdidx.home import home
from tests.corpus import SAMPLE, url_of
from tests.standins.llm import Llm

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
os.environ["FDIDX_VERSIONS"] = "internal"  # The docs' examples and test_versions.py do without it.
# A test's server does not run for long enough to repay Java's optimising compiler, which would take half its CPU time.
os.environ.setdefault("FDIDX_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch -XX:-UseG1GC -XX:+UseSerialGC")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.register_profile("fuzz", deadline=None, max_examples=5000, database=None)
settings.load_profile("seeded")


def docker_runs():
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(["docker", "info"], capture_output=True, timeout=20).returncode == 0
    return False


@pytest.fixture(scope="session")
def tests_node(worker_id):
    """A managed node with data of its own, for each worker."""
    return LocalServer(node=f"tests-{worker_id}", settings={"path.repo": "${path.data}-snapshots"})


@pytest.fixture(scope="session")
def url(tests_node):
    """A real OpenSearch: FDIDX_TEST_URL, else a container, else that node."""
    if given := os.environ.get("FDIDX_TEST_URL"):
        yield given
    elif docker_runs():
        from testcontainers.community.opensearch import OpenSearchContainer

        with OpenSearchContainer(f"opensearchproject/opensearch:{tests_node.version}") as container:
            config = container.get_config()
            yield f"http://{config['host']}:{config['port']}"
    else:
        yield tests_node.start()
        tests_node.stop()


@pytest.fixture(scope="session")
def cluster(url):
    return Cluster.at(url)


def forget(cluster, prefix):
    """Delete indexes and their scripts. Each change writes all the scripts again, so they must not pile up."""
    cluster.send("DELETE", f"/{prefix}*")
    state = cluster.send("GET", "/_cluster/state/metadata", filter_path=f"metadata.stored_scripts.*{prefix}*.lang")
    for script in state.get("metadata", {}).get("stored_scripts", {}):
        cluster.send("DELETE", f"/_scripts/{script}")


@pytest.fixture(scope="session")
def new_index(url, cluster):
    prefix = f"test-{uuid.uuid4().hex[:6]}"
    yield lambda: Index(f"{prefix}-{uuid.uuid4().hex[:6]}", url)
    forget(cluster, prefix)


@pytest.fixture
def index(new_index):
    index = new_index()
    yield index
    with suppress(FdidxError):
        forget(index.cluster, index.name)


@pytest.fixture(scope="session")
def sample(new_index):
    """The demo's documents under the real embedder. Tests only read it."""
    index = new_index()
    assert index.ingest(SAMPLE).written == 60
    return index


@pytest.fixture
def private_home(tmp_path, monkeypatch):
    """An empty claim cache, with the downloaded model still at hand."""
    NamedModel(DEFAULT_MODEL).embed(["downloaded"])
    (tmp_path / "home").mkdir()
    (tmp_path / "home/models").symlink_to(home() / "models")
    monkeypatch.setenv("FDIDX_HOME", str(tmp_path / "home"))


@pytest.fixture
def llm(private_home, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "secret-key")
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    with Llm() as server:
        yield server


@pytest.fixture
def read(tmp_path):
    """Save each content as a file, and give the documents and the report."""

    def read(*contents, name="file", **options):
        paths = [tmp_path / f"{number}{name}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        report = Report()
        return list(score(paths, report=report, **options)), report

    return read


@pytest.fixture
def cli():
    def run(*arguments, index=None, status=0, **invoke):
        where = ["--index", index.name, "--url", url_of(index)] if index else []
        result = CliRunner().invoke(main, [*map(str, arguments), *where], catch_exceptions=False, **invoke)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments or "--dsl" in arguments else result

    return run
