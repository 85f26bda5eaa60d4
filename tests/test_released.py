"""What release 0.1.0 stored still opens, and ranks as it did. released/record.py made the files."""

import json
from pathlib import Path

import numpy as np
import pytest

from fdidx.density.llm.prompt import Question
from tests.corpus import ids, put, stored

RECORDINGS = sorted(Path(__file__).with_name("released").glob("*.json"))


@pytest.fixture(params=RECORDINGS, ids=lambda file: file.stem)
def recording(request, index):
    """A recording, restored as `index`."""
    recording = json.loads(request.param.read_text().replace(f"released-{request.param.stem}", index.name))
    index.cluster.send("PUT", f"/{index.name}", {key: recording[key] for key in ("settings", "mappings")})
    for name, script in recording["scripts"].items():
        index.cluster.send("PUT", f"/_scripts/{name}", {"script": script})
    put(index, recording["documents"])
    return recording


def test_a_released_index_ranks_as_it_did(index, recording):
    assert len(recording["searches"]) == 12
    for search in recording["searches"]:
        result = index.search(**search["asked"])
        names, scores = zip(*search["hits"], strict=True)
        found = np.array([hit.score for hit in result])
        if search["asked"]["mode"].startswith("bm25"):
            found *= scores[0] / found[0]  # The size of BM25's scores depends on the server's version.
        assert ids(result) == list(names), search["asked"]["mode"]
        np.testing.assert_allclose(found, scores, atol=1e-5)


def test_a_released_index_needs_no_rewriting(index, recording):
    status = index.status()
    assert (status.coverage, set(status.scripts.values())) == (1, {"current"})
    assert index.enrich().written == 0 and stored(index) == recording["documents"]


def test_answers_in_a_released_claim_cache_keep_their_keys():
    key = Question("gemini:gemini-3.5-flash-lite", ("Pain fell by 30%.",)).key
    assert key == "a45a9f9826f054477e64022198ce664d71031df3a7dd399b910af7661ebbf6bc"
