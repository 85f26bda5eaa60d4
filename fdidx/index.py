"""The public API: one method for each command."""

import asyncio
import functools
import re
import threading
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from numpy.typing import ArrayLike

from fdidx import dashboards
from fdidx.cluster.client import Cluster
from fdidx.cluster.connection import Connection
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Versions
from fdidx.density.claims import Scorer
from fdidx.density.scorers import make_scorer
from fdidx.embed import Embedder, chosen_embedder
from fdidx.errors import FdidxError
from fdidx.evaluation.align import Alignment, align
from fdidx.evaluation.audit import DEFAULT_SAMPLE, DensityAudit, audit
from fdidx.evaluation.evaluate import Evaluation, evaluate
from fdidx.evaluation.queries import File, Qrels, Queries, read_qrels, read_queries
from fdidx.evaluation.statistics import MEASURES
from fdidx.evaluation.tune import Tuning, tune
from fdidx.indexer.enrich.annotate import annotated
from fdidx.indexer.enrich.follow import keep_enriching
from fdidx.indexer.enrich.options import EnrichOptions
from fdidx.indexer.enrich.run import enrich, recalibrate
from fdidx.indexer.enrich.status import Status, status
from fdidx.indexer.enrich.uninstall import uninstall
from fdidx.indexer.ingest.options import IngestOptions
from fdidx.indexer.ingest.run import ingest
from fdidx.indexer.readers.files import Sources
from fdidx.indexer.readers.roles import ReadOptions
from fdidx.indexer.report import Report
from fdidx.local.server import LocalServer
from fdidx.query.conditions import Filter
from fdidx.query.hits import SearchResult
from fdidx.query.modes import Mode
from fdidx.query.options import Authority, Rescale, SearchOptions
from fdidx.query.queries import Query
from fdidx.query.rescore import rescored
from fdidx.query.searcher import Searcher
from fdidx.quoting.chunks import Text
from fdidx.quoting.context import Context, context
from fdidx.quoting.retrieving import SIZE, by_request, contexts
from fdidx.records import Json, Progress, silent

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

P = ParamSpec("P")
T = TypeVar("T")

_NAME = re.compile(r'[^\s\\/*?"<>|,#:_+-][^\s\\/*?"<>|,#:]{0,199}')
_FRESH_SECONDS = 5


