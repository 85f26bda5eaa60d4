"""Whether two records are one document. The rule is the same wherever they came from, within a run and across runs."""

import hashlib
import re
from collections import Counter
from dataclasses import replace
from typing import Literal

import orjson

from fdidx.density.lexicon import FUNCTION
from fdidx.density.sentences import words
from fdidx.indexer.readers.fields import content_id
from fdidx.records import (
    ABSTRACT,
    EVIDENCE_TIERS,
    EXPORT,
    FULL_TEXT,
    PUBMED,
    RETRACTED_TITLE,
    SCIENTIFIC_PMC,
    Document,
    text_hash,
)
from fdidx.tags import Value, as_text

Meeting = Literal["same run", "later run", "later run, same file"]
"""When the second of two records came."""

_SPELLED_MANY_WAYS = frozenset({"authors", "journal", "publication_types", "year"})
_A_DATABASES = re.compile(
    r"""^..$|^_|abstract|accession|open.access|address|affil|author|cit[ae]|_count|(?-i:Count)|date|doi|edit|^eid$|fund|index|is[bs]n|issue|journal
    |keyword|lang|link|mesh|note|page|pub|refer|score|source|status|term|title|type|url|venue|version|vol|xml""",
    re.IGNORECASE | re.VERBOSE,
)
"""Columns that differ between two exports of one paper. Any other may be one that the user has added."""
_ALIKE = 0.8
_COMPARED = 5000
_TELLING_START = 80


def possible_ids(document: Document) -> list[str]:
    """The ids that a record may go by, best first. Passages share a PMID, and two tenants may share a text."""
    if document.named:
        return [document.id]
    by_text = content_id(document.title, document.text)
    by_fields = content_id(by_text, orjson.dumps(document.fields, option=orjson.OPT_SORT_KEYS).decode())
    return list(dict.fromkeys([document.id, by_text, by_fields]))


def is_same_document(old: Document, new: Document, meeting: Meeting) -> bool:
    """Whether a record is a copy or a revision of another, and so may take its place."""
    has_its_id = old.id in possible_ids(new)
    if new.named and not has_its_id:
        return False
    if new.named and meeting != "same run" and _is_revision(old, new, meeting):
        return True
    if _differ(old, new, "pmid") or (conflicts(old, new) and meeting != "later run, same file"):
        return False
    return (has_its_id and has_same_text(old, new) and not _differ(old, new, "doi")) or is_same_paper(old, new)


def is_same_paper(one: Document, other: Document) -> bool:
    """Whether a database's record and another are the same paper's. Conference abstracts share a DOI."""
    lower, higher = sorted((one.precedence, other.precedence))
    if higher < EXPORT:
        return False
    if _agree(one, other, "pmid"):
        return (lower >= EXPORT and higher >= PUBMED) or _are_alike(one, other)
    is_more_of_it = lower >= EXPORT and higher == FULL_TEXT
    return _agree(one, other, "doi") and _title(one) == _title(other) and (is_more_of_it or _are_alike(one, other))


def has_same_text(one: Document, other: Document) -> bool:
    """But for white space, and a title that only one has."""
    return _titles_fit(one, other) and (one.text == other.text or _squeezed(one.text) == _squeezed(other.text))


def conflicts(one: Document, other: Document) -> list[str]:
    """The user's fields that two records give different values, such as a tenant."""
    shared = (one.fields.keys() & other.fields.keys()) - _SPELLED_MANY_WAYS
    if min(one.precedence, other.precedence) >= EXPORT:
        shared = {key for key in shared if not (_A_DATABASES.search(key) or isinstance(one.fields[key], dict))}
    return sorted(key for key in shared if _comparable(one.fields[key]) != _comparable(other.fields[key]))


def is_citation(document: Document) -> bool:
    """Whether a record is its paper's entry, and not a passage or a note that only names the paper."""
    is_known_by_it = document.id == document.fields.get("pmid")
    return EXPORT <= document.precedence < FULL_TEXT or (document.precedence == ABSTRACT and is_known_by_it)


