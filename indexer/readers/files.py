"""The documents in files, folders, standard input and dictionaries."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from fdidx.indexer.readers.fields import Item, NoAbstract, Record, document
from fdidx.indexer.readers.formats import SUFFIXES, records_in
from fdidx.indexer.readers.limits import UnreadableError
from fdidx.indexer.readers.opening import opened, suffix_of
from fdidx.indexer.readers.roles import ReadOptions
from fdidx.records import Json, Problem

Source = str | os.PathLike[str] | Json
Sources = Source | Iterable[Source]


def each_source(sources: Sources) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | dict) else sources


def read(sources: Sources, options: ReadOptions) -> Iterator[Item]:
    """One item for each record, and a problem for whatever cannot be read. `-` is standard input."""
    for number, source in enumerate(each_source(sources), 1):
        if isinstance(source, dict):
            yield document(Record(f"record {number}", source), "", options)
        elif not isinstance(source, str | os.PathLike):
            yield Problem(f"record {number}", f"a record must be a dict, not {type(source).__name__}.")
        elif (path := Path(source)).is_dir():
            yield from _read_folder(path, options)
        else:
            file = str(path.resolve()) if str(path) != "-" and path.is_file() else ""
            yield from _read_file(path, file, path.name, options)


def members(folder: Path) -> Iterator[tuple[Path, bool]]:
    """What is in a folder and below it, each with whether it is read. Hidden and linked folders are not entered."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            yield path, False
        elif path.is_dir() and not path.is_symlink():
            yield from members(path)
        else:
            yield path, suffix_of(path) in SUFFIXES and not path.is_dir()


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Item]:
    try:
        paths = list(members(folder))
    except OSError as error:
        yield Problem(str(error.filename), f"cannot be listed ({error.strerror}). Check its permissions.")
        return
    full = folder.resolve()
    for path, is_read in paths:
        inside = path.relative_to(folder)
        if is_read:
            yield from _read_file(path, str(full / inside), inside.as_posix(), options)
        elif not path.name.startswith("."):
            yield Problem(str(path), "not a text or data file, by its name.", failed=False)
    if not any(is_read for _, is_read in paths):
        yield Problem(str(folder), "the folder has no text, Markdown or data files.")


def _read_file(path: Path, file: str, relative: str, options: ReadOptions) -> Iterator[Item]:
    name = "stdin" if str(path) == "-" else str(path)
    has_content = False
    try:
        with ExitStack() as stack:
            for item in records_in(opened(path, options.encoding, stack), name, relative, suffix_of(path), options):
                found = document(item, file, options) if isinstance(item, Record) else item
                has_content |= not isinstance(found, NoAbstract) or found.retracted is not None
                yield found
    except UnreadableError as error:
        rest = " The rest of the file was not read." if error.place or has_content else ""
        yield Problem(f"{name}:{error.place}" if error.place else name, f"{error}.{rest}")
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        yield Problem(name, f"cannot be read to its end ({error}). Check the path, or copy it again.")
    else:
        if not has_content:
            yield Problem(name, "no record has any text. Leave the file out, or export it again with abstracts.")
