"""The roles that a record's fields can have: their names, and the form that their values are stored in."""

import re
from functools import lru_cache

from fdidx.records import Json

# Without case, spaces or punctuation. Where a record has several, the first that has a value is used.
NAMES = {
    "id": ("id", "docid", "documentid", "recordid", "articleid", "paperid", "docno", "uid", "identifier"),
    "title": ("title", "articletitle", "documenttitle", "primarytitle", "headline"),
    "text": ("text", "abstract", "content", "contents", "body", "pagecontent", "abstracttext", "abstractnote",
             "fulltext", "passage", "document"),
    "source": ("sourcetier", "tier", "source", "sourcetype"),
    "pmid": ("pmid", "pubmedid", "medlinepmid"),
    "doi": ("doi",),
    "year": ("year", "publicationyear", "pubyear"),
    "journal": ("journal", "sourcetitle", "journalbook", "journalname", "publicationtitle"),
    "publication_types": ("publicationtypes", "publicationtype", "pubtype"),
    "retracted": ("retracted", "isretracted"),
    "vector": ("embedding", "vector"),
}  # fmt: skip
# Alone, or after its name at the start of a line, of a list's item or of a URL's last part.
_PMID = re.compile(
    r"\A\s*(\d{1,9})(?:\.0+)?\s*\Z|(?:^|[,;/] ?)(?:pmid|pubmed(?: id|[a-z.]{0,20})|medline)[ :/]*(\d{1,9})(?!\d)",
    re.IGNORECASE | re.MULTILINE,
)
_DOI = re.compile(r"10\.\d{4,9}/\S+")


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def bibliographic(found: Json) -> Json:
    """Those values, by role, that fit their bibliographic roles."""
    known: Json = {}
    if "pmid" in found and (pmid := _PMID.search(str(found["pmid"]))):
        known["pmid"] = pmid[1] or pmid[2]
    if "doi" in found and (doi := _DOI.search(str(found["doi"])[:256])):
        known["doi"] = doi[0].lower()
    if "year" in found and (year := re.search(r"(?<!\d)[12]\d{3}(?!\d)", str(found["year"]))):
        known["year"] = int(year[0])
    journal = found.get("journal")
    if isinstance(journal, list):
        journal = next(iter(journal), None)
    if isinstance(journal, str | int | float):
        known["journal"] = str(journal).strip()
    if types := found.get("publication_types"):
        parts = types if isinstance(types, list) else re.split("[;|]", str(types))
        known["publication_types"] = [str(part).strip() for part in parts if part and str(part).strip()]
    return known
