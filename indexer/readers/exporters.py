"""Where each database's export keeps a record's parts. Reading another takes one more row."""

from typing import NamedTuple


class Exporter(NamedTuple):
    signs: tuple[str, ...]
    """A record is this exporter's if it has every field of one of these, which list them with commas between."""
    names: dict[str, tuple[str, ...]]
    """For each role, the fields to try before the usual ones. A dot leads into an object."""
    not_ids: tuple[str, ...] = ()


EXPORTERS = {
    "Cochrane Library": Exporter(
        ("CENTRAL ID", "Cochrane Review ID"),
        {"journal": ("Source title", "Source"), "accession": ("CENTRAL ID",)},
    ),
    "Embase": Exporter(
        ("Embase Accession ID", "Author Names, Source"),
        {
            "journal": ("Source title", "Source"),
            "keywords": ("Emtree Medical Index Terms", "Emtree Medical Index Terms (Major Focus)"),
        },
    ),
    "Scopus": Exporter(
        ("EID, Source title", "EID, Document Type"),
        {"publication_types": ("Document Type",), "keywords": ("Index Keywords",)},
    ),
    "Web of Science": Exporter(
        ("TI, UT", "TI, PT, AU"),
        {
            "title": ("TI",),
            "text": ("AB",),
            "pmid": ("PM",),
            "doi": ("DI",),
            "year": ("PY", "EY", "EA"),
            "journal": ("SO",),
            "publication_types": ("DT",),
        },
        not_ids=("ID",),  # Keywords.
    ),
    "Web of Science, by way of Excel": Exporter(("UT (Unique WOS ID)",), {"publication_types": ("Document Type",)}),
    "Zotero": Exporter(("Item Type, Abstract Note",), {"pmid": ("PMID", "Extra")}),
    "CSL": Exporter(
        ("container-title, type", "issued, type"),
        {
            "pmid": ("PMID", "note"),
            "year": ("issued.date-parts", "issued.raw", "issued.literal"),
            "journal": ("container-title",),
        },
    ),
    "Europe PMC": Exporter(
        ("pubTypeList", "journalInfo", "authorString"),
        {
            "journal": ("journalInfo.journal.title", "journalTitle"),
            "publication_types": ("pubTypeList.pubType",),
            "keywords": ("commentCorrectionList.commentCorrection.type",),
        },
    ),
    "OpenAlex": Exporter(
        ("abstract_inverted_index", "authorships", "ids.pmid", "primary_location.source.display_name"),
        {
            "title": ("title", "display_name"),
            "text": ("text", "abstract", "abstract_inverted_index"),
            "pmid": ("ids.pmid",),
            "journal": ("primary_location.source.display_name",),
        },
    ),
    "Semantic Scholar": Exporter(
        ("externalIds", "paperId, venue", "paperId, journal", "paperId, publicationTypes", "paperId, citationCount"),
        {
            "id": ("id", "paperId", "corpusId"),
            "pmid": ("externalIds.PubMed",),
            "doi": ("externalIds.DOI",),
            "year": ("year", "publicationDate"),
            "journal": ("journal.name", "venue"),
        },
    ),
    "medRxiv": Exporter(
        ("doi, server", "jatsxml", "preprint_doi", "rel_doi"),
        {
            "title": ("preprint_title", "rel_title"),
            "text": ("preprint_abstract", "rel_abs"),
            "doi": ("preprint_doi", "rel_doi"),
            "year": ("date", "preprint_date", "rel_date"),
            "version": ("version",),
            "keywords": ("type",),
        },
    ),
    "ClinicalTrials.gov": Exporter(
        ("protocolSection", "NCT Number, Brief Summary"),
        {
            "id": ("protocolSection.identificationModule.nctId", "id", "NCT Number"),
            "title": ("protocolSection.identificationModule.briefTitle", "Study Title"),
            "text": ("protocolSection.descriptionModule.briefSummary", "Brief Summary"),
            "year": ("protocolSection.statusModule.startDateStruct.date", "Start Date"),
        },
    ),
}

RECORD_LISTS = (
    *("documents", "docs", "records", "data", "items", "results", "articles", "papers", "chunks", "passages"),
    *("resultList.result", "collection", "studies", "message.items", "hits.hits"),
)
"""Where a reply keeps its records."""

ENVELOPES = ("_source", "kwargs", "metadata")
"""Where elasticdump, LangChain and BEIR keep a record's own fields."""
