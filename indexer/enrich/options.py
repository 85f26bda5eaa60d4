"""From enrich's options and someone's mapping to a profile."""

from collections.abc import Mapping
from dataclasses import dataclass

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.density.calibration import Calibration
from fdidx.density.claims import Scorer
from fdidx.embed import load_embedder, model_name
from fdidx.errors import FdidxError
from fdidx.indexer.enrich import detect
from fdidx.records import Json


@dataclass(frozen=True)
class EnrichOptions:
    """The index remembers the fields, the map, the model and `store_claims`, so a rerun needs none of them."""

    text_field: str | None = None
    vector_field: str | None = None
    source_field: str | None = None
    source_map: Mapping[str, str] | None = None
    retracted_field: str | None = None
    model: str | None = None
    store_claims: bool = False
    bins: int | None = None
    switch_scorer: bool = False
    slice: tuple[int, int] = (1, 1)
    rate: float | None = None
    dry_run: bool = False


def given_settings(layout: Layout, options: EnrichOptions) -> Json:
    """What the options set in the profile, or on a first run what the mapping does."""
    old = layout.installed
    names = (name for index in layout.indexes if index.profile for name in index.profile.names)
    given: Json = {"names": tuple(dict.fromkeys((*names, layout.name)))}
    if options.text_field or not old:
        given["text_field"] = detect.text_field(layout, options.text_field)
        given["title_field"] = detect.title_field(layout, given["text_field"])
    if options.vector_field or not old:
        given["vector"] = detect.vector_field(layout, options.vector_field)
    if options.source_field:
        given["source_field"] = detect.source_field(layout, options.source_field, "source_field")
    if options.retracted_field:
        given["retracted_field"] = detect.source_field(layout, options.retracted_field, "retracted_field")
    if options.source_map:
        given["source_map"] = dict(options.source_map)
    if options.store_claims:
        given["store_claims"] = True
    if options.model:
        given["embedder"] = model_name(options.model)
    return given


def configured(layout: Layout, given: Json, scorer: Scorer) -> Profile:
    old = layout.installed
    empty = Calibration.fit([], [])
    profile = (
        old.model_copy(update=given) if old else Profile(owned=False, scorer=scorer.name, calibration=empty, **given)
    )
    if (
        old
        and old.owned
        and (old.text_field, old.embedder or profile.embedder) != (profile.text_field, profile.embedder)
    ):
        raise FdidxError(f"ingest made {layout.name}, so its text field and model are fixed. Leave them out.")
    if profile.source_map and not profile.source_field:
        raise FdidxError("`source_map` needs `source_field`.")
    if "embedder" in given and profile.embedder:
        dimension = load_embedder(profile.embedder).embed(["fdidx"]).shape[1]
        if not profile.vector or dimension != profile.vector.dimension:
            raise FdidxError(f"{profile.embedder} makes vectors of {dimension}, unlike {layout.name}. Check `model`.")
    return profile
