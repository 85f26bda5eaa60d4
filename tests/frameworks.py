"""What the tests of the three retrievers share."""

import asyncio
import json
import subprocess
import time
from functools import cache
from pathlib import Path

from fdidx import Index
from fdidx.embed import DEFAULT_MODEL, NamedModel
from tests.corpus import QUESTION, SAMPLE, ids, url_of
from tests.standins.gateway import Gateway

RECORDS = [json.loads(line) for line in Path(SAMPLE).read_text().splitlines()]
METADATA = {
    record["id"]: {
        "tenant": ["acme", "acme corp", "Acme"][n % 3],
        "tier": record["source"],
        "year": 2000 + n % 20,
        "teams": [f"t{n % 2}", f"u{n % 5}"],
        **({"draft": "yes"} if n % 4 == 0 else {}),
    }
    for n, record in enumerate(RECORDS)
}


@cache
def embed(text):
    """The user's own embedder. Its vectors are not of unit length."""
    return (NamedModel(DEFAULT_MODEL).embed([text])[0] * (1 + len(text) % 7 / 10)).tolist()


def having(test):
    return {name for name, metadata in METADATA.items() if test(metadata)}


def ranking_everywhere_else(index, cli):
    """The one ranking that Python, curl and the command line give."""
    vector = embed(QUESTION)
    expected = ids(index.search(vector=vector))
    body = json.dumps({"id": f"fdidx-{index.name}-vector", "params": {"vector": vector}})
    address = f"{url_of(index)}/{index.name}/_search/template"
    reply = subprocess.check_output(["curl", "-sS", address, "-H", "content-type: application/json", "-d", body])
    assert [hit["_id"] for hit in json.loads(reply)["hits"]["hits"]] == expected
    assert [hit["id"] for hit in cli("search", "--vector", vector, "--json", index=index)["hits"]] == expected
    assert expected != ids(index.search(vector=vector, mode="cosine"))
    return expected


def awaited_beside_another_task(index, call):
    """What `call(index)` gives, when each search is held up until another task of the event loop has run."""
    turns = []

    def hold(method, path, *_):
        before, deadline = len(turns), time.monotonic() + 5
        while "_search" in path and len(turns) == before:
            if time.monotonic() > deadline:
                return 400, {"error": "the event loop is blocked"}
            time.sleep(0.001)
        return None

    async def both(held_up):
        task = asyncio.ensure_future(call(held_up))
        while not task.done():
            turns.append(await asyncio.sleep(0.001))
        return task.result()

    with Gateway(url_of(index), hold) as gateway:
        return asyncio.run(both(Index(index.name, gateway.url)))
