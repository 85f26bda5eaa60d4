import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdidx import FdidxError, Report, score
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.indexer.readers.limits import RECORD_CHARACTERS

ROWS = [
    {"id": "a1", "title": "Café trial", "text": 'Pain fell by 31%, "a lot";\nsleep was unchanged.', "source": "NEWS"},
    {"id": "007", "title": "Second", "text": "Nothing | much was found.", "source": "CLINICAL_RCT"},
]
EXPORTS = Path(__file__).parents[2] / "shared/data/exports"


def table(delimiter=",", rename=str):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([map(rename, ROWS[0]), *(row.values() for row in ROWS)])
    return out.getvalue()


def article(pmid, abstract="<AbstractText>It was found to work.</AbstractText>", more="", revised="2020", version=1):
    return f"""<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID>
<DateRevised><Year>{revised}</Year><Month>01</Month><Day>01</Day></DateRevised>
<Article><ArticleTitle>On <i>velotrin</i> {pmid}</ArticleTitle><Abstract>{abstract}</Abstract>{more}</Article>
</MedlineCitation><PubmedData><ArticleIdList><ArticleId IdType="doi">10.1000/V{pmid}</ArticleId></ArticleIdList>
<ReferenceList><ArticleIdList><ArticleId IdType="doi">10.1000/cited</ArticleId></ArticleIdList></ReferenceList>
</PubmedData></PubmedArticle>"""


def articles(*parts, doctype='<!DOCTYPE PubmedArticleSet SYSTEM "absent.dtd">'):
    return f'<?xml version="1.0"?>\n{doctype}\n<PubmedArticleSet>{"".join(parts)}</PubmedArticleSet>'


def kind(name):
    return f"<PublicationTypeList><PublicationType>{name}</PublicationType></PublicationTypeList>"


JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)
MEDLINE = "PMID- 11\nTI  - On velotrin 11\nAB  - It was found\n      to work.\nLID - 10.1000/v11 [doi]\nDP  - 2019\n"
RIS = "TY  - JOUR\nID  - 1\nTI  - On velotrin 11\nAB  - It was found\nto work.\nDO  - doi.org/10.1000/V11\nER  -\n"


@pytest.mark.parametrize(
    "content",
    [
        JSONL,
        JSONL.replace('"id"', '"_id"').replace("\n", "\r\n\r\n"),
        JSONL.encode("utf-16"),
        gzip.compress(JSONL.encode("utf-8-sig")),
        json.dumps(ROWS, indent=2),
        json.dumps({"count": 2, "documents": ROWS}),
        "\n".join(json.dumps(row, indent=1) for row in ROWS),
        table(),
        table(";", str.upper).encode("utf-8-sig"),
        table("\t", lambda name: {"text": " Abstract ", "id": "Doc ID"}.get(name, name)).encode("utf-16"),
        '"Report","","",""\n"","","",""\n' + table(),
        "sep=;\r\n" + table(";"),
        "Abstracts, by title\n\n" + table() + ",,,\n\n",
    ],
    ids=range(13),
)
def test_the_same_records_however_they_are_saved(read, content):
    found, report = read(content, name="misleading.csv")
    assert [{key: getattr(each, key) for key in ROWS[0]} for each in found] == ROWS
    assert not report.problems


def test_parquet(read, tmp_path):
    import pyarrow
    from pyarrow import parquet

    parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "table")
    assert [each.text for each in read((tmp_path / "table").read_bytes())[0]] == [row["text"] for row in ROWS]


def test_flags_override_column_names(read):
    content = "key,text,notes\nk1,ignored,This was the real one.\n"
    ((found,), _) = read(content, id_field="Key", text_field="notes", source="clinical rct")
    assert (found.id, found.text, found.source) == ("k1", "This was the real one.", "CLINICAL_RCT")


