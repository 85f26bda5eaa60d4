"""How soon `enrich --follow` scores a live index's writes, and what it costs when there are none."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from benchmarks.common import FDIDX, arguments, corpus_files, empty, owners, rows, seconds, table

RATE = 50
SECONDS = 60
IDLE_SECONDS = 30


def delays(index, texts, count):
    """The seconds from each write until a search finds it scored. Half are new documents, and half replace old ones."""
    rng, written, scored = random.Random(0), {}, {}
    names = [str(name if n % 2 else count + n) for n, name in enumerate(rng.sample(range(count), RATE * SECONDS))]

    def write():
        began = time.monotonic()
        for n, name in enumerate(names):
            time.sleep(max(began + n / RATE - time.monotonic(), 0))
            sent = time.monotonic()
            index.cluster.send(
                "PUT", f"/{index.name}/_doc/{name}", {"text": f"{rng.choice(texts)} Edit {n}.", "live": True}
            )
            written[name] = sent

    with ThreadPoolExecutor(1) as pool:
        writer, deadline = pool.submit(write), time.monotonic() + 3 * SECONDS
        while len(scored) < len(names) and time.monotonic() < deadline:
            waiting = [name for name in list(written) if name not in scored]
            conditions = [{"ids": {"values": waiting}}, {"exists": {"field": "live"}}, {"exists": {"field": "fd.hash"}}]
            body = {"size": len(waiting), "query": {"bool": {"filter": conditions}}, "_source": False}
            hits = index.cluster.search(index.name, body)["hits"]["hits"]
            scored |= {hit["_id"]: time.monotonic() for hit in hits}
            time.sleep(0.1)
        writer.result()
    return np.array([scored.get(name, np.inf) - written[name] for name in names])


def share_of_a_core(process, work):
    began, before = time.monotonic(), sum(process.cpu_times()[:2])
    result = work()
    return result, (sum(process.cpu_times()[:2]) - before) / (time.monotonic() - began)


def line(texts, count):
    index, _ = owners({"id": n, "text": texts[n % len(texts)]} for n in range(count))
    first, rerun = seconds(index.enrich, versions="external"), seconds(index.enrich)
    with psutil.Popen(
        [*FDIDX, "enrich", "--follow", "-i", index.name],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    ) as follower:
        next(said for said in follower.stderr if b"Following" in said)
        waits, busy = share_of_a_core(follower, lambda: delays(index, texts, count))
        _, idle = share_of_a_core(follower, lambda: time.sleep(IDLE_SECONDS))
        follower.terminate()
    assert index.status().coverage == 1
    empty(index.name)
    p50, p95 = np.percentile(waits, [50, 95])
    within = np.mean(waits <= 3)
    return [
        f"{count:,}",
        f"{first:.0f} s",
        f"{rerun:.2f} s",
        f"{p50:.2f} s, {p95:.2f} s",
        f"{within:.1%}",
        f"{busy:.0%}, {idle:.1%}",
    ]


if __name__ == "__main__":
    given = arguments(__doc__, count=30_000)
    texts = [row["text"] for row in rows(*corpus_files(given.data, "medical"))]
    header = ["Documents", "First run", "Rerun", "Scored after: p50, p95", "Within 3 s", "Of a core: busy, idle"]
    table("Following", header, (line(texts, count) for count in (given.count, 10 * given.count)))
