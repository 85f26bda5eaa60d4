"""The public API: one method for each command."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import orjson
from numpy.typing import ArrayLike

from fdidx import dashboards
from fdidx.cluster.client import Cluster, dumps
from fdidx.cluster.connection import Connection
from fdidx.cluster.layout import Layout
from fdidx.density.claims import Scorer
from fdidx.density.scorers import make_scorer
from fdidx.errors import FdidxError
from fdidx.evaluation import statistics
from fdidx.evaluation.align import Alignment, align
from fdidx.evaluation.audit import DensityAudit, audit
from fdidx.evaluation.evaluate import Evaluation, evaluate, run_queries
from fdidx.evaluation.queries import File, Qrels, Queries, read_qrels, read_queries
from fdidx.evaluation.tune import Tuning, tune
from fdidx.indexer.enrich.run import enrich, recalibrate
from fdidx.indexer.enrich.settings import EnrichOptions
from fdidx.indexer.enrich.status import Status, status
from fdidx.indexer.enrich.uninstall import uninstall
from fdidx.indexer.ingest.run import IngestOptions, ingest
from fdidx.indexer.readers.files import Sources
from fdidx.indexer.report import Report
from fdidx.local.server import LocalServer
from fdidx.query import run
from fdidx.query.hits import SearchResult
from fdidx.query.options import Mode, SearchOptions
from fdidx.query.rescore import rescored
from fdidx.query.search import Search
from fdidx.records import Json, Progress, silent

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

_FRESH_SECONDS = 5


class Index:
    """An OpenSearch index or alias. Safe to share between threads.

    `connection` takes the fields of `Connection`. What is left out comes from FDIDX_URL, FDIDX_USER and so on;
    with no URL, the managed local server is used, and started when needed.
    """

    def __init__(
        self,
        name: str,
        url: str | Sequence[str] | None = None,
        *,
        client: "OpenSearch | None" = None,
        user: str | None = None,
        password: str | None = None,
        ca_certs: str | None = None,
        client_cert: str | None = None,
        client_key: str | None = None,
        aws_region: str | None = None,
        insecure: bool | None = None,
        progress: Progress = silent,
    ) -> None:
        if not re.fullmatch(r'[^\s\\/*?"<>|,#:_+-][^\s\\/*?"<>|,#:]{0,199}', name) or not name.strip("."):
            raise FdidxError(f"{name!r} cannot name an index. Name one index, or an alias for several.")
        self.name = name
        self._progress = progress
        self._lock = threading.Lock()
        self._cached: tuple[float, Layout] | None = None
        settings = {
            "user": user,
            "password": password,
            "ca_certs": ca_certs,
            "client_cert": client_cert,
            "client_key": client_key,
            "aws_region": aws_region,
        }
        if client is not None and (url or insecure or any(settings.values())):
            raise FdidxError("`client` brings its own hosts and credentials. Leave the other connection settings out.")
        self._connection = Connection.of(url, insecure, **settings) if client is None else Connection()
        self._cluster = None if client is None else Cluster(client)

    @property
    def cluster(self) -> Cluster:
        """The cluster that the index is on. The first use starts the local server, if that is it."""
        with self._lock:
            if not self._cluster:
                is_local = not self._connection.urls
                self._cluster = Cluster.at(LocalServer().start()) if is_local else Cluster(self._connection.client())
            return self._cluster

    def _layout(self) -> Layout:
        """For searches: a few seconds old at most, so that another process's `tune` is picked up."""
        cached = self._cached
        if not cached or time.monotonic() - cached[0] > _FRESH_SECONDS or not cached[1].installed:
            cached = self._cached = time.monotonic(), Layout.read(self.cluster, self.name)
        return cached[1]

    @contextmanager
    def _changing(self) -> Iterator[Layout]:
        try:
            yield Layout.read(self.cluster, self.name)
        finally:
            self._cached = None

    def ingest(self, sources: Sources, *, scorer: str | Scorer = "offline", **options: Any) -> Report:
        """Index files, folders or dictionaries. `options` are the fields of `IngestOptions`."""
        try:
            return ingest(
                self.cluster,
                self.name,
                sources,
                IngestOptions(**options),
                make_scorer(scorer),
                self._progress,
            )
        finally:
            self._cached = None

    def enrich(self, *, scorer: str | Scorer = "offline", **options: Any) -> Report:
        """Add FD* in place. `options` are the fields of `EnrichOptions`."""
        with self._changing() as layout:
            return enrich(layout, EnrichOptions(**options), make_scorer(scorer), self._progress)

    def recalibrate(self, *, bins: int | None = None, rate: float | None = None) -> Report:
        with self._changing() as layout:
            return recalibrate(layout, bins, rate, self._progress)

    def uninstall(self, *, rate: float | None = None) -> Report:
        with self._changing() as layout:
            return uninstall(layout, rate, self._progress)

    def status(self) -> Status:
        return status(Layout.read(self.cluster, self.name), self._progress)

    def search(self, text: str = "", *, vector: ArrayLike | None = None, **options: Any) -> SearchResult:
        """`options` are the fields of `SearchOptions`, here and below."""
        search = Search(self._layout(), text, vector, SearchOptions(**options))
        return run.run(search, search.steps())

    def request(self, text: str = "", *, vector: ArrayLike | None = None, **options: Any) -> Json:
        """The body of a request that ranks as `search` does."""
        search = Search(self._layout(), text, vector, SearchOptions(**options))
        return dict(orjson.loads(dumps(run.run(search, search.request()))))

    def search_many(self, queries: Queries, *, documents: bool = True, **options: Any) -> dict[str, SearchResult]:
        """Results by query id. Without `documents`, hits have only ids, scores, sources and Z, and come faster."""
        return run_queries(self._layout(), read_queries(queries), [SearchOptions(**options)], light=not documents)[0]

    def rescore(self, body: Json, *, vector: ArrayLike | None = None, **options: Any) -> Json:
        """A copy of your k-NN, neural or BM25 request, with FD* added."""
        if others := options.keys() - {"weight", "window", "rescale", "scale", "authority"}:
            raise FdidxError(f"rescore does not take {', '.join(sorted(others))}. Put that in the request itself.")
        return rescored(self._layout(), body, vector, SearchOptions(**options))

    def eval(
        self,
        queries: Queries,
        qrels: File | Qrels | None = None,
        *,
        modes: Sequence[Mode] = (),
        measures: Sequence[str] = statistics.MEASURES,
        **options: Any,
    ) -> Evaluation:
        judgments = None if qrels is None else read_qrels(qrels)
        return evaluate(self._layout(), read_queries(queries), judgments, modes, measures, SearchOptions(**options))

    def tune(self, queries: Queries, qrels: File | Qrels, *, window: int = 20, apply: bool = False) -> Tuning:
        with self._changing() as layout:
            return tune(layout, read_queries(queries), read_qrels(qrels), window, apply)

    def audit(self, *, compare: str | Scorer | None = None, sample: int = 100) -> DensityAudit:
        return audit(self._layout(), make_scorer(compare) if compare else None, sample)

    def align(self, queries: Queries, *, min_cosine: float = 0.75, min_keywords: int = 2) -> Alignment:
        return align(self._layout(), read_queries(queries), min_cosine, min_keywords)

    def dashboards(self, url: str | None = None) -> list[Json]:
        """The index's saved objects, imported into the Dashboards at `url` if one is given."""
        objects = dashboards.saved_objects(self._layout())
        if url:
            dashboards.import_objects(url, objects, self._connection)
        return objects
