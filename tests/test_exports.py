"""Databases' exports and APIs' replies are read, or refused by name. The files in cases/ are invented."""

import json
import re
from pathlib import Path

import pytest

from fdidx import FdidxError, Report, score
from fdidx.evaluation.queries import read_qrels, read_queries
from fdidx.indexer.readers.limits import RECORD_CHARACTERS

CASES = Path(__file__).parent / "cases"
TITLES = ["Zorbatide for night cramps: a randomised trial", "Quillamab and wound healing in a cohort"]
TEXTS = [
    "We randomly assigned 412 adults to zorbatide 20 mg or placebo for 12 weeks. Cramps fell by 38% with zorbatide "
    "(RR 0.62, 95% CI 0.48 to 0.80; P = 0.002).",
    "We followed 1,260 patients for 3 years. Wounds healed in 71% of those given quillamab and 55% of the others "
    "(HR 1.40, 95% CI 1.12 to 1.75).",
]
PMIDS, DOIS, YEARS = ["99000001", "99000002"], ["10.5555/zorb.1", "10.5555/quil.2"], [2021, 2019]
JOURNALS = ["Journal of Invented Medicine", "Annals of Made-Up Surgery"]
PAPERS = ["SCIENTIFIC_PMC"] * 2
WHOLE = {"pmid": PMIDS, "doi": DOIS, "year": YEARS}
EUROPE_PMC = WHOLE | {"journal": JOURNALS, "source": ["CLINICAL_RCT", PAPERS[0]], "status": ["scored", "retracted"]}
OPENALEX = {"id": ["https://openalex.org/W90", "https://openalex.org/W91"], "doi": DOIS, "year": YEARS}
TRIALS = {"id": ["NCT99000000", "NCT99000001"]}


def case(prefix):
    (path,) = CASES.glob(f"{prefix}-*")
    return path


def scored(path, **options):
    report = Report()
    return list(score(path, report=report, infer_source=False, **options)), report


@pytest.mark.parametrize(
    ("prefix", "expected"),
    {
        "01c": WHOLE | {"id": PMIDS, "journal": [name.upper() for name in JOURNALS], "source": PAPERS},
        "01d": WHOLE | {"id": PMIDS, "journal": JOURNALS, "ID": ["PAIN; OUTCOMES"] * 2},
        "02c": EUROPE_PMC,
        "03a": WHOLE | {"source": PAPERS},
        "03b": {"pmid": PMIDS, "year": YEARS, "source": ["COCHRANE_SR", PAPERS[0]]}
        | {"journal": ["Cochrane Database of Systematic Reviews", JOURNALS[1]]},
        "06c": WHOLE | {"id": PMIDS},
        "07a": EUROPE_PMC,
        "07b": OPENALEX,
        "07c": OPENALEX,
        "07d": {"id": DOIS},
        "07e": TRIALS,
        "07f": TRIALS,
        "07g": {"id": ["p0", "p1"]},
        "07h": WHOLE | {"journal": JOURNALS, "source": PAPERS},
        "07i": {"page": [0, 0], "source": [None, None]},
        "09a": {"id": DOIS, "year": YEARS},
        "09b": {"id": DOIS, "year": YEARS},
    }.items(),
)
@pytest.mark.parametrize("suffix", ["", ".txt"])
def test_an_export_gives_its_two_records(tmp_path, prefix, expected, suffix):
    path = tmp_path / (case(prefix).name + suffix)
    path.write_bytes(case(prefix).read_bytes())
    found, report = scored(path)
    expected = expected | {"title": TITLES, "text": TEXTS}
    assert {key: [(each.fields | vars(each))[key] for each in found] for key in expected} == expected
    assert (report.failed, report.skipped) == (0, prefix in ("03a", "07h"))


@pytest.mark.parametrize(
    ("prefix", "advice"),
    {
        "01a": "PubMed's Abstract text.*format PubMed",
        "01b": "PubMed's Summary text.*no abstracts.*format PubMed",
        "01e": "Cochrane Library.*RIS",
        "01f": "BibTeX.*RIS",
        "01g": "EndNote.*RIS",
        "06a": "Embase.*by column",
        "06b": "EndNote.*RIS",
        "06d": "EndNote.*RIS",
        "06f": "BibTeX.*RIS",
        "06g": "Ovid.*RIS",
    }.items(),
)
@pytest.mark.parametrize("suffix", ["", ".txt"])
def test_another_export_is_refused_by_name(read, prefix, advice, suffix):
    found, report = read(case(prefix).read_text().replace("\n", "\r\n"), name=case(prefix).name + suffix)
    assert not found and report.failed == 1 and re.search(advice, report.problems[0].message)


