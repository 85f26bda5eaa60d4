"""What a stored document's own fields say about it."""

from fdidx.cluster.profile import Profile
from fdidx.cluster.source import TITLE_FIELDS, is_retracted, text_of, values
from fdidx.indexer.readers.fields import parent_in
from fdidx.indexer.scoring import PendingText
from fdidx.records import RESERVED, Json, tier


def source_filter(profile: Profile) -> Json:
    """The parts of `_source` that `enrich` reads."""
    if profile.owned and profile.vector:  # Any field may be filtered on, or be the parent.
        return {"excludes": [profile.vector.name]}
    fields = [*TITLE_FIELDS, *profile.retraction_fields, profile.text_field, profile.source_field, profile.parent_field]
    unread = [] if profile.store_claims else ["fd.claims"]
    return {"includes": [*filter(None, fields), "fd", "fd.*"], "excludes": unread}


def pending_text(source: Json, profile: Profile, place: str, inferred: str | None) -> PendingText[None]:
    """A document as the scorer's steps take it. `inferred` counts only if it has no tier of its own."""
    text, label = text_of(source, profile.text_field), given_tier(source, profile)
    retracted = is_retracted(source, profile)
    return PendingText(None, place, text, label, None if label else inferred, retracted, parent=parent(source, profile))


def given_tier(source: Json, profile: Profile) -> str | None:
    """The first of a document's labels that the map knows, else its first label."""
    labels = [str(value) for value in values(source, profile.source_field)] if profile.source_field else []
    mapped = [profile.source_map[label] for label in labels if label in profile.source_map]
    return tier(next(iter(mapped + labels), "")) or None


def parent(source: Json, profile: Profile) -> str | None:
    """The value of its parent field."""
    if profile.owned and profile.parent_field:  # The record's fields, as `ingest` read them.
        moved = source.get("extra")
        kept = {key: value for key, value in source.items() if key not in RESERVED}
        source = kept | (moved if isinstance(moved, dict) else {})
    return parent_in(source, profile.parent_field)