def _awaitable(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """A method's async twin. A thread serves, since embedding is work for the CPU as well as waiting."""

    @functools.wraps(method)
    async def twin(*arguments: P.args, **keywords: P.kwargs) -> T:
        return await asyncio.to_thread(method, *arguments, **keywords)

    twin.__name__ = f"a{method.__name__}"
    twin.__doc__ = f"Await `{method.__name__}`, with the same arguments, without blocking the event loop."
    return twin


class Index:
    """An OpenSearch index or alias. Safe to share between threads.

    Args:
        url: The cluster's address, or several. With neither this nor `client`, it is FDIDX_URL, or else the
            managed local server, which is started when needed.
        client: Your own client, with its hosts, auth, pool and timeout, in place of `url` and the settings below.
        embedder: Your own embedder, in place of the model that the index records.
        user, password, ca_certs, client_cert, client_key, aws_region, insecure: How to connect to `url`.
            What is left out comes from FDIDX_USER and so on.
        progress: Called as a long run goes, with its stage, how much is done, and the total if that is known.
    """

    def __init__(
        self,
        name: str,
        url: str | Sequence[str] | None = None,
        *,
        client: "OpenSearch | None" = None,
        embedder: Embedder | None = None,
        user: str | None = None,
        password: str | None = None,
        ca_certs: str | None = None,
        client_cert: str | None = None,
        client_key: str | None = None,
        aws_region: str | None = None,
        insecure: bool | None = None,
        progress: Progress = silent,
    ) -> None:
        if not _NAME.fullmatch(name) or not name.strip("."):
            raise FdidxError(f"{name!r} cannot name an index. Name one index, or an alias for several.")
        if embedder is not None and not isinstance(embedder, Embedder):
            raise FdidxError("`embedder` must have a method embed(texts, *, query=False) that returns their vectors.")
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
        self.name = name
        self._embedder = embedder
        self._progress = progress
        self._connection = Connection.of(url, insecure, **settings) if client is None else Connection()
        self._cluster = None if client is None else Cluster(client)
        self._lock = threading.Lock()
        self._cached: tuple[float, Searcher] | None = None

    @property
    def cluster(self) -> Cluster:
        """The cluster that the index is on. The first use starts the local server, if that is it."""
        with self._lock:
            if not self._cluster:
                is_local = not self._connection.urls
                self._cluster = LocalServer().cluster() if is_local else Cluster(self._connection.client())
            return self._cluster

    def ingest(
        self,
        sources: Sources,
        *,
        scorer: str | Scorer = "offline",
        model: str | None = None,
        shards: int | None = None,
        bins: int | None = None,
        chunk_words: int | None = None,
        replace: bool = False,
        mirror: bool = False,
        id_field: str | None = None,
        title_field: str | None = None,
        text_field: str | None = None,
        source_field: str | None = None,
        source: str | None = None,
        encoding: str | None = None,
        parent_field: str | None = None,
        infer_source: bool | None = None,
        authority: Mapping[str, float] | None = None,
        rate: float | None = None,
        dry_run: bool = False,
    ) -> Report:
        """Score, embed and index files, folders or dictionaries, and create the index if need be.

        Args:
            model: The model that embeds, or that made the vectors of your records or your embedder.
            shards, bins: A new index has 1 shard and 3 length bins by default.
            chunk_words: Cut every longer document into chunks. Like the three above, it is fixed at creation.
            replace: Let a record overwrite a different one with its id.
            mirror: Also delete the documents that came from these files or folders, and are no longer in them.
            id_field, title_field, text_field, source_field: The columns, where their names are not the usual ones.
            source: One source tier for every record.
            encoding: Of the files, if it is not UTF-8.
            parent_field, infer_source, authority, rate: As in `enrich`.
            dry_run: Only report what would be written, replaced, deleted and spent.
        """
        options = IngestOptions(
            reading=ReadOptions(id_field, title_field, text_field, source_field, source, encoding, parent_field),
            model=model,
            shards=shards,
            bins=bins,
            chunk_words=chunk_words,
            replace=replace,
            mirror=mirror,
            infer_source=infer_source,
            authority=authority,
            rate=rate,
            dry_run=dry_run,
        )
        with self._changing() as index:
            return ingest(index, sources, options, make_scorer(scorer), self._embedder, self._progress)

    def enrich(
        self,
        *,
        versions: Versions | None = None,
        scorer: str | Scorer = "offline",
        text_field: str | None = None,
        vector_field: str | None = None,
        source_field: str | None = None,
        source_map: Mapping[str, str] | None = None,
        retracted_field: str | None = None,
        parent_field: str | None = None,
        infer_source: bool | None = None,
        authority: Mapping[str, float] | None = None,
        model: str | None = None,
        store_claims: bool = False,
        bins: int | None = None,
        switch_scorer: bool = False,
        slice: tuple[int, int] = (1, 1),
        rate: float | None = None,
        dry_run: bool = False,
        rescan: bool = False,
        follow: bool = False,
        stop: threading.Event | None = None,
    ) -> Report:
        """Add FD* to the documents that lack it, in place. The index remembers its settings for later runs.

        Args:
            versions: `external` if any write of yours sets a version_type, else `internal`. The first run needs it,
                or FDIDX_VERSIONS.
            text_field, vector_field: By default they are found in the mapping.
            source_field: Says what kind of source a document is. `source_map` adds tiers for its values.
            retracted_field: Is true for retracted papers.
            parent_field: Names the document that a chunk belongs to. Searches then give one hit for each.
            infer_source: False to stop ranking unlabelled trials and reviews by the tier that their text shows.
            authority: Weights by source, to save over the index's.
            model: The model that made the vectors, so that `search` can take words.
            store_claims: Keep the claims in each document.
            bins: How many length bins to fit; 3 by default.
            switch_scorer: Score everything anew with `scorer`.
            slice: Do only part i of n, counted from 1.
            rate: The most documents written a second.
            dry_run: Only log the plan, and count what would be written and spent.
            rescan: Read every document, and not only those that have been written since the last run.
            follow: Keep running, and score documents as they are written, until `stop` is set or Ctrl-C is pressed.
        """
        if stop is not None and not follow:
            raise FdidxError("`stop` applies only with `follow`.")
        options = EnrichOptions(
            versions=versions,
            text_field=text_field,
            vector_field=vector_field,
            source_field=source_field,
            source_map=source_map,
            retracted_field=retracted_field,
            parent_field=parent_field,
            infer_source=infer_source,
            authority=authority,
            model=model,
            store_claims=store_claims,
            bins=bins,
            switch_scorer=switch_scorer,
            slice=slice,
            rate=rate,
            dry_run=dry_run,
            rescan=rescan,
            follow=follow,
            embedder=self._embedder,
        )
        with self._changing() as index:
            if follow:
                return keep_enriching(index, options, make_scorer(scorer), self._progress, stop or threading.Event())
            return enrich(index, options, make_scorer(scorer), self._progress)

    def annotate(self, document: Mapping[str, Any], *, scorer: str | Scorer = "offline") -> Json:
        """Copy a document that you are about to index, and add the `fd` that `enrich` would give it."""
        return annotated(self._searcher().layout, document, make_scorer(scorer))

    def recalibrate(self, *, bins: int | None = None, rate: float | None = None) -> Report:
        """Fit the length bins again from the stored figures, and rewrite each Z. No scorer is called."""
        with self._changing() as index:
            return recalibrate(index, bins, rate, self._progress)

    def uninstall(self, *, versions: Versions | None = None, rate: float | None = None) -> Report:
        """Remove fdidx's fields, scripts and settings from the index. `versions` is as last given to `enrich`."""
        with self._changing() as index:
            return uninstall(index, versions, rate, self._progress)

    def status(self) -> Status:
        """Read every document, and say how many have current figures and whether the calibration still fits."""
        return status(self._client(), self._progress)

    def search(
        self,
        text: str = "",
        *,
        vector: ArrayLike | None = None,
        mode: Mode | None = None,
        size: int = 10,
        offset: int = 0,
        filter: Filter = None,
        chunks: bool = False,
        explain: bool = False,
        weight: float = 0.5,
        window: int = 20,
        rescale: Rescale = "calibrated",
        scale: float | None = None,
        authority: Authority = True,
    ) -> SearchResult:
        """Rank the documents for a question, given as words, as a vector, or as both.

        Args:
            mode: By default the one that `tune` saved; else `fd`, or `bm25-fd` with neither a vector nor an embedder.
            size, offset: How many hits to return, and how many to skip.
            filter: A string such as `year>=2015`, a query as a dict, or a list of those.
            chunks: Give a hit for each chunk, and not one for each document.
            explain: Also give each hit its claims and its rank before FD*.
            weight: FD*'s share of the blend. It and the rest apply only to modes with FD*.
            window: How many top hits FD* reorders.
            rescale: `minmax` stretches FD* over 0 to 1, in mode `fd`.
            scale: What a unit of Z is worth, in place of the index's own.
            authority: False to weigh every source alike, or weights by source to use over the index's.
        """
        options = SearchOptions(mode, size, offset, filter, explain, weight, window, rescale, scale, authority, chunks)
        return self._searcher().search(Query("", text, vector), options)

    asearch = _awaitable(search)

    def context(
        self,
        question: str,
        words: int = 300,
        *,
        vector: ArrayLike | None = None,
        request: Json | None = None,
        texts: Iterable[Text] | None = None,
        mode: Mode | None = None,
        size: int = SIZE,
        filter: Filter = None,
        weight: float = 0.5,
        window: int = 20,
        rescale: Rescale = "calibrated",
        scale: float | None = None,
        authority: Authority = True,
    ) -> Context:
        """Quote the sentences that answer a question, cited, for a prompt.

        Args:
            words: The most that the result's `text` may have, with its titles and citation marks.
            request: The body of your own search, whose hits are quoted. It takes the place of the options below.
            texts: What you have retrieved already, in place of any search. See `fdidx.context`.
            mode: By default `hybrid-fd`, or `bm25-fd` with neither a vector nor an embedder.
            size: How many chunks to draw on. The rest is as in `search`.
        """
        options = SearchOptions(
            mode, size, 0, None if filter == () else filter, False, weight, window, rescale, scale, authority
        )
        if request is None and texts is None:
            return contexts(self._searcher(), [Query("", question, vector)], options, words)[""]
        if vector is not None or options != SearchOptions(size=SIZE) or (request is not None and texts is not None):
            raise FdidxError("`request` and `texts` each take the place of fdidx's search. Leave its options out.")
        if request is not None:
            return by_request(self._searcher(), question, request, words)
        return context(question, () if texts is None else texts, words)

    acontext = _awaitable(context)

    def context_many(
        self,
        queries: Queries,
        words: int = 300,
        *,
        mode: Mode | None = None,
        size: int = SIZE,
        filter: Filter = None,
        weight: float = 0.5,
        window: int = 20,
        rescale: Rescale = "calibrated",
        scale: float | None = None,
        authority: Authority = True,
    ) -> dict[str, Context]:
        """Run `context` for a file of questions, or a dict of id to text, and return the contexts by id."""
        options = SearchOptions(mode, size, 0, filter, False, weight, window, rescale, scale, authority)
        return contexts(self._searcher(), read_queries(queries), options, words)

    def request(
        self,
        text: str = "",
        *,
        vector: ArrayLike | None = None,
        mode: Mode | None = None,
        size: int = 10,
        offset: int = 0,
        filter: Filter = None,
        chunks: bool = False,
        explain: bool = False,
        weight: float = 0.5,
        window: int = 20,
        rescale: Rescale = "calibrated",
        scale: float | None = None,
        authority: Authority = True,
    ) -> Json:
        """Build the body of a request that ranks as `search` does with these arguments."""
        options = SearchOptions(mode, size, offset, filter, explain, weight, window, rescale, scale, authority, chunks)
        return self._searcher().request(Query("", text, vector), options)

    def search_many(
        self,
        queries: Queries,
        *,
        documents: bool = True,
        mode: Mode | None = None,
        size: int = 10,
        offset: int = 0,
        filter: Filter = None,
        chunks: bool = False,
        explain: bool = False,
        weight: float = 0.5,
        window: int = 20,
        rescale: Rescale = "calibrated",
        scale: float | None = None,
        authority: Authority = True,
    ) -> dict[str, SearchResult]:
        """Run `search` for a file of queries, or a dict of id to text, and return the results by id.

        Without `documents`, hits have only ids, scores, sources and Z, and come faster.
        """
        options = SearchOptions(mode, size, offset, filter, explain, weight, window, rescale, scale, authority, chunks)
        return self._searcher().search_many(read_queries(queries), options, with_documents=documents)

    def rescore(
        self,
        body: Json,
        *,
        vector: ArrayLike | None = None,
        weight: float = 0.5,
        window: int = 20,
        rescale: Rescale = "calibrated",
        scale: float | None = None,
        authority: Authority = True,
    ) -> Json:
        """Copy your k-NN, neural, BM25 or hybrid request, and add FD* to it as `search` would.

        `vector` is for a neural query whose score is not the cosine.
        """
        options = SearchOptions(weight=weight, window=window, rescale=rescale, scale=scale, authority=authority)
        return rescored(self._searcher().layout, body, vector, options)

    def eval(
        self,
        queries: Queries,
        qrels: File | Qrels | None = None,
        *,
        modes: Sequence[Mode] = (),
        measures: Sequence[str] = MEASURES,
        filter: Filter = None,
        weight: float = 0.5,
        window: int = 20,
        rescale: Rescale = "calibrated",
        scale: float | None = None,
        authority: Authority = True,
    ) -> Evaluation:
        """Compare modes on your queries, by `measures` if there are judgments. The rest is as in `search`."""
        options = SearchOptions(
            filter=filter, weight=weight, window=window, rescale=rescale, scale=scale, authority=authority
        )
        judgments = None if qrels is None else read_qrels(qrels)
        return evaluate(self._searcher(), read_queries(queries), judgments, modes, measures, options)

    def tune(
        self, queries: Queries, qrels: File | Qrels, *, window: int = 20, apply: bool = False, save_mode: bool = False
    ) -> Tuning:
        """Fit the scale and the authority weights to your judgments, and compare the modes.

        `apply` saves the fit in the index, and `save_mode` also makes the best mode its default.
        """
        with self._changing():
            return tune(self._new_searcher(), read_queries(queries), read_qrels(qrels), window, apply, save_mode)

    def audit(self, *, compare: str | Scorer | None = None, sample: int = DEFAULT_SAMPLE) -> DensityAudit:
        """Check that density varies and is not just length, and how the scorer `compare` agrees on a sample."""
        return audit(self._client(), make_scorer(compare) if compare else None, sample)

    def align(self, queries: Queries, *, min_cosine: float = 0.75, min_keywords: int = 2) -> Alignment:
        """Find the queries that some document covers: it is this near, and shares so many keywords."""
        return align(self._searcher(), read_queries(queries), min_cosine, min_keywords)

    def dashboards(self, url: str | None = None, *, tenant: str | None = None) -> list[Json]:
        """Build the index's saved objects, and import them into the Dashboards at `url` if one is given.

        `tenant` is `global`, `private` or a custom one's name. Without it, Dashboards chooses.
        """
        if tenant is not None and not url:
            raise FdidxError("`tenant` applies only to an import. Leave it out, or name the Dashboards.")
        objects = dashboards.saved_objects(self._searcher().layout)
        if url:
            dashboards.import_objects(url, objects, self._connection, tenant)
        return objects

    def _client(self) -> IndexClient:
        return IndexClient(self.cluster, self.name)

    def _new_searcher(self) -> Searcher:
        index = self._client()
        layout = index.layout()
        return Searcher(index, layout, chosen_embedder(self._embedder, layout.profile.embedder))

    def _searcher(self) -> Searcher:
        """One that is a few seconds old at most, so that another process's `tune` is picked up."""
        cached = self._cached
        if not cached or time.monotonic() - cached[0] > _FRESH_SECONDS:
            cached = self._cached = time.monotonic(), self._new_searcher()
        return cached[1]

    @contextmanager
    def _changing(self) -> Iterator[IndexClient]:
        try:
            yield self._client()
        finally:
            self._cached = None