@pytest.mark.parametrize("prefix", ["02a", "02b", "05a", "05b", "05c"])
def test_each_exporters_pmid_and_trials(prefix):
    (found,), _ = scored(case(prefix))
    assert (found.id, found.fields["year"]) == (PMIDS[0], 2021)
    assert found.source == ("CLINICAL_RCT" if prefix.startswith("02") else "SCIENTIFIC_PMC")


@pytest.mark.parametrize(
    ("prefix", "old", "new", "tier"),
    [
        ("02a", "controlled trial", "controlled trial (topic)", "SCIENTIFIC_PMC"),
        ("02a", "M3  - Article", "M3  - Review", "SCIENTIFIC_PMC"),
        ("02a", "a randomised trial", "what the randomised trials show", "SCIENTIFIC_PMC"),
        ("02a", "M3  - Article", "M3  - Systematic Review", "SYSTEMATIC_REVIEW"),
        ("02b", "KW  -  randomized controlled trial", "KW  -  adult", "CLINICAL_RCT"),
        ("02b", "a randomised trial", "study protocol for a randomised trial", "SCIENTIFIC_PMC"),
    ],
)
def test_a_paper_that_is_only_about_trials_is_not_one(read, prefix, old, new, tier):
    assert read(case(prefix).read_text().replace(old, new))[0][0].source == tier


@pytest.mark.parametrize(
    ("prefix", "old", "new"),
    [
        ("01c", "DT Article", "DT Article; Retracted Publication"),
        ("01d", "\tArticle", "\tArticle; Retracted Publication"),
        ("03a", '"Article"', '"Retracted"'),
        ("05a", "M3  - Article", "M3  - Retracted"),
        ("02a", "KW  - adult", "KW  - Retracted Publication"),
        ("07c", '"is_retracted": false', '"is_retracted": true'),
        ("07a", '"pubYear"', '"commentCorrectionList": {"commentCorrection": [{"type": "Retraction in"}]}, "pubYear"'),
        ("06e", "<abstract>", '<related-article related-article-type="retraction-forward"/><abstract>'),
    ],
)
def test_each_exporters_retraction(read, prefix, old, new):
    content = case(prefix).read_text()
    assert [read(each)[0][0].status for each in (content, content.replace(old, new))] == ["scored", "retracted"]


def test_tags_before_the_type_are_read():
    (found,), _ = scored(case("09c"))
    assert (found.title, found.fields["year"]) == ("Zorbatide for night cramps", 2021)


def test_a_full_text_has_its_body_and_not_its_references(read):
    (found,), _ = scored(case("06e"))
    assert (found.id, found.text) == (PMIDS[0], f"{TEXTS[0]}\nMethods\nEach of 9 clinics enrolled adults.")
    more = """<p>As before [<xref ref-type="bibr">1</xref>,<xref ref-type="bibr">2</xref>], 10<sup>6</sup> cells
grew.<sup><xref ref-type="bibr">3</xref>-<xref ref-type="bibr">5</xref></sup></p><table-wrap><label>Table 1</label>
<caption><p>Deaths</p></caption><table><tr><td><p>Drug</p></td><td>12</td><td>30</td></tr></table></table-wrap>
<ref-list><ref>Cited A.</ref></ref-list></body><back><ref-list><ref>Cited B.</ref></ref-list></back>"""
    article = case("06e").read_text().partition("\n")[2].replace("</body>", more)
    other = article.replace(PMIDS[0], PMIDS[1]).replace("<article ", '<article xmlns="urn:jats" ')
    found, _ = read(f"<pmc-articleset>{article}{other}</pmc-articleset>")
    ending = "adults.\nAs before, 10^6 cells grew.\nTable 1\nDeaths\nDrug | 12 | 30"
    assert [each.text.partition("enrolled ")[2] for each in found] == [ending] * 2


def test_a_full_text_keeps_its_signs_and_columns(read):
    maths = '<m:math xmlns:m="urn:m"><m:msup><m:mn>10</m:mn><m:mn>6</m:mn></m:msup></m:math>'
    row = "<table><tr><td/><td>Drug</td></tr></table>"
    more = f"<p>P = 5 × 10<sup>-8</sup> in HER2<sup>-</sup>, ER (-) and {maths}.</p>{row}</body>"
    (found,), _ = read(case("06e").read_text().replace("</body>", more))
    assert found.text.endswith("P = 5 × 10^-8 in HER2^-, ER (-) and 10^6.\n| Drug")


