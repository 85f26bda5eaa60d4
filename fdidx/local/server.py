"""One OpenSearch node on loopback, locked with a password, and started and stopped for the user."""

import json
import logging
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import psutil

from fdidx.cluster.client import Cluster
from fdidx.cluster.errors import BusyClusterError, ClusterError
from fdidx.errors import FdidxError
from fdidx.home import home, is_root
from fdidx.local import exact_faiss, security
from fdidx.records import Json

log = logging.getLogger(__name__)

VERSION = "3.5.0"
_NOBODY = 65534
_START_SECONDS = 240
_SETTINGS = {
    "cluster.name": "fdidx-local",
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    "http.port": "9250-9299",
    "transport.port": "9350-9399",
    "node.portsfile": True,
    # The stock watermarks are percentages, which block writes on a big, fairly full disk.
    "cluster.routing.allocation.disk.watermark.low": "1gb",
    "cluster.routing.allocation.disk.watermark.high": "700mb",
    "cluster.routing.allocation.disk.watermark.flood_stage": "400mb",
}


class LocalServer:
    """The managed OpenSearch. `node` names its folder of data and logs; `settings` are added to opensearch.yml."""

    def __init__(self, version: str | None = None, node: str = "node", settings: Json | None = None) -> None:
        self.version = version or os.environ.get("FDIDX_OPENSEARCH_VERSION", VERSION)
        self._root = home() / f"opensearch-{self.version}"
        self.folder = self._root / node
        self._settings = _SETTINGS | {"node.name": node} | (settings or {})
        self._state = self._root / f"{node}.json"

    def url(self) -> str | None:
        """The server's address with its password, or None if it is not running with that password."""
        address = self._read().get("url") if self.process() and self._is_locked() else None
        return self._with_password(address) if address else None

    def process(self) -> psutil.Process | None:
        """The server's process, if it is running."""
        state = self._read()
        with suppress(psutil.NoSuchProcess, KeyError):
            process = psutil.Process(state["pid"])
            # A process id is reused after a reboot.
            if abs(process.create_time() - state["started"]) < 5 and _is_alive(process):
                return process
        return None

    def start(self) -> str:
        """Install and start the server if need be, and return its address with its password."""
        if url := self.url():
            return url
        from filelock import FileLock

        self._root.mkdir(exist_ok=True)
        with FileLock(self._state.with_suffix(".lock")):
            if not (self.process() and self._is_locked()):
                from fdidx.local.install import install

                with FileLock(self._root / "install.lock"):
                    install(self._root / "program", self.version)
                    security.make_secrets(self._root)
                self.stop()
                log.info("Starting OpenSearch %s, which runs until the command `fdidx local stop`", self.version)
                self._launch()
            address = self._wait()
            self._write(self._read() | {"url": address})
            return self._with_password(address)

    def cluster(self) -> Cluster:
        """Start the server if need be, and connect. Nothing is sent while its port could be someone else's."""
        url = self.start()
        cluster, process = Cluster.at(url), self.process()

        def require_running() -> None:
            nonlocal process
            if not _is_alive(process):
                process = self.process() if self.url() == url else None
            if not process:
                raise BusyClusterError("The local server has stopped. Start it with the command `fdidx local start`.")

        cluster.url, cluster.before_sending = url, require_running
        return cluster

    def stop(self) -> bool:
        """Stop the server, and keep its data. Returns whether it was running."""
        if not (process := self.process()):
            return False
        process.terminate()
        deadline = time.monotonic() + 60
        while self.process():
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.1)
        return True

    def _is_locked(self) -> bool:
        """Whether it was last started with the password that is on disk now."""
        return bool(security.password(self._root)) and self._read().get("lock") == security.lock_name(self._root)

    def _with_password(self, address: str) -> str:
        return address.replace("//", f"//{security.USER}:{quote(security.password(self._root), safe='')}@")

    def _read(self) -> Json:
        return dict(json.loads(self._state.read_text())) if self._state.exists() else {}

    def _write(self, state: Json) -> None:
        draft = self._state.with_suffix(".draft")
        draft.write_text(json.dumps(state))
        draft.replace(self._state)

    def _launch(self) -> None:
        from fdidx.local.install import JDK, OPENSEARCH

        wrapper, root = self._unprivileged() if is_root() else ([], self._root)
        node = root / self.folder.name
        self._configure(self._root / "program" / OPENSEARCH, node)
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            "OPENSEARCH_JAVA_HOME": str(root / "program" / JDK),
            "OPENSEARCH_PATH_CONF": str(node / "config"),
            "OPENSEARCH_JAVA_OPTS": os.environ.get("FDIDX_JAVA_OPTS", ""),
        }
        with (self.folder / "console.log").open("wb") as console:
            process = psutil.Popen(
                [*wrapper, str(root / "program" / OPENSEARCH / "bin/opensearch")],
                env=environment,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
            )
        self._write({"pid": process.pid, "started": process.create_time(), "lock": security.lock_name(self._root)})

    def _configure(self, opensearch: Path, node: Path) -> None:
        stock, config = opensearch / "config", self.folder / "config"
        self.folder.mkdir(0o700, exist_ok=True)
        shutil.copytree(stock, config, dirs_exist_ok=True)
        # The stock options write logs and heap dumps inside the program's folder.
        options = (stock / "jvm.options").read_text().splitlines()
        kept = (line for line in options if "logs/" not in line and "HeapDump" not in line)
        (config / "jvm.options").write_text("\n".join(kept))
        paths = {"path.data": str(node / "data"), "path.logs": str(node / "logs")}
        settings = security.configure(self._root, config) | exact_faiss.settings(opensearch) | self._settings | paths
        lines = (f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
        (config / "opensearch.yml").write_text("".join(lines))
        (self.folder / "logs/http.ports").unlink(missing_ok=True)
        self.folder.chmod(0o700)
        if is_root():
            for path in (self.folder, config, *config.rglob("*")):
                os.chown(path, _NOBODY, _NOBODY, follow_symlinks=False)

    def _unprivileged(self) -> tuple[list[str], Path]:
        """A command prefix that drops root, and where the server's folder is as that command sees it."""
        for folder in (self._root.parent, self._root):
            folder.chmod(folder.stat().st_mode | 0o011)
        self._root.chmod(0o755)
        drop = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
        # Under a closed folder such as /root, show the server its own folder in a private mount.
        mount = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /mnt && exec "$@"', str(self._root)]
        for wrapper, root in ((drop, self._root), (mount + drop, Path("/mnt"))):
            if not subprocess.run([*wrapper, "test", "-r", str(root)], capture_output=True).returncode:
                return wrapper, root
        raise FdidxError(
            f"OpenSearch will not run as root, and no other user can reach {self._root}. "
            "Set FDIDX_HOME to a folder such as /var/lib/fdidx."
        )

    def _wait(self) -> str:
        """The server's address, once it takes the password."""
        deadline = time.monotonic() + _START_SECONDS
        while self.process() and time.monotonic() < deadline:
            with suppress(FileNotFoundError, IndexError, BusyClusterError):
                address = self._address()
                _wait_for_indexes(self._cluster_at(address))
                return address
            time.sleep(0.1)
        self.stop()
        raise FdidxError(f"OpenSearch did not start. The cause is at the end of {self.folder / 'console.log'}.")

    def _address(self) -> str:
        return "http://" + (self.folder / "logs/http.ports").read_text().split()[0]

    def _cluster_at(self, address: str) -> Cluster:
        return Cluster.at(self._with_password(address))


def _is_alive(process: psutil.Process | None) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process is not None and process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait_for_indexes(cluster: Cluster) -> None:
    """A red index or a block must not lock the user out."""
    cluster.send_once("GET", "/")
    try:
        cluster.send("GET", "/_cluster/health?wait_for_status=yellow&timeout=20s")
    except ClusterError as error:
        log.warning("Some indexes are not ready: %s", error)
