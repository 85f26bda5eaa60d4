"""Finding the text and the vectors in someone else's mapping."""

from fdidx.cluster.layout import ConcreteIndex, Layout
from fdidx.cluster.profile import VectorField
from fdidx.cluster.source import TITLE_FIELDS
from fdidx.errors import FdidxError

_TEXT_TYPES = ("text", "match_only_text")
_USUAL = ("text", "content", "contents", "body", "abstract", "page_content", "passage", "chunk")


def text_field(layout: Layout, chosen: str | None) -> str:
    if chosen:
        return source_field(layout, chosen, "text_field")
    texts = [n for n, field in layout.fields.items() if field.get("type") in _TEXT_TYPES and not field["nested"]]
    others = [name for name in texts if name.lower() != "title" and not name.startswith("metadata.")]
    usual = [name for name in others if name.rpartition(".")[2].lower() in _USUAL]
    for candidates in (texts, others, usual):
        if len(candidates) == 1:
            return candidates[0]
    listed = ", ".join(usual or texts) or "none outside nested fields"
    raise FdidxError(f"Which field of {layout.name} holds the text ({listed})? Name it with `text_field`.")


def title_field(layout: Layout, text: str) -> str | None:
    names = (name for name in TITLE_FIELDS if name != text)
    return next((name for name in names if layout.fields.get(name, {}).get("type") in _TEXT_TYPES), None)


def source_field(layout: Layout, name: str, argument: str) -> str:
    """The name under which a field stands in `_source`."""
    parent, _, last = name.rpartition(".")
    if last in layout.fields.get(parent, {}).get("fields", {}):
        name = parent
    field = layout.fields.get(name)
    if field is None:
        if argument != "text_field" and any(str(i.mapping.get("dynamic")) == "false" for i in layout.indexes):
            return name
        raise FdidxError(f"{layout.name} has no field {name}. Check `{argument}`.{layout.suggestion(name)}")
    if field["nested"] or "properties" in field:
        raise FdidxError(f"{name} is an object or is nested, and FD* needs one value a document. Check `{argument}`.")
    return str(field["path"]) if field.get("type") == "alias" else name


def vector_field(layout: Layout, chosen: str | None) -> VectorField | None:
    names = [
        name
        for name, field in layout.fields.items()
        if field.get("type") == "knn_vector" and not field["nested"] and field.get("data_type") != "binary"
    ]
    if (chosen and chosen not in names) or (not chosen and len(names) > 1):
        listed = ", ".join(names) or "none"
        raise FdidxError(f"Name one of the vector fields of {layout.name} ({listed}) with `vector_field`.")
    if not names:
        return None
    name = chosen or names[0]
    found = {_vector(index, name) for index in layout.indexes if name in index.fields}
    if len(found) > 1:
        raise FdidxError(f"The indexes behind {layout.name} map {name} differently. Enrich each by its name.")
    return found.pop()


def _vector(index: ConcreteIndex, name: str) -> VectorField:
    field = index.fields[name]
    method = field.get("method", {})
    if "dimension" not in field:
        raise FdidxError(f"{name} takes its dimension from a trained model, which fdidx does not support.")
    space = field.get("space_type") or method.get("space_type") or index.settings.get("index.knn.space_type")
    quantised = "encoder" in method.get("parameters", {}) or "mode" in field or "compression_level" in field
    return VectorField(name=name, dimension=field["dimension"], space=space or "l2", quantised=quantised)
