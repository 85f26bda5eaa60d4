"""Every record of every format arrives or is named, and no prose is dropped."""

import csv
import io
import json
import re
import subprocess
import sys
import zlib
from itertools import accumulate

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from fdidx import Report, score
from fdidx.indexer.readers.limits import RECORD_CHARACTERS
from tests.test_readers import RIS, article

COLUMNS = ("pmid", "title", "abstract")


def row(delimiter):
    def write(*cells):
        csv.writer(out := io.StringIO(), delimiter=delimiter).writerow(cells)
        return out.getvalue()

    return write


def as_json(*cells):
    return json.dumps(dict(zip(COLUMNS, cells, strict=True)))


JATS = """<article><front><article-meta><article-id pub-id-type="pmid">{}</article-id><title-group><article-title>{}
</article-title></title-group></article-meta></front><body><p>{}</p></body></article>\n"""
# What comes before the records, how one is written, what parts them, and what comes after.
FORMATS = {
    "lines.jsonl": ("", as_json, "\n", "\n"),
    "array.json": ("[", as_json, ",\n", "]"),
    "run.json": ("", lambda *cells: json.dumps(json.loads(as_json(*cells)), indent=1), "\n", ""),
    "reply.json": ('{"hitCount": 1, "resultList": {"result": [', as_json, ", ", "]}}"),
    "table.csv": (row(",")(*COLUMNS), row(","), "", ""),
    "table.tsv": (row("\t")(*COLUMNS), row("\t"), "", ""),
    "science.tsv": ("PM\tTI\tAB\tUT\n", "{}\t{}\t{}\tWOS:1\n".format, "", ""),
    "science.ciw": ("FN Web of Science\nVR 1.0\n", "PT J\nTI {1}\nAB {2}\nPM {0}\nER\n".format, "\n", "\nEF"),
    "typed.ris": ("", "TY  - JOUR\nTI  - {1}\nAB  - {2}\nC3  - PUBMED {0}\nER  - \n".format, "\n", ""),
    "untyped.ris": ("", "TI  - {1}\nAB  - {2}\nC3  - PUBMED {0}\nER  - \n".format, "\n", ""),
    "pubmed.nbib": ("", "PMID- {}\nTI  - {}\nAB  - {}\nSO  - A journal.\n".format, "\n", ""),
    "pubmed.xml": (
        "<PubmedArticleSet>",
        lambda pmid, _, text: article(pmid, f"<AbstractText>{text}</AbstractText>"),
        "\n",
        "</PubmedArticleSet>",
    ),
    "central.nxml": ("<pmc-articleset>", JATS.format, "", "</pmc-articleset>"),
}


def cells_of(paper):
    """Papers differ in a word, and number 0 has no abstract. No small edit turns one's PMID into another's."""
    text = f"In 40 adults with pain, drug{paper} cut it by a third." if paper else ""
    return str(paper + 1) * 8, f"A trial {paper}", text


def counted(path):
    report = Report()
    found = list(score(path, report=report))
    return found, report, report.written + report.unchanged + report.duplicates + report.skipped + report.failed


def is_covered(problem, line):
    """Whether a failure says that this line was not read."""
    first, last = re.search(r":(\d+)$", problem.place), re.search(r"to line (\d+)", problem.message)
    is_whole_file = problem.place.endswith("reply.json:record 1") or not re.search(r"\d$", problem.place)
    if is_whole_file or "rest of the file" in problem.message:
        return problem.failed
    return bool(first) and int(first[1]) <= line <= int((last or first)[1])


