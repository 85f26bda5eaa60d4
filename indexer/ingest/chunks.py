"""Cutting long documents at sentence ends."""

import math
import re

from fdidx.cluster.profile import DEFAULT_CHUNKING
from fdidx.density.sentences import plain, sentences
from fdidx.records import Document


def chunks_of(document: Document, chunking: tuple[int, int]) -> list[str]:
    """A record's own vector stands for all of it, so it is cut only if the user has asked for chunks."""
    stays_whole = document.vector is not None and chunking == DEFAULT_CHUNKING
    return [document.text] if stays_whole else chunks(document.text, *chunking)


def chunks(text: str, over: int, most: int) -> list[str]:
    """Pieces of about equal length and at most `most` words. Only a longer sentence is cut inside."""
    if len(text) <= 2 * over or (total := len(text.split())) <= over:
        return [text]
    target = total / math.ceil(total / most)
    pieces: list[str] = []
    start = last = size = 0
    for end in [*(end for _, end in sentences(plain(text))), len(text)]:
        count = len(text[last:end].split())
        if size and count and (size + count > most or size >= target):
            pieces.append(text[start:last])
            start, size = last, 0
        if count > most:
            cuts = [word.start() for word in re.compile(r"\S+").finditer(text, last, end)][most::most]
            pieces += [text[a:b] for a, b in zip([start, *cuts], cuts, strict=False)]
            start, count = cuts[-1], count - most * len(cuts)
        last, size = end, size + count
    return [piece.strip() for piece in [*pieces, text[start:]] if piece.strip()]
