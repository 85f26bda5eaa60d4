"""Which records are one document: the same for files, pipes and dictionaries, within a run and across runs."""

import json
import random
from itertools import count

import pytest

from fdidx import FdidxError, Index, score
from fdidx.indexer.ingest import identity
from tests.corpus import documents, ids, last_writes, stored, url_of, vector, write_jsonl
from tests.standins.gateway import Gateway
from tests.test_readers import MEDLINE, RIS, article, articles, kind

PASSAGES = ["Pain fell by 31% with velotrin.", "Pain fell by 31% with somnavex.", "Nobody died."]
RETRACTION = kind("Retracted Publication")
BOOK = documents(1)[0] | {"text": " ".join(d["text"] for d in documents(9))}


def texts(index):
    return sorted(source["text"] for source in stored(index).values())


@pytest.fixture(params=["file", "pipe", "dictionaries"])
def load(request, index, cli, tmp_path):
    """Ingest records, each time from a new source, and give the counts that are not 0."""
    numbers = count()

    def load(*records, status=0):
        records = [record | {"embedding": vector(0).tolist()} for record in records]
        path = write_jsonl(tmp_path / f"{next(numbers)}.jsonl", records)
        if request.param == "dictionaries":
            report = vars(index.ingest(records))
        else:
            source = path if request.param == "file" else "-"
            report = cli("ingest", source, "--json", index=index, input=path.read_text(), status=status)
        return {key: report[key] for key in "written unchanged duplicates replaced failed".split() if report[key]}

    return load


@pytest.fixture
def load_export(index, tmp_path):
    def load(content, name="export", **options):
        (tmp_path / name).write_text(content)
        return index.ingest(tmp_path / name, **options)

    return load


@pytest.mark.parametrize("shared", [{"pmid": "7"}, {"doi": "10.1000/a", "title": "A trial"}], ids=["pmid", "doi"])
def test_passages_of_one_paper_stay_apart(index, load, shared):
    records = [shared | {"text": text} for text in PASSAGES]
    assert load(*records[:2], records[0]) == {"written": 2, "duplicates": 1}
    assert load(records[2]) == {"written": 1}
    assert load(*records[::-1]) == {"unchanged": 3}
    assert texts(index) == sorted(PASSAGES)


def test_an_id_that_is_used_again_destroys_nothing(index, load):
    first, second = ({"id": 1, "title": "Dose", "pmid": "7", "text": text} for text in PASSAGES[:2])
    assert load(first, second, status=1) == {"written": 1, "failed": 1}
    assert load(second, status=1) == {"failed": 1}
    assert load(first | {"title": "Another drug"}, status=1) == {"failed": 1}
    assert load(first | {"readers": "bob"}) == {"written": 1, "replaced": 1}
    assert texts(index) == PASSAGES[:1]
    assert index.ingest(second | {"embedding": vector(0)}, replace=True).replaced_ids == ["1"]


@pytest.mark.parametrize("known", [{}, {"pmid": "7"}])
def test_two_tenants_keep_their_copies_of_one_text(index, load, known):
    copies = [known | {"abstract": PASSAGES[0], "tenant": tenant} for tenant in "abc"]
    assert (load(*copies[:2]), load(copies[2]), load(*copies[::-1])) == (
        {"written": 2},
        {"written": 1},
        {"unchanged": 3},
    )
    assert sorted(source["tenant"] for source in stored(index).values()) == list("abc")


def test_a_file_may_revise_its_own_records(index, tmp_path):
    def load(text, readers):
        records = [{"id": 1, "text": text}, {"text": "It has no id.", "readers": readers}]
        return index.ingest(write_jsonl(tmp_path / "a.jsonl", records))

    load(PASSAGES[0], "all")
    assert load(PASSAGES[2], "bob").replaced == 2
    assert [(each["text"], each.get("readers")) for each in stored(index).values()] == [
        (PASSAGES[2], None),
        ("It has no id.", "bob"),
    ]


def test_two_files_of_one_name_do_not_replace_each_other(index, tmp_path):
    for drug in ("aspirin", "insulin"):
        (tmp_path / drug).mkdir()
        (tmp_path / drug / "README.md").write_text(f"# Overview\nTake {drug} as your doctor says, and keep it cool.")
        report = index.ingest(tmp_path / drug / "README.md")
    assert "different document in the index" in report.problems[0].message and "aspirin" in texts(index)[0]


def test_a_text_that_is_extended_or_cut_is_a_revision(index):
    index.ingest(BOOK | {"tenant": "a"})
    assert index.ingest(BOOK | {"tenant": "b", "text": BOOK["text"][:200]}).failed == 1
    assert [index.ingest(BOOK | {"text": text}).replaced for text in (BOOK["text"] + " More.", BOOK["text"][:200])] == [
        1,
        1,
    ]


