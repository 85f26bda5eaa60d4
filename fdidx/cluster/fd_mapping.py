"""The mapping of `fd`: ours, or the one that OpenSearch guessed when documents were copied in with their figures."""

from fdidx import mappings
from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.records import Json

SIGNS = frozenset({"hash", "status", "calibration"})
"""Every `fd` of ours has these keys."""

_OURS: dict[str, Json] = mappings.load("fd")["properties"]
_ALSO_FITS = {"float": ("double",), "integer": ("long", "float", "double")}
_GROUPED_BY = ("source", "inferred_source", "document", "bin", "status", "hash")


def is_ours(index: ConcreteIndex) -> bool:
    """Also after uninstall, since OpenSearch cannot drop a mapped field."""
    return all(f"fd.{name}" in index.fields for name in SIGNS)


def misfit(index: ConcreteIndex) -> str | None:
    """The first of our fields that is mapped in a way that we cannot rank by."""
    for name, ours in _OURS.items():
        kind = index.fields.get(f"fd.{name}", ours).get("type")
        fits = kind == ours["type"] or kind in _ALSO_FITS.get(ours["type"], ()) or _has_keyword(index, name)
        if not fits and name != "claims":
            return f"fd.{name} as {kind}"
    return None


def additions(index: ConcreteIndex, layout: Layout) -> Json:
    """What the `fd` of one of a layout's indexes lacks."""
    fields = {name: field for name, field in _OURS.items() if f"fd.{name}" not in index.fields}
    if _has_text(layout) and "fd.exact" not in index.fields:
        paths = {name: f"fd.{name}.keyword" if _has_keyword(index, name) else f"fd.{name}" for name in _GROUPED_BY}
        fields["exact"] = {"properties": {name: {"type": "alias", "path": path} for name, path in paths.items()}}
        if _has_keyword(index, "document"):  # A parent may be a long address.
            fields["document"] = {"type": "text", "fields": {"keyword": _OURS["document"]}}
    return fields


def exact_name(layout: Layout, name: str) -> str:
    """The name by which one of our keyword fields can be sorted and counted in every index."""
    return name.replace("fd.", "fd.exact.", 1) if _has_text(layout) else name


def _has_text(layout: Layout) -> bool:
    return any(
        index.fields.get(f"fd.{name}", {}).get("type") == "text" for index in layout.indexes for name in _GROUPED_BY
    )


def _has_keyword(index: ConcreteIndex, name: str) -> bool:
    """Whether it is text with a keyword under it, as dynamic mapping makes a string."""
    under = index.searchable_field(f"fd.{name}.keyword") or {}
    return _OURS[name]["type"] == under.get("type") == "keyword"
