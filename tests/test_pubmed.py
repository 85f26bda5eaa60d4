import json
import time
from itertools import pairwise
from urllib.parse import parse_qsl

import pytest

from fdidx import FdidxError, pubmed, score
from tests.standins.server import StandIn
from tests.test_readers import article, articles, kind

MARKS = {
    1: "<Journal><Title>The Cochrane database of systematic reviews</Title></Journal>",
    2: kind("Randomized Controlled Trial"),
}


class Eutils(StandIn):
    """PMIDs 1000 and up are reviews, 2000 and up trials, 3000 and up the rest."""

    def __init__(self):
        super().__init__()
        self.requests, self.times, self.failures = [], [], {}

    def answer(self, method, path, headers, body):
        fields = dict(parse_qsl(body.decode()))
        self.requests.append(fields | {"path": path})
        self.times.append(time.monotonic())
        if failure := self.failures.get(len(self.requests)):
            return failure
        if "esearch" in path:
            first = 1000 if 'AND "Cochrane' in fields["term"] else 2000 if 'AND "Random' in fields["term"] else 3000
            return 200, {"esearchresult": {"idlist": [str(first + n) for n in range(int(fields["retmax"]))]}}
        known = [int(pmid) for pmid in fields["id"].split(",") if int(pmid) < 9000]
        return 200, articles(*(article(pmid, more=MARKS.get(pmid // 1000, "")) for pmid in known)).encode()


@pytest.fixture
def eutils(monkeypatch):
    with Eutils() as server:
        monkeypatch.setenv("FDIDX_EUTILS_URL", server.url)
        monkeypatch.setenv("NCBI_API_KEY", "secret-key")
        yield server


@pytest.mark.parametrize(("key", "most"), [("", 3), ("secret-key", 10)])
def test_three_tiers_within_ncbis_limits(eutils, cli, tmp_path, monkeypatch, key, most):
    monkeypatch.setenv("NCBI_API_KEY", key)
    found = cli("pubmed", "exercise", "--out", tmp_path / "corpus.jsonl", "--json")
    assert found["tiers"] == {"COCHRANE_SR": 200, "CLINICAL_RCT": 200, "SCIENTIFIC_PMC": 200}
    assert len(list(score(tmp_path / "corpus.jsonl"))) == 600 and [p.name for p in tmp_path.iterdir()] == [
        "corpus.jsonl"
    ]
    assert all(later - earlier >= 1 / most for earlier, later in pairwise(eutils.times))
    for request in eutils.requests:
        assert (
            request.get("api_key", "") == key and "?" not in request["path"] and request.get("id", "").count(",") < 200
        )


def test_it_retries_and_resumes(eutils, tmp_path):
    wait = {"retry-after": 0}
    eutils.failures = {1: (429, {}, wait), 5: (200, b"<PubmedArticleSet><Pub", wait), 8: (400, {})}
    eutils.failures[6] = (400, b"<ERROR>Error: External viewer error: proxy_stream(): 502 Bad Gateway</ERROR>", wait)
    with pytest.raises(FdidxError, match="HTTP 400"):
        pubmed(tmp_path / "corpus", "exercise")
    assert not (tmp_path / "corpus").exists()
    assert sum(pubmed(tmp_path / "corpus", "exercise").tiers.values()) == 600
    assert len(eutils.requests) == 10
    with pytest.raises(FdidxError, match="exists"):
        pubmed(tmp_path / "corpus", "exercise")


def test_a_word_that_pubmed_would_drop_is_refused(eutils, tmp_path):
    unknown = {"phrasesnotfound": ["exersize"], "fieldsnotfound": []}
    eutils.failures = dict.fromkeys(range(9), (200, {"esearchresult": {"idlist": ["3000"], "errorlist": unknown}}))
    with pytest.raises(FdidxError, match="does not know exersize"):
        pubmed(tmp_path / "corpus", "exersize AND heart")
    with pytest.raises(FdidxError, match="no abstract for that"):
        pubmed(tmp_path / "corpus", claims=["Exersize?"])


def test_pmids_and_claims(eutils, cli, tmp_path):
    (tmp_path / "list.csv").write_text("\ufeffPMID,Title\n2500,A\n9999,B\n")
    (tmp_path / "claims").write_text("Can masks reduce infections?\n")
    inputs = ["--pmids", tmp_path / "list.csv", "--pmids", "3500,2500", "--queries", tmp_path / "claims"]
    assert cli("pubmed", *inputs, "--per-tier", 1, "--out", tmp_path / "out", "--json")["missing"] == ["9999"]
    assert [json.loads(line)["pmid"] for line in (tmp_path / "out").read_text().splitlines()] == [
        "2500",
        "3500",
        "1000",
        "2000",
        "3000",
    ]
    assert eutils.requests[0]["term"].startswith("(masks AND reduce AND infections)")
