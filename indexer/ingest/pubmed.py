"""Building the paper's three-tier corpus through NCBI's E-utilities."""

import csv
import hashlib
import io
import logging
import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode

import orjson
import requests

from fdidx.density.lexicon import FUNCTION
from fdidx.density.sentences import words
from fdidx.errors import FdidxError
from fdidx.indexer.readers.fields import Record, document
from fdidx.indexer.readers.limits import UnreadableError
from fdidx.indexer.readers.opening import open_text
from fdidx.indexer.readers.pubmed_xml import read_xml
from fdidx.indexer.readers.roles import ReadOptions, roles
from fdidx.indexer.readers.table_records import document_header
from fdidx.records import Document, Progress, silent
from fdidx.retry import PATIENT, TransientError, retried, seconds_asked
from fdidx.streams import batched

log = logging.getLogger(__name__)

T = TypeVar("T")

EUTILS = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
_MOST_PER_SEARCH = 9_999  # ESearch reaches no deeper into PubMed.
_PER_FETCH = 200
_COCHRANE, _TRIAL = '"Cochrane Database Syst Rev"[journal]', '"Randomized Controlled Trial"[pt]'
_TIERS = (f"AND {_COCHRANE}", f"AND {_TRIAL} NOT {_COCHRANE}", f"NOT {_TRIAL} NOT {_COCHRANE}")


@dataclass(frozen=True)
class Corpus:
    tiers: dict[str, int]
    missing: list[str]
    """PMIDs that PubMed does not have, or has no abstract for."""


def pubmed(
    out: str | os.PathLike[str],
    query: str | None = None,
    *,
    pmids: Iterable[str] = (),
    claims: Iterable[str] = (),
    per_tier: int | None = None,
    url: str | None = None,
    progress: Progress = silent,
) -> Corpus:
    """Write JSON Lines for `ingest`. `per_tier` is 200 for the query, and 5 for each claim.

    Replies are kept beside `out` until it is whole, so an interrupted run resumes.
    """
    out, claims = Path(out), list(claims)
    wanted = dict.fromkeys(map(str, pmids))
    if not (query or wanted or claims):
        raise FdidxError("Give a query, PMIDs or claims to search for.")
    if per_tier is not None and not 1 <= per_tier <= _MOST_PER_SEARCH:
        raise FdidxError(f"`per_tier` must be from 1 to {_MOST_PER_SEARCH:,}, PubMed's limit. Split the query by year.")
    if per_tier and not (query or claims):
        raise FdidxError("`per_tier` does not apply to PMIDs alone. Leave it out.")
    if bad := next((pmid for pmid in wanted if not re.fullmatch(r"[0-9]{1,9}", pmid)), None):
        raise FdidxError(f"{bad!r} is not a PMID.")
    if out.exists():
        raise FdidxError(f"{out} exists. Delete it, or choose another `out`.")
    eutils = _Eutils(url or os.environ.get("FDIDX_EUTILS_URL", EUTILS), out.with_name(out.name + ".part"))
    for tier in _TIERS if query else ():
        wanted |= dict.fromkeys(eutils.search(f"({query}) AND hasabstract {tier}", per_tier or 200))
    for done, claim in enumerate(claims, 1):
        # PubMed wants every word of a sentence, so ask for all its keywords, and failing that for any.
        keywords = [word for word in words(claim) if word not in FUNCTION]
        for tier in _TIERS if keywords else ():
            for joint in (" AND ", " OR "):
                term = f"({joint.join(keywords)}) AND hasabstract {tier}"
                if found_ids := eutils.search(term, per_tier or 5, keywords):
                    wanted |= dict.fromkeys(found_ids)
                    break
        progress("Searching", done, len(claims))

    tiers = Counter[str]()
    missing = dict(wanted)
    draft = eutils.folder / "corpus.jsonl"
    with draft.open("wb") as file:
        for number, batch in enumerate(batched(wanted, _PER_FETCH)):
            for found in eutils.fetch(batch):
                if found.id in missing:
                    del missing[found.id]
                    tiers[str(found.source)] += 1
                    ours = {key: getattr(found, key) for key in ("id", "title", "text", "source", "retracted")}
                    file.write(orjson.dumps(ours | found.fields) + b"\n")
            progress("Fetching", number * _PER_FETCH + len(batch), len(wanted))
    if tiers:
        draft.replace(out)
    shutil.rmtree(eutils.folder)
    if not tiers:
        raise FdidxError("PubMed has no abstract for that. Widen the query, or check the PMIDs.")
    return Corpus(dict(tiers), list(missing))


