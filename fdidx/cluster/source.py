"""Reading fields out of a document's `_source`."""

from fdidx.cluster.profile import Profile
from fdidx.records import Json, has_retracted_title, is_true

TITLE_FIELDS = ("title", "Title", "metadata.title")


def values(source: object, field: str) -> list[object]:
    """A field's values, where a dotted name may be objects, lists or a literal key."""
    if isinstance(source, list):
        return [value for item in source for value in values(item, field)]
    if not field:
        return [] if source is None else [source]
    if not isinstance(source, dict):
        return []
    if "." not in field:
        return values(source[field], "") if field in source else []
    return [
        value
        for key, item in source.items()
        if key == field or field.startswith(key + ".")
        for value in values(item, field[len(key) + 1 :])
    ]


def is_retracted(source: Json, profile: Profile) -> bool:
    """Whether a document's title or its retraction field says so."""
    flags = (value for field in profile.retraction_fields for value in values(source, field))
    titles = (str(value) for field in TITLE_FIELDS for value in values(source, field))
    return any(map(is_true, flags)) or any(map(has_retracted_title, titles))


def text_of(source: Json, field: str | None) -> str:
    """A field's values as one text, a line for each."""
    return "\n".join(map(str, values(source, field))) if field else ""
