"""A throwaway cluster of three managed nodes on loopback."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from fdidx import LocalServer
from fdidx.cluster.client import Cluster


@contextmanager
def three_nodes():
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
    names = [f"trio-{number}" for number in range(3)]
    shared = {
        "cluster.name": "fdidx-trio",
        "discovery.type": "zen",
        "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in ports],
        "cluster.initial_cluster_manager_nodes": names,
    }
    nodes = [LocalServer(node=n, settings=shared | {"transport.port": p}) for n, p in zip(names, ports, strict=True)]
    try:
        with ThreadPoolExecutor(3) as pool:
            urls = list(pool.map(LocalServer.start, nodes))
        Cluster.at(urls[0]).send("GET", "/_cluster/health?wait_for_nodes=3&timeout=90s")
        yield nodes
    finally:
        for node in nodes:
            node.stop()
            shutil.rmtree(node.folder, ignore_errors=True)