def read_pmids(path: Path) -> list[str]:
    """A list of PMIDs, or a table with a column of them, such as PubMed's CSV."""
    with ExitStack() as stack:
        lines = list(open_text(path, stack))
    header = document_header("".join(lines[:50]), ReadOptions())
    if header and (names := roles(header.columns, ReadOptions()).fields.get("pmid")):
        column = header.columns.index(names[0].key)
        rows = csv.reader(lines[header.line :], delimiter=header.delimiter)
        return [row[column].strip() for row in rows if len(row) > column and row[column].strip()]
    pmids = []
    for number, line in enumerate(lines, 1):
        for pmid in re.findall(r"[^\s,;]+", re.sub(r"(?i)pmid:?", "", line)):
            if not pmid.isdecimal():
                raise FdidxError(f"{path}:{number}: {pmid[:40]!r} is not a PMID. Put one on each line.")
            pmids.append(pmid)
    return pmids


class _Eutils:
    def __init__(self, url: str, folder: Path) -> None:
        self._url, self.folder = url.rstrip("/"), folder
        folder.mkdir(parents=True, exist_ok=True)
        named = {
            "tool": "fdidx",
            "api_key": os.environ.get("NCBI_API_KEY"),
            "email": os.environ.get("NCBI_EMAIL"),
        }
        self._identity = {key: value for key, value in named.items() if value}
        self._gap = 1.05 / (10 if named["api_key"] else 3)  # NCBI allows so many requests a second.
        self._next = 0.0
        self._http = requests.Session()

    def search(self, term: str, most: int, keywords: Sequence[str] = ()) -> list[str]:
        """PubMed leaves out a word that it does not know, and answers for the rest.

        That is refused, unless the term is made of `keywords`, of which any may be missed but not all.
        """

        def ids(reply: bytes) -> list[str]:
            result = orjson.loads(reply)["esearchresult"]
            dropped = [word for unknown in result.get("errorlist", {}).values() for word in unknown]
            if dropped and not keywords:
                raise FdidxError(f"PubMed does not know {', '.join(dropped)}, and would ignore it. Check its spelling.")
            return [] if keywords and set(keywords) <= set(map(str.lower, dropped)) else list(result["idlist"])

        return self._ask("esearch", {"term": term, "retmax": str(most), "sort": "relevance", "retmode": "json"}, ids)

    def fetch(self, pmids: Sequence[str]) -> list[Document]:
        def documents(reply: bytes) -> list[Document]:
            if b"<PubmedArticleSet" not in reply:
                raise ValueError
            records = (item for item in read_xml(io.BytesIO(reply), "PubMed") if isinstance(item, Record))
            return [each for record in records if isinstance(each := document(record, "", ReadOptions()), Document)]

        return self._ask("efetch", {"id": ",".join(pmids), "retmode": "xml"}, documents)

    def _ask(self, tool: str, fields: dict[str, str], parse: Callable[[bytes], T]) -> T:
        """A reply is kept only once it has parsed: NCBI reports some failures with HTTP 200."""
        saved = self.folder / hashlib.sha256(urlencode(fields).encode()).hexdigest()
        if saved.exists():
            return parse(saved.read_bytes())
        try:
            reply, parsed = retried(lambda: self._ask_once(tool, fields, parse), PATIENT)
        except TransientError as error:
            raise FdidxError(f"PubMed keeps failing ({error}). Run this again later; it goes on from here.") from None
        saved.with_suffix(".draft").write_bytes(reply)
        saved.with_suffix(".draft").replace(saved)
        return parsed

    def _ask_once(self, tool: str, fields: dict[str, str], parse: Callable[[bytes], T]) -> tuple[bytes, T]:
        time.sleep(max(self._next - time.monotonic(), 0))
        wait = None
        try:
            # In the body, the key stays out of every log of URLs.
            reply = self._http.post(f"{self._url}/{tool}.fcgi", fields | self._identity | {"db": "pubmed"}, timeout=120)
            log.debug("PubMed's %s: HTTP %d in %.2f s", tool, reply.status_code, reply.elapsed.total_seconds())
            is_its_own_fault = reply.status_code == 429 or b"proxy_stream()" in reply.content[:2000]
            if 400 <= reply.status_code < 500 and not is_its_own_fault:
                raise FdidxError(
                    f"PubMed refused a request (HTTP {reply.status_code}). Check the query and NCBI_API_KEY."
                )
            wait = seconds_asked(reply.headers.get("retry-after"))
            reply.raise_for_status()
            return reply.content, parse(reply.content)
        except (requests.RequestException, ValueError, KeyError, UnreadableError) as error:
            raise TransientError(type(error).__name__, wait=wait) from None
        finally:
            self._next = time.monotonic() + self._gap
