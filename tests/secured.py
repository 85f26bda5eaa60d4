"""A managed node that also has TLS, and users with limited roles."""

import shutil
import uuid

import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from fdidx import Index, LocalServer
from fdidx.cluster.client import Cluster
from fdidx.cluster.connection import Connection

TLS = {
    "ssl.http.enabled": True,
    "ssl.http.pemcert_filepath": "http.pem",
    "ssl.http.pemkey_filepath": "http.key",
    "ssl.http.pemtrustedcas_filepath": "ca.pem",
}


class TlsServer(LocalServer):
    """`files` has its authority, and a client certificate that it takes in place of a password."""

    def __init__(self, folder):
        authority = trustme.CA()
        self._files = folder
        client = authority.issue_cert("owner", common_name="owner")
        for name, issued in (("http", authority.issue_cert("127.0.0.1")), ("client", client)):
            issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
            key = load_pem_private_key(issued.private_key_pem.bytes(), None)
            (folder / f"{name}.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        authority.cert_pem.write_to_path(folder / "ca.pem")
        self.ca_certs, self.client_cert, self.client_key = (
            str(folder / name) for name in ("ca.pem", "client.pem", "client.key")
        )
        settings = TLS | {"authcz.admin_dn": [subject_of(client)]}
        super().__init__(node="tls", settings={f"plugins.security.{key}": value for key, value in settings.items()})
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _configure(self, stock, node):
        shutil.copytree(self._files, self.folder / "config")
        super()._configure(stock, node)

    def _address(self):
        return super()._address().replace("http:", "https:")

    def _cluster_at(self, address):
        return Cluster(Connection.of(self._with_password(address), ca_certs=self.ca_certs).client())


def subject_of(issued):
    return x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes()).subject.rfc4514_string()


def as_user(index, actions, cluster_actions=None, **limits):
    """The same index, as a new user who may take these actions on it, within limits such as `fls`."""
    name, password = f"user{uuid.uuid4().hex[:8]}", f"Aa1!@{uuid.uuid4().hex}"
    usual = ["cluster:monitor/main", "cluster:admin/script/*", "cluster_composite_ops"]
    role = {
        "cluster_permissions": usual if cluster_actions is None else cluster_actions,
        "index_permissions": [{"index_patterns": [f"{index.name}*"], "allowed_actions": actions, **limits}],
    }
    api = "/_plugins/_security/api"
    index.cluster.send("PUT", f"{api}/roles/{name}", role)
    index.cluster.send(
        "PUT", f"{api}/internalusers/{name}", {"password": password, "opendistro_security_roles": [name]}
    )
    return Index(index.name, index.cluster.url, user=name, password=password, ca_certs=index._connection.ca_certs)
