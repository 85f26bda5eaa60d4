"""Text to vectors. Model libraries load on first use."""

import logging
import re
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from fdidx.errors import FdidxError
from fdidx.extras import require_extra
from fdidx.home import home
from fdidx.records import Vector, as_vector
from fdidx.streams import CORES

log = logging.getLogger(__name__)

DEFAULT_MODEL = "all-MiniLM-L6-v2-int8"
_BUNDLED_IN_FULL = ("all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2")
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_TOKENS = 256
_LOADING = threading.Lock()

# Families whose model cards ask for prefixes that their configuration does not hold: (query, document).
_PREFIXES = {
    r"e5-(small|base|large)(?!.*instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


@runtime_checkable
class Embedder(Protocol):
    """Anything that turns texts into vectors."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> ArrayLike:
        """One vector for each text. `query` says that they are queries, for models that embed those differently."""


@dataclass(frozen=True)
class NamedModel:
    """The bundled model or one of sentence-transformers', loaded once in a process, when first used."""

    name: str

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector:
        with _LOADING:
            # Its queries in int8 find the same documents, with no torch.
            model = _load(DEFAULT_MODEL if query and self.name in _BUNDLED_IN_FULL else self.name)
        return model.embed(texts, query=query)


def chosen_embedder(own: Embedder | None, recorded: str | None) -> Embedder | None:
    """The user's own embedder, else the model that the index records, if any."""
    if own is not None:
        return own
    return NamedModel(recorded) if recorded else None


def embed(embedder: Embedder, texts: Sequence[str], *, query: bool = False) -> list[Vector]:
    """Call an embedder, which may be the user's, and check what it returns."""
    began = time.perf_counter()
    returned = embedder.embed(list(texts), query=query)
    rows = list(returned) if isinstance(returned, Iterable) else []
    vectors = [vector for vector in map(as_vector, rows) if vector is not None]
    if not len(vectors) == len(rows) == len(texts):
        raise FdidxError("The embedder must return one vector for each text, of finite numbers that are not all zero.")
    log.debug("Embedded %d texts in %.1f ms", len(texts), 1000 * (time.perf_counter() - began))
    return vectors


def dimension_of(embedder: Embedder, *, query: bool = False) -> int:
    return len(embed(embedder, ["fdidx"], query=query)[0])


def batching(embedder: Embedder | None) -> tuple[int, int]:
    """How many threads should call an embedder, and with how many texts. Torch spreads a batch by itself."""
    return (CORES, 16) if embedder == NamedModel(DEFAULT_MODEL) else (1, 256)


def model_name(model: str) -> str:
    """The name that an index records: a folder by its full path."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model


class MiniLM:
    """One unpadded text a call, one call a core: int8 ranges are set per call, so a batch would mix texts."""

    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        model, tokenizer = map(_model_file, _FILES)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector:
        # A word is at least one token, so words past the limit need no tokenising.
        heads = [" ".join(text.split(maxsplit=_MAX_TOKENS)[:_MAX_TOKENS]) for text in texts]
        return np.stack([self._one(head) for head in heads])

    def _one(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


class SentenceTransformerModel:
    def __init__(self, name: str) -> None:
        require_extra("models", f"The model {name}")
        from sentence_transformers import SentenceTransformer

        try:
            self._model = SentenceTransformer(name)  # It takes a GPU if there is one.
        except (OSError, ValueError) as error:
            raise FdidxError(f"Cannot load the model {name}; check `model`. {error}") from error
        known = (pair for family, pair in _PREFIXES.items() if re.search(family, Path(name).name.lower()))
        prefixes = None if any(self._model.prompts.values()) else next(known, None)
        self._prefixes = dict(zip(("query", "document"), prefixes or (), strict=False))
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Vector:
        encode = self._model.encode_query if query else self._model.encode_document
        prefix = self._prefixes.get("query" if query else "document")
        with self._lock:
            vectors = encode(list(texts), prompt=prefix, normalize_embeddings=True)
        return np.asarray(vectors, dtype=np.float32)


@cache
def _load(name: str) -> MiniLM | SentenceTransformerModel:
    return MiniLM() if name == DEFAULT_MODEL else SentenceTransformerModel(name)


def _model_file(name: str) -> Path:
    folder = home() / "models" / DEFAULT_MODEL
    if not (folder / name).exists():
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(_REPOSITORY, name, revision=_REVISION, local_dir=folder)
        except Exception as error:  # The hub client raises its own errors, its HTTP library's and OSError.
            raise FdidxError(
                f"Cannot download {name} of {_REPOSITORY}: {error}. Try again, or put it at {folder / name}."
            ) from error
    return folder / name
