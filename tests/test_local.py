import json
import os
import select
import shutil
import socket
import stat
import time
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import requests

from fdidx import FdidxError, Index, LocalServer
from tests.corpus import documents, put, stored

VECTORS = np.random.default_rng(0).normal(size=(1100, 8)).tolist()


@pytest.fixture
def server(url, tests_node):
    if tests_node.url() != url:
        pytest.skip("the tests' cluster is not the managed one")
    return tests_node


def test_a_reused_process_id_is_not_our_server(private_home, cli):
    server = LocalServer()
    server.folder.parent.mkdir()
    server.folder.with_suffix(".json").write_text(json.dumps({"pid": os.getpid(), "started": 0, "url": "x"}))
    assert "Not running" in cli("local", "status", status=3).stdout
    assert cli("local", "stop").stdout == "Not running.\n"


def test_the_server_listens_only_on_loopback_and_is_not_root(server, url):
    process = server.process()
    listening = {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1"} and process.uids().effective != 0
    assert server.start() == url


def test_only_the_owner_of_the_password_gets_in(server, sample):
    address, foreign = sample.cluster.url, {"origin": "http://example.org", "content-type": "text/plain"}
    replies = [
        requests.get(address),
        requests.get(f"{address}/{sample.name}/_search"),
        requests.post(f"{address}/{sample.name}/_delete_by_query?q=*", headers=foreign),
        *(requests.get(address, auth=(user, user)) for user in ("admin", "readall", "kibanaserver", "fdidx")),
    ]
    assert {reply.status_code for reply in replies} == {401}
    password, process = urlsplit(server.url()).password, server.process()
    files = [path for path in server.folder.parent.iterdir() if path.is_file()]
    files += [*server.folder.glob("*.log"), *server.folder.glob("logs/*"), *server.folder.glob("config/**/*.yml")]
    (holder,) = (path for path in files if password.encode() in path.read_bytes())
    assert [stat.S_IMODE(path.stat().st_mode) for path in (holder, server.folder)] == [0o600, 0o700]
    assert password not in " ".join(process.cmdline())


def test_only_start_prints_the_password(server, cli, monkeypatch):
    monkeypatch.delenv("FDIDX_URL", raising=False)
    for module in ("fdidx.local.server", "fdidx.index"):
        monkeypatch.setattr(f"{module}.LocalServer", lambda *_: server)
    url = cli("local", "start").stdout.splitlines()[-1]
    assert requests.get(url).ok and Index("x").cluster.url == url
    shown = cli("local", "status").output + cli("--debug", "status", "--index", "absent", status=1).output
    assert urlsplit(url).netloc.partition("@")[2] in shown and urlsplit(url).password not in shown


@pytest.mark.parametrize(("content", "message"), [(None, "Cannot get"), (b"PK", "SHA-256")])
def test_it_does_not_start_without_the_right_plugin(private_home, tmp_path, monkeypatch, content, message):
    monkeypatch.setenv("FDIDX_SECURITY_ZIP", str(tmp_path / "plugin.zip"))
    if content:
        (tmp_path / "plugin.zip").write_bytes(content)
    with pytest.raises(FdidxError, match=f"{message}.*FDIDX_SECURITY_ZIP"):
        LocalServer().start()
    assert not LocalServer().process()


def test_an_unlocked_server_is_locked_with_its_data_and_a_dead_ones_port_gets_nothing(server):
    def configured(**settings):
        return LocalServer(node="upgraded", settings={"http.port": port} | settings)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server, unlocked = configured(), configured(**{"plugins.security.disabled": True})
    try:
        shutil.rmtree(server.folder, ignore_errors=True)
        index = Index("kept", unlocked.start())
        index.ingest(documents(12))
        before, state = stored(index), server.folder.with_suffix(".json")
        state.write_text(
            json.dumps({key: value for key, value in json.loads(state.read_text()).items() if key != "lock"})
        )
        assert requests.get(index.cluster.url).ok and server.url() is None
        cluster = server.cluster()
        assert requests.get(index.cluster.url).status_code == 401 and stored(index) == before
        server.stop()
        with socket.create_server(("127.0.0.1", port)) as impostor:
            with pytest.raises(FdidxError, match="local server has stopped"):
                cluster.send_once("GET", "/")
            assert not select.select([impostor], [], [], 0)[0]
    finally:
        server.stop()


def fill_with_vectors(index, vectors):
    """Through a flush and a merge, each of which would build a graph."""
    for _ in range(2):
        put(index, {str(number): {"v": each} for number, each in enumerate(vectors)})
    index.cluster.send("POST", f"/{index.name}/_forcemerge", max_num_segments=1)


@pytest.mark.parametrize("field", [{}, {"mode": "on_disk"}])
def test_a_faiss_index_works_under_its_owners_template(server, index, field):
    mappings = {"properties": {"v": {"type": "knn_vector", "dimension": 8} | field}}
    settings = {"index.knn": True, "index.knn.advanced.approximate_threshold": 0}
    template = {"index_patterns": [index.name], "template": {"settings": settings, "mappings": mappings}}
    index.cluster.send("PUT", f"/_index_template/{index.name}", template)
    fill_with_vectors(index, VECTORS[:50])
    index.cluster.send("DELETE", f"/_index_template/{index.name}")
    found = index.cluster.search(index.name, {"query": {"knn": {"v": {"vector": VECTORS[7], "k": 3}}}})
    assert found["hits"]["hits"][0]["_id"] == "7"


def test_training_a_faiss_model_fails_and_spares_the_server(server, index):
    mappings = {"properties": {"v": {"type": "knn_vector", "dimension": 8}}}
    index.cluster.send("PUT", f"/{index.name}", {"mappings": mappings})
    fill_with_vectors(index, VECTORS)
    model, method = f"/_plugins/_knn/models/{index.name}", {"name": "ivf", "engine": "faiss"}
    training = {"training_index": index.name, "training_field": "v", "dimension": 8, "method": method}
    index.cluster.send("POST", f"{model}/_train", training)
    while (state := index.cluster.send("GET", model)["state"]) == "training":
        time.sleep(0.1)
    assert state == "failed"
