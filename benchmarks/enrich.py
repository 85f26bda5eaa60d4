"""Enrich and recalibrate beside a bare scroll and bulk update; then enrich and uninstall under a concurrent writer."""

import random
import threading

import numpy as np
from opensearchpy import helpers

from benchmarks.common import arguments, as_json, empty, medical_records, owners, seconds, table
from tests.corpus import scan

# The peer scrolls, which OpenSearch 3.5 does not survive with derived source.
STORED_VECTORS = {"index.knn.derived_source.enabled": False}


def bare(client, name, number):
    hits = helpers.scan(client, index=name, query={"_source": ["text"]})
    updates = ({"_op_type": "update", "_index": name, "_id": hit["_id"], "doc": {"n": number}} for hit in hits)
    helpers.bulk(client, updates)
    client.indices.refresh(index=name)


def one_round(records, versions):
    """Seconds for the peer's two passes, and for enrich and recalibrate. Each pair has a new index."""
    index, client = owners(records, STORED_VECTORS)
    peer = [seconds(bare, client, index.name, number) for number in (1, 2)]
    index, _ = owners(records, STORED_VECTORS)
    return peer, [seconds(index.enrich, versions=versions), seconds(index.recalibrate, bins=5)]


def rates(records, rounds):
    without_vectors = [{key: value for key, value in each.items() if key != "embedding"} for each in records]
    kinds = (
        ("With vectors of 384", records, "internal"),
        ("Text only", without_vectors, "internal"),
        ("Text only, `--versions external`", without_vectors, "external"),
    )
    for kind, some, versions in kinds:
        peers, ours = np.median([one_round(some, versions) for _ in range(rounds)], axis=0)
        for job, peer, own in zip(("enrich", "recalibrate"), peers, ours, strict=True):
            yield job, kind, f"{len(some) / own:,.0f}", f"{len(some) / peer:,.0f}", f"{peer / own:.2f}x"


def under_a_writer(records):
    (index, client), stop, writes = owners(records), threading.Event(), []
    sources = {record["id"]: record for record in records}

    def write():
        rng = random.Random(1)
        while not stop.wait(0.02):
            name = rng.choice(records)["id"]
            change = {"text": f"{sources[name]['text']} Edit {len(writes)}."}
            sources[name] |= change
            if len(writes) % 2:
                client.update(index=index.name, id=name, body={"doc": change}, retry_on_conflict=5)
            else:
                client.index(index=index.name, id=name, body=sources[name])
            writes.append(name)

    def is_found(name):
        body = {"query": {"knn": {"embedding": {"vector": sources[name]["embedding"], "k": 100}}}, "_source": False}
        return name in {hit["_id"] for hit in index.cluster.search(index.name, body)["hits"]["hits"]}

    (writer := threading.Thread(target=write)).start()
    try:
        reports = index.enrich(versions="internal"), index.uninstall()
    finally:
        stop.set()
        writer.join()
    equal = sum(hit["_source"] == sources[hit["_id"]] for hit in scan(index, {}))
    found = sum(map(is_found, sources))
    print(f"\nenrich: {reports[0]}. uninstall: {reports[1]}. The owner wrote {len(writes):,} times meanwhile.")
    print(f"{equal:,} of {len(sources):,} sources are as the owner last wrote them; k-NN finds {found:,}.")


def main():
    given = arguments(__doc__, count=10_000, rounds=3, only="rates,writer")
    records = list(as_json(medical_records(given.data)[: given.count]))
    if "rates" in given.only:
        table("Documents a second", ["", "", "fdidx", "Bare scroll and update", "Ratio"], rates(records, given.rounds))
    if "writer" in given.only:
        under_a_writer(records)
    empty("bench-owner")


if __name__ == "__main__":
    main()
