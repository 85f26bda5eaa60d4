"""What particular servers and models do: as a stand-in, from their docs and users' reports, or live."""

import json
import os
import random
import threading
import time

import pytest

from fdidx import LlmOptions, make_scorer
from tests.corpus import DRUGS
from tests.standins.llm import http_error
from tests.test_llm import TEXTS, scores


def statuses(llm, name="openai", texts=TEXTS[:12], **options):
    return {score.status for score in scores(make_scorer(name, LlmOptions(llm.url, **options)), texts)}


def cut_short(message, **usage):
    usage = {"prompt_tokens": 400, "completion_tokens": 1000, **usage}
    return {"choices": [{"finish_reason": "length", "message": message}], "usage": usage}


THINKING = {
    "gemini": {
        "candidates": [{"finishReason": "MAX_TOKENS"}],
        "usageMetadata": {"promptTokenCount": 400, "thoughtsTokenCount": 1000},
    },
    "openai:counted": cut_short({"content": '{"cl'}, completion_tokens_details={"reasoning_tokens": 990}),
    "openai:apart": cut_short({"content": "", "reasoning_content": "Let me see."}),
    "openai:inline": cut_short({"content": "<think>Let me see."}),
}


@pytest.mark.parametrize(("name", "reply"), THINKING.items(), ids=THINKING)
def test_a_model_that_thinks_gets_room_for_it_once(llm, name, reply):
    caps = []

    def think(path, request):
        caps.append(request.get("max_tokens") or request["generationConfig"]["maxOutputTokens"])
        return (200, reply) if caps[-1] < 3000 else None

    llm.before, llm.behave = think, lambda _: '<think>{Hm.}</think>\n{"claims": []}'
    assert (statuses(llm, name, concurrency=1), len(caps)) == ({"scored"}, 13)


def test_openais_reasoning_models_get_the_settings_that_they_take(llm):
    def refuse(path, request):
        if "max_tokens" in request:
            return http_error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return (
            http_error(400, "Unsupported value: 'temperature' does not support 0.")
            if "temperature" in request
            else None
        )

    llm.before = refuse
    assert statuses(llm) == {"scored"} and all(body["max_completion_tokens"] for body in llm.bodies)


def test_a_shared_context_gets_fewer_calls_and_then_shorter_ones(llm):
    full = http_error(500, "Context size has been exceeded.")
    llm.delay, llm.behave = 0.02, lambda sentences: full if llm.open or len(sentences) > 1 else None
    assert statuses(llm, texts=TEXTS[:8]) == {"scored"}
    llm.behave = lambda _: full
    (score,) = scores(make_scorer("openai", LlmOptions(llm.url)), ["It fell by 1%."])
    assert score.status == "unscored" and "Context size has been exceeded" in score.reason


def test_a_server_with_one_slot_gets_fewer_calls(llm, monkeypatch):
    def queue(path, request):
        with slot:
            time.sleep(0.15)

    slot, llm.before = threading.Lock(), queue
    monkeypatch.setattr("fdidx.density.llm.openai.TIMEOUT_SECONDS", 0.7)
    assert statuses(llm, "openai:toy") == {"scored"}


def test_no_prompt_is_long_enough_for_ollama_to_cut(llm):
    text = " ".join(f"In group {n}, pain fell by {n}% {'and so on ' * 40}to the end." for n in range(60))
    (score,) = scores(make_scorer("openai", LlmOptions(llm.url)), [text])
    assert score.claim_count == 60 and max(len(json.dumps(body["messages"])) for body in llm.bodies) < 6000


def test_a_model_that_is_loading_is_waited_for(llm, monkeypatch, caplog):
    asked = []
    monkeypatch.setattr("fdidx.retry._FIRST_WAIT", 0.001)
    llm.before = lambda path, _: asked.append(path) or (asked.count(path) < 8 and http_error(503, "Loading model"))
    with caplog.at_level("INFO", "fdidx"):
        assert statuses(llm, texts=TEXTS[:1]) == {"scored"} and "Loading model" in caplog.text


@pytest.mark.skipif(not os.environ.get("FDIDX_TEST_LLM_URL"), reason="needs FDIDX_TEST_LLM_URL")
def test_live_model_server(private_home):
    def abstract(rng):
        drug, number = rng.choice(DRUGS), lambda: rng.randint(2, 60)
        return (
            f"We randomised {number() * 10} adults to {drug} or placebo. Pain fell by {number()}% with {drug} and by "
            f"{number() / 10}% with placebo (P = 0.00{number()}). Nausea occurred in {number()}% versus {number()}% "
            f"(P = 0.0{number()}). Mortality was {number() / 10}% in both groups (P = 0.{number()})."
        )

    texts = [abstract(random.Random(seed)) for seed in range(20)]
    found = scores(make_scorer("openai", LlmOptions(os.environ["FDIDX_TEST_LLM_URL"])), texts)
    assert [score.status for score in found] == ["scored"] * 20 and any(score.claims for score in found)


@pytest.mark.skipif(not os.environ.get("GEMINI_API_KEY"), reason="needs GEMINI_API_KEY")
def test_live_gemini(private_home):
    dense = "In 240 adults, velotrin reduced pain by 31% (95% CI 22 to 40). Nausea occurred in 4%."
    results = scores(make_scorer("gemini", LlmOptions(max_cost=0.05)), [dense, "I think it might help. Who knows?"])
    assert results[0].claim_count >= 2 and results[0].raw > results[1].raw
