"""Documents, and what can stand in their place in a file."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Vector = NDArray[np.float32]
Floats = NDArray[np.float64]
Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, how much of it is done, and its total if that is known."""

COCHRANE_SR = "COCHRANE_SR"
CLINICAL_RCT = "CLINICAL_RCT"
SYSTEMATIC_REVIEW = "SYSTEMATIC_REVIEW"
SCIENTIFIC_PMC = "SCIENTIFIC_PMC"
EVIDENCE_TIERS = (COCHRANE_SR, CLINICAL_RCT, SYSTEMATIC_REVIEW)
TIERS = (*EVIDENCE_TIERS, SCIENTIFIC_PMC, "PLAIN_SUMMARY", "CONSUMER_HEALTH", "NEWS")
# How much a record says about a paper. Of two copies, the one with the higher precedence wins.
PASSAGE = 0
"""Any text of the user's. Format 1 gave it 1 if it had a PMID."""
ABSTRACT = 2
"""A record of the user's that calls its text an abstract, or has its PMID for its id."""
EXPORT = 3
"""A database's record. A preprint adds its version."""
PUBMED = 10**9
"""The least for PubMed's own formats, which add their version and the date of their revision."""
FULL_TEXT = 10**18
CHUNK_MARK = "#chunk-"
RETRACTED_TITLE = re.compile(r"(?i:retracted(?: article)?)\s*:|RETRACTED\b")
RESERVED = ("title", "text", "source", "retracted", "fd", "embedding")
"""An index of our own keeps a record's other fields of these names under `extra`."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The `Progress` that shows nothing."""


def tier(source: str) -> str:
    """A known tier in its usual spelling, or the user's own name as it is."""
    usual = source.strip().upper().replace(" ", "_").replace("-", "_")
    return usual if usual in TIERS else source.strip()


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes", "y", "x", "retracted")


def has_retracted_title(title: str) -> bool:
    return bool(RETRACTED_TITLE.match(title))


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def as_vector(value: object) -> Vector | None:
    """The value as a vector, if it is a list of finite numbers that are not all zero."""
    try:
        vector = np.array(value, dtype=np.float32, order="C")
    except (TypeError, ValueError):
        return None
    return vector if vector.ndim == 1 and np.isfinite(vector).all() and vector.any() else None


def chunk_id(parent: str, chunk: int) -> str:
    """The `_id` of a document's chunk, counted from 1."""
    return parent if chunk == 1 else f"{parent}{CHUNK_MARK}{chunk}"


@dataclass(frozen=True)  # With slots, it would pickle several times slower.
class Document:
    id: str
    title: str
    text: str
    source: str | None = None
    retracted: bool = False
    fields: Json = field(default_factory=dict)
    vector: Vector | None = None
    file: str = ""
    """Its file's full path, if it came from one."""
    place: str = ""
    named: bool = True
    """Whether the record gave its own id. If not, the id is its PMID, its DOI or a hash."""
    precedence: int = PASSAGE
    parent: str | None = None
    """The larger document that it is a chunk of."""


@dataclass(frozen=True, slots=True)
class Deletion:
    """A citation that PubMed has withdrawn."""

    pmid: str
    place: str


@dataclass(frozen=True, slots=True)
class Problem:
    """Something to tell the user about one record. Not `failed` if it is normal, like having no abstract."""

    place: str
    message: str
    failed: bool = True

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"
