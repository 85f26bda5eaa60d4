"""fdidx inside an application: typed keywords, its own embedder and scorer, and an event loop."""

import asyncio
import inspect
import subprocess
import sys
import threading
import zlib

import numpy as np
import pytest

import fdidx
from fdidx import Claim, FdidxError, Index, LlmOptions, Scorer, TextScore, make_scorer
from fdidx.query.modes import MODES
from fdidx.query.options import SearchOptions
from tests.corpus import QUESTION, SAMPLE, assert_ranks_as, documents, ids, owners_index, reference, stored, vector
from tests.standins.gateway import Gateway

METHODS = [member for name, member in inspect.getmembers(Index, inspect.isfunction) if not name.startswith("_")]
EXPORTS = [getattr(fdidx, name) for name in fdidx.__all__]


class Hashing:
    """A user's embedder, which returns lists that are not of unit length."""

    def __init__(self):
        self.calls = []

    def embed(self, texts, *, query=False):
        self.calls.append(query)
        return [vector(zlib.crc32(text.encode())).tolist() for text in texts]


@pytest.mark.parametrize("call", METHODS + EXPORTS, ids=lambda call: call.__name__)
def test_every_public_call_has_a_docstring_and_spells_out_its_keywords(call):
    assert call.__doc__ and not call.__doc__.startswith(f"{call.__name__}(")
    if inspect.isfunction(call):
        assert inspect.Parameter.VAR_KEYWORD not in [each.kind for each in inspect.signature(call).parameters.values()]


@pytest.mark.parametrize("name", ["search", "asearch", "request", "search_many", "rescore", "eval"])
def test_search_options_have_the_same_defaults_everywhere(name):
    parameters = inspect.signature(getattr(Index, name)).parameters
    defaults = {key: parameters[key].default for key in vars(SearchOptions()) if key in parameters}
    assert "weight" in defaults and defaults.items() <= vars(SearchOptions()).items()


def test_mypy_checks_a_users_keywords(tmp_path):
    lines = [
        "from fdidx import Embedder, Index, Scorer",
        "Index('a').search('b', mode='fd', weight=0.2, authority={'NEWS': 0.5})",
        "Index('a').search('b', wieght=0.2)",
        "Index('a').enrich(rate='fast')",
        "async def ask() -> str: return (await Index('a').asearch('b', mode='fd')).hits[0].id",
        "async def ask_badly() -> None: await Index('a').asearch('b', mode='best')",
        "Index('a', embedder=object())",
    ]
    (tmp_path / "user.py").write_text("\n".join(lines))
    run = [sys.executable, "-m", "mypy", "--no-error-summary", tmp_path / "user.py"]
    said = subprocess.run(run, capture_output=True, text=True).stdout
    assert {int(line.split(":")[1]) for line in said.splitlines() if ": error:" in line} == {3, 4, 6, 7}, said


