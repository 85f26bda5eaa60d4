"""The other chunks of a changed document, whose inferred tier or tags may change with it."""

from collections.abc import Iterable, Iterator

from fdidx.cluster.fd_mapping import exact_name
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.indexer.enrich import labels
from fdidx.indexer.enrich.guards import own_fd
from fdidx.records import Json
from fdidx.streams import batched


def of(index: IndexClient, layout: Layout, profile: Profile, hits: Iterable[Json], body: Json) -> Iterator[Json]:
    """Those that have been enriched, as hits for `body`. Any other is itself among the changed."""
    shares_tiers = profile.parent_field and profile.infer_source
    parents: set[str | None] = set()
    records: set[str | None] = set()
    for source in (hit["_source"] for hit in hits):
        if shares_tiers:
            parents |= {labels.parent(source, profile), own_fd(source).get("document")}
        if profile.has_chunks:
            records.add(own_fd(source).get("parent"))
    for field, names in ((exact_name(layout, "fd.document"), parents), ("fd.parent", records)):
        for some in batched(filter(None, names), 10_000):
            yield from index.scan(body | {"query": {"terms": {field: some}}})
