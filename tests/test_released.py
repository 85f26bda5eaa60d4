"""What release 0.1.0 stored still opens, and ranks as it did. released/record.py made the files."""

import copy
import json
import time
from pathlib import Path

import numpy as np
import pytest

from fdidx import FdidxError, Index, Scorer
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.store import ProfileStore
from fdidx.density.llm.prompt import Question
from fdidx.density.offline import score_text
from tests.corpus import documents, ids, last_writes, put, stored, vector
from tests.standins.gateway import Gateway, is_write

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
        if search["asked"]["mode"].startswith("hybrid"):  # The release fused by another formula.
            assert len(result) == len(names) and names[0] in ids(result)[:3]
            continue
        found = np.array([hit.score for hit in result])
        if search["asked"]["mode"].startswith("bm25"):
            found *= scores[0] / found[0]  # The size of BM25's scores depends on the server's version.
        assert ids(result) == list(names), search["asked"]["mode"]
        np.testing.assert_allclose(found, scores, atol=1e-5)


def test_only_enrich_and_ingest_change_how_a_released_index_ranks(index, recording):
    before = index.status()
    assert index.recalibrate().written == 0 and stored(index) == recording["documents"]
    assert before.coverage == 1 and before.profile.deviation == pytest.approx(
        index.status().profile.deviation, rel=0.01
    )
    test_a_released_index_ranks_as_it_did(index, recording)


def fresh(recording, new_index):
    """The same documents in an index of this release's."""
    index = new_index()
    mappings = copy.deepcopy(recording["mappings"])
    profile = mappings.pop("_meta")["fdidx"]
    del mappings["properties"]["fd"]
    index.cluster.send("PUT", f"/{index.name}", {"settings": recording["settings"], "mappings": mappings})
    put(index, {name: without_fd(source) for name, source in recording["documents"].items()})
    index.enrich(
        versions="internal",
        **{key: profile[key] for key in ("text_field", "source_field", "source_map", "retracted_field")},
    )
    return index


def without_fd(source):
    return {key: value for key, value in source.items() if key != "fd"}


def figures(index):
    keys = ("z", "raw", "claim_count", "source", "status", "scorer", "calibration")
    return {name: [source["fd"][key] for key in keys] for name, source in stored(index).items()}


def tuned_by_its_user(index):
    ProfileStore(IndexClient(index.cluster, index.name)).update(scale=0.9, tuned=True, authority={"NEWS": 0.33})


def test_enrich_upgrades_a_released_index(index, recording, new_index, cli, monkeypatch):
    monkeypatch.delenv("FDIDX_VERSIONS")
    count = len(recording["documents"])
    tuned_by_its_user(index)
    before = last_writes(index), index.status()
    dry = cli("enrich", "--dry-run", index=index)
    assert f"rewrites {count} documents" in dry.stderr and (last_writes(index), index.status()) == before

    said = cli("enrich", index=index).stderr
    assert f"rewrites {count} documents" in said and "tuned scale is estimated again" in said
    status, expected = index.status(), fresh(recording, new_index)
    assert figures(index) == figures(expected)
    assert {name: without_fd(source) for name, source in stored(index).items()} == {
        name: without_fd(source) for name, source in recording["documents"].items()
    }
    profile = status.profile
    assert (profile.format, profile.tuned, profile.infer_source, set(status.scripts.values())) == (
        2,
        False,
        True,
        {"current"},
    )
    assert (profile.authority["NEWS"], profile.authority["SYSTEMATIC_REVIEW"]) == (0.33, 1.1)
    assert 0 < profile.scale < 0.2 and index.enrich().written == 0


@pytest.mark.parametrize("recording", RECORDINGS[1:], indirect=True, ids=["ingested"])
def test_a_released_index_is_filtered_exactly_or_asks_for_its_upgrade(index, recording):
    def found(filter):
        return sorted(ids(index.search(vector=vector(1), filter=filter, chunks=True, size=100)))

    first = recording["documents"]["d14"]
    put(index, {"d14": first | {"Dept": "HR", "fd": first["fd"] | {"tags": ["Dept=HR"]}}})
    chunks = sorted(name for name, source in recording["documents"].items() if source["fd"]["parent"] == "d14")
    assert found("Dept=HR") == ["d14"] and found("id=d14") == chunks and "d14" not in found("year!=2014")
    for filter in ("Dept!=HR", "dept=HR"):
        with pytest.raises(FdidxError, match=r"Run `enrich\(\)` once"):
            found(filter)
    index.enrich()
    assert found("dept=HR") == chunks and len(found("Dept!=HR")) == len(recording["documents"]) - len(chunks)


