"""Enrich beside a bare scroll and bulk update, and then enrich and uninstall under a concurrent writer."""

import random
import threading
from itertools import islice

from opensearchpy import OpenSearch, helpers

from benchmarks.common import arguments, empty, loaded, seconds, table, with_vectors
from tests.corpus import scan

VECTOR = {"type": "knn_vector", "dimension": 384, "method": {"name": "hnsw", "engine": "lucene", "space_type": "l2"}}


def owners(sources, settings):
    index = empty("bench-owner")
    client = OpenSearch(index.cluster.url, timeout=120)
    mapping = {"properties": {"text": {"type": "text"}, "embedding": VECTOR}}
    client.indices.create(index=index.name, body={"settings": {"index.knn": True} | settings, "mappings": mapping})
    helpers.bulk(client, ({"_index": index.name, "_id": name, "_source": s} for name, s in sources.items()))
    client.indices.refresh(index=index.name)
    return index, client


def bare(client, name):
    hits = helpers.scan(client, index=name, query={"_source": ["text"]})
    helpers.bulk(client, ({"_op_type": "update", "_index": name, "_id": h["_id"], "doc": {"n": 1}} for h in hits))
    client.indices.refresh(index=name)


def main():
    given = arguments(__doc__, count=10_000)
    records = list(with_vectors(loaded(given.data, "medical")))
    random.Random(0).shuffle(records)
    sources = {r.pop("id"): r for r in islice(records, given.count)}
    lines = []
    for name, dropped in (("With vectors", None), ("Text only", "embedding")):
        some = {key: {k: v for k, v in source.items() if k != dropped} for key, source in sources.items()}
        # The peer scrolls, which OpenSearch 3.5 does not survive with derived source.
        index, client = owners(some, {"index.knn.derived_source.enabled": False})
        peer = seconds(bare, client, index.name)
        index, client = owners(some, {"index.knn.derived_source.enabled": False})
        ours = seconds(index.enrich)
        lines.append([name, f"{len(some) / ours:,.0f}", f"{len(some) / peer:,.0f}", f"{peer / ours:.2f}x"])
    table("Documents a second", ["", "enrich", "Bare scroll and update", "Ratio"], lines)

    (index, client), stop, names, writes = owners(sources, {}), threading.Event(), list(sources), []

    def write():
        rng = random.Random(1)
        while not stop.wait(0.02):
            name = rng.choice(names)
            change = {"text": f"{sources[name]['text']} Edit {len(writes)}."}
            sources[name] |= change
            if len(writes) % 2:
                client.update(index=index.name, id=name, body={"doc": change}, retry_on_conflict=5)
            else:
                client.index(index=index.name, id=name, body=sources[name])
            writes.append(name)

    (writer := threading.Thread(target=write)).start()
    try:
        reports = index.enrich(), index.uninstall()
    finally:
        stop.set()
        writer.join()
    equal = sum(hit["_source"] == sources[hit["_id"]] for hit in scan(index, {}))
    asked = (
        {"query": {"knn": {"embedding": {"vector": sources[n]["embedding"], "k": 100}}}, "_source": False}
        for n in names
    )
    found = sum(
        n in {h["_id"] for h in index.cluster.search(index.name, q)["hits"]["hits"]}
        for n, q in zip(names, asked, strict=True)
    )
    print(f"\nenrich: {reports[0]}. uninstall: {reports[1]}. The owner wrote {len(writes):,} times meanwhile.")
    print(f"{equal:,} of {len(sources):,} sources are as the owner last wrote them; k-NN finds {found:,}.")
    empty(index.name)


if __name__ == "__main__":
    main()
