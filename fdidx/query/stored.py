"""The scripts and search templates that an index keeps in the cluster."""

import json
import re
from string import Template

from fdidx import plugin_scripts
from fdidx.cluster.client import Cluster, path
from fdidx.cluster.errors import ClusterError
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.query import clauses
from fdidx.query.blend import Blend
from fdidx.query.modes import BM25, COSINE, HYBRID
from fdidx.query.options import SearchOptions
from fdidx.records import Json

_SCRIPTS = ("rescorer", "cosine", "exact")
_TEMPLATES = ("text", "vector", "hybrid", "query")
_NOTE = "checkpoint"
_LONGEST_SCRIPT = 65_000


def install(cluster: Cluster, layout: Layout) -> None:
    """Store whatever is missing or out of date."""
    for name, script in _wanted(layout).items():
        if _stored(cluster, name) != script["source"]:
            # Only with a context does OpenSearch compile a script before it accepts it.
            context = ("score",) if script["lang"] == "painless" else ()
            cluster.send("PUT", path("_scripts", name, *context), {"script": script})


def states(cluster: Cluster, layout: Layout) -> dict[str, str]:
    """Whether each script is `current`, `outdated` or `missing`."""
    found = {name: (_stored(cluster, name), script["source"]) for name, script in _wanted(layout).items()}
    return {
        name: "missing" if have is None else "current" if have == want else "outdated"
        for name, (have, want) in found.items()
    }


def remove(cluster: Cluster, names: set[str]) -> None:
    for script in (clauses.stored_id(name, part) for name in names for part in (*_SCRIPTS, *_TEMPLATES, _NOTE)):
        _unless_absent(cluster, "DELETE", script)


def read_note(cluster: Cluster, name: str) -> str:
    """The text that `write_note` keeps for an index or alias, if any."""
    return _stored(cluster, clauses.stored_id(name, _NOTE)) or ""


def write_note(cluster: Cluster, name: str, text: str) -> None:
    """Keep a little text, as a template that is never run."""
    if len(text) < _LONGEST_SCRIPT and read_note(cluster, name) != text:
        script = {"lang": "mustache", "source": text}
        cluster.send("PUT", path("_scripts", clauses.stored_id(name, _NOTE)), {"script": script})


def ids(profile: Profile) -> list[str]:
    """The scripts and templates that an index needs."""
    return [clauses.stored_id(name, part) for name in profile.names for part in _parts(profile)]


def _parts(profile: Profile) -> list[str]:
    if not profile.vector:
        return ["rescorer", "text", "query"]
    return ["rescorer", "exact" if profile.vector.space == "exact" else "cosine", *_TEMPLATES]


def _wanted(layout: Layout) -> dict[str, Json]:
    """Each name has a whole set, so that an alias can move and a copy can go without harm to the others."""
    frame, wanted = Template(plugin_scripts.read("frame.mustache")), {}
    for name in layout.script_names or [layout.name]:
        pieces = _pieces(layout, layout.profile.updated(names=(name,)))
        for part in _parts(layout.profile):
            if part in _SCRIPTS:
                script = {"lang": "painless", "source": plugin_scripts.read(f"{part}.painless")}
            else:
                ranking = Template(plugin_scripts.read(f"{part}.mustache")).substitute(pieces)
                script = {"lang": "mustache", "source": frame.substitute(pieces, ranking=ranking)}
            wanted[clauses.stored_id(name, part)] = script
    return wanted


def _stored(cluster: Cluster, name: str) -> str | None:
    reply = _unless_absent(cluster, "GET", name)
    return str(reply["script"]["source"]) if reply else None


def _unless_absent(cluster: Cluster, method: str, name: str) -> Json | None:
    try:
        return cluster.send(method, path("_scripts", name))
    except ClusterError as error:
        if error.status != 404:
            raise
        return None


class _Tag(str):
    """Mustache to put in a template as it is."""


def _value(name: str, default: object = "") -> _Tag:
    # Only a quoted tag is escaped, so numbers are quoted too. OpenSearch reads them back.
    return _Tag(f'"{{{{{name}}}}}{{{{^{name}}}}}{default}{{{{/{name}}}}}"')


def _json(name: str) -> _Tag:
    return _Tag(f"{{{{#toJson}}}}{name}{{{{/toJson}}}}")


def _pieces(layout: Layout, profile: Profile) -> dict[str, str]:
    options = SearchOptions()
    weight = _value("weight", options.weight)
    window = {"window_size": _value("window", clauses.shard_window(layout, options.window))}
    add = clauses.rescore(profile, Blend.of(profile, options, COSINE), weight=weight) | window
    multiply = clauses.rescore(profile, Blend.of(profile, options, BM25), weight=weight) | window
    pieces: dict[str, object] = {
        "source": clauses.source_filter(profile),
        "words": clauses.words(profile, _value("q")),
        "query": _json("query"),
        "multiply": multiply,
        "add": add,
        "add_to_cosine": {"k-NN scores are not cosines on this index; pass the parameter vector": 0},
        "cosine": {"this index has no vector field": {}},
    }
    if profile.vector:
        vector, k = _json("vector"), _value("k", clauses.CANDIDATES)
        depth = _value("depth", clauses.CANDIDATES + clauses.BY_WORDS_ALONE)
        hybrid = clauses.hybrid(profile, _value("q"), vector, k, depth)
        add_to_fused = clauses.rescore(profile, Blend.of(profile, options, HYBRID), weight=weight) | window
        pieces |= {
            "either": hybrid["query"],
            "either_filtered": clauses.hybrid(profile, _value("q"), vector, k, depth, _json("filter"))["query"],
            "fuse_and_add": clauses.then_rescore(hybrid, add_to_fused)["rescore"],
            "nearest": clauses.nearest(profile, vector, k),
            "filtered": clauses.nearest(profile, vector, k, _json("filter")),
            "cosine": clauses.by_cosine(profile, _json("query"), vector),
        }
        if profile.vector.scores_cosine:
            pieces["add_to_cosine"] = add
    return {name: _mustache(piece) for name, piece in pieces.items()}


def _mustache(value: object) -> str:
    """JSON in which only a `_Tag` can be read as mustache, whatever a field or a source is called."""
    if isinstance(value, _Tag):
        return value
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_mustache(k)}: {_mustache(v)}" for k, v in sorted(value.items())) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_mustache, value)) + "]"
    return re.sub("[{}]", lambda brace: f"\\u{ord(brace[0]):04x}", json.dumps(value))
