"""A connection to a cluster, and the one place where its errors become ours."""

import os
import re
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

import orjson

from fdidx.errors import FdidxError
from fdidx.extras import require_extra
from fdidx.records import Json

_OLDEST = (2, 19)
_TIMEOUT = 120


@dataclass(frozen=True)
class Connection:
    """How to reach a cluster. With no `url`, the managed local server."""

    url: str | None = field(default=None, repr=False)
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_certs: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    aws_region: str | None = None
    insecure: bool = False

    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        """The given settings, and FDIDX_URL, FDIDX_USER and so on for the rest."""
        if unknown := given.keys() - {f.name for f in fields(cls)}:
            raise TypeError(f"A connection has no setting {', '.join(sorted(unknown))}")
        found = {f.name: given.get(f.name) or os.environ.get(f"FDIDX_{f.name.upper()}") for f in fields(cls)}
        insecure = str(found.pop("insecure")).lower() in ("1", "true", "yes")
        return cls(**found, insecure=insecure)


class ClusterError(FdidxError):
    """`status` is the HTTP status, or 0 if no answer came. `kind` is OpenSearch's name for the error."""

    def __init__(self, message: str, status: int = 0, kind: str = "") -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


def dumps(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def path(*parts: str) -> str:
    return "".join("/" + quote(part, safe="") for part in parts)


def cause(error: Json | str) -> str:
    """The innermost reason in an OpenSearch error."""
    if isinstance(error, str):
        return error
    inner = (error.get("failed_shards") or [{}])[0].get("reason") or error.get("caused_by")
    return (cause(inner) if inner else "") or str(error.get("reason") or error.get("type") or "")


class Cluster:
    """Safe to share between threads."""

    def __init__(self, connection: Connection) -> None:
        import opensearchpy

        url = connection.url or ""
        try:
            parts = urlsplit(url if "://" in url else f"https://{url}")
            port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            parts = None
        if not parts or not parts.hostname or parts.scheme not in ("http", "https"):
            raise FdidxError("--url must look like https://host:9200.")
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl().rstrip("/")
        user = connection.user or unquote(parts.username or "")
        self.basic_auth = (user, connection.password or unquote(parts.password or "")) if user else None
        try:
            self._http = opensearchpy.Urllib3HttpConnection(
                host=parts.hostname,
                port=port,
                url_prefix=parts.path,
                use_ssl=parts.scheme == "https",
                http_auth=_aws_signer(connection.aws_region) if connection.aws_region else self.basic_auth,
                verify_certs=not connection.insecure,
                ssl_show_warn=False,
                ca_certs=connection.ca_certs,
                client_cert=connection.client_cert,
                client_key=connection.client_key,
                timeout=_TIMEOUT,
                pool_maxsize=32,
            )
        except opensearchpy.ImproperlyConfigured as error:
            raise FdidxError(f"Cannot set up TLS for {self.url}: {error}") from error

    def send(self, method: str, url: str, body: Json | bytes | None = None, **params: str | int) -> Json:
        """A body given as bytes is newline-delimited JSON."""
        from opensearchpy import exceptions

        headers = {"content-type": "application/x-ndjson"} if isinstance(body, bytes) else None
        data = dumps(body) if isinstance(body, dict) else body
        try:
            reply: Json = orjson.loads(self._http.perform_request(method, url, params, data, headers=headers)[2])
        except exceptions.SSLError as error:
            raise ClusterError(
                f"TLS with {self.url} failed: {_line(error.error)}. Name its authority with --ca-certs; "
                "if it has no TLS, use http://."
            ) from None
        except exceptions.ConnectionError as error:
            raise ClusterError(
                f"Cannot reach {self.url} ({type(error.info).__name__}). Check --url, and that it is running."
            ) from None
        except exceptions.TransportError as error:
            raise self.error(int(error.status_code), error.info) from None
        except orjson.JSONDecodeError:
            raise ClusterError(f"{self.url} does not answer as OpenSearch does. Check --url.", 400) from None
        return reply

    def error(self, status: int, reply: object) -> ClusterError:
        detail = reply.get("error", "") if isinstance(reply, dict) else ""
        kind = detail.get("type", "") if isinstance(detail, dict) else ""
        reason = _line(cause(detail)) or f"HTTP {status}"
        if status == 401:
            message = f"{self.url} rejected the credentials. Check --user and FDIDX_PASSWORD."
        elif kind == "index_not_found_exception":
            message = f"{self.url} has {reason}. Check --index, or create it with `fdidx ingest`."
        elif "unable to find script" in reason:
            message = f"The cluster is {reason}. Install it with `fdidx recalibrate`."
        elif kind.endswith("block_exception"):
            message = f"OpenSearch has blocked this ({reason}). Free disk space or lift the block, then try again."
        elif status == 403:
            message = f"{self.url} denied permission: {reason}. docs/adoption.md lists what fdidx needs."
        else:
            message = f"OpenSearch refused a request: {reason}"
        return ClusterError(message, status, kind)

    def search(self, index: str, body: Json, **params: str | int) -> Json:
        """Never partial, and never through the owner's default search pipeline."""
        always = {"allow_partial_search_results": "false", "search_pipeline": "_none"}
        return whole(self.send("POST", path(index, "_search"), body, **always, **params), body)

    @cached_property
    def version(self) -> str:
        """The server's version, if fdidx supports it."""
        found = self.send("GET", "/").get("version", {})
        number = str(found.get("number", "unknown"))
        if found.get("distribution") != "opensearch" or tuple(map(int, re.findall(r"\d+", number))) < _OLDEST:
            name = found.get("distribution", "not OpenSearch, version")
            raise FdidxError(f"{self.url} is {name} {number}; fdidx needs OpenSearch 2.19 or later.")
        return number

    def has_knn(self) -> bool:
        nodes = self.send("GET", "/_nodes/plugins", filter_path="nodes.*.plugins.name").get("nodes", {})
        return any(plugin["name"] == "opensearch-knn" for node in nodes.values() for plugin in node["plugins"])


def whole(reply: Json, request: Json) -> Json:
    """A shard that is lost between finding and fetching is not reported, but leaves fewer hits than it counted."""
    shards, counted = reply["_shards"], reply["hits"].get("total", {}).get("value", 0)
    short = len(reply["hits"]["hits"]) < min(counted - request.get("from", 0), request.get("size", 10))
    if short or reply.get("timed_out") or shards["failed"] or shards["successful"] < shards["total"]:
        reasons = [cause(failure["reason"]) for failure in shards.get("failures", [])]
        why = reasons[0] if reasons else "a shard is missing or timed out"
        raise ClusterError(f"OpenSearch answered from only part of the index ({why}). Try again.", 503)
    return reply


def _line(text: object) -> str:
    return " ".join(str(text).split())[:400]


def _aws_signer(region: str) -> object:
    require_extra("aws", "Signing for AWS")
    from botocore.session import Session
    from opensearchpy import Urllib3AWSV4SignerAuth

    if not (credentials := Session().get_credentials()):
        raise FdidxError("No AWS credentials were found. Set AWS_PROFILE, or the AWS key variables.")
    return Urllib3AWSV4SignerAuth(credentials, region, "es")