@pytest.mark.parametrize("recording", RECORDINGS[1:], indirect=True, ids=["ingested"])
def test_ingest_upgrades_a_released_index_at_the_given_rate(index, recording, url, caplog):
    count, times = len(recording["documents"]), []
    dry = index.ingest(documents(1, 100), dry_run=True)
    assert (dry.written, dry.rewritten, stored(index)) == (1, count, recording["documents"])
    with Gateway(url, lambda *asked: times.append(time.monotonic()) if is_write(*asked) else None) as gateway:
        report = Index(index.name, gateway.url).ingest(documents(2) + documents(1, 100), rate=25)
    assert (report.written, report.unchanged, report.rewritten) == (1, 2, count)
    assert times[2] - times[0] > 1.8 and f"rewrites {count} documents" in caplog.text
    sources = stored(index)
    assert {source["fd"]["scorer"] for source in sources.values()} == {"offline-2"}
    assert sources["d14#chunk-2"]["fd"]["parent"] == "d14"
    assert [float(claim[2]) for claim in sources["d0"]["fd"]["claims"]] == [
        claim.prob_fact for claim in score_text(sources["d0"]["text"]).claims
    ]


@pytest.mark.parametrize("recording", RECORDINGS[1:], indirect=True, ids=["ingested"])
@pytest.mark.parametrize("finish", [Index.enrich, lambda index: index.ingest([])], ids=["enrich", "ingest"])
def test_an_interrupted_upgrade_pools_nothing_and_is_finished(index, recording, new_index, url, finish, caplog):
    bulks = []

    def refuse_later_writes(*asked):
        bulks.extend([asked] * is_write(*asked))
        return (403, {}) if is_write(*asked) and len(bulks) > 1 else None

    with Gateway(url, refuse_later_writes) as gateway, pytest.raises(FdidxError):
        Index(index.name, gateway.url).enrich(rate=30)
    assert index.status().stale == len(recording["documents"]) - 30 and len(index.search(vector=vector(1))) == 10
    assert index.audit().documents == index.status().scored <= 30
    with pytest.raises(FdidxError, match="earlier scorer's figures"):
        index.tune({"q": "pain"}, {"q": {"d0": 1}})
    finish(index)
    assert f"Going on rewrites {len(recording['documents']) - 30} documents" in caplog.text
    assert figures(index) == figures(fresh(recording, new_index)) and index.status().profile.scale_count


def test_an_upgrade_in_slices_measures_only_the_new_scores(index, recording):
    index.enrich(slice=(1, 3))
    status = index.status()
    new = [
        s["fd"]["z"] for s in stored(index).values() if s["fd"]["scorer"] == "offline-2" and s["fd"]["z"] is not None
    ]
    assert status.profile.scale_count == len(new) < 30 and status.z_mean == pytest.approx(np.mean(new), abs=1e-5)
    index.enrich(slice=(2, 3))
    index.enrich(slice=(3, 3))
    assert index.status().coverage == 1 and index.status().profile.scale_count > len(new)


@pytest.mark.parametrize("recording", RECORDINGS[:1], indirect=True, ids=["enriched"])
def test_an_index_that_a_model_scored_keeps_its_scores(index, recording):
    class Model(Scorer):
        name = identity = "model"

        def score(self, texts):
            raise AssertionError("asked to score")
            yield

    ProfileStore(IndexClient(index.cluster, index.name)).update(scorer="model", scorer_identity="model")
    sources = {name: s | {"fd": s["fd"] | {"scorer": "model"}} for name, s in recording["documents"].items()}
    put(index, sources)
    scale = index.status().profile.scale
    with pytest.raises(FdidxError, match="scored by model"):
        index.enrich()
    assert index.enrich(scorer=Model()).written == 0 and stored(index) == sources
    assert (index.status().profile.format, index.status().profile.scale) == (2, scale)


def test_answers_in_a_released_claim_cache_keep_their_keys():
    key = Question("gemini:gemini-3.5-flash-lite", ("Pain fell by 30%.",)).key
    assert key == "a45a9f9826f054477e64022198ce664d71031df3a7dd399b910af7661ebbf6bc"
