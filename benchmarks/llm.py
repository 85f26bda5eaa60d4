"""The LLM driver against a stand-in that takes 500 ms a call and fails one in ten. It needs no DATA."""

import os
import random
import tempfile
import time

from benchmarks.common import table
from fdidx import LlmOptions, make_scorer, score
from tests.corpus import documents
from tests.standins.llm import Llm, http_error

COUNT, CONCURRENCY, DELAY, WAIT = 2000, 32, 0.5, 0.2


def measure(name):
    rng, waits = random.Random(0), []

    def behave(_):
        if (draw := rng.random()) < 0.01:
            waits.append(WAIT)
            return http_error(429, wait=WAIT)
        return http_error(500) if draw < 0.1 else None

    with Llm(behave, DELAY) as server:
        start, scorer = time.perf_counter(), make_scorer(name, LlmOptions(server.url, CONCURRENCY))
        scored = sum(each.status == "scored" for each in score(documents(COUNT), scorer=scorer))
        took = time.perf_counter() - start
    ideal = len(server.calls) * DELAY / CONCURRENCY
    twice = sum(count > 1 for count in server.answered.values())
    return (
        name,
        len(server.calls),
        f"{took:.1f} s",
        f"{ideal:.1f} s + {sum(waits):.1f} s",
        f"{took / (ideal + sum(waits)):.2f}x",
        COUNT - scored,
        twice,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(FDIDX_HOME=home, GEMINI_API_KEY="none", OPENAI_API_KEY="none")
        header = ["Scorer", "Calls", "Took", "Calls' time + waits asked", "Ratio", "Lost", "Bought twice"]
        table(f"{COUNT:,} documents, {CONCURRENCY} at once", header, map(measure, ("gemini", "openai")))
