"""The requests that read one index or alias."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from fdidx.cluster.client import Cluster, ndjson, path, patiently
from fdidx.cluster.errors import NO_INDEX, BusyClusterError, ClusterError, refusal, require_whole
from fdidx.cluster.fd_mapping import exact_name
from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.cluster.profile import Profile
from fdidx.errors import FdidxError
from fdidx.records import Json
from fdidx.retry import QUICK, retried
from fdidx.streams import in_background


class Request(NamedTuple):
    """A search's body, and the parameters that go in its URL."""

    body: Json
    params: dict[str, str]


@dataclass(frozen=True)
class IndexClient:
    cluster: Cluster
    name: str
    cluster_uuid: str | None = None
    """Of the cluster that a run began on."""

    def require_same_cluster(self) -> None:
        """Stop a run whose server has died, and left its port to another."""
        if self.cluster_uuid and self.cluster.uuid() not in (None, self.cluster_uuid):
            raise FdidxError(f"Another cluster now answers at {self.cluster.hosts}, so the run has stopped.")

    def layout(self) -> Layout:
        """The index as it is now."""
        _ = self.cluster.version  # Refuses a server that is too old.
        found = self.cluster.send("GET", path(self.name), flat_settings="true")
        indexes = (ConcreteIndex.of(name, found[name]) for name in sorted(found))
        return Layout(self.name, tuple(indexes))

    def layout_if_exists(self) -> Layout | None:
        try:
            return self.layout()
        except ClusterError as error:
            if error.kind != NO_INDEX:
                raise
            return None

    def refresh(self) -> None:
        """Make every write so far searchable."""

        def attempt() -> None:
            if self.cluster.send_once("POST", path(self.name, "_refresh"))["_shards"]["failed"]:
                raise BusyClusterError(f"A shard of {self.name} could not be refreshed. Try again.")

        patiently(attempt)

    def search(self, body: Json, **params: str | int) -> Json:
        return self.cluster.search(self.name, body, **params)

    def search_as_given(self, body: Json) -> list[Json]:
        """The hits of a request that the user wrote, which may rely on the index's default pipeline."""
        send = partial(self.cluster.send_once, "POST", path(self.name, "_search"), allow_partial_search_results="false")
        any_length = {"size": 0}  # A pipeline or `collapse` can leave fewer hits than were counted.
        hits: list[Json] = retried(lambda: require_whole(send(body), any_length), QUICK)["hits"]["hits"]
        return hits

    def search_all(self, requests: Sequence[Request]) -> list[list[Json]]:
        """Each request's hits, in one round trip."""
        if len(requests) > 1:
            replies = retried(partial(self._multi_search, requests), QUICK)
        else:
            replies = [self.search(body, **params) for body, params in requests]
        return [reply["hits"]["hits"] for reply in replies]

    def _multi_search(self, requests: Sequence[Request]) -> list[Json]:
        lines = ndjson(line for body, params in requests for line in (params, body | {"search_pipeline": "_none"}))
        replies: list[Json] = self.cluster.send_once("POST", path(self.name, "_msearch"), lines)["responses"]
        for reply, request in zip(replies, requests, strict=True):
            if "error" in reply:
                raise refusal(self.cluster.hosts, reply["status"], reply)
            require_whole(reply, request.body)
        return replies

    def scan(self, body: Json, page: int = 1000, shard: int | None = None) -> Iterator[Json]:
        """Every hit, in order of `_seq_no`. A document that is written meanwhile can come twice; none is missed.

        Not a scroll: on OpenSearch 3.5, ending one closes the vector files of an index with derived source, and its
        shards then fail every search. Nor does this hold anything open that could expire.
        """
        primaries = "_primary" if shard is None else f"_shards:{shard}|_primary"  # A replica may lag.

        def fetch(first: int, size: int) -> Json:
            later = {"range": {"_seq_no": {"gte": first}}}
            query = {"bool": {"filter": [body.get("query", {"match_all": {}}), later]}}
            request = body | {"query": query, "sort": ["_seq_no"], "size": size, "track_total_hits": size}
            return patiently(partial(self.search, request, preference=primaries))

        reply, size = fetch(0, page), page
        while len(hits := reply["hits"]["hits"]) == size:
            # Each shard counts for itself, so hits with the last number may go on in the next page. It takes them all.
            last, size = hits[-1]["sort"][0], page + reply["_shards"]["total"]
            coming = in_background(partial(fetch, last, size))
            yield from (hit for hit in hits if hit["sort"][0] < last)
            reply = coming.result()
        yield from hits

    def sample(self, layout: Layout, fields: list[str], size: int) -> list[Json]:
        """The `_source` of scored documents: at random, but alike on every run and any number of shards."""
        by_text_hash = {exact_name(layout, "fd.hash"): {"unmapped_type": "keyword"}}
        body = {"size": size, "query": layout.profile.scored_documents, "sort": [by_text_hash], "_source": fields}
        return [hit["_source"] for hit in self.search(body, preference="_primary")["hits"]["hits"]]

    def has_other_scores(self, profile: Profile) -> bool:
        """Whether any document still has the density of a scorer that the profile has left behind."""
        query = {"bool": {"filter": {"exists": {"field": "fd.z"}}, "must_not": profile.scored_documents}}
        return self.has_any(query)

    def count(self) -> int:
        return int(self.search({"size": 0, "track_total_hits": True})["hits"]["total"]["value"])

    def has_any(self, query: Json) -> bool:
        """Whether a query matches some document."""
        body = {"size": 1, "query": query, "stored_fields": "_none_", "track_total_hits": 1}
        return bool(self.search(body)["hits"]["hits"])
