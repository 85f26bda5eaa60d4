"""`ingest --mirror` deletes what its files no longer have, and nothing else."""

import pytest

from fdidx import FdidxError
from tests.corpus import documents, last_writes, stored, write_jsonl

D = documents(9)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "corpus/deep").mkdir(parents=True)
    write_jsonl(folder / "a.jsonl", D[:3])
    write_jsonl(folder.parent / "b.jsonl", D[3:5])
    return folder.parent


def held(index):
    return sorted({source["fd"]["parent"] for source in stored(index).values()})


def test_what_is_gone_from_a_folder_is_shown_and_then_deleted_with_its_chunks(index, folder, cli, tmp_path):
    index.ingest([folder, write_jsonl(tmp_path / "corpus.jsonl", D[5:6]), D[6]], chunk_words=20)
    write_jsonl(folder / "deep/a.jsonl", D[:2])
    (folder / "b.jsonl").unlink()
    before = last_writes(index)
    assert index.ingest(folder).deleted == 0
    shown = cli("ingest", folder, "--mirror", "--dry-run", index=index).stdout.splitlines()
    assert sorted(shown[:-1]) == [f"Would delete d{n}" for n in (2, 3, 4)] and last_writes(index) == before
    assert cli("ingest", folder, "--mirror", index=index).stdout == "0 written, 2 unchanged, 0 failed, 3 deleted\n"
    assert held(index) == ["d0", "d1", "d5", "d6"]


def test_a_corrected_record_with_no_id_is_a_new_document_until_its_file_is_mirrored(index, tmp_path):
    for text in ("Pain fell by 13%.", "Pain fell by 31%."):
        index.ingest(path := write_jsonl(tmp_path / "a.jsonl", [{"text": text}]))
    assert len(stored(index)) == 2 and index.ingest(path, mirror=True).deleted == 1
    assert [source["text"] for source in stored(index).values()] == ["Pain fell by 31%."]


@pytest.mark.parametrize("content", ["", '{"id": "x"}\n', '{"id": "d3", "text": "It has no vector."}\n'])
def test_nothing_is_deleted_if_the_input_is_empty_or_a_record_fails(index, folder, content, caplog):
    index.ingest(folder)
    (folder / "b.jsonl").write_text(content)
    assert index.ingest(folder / "b.jsonl", mirror=True).failed == index.ingest(folder, mirror=True).failed == 1
    assert index.ingest([], mirror=True).deleted == 0
    assert len(held(index)) == 5 and "removes nothing" in caplog.text


def test_what_is_still_there_stays(index, folder):
    unread = [write_jsonl(folder / name, D[n : n + 1]) for n, name in ((5, ".hidden.jsonl"), (6, "data.dat"))]
    index.ingest([folder, *unread])
    write_jsonl(folder / "b.jsonl", [D[3], {"id": "d4", "pmid": "4", "abstract": ""}])
    assert index.ingest(folder, mirror=True).deleted == 0


def test_a_document_goes_when_the_last_file_that_had_it_drops_it(index, tmp_path):
    (tmp_path / "other").mkdir()
    paths = [write_jsonl(tmp_path / name, D[:2]) for name in ("a.jsonl", "other/a.jsonl")]
    assert [index.ingest(path).written for path in paths] == [2, 0]
    assert [index.ingest(write_jsonl(path, D[:1]), mirror=True).deleted_ids for path in paths] == [[], ["d1"]]


def test_a_file_that_has_moved_is_edited_and_mirrored_where_it_is_now(index, folder):
    edited = [D[3] | {"text": "Quite new."}, D[4]]
    index.ingest(folder)
    (folder / "b.jsonl").unlink()
    write_jsonl(folder / "c.jsonl", edited)
    assert (index.ingest(folder).failed, index.ingest(folder, mirror=True).replaced_ids) == (1, ["d3"])
    moved = folder.rename(folder.with_name("elsewhere"))
    assert index.ingest(moved).unchanged == 5
    write_jsonl(moved / "deep/a.jsonl", [D[0] | {"text": "New as well."}, D[1]])
    report = index.ingest(moved, mirror=True)
    assert (report.replaced_ids, report.deleted_ids) == (["d0"], ["d2"])


def test_mirroring_lets_no_other_file_take_an_id(index, folder):
    index.ingest(folder)
    write_jsonl(folder / "a first.jsonl", [D[3] | {"text": "Another document."}])
    assert index.ingest(folder, mirror=True).failed == 1 and stored(index)["d3"]["text"] == D[3]["text"]


@pytest.mark.parametrize("source", ["-", D[0]], ids=["pipe", "dictionary"])
def test_only_files_and_folders_can_be_mirrored(index, folder, source):
    with pytest.raises(FdidxError, match="only files and folders"):
        index.ingest([folder, source], mirror=True)