def test_formats_revisions_and_deletions_across_runs(index, load_export):
    load_export(RIS)
    xml = articles(article(11, more=kind("Randomized Controlled Trial")), article(12))
    assert load_export(xml).written == 2
    assert [load_export(each).written for each in (RIS, MEDLINE, xml)] == [0, 0, 0]
    assert sorted(source["source"] for source in stored(index).values()) == ["CLINICAL_RCT", "SCIENTIFIC_PMC"]
    retraction = article(12, more=RETRACTION, revised="2025")
    assert load_export(articles(retraction, "<DeleteCitation><PMID>11</PMID></DeleteCitation>")).deleted == 1
    (hit,) = index.search("velotrin", filter=["pmid=12", "doi=10.1000/V12", "retracted=true"])
    assert (hit.status, hit.fd_rescaled, len(stored(index))) == ("retracted", 0, 1)


def test_an_abstract_does_not_replace_the_full_text_but_gives_it_its_tier(index, load_export):
    meta = '<article-meta><article-id pub-id-type="pmid">11</article-id></article-meta>'
    load_export(f"<article><front>{meta}</front><body><p>All of it.</p></body></article>")
    xml = articles(article(11, more=kind("Randomized Controlled Trial")))
    assert [load_export(xml, "other").written for _ in range(2)] == [1, 0]
    assert [(each["text"], each["source"]) for each in stored(index).values()] == [("All of it.", "CLINICAL_RCT")]


@pytest.mark.parametrize("note", [{"id": "note"}, {}], ids=["with an id", "with none"])
def test_a_deletion_is_shown_and_spares_notes_that_cite_the_paper(index, load_export, cli, tmp_path, note):
    index.ingest(note | {"pmid": "11", "text": "My doubts about it."})
    load_export(articles(article(11), article(12)))
    before = last_writes(index)
    (citation,) = before.keys() - {note.get("id", "11"), "12"}
    revised = article(12, "<AbstractText>Corrected.</AbstractText>", revised="2024")
    (tmp_path / "update").write_text(articles(revised, "<DeleteCitation><PMID>11</PMID></DeleteCitation>"))
    shown = cli("ingest", tmp_path / "update", "--dry-run", index=index).stdout.splitlines()
    assert shown[:2] == ["Would replace 12", f"Would delete {citation}"] and last_writes(index) == before
    assert index.ingest(tmp_path / "update").deleted_ids == [citation]
    assert texts(index) == ["Corrected.", "My doubts about it."]


OLDER = {
    "xml": articles(article(11)),
    "medline": MEDLINE,
    "doi only": RIS,
    "own": json.dumps({"id": "11", "pmid": "11", "title": "On velotrin 11", "text": "It was found to work."}),
    "another id": json.dumps({"paperId": "p", "externalIds": {"PubMed": "11"}, "abstract": "It was found to work."}),
}


@pytest.mark.parametrize("older", OLDER.values(), ids=OLDER)
@pytest.mark.parametrize("abstract", ["It was found to work.", "This article has been retracted.", ""])
def test_an_older_export_does_not_undo_a_retraction(index, load_export, older, abstract):
    load_export(older)
    load_export(articles(article(11, f"<AbstractText>{abstract}</AbstractText>", RETRACTION, "2024")), "update")
    for _ in range(2):
        assert {hit.status for hit in index.search("work", mode="bm25-fd")} <= {"retracted"}
        assert all(source["retracted"] for source in stored(index).values())
        load_export(older)


def test_another_databases_retraction_with_no_abstract_marks_the_paper(index, load_export):
    load_export(RIS)
    notice = RIS.replace("On velotrin", "RETRACTED: On velotrin").replace("AB  - It was found\nto work.\n", "")
    assert load_export(notice, "notice").ok
    assert [hit.status for hit in index.search("work", mode="bm25-fd")] == ["retracted"]


def test_a_retraction_that_comes_before_the_index_is_refused_and_not_forgotten(index, load_export):
    notice = articles(article(11, "", RETRACTION))
    with pytest.raises(FdidxError, match="only retractions"):
        load_export(notice)
    assert load_export(articles(article(11, "", RETRACTION), article(12))).written == 1
    assert load_export(articles(article(11)), "older").retracted == 1


def test_a_retraction_outlasts_the_mirroring_that_removes_its_paper(index, load_export):
    load_export(articles(article(11, more=RETRACTION), article(12)))
    assert load_export(articles(article(12)), mirror=True).deleted == 1
    assert load_export(articles(article(11))).retracted == 1


