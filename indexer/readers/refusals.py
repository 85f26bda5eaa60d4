"""Files that fdidx knows and does not read, with what to do instead."""

import re

from fdidx.indexer.readers.limits import UnreadableError

_BINARY = {
    b"PK\x03\x04": "an Excel, Word or zip file. Save it as CSV or text, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as CSV or text",
    b"%PDF": "a PDF. Extract its text first",
}
_IN_PUBMED = "In PubMed choose Save, then the format PubMed"
# Each matches from the start of the line that its first record begins on.
_EXPORTS = {
    r"@\w+ *\{[^\n,]*,\s*[\w-]+ *=": "BibTeX. Export the records as RIS",
    r"%0 \w.*\n%\S ": "EndNote's tagged format. Export the records as RIS, which EndNote calls RefMan (RIS)",
    r"(?:<\?xml[^>]*>\s*)?<xml>\s*<records>": "EndNote's XML. Export the records as RIS, which it calls RefMan (RIS)",
    r"<\d+\.? ?>\s*\n(?:[A-Z]{2} +- |[A-Z][\w ]+\n)": "Ovid's text. In Ovid, export the format RIS",
    r"Record #\d+ of \d+\s*\n[A-Z]{2,3}: ": "the Cochrane Library's plain text. Export the format RIS or CSV",
    r"\A\d+\. (?s:.*?)\n\n(?:(?:DOI|PMCID): .*\n)*PMID: \d+(?: \[.*\])?$": f"PubMed's Abstract text. {_IN_PUBMED}",
    r"\A\d+: (?:.+\n){0,20}.*PMID:\s\d": f"PubMed's Summary text, which has no abstracts. {_IN_PUBMED}",
    r"\A(?:\d{5,9}\s*\n){2,}\d{0,9}\s*\Z": "a list of PMIDs. Fetch their records with `pubmed(pmids=...)`",
    r'"?TITLE"?[,;\t].*\n(?:.+\n){0,3}"?(?:AUTHOR NAMES|SOURCE|SOURCE TITLE|ABSTRACT)"?[,;\t]': (
        "Embase's CSV with fields by row. Export it with fields by column, or as RIS"
    ),
    r"RECORD \d+\s*\nTITLE\s*\n": "Embase's plain text. Export the format RIS",
    r"Scopus\s*\nEXPORT DATE:": "Scopus's plain text. Export the format RIS or CSV",
    r"_{50,}\n(?s:.*?)^ProQuest document ID: ": "ProQuest's plain text. Export the format RIS",
    r"Study 1:\n +(?:Title|NCT Number): ": "ClinicalTrials.gov's plain text. Download the format CSV or JSON",
    r"\d+\|t\|.*\n\d+\|a\|": "PubTator's format. Fetch its records with `pubmed(pmids=...)`",
    r"<DOC>\s*<DOCNO>": "a TREC collection. Convert it to JSON Lines",
    r"RT [A-Z][\w ,]+\n(?:[A-Z][A-Z\d] .*\n){3}": "RefWorks' tagged format. Export the records as RIS",
}


def refuse_binary(start: bytes) -> None:
    for magic, what in _BINARY.items():
        if start.startswith(magic):
            raise UnreadableError(f"this is {what}")


def other_export(opening: str) -> tuple[int, UnreadableError] | None:
    """Where a text starts to be one of these exports, and the error to raise."""
    found = ((re.search(f"^{pattern}", opening, re.MULTILINE), what) for pattern, what in _EXPORTS.items())
    return next(((match.start(), UnreadableError(f"this is {what}")) for match, what in found if match), None)
