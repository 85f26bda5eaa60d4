"""Files to an index of our own."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fdidx import mappings
from fdidx.cluster.client import Cluster, path
from fdidx.cluster.errors import ClusterError
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import DEFAULT_CHUNKING, Profile, VectorField
from fdidx.cluster.scan import refresh
from fdidx.density.claims import Scorer
from fdidx.embed import DEFAULT_MODEL, load_embedder, model_name
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.ingest import changes
from fdidx.indexer.ingest.catalogue import Catalogue
from fdidx.indexer.ingest.write import VECTOR, Chunk, pending_chunks, write_chunks
from fdidx.indexer.measure import measure_index
from fdidx.indexer.readers.fields import ReadOptions
from fdidx.indexer.readers.files import Sources, read
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import PendingText, ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.query import stored
from fdidx.records import Json, Progress
from fdidx.streams import batched

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class IngestOptions(ReadOptions):
    """`model`, `shards`, `bins` and `chunk_words` are fixed when the index is created."""

    model: str | None = None
    shards: int | None = None
    bins: int | None = None
    chunk_words: int | None = None
    replace: bool = False
    dry_run: bool = False


def ingest(
    cluster: Cluster, name: str, sources: Sources, options: IngestOptions, scorer: Scorer, progress: Progress
) -> Report:
    report = Report(dry_run=options.dry_run)
    if layout := Layout.find(cluster, name):
        _check(layout, options, scorer)
        refresh(cluster, name)
    catalogue = Catalogue(read(sources, options), report, progress, options.replace)
    if layout and catalogue.has_vectors and layout.profile.embedder and not options.model:
        raise FdidxError(
            f"The records bring their own vectors. If {layout.profile.embedder} made them, say so with `model`."
        )
    chunking = (options.chunk_words, options.chunk_words) if options.chunk_words else DEFAULT_CHUNKING
    if layout:
        chunking = layout.profile.chunking
        to_write = changes.changed(layout, catalogue, report, options.replace)
    else:
        to_write = ((document, False) for document in catalogue)
    texts = DiskList(
        pending for document, replaces in to_write for pending in pending_chunks(document, replaces, chunking)
    )
    if options.dry_run:
        report.written = sum(pending.target.number == 1 for pending in texts)
        report.usage = scorer.estimate(scoring.to_score(texts))
        return report

    scores: Iterable[ScoredText[Chunk]] = scoring.scored(texts, scorer)
    if texts and not (layout and layout.profile.calibration.count):
        # The model loads first, so that a wrong name costs no score.
        model, dimension = _vector_source(texts, options, catalogue.has_vectors) if not layout else (None, 0)
        calibration, scores = scoring.scored_and_calibrated(texts, scorer, options.bins or 3, progress)
        scored = {"scorer": scorer.name, "scorer_identity": scorer.identity, "calibration": calibration}
        if layout:
            layout = layout.agree(layout.profile.model_copy(update=scored))
        else:
            layout = _create(cluster, name, options, dimension, scored | {"embedder": model, "chunking": chunking})
            options = replace(options, model=model, chunk_words=chunking[0])
        _check(layout, replace(options, shards=None, bins=None), scorer)
    if layout:
        stored.install(cluster, layout.profile)
        for pmids in batched(sorted(catalogue.deleted), 10_000):
            query = {"terms": {"pmid": pmids}}
            first = {"bool": {"filter": [query, {"term": {"fd.chunk": 1}}]}}
            report.deleted += changes.delete(layout, first)
            refresh(cluster, name)
            changes.delete(layout, query)
        write_chunks(layout, texts, scores, report, progress)
        report.drift = measure_index(layout)
    report.usage = scorer.usage
    return report


def _check(layout: Layout, options: IngestOptions, scorer: Scorer) -> None:
    if not (layout.installed and layout.profile.owned and len(layout.indexes) == 1):
        raise FdidxError(
            f"{layout.name} exists, and ingest did not create it. Choose another name, or add FD* to this "
            "one with `enrich()`."
        )
    profile = layout.profile
    fixed = {
        "model": (options.model and model_name(options.model), profile.embedder),
        "shards": (options.shards, layout.shards),
        "chunk_words": (options.chunk_words, profile.chunking[0]),
        "bins": (options.bins, len(profile.calibration.bins)),
    }
    for argument, (asked, has) in fixed.items():
        if asked and asked != has:
            other = f"run `recalibrate(bins={asked})`" if argument == "bins" else "use a new index"
            raise FdidxError(f"{layout.name} was made with `{argument}={has!r}`, not {asked}. Omit it, or {other}.")
    scoring.require_same_scorer(profile, scorer)


def _vector_source(texts: DiskList[PendingText[Chunk]], options: IngestOptions, given: bool) -> tuple[str | None, int]:
    """The model that a new index records, and the length of its vectors."""
    if given:
        vector = next(v for pending in texts if (v := pending.target.document.vector) is not None)
        return options.model and model_name(options.model), len(vector)
    model = model_name(options.model or DEFAULT_MODEL)
    return model, load_embedder(model).embed(["fdidx"]).shape[1]


def _create(cluster: Cluster, name: str, options: IngestOptions, dimension: int, settled: Json) -> Layout:
    """The index is born with its calibration, so of two first ingests one creates it and the other joins."""
    space = "cosinesimil" if cluster.has_knn() else "exact"
    body, vector = mappings.load("index"), mappings.load("vectors")[space]
    if space == "exact":
        log.warning("%s has no k-NN plugin, so this index will use exact cosine, which is slower.", cluster.url)
    else:
        # With derived source, any client's scroll can leave an OpenSearch 3.5 shard unable to search.
        body["settings"] |= {"index.knn": True, "index.knn.derived_source.enabled": False}
        vector["dimension"] = dimension
    profile = Profile(
        names=(name,),
        owned=True,
        text_field="text",
        title_field="title",
        source_field="source",
        retracted_field="retracted",
        store_claims=True,
        vector=VectorField(name=VECTOR, dimension=dimension, space=space),
        **settled,
    )
    body["settings"]["index.number_of_shards"] = options.shards or 1
    body["mappings"]["_meta"] = {"fdidx": profile.model_dump(mode="json")}
    body["mappings"]["properties"][VECTOR] = vector
    body["mappings"]["properties"]["fd"]["properties"] |= mappings.load("fd")["properties"]
    try:
        cluster.send("PUT", path(name), body)
    except ClusterError as error:
        if error.kind != "resource_already_exists_exception":
            raise
    return Layout.awaited(cluster, name)
