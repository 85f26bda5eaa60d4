"""The owner's word on how an index's documents are versioned, which decides how they can be written."""

import os
from typing import cast, get_args

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Versions
from fdidx.errors import FdidxError

_VARIABLE = "FDIDX_VERSIONS"


def versions_of(layout: Layout, given: Versions | None) -> Versions:
    """What the owner says now, or has said to this index, or says in the environment. It is never guessed."""
    has_no_choice = all(index.data_stream or (index.profile and index.profile.owned) for index in layout.indexes)
    if given is not None:
        if _checked(given, "`versions`") == "external" and has_no_choice:
            raise FdidxError(f"{layout.name} is a data stream or was made by ingest, so leave `versions` out.")
        return given
    if has_no_choice:
        return "internal"
    if layout.installed:
        return layout.installed.versions
    if usual := os.environ.get(_VARIABLE):
        return _checked(usual, _VARIABLE)
    raise FdidxError(
        f"Nothing was written. Say once how {layout.name} is versioned, since OpenSearch does not record it. If your "
        "writes set no version_type, as LangChain's, LlamaIndex's and Haystack's do not, add `versions='internal'`. "
        f"If any does, add `versions='external'`. {_VARIABLE} can say it for every new index."
    )


def _checked(value: str, name: str) -> Versions:
    if value not in get_args(Versions):
        raise FdidxError(f"{name} must be internal or external, not {value!r}.")
    return cast(Versions, value)