def test_another_encoding_is_named_and_never_guessed(read):
    found, report = read(table().encode("cp1252"))
    assert [each.id for each in found] == ["007"]
    assert "0file:2: not UTF-8" in str(report.problems[0])
    assert read(table().encode("cp1252"), encoding="cp1252")[0][0].title == "Café trial"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("{oops", "not valid JSON"),
        ("[1, 2]", "must be a JSON object"),
        ('{"id": "x"}', "no text"),
        ('{"id": "x", "text": 5}', "must be text"),
        ('{"id": [1], "text": "t"}', "the id must be"),
        ('{"id": "a1", "text": "Quite another thing."}', "also that of a different record"),
        ('{"text": "t", "deep": ' + "[" * 40 + "]" * 40 + "}", "nested more than"),
        ('{"text": "t", "deep": ' + "[" * 99_999, "not valid JSON"),
        ('{"text": "' + "x" * RECORD_CHARACTERS + '"}', "over the limit"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named_and_the_rest_are_read(read, bad, message):
    first, second = JSONL.splitlines()
    found, report = read(f"{first}\n{bad}\n{second}\n")
    assert [each.text for each in found] == [row["text"] for row in ROWS]
    assert report.failed == 1
    assert report.problems[0].place.endswith("0file:2") and message in report.problems[0].message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("PMID,Title,First Author\n1,A title,Lee K\n", "format PubMed"),
        ("id,title,notes\n1,A title,words\n", "`text_field`"),
        ("id,text\n1,one, two\n", "3 cells under 2 columns"),
        ('id,text\n1,"never closed\n2,next\n', "runs to line 3"),
        ("id,text,text\n1,a,b\n", "two columns"),
        (json.dumps(ROWS)[:-30], "1: not valid JSON"),
        (gzip.compress(JSONL.encode())[:-12], "cannot be read to its end"),
        (articles(article(1))[:-40], "not well-formed"),
        (articles(article(1), doctype='<!DOCTYPE a [<!ENTITY x SYSTEM "secret.txt">]>'), "entities"),
        (articles(article(1, "<AbstractText>a &x; b</AbstractText>")), "never expanded"),
        (articles(article(1, "<AbstractText>" + "<i>" * 999)), "not well-formed"),
        ("<html><p>Hello</p></html>", "not PubMed's"),
        (RIS.replace("ER  -\n", ""), "cut short"),
        (b"PK\x03\x04....", "Save it as CSV"),
        ("", "no record has any text"),
    ],
    ids=range(15),
)
def test_a_file_that_cannot_be_read_says_why(read, content, message):
    _, report = read(content)
    assert report.failed and message in str(report.problems[-1]) and "0file" in str(report.problems[-1])


def test_without_a_report_bad_records_raise():
    with pytest.raises(FdidxError, match="record 2: no text"):
        list(score([ROWS[0], {"id": "x"}]))


def test_pubmed_xml_keeps_the_whole_abstract(read):
    sections = (
        '<AbstractText Label="METHODS">We gave 10<sup>6</sup> cells of <i>E. coli</i> to mice.</AbstractText>'
        '<AbstractText Label="RESULTS">P &lt; 0.05.</AbstractText>'
    )
    ((found,), _) = read(articles(article(5, sections)))
    assert found.text == "METHODS: We gave 10^6 cells of E. coli to mice.\nRESULTS: P < 0.05."
    assert (found.id, found.title, found.fields["doi"]) == ("5", "On velotrin 5", "10.1000/v5")


def test_the_tier_and_retraction_come_from_the_record(read):
    cochrane = "<Journal><Title>The Cochrane database of systematic reviews</Title></Journal>"
    marks = [cochrane, kind("Randomized Controlled Trial"), kind("Review"), kind("Retracted Publication")]
    found, _ = read(articles(*(article(n, more=mark) for n, mark in enumerate(marks, 1))))
    assert [each.source for each in found[:3]] == ["COCHRANE_SR", "CLINICAL_RCT", "SCIENTIFIC_PMC"]
    assert (found[3].status, found[3].raw) == ("retracted", None)


def test_revisions_and_deletions_apply_and_missing_abstracts_are_named(read):
    newer = article(1, "<AbstractText>Corrected.</AbstractText>", revised="2024")
    update = articles(newer, "<DeleteCitation><PMID>2</PMID></DeleteCitation>", article(1, revised="2021"))
    found, report = read(articles(article(1), article(2), article(3, "")), update)
    assert [(each.id, each.text) for each in found] == [("1", "Corrected.")]
    assert (report.failed, report.skipped) == (0, 2) and "no abstract: 3" in str(report.problems[0])


@pytest.mark.parametrize("order", [1, -1])
def test_one_paper_in_three_formats_is_one_document(read, order):
    xml = articles(article(11, more=kind("Randomized Controlled Trial")))
    (found,), report = read(*[xml, MEDLINE, RIS][::order])
    assert (found.text, found.source, found.fields["year"]) == ("It was found to work.", "CLINICAL_RCT", 2019)
    assert report.duplicates == 2


def test_different_papers_under_one_doi_are_both_kept(read):
    other = RIS.replace("On velotrin 11", "Poster 2").replace("It was found\nto work.", "Sleep improved in nurses.")
    assert len({each.id for each in read(RIS + other)[0]}) == 2


def test_bytes_that_are_not_text_in_a_files_name_or_an_id_stop_nothing(read, caplog):
    caplog.set_level("CRITICAL", "fdidx")  # A worker of pytest's cannot pass on a log that holds such a name.
    found, report = read(b"id,pmid,abstract\n\xe9,1,\n2,2,It fell.\n", name="caf\udce9.csv")
    assert ([each.id for each in found], report.failed) == (["2"], 1)


