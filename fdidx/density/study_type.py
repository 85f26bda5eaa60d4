"""Recognising a randomised trial or a systematic review from its title and text."""

import string
from collections import Counter, defaultdict
from collections.abc import Iterable

from fdidx.density import study_cues, weights
from fdidx.records import CLINICAL_RCT, COCHRANE_SR

WORDS_READ = 800
"""A paper's start holds its abstract. Further on, it speaks of other people's studies."""

_LETTERS = (string.ascii_lowercase + string.digits).encode()
_ONLY_LETTERS = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_COCHRANE_SIGNS = 4
_TELLING_SHARE = 0.1


class Wording:
    """A text's first words, in lower case and without punctuation."""

    def __init__(self, text: str) -> None:
        unbroken = text.replace("-\n", "").replace("\u00ad", "")
        letters = unbroken.lower().encode("ascii", "replace").translate(_ONLY_LETTERS).decode()
        self.words = letters.split(maxsplit=WORDS_READ)[:WORDS_READ]
        self.text = " ".join(self.words)
        self.said = frozenset(self.words)


def infer_tier(title: str, text: str) -> str | None:
    """CLINICAL_RCT, COCHRANE_SR, SYSTEMATIC_REVIEW, or None for anything else."""
    return tier_by(*wordings(title, text), weights.load("study_types"))


def tier_if_any(document: tuple[str, str] | None) -> str | None:
    """`infer_tier` of a title and a text, where there is one to judge. Workers that run this import little."""
    return infer_tier(*document) if document else None


def tiers_of_parents(chunks: Iterable[tuple[str, str | None]]) -> dict[str, str | None]:
    """Given each chunk's parent and inferred tier, each parent's: the commonest, if a tenth of its chunks show it.

    Only a paper's abstract and methods say what it is, but a lone chunk may well describe another study.
    """
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    for parent, tier in chunks:
        votes[parent][tier] += 1
    return {parent: _commonest(counts) for parent, counts in votes.items()}


def _commonest(counts: Counter[str | None]) -> str | None:
    shown = [(count, tier) for tier, count in counts.items() if tier and count >= _TELLING_SHARE * counts.total()]
    return max(shown)[1] if shown else None


def wordings(title: str, text: str) -> tuple[Wording, Wording]:
    """The title alone, and the text under its title."""
    return Wording(title), Wording(f"{title}. {text}")


def tier_by(title: Wording, text: Wording, model: dict[str, dict[str, float]]) -> str | None:
    """`model` has each tier's weight for each cue, and its bias under the name ""."""
    if not text.said & study_cues.KEY_WORDS or is_ruled_out(title, text):
        return None
    signs = sum(sign in text.text for sign in study_cues.COCHRANE) + ("cochrane" in text.said)
    if signs >= _COCHRANE_SIGNS:
        return COCHRANE_SR
    if study_cues.ONE_TRIAL.within(title.text, title.said) and title.said.isdisjoint(("review", "meta", "trials")):
        return CLINICAL_RCT
    found = ["", *cues(title, text)]
    odds = {tier: sum(own.get(cue, 0) for cue in found) for tier, own in model.items()}
    if study_cues.OF_OTHER_STUDIES.within(text.text, text.said):
        del odds[CLINICAL_RCT]
    best = max(odds, key=odds.__getitem__)
    return best if odds[best] > 0 else None


def cues(title: Wording, text: Wording) -> list[str]:
    """The names of the cues that are present."""
    in_title = [f"title: {name}" for name, cue in study_cues.TITLE.items() if cue.within(title.text, title.said)]
    return in_title + [name for name, cue in study_cues.TEXT.items() if cue.within(text.text, text.said)]


def is_ruled_out(title: Wording, text: Wording) -> bool:
    """Whether it is a protocol, a comment, a study in animals, or written about a study for lay readers."""
    return (
        study_cues.NOT_A_REPORT.within(title.text, title.said)
        or study_cues.PLANNED.within(text.text, text.said)
        or study_cues.FOR_LAY_READERS.within(text.text, text.said)
        or _is_in_the_future(text)
        or _is_on_animals(text)
    )


def _is_in_the_future(text: Wording) -> bool:
    return "will" in text.said and text.words.count("will") > 1 + text.words.count("was") + text.words.count("were")


def _is_on_animals(text: Wording) -> bool:
    if study_cues.ANIMALS.isdisjoint(text.said):
        return False
    animals = sum(map(study_cues.ANIMALS.__contains__, text.words))
    return animals >= sum(map(study_cues.PEOPLE.__contains__, text.words))
