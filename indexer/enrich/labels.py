"""What a stored document's own fields say about it."""

from fdidx.cluster.profile import Profile
from fdidx.cluster.source import values
from fdidx.indexer.readers.fields import parent_in
from fdidx.records import RESERVED, Json, tier


def source_filter(profile: Profile, with_claims: bool = False) -> Json:
    """The parts of `_source` that `enrich` reads."""
    fields = [profile.title_field, profile.text_field, profile.source_field, profile.retracted_field]
    fields += [profile.parent_field, "fd", "fd.*"]
    unread = [] if with_claims else ["fd.claims"]
    if profile.owned and profile.vector:  # Any field may be filtered on, or be the parent.
        return {"excludes": [*unread, profile.vector.name]}
    return {"includes": list(filter(None, fields)), "excludes": unread}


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
