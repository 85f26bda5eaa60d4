"""What every adapter tells its framework about a hit."""

from fdidx.query.hits import Hit
from fdidx.records import Json

FIGURES = ("score", "cosine", "fd_rescaled", "z", "raw", "claim_count", "bin", "source", "source_inferred", "status")
IDS = ("parent", "chunk_id")


class Metadata(dict[str, object]):
    """Prints without fdidx's own keys, since a list of documents that is put in a prompt prints its metadata."""

    def __repr__(self) -> str:
        return repr({key: value for key, value in self.items() if not is_bookkeeping(key, value)})


def is_bookkeeping(key: str, value: object) -> bool:
    """Whether fdidx added this entry, and it would mean nothing to a language model."""
    return key == "fd" or key.startswith("fd_") or (key == "retracted" and value is False)


def figures(hit: Hit) -> Json:
    return {name if name.startswith("fd_") else f"fd_{name}": getattr(hit, name) for name in FIGURES + IDS}


def own_fields(hit: Hit) -> Json:
    """The document's other fields, out of the `metadata` object in which two of the frameworks keep them."""
    fields = {"title": hit.title} if hit.title else {}
    nested = hit.fields.get("metadata")
    if not isinstance(nested, dict):
        return fields | hit.fields
    return fields | {key: value for key, value in hit.fields.items() if key != "metadata"} | nested
