"""Record the indexes that a released fdidx writes, and its rankings of them, for test_released.py.

Run it from a checkout of the release, with that release installed: record.py URL FOLDER
"""

import json
import sys
from pathlib import Path

from opensearchpy import OpenSearch

from fdidx import Index
from tests.corpus import documents, owners_index, put, vector

MODES = ("fd", "cosine", "bm25", "bm25-fd", "hybrid", "hybrid-fd")
QUERIES = {"velotrin pain": 9001, "somnavex might be mild": 9002}
COPIED_SETTINGS = ("index.knn", "index.number_of_shards", "index.knn.derived_source.enabled")


def ingested(index):
    """With a retracted paper, an unreadable one and one in chunks."""
    records = documents(48)
    records[5]["retracted"] = True
    records[9]["text"] = "Die Behandlung mit velotrin wurde von der Klinik beendet."
    records[14]["text"] = " ".join(record["text"] for record in records[20:24])
    index.ingest(records, chunk_words=150)


def enriched(index):
    """Someone else's index, of three shards in the l2 space."""
    owners_index(index, 48, settings={"index.number_of_shards": 3})
    index.enrich(source_field="kind", source_map={"MY_OWN": "CLINICAL_RCT"})


def recorded(index, client):
    (described,) = client.indices.get(index=index.name, flat_settings=True).values()
    scripts = client.cluster.state(metric="metadata")["metadata"]["stored_scripts"]
    hits = client.search(index=index.name, body={"size": 1000, "sort": ["_seq_no"]})["hits"]["hits"]
    sources = {hit["_id"]: hit["_source"] for hit in hits}
    settings = {name: value for name, value in described["settings"].items() if name in COPIED_SETTINGS}
    # Replaced versions count in BM25's statistics, so search a fresh copy, as the test will.
    client.indices.delete(index=index.name)
    client.indices.create(index=index.name, body={"settings": settings, "mappings": described["mappings"]})
    put(index, sources)
    searches = []
    for text, seed in QUERIES.items():
        for mode in MODES:
            asked = {"text": text, "vector": vector(seed).tolist(), "mode": mode}
            searches.append({"asked": asked, "hits": [[hit.id, hit.score] for hit in index.search(**asked)]})
    return {
        "settings": settings,
        "mappings": described["mappings"],
        "scripts": {
            name: {"lang": script["lang"], "source": script["source"]}
            for name, script in scripts.items()
            if index.name in name
        },
        "documents": sources,
        "searches": searches,
    }


def main(url, folder):
    client = OpenSearch(url)
    for fill in (ingested, enriched):
        index = Index(f"released-{fill.__name__}", url)
        fill(index)
        Path(folder, f"{fill.__name__}.json").write_text(json.dumps(recorded(index, client)) + "\n")
        client.indices.delete(index=index.name)


if __name__ == "__main__":
    main(*sys.argv[1:])
