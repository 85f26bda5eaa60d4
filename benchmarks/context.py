"""Evidence held against words, for a context and its rivals; when a context declines; and what it costs."""

import re
import statistics
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, corpus_files, loaded, rows, seconds, table, with_vectors
from fdidx import Index
from fdidx.density.sentences import plain, sentences
from fdidx.embed import DEFAULT_MODEL
from fdidx.evaluation import charts
from fdidx.evaluation.evidence import BUDGETS, holds, in_order
from fdidx.evaluation.queries import read_qrels
from fdidx.quoting.chunks import Chunk
from fdidx.quoting.retrieving import SIZE


def with_parents(data):
    index = Index("bench-passages-parents")
    records = with_vectors(loaded(data, "passages"), "article")
    assert index.ingest(records, model=DEFAULT_MODEL, parent_field="article").ok
    return index


def chunks(index, question, mode):
    return [Chunk.of_hit(hit) for hit in index.search(question, mode=mode, size=SIZE, chunks=True)]


def highlighted(index, question):
    """OpenSearch's best sentence of each of hybrid's chunks."""
    found = chunks(index, question, "hybrid")
    match = {"match": {"text": question}}
    highlighter = {"type": "unified", "boundary_scanner": "sentence", "fragment_size": 250, "number_of_fragments": 1}
    body = {
        "size": SIZE,
        "_source": False,
        "query": {"bool": {"filter": {"ids": {"values": [chunk.id for chunk in found]}}, "must": match}},
        "highlight": {"pre_tags": [""], "post_tags": [""], "order": "score", "fields": {"text": highlighter}},
    }
    hits = index.cluster.search(index.name, body)["hits"]["hits"]
    fragments = {hit["_id"]: hit["highlight"]["text"][0] for hit in hits}
    return [replace(chunk, text=fragments[chunk.id]) for chunk in found if chunk.id in fragments]


def cross_encoded(index, question, model):
    """The sentences of the chunks that a context draws on, by their scores."""
    pieces = [
        replace(chunk, text=chunk.text[start:end])
        for chunk in chunks(index, question, "hybrid-fd")
        for start, end in sentences(plain(chunk.text))
    ]
    scores = model.predict([(question, piece.text) for piece in pieces])
    return [pieces[at] for at in np.argsort(-scores)]


def curves(index, questions, cross):
    from sentence_transformers import CrossEncoder

    model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
    rivals = {
        "cosine's chunks": (lambda text: chunks(index, text, "cosine"), questions),
        "hybrid's chunks": (lambda text: chunks(index, text, "hybrid"), questions),
        "OpenSearch's highlighter": (lambda text: highlighted(index, text), questions),
        "cross-encoder's sentences": (lambda text: cross_encoded(index, text, model), questions[:cross]),
    }
    held = {"context": [[holds(index.context(q["text"], n).text, q["evidence"]) for n in BUDGETS] for q in questions]}
    times = {"context": [seconds(index.context, q["text"]) for q in questions]}
    for name, (find, asked) in rivals.items():
        for question in asked:
            start = time.perf_counter()
            found = find(question["text"])
            times.setdefault(name, []).append(time.perf_counter() - start)
            held.setdefault(name, []).append([holds(in_order(found, n)[0], question["evidence"]) for n in BUDGETS])
    shares = {name: np.mean(own, axis=0) for name, own in held.items()}
    lines = [[f"{name} ({len(held[name])})", *percents(shares[name]), ms(times[name])] for name in held]
    is_null = np.array([question["result"].startswith("no ") for question in questions])
    for name, some in (("null results", is_null), ("other results", ~is_null)):
        lines.append([f"context, {name} ({some.sum()})", *percents(np.array(held["context"])[some].mean(axis=0)), ""])
    table("Evidence held, in so many words", ["", *BUDGETS, "Median time"], lines)
    return shares


def absent_questions(data, corpus):
    """Those whose subject, between asterisks, no document names."""
    said = " ".join(f"{row['title']} {row['text']}" for row in rows(*corpus_files(data, corpus))).lower()
    lines = Path(__file__).with_name("absent.txt").read_text().splitlines()
    return [line.replace("*", "") for line in lines if re.search(r"\*(.*)\*", line)[1].lower() not in said]


def declined(data, passages, questions):
    medical, liveqa = loaded(data, "medical"), loaded(data, "liveqa")
    grades = read_qrels(data / "liveqa/qrels.tsv")
    answerable = {
        q["id"]: q["text"] for q in rows(data / "liveqa/queries.jsonl") if max(grades.get(q["id"], {0: 0}).values()) > 1
    }
    sets = {
        "Subjects that passages lacks": (passages, absent_questions(data, "passages")),
        "Subjects that medical lacks": (medical, absent_questions(data, "medical")),
        "passages": (passages, [question["text"] for question in questions]),
        "trials": (medical, [question["text"] for question in rows(data / "medical/queries/trials.jsonl")]),
        "liveqa, answerable": (liveqa, list(answerable.values())),
    }
    lines = []
    for name, (index, texts) in sets.items():
        found = index.context_many(dict(enumerate(texts))).values()
        shares = np.mean([(not each.sources, not each.sources or bool(each.missing)) for each in found], axis=0)
        lines.append([f"{name} ({len(texts)})", *(f"{share:.1%}" for share in shares)])
    table("Contexts that decline", ["", "Empty", "Empty or flagged"], lines)


def costs(data, passages, questions):
    sets = {
        "passages": (passages, [question["text"] for question in questions]),
        "medical": (loaded(data, "medical"), [row["text"] for row in rows(data / "medical/queries/reviews.jsonl")]),
        "liveqa": (loaded(data, "liveqa"), [row["text"] for row in rows(data / "liveqa/queries.jsonl")]),
    }
    lines = []
    for name, (index, texts) in sets.items():
        pairs = [
            (seconds(index.context, text), seconds(index.search, text, mode="hybrid-fd", size=SIZE, chunks=True))
            for text in texts * 2
        ]
        contexts, searches = zip(*pairs[len(texts) :], strict=True)  # The first round warms the server.
        lines.append(
            [name, ms(contexts), ms(searches), f"{statistics.median(contexts) / statistics.median(searches):.2f}x"]
        )
    table("A context beside the search behind it", ["", "Context", "Search", "Ratio"], lines)


def percents(shares):
    return [f"{share:.1%}" for share in shares]


def ms(times):
    return f"{1000 * statistics.median(times):,.0f} ms"


def main():
    given = arguments(__doc__, cross=386, only="curves,declined,costs", chart="")
    index, questions = with_parents(given.data), list(rows(given.data / "passages/check.jsonl"))
    if "curves" in given.only:
        shares = curves(index, questions, given.cross)
        if given.chart:
            charts.evidence_chart(BUDGETS, shares).savefig(given.chart, dpi=110)
    if "declined" in given.only:
        declined(given.data, index, questions)
    if "costs" in given.only:
        costs(given.data, index, questions)


if __name__ == "__main__":
    main()
