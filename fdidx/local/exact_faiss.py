"""Keeping the k-NN plugin from building faiss and nmslib graphs, so that it searches those vectors exactly.

Its published zip has no native libraries, and the first call to one ends the server. No setting prevents that on every
index: a user's template hides any of ours, and `mode: on_disk` ignores them all. But every graph is built by one
method, which returns at once if it is given no documents. One byte makes it always do so.
"""

import zipfile
from pathlib import Path

from fdidx.errors import FdidxError
from fdidx.records import Json

_WRITER = "org/opensearch/knn/index/codec/nativeindex/NativeIndexWriter.class"
# The start of its buildAndWriteIndex: `if (totalLiveDocs == 0)`, and then `if (0 == 0)`.
_IF_NO_DOCUMENTS = bytes.fromhex("1c 9a0015 b2")  # iload_2, ifne, getstatic
_ALWAYS = bytes.fromhex("03 9a0015 b2")  # iconst_0, ifne, getstatic


def settings(opensearch: Path) -> Json:
    """For opensearch.yml. Training a model is native too, and fails cleanly if it has no memory to do so in."""
    return {"knn.memory.circuit_breaker.limit": "1kb"} if _jar(opensearch) else {}


def build_no_native_graphs(opensearch: Path) -> None:
    """Change the plugin's jar, unless that has been done. A running server keeps the file that it has open."""
    if not (jar := _jar(opensearch)):
        return
    draft = jar.with_suffix(".draft")
    with zipfile.ZipFile(jar) as old:
        writer = old.read(_WRITER)
        if _ALWAYS in writer:
            return
        if writer.count(_IF_NO_DOCUMENTS) != 1:
            raise FdidxError(f"{jar} is not the published k-NN plugin. Delete its folder, and start again.")
        changed = writer.replace(_IF_NO_DOCUMENTS, _ALWAYS)
        with zipfile.ZipFile(draft, "w") as new:
            for entry in old.infolist():
                new.writestr(entry, changed if entry.filename == _WRITER else old.read(entry))
    draft.replace(jar)


def _jar(opensearch: Path) -> Path | None:
    return next(opensearch.glob("plugins/opensearch-knn/opensearch-knn-*.jar"), None)
