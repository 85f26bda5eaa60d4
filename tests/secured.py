"""A managed node with OpenSearch's security plugin, in a copy of the program so that other nodes do without it."""

import json
import os
import re
import shutil
import time
import uuid
import zipfile
from contextlib import suppress

import bcrypt
import trustme
from cryptography.hazmat.primitives import serialization
from jgo.maven import MavenContext

from fdidx import FdidxError, Index, LocalServer
from fdidx.cluster.client import Cluster
from fdidx.local.install import OPENSEARCH, install

# Maven Central has no build for our exact versions. These load once their descriptor names the server's.
PLUGINS = {"3": "3.4.0.0", "2": "2.19.4.0"}
SECURITY = {
    "allow_default_init_securityindex": True,
    "nodes_dn": ["CN=node*"],
    "restapi.roles_enabled": ["all_access"],
    "ssl.transport.enforce_hostname_verification": False,
    "ssl.transport.pemcert_filepath": "node.pem",
    "ssl.transport.pemkey_filepath": "node.key",
    "ssl.transport.pemtrustedcas_filepath": "ca.pem",
}


class SecuredServer(LocalServer):
    def __init__(self):
        super().__init__(node="secured", settings={f"plugins.security.{k}": v for k, v in SECURITY.items()})
        self._plain = self._root / "program"
        self._root = self._root.with_name(f"{self._root.name}-secured")
        self.folder, self._state = self._root / "secured", self._root / "secured.json"
        self._password = uuid.uuid4().hex

    def start(self):
        """The address, with an administrator's password."""
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
        if not (self._root / "program").exists():
            self._install()
        return super().start()

    def _install(self):
        install(self._plain, self.version)
        draft, version = self._root / "draft", PLUGINS[self.version[0]]
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(self._plain, draft, symlinks=True, copy_function=os.link)
        maven = MavenContext(repo_cache=self._root / "downloads", timeout=120)
        project = maven.project("org.opensearch.plugin", "opensearch-security")
        plugin = draft / OPENSEARCH / "plugins/opensearch-security"
        zipfile.ZipFile(project.at_version(version).artifact(packaging="zip").resolve()).extractall(plugin)
        descriptor = plugin / "plugin-descriptor.properties"
        descriptor.write_text(re.sub(r"(?m)^(opensearch.version=).*", rf"\g<1>{self.version}", descriptor.read_text()))
        _forget_later_versions(plugin / f"opensearch-security-{version}.jar")
        (plugin / "config").rename(draft / OPENSEARCH / "config/opensearch-security")
        draft.rename(self._root / "program")

    def _configure(self, stock, node):
        super()._configure(stock, node)
        config, authority = self.folder / "config", trustme.CA()
        certificate = authority.issue_cert("127.0.0.1", common_name="node")
        authority.cert_pem.write_to_path(config / "ca.pem")
        certificate.cert_chain_pems[0].write_to_path(config / "node.pem")
        (config / "node.key").write_bytes(_as_pkcs8(certificate.private_key_pem.bytes()))
        admin = {"hash": bcrypt.hashpw(self._password.encode(), bcrypt.gensalt(4)).decode(), "backend_roles": ["admin"]}
        users = {"_meta": {"type": "internalusers", "config_version": 2}, "admin": admin}
        (config / "opensearch-security/internal_users.yml").write_text(json.dumps(users))

    def _wait(self):
        deadline = time.monotonic() + 240
        while self.process() and time.monotonic() < deadline:
            with suppress(FileNotFoundError, IndexError, FdidxError):
                url = f"http://admin:{self._password}@" + (self.folder / "logs/http.ports").read_text().split()[0]
                Cluster.at(url).send_once("GET", "/_cluster/health?wait_for_status=yellow")
                return url
            time.sleep(0.3)
        raise AssertionError((self.folder / "console.log").read_text()[-3000:])


def _forget_later_versions(jar):
    """For a role with limits, the plugin reads a constant that 2.19.1 does not have yet."""
    with zipfile.ZipFile(jar) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(jar, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content.replace(b"V_2_19_3", b"V_2_19_1"))


def _as_pkcs8(pem):
    key = serialization.load_pem_private_key(pem, None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def as_user(index, actions, **limits):
    """The same index, as a new user who may take these actions on it, within limits such as `fls`."""
    name, password = f"user{uuid.uuid4().hex[:8]}", f"Aa1!{uuid.uuid4().hex}"
    role = {
        "cluster_permissions": ["cluster:monitor/main", "cluster:admin/script/*", "cluster_composite_ops"],
        "index_permissions": [{"index_patterns": [f"{index.name}*"], "allowed_actions": actions, **limits}],
    }
    api = "/_plugins/_security/api"
    index.cluster.send("PUT", f"{api}/roles/{name}", role)
    index.cluster.send(
        "PUT", f"{api}/internalusers/{name}", {"password": password, "opendistro_security_roles": [name]}
    )
    return Index(index.name, index.cluster.url, user=name, password=password)