@pytest.mark.parametrize(("text", "count"), [("It was found to work", 1), ("It was not found to work.", 2)])
def test_a_users_text_gives_way_to_pubmeds_only_if_it_loses_no_word(read, text, count):
    assert len(read(MEDLINE, json.dumps({"pmid": 11, "text": text}))[0]) == count


@pytest.mark.parametrize(("column", "count"), [("Cited by", 1), ("tenant", 2)])
def test_a_column_added_to_an_export_keeps_copies_apart(read, column, count):
    rows = "".join(f"e1,Lancet,11,It worked.,{value}\n" for value in (1, 2))
    assert len(read(f"EID,Source title,PubMed ID,Abstract,{column}\n{rows}")[0]) == count


def test_a_preprints_later_version_wins_and_a_registration_is_revised(index):
    preprint = {"doi": "10.1101/a", "server": "medRxiv", "title": "T", "abstract": "Pain fell in most adults with gout"}
    trial = {"NCT Number": "NCT1", "Study Title": "T", "Brief Summary": "It is planned."}
    index.ingest([preprint | {"version": "2"}, trial])
    older = preprint | {"version": "1", "abstract": preprint["abstract"] + " here"}
    assert index.ingest([older, trial | {"Brief Summary": "Over."}]).replaced_ids == ["NCT1"]


def test_only_replace_lifts_a_retraction(index):
    record = documents(1)[0]
    index.ingest(record | {"retracted": True})
    assert "stays retracted" in index.ingest(record).problems[0].message and stored(index)["d0"]["retracted"]
    assert index.ingest(record, replace=True).written == 1 and not stored(index)["d0"]["retracted"]


@pytest.mark.parametrize("refused", [b'{"index":', b'{"delete":'], ids=["the write", "the delete"])
def test_old_chunks_go_only_after_the_new_ones_are_written_and_a_rerun_mends_it(index, refused):
    def refuse(method, path, headers, body):
        items = [{"any": {"status": 400, "error": {"type": "refused", "reason": "No."}}}] * body.count(refused)
        return (200, {"items": items}) if items else None

    index.ingest(BOOK, chunk_words=20)
    before, shorter = stored(index), BOOK | {"text": BOOK["text"][:100]}
    with Gateway(url_of(index), refuse) as gateway:
        assert Index(index.name, gateway.url).ingest(shorter).failed == 1
    assert stored(index).keys() == before.keys() and (stored(index) == before) == (b"index" in refused)
    assert index.ingest(shorter).ok and "".join("".join(texts(index)).split()) == "".join(shorter["text"].split())


def test_a_long_record_with_its_own_vector_stays_whole(index):
    book = BOOK | {"text": " ".join(d["text"] for d in documents(60))}
    index.ingest([book, *documents(5, 1)])
    assert len(book["text"].split()) > 2500 and stored(index)["d0"]["text"] == book["text"]
    assert sorted(ids(index.search(vector=vector(0), chunks=True))) == [f"d{n}" for n in range(6)]


def test_a_huge_title_is_not_copied_into_every_chunk(index):
    index.ingest(BOOK | {"title": "word " * 20_000}, chunk_words=20)
    assert sum(len(source["title"]) > 2000 for source in stored(index).values()) == 1


def test_passages_that_share_a_doi_are_not_all_compared(monkeypatch):
    compare, calls = identity.is_same_document, count()
    monkeypatch.setattr(identity, "is_same_document", lambda *given: (next(calls), compare(*given))[1])
    records = [{"doi": "10.1000/a", "title": "A trial", "text": f"Passage {n}."} for n in range(1000)]
    assert len(list(score(records))) == 1000 and next(calls) < 2000


@pytest.mark.parametrize("seed", range(3))
def test_however_records_are_split_into_runs_only_true_copies_merge(index, seed):
    rng = random.Random(seed)
    choices = {
        "pmid": ["7", "8"],
        "title": ["A", "B"],
        "tenant": ["a", "b"],
        rng.choice(["text", "abstract"]): PASSAGES,
    }
    records = [{key: rng.choice(values) for key, values in choices.items()} for _ in range(40)]
    distinct = {tuple(record.values()) for record in records}
    for run in (records[:9], records[5:20], records[20:], records[::-1]):
        report = index.ingest([record | {"embedding": vector(0)} for record in run])
        assert (report.written + report.unchanged + report.duplicates, report.replaced) == (len(run), 0)
    held = [(each["pmid"], each["title"], each["tenant"], each["text"]) for each in stored(index).values()]
    assert sorted(held) == sorted(distinct) and len(list(score(records))) == len(distinct)
