"""`ingest`: read, find what is new, score, calibrate, embed and write."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.cluster.store import ProfileStore
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.density.study_type import tiers_of_parents
from fdidx.embed import DEFAULT_MODEL, Embedder, NamedModel, chosen_embedder, dimension_of, model_name
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.enrich.options import EnrichOptions
from fdidx.indexer.enrich.run import enrich
from fdidx.indexer.ingest import changes
from fdidx.indexer.ingest.catalogue import Catalogue
from fdidx.indexer.ingest.create import create
from fdidx.indexer.ingest.options import IngestOptions, require_compatible
from fdidx.indexer.ingest.origins import Mirrored
from fdidx.indexer.ingest.tidy import Tidier
from fdidx.indexer.ingest.write import Chunk, pending_chunks, write_chunks
from fdidx.indexer.measure import measure_index
from fdidx.indexer.readers.files import Sources, each_source, read
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import PendingText, ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.indexer.upgrade import format_changes, replaces_earlier_version
from fdidx.query import stored
from fdidx.query.mapped_fields import all_of
from fdidx.query.options import with_weights
from fdidx.query.tagged_fields import UNTAGGED
from fdidx.records import Progress


def ingest(
    index: IndexClient,
    sources: Sources,
    options: IngestOptions,
    scorer: Scorer,
    own_embedder: Embedder | None,
    progress: Progress,
) -> Report:
    """Write the records that the index does not hold yet, and create it if need be."""
    report = Report(dry_run=options.dry_run)
    index = replace(index, cluster_uuid=index.cluster.uuid())
    if layout := index.layout_if_exists():
        require_compatible(layout, options)
        if not replaces_earlier_version(scorer, layout.profile):
            scoring.require_same_scorer(layout.profile, scorer)
        index.refresh()
    catalogue = _read(index, layout, sources, options, report, progress)
    brings_vectors = catalogue.dimension is not None or own_embedder is not None
    if layout and layout.profile.embedder and brings_vectors and not options.model:
        raise FdidxError(
            f"The records bring their own vectors, or your embedder would make them. If they are those of "
            f"{layout.profile.embedder}, say so with `model`."
        )
    if layout:
        layout = _bring_up_to_date(index, layout, options, scorer, progress, report)
    texts = DiskList(_chunks_to_write(layout.profile if layout else None, catalogue, options))
    if catalogue.retractions and not (layout or texts):
        raise FdidxError(
            f"There are only retractions to write, and no index {index.name} to remember them. Ingest them with the "
            "papers, or after those."
        )
    if options.dry_run:
        _count_planned(catalogue, texts)
        report.usage = scorer.estimate(scoring.to_score(texts))
        return report

    scores = scoring.scored(texts, scorer)
    if texts and not layout:
        model = options.model or (None if brings_vectors else DEFAULT_MODEL)
        options = replace(options, model=model and model_name(model))
        # The model loads first, so that a wrong name costs no scoring.
        dimension = catalogue.dimension or dimension_of(own_embedder or NamedModel(str(options.model)))
        layout, scores = _first_load(index, texts, options, dimension, scorer, progress)
    elif texts and layout and not layout.profile.calibration.count:  # Nothing in it could be scored so far.
        calibration, scores = scoring.calibrated(texts, scorer, len(layout.profile.calibration.bins), progress)
        fitted = layout.profile.updated(scorer_identity=scorer.identity, calibration=calibration)
        layout = ProfileStore(index).save_first(fitted, seen=layout)

    if layout:
        scoring.require_same_scorer(layout.profile, scorer)  # Another writer may have been first.
        stored.install(index.cluster, layout)
        embedder = chosen_embedder(own_embedder, layout.profile.embedder)
        replaced = write_chunks(index, layout.profile, embedder, texts, scores, options.rate, report, progress)
        Tidier(index, report, options.rate).finish(layout.profile, catalogue, replaced)
        report.drift = measure_index(index)
    report.usage = scorer.usage
    return report


def _read(
    index: IndexClient,
    layout: Layout | None,
    sources: Sources,
    options: IngestOptions,
    report: Report,
    progress: Progress,
) -> Catalogue:
    """Read every record, and match it with what the index holds."""
    catalogue = Catalogue(report, overwrite=options.replace)
    if options.mirror:
        sources = list(each_source(sources))
        catalogue.mirrored = Mirrored.of(sources)
    if layout:
        catalogue.index, catalogue.retractions = index, set(layout.profile.retractions)
    remembered = layout.profile.parent_field if layout else None
    parent_field = options.reading.parent_field or remembered
    catalogue.read(read(sources, replace(options.reading, parent_field=parent_field)), progress)
    if parent_field != remembered and catalogue and not any(document.parent for document in catalogue):
        raise FdidxError(f"No record has a value in the field {parent_field}. Check `parent_field`.")
    return catalogue


def _bring_up_to_date(
    index: IndexClient, layout: Layout, options: IngestOptions, scorer: Scorer, progress: Progress, report: Report
) -> Layout:
    """Upgrade an earlier release's index, or finish doing so, and apply options that bear on what it holds."""
    profile = layout.profile
    is_behind = format_changes(profile) or replaces_earlier_version(scorer, profile)
    is_unfinished = profile.scorer == OfflineScorer.name and index.has_other_scores(profile)
    lacks_tags = index.has_any(all_of(UNTAGGED, {"exists": {"field": "fd.parent"}}))
    parent_field = options.reading.parent_field
    if (
        is_behind
        or lacks_tags
        or is_unfinished
        or options.infer_source is not None
        or parent_field not in (None, profile.parent_field)
    ):
        in_place = EnrichOptions(
            parent_field=parent_field,
            precedes_ingest=True,
            infer_source=options.infer_source,
            authority=options.authority,
            rate=options.rate,
            dry_run=options.dry_run,
        )
        done = enrich(index, in_place, scorer, progress)
        report.rewritten = done.written
        report.failed += done.failed
        report.problems += done.problems
        return index.layout()
    if options.authority and not options.dry_run:
        return ProfileStore(index).update(authority=with_weights(profile.authority, options.authority))
    return layout


