"""Enrich's options, and the profile that they and someone's mapping lead to."""

from collections.abc import Mapping
from dataclasses import dataclass

from fdidx.cluster.bulk import check_rate
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import DEFAULT_AUTHORITY, Profile, ProfileChanges, Versions
from fdidx.density.calibration import Calibration
from fdidx.density.claims import Scorer
from fdidx.embed import Embedder, NamedModel, dimension_of, model_name
from fdidx.errors import FdidxError
from fdidx.indexer.enrich import detect
from fdidx.indexer.enrich.versions import versions_of
from fdidx.indexer.scoring import check_bins
from fdidx.indexer.upgrade import format_changes
from fdidx.query.options import check_authority, check_tiers, with_weights


@dataclass(frozen=True, kw_only=True)
class EnrichOptions:
    """See `Index.enrich`."""

    versions: Versions | None = None
    text_field: str | None = None
    vector_field: str | None = None
    source_field: str | None = None
    source_map: Mapping[str, str] | None = None
    retracted_field: str | None = None
    parent_field: str | None = None
    infer_source: bool | None = None
    authority: Mapping[str, float] | None = None
    model: str | None = None
    store_claims: bool = False
    bins: int | None = None
    switch_scorer: bool = False
    slice: tuple[int, int] = (1, 1)
    rate: float | None = None
    dry_run: bool = False
    follow: bool = False
    rescan: bool = False
    embedder: Embedder | None = None
    precedes_ingest: bool = False
    """Then only the records that follow need have the parent field."""

    def __post_init__(self) -> None:
        check_bins(self.bins)
        check_rate(self.rate)
        check_authority({} if self.authority is None else self.authority)
        check_tiers((self.source_map or {}).values())
        if self.follow and self.dry_run:
            raise FdidxError("`dry_run` does not apply with `follow`. Leave one of them out.")
        if not 1 <= self.slice[0] <= self.slice[1]:
            raise FdidxError("`slice` must be part i of n, with i from 1 to n.")


def requested_changes(layout: Layout, options: EnrichOptions) -> ProfileChanges:
    """What the options set in the profile, or on a first run what the mapping does."""
    old = layout.installed
    is_first_run = not old
    changes = format_changes(old) if old else ProfileChanges(infer_source=True)
    changes["names"] = layout.wanted_names
    if old and old.is_leaving:  # An uninstall was given up.
        changes["is_leaving"] = False
    if options.text_field or is_first_run:
        changes["text_field"] = detect.text_field(layout, options.text_field)
        changes["title_field"] = detect.title_field(layout, changes["text_field"])
    if options.vector_field or is_first_run:
        changes["vector"] = detect.vector_field(layout, options.vector_field)
    if old and old.vector and changes.get("vector", old.vector) != old.vector:
        changes |= _without_what_served(old)
    if options.source_field:
        changes["source_field"] = detect.source_field(layout, options.source_field, "source_field")
    if options.retracted_field:
        changes["retracted_field"] = detect.source_field(layout, options.retracted_field, "retracted_field")
    if options.parent_field:
        is_a_column = old and old.owned
        parent = options.parent_field
        changes["parent_field"] = parent if is_a_column else detect.source_field(layout, parent, "parent_field")
    if options.source_map:
        merged = {**(old.source_map if old else {}), **options.source_map}
        changes["source_map"] = {label: name for label, name in merged.items() if name.strip()}
    if options.infer_source is not None:
        changes["infer_source"] = options.infer_source
    if options.authority:
        present = changes.get("authority", old.authority if old else DEFAULT_AUTHORITY)
        changes["authority"] = with_weights(present, options.authority)
    if options.store_claims:
        changes["store_claims"] = True
    if options.model:
        changes["embedder"] = model_name(options.model)
    if options.versions is not None or is_first_run:
        changes["versions"] = versions_of(layout, options.versions)
    return changes


def _without_what_served(old: Profile) -> ProfileChanges:
    """Other vectors come from another model, and need another fit."""
    changes = ProfileChanges(embedder=None, tuned=False, mode=None)
    return changes | {"authority": DEFAULT_AUTHORITY} if old.tuned else changes


def changed_profile(layout: Layout, changes: ProfileChanges, scorer: Scorer, embedder: Embedder | None) -> Profile:
    """The index's profile with these changes, or a first one of them. Refuses those that make no sense."""
    old = layout.installed
    if old:
        profile = old.updated(**changes)
        model_differs = old.embedder not in (None, profile.embedder)
        if old.owned and (model_differs or old.text_field != profile.text_field):
            raise FdidxError(f"ingest made {layout.name}, so its text field and model are fixed. Leave them out.")
    else:
        unfitted = {"owned": False, "scorer": scorer.name, "calibration": Calibration.fit([], [])}
        profile = Profile.model_validate(unfitted | changes)
    if profile.source_map and not profile.source_field:
        raise FdidxError("`source_map` needs `source_field`.")
    if model := changes.get("embedder"):
        dimension = dimension_of(embedder or NamedModel(model), query=True)
        if not profile.vector or dimension != profile.vector.dimension:
            raise FdidxError(f"{profile.embedder} makes vectors of {dimension}, unlike {layout.name}. Check `model`.")
    return profile
