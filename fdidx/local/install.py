"""OpenSearch and a JDK from conda-forge, and the security and k-NN plugins from Maven Central."""

import asyncio
import logging
import os
import shutil
import ssl
import subprocess
import tempfile
import warnings
from multiprocessing.pool import ThreadPool
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

from fdidx.errors import FdidxError
from fdidx.local import exact_faiss, security

log = logging.getLogger(__name__)

OPENSEARCH = "libexec/opensearch"
JDK = "lib/jvm"


def install(prefix: Path, version: str) -> None:
    """Safe to interrupt: an install without its marker is begun again."""
    marker, opensearch = prefix / "installed", prefix / OPENSEARCH
    security.require_known(version)
    umask = os.umask(0o022)  # The server may run as another user.
    try:
        with tempfile.TemporaryDirectory() as scratch:
            needs_security = not (marker.exists() and security.has_plugin(opensearch))
            archive = security.fetch_plugin(version, Path(scratch)) if needs_security else None
            if not marker.exists():
                log.info("Installing OpenSearch %s and a JDK in %s (about 390 MB, once)", version, prefix)
                shutil.rmtree(prefix, ignore_errors=True)
                _install_server(prefix, version)
                (opensearch / "plugins").mkdir(exist_ok=True)
                marker.touch()
            if archive:
                security.install_plugin(archive, opensearch, version)
        if not (opensearch / "plugins/opensearch-knn").exists():
            _install_knn(prefix, version)
        exact_faiss.build_no_native_graphs(opensearch)
    finally:
        os.umask(umask)


def _install_server(prefix: Path, version: str) -> None:
    import rattler

    async def run() -> None:
        # OpenSearch 2 needs the security manager, which Java 24 removed.
        specs = [f"opensearch=={version}", "openjdk 21.*" if version.startswith("2.") else "openjdk 25.*"]
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    downloads = prefix.with_name("downloads")
    try:
        with ThreadPool(1) as pool:  # A notebook's own thread already runs an event loop.
            pool.apply(asyncio.run, (run(),))
    except Exception as error:  # rattler's errors have no common base.
        raise FdidxError(
            f"Cannot install OpenSearch {version} from conda-forge: {error}. "
            "Check the network and try again, or name a cluster with `url`."
        ) from error
    shutil.rmtree(downloads)


def _install_knn(prefix: Path, version: str) -> None:
    archive = os.environ.get("FDIDX_KNN_ZIP")
    plugin = Path(archive).resolve().as_uri() if archive else f"org.opensearch.plugin:opensearch-knn:{version}.0"
    for unfinished in (prefix / OPENSEARCH / "plugins").glob(".installing-*"):
        shutil.rmtree(unfinished)
    with tempfile.TemporaryDirectory() as scratch:
        environment = {"OPENSEARCH_JAVA_HOME": str(prefix / JDK), "OPENSEARCH_JAVA_OPTS": _network(scratch)}
        done = subprocess.run(
            [prefix / OPENSEARCH / "bin/opensearch-plugin", "install", "--batch", plugin],
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if "Exception" in line or "ERROR" in line), "")
        log.warning(
            "The k-NN plugin could not be installed, so new indexes will use exact cosine. The next start "
            "tries again; to install it from a file, set FDIDX_KNN_ZIP to the zip of %s. %s",
            plugin,
            cause,
        )


def _network(scratch: str) -> str:
    """Java options for this machine's proxy and certificate authorities, which a fresh JDK knows nothing of."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

    options = ["-Dsun.net.client.defaultConnectTimeout=30000", "-Dsun.net.client.defaultReadTimeout=120000"]
    if proxy := urlsplit(getproxies().get("https", "")).netloc.rpartition("@")[2]:
        host, _, port = proxy.partition(":")
        options += [f"-Dhttps.proxyHost={host}", f"-Dhttps.proxyPort={port or 80}"]
    with warnings.catch_warnings(action="ignore"):  # Some old roots have serial numbers that are now invalid.
        trusted = [
            pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), str(number).encode())
            for number, der in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True))
        ]
    if trusted:
        store = Path(scratch, "trusted.p12")
        store.write_bytes(pkcs12.serialize_java_truststore(trusted, BestAvailableEncryption(b"public")))
        options += [f"-Djavax.net.ssl.trustStore={store}", "-Djavax.net.ssl.trustStorePassword=public"]
    return " ".join(options)