@given(
    papers=st.lists(st.integers(0, 5), min_size=1, max_size=6).filter(any),
    damage=st.tuples(st.floats(0, 1), st.integers(0, 12), st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b"<"])),
)
def test_every_record_arrives_or_is_named(tmp_path_factory, papers, damage):
    texts = [cells_of(paper)[2] for paper in dict.fromkeys(papers) if paper]
    for name, (head, write, between, tail) in FORMATS.items():
        path = tmp_path_factory.getbasetemp() / name
        records = [write(*cells_of(paper)) for paper in papers]
        content = (head + between.join(records) + tail).encode()
        path.write_bytes(content)
        found, report, total = counted(path)
        assert sorted(each.text for each in found) == sorted(texts), name
        assert (total, report.failed, report.skipped) == (len(papers), 0, papers.count(0)), name

        start = int(damage[0] * len(content))
        end, damaged = start + damage[1], content[:start] + damage[2] + content[start + damage[1] :]
        path.write_bytes(damaged)
        found, report, total = counted(path)
        assert report.duplicates <= len(papers) - len(set(papers)), name
        assert not any(len(re.findall(r"drug\d", each.text)) > 1 for each in found), name
        starts = accumulate((len(record + between) for record in records), initial=len(head))
        spans = [(paper, at, at + len(record)) for paper, at, record in zip(papers, starts, records, strict=False)]
        touched = [paper for paper, first, last in spans if first <= end and start <= last]
        # An edit that runs from one record into the next can leave a single, valid one. One that runs from a
        # header into a row with no text can leave a valid header.
        may_merge = len(touched) > 1 or (start < len(head) and touched == [0])
        assert total >= len(papers) - may_merge or report.failed, name
        for paper, first, _ in spans:
            if paper and paper not in touched and not any(f"drug{paper} " in each.text for each in found):
                moved_to = first if first < start else first + len(damaged) - len(content)
                line = len(damaged[: moved_to + 1].splitlines())  # A lone carriage return ends one too.
                if b"\0" in damaged[:2]:  # It is then read as UTF-16, in which all of it is the first line.
                    line = 1
                assert any(is_covered(problem, line) for problem in report.problems), (name, damaged)


@given(
    papers=st.lists(st.integers(0, 5), min_size=1, max_size=6).filter(any),
    place=st.floats(0, 1),
    byte=st.binary(min_size=1, max_size=1),
)
def test_every_row_of_parquet_arrives_or_is_named(tmp_path_factory, papers, place, byte):
    path = tmp_path_factory.getbasetemp() / "table.parquet"
    rows = [dict(zip(COLUMNS, cells_of(paper), strict=True)) for paper in papers]
    parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    found, report, total = counted(path)
    assert (len(found), total, report.failed) == (len(set(papers) - {0}), len(papers), 0)
    content = path.read_bytes()
    at = int(place * (len(content) - 1))
    path.write_bytes(content[:at] + byte + content[at + 1 :])
    _, report, total = counted(path)
    assert total == len(papers) or report.failed


NOTE = "Aspirin cut deaths by 23% in 17,187 patients.\nIt was given for a month.\n"
ROWS = "".join(f"{n},Row {n} says that pain fell by a third in the first week\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"{NOTE}\ntitle,text\nDose,5 mg\nTime,1 month"),
        ("a.txt", f"{NOTE}\nid\ttext\n1\t5 mg\n\nAnd so it ends."),
        ("a.txt", f"{NOTE * 3}\n{RIS}".strip()),
        ("a.md", f"Export it so:\n```\n{RIS}```"),
        ("a.md", f"---\n{NOTE}---\nMore."),
        ("a.md", "---\nWarning: never more than 4 g a day\n---\nMore."),
        ("a.txt", "CC - chest pain\nAB - soft, non-tender\nER - return if it recurs"),
        ("a.md", '{"dose": 5} is how it is sent.\nMore.'),
        ("a.md", "# Only a heading"),
        ("a.txt", "1. Take it with food.\n2. See PMID: 123 for why."),
    ],
    ids=range(10),
)
def test_prose_around_a_table_or_a_rule_is_kept(read, name, content):
    found, report = read(content, name=name)
    assert [each.text for each in found] == [content] and not report.problems


def test_front_matter_is_a_field(read):
    (found,), _ = read("---\r\ntitle: 'Dose'\r\nsummary: Take 5 mg.\r\n---\r\n# Adults\r\nMore.", name="a.md")
    assert (found.title, found.text, found.fields) == (
        "Dose",
        "# Adults\nMore.",
        {"front_matter": "summary: Take 5 mg.\n"},
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", f"{NOTE}id,text\n{ROWS}", "more than a title"),
        ("a.csv", "key,text\na,First\ntitle,text\nb,Second\n", "more than a title"),
        ("a.csv", "name,notes\na,First\ntitle,text\nb,Second\n", "more than a title"),
        ("a.csv", "id,text\n1,First\ntext,id\nSecond,2\n", "a second header"),
        ("a.csv", "id,text,1,It fell by a third.\n2,Second\n", "run into a row"),
        ("a.txt", f"name,notes\n{ROWS}", "a table with no text column"),
        ("a.txt", ROWS.replace(",", "\t"), "a table with no text column"),
        ("a.txt", "1. Aspirin.\n\nIn: A book.\n\nIt helps.\n\nPMID: 99000001\n", "Abstract text"),
        ("a.txt", "99000001|t|A title\n99000001|a|It helps.\n", "PubTator"),
        ("a.txt", 'Fetched 2\n{"text": "One."}\n{"text": "Two."}\n', "not valid JSON"),
        ("a.txt", "99000001\n99000002\n", "a list of PMIDs"),
        ("a.txt", NOTE + RIS * 3, "in no record"),
    ],
    ids=range(12),
)
def test_what_may_be_prose_or_records_is_refused(read, name, content, message):
    _, report = read(content, name=name)
    assert report.failed == 1 and message in report.problems[0].message


