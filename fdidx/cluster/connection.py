"""From URLs and credentials to an OpenSearch client."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import SplitResult, unquote, urlsplit

from fdidx.errors import FdidxError
from fdidx.extras import require_extra
from fdidx.records import Json

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

_TIMEOUT = 120
_POOL_SIZE = 32
_TLS_SETTINGS = ("ca_certs", "client_cert", "client_key", "insecure")


@dataclass(frozen=True)
class Connection:
    """How to reach a cluster. With no `urls`, the managed local server."""

    urls: tuple[SplitResult, ...] = field(default=(), repr=False)
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_certs: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    aws_region: str | None = None
    insecure: bool = False

    @classmethod
    def of(cls, url: str | Sequence[str] | None, insecure: bool | None = None, **given: str | None) -> Self:
        """The given settings, and FDIDX_URL, FDIDX_USER and so on for the rest."""
        if url is not None and not isinstance(url, str) and not url:
            raise FdidxError("`url` lists no address. Leave it out to use FDIDX_URL or the local server.")
        settings = {name: value or os.environ.get(f"FDIDX_{name.upper()}") for name, value in given.items()}
        insecure_by_default = os.environ.get("FDIDX_INSECURE", "").lower() in ("1", "true", "yes")
        connection = cls(
            urls=_split_urls(url or os.environ.get("FDIDX_URL") or ()),
            insecure=insecure_by_default if insecure is None else insecure,
            **settings,
        )
        if len({(url.username, url.password) for url in connection.urls if url.username}) > 1:
            raise FdidxError("The addresses hold different credentials, but one cluster takes one user. Give only one.")
        for name in [name for name, value in (given | {"insecure": insecure}).items() if value]:
            if reason := connection._unused_because(name):
                raise FdidxError(f"`{name}` does not apply {reason}.")
        return connection

    @property
    def basic_auth(self) -> tuple[str, str] | None:
        """The user and password, as given or else as the first URL that has them says."""
        url = next((url for url in self.urls if url.username), urlsplit(""))
        user = self.user or unquote(url.username or "")
        return (user, self.password or unquote(url.password or "")) if user else None

    @property
    def client_certificate(self) -> str | tuple[str, str] | None:
        """As requests takes it."""
        return (self.client_cert, self.client_key) if self.client_cert and self.client_key else self.client_cert

    def requests_auth(self) -> Any:
        """The credentials, as requests takes them."""
        from opensearchpy import RequestsAWSV4SignerAuth

        return _aws_signer(RequestsAWSV4SignerAuth, self.aws_region) if self.aws_region else self.basic_auth

    def client(self) -> "OpenSearch":
        """A client that takes turns between the URLs, and passes over one that is down."""
        import opensearchpy

        signer = opensearchpy.Urllib3AWSV4SignerAuth
        try:
            return opensearchpy.OpenSearch(
                [_host(url) for url in self.urls],
                http_auth=_aws_signer(signer, self.aws_region) if self.aws_region else self.basic_auth,
                verify_certs=not self.insecure,
                ssl_show_warn=False,
                ca_certs=self.ca_certs,
                client_cert=self.client_cert,
                client_key=self.client_key,
                timeout=_TIMEOUT,
                pool_maxsize=_POOL_SIZE,
                max_retries=len(self.urls) - 1,  # Each host once. Waiting and trying again is `Cluster`'s job.
                retry_on_timeout=True,
            )
        except opensearchpy.ImproperlyConfigured as error:
            raise FdidxError(f"Cannot set up TLS: {error}") from error

    def _unused_because(self, setting: str) -> str | None:
        if not self.urls:
            return "to the local server. Name your cluster with `url`"
        if setting == "password" and not self.basic_auth:
            return "without `user`"
        if setting in _TLS_SETTINGS and all(url.scheme == "http" for url in self.urls):
            return "to an http:// address. Use https://, or leave it out"
        if setting in ("ca_certs", "client_cert") and self.insecure:
            return "with `insecure`. Leave one of them out"
        if setting == "client_key" and not self.client_cert:
            return "without `client_cert`"
        return None


def parse_url(url: str) -> SplitResult:
    """An http or https address. An error never quotes it, since it may hold a password."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        password_is_cut = "@" in parts.path + parts.query + parts.fragment
        is_whole = parts.hostname and "," not in parts.hostname and parts.port != 0 and not password_is_cut
        if is_whole and parts.scheme in ("http", "https"):
            return parts
    except ValueError:
        pass
    raise FdidxError("An address must look like https://host:9200. In a password, write # / ? as %23 %2F %3F.")


def without_credentials(url: SplitResult) -> str:
    """An address that is safe to show."""
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"


def _split_urls(urls: str | Sequence[str]) -> tuple[SplitResult, ...]:
    lists = [urls] if isinstance(urls, str) else urls
    # Only a comma before a scheme parts two addresses: a password may hold one too.
    return tuple(parse_url(url.strip()) for each in lists for url in re.split(r",(?=\s*https?://)", each))


def _host(url: SplitResult) -> Json:
    secure = url.scheme == "https"
    port = url.port or (443 if secure else 80)
    return {"host": url.hostname, "port": port, "url_prefix": url.path.rstrip("/"), "use_ssl": secure}


def _aws_signer(signer: Callable[..., object], region: str) -> object:
    require_extra("aws", "Signing for AWS")
    from botocore.session import Session

    if not (credentials := Session().get_credentials()):
        raise FdidxError("No AWS credentials were found. Set AWS_PROFILE, or the AWS key variables.")
    return signer(credentials, region, "es")