def paper_keys(document: Document) -> tuple[str | None, str | None]:
    """What its paper is known by: its PMID, and its DOI with its title."""
    pmid, doi = document.fields.get("pmid"), document.fields.get("doi")
    return pmid and str(pmid), doi and text_hash(f"{doi} {_title(document)}")


def merged(old: Document, new: Document, meeting: Meeting) -> Document:
    """What stands for two records that are the same document. A retraction stays."""
    new = replace(new, id=old.id, retracted=old.retracted or new.retracted)
    is_users_edit = meeting == "later run, same file" or (new.named and meeting == "later run")
    if is_users_edit and not is_same_paper(old, new):
        return new
    lesser, better = (new, old) if new.precedence < old.precedence else (old, new)
    is_old_news = lesser is new and EXPORT <= new.precedence <= old.precedence < FULL_TEXT and meeting != "same run"
    return replace(
        better,
        fields=better.fields if is_old_news else lesser.fields | better.fields,
        title=better.title or lesser.title,
        source=_tier(better, lesser),
        parent=better.parent or lesser.parent,
        vector=lesser.vector if better.vector is None else better.vector,
        retracted=new.retracted,
        place=new.place,
    )


def record_hash(document: Document) -> str:
    """Changes with anything that the index would hold of a record."""
    parts = [document.id, document.title, document.text, document.source, document.retracted, document.fields]
    digest = hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS))
    digest.update(b"" if document.vector is None else document.vector.tobytes())
    return digest.hexdigest()[:24]


def _is_revision(old: Document, new: Document, meeting: Meeting) -> bool:
    """Of a record under the id that an earlier run's had. Words in common prove nothing: one may be the drug."""
    if meeting == "later run, same file":
        return True
    if _differ(old, new, "pmid"):
        return False
    if has_same_text(old, new):
        return True
    is_paper = ABSTRACT <= old.precedence <= new.precedence
    if is_paper and (_agree(old, new, "pmid") or (_agree(old, new, "doi") and _title(old) == _title(new))):
        return True
    if EXPORT <= old.precedence <= new.precedence and old.title and _title(old) == _title(new):
        return True
    shorter, longer = sorted((_squeezed(old.text), _squeezed(new.text)), key=len)
    is_cut_or_extended = len(shorter) >= _TELLING_START and longer.startswith(shorter)
    return is_cut_or_extended and _titles_fit(old, new) and not conflicts(old, new)


def _tier(better: Document, lesser: Document) -> str | None:
    """PubMed's publication types are complete. Other exports often say only that it is an article."""
    says_little = better.source == SCIENTIFIC_PMC and not PUBMED <= better.precedence < FULL_TEXT
    return lesser.source if says_little and lesser.source in EVIDENCE_TIERS else better.source or lesser.source


def _agree(one: Document, other: Document, key: str) -> bool:
    return key in one.fields and one.fields[key] == other.fields.get(key)


def _differ(one: Document, other: Document, key: str) -> bool:
    return key in one.fields and key in other.fields and one.fields[key] != other.fields[key]


def _are_alike(one: Document, other: Document) -> bool:
    """Databases differ in labels and copyright lines. A user's text gives way only if it would lose no word."""
    lesser, better = sorted((one, other), key=lambda each: each.precedence)
    if lesser.precedence < EXPORT and Counter(words(lesser.text)) - Counter(words(better.text)):
        return False
    first, second = (set(words(each.text[:_COMPARED])) - FUNCTION for each in (one, other))
    shorter, longer = sorted((len(one.text), len(other.text)))
    return len(first & second) >= _ALIKE * len(first | second) > 0 and shorter >= longer / 2


def _titles_fit(one: Document, other: Document) -> bool:
    return one.title == other.title or not (one.title and other.title) or _title(one) == _title(other)


def _title(document: Document) -> str:
    """Without case, punctuation or a retraction's mark."""
    mark = RETRACTED_TITLE.match(document.title)
    return " ".join(words(document.title[mark.end() if mark else 0 :]))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _comparable(value: object) -> str | bytes:
    return as_text(value) if isinstance(value, Value | int) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
