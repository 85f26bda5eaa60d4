"""Sending requests through an OpenSearch client, ours or the user's."""

import copy
import json
import logging
import re
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import quote, urlencode

import orjson

from fdidx.cluster.connection import Connection, parse_url
from fdidx.cluster.errors import BusyClusterError, ClusterError, TimedOutError, one_line, refusal, require_whole
from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.retry import PATIENT, QUICK, retried

if TYPE_CHECKING:
    from opensearchpy import OpenSearch, Transport

log = logging.getLogger(__name__)

T = TypeVar("T")

_OLDEST = (2, 19)
_OLDEST_LUCENE = (9, 12)


def dumps(value: object) -> bytes:
    """JSON, also of NumPy arrays."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def ndjson(lines: Iterable[Json]) -> bytes:
    return b"".join(dumps(line) + b"\n" for line in lines)


def path(*parts: str) -> str:
    """A URL's path in which every part stays one part."""
    return "".join("/" + quote(part, safe="") for part in parts)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def patiently(call: Callable[[], T]) -> T:
    """Make a call of a long run, which outwaits a minute of trouble, timeouts included."""

    def attempt() -> T:
        try:
            return call()
        except TimedOutError as error:
            raise BusyClusterError(str(error)) from None

    return retried(attempt, PATIENT)


class _Parsed:
    """Reads replies in place of the client's own deserializer, and faster."""

    def loads(self, text: str, mimetype: str | None = None) -> Any:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:  # OpenSearch keeps half a surrogate pair, which orjson will not read.
            return orjson.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))


class _Verbatim:
    def loads(self, text: str, mimetype: str | None = None) -> Json:
        return {"text": text}


def _reading_with(transport: "Transport", deserializer: Any) -> "Transport":
    """A copy that shares the connections, so that the user's client stays as it is."""
    ours = copy.copy(transport)
    ours.deserializer = deserializer
    return ours


class Cluster:
    """An OpenSearch cluster. Safe to share between threads."""

    def __init__(self, client: "OpenSearch") -> None:
        from opensearchpy import OpenSearch

        if not isinstance(client, OpenSearch):
            raise FdidxError(f"`client` must be an opensearchpy.OpenSearch, also for asearch, not {type(client)}.")
        self._transport = _reading_with(client.transport, _Parsed())
        self._verbatim = _reading_with(client.transport, _Verbatim())
        self._verbatim.max_retries = 0
        urls = [host.host + host.url_prefix for host, _ in self._transport.connection_pool.connection_opts]
        self.url: str = urls[0]
        """Its first host's address. Only the managed server's holds a password, so that other clients can use it."""
        self.hosts = " or ".join(urls)
        """For messages, since the client does not say which host failed."""
        self.before_sending: Callable[[], None] = lambda: None
        """May raise, to keep a request from going out."""

    @classmethod
    def at(cls, url: str) -> Self:
        """The cluster at an address that needs no other settings."""
        return cls(Connection((parse_url(url),)).client())

    def send(self, method: str, url: str, body: Json | bytes | None = None, **params: str | int) -> Json:
        """Send a request, and again while the cluster is busy. It must be safe to repeat."""
        return retried(lambda: self.send_once(method, url, body, **params), QUICK)

    def send_once(self, method: str, url: str, body: Json | bytes | None = None, **params: str | int) -> Json:
        """Send a request. A body given as bytes is newline-delimited JSON."""
        return self._logged(self._transport, method, url, body, params)

    def send_verbatim(self, url: str, body: bytes, **params: str | int) -> str:
        """POST a request that must never be repeated unseen, and return its reply's own text."""
        return str(self._logged(self._verbatim, "POST", url, body, params)["text"])

    def _logged(self, transport: "Transport", method: str, url: str, body: Json | bytes | None, params: Json) -> Json:
        headers = {"content-type": "application/x-ndjson"} if isinstance(body, bytes) else None
        data = dumps(body) if isinstance(body, dict) else body
        began, outcome = time.perf_counter(), "failed"
        try:
            reply = self._perform(transport, method, url, params, data, headers)
            outcome = "answered"
            return reply
        finally:
            if log.isEnabledFor(logging.DEBUG):  # Bodies stay out: they hold people's queries and documents.
                took = 1000 * (time.perf_counter() - began)
                target = f"{url}?{urlencode(params)}" if params else url
                log.debug("%s %s, %d bytes: %s in %.1f ms", method, target, len(data or b""), outcome, took)

    def _perform(
        self, transport: "Transport", method: str, url: str, params: Json, data: bytes | None, headers: Json | None
    ) -> Json:
        from opensearchpy import exceptions

        self.before_sending()
        # As text, since that is what every serializer of a user's lets through.
        body = None if data is None else data.decode(errors="surrogatepass")
        try:
            reply = transport.perform_request(method, url, params, body, headers=headers)
        except exceptions.SSLError as error:
            raise ClusterError(
                f"TLS with {self.hosts} failed: {one_line(error.error)}. Name its authority with `ca_certs`; "
                "if it has no TLS, use http://."
            ) from None
        except exceptions.ConnectionTimeout:
            raise TimedOutError(f"{self.hosts} did not answer in time. Try again, or check its load.") from None
        except exceptions.ConnectionError as error:
            why = type(error.info).__name__
            raise BusyClusterError(f"Cannot reach {self.hosts} ({why}). Check `url`, and that it is running.") from None
        except exceptions.TransportError as error:
            raise refusal(self.hosts, int(error.status_code), error.info) from None
        except json.JSONDecodeError:
            reply = None
        if not isinstance(reply, dict):
            raise ClusterError(f"{self.hosts} does not answer as OpenSearch does. Check `url`.")
        return reply

    def search(self, index: str, body: Json, **params: str | int) -> Json:
        """Never partial, and never through the owner's default search pipeline."""
        always = {"allow_partial_search_results": "false", "search_pipeline": "_none"}
        return retried(
            lambda: require_whole(self.send_once("POST", path(index, "_search"), body, **always, **params), body), QUICK
        )

    @cached_property
    def version(self) -> str:
        """The server's version, if fdidx supports it."""
        about = self.send("GET", "/")
        found = about.get("version", {})
        number = str(found.get("number", "unknown"))
        if "distribution" not in found and "OpenSearch" in about.get("tagline", ""):
            # Amazon's compatibility mode passes for Elasticsearch 7.10.2, but gives its real Lucene.
            lucene = str(found.get("lucene_version", ""))
            name, number = "OpenSearch on Lucene", lucene
            is_supported = not lucene or _numbers(lucene) >= _OLDEST_LUCENE
        else:
            name = found.get("distribution", "not OpenSearch, version")
            is_supported = name == "opensearch" and _numbers(number) >= _OLDEST
        if not is_supported:
            raise FdidxError(f"{self.hosts} is {name} {number}; fdidx needs OpenSearch 2.19 or later.")
        return number

    def uuid(self) -> str | None:
        """Tells this cluster from another that takes its address. It has none while it starts."""
        found = self.send("GET", "/").get("cluster_uuid")
        return None if found == "_na_" else found

    def has_knn(self) -> bool:
        """Whether the k-NN plugin is installed."""
        nodes = self.send("GET", "/_nodes/plugins", filter_path="nodes.*.plugins.name").get("nodes", {})
        return any(plugin["name"] == "opensearch-knn" for node in nodes.values() for plugin in node["plugins"])
