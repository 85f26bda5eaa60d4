"""Invented documents, and the NumPy reference for the ranking."""

import json
import random
from importlib.resources import files

import numpy as np

from fdidx.cluster.index_client import IndexClient

SAMPLE = str(files("fdidx.cli") / "sample.jsonl")
QUESTION = "Does velotrin lower the risk of a heart attack?"
DIMENSION = 16
SOURCES = ["COCHRANE_SR", "CLINICAL_RCT", "SCIENTIFIC_PMC", "NEWS", "MY_OWN", None]
DRUGS = ["velotrin", "somnavex", "glucaphen", "pulmarex", "cefalume"]


def text(rng):
    drug, dense, praise = rng.choice(DRUGS), rng.random(), ["kind", "mild", "new", "odd", "safe"]
    return " ".join(
        f"In {rng.randint(20, 900)} patients, {drug} cut pain by {rng.randint(2, 60)}% (P = 0.0{rng.randint(1, 9)})."
        if rng.random() < dense
        else f"Some believe that {drug} might be {' and '.join(rng.sample(praise, rng.randint(1, 5)))}."
        for _ in range(rng.randint(2, 14))
    )


def vector(seed):
    return np.random.default_rng(seed).normal(size=DIMENSION).astype(np.float32) + 0.5


def documents(count, start=0):
    """With vectors of their own, which are not of unit length."""
    return [
        {
            "id": f"d{n}",
            "title": f"Study {n}",
            "text": text(random.Random(n)),
            "source": SOURCES[n % len(SOURCES)],
            "year": 2000 + n % 25,
            "embedding": vector(n).tolist(),
        }
        for n in range(start, start + count)
    ]


def url_of(index):
    """Its cluster's address, with the password."""
    return index._connection.urls[0].geturl() if index._connection.urls else index.cluster.url


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def scan(index, body):
    client = IndexClient(index.cluster, index.name)
    client.refresh()
    return client.scan(body)


def stored(index):
    return {hit["_id"]: hit["_source"] for hit in scan(index, {})}


def versions(index):
    return {hit["_id"]: hit["_version"] for hit in scan(index, {"version": True})}


def last_writes(index):
    """Unlike a version, this changes with fdidx's writes too."""
    return {hit["_id"]: hit["_seq_no"] for hit in scan(index, {"seq_no_primary_term": True})}


def ids(result):
    return [hit.id for hit in result]


def owners_index(index, count=120, name=None, mapping=None, settings=None, space="l2", start=0):
    """An index that someone else made. Returns what they wrote."""
    method = {"name": "hnsw", "engine": "lucene", "space_type": space}
    properties = {
        "body": {"type": "text"},
        "kind": {"type": "keyword"},
        "vec": {"type": "knn_vector", "dimension": DIMENSION, "method": method},
    }
    mapping = dict(mapping or {})
    mapping["properties"] = properties | mapping.get("properties", {})
    settings = {"index.knn": True, "index.number_of_replicas": 0} | (settings or {})
    index.cluster.send("PUT", f"/{name or index.name}", {"settings": settings, "mappings": mapping})
    sources = {
        d["id"]: {"body": d["text"], "kind": d["source"] or "other", "vec": np.round(d["embedding"], 3).tolist()}
        for d in documents(count, start)
    }
    put(index, sources, name)
    return sources


def put(index, sources, name=None, **action):
    if sources:
        lines = (line for key, source in sources.items() for line in ({"index": {"_id": key, **action}}, source))
        body = "".join(json.dumps(line) + "\n" for line in lines).encode()
        reply = index.cluster.send("POST", f"/{name or index.name}/_bulk", body, refresh="true")
        assert not reply["errors"], reply["items"][0]


def rescaled(fd, profile, authority=True):
    if fd.get("status") == "retracted":
        return 0.0
    weight = profile.authority.get(fd.get("source") or fd.get("inferred_source"), 1.0) if authority else 1.0
    return profile.scale * (np.clip(fd.get("z") or 0.0, -3, 3) + 3) * weight


def cosines(sources, query, profile):
    """Each document's cosine with the query, by id."""
    vectors = np.array([source[profile.vector.name] for source in sources.values()], dtype=float)
    return dict(zip(sources, vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query), strict=True))


def reference(sources, query, profile, weight=0.5, window=20, authority=True):
    """Every document's id and score, in the order that the method gives."""
    cosine = np.array(list(cosines(sources, query, profile).values()))
    order = np.argsort(-cosine)
    scores = (1 - weight) * cosine
    fds = [source.get("fd", {}) for source in sources.values()]
    scores[order[:window]] += weight * np.array([rescaled(fds[at], profile, authority) for at in order[:window]])
    names = list(sources)
    return [(names[at], scores[at]) for at in np.argsort(-scores)]


def assert_ranks_as(result, expected):
    assert ids(result) == [name for name, _ in expected]
    np.testing.assert_allclose([hit.score for hit in result], [score for _, score in expected], atol=1e-5)
