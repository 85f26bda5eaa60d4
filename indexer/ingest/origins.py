"""The files that a document came from, without their paths.

An origin is hashes with spaces between: of each folder above the file, and last of its full path. Only this machine
keeps the paths, as links that are named by that last hash.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from fdidx.errors import FdidxError
from fdidx.home import home
from fdidx.indexer.readers.files import Source, members
from fdidx.records import text_hash

_REMEMBERED = 8


@lru_cache(maxsize=16)
def origin_of(file: str) -> str:
    """Pipes and dictionaries, which have no file, share one origin."""
    path = Path(file)
    return " ".join(text_hash(str(part)) for part in ((*path.parents, path) if file else [""]))


def includes(origins: Iterable[str], file: str) -> bool:
    """Whether one of them is this file."""
    return bool(file) and any(origin.endswith(text_hash(file)) for origin in origins)


def with_file(origins: tuple[str, ...], file: str) -> tuple[str, ...]:
    new = origin_of(file)
    return origins if new in origins else (*origins, new)[-_REMEMBERED:]


def remember(files: Iterable[str]) -> None:
    """Link to these files. Where that cannot be done, they are only never known to have gone."""
    for file in files:
        with suppress(OSError):
            _links().mkdir(0o700, exist_ok=True)
            (_links() / text_hash(file)).symlink_to(file)


def still_there(origins: tuple[str, ...], file: str) -> tuple[str, ...]:
    """Those other than this file, without any that are known to have been moved or deleted."""
    return tuple(origin for origin in origins if not (includes([origin], file) or _has_gone(origin.split()[-1])))


def _has_gone(name: str) -> bool:
    with suppress(OSError):
        return (_links() / name).is_symlink() and not (_links() / name).exists()
    return False


def _links() -> Path:
    return home() / "origins"


@dataclass(frozen=True)
class Mirrored:
    """The files and folders that the index is to match."""

    named: frozenset[str] = frozenset()
    read: frozenset[str] = frozenset()
    unread: frozenset[str] = frozenset()
    """What is still in those folders, but is passed over. It may have been named in another run."""

    @classmethod
    def of(cls, sources: Iterable[Source]) -> Self:
        paths = []
        for source in sources:
            if isinstance(source, dict) or str(source) == "-" or Path(source).is_fifo():
                raise FdidxError("`mirror` takes only files and folders, since a pipe or a dictionary has no name.")
            paths.append(Path(source).resolve())
        try:
            files = dict(each for path in paths for each in (members(path) if path.is_dir() else [(path, True)]))
        except OSError as error:
            raise FdidxError(f"Cannot list {error.filename} ({error.strerror}). Check its permissions.") from None
        named, read = _hashes(paths), _hashes(path for path, is_read in files.items() if is_read)
        return cls(named, read, _hashes(files) - read - named)

    def has_lost(self, origins: tuple[str, ...]) -> bool:
        """Whether these were all files in the mirrored folders, and none is there now."""
        is_any_left = any(origin.split()[-1] in self.read for origin in origins)
        return bool(origins) and not is_any_left and not self.outside(origins)

    def outside(self, origins: Iterable[str]) -> tuple[str, ...]:
        """Those origins that the run does not speak for."""
        parts = ((origin, origin.split()) for origin in origins)
        return tuple(origin for origin, its in parts if self.named.isdisjoint(its) or not self.unread.isdisjoint(its))


def _hashes(paths: Iterable[Path]) -> frozenset[str]:
    return frozenset(text_hash(str(path)) for path in paths)
