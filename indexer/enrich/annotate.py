"""`fd` for a document that an application is about to write itself."""

from collections.abc import Mapping
from typing import Any

from fdidx.cluster.layout import Layout
from fdidx.density.claims import Scorer
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.enrich import labels
from fdidx.indexer.enrich.guards import has_foreign_fd
from fdidx.indexer.enrich.tiers import own_tier
from fdidx.indexer.upgrade import replaces_earlier_version
from fdidx.records import Json


def annotated(layout: Layout, document: Mapping[str, Any], scorer: Scorer) -> Json:
    """A copy of a document's `_source`, with the `fd` that `enrich` would give it."""
    profile = layout.profile
    if profile.owned:
        raise FdidxError(f"ingest made {layout.name}, so add documents to it with `ingest()`.")
    if not isinstance(document, Mapping):
        raise FdidxError(f"A document must be a dict, as you would index it, not {type(document).__name__}.")
    if replaces_earlier_version(scorer, profile):
        raise FdidxError(f"An earlier release scored {layout.name}. Run `enrich()` once.")
    scoring.require_same_scorer(profile, scorer)
    source = dict(document)
    if has_foreign_fd(source):
        raise FdidxError("The document has a field `fd` that is not fdidx's. Rename that field.")
    text = labels.pending_text(source, profile, "the document", own_tier(source, profile))
    if not text.text:
        raise FdidxError(
            f"The document has no text in {profile.text_field}. Pass its `_source`, as you would index it."
        )
    ((_, score),) = scoring.scored([text], scorer)
    return source | {"fd": scoring.fd_fields(text, score, profile)}
