"""Whether embedding the whole of each abstract, in chunks, is worth its cost."""

import time

from benchmarks.common import arguments, empty, table
from benchmarks.ranking import SETS, shown
from fdidx.evaluation import statistics

FILES = {
    "trials": "medical/corpus/trials.jsonl.gz",
    "scifact": "scifact/corpus.jsonl.gz",
    "liveqa": "liveqa/corpus.jsonl.gz",
}


def main():
    data, lines = arguments(__doc__).data, []
    for name, file in FILES.items():
        times, cosine, fd = [], [], []
        for words in (None, 180):
            index, start = empty("bench-chunking"), time.process_time()
            index.ingest(data / file, chunk_words=words)
            times.append(time.process_time() - start)
            modes = index.eval(data / SETS[name][1], data / SETS[name][2], modes=["cosine", "fd"]).modes
            cosine.append(modes["cosine"].measures["nDCG@10"].mean)
            fd.append(modes["fd"])
        gain = statistics.difference(*(list(each.per_query["nDCG@10"].values()) for each in reversed(fd)))
        pairs = (cosine, [each.measures["nDCG@10"].mean for each in fd])
        lines.append(
            [name, *("{:.3f} → {:.3f}".format(*pair) for pair in pairs), shown(gain), f"{times[1] / times[0]:.1f}x"]
        )
    table("Whole → chunks of 180 words, nDCG@10", ["", "cosine", "fd", "Change in fd", "Our CPU time"], lines)
    empty("bench-chunking")


if __name__ == "__main__":
    main()
