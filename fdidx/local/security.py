"""Locking the managed server with OpenSearch's security plugin, and one user with a generated password."""

import hashlib
import json
import os
import re
import secrets
import shutil
import tempfile
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fdidx.errors import FdidxError
from fdidx.records import Json

USER = "fdidx"

_PLUGIN = "opensearch-security"
# Each server's plugin, and the SHA-256 of its zip. None is published for 3.5.0, and the one before it works.
_BUILDS = {
    "3.5.0": ("3.4.0.0", "fc164c084979f7f793d295b6bca56bf8bee76dafb762adef9f14fa872e0a7596"),
    "2.19.1": ("2.19.1.0", "94a04f12ac6033902209fac1e4e512618d45beee604bbf0e42c3ed79c55220cf"),
}
_NODE = "CN=fdidx-node"
_CERTIFICATE, _KEY = "node.pem", "node.key"
_BCRYPT_ROUNDS = 4  # More would only slow a start: the password is too long to guess.


def require_known(version: str) -> None:
    if version not in _BUILDS:
        raise FdidxError(f"The local server can be OpenSearch {' or '.join(_BUILDS)}. For another, name it with `url`.")


def fetch_plugin(version: str, folder: Path) -> Path:
    """The plugin's zip, checked. A download goes into `folder`."""
    build, checksum = _BUILDS[version]
    way_out = (
        f"The server is never started without it. Try again, or set FDIDX_SECURITY_ZIP to a copy of "
        f"org.opensearch.plugin:{_PLUGIN}:{build}, the zip."
    )
    try:
        archive = Path(os.environ.get("FDIDX_SECURITY_ZIP") or _download(build, folder))
        found = hashlib.sha256(archive.read_bytes()).hexdigest()
    except (OSError, RuntimeError, ValueError) as error:
        raise FdidxError(f"Cannot get the security plugin ({error}). {way_out}") from None
    if found != checksum:
        raise FdidxError(f"The security plugin {archive} has the SHA-256 {found}, not {checksum}. {way_out}")
    return archive


def has_plugin(opensearch: Path) -> bool:
    return (opensearch / "plugins" / _PLUGIN).exists()


def install_plugin(archive: Path, opensearch: Path, version: str) -> None:
    """Unpack it beside the plugins, and then move it in whole."""
    draft = opensearch / _PLUGIN
    shutil.rmtree(draft, ignore_errors=True)
    with zipfile.ZipFile(archive) as files:
        files.extractall(draft)
    descriptor = draft / "plugin-descriptor.properties"
    descriptor.write_text(
        re.sub(r"(?m)^opensearch.version=.*", f"opensearch.version={version}", descriptor.read_text())
    )
    shutil.copytree(draft / "config", opensearch / "config" / _PLUGIN, dirs_exist_ok=True)
    draft.rename(opensearch / "plugins" / _PLUGIN)


def make_secrets(root: Path) -> None:
    """A password and a certificate, where there are none yet. All the nodes under `root` share them."""
    if not password(root):
        _write_privately(root / "password", secrets.token_hex(24).encode())
    if not (root / _CERTIFICATE).exists():
        key, certificate = _self_signed()
        _write_privately(root / _KEY, key)
        _write_privately(root / _CERTIFICATE, certificate)


def password(root: Path) -> str:
    """Empty if there is none yet."""
    try:
        return (root / "password").read_text().strip()
    except FileNotFoundError:
        return ""
    except PermissionError:
        raise FdidxError(f"The server in {root} is another user's. Set FDIDX_HOME to a folder of your own.") from None


def lock_name(root: Path) -> str:
    """Stands for the password, and is safe to show."""
    return hashlib.sha256((root / _CERTIFICATE).read_bytes() + password(root).encode()).hexdigest()[:12]


def configure(root: Path, config: Path) -> Json:
    """Write a node's users and certificate, and return its settings."""
    import bcrypt

    for name in (_CERTIFICATE, _KEY):
        shutil.copy(root / name, config)
    hashed = bcrypt.hashpw(password(root).encode(), bcrypt.gensalt(_BCRYPT_ROUNDS)).decode()
    # In place of the stock users, whose passwords are public, and of the roles that every user would get.
    files: dict[str, Json] = {
        "internal_users": {USER: {"hash": hashed, "backend_roles": ["admin"]}},
        "roles_mapping": {"all_access": {"backend_roles": ["admin"]}},
    }
    for name, entries in files.items():
        about = {"_meta": {"type": name.replace("_", ""), "config_version": 2}}
        (config / _PLUGIN / f"{name}.yml").write_text(json.dumps(about | entries))
    settings = {
        # The plugin reads those files only into an empty index, so a new password needs a new one.
        "config_index_name": f".security-{lock_name(root)}",
        "allow_default_init_securityindex": True,
        "restapi.roles_enabled": ["all_access"],
        "nodes_dn": [_NODE],
        "ssl.transport.enforce_hostname_verification": False,
        "ssl.transport.pemcert_filepath": _CERTIFICATE,
        "ssl.transport.pemkey_filepath": _KEY,
        "ssl.transport.pemtrustedcas_filepath": _CERTIFICATE,
    }
    return {f"plugins.security.{name}": value for name, value in settings.items()}


def _download(build: str, folder: Path) -> Path:
    from jgo.maven import MavenContext

    project = MavenContext(repo_cache=folder, timeout=120).project("org.opensearch.plugin", _PLUGIN)
    return Path(project.at_version(build).artifact(packaging="zip").resolve())


def _write_privately(path: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:  # Only its owner may read it.
        draft.write(content)
    Path(draft.name).replace(path)


def _self_signed() -> tuple[bytes, bytes]:
    """A key, and a certificate that is its own authority. The plugin wants TLS between nodes, even for one."""
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(_NODE), datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=365),
        not_valid_after=now + timedelta(days=100 * 365),
    )
    certificate = builder.sign(key, SHA256())
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()), certificate.public_bytes(Encoding.PEM)
