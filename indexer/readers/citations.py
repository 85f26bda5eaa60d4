"""A paper's identifiers, and the tier that they imply."""

import re

from fdidx.records import CLINICAL_RCT, COCHRANE_SR, SCIENTIFIC_PMC, Json

_DOI = re.compile(r"10\.\d{4,9}/\S+")


def bibliographic(found: Json) -> Json:
    known: Json = {}
    if "pmid" in found and (pmid := re.fullmatch(r"[A-Za-z :]*(\d{1,9})(?:\.0+)?\s*", str(found["pmid"]))):
        known["pmid"] = pmid[1]
    if "doi" in found and (doi := _DOI.search(str(found["doi"])[:256])):
        known["doi"] = doi[0].lower()
    if "year" in found and (year := re.search(r"(?<!\d)[12]\d{3}(?!\d)", str(found["year"]))):
        known["year"] = int(year[0])
    if "journal" in found:
        known["journal"] = str(found["journal"]).strip()
    if types := found.get("publication_types"):
        parts = types if isinstance(types, list) else re.split("[;|]", str(types))
        known["publication_types"] = [str(part).strip() for part in parts if part and str(part).strip()]
    return known


def tier_of(known: Json, types: str, citation: bool) -> str | None:
    if re.match(r"(?:the )?cochrane database (?:of )?syst", known.get("journal", "").lower()):
        return COCHRANE_SR
    if known.get("doi", "").startswith("10.1002/14651858."):
        return COCHRANE_SR
    if re.search(r"randomi[sz]ed controlled trial(?!s|, veterinary)", types):
        return CLINICAL_RCT
    return SCIENTIFIC_PMC if citation or known.keys() & {"pmid", "doi", "journal"} else None
