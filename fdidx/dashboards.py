"""Saved objects for OpenSearch Dashboards."""

import json

from fdidx import mappings
from fdidx.cluster.connection import Connection, parse_url, without_credentials
from fdidx.cluster.fd_mapping import exact_name
from fdidx.cluster.layout import Layout
from fdidx.errors import FdidxError
from fdidx.query import clauses
from fdidx.query.blend import Blend
from fdidx.query.modes import BM25
from fdidx.query.options import SearchOptions
from fdidx.records import Json

_MIGRATIONS = {"index-pattern": "7.6.0", "search": "7.9.3", "visualization": "7.10.0", "dashboard": "7.9.3"}
_PATTERN = "kibanaSavedObjectMeta.searchSourceJSON.index"
_EMPTY_BAR = {"query": {"query": "", "language": "kuery"}, "filter": []}
_TYPES = {"text": "string", "keyword": "string", "boolean": "boolean", "date": "date"} | dict.fromkeys(
    ("float", "double", "integer", "long"), "number"
)
# DQL puts the search bar's words among the filters, where they would not be scored.
_CONTEXT = {
    "bool": {
        "must": ["%dashboard_context-must_clause%", "%dashboard_context-filter_clause%"],
        "must_not": ["%dashboard_context-must_not_clause%"],
    }
}


def saved_objects(layout: Layout) -> list[Json]:
    """An index pattern, a saved search, the panels and, last, their dashboard."""
    profile, name = layout.profile, layout.name
    label = profile.title_field or profile.text_field

    def saved(kind: str, part: str, attributes: Json, references: dict[str, Json]) -> Json:
        return {
            "type": kind,
            "id": clauses.stored_id(name, part),
            "attributes": attributes,
            "references": [{"name": key, "type": to["type"], "id": to["id"]} for key, to in references.items()],
            "migrationVersion": {kind: _MIGRATIONS[kind]},
        }

    def titled(title: str, **source: str) -> Json:
        meta = {"searchSourceJSON": json.dumps(_EMPTY_BAR | source)}
        return {"title": f"{title} ({name})", "description": "", "version": 1, "kibanaSavedObjectMeta": meta}

    hidden = json.dumps([{"value": field} for field in clauses.source_filter(profile)["excludes"]])
    pattern = saved(
        "index-pattern",
        "pattern",
        {"title": name, "fields": json.dumps(_fields(layout)), "sourceFilters": hidden},
        {},
    )
    columns = [
        label,
        "fd.source",
        "fd.z",
        "fd.raw",
        "fd.claim_count",
        "fd.token_count",
        "fd.bin",
        "fd.status",
    ]
    table = titled("Documents by density", indexRefName=_PATTERN) | {
        "columns": columns,
        "sort": [["fd.z", "desc"]],
    }
    panels = [(saved("search", "documents", table, {_PATTERN: pattern}), {"x": 0, "y": 39, "w": 48, "h": 16})]
    for part, panel in mappings.load("panels").items():
        spec = panel["spec"]
        if "body" in panel:
            if terms := panel["body"].get("aggs", {}).get("groups", {}).get("terms"):
                terms["field"] = exact_name(layout, terms["field"])
            spec["data"]["url"] = {"index": name, "body": panel["body"] | {"query": _CONTEXT}}
        else:
            _add_rankings(spec, layout, label)
        state = {
            "title": panel["title"],
            "type": "vega",
            "aggs": [],
            "params": {"spec": json.dumps(spec, indent=1)},
        }
        attributes = titled(panel["title"]) | {"visState": json.dumps(state), "uiStateJSON": "{}"}
        panels.append((saved("visualization", part, attributes, {}), panel["grid"]))
    grid = [
        {
            "version": "2.19.0",
            "gridData": place | {"i": str(n)},
            "panelIndex": str(n),
            "embeddableConfig": {},
            "panelRefName": f"panel_{n}",
        }
        for n, (_, place) in enumerate(panels)
    ]
    board = titled("Factual Density") | {
        "panelsJSON": json.dumps(grid),
        "optionsJSON": json.dumps({"useMargins": True, "hidePanelTitles": False}),
        "timeRestore": False,
    }
    references = {f"panel_{n}": panel for n, (panel, _) in enumerate(panels)}
    return [pattern, *references.values(), saved("dashboard", "dashboard", board, references)]


def _add_rankings(spec: Json, layout: Layout, label: str) -> None:
    options = SearchOptions()
    plain = {"size": options.window, "query": _CONTEXT, "_source": [label, "fd.source"]}
    rescored = plain | {"rescore": clauses.rescore(layout.profile, Blend.of(layout.profile, options, BM25))}
    for data, body in zip(spec["data"], (plain, rescored), strict=False):
        data["url"] = {"index": layout.name, "body": body}
    spec["marks"][-1]["encode"]["update"]["text"] = {"field": f"_source.{label}"}


def _fields(layout: Layout) -> list[Json]:
    return [
        {
            "name": name,
            "type": _TYPES[field["type"]],
            "esTypes": [field["type"]],
            "count": 0,
            "scripted": False,
            "searchable": True,
            "aggregatable": (sortable := field["type"] != "text" and field.get("doc_values", True)),
            "readFromDocValues": sortable,
        }
        for name, field in layout.fields.items()
        if field.get("type") in _TYPES and not field["nested"] and not name.startswith("fd.lock")
    ]


def ndjson(objects: list[Json]) -> str:
    return "".join(json.dumps(each) + "\n" for each in objects)


def import_objects(url: str, objects: list[Json], connection: Connection, tenant: str | None) -> None:
    """Import saved objects into the Dashboards at `url`, with the cluster's credentials unless it has its own."""
    import requests

    parts = parse_url(url)
    shown = without_credentials(parts)
    try:
        reply = requests.post(
            f"{parts.geturl().rstrip('/')}/api/saved_objects/_import",
            params={"overwrite": "true"},
            headers={"osd-xsrf": "true"} | ({"securitytenant": tenant} if tenant else {}),
            files={"file": ("fdidx.ndjson", ndjson(objects))},
            auth=None if parts.username else connection.requests_auth(),
            cert=connection.client_certificate,
            verify=False if connection.insecure else connection.ca_certs or True,
            timeout=60,
        )
        if not reply.ok:
            raise FdidxError(f"{shown} answered HTTP {reply.status_code}. Check that address, and the credentials.")
        result = reply.json()
    except requests.RequestException as error:
        raise FdidxError(f"Cannot import into {shown} ({type(error).__name__}). Check that address.") from None
    if not result.get("success"):  # It answers 200 even then.
        failures = "; ".join(f"{each['id']}: {each['error']['type']}" for each in result.get("errors", []))
        raise FdidxError(f"Dashboards refused some objects ({failures}). Save them to a file, and import that by hand.")