def test_a_line_of_an_abstract_that_looks_like_a_tag_is_kept(read):
    (found,), _ = read("TY  - JOUR\nAB  - It rose:\nOS - by 4 months.\nER - positive only.\nL3  - 10.1000/a\nER  -\n")
    assert (found.id, found.text) == ("10.1000/a", "It rose: OS - by 4 months. ER - positive only.")
    assert read("TY - JOUR\nAB - One space.\nER - \n")[0][0].text == "One space."


def test_a_paper_about_retractions_is_not_retracted(read):
    content = case("02a").read_text().replace("KW  - adult", "KW  - Retracted Publication")
    assert read(content.replace("Zorbatide for", "Retractions of"))[0][0].status == "scored"


def test_the_field_flags_take_dotted_names(read):
    assert [each.text for each in scored(case("01d"), text_field="AB")[0]] == TEXTS
    record = {"_source": {"a": {"Key": 7, "parts": [{"t": "One."}, {"t": "Two."}]}, "metadata": {"kind": "NEWS"}}}
    flags = {"id_field": "_source.a.key", "text_field": "a.parts.t", "source_field": "metadata.kind"}
    (found,), _ = read(json.dumps(record), **flags)
    assert (found.id, found.text, found.source) == ("7", "One.\nTwo.", "NEWS")


@pytest.mark.parametrize(
    ("source", "tier"),
    [("PubMed", None), ("Web of Science", None), ("docs/a.pdf", None), ("news", "NEWS"), ("WHO", "WHO")],
)
def test_where_a_record_came_from_is_not_its_tier(source, tier):
    (found,) = score({"text": "Pain fell.", "source": source})
    assert (found.source, found.fields) == (tier, {} if tier else {"source": source})


def test_a_pmcid_is_not_a_pmid():
    assert "pmid" not in next(score({"text": "Pain fell.", "pmid": "PMC1234567"})).fields


def test_a_reply_may_be_longer_than_any_record(read):
    records = [{"id": n, "text": "Pain fell.", "notes": "x" * (RECORD_CHARACTERS // 4)} for n in range(5)]
    found, report = read(json.dumps({"request": {"query": "x"}, "resultList": {"result": records}, "next": None}))
    assert (len(found), report.problems) == (5, [])
    assert "over the limit" in read(json.dumps({"results": records, "text": "Its own."}))[1].problems[0].message


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (case("08").read_text(), ["zorbatide cramps", "clinic advice"]),
        ("<top>\n<num> Number: 1\n<title> BP <120\n<desc> Why?\n</top>", ["BP <120"]),
        ('<topics><topic number="1">A <i>frail</i> man &amp; his\ncough</topic></topics>', ["A frail man & his cough"]),
        ('<topics><topic number="1"><disease>a</disease><gene>b</gene><other>c</other></topic></topics>', ["a b"]),
    ],
    ids=range(4),
)
def test_trec_topics(tmp_path, content, texts):
    (tmp_path / "topics").write_text(content)
    assert [query[:2] for query in read_queries(tmp_path / "topics")] == list(zip("12", texts, strict=False))


@pytest.mark.parametrize("content", ["<queries><q>a</q></queries>", case("08").read_text()[:-40]], ids=range(2))
def test_other_xml_is_not_a_query_on_each_line(tmp_path, content):
    (tmp_path / "topics").write_text(content)
    with pytest.raises(FdidxError, match=r"no TREC topics|topic 2: it has no closing tag"):
        read_queries(tmp_path / "topics")


def test_judgments_in_two_columns_have_grade_1(tmp_path):
    (tmp_path / "named").write_text("qid,docid\n1,0\n2,1\n")
    assert read_qrels(CASES / "10-two-column.qrels") == read_qrels(tmp_path / "named") == {"1": {"0": 1}, "2": {"1": 1}}
    for content in ("1 a 0\n2 b\n", "qid,docid,verdict\n1,a,0\n", "qid,docid,grade\n1,a\n"):
        (tmp_path / "mixed").write_text(content)
        with pytest.raises(FdidxError, match="whole-number grade"):
            read_qrels(tmp_path / "mixed")