def _count_planned(catalogue: Catalogue, texts: DiskList[PendingText[Chunk]]) -> None:
    """Fill a dry run's report."""
    report = catalogue.report
    for chunk in (text.target for text in texts if text.target.number == 1):
        report.written += 1
        if chunk.replaces:
            report.count_replaced(chunk.document.id)
    report.count_deleted(changes.removals(catalogue).ids)


def _chunks_to_write(
    profile: Profile | None, catalogue: Catalogue, options: IngestOptions
) -> Iterator[PendingText[Chunk]]:
    infers = profile.infer_source if profile else options.infer_source is not False
    chunking = profile.chunking if profile else options.chunking

    @cache
    def parents_tiers() -> dict[str, str | None]:
        chunks = ((each.parent, scoring.inferred_tier(each)) for each in catalogue if each.parent and not each.source)
        return tiers_of_parents(chunks)

    for entry in changes.to_write(catalogue, chunking):
        document, inferred = entry.document, None
        if infers and not document.source:
            inferred = parents_tiers()[document.parent] if document.parent else scoring.inferred_tier(document)
        yield from pending_chunks(entry, chunking, inferred)


def _first_load(
    index: IndexClient,
    texts: DiskList[PendingText[Chunk]],
    options: IngestOptions,
    dimension: int,
    scorer: Scorer,
    progress: Progress,
) -> tuple[Layout, Iterator[ScoredText[Chunk]]]:
    """Score every text, and create the index with their calibration."""
    calibration, scores = scoring.calibrated(texts, scorer, options.bins or scoring.DEFAULT_BINS, progress)
    layout = create(index, options, dimension, scorer, calibration)
    # If another writer created it first, these chunks and their vectors must still suit it.
    require_compatible(layout, replace(options, chunk_words=options.chunking[0], shards=None, bins=None))
    return layout, scores