def test_a_folder_of_text_and_markdown(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/a.md").write_text("# A heading\n\nTitle, text and more were all there.\n")
    (tmp_path / "a.txt").write_text("[1] It was plain.")
    (tmp_path / "picture.png").write_bytes(b"\x89PNG")
    assert [(each.id, each.title, each.text) for each in score(tmp_path)] == [
        ("a.txt", "", "[1] It was plain."),
        ("deep/a.md", "A heading", "Title, text and more were all there."),
    ]


CELL = st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff"), min_size=1).map(str.strip).filter(bool)


@given(texts=st.lists(CELL, min_size=1, max_size=5), delimiter=st.sampled_from(",;\t|"))
def test_any_cell_survives_a_table(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    report = Report()
    found = [each.text for each in score(path, report=report)]
    doubtful = {problem.place for problem in report.problems if "one quoted row or several" in problem.message}
    assert found == texts or (delimiter == "\t" and len(found) + len(doubtful) == len(texts) and {*found} <= {*texts})


@pytest.mark.parametrize("rows_before", [0, 300])
@pytest.mark.parametrize("lines", ['a\t"It fell.\n\tIt rose."\n', 'a\t"Open quote\nb\tCut by 3"\n'])
def test_lines_of_a_tsv_that_may_be_one_row_or_several_are_named(read, lines, rows_before):
    before = "".join(f"{number}\tNote {number}:{' a' * 500}.\n" for number in range(rows_before))
    found, report = read(f"id\ttext\n{before}{lines}z\tLast.\n", name="a.tsv")
    (problem,) = report.problems
    assert (len(found), report.failed) == (rows_before + 1, 1) and problem.place.endswith(f":{rows_before + 2}")
    assert f"to {rows_before + 3} may be one quoted row or several" in problem.message


@pytest.mark.parametrize(
    ("queries", "qrels"),
    [
        ('{"_id": "q1", "text": "Is it, safe?"}\n', "query-id\tcorpus-id\tscore\nq1\td1\t2\n"),
        ("q1\tIs it, safe?\r\n", "q1 0 d1 2\n\n"),
        ("q1\tIs it, safe?", "qid  docid  rel\nq1  d1  2"),
        ('\ufeffMy queries\nID;Question\nq1;"Is it, safe?"\n;\n', "Judged\nScore,Query ID,Doc ID\n2.0,q1,d1\n"),
    ],
)
def test_queries_and_judgments(tmp_path, queries, qrels):
    (tmp_path / "q").write_text(queries)
    (tmp_path / "j").write_text(qrels)
    assert [query[:2] for query in read_queries(tmp_path / "q")] == [("q1", "Is it, safe?")]
    assert read_qrels(tmp_path / "j") == {"q1": {"d1": 2}}


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("a\nclaim, score, and evidence\nb", ["a", "claim, score, and evidence", "b"]),
        ("\ufeffid,text\n1,a\n\ufeffID,Text\n2,b", ["a", "b"]),
        ("Exported 2024\ntitle,question\nT1,does it work", ["does it work"]),
        ('question\n"a\nb"\nc, d', ["a\nb", "c, d"]),
        ('id,text\n1,"statins" and pain', ["statins and pain"]),
    ],
)
def test_no_query_is_taken_for_a_header_nor_a_header_for_a_query(tmp_path, content, texts):
    (tmp_path / "q").write_text(content)
    assert [query.text for query in read_queries(tmp_path / "q")] == texts


@pytest.mark.skipif(not EXPORTS.exists(), reason="the real exports may not be redistributed")
@pytest.mark.parametrize(
    ("names", "count"), [("asreview_baseline_cochrane*", 3), ("asreview_baseline_embase*", 8), ("cdsr*", 210)]
)
def test_real_exports(names, count):
    assert len(list(score(sorted(EXPORTS.glob(names))))) == count


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.json", '{"id": "1", "text": "Real.", "results": [{"id": "c", "text": "Cited."}]}\n', ["Real."]),
        ("a.tsv", 'id\ttext\n1\t"Open quote\n2\t"Quoted" start\n', ['"Open quote', '"Quoted" start']),
        ("a.csv", 'id,text\n1,"See:\nTitle, Abstract, Year\nend"\n', ["See:\nTitle, Abstract, Year\nend"]),
        ("a.txt", "We read:\nTitle, Abstract\nand more", ["We read:\nTitle, Abstract\nand more"]),
        ("a.txt", "word " * 40_000, [("word " * 40_000).strip()]),
        (
            "a.csv",
            "pmid,title,text\n7,T,First passage.\n7,T,Second one here.\n",
            ["First passage.", "Second one here."],
        ),
        ("a.jsonl", '{"text": "Odd.", "source": {"name": "x"}, "retracted": "unknown", "vector": "Aedes"}', ["Odd."]),
    ],
    ids=range(7),
)
def test_content_is_not_mistaken_for_structure(read, name, content, texts):
    found, report = read(content, name=name)
    assert [each.text for each in found] == texts and not report.problems


def test_a_retraction_with_no_abstract_removes_the_old_text(read):
    assert read(articles(article(7)), articles(article(7, "", kind("Retracted Publication"), "2024")))[0] == []


def test_a_database_under_source_does_not_hide_the_publication_type(read):
    ((found,), _) = read("source,publication type,text\nPubMed,Randomized Controlled Trial,It was done.\n")
    assert (found.source, found.fields["source"]) == ("CLINICAL_RCT", "PubMed")