@pytest.mark.parametrize("above", ["", "Abstracts\n\n"])
@pytest.mark.parametrize("header", ["id,text", "key,text"])
def test_a_table_saved_as_text_is_a_table(read, above, header):
    assert len(read(f"{above}{header}\n{ROWS}", name="a.txt")[0]) == 40


@pytest.mark.parametrize("form", [json.dumps, lambda record: json.dumps(record, indent=1)])
@pytest.mark.parametrize("count", [1, 2])
def test_a_record_with_a_list_before_its_text_is_not_a_reply(read, form, count):
    records = [{"id": n, "results": [{"text": "Cited."}], "text": f"Own {n}."} for n in range(count)]
    found, report = read("\n".join(map(form, records)), name="a.json")
    assert [each.text for each in found] == [each["text"] for each in records] and not report.problems


def bomb(start, middle):
    """A small gzip file that unpacks to 300 MB."""
    packer = zlib.compressobj(1, wbits=31)
    block = middle * (1_000_000 // len(middle))
    return packer.compress(start) + b"".join(packer.compress(block) for _ in range(300)) + packer.flush()


def huge_cells(characters, rows):
    cells = pyarrow.DictionaryArray.from_arrays([0] * rows, ["a" * characters])
    parquet.write_table(pyarrow.table({"text": cells}), out := io.BytesIO(), compression="zstd", store_schema=False)
    return out.getvalue()


PAST_THE_LIMITS = {
    "deep.json": lambda: b'[{"text": "t", "a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}]",
    "deep array.json": lambda: b"[" * 100_000 + b"]" * 100_000,
    "deep year.json": lambda: b'[{"text": "t", "year": ' + b"[" * 900 + b"]" * 900 + b"}]",
    "cells.parquet": lambda: huge_cells(RECORD_CHARACTERS + 1, 2000),
    "cell.parquet": lambda: huge_cells(RECORD_CHARACTERS * 10, 2000),
    "wide.csv": lambda: b"text" + b",a" * 100_000 + b"\n",
    "words.jsonl": lambda: json.dumps({"abstract_inverted_index": {"a" * 100_000: list(range(100_000))}}).encode(),
    "line.jsonl.gz": lambda: bomb(b'{"text": "', b"a"),
    "reply.json.gz": lambda: bomb(b'{"results": [{"text": "', b"a"),
    "quote.csv.gz": lambda: bomb(b'id,text\n1,"', b"a row, and more\n"),
    "lines.ris.gz": lambda: bomb(b"TY  - JOUR\n", b"KW  - a\n"),
    "text.xml.gz": lambda: bomb(b"<PubmedArticleSet><PubmedArticle>", b"<a>b</a>"),
    "prose.txt.gz": lambda: bomb(b"", b"word "),
}
UNDER_A_CAP = """import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from fdidx import Report, score
for path in sys.argv[1:]:
    assert not list(score(path, report=(report := Report())))
    print(report.problems[0])"""


def test_inputs_past_the_limits_are_refused_within_a_gigabyte(tmp_path):
    for name, content in PAST_THE_LIMITS.items():
        (tmp_path / name).write_bytes(content())
    command = [sys.executable, "-c", UNDER_A_CAP, *PAST_THE_LIMITS]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()
    for name, line in zip(PAST_THE_LIMITS, lines, strict=True):
        assert line.startswith(name) and re.search("limit|nested more than", line)


def test_a_value_of_any_role_may_be_too_deep():
    deep = []
    for _ in range(2000):
        deep = [{"a": deep}]
    roles = "id title text year pmid journal publication_types retracted source embedding source_inferred".split()
    assert not list(score([{"text": "t", role: deep} for role in roles], report=(report := Report())))
    assert report.failed == len(roles)
