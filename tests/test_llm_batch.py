"""Gemini's Batch API, through its real SDK against a stand-in on loopback."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fdidx import FdidxError, LlmOptions, make_scorer
from tests.standins.llm import http_error
from tests.test_llm import PRICE, TEXTS, in_turn, scores


def in_batch(llm, texts=TEXTS):
    return {score.status for score in scores(make_scorer("gemini", LlmOptions(llm.url, batch=True)), texts)}


def test_batch_is_half_price_and_joined_by_key(llm):
    llm.behave = in_turn("BLOCKED")
    scorer = make_scorer("gemini", LlmOptions(llm.url, price=PRICE, batch=True))
    assert [score.claims[0].text for score in scores(scorer)] == [text.split(" Nobody")[0] for text in TEXTS]
    assert (len(llm.jobs), len(llm.calls), scorer.usage.cost) == (1, 1, pytest.approx(40 * 0.0007 + 0.0014))


def test_a_batch_job_is_found_again_when_its_name_was_lost(llm):
    llm.lose_creation, options = True, LlmOptions(llm.url, batch=True)
    with pytest.raises(FdidxError, match="Batch API failed"):
        scores(make_scorer("gemini", options))
    assert len(scores(make_scorer("gemini", LlmOptions(llm.url)))) == 40
    assert (len(llm.jobs), len(llm.calls)) == (1, 0)


def test_batch_keeps_to_max_cost(llm):
    llm.polls_needed = 0
    scorer = make_scorer("gemini", LlmOptions(llm.url, price=PRICE, batch=True, max_cost=0.02))
    with pytest.raises(FdidxError, match="max_cost"):
        scores(scorer)
    assert 0 < scorer.usage.cost == pytest.approx(llm.answered.total() * 0.0007) and scorer.usage.cost <= 0.02


def test_a_full_queue_is_waited_for(llm):
    def keep_to_the_queue(path, request):
        queued = sum(len(job["replies"]) for job in llm.jobs.values() if job["polls"] <= llm.polls_needed)
        if "batch" in request and queued + len(request["batch"]["inputConfig"]["requests"]["requests"]) > 25:
            return http_error(429, "You exceeded your current quota")
        return None

    llm.before = keep_to_the_queue
    assert (in_batch(llm), len(llm.jobs), len(llm.calls), llm.answered.total()) == ({"scored"}, 2, 0, 40)


@pytest.mark.parametrize(
    ("words", "message", "most"),
    [("It has exceeded its spending cap", "used up", 1), ("You exceeded your current quota", "no more batch jobs", 6)],
)
def test_a_refusal_that_waiting_will_not_lift_stops_the_run(llm, words, message, most):
    asked = []
    llm.before = lambda path, request: asked.append(path) or http_error(429, words)
    with pytest.raises(FdidxError, match=message) as caught:
        in_batch(llm)
    assert len(asked) <= most and "GEMINI_API_KEY" not in str(caught.value)


def test_a_job_keeps_under_20_mb(llm):
    sizes, llm.polls_needed = [], 0
    llm.before = lambda path, request: sizes.append(len(json.dumps(request)))
    llm.behave = lambda _: []
    assert in_batch(llm, [f"{n} {'痛' * 40_000}" for n in range(90)]) == {"scored"}
    assert sum(sizes) > 20_000_000 > max(sizes)


def test_two_runs_leave_each_others_jobs_alone(llm):
    is_creating, may_go_on = threading.Event(), threading.Event()

    def hold_the_first_creation(path, request):
        if "batch" in request and not is_creating.is_set():
            is_creating.set()
            assert may_go_on.wait(30)

    llm.before = hold_the_first_creation
    with ThreadPoolExecutor() as pool:
        first = pool.submit(in_batch, llm, TEXTS[:20])
        assert is_creating.wait(30) and in_batch(llm, TEXTS[20:]) == {"scored"}
        may_go_on.set()
    assert (first.result(), len(llm.jobs), len(llm.calls), llm.answered.total()) == ({"scored"}, 2, 0, 40)
