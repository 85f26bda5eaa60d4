import json
import os

import psutil
import pytest

from fdidx import LocalServer


def test_a_reused_process_id_is_not_our_server(private_home, cli):
    server = LocalServer()
    server.folder.parent.mkdir()
    server.folder.with_suffix(".json").write_text(json.dumps({"pid": os.getpid(), "started": 0, "url": "x"}))
    assert "Not running" in cli("local", "status", status=3).stdout
    assert cli("local", "stop").stdout == "Not running.\n"


def test_the_server_listens_only_on_loopback_and_is_not_root(url):
    server = LocalServer(node="tests")
    if server.url() != url:
        pytest.skip("the tests' cluster is not the managed one")
    process = server.process()
    listening = {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1"} and process.uids().effective != 0
    assert server.start() == url
