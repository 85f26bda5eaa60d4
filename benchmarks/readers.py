"""Each reader on a file of the usual size and on one ten times that. It needs no DATA."""

import json
import tempfile
from itertools import chain

import pyarrow
from pyarrow import parquet

from benchmarks.common import measured, table
from tests.corpus import documents
from tests.test_readers import article

TEXTS = [record["text"] * 2 for record in documents(100)]
READ = """import sys
from fdidx.indexer.ingest.catalogue import Catalogue
from fdidx.indexer.readers.files import read
from fdidx.indexer.readers.roles import ReadOptions
from fdidx.indexer.report import Report
catalogue = Catalogue(Report())
catalogue.read(read(sys.argv[1], ReadOptions()))
assert len(catalogue) == int(sys.argv[2])"""
FORMATS = {
    "JSON Lines": ("", lambda r: json.dumps(r) + "\n", ""),
    "JSON array": ("[", lambda r: "," * (r["id"] > 1) + json.dumps(r), "]"),
    "CSV": ("id,text\n", lambda r: '{id},"{text}"\n'.format(**r), ""),
    "PubMed XML": (
        "<PubmedArticleSet>",
        lambda r: article(r["id"], f"<AbstractText>{r['text']}</AbstractText>"),
        "</PubmedArticleSet>",
    ),
    "MEDLINE": ("", lambda r: "PMID- {id}\nTI  - Study\nAB  - {text}\n\n".format(**r), ""),
    "RIS": ("", lambda r: "TY  - JOUR\nTI  - Study {id}\nAB  - {text}\nER  -\n".format(**r), ""),
    "Parquet": None,
}


def line(name):
    cells = [name]
    for count in (30_000, 300_000):
        records = ({"id": n, "text": f"{TEXTS[n % 100]} Copy {n}."} for n in range(1, count + 1))
        with tempfile.NamedTemporaryFile("w") as file:
            if FORMATS[name]:
                head, one, tail = FORMATS[name]
                file.writelines(chain([head], map(one, records), [tail]))
                file.flush()
            else:
                parquet.write_table(pyarrow.Table.from_pylist(list(records)), file.name)
            cells.append("{:.1f} s, {:.0f} MB".format(*measured(["-c", READ, file.name, count])))
    return cells


if __name__ == "__main__":
    table("Reading and merging", ["Format", "30,000 records", "300,000 records"], map(line, FORMATS))
