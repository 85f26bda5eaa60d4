"""The tier that a paper's identifiers imply."""

import re

from fdidx.records import CLINICAL_RCT, COCHRANE_SR, SCIENTIFIC_PMC, Json


def tier_of(known: Json, types: str, citation: bool) -> str | None:
    if re.match(r"(?:the )?cochrane database (?:of )?syst", known.get("journal", "").lower()):
        return COCHRANE_SR
    if known.get("doi", "").startswith("10.1002/14651858."):
        return COCHRANE_SR
    if re.search(r"randomi[sz]ed controlled trial(?!s|, veterinary)", types):
        return CLINICAL_RCT
    return SCIENTIFIC_PMC if citation or known.keys() & {"pmid", "doi", "journal"} else None
