"""What a paper's bibliographic fields say of its tier, and of its retraction."""

import re

from fdidx.columns import bare
from fdidx.density import study_cues
from fdidx.density.study_type import is_ruled_out, wordings
from fdidx.records import (
    CLINICAL_RCT,
    COCHRANE_SR,
    SCIENTIFIC_PMC,
    SYSTEMATIC_REVIEW,
    Json,
    has_retracted_title,
    is_true,
)

_TRIAL = re.compile(r"randomi[sz]ed controlled trial(?!s|, veterinary| \(topic)")
_NOT_A_REPORT = re.compile("review|editorial|note|comment|survey|protocol|registry|meta.?analysis")
_RETRACTED = frozenset({"retracted", "retracted publication", "retracted article", "retraction in", "withdrawn"})
_DATABASES = frozenset(
    """biorxiv central cinahl clinicaltrialsgov cochranelibrary crossref ebscohost embase europepmc googlescholar lilacs
    med medline medrxiv openalex ovid ovidmedline ovidmedliner pmc ppr proquest psycinfo pubmed pubmedcentral scopus
    semanticscholar webofscience wos""".split()
)
_PATH = re.compile(r"://|\.(?:pdf|txt|md|html?|docx?|xml|csv|jsonl?|pptx?|epub)$", re.IGNORECASE)


def tier_of(known: Json, found: Json, title: str, text: str) -> str | None:
    """`known` has the record's bibliographic fields, and `found` all its roles."""
    types = " ; ".join(known.get("publication_types", ())).lower()
    if re.match(r"(?:the )?cochrane database (?:of )?syst", known.get("journal", "").lower()):
        return COCHRANE_SR
    if known.get("doi", "").startswith("10.1002/14651858."):
        return COCHRANE_SR
    if _TRIAL.search(types):
        return CLINICAL_RCT
    if re.search("systematic.review", types):
        return SYSTEMATIC_REVIEW
    if not _NOT_A_REPORT.search(types) and _is_indexed_as_trial(found, title, text):
        return CLINICAL_RCT
    return SCIENTIFIC_PMC if known.keys() & {"pmid", "doi", "journal"} else None


def is_retracted(known: Json, found: Json, title: str) -> bool:
    """Whether a field, a publication type or the title says so. A keyword does too, unless that is the subject."""
    terms = set(map(str.lower, known.get("publication_types", ())))
    terms.update(() if re.search("retract|withdrawal", title.lower()) else _keywords(found))
    in_title = has_retracted_title(title) or "(retracted article. see " in title.lower()
    return is_true(found.get("retracted")) or in_title or not _RETRACTED.isdisjoint(terms)


def names_a_place(source: str) -> bool:
    """Whether a record's `source` is the database, file or page that it came from, and so no tier."""
    return bare(source[:100]) in _DATABASES or bool(_PATH.search(source))


def _is_indexed_as_trial(found: Json, title: str, text: str) -> bool:
    """CENTRAL also lists protocols, and Embase's keyword also marks papers about trials, so the text must agree."""
    is_in_central = str(found.get("accession", "")).startswith("CN-")
    if not (is_in_central or any(map(_TRIAL.fullmatch, _keywords(found)))):
        return False
    heading, whole = wordings(title, text)
    if is_ruled_out(heading, whole):
        return False
    if is_in_central:
        return True
    speaks_of_others = study_cues.OF_OTHER_STUDIES.within(whole.text, whole.said) or "trials" in heading.said
    return "random" in whole.text and not speaks_of_others


def _keywords(found: Json) -> list[str]:
    given = found.get("keywords", [])
    parts = given if isinstance(given, list) else re.split("[;,]", str(given))
    return [str(part).strip(" *").lower() for part in parts]