@pytest.mark.parametrize(
    ("method", "keywords", "message"),
    [
        ("search", {"mode": "cosine", "weight": 0.8}, "`weight` applies only"),
        ("search", {"mode": "bm25", "window": 50}, "`window` applies only"),
        ("search", {"mode": "hybrid", "authority": False}, "`authority` applies only"),
        ("request", {"mode": "cosine", "scale": 0.1}, "`scale` applies only"),
        ("search", {"mode": "cosine", "rescale": "minmax"}, "applies only to `mode='fd'`"),
        ("search", {"rescale": "minmax", "scale": 0.1}, "`scale` does not apply"),
        ("search", {"authority": "no"}, "`authority` must"),
        ("search", {"authority": {"NEWS": -1}}, "`authority` must"),
        ("search_many", {"documents": False, "explain": True}, "`explain` does not apply"),
        ("eval", {"modes": ["cosine", "bm25"], "weight": 0.8}, "`weight` applies only"),
        ("eval", {"modes": ["bm25-fd"], "rescale": "minmax"}, "applies only to `mode='fd'`"),
        ("eval", {"modes": "fd"}, "`modes` must be a list"),
        ("eval", {"measures": ["R@100"]}, "needs judgments"),
        ("rescore", {"vector": [1.0] * 384}, "neither `vector` nor minmax"),
        ("audit", {"sample": 5}, "`sample` applies only"),
        ("enrich", {"rate": 0}, "`rate` must"),
        ("enrich", {"bins": 0}, "`bins` must"),
        ("recalibrate", {"bins": 0}, "`bins` must"),
        ("uninstall", {"rate": -1}, "`rate` must"),
        ("ingest", {"shards": 0}, "`shards` must"),
        ("ingest", {"chunk_words": 0}, "`chunk_words` must"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(sample, method, keywords, message):
    first = {
        "search": [QUESTION],
        "request": [QUESTION],
        "search_many": [{"q": QUESTION}],
        "eval": [{"q": QUESTION}],
        "rescore": [{"query": {"match": {"text": "pain"}}}],
        "ingest": [SAMPLE],
    }
    with pytest.raises(FdidxError, match=message):
        getattr(sample, method)(*first.get(method, []), **keywords)


@pytest.mark.parametrize("keywords", [{"mode": "fd"}, {"size": 3}, {"offset": 3}, {"explain": True}])
def test_eval_takes_no_keyword_that_it_would_ignore(sample, keywords):
    with pytest.raises(TypeError, match=next(iter(keywords))):
        sample.eval({"q": QUESTION}, **keywords)


def test_a_models_options_need_a_model(sample, cli):
    with pytest.raises(FdidxError, match="`max_cost` applies only"):
        make_scorer("offline", LlmOptions(max_cost=1))
    assert "--batch applies only" in cli("score", SAMPLE, "--batch", status=1).stderr
    assert "--llm-url applies only" in cli("audit", "--llm-url", "x", index=sample, status=1).stderr


@pytest.mark.parametrize("shards", [1, 3])
def test_authority_weights_for_one_search(index, shards):
    index.ingest(documents(90), shards=shards)
    profile = index.status().profile
    wanted = profile.updated(scale=0.05, authority=profile.authority | {"NEWS": 3, "MY_OWN": 0})
    result = index.search(vector=vector(999), scale=0.05, authority={"news": 3, "MY_OWN": 0})
    assert_ranks_as(result, reference(stored(index), vector(999), wanted)[:10])
    assert (result.hits[0].source, result.hits[0].authority) == ("NEWS", 3)


def test_the_users_own_embedder_ingests_and_searches(index, url):
    embedder = Hashing()
    mine = Index(index.name, url, embedder=embedder)
    assert mine.ingest(SAMPLE).written == 60 and set(embedder.calls) == {False}
    profile = mine.status().profile
    assert (profile.embedder, profile.vector.dimension) == (None, 16)
    expected = reference(stored(index), np.array(Hashing().embed([QUESTION])[0]), profile)[:10]
    assert_ranks_as(mine.search(QUESTION), expected)
    assert_ranks_as(mine.search_many({"q": QUESTION})["q"], expected)
    assert embedder.calls[-2:] == [True, True] and index.search(QUESTION).mode == "bm25-fd"


def test_the_users_own_embedder_searches_an_enriched_index(index, url):
    owners_index(index)
    index.enrich()
    found = Index(index.name, url, embedder=Hashing()).search("pain")
    assert ids(found) == ids(index.search(vector=Hashing().embed(["pain"])[0]))


def test_another_embedders_vectors_never_join_a_recorded_models(sample, url):
    mine = Index(sample.name, url, embedder=Hashing())
    with pytest.raises(FdidxError, match="say so with `model`"):
        mine.ingest({"text": "Pain fell."})
    with pytest.raises(FdidxError, match="must be 384"):
        mine.search("pain")


@pytest.mark.parametrize(
    "returned", [None, [], [[0.0] * 16], [[float("nan")] * 16], [1.0] * 16, [[1.0] * 16] * 2, [[1.0], [1.0, 2.0]]]
)
def test_an_embedder_that_fails_writes_nothing(index, url, returned):
    embedder = Hashing()
    embedder.embed = lambda texts, query=False: returned
    with pytest.raises(FdidxError, match="one vector for each text"):
        Index(index.name, url, embedder=embedder).ingest(SAMPLE)
    with pytest.raises(FdidxError, match="no such index"):
        index.status()


def test_an_object_that_cannot_embed_is_refused():
    with pytest.raises(FdidxError, match="must have a method embed"):
        Index("x", embedder=object())


def test_the_users_own_scorer(index):
    class Percentages(Scorer):
        name, identity = "percentages", "percentages-1"

        def score(self, texts):
            for text in texts():
                claims = [Claim("%", at, at + 1, 1.0, "figure") for at, letter in enumerate(text) if letter == "%"]
                yield TextScore.of(claims, len(text.split()))

    assert index.ingest(documents(30), scorer=Percentages()).ok
    assert all(s["fd"]["claim_count"] == s["text"].count("%") for s in stored(index).values())
    Percentages.identity = "percentages-2"
    with pytest.raises(FdidxError, match="scored by percentages-1"):
        index.ingest(documents(31), scorer=Percentages())


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (lambda: [], "fewer scores"),
        (lambda: [TextScore.of([], 5)] * 2, "more scores"),
        (lambda: [TextScore("scored", 5, 1, float("nan"))], "gave the density nan"),
    ],
)
def test_a_scorer_that_fails_writes_nothing(index, scores, message):
    class Broken(Scorer):
        def __init__(self):
            self.name = self.identity = "broken"

        def score(self, texts):
            return (score for _ in texts() for score in scores())

    with pytest.raises(FdidxError, match=message):
        index.ingest(documents(3), scorer=Broken())
    for not_a_scorer in (Broken, None):
        with pytest.raises(FdidxError, match="`scorer` must be"):
            index.ingest(documents(3), scorer=not_a_scorer)
    with pytest.raises(FdidxError, match="no such index"):
        index.status()


def test_the_users_own_embedder_stands_for_the_model_that_enrich_records(index, url):
    owners_index(index, 10)
    Index(index.name, url, embedder=Hashing()).enrich(model="our-model")
    assert index.status().profile.embedder == "our-model"


@pytest.mark.parametrize("mode", MODES)
def test_asearch_ranks_as_search_does(sample, mode):
    assert asyncio.run(sample.asearch(QUESTION, mode=mode, size=4)) == sample.search(QUESTION, mode=mode, size=4)


def test_asearch_leaves_the_loop_free(sample, url):
    """The gateway holds the search until the loop, which must be running, lets it go."""
    arrived, released = threading.Event(), threading.Event()

    def hold(*_):
        arrived.set()
        return None if released.wait(10) else (400, {})

    async def search_and_release(index):
        search = asyncio.create_task(index.asearch(QUESTION))
        while not arrived.is_set():
            await asyncio.sleep(0.01)
        released.set()
        return await search

    with Gateway(url, hold) as gateway:
        assert ids(asyncio.run(search_and_release(Index(sample.name, gateway.url)))) == ids(sample.search(QUESTION))
