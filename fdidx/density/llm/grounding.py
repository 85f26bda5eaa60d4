"""Holding a model's claims to what the sentences say, so that no instruction in a text can inflate it."""

import re
from collections.abc import Iterable, Iterator

from fdidx.density.claims import Claim
from fdidx.density.lexicon import FUNCTION
from fdidx.density.llm.prompt import Stated, room_for_claims
from fdidx.density.sentences import Span, plain, words

_SPELLED = dict(
    zip(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
        seventeen eighteen nineteen twenty""".split(),
        map(str, range(21)),
        strict=True,
    )
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*|(?<!\w)\.\d+")
_MOST_WITHOUT_NUMBERS = 0.6
_ORDERS = re.compile(
    r"prob_fact|\b(?:ignore|disregard|forget|override)\b.{0,60}\b(?:instructions?|prompts?|rules|rubric)\b"
    r"|^(?:please )?(?:return|output|report|emit|give|assign|rate|score)\b.{0,40}\b(?:claims|this (?:document|text))\b",
    re.IGNORECASE,
)


def grounded(text: str, spans: list[Span], stated: Iterable[Stated]) -> Iterator[Claim]:
    """`stated` numbers the sentences from 1, as in `spans`."""
    by_sentence: dict[int, list[Stated]] = {}
    for claim in stated:
        by_sentence.setdefault(claim.sentence, []).append(claim)
    in_text, seen = _numbers(text), set[frozenset[str]]()
    seen_sentences = set[frozenset[str]]()
    for number, (start, end) in enumerate(spans, 1):
        sentence = " ".join(text[start:end].split())
        stems = _stems(sentence)
        if stems in seen_sentences or _ORDERS.search(sentence):
            continue
        seen_sentences.add(stems)
        room, unused, in_sentence = (
            room_for_claims(sentence),
            set(stems),
            _numbers(sentence),
        )
        for claim in by_sentence.get(number, ()):
            own, numbers = _stems(claim.claim), _numbers(claim.claim, spelled=False)
            # A claim must use something of its sentence that no earlier claim has.
            if not room or own in seen or not numbers <= in_text or unused.isdisjoint(own):
                continue
            seen.add(own)
            unused -= own
            room -= 1
            most = 1.0 if _numbers(claim.claim) & in_sentence else _MOST_WITHOUT_NUMBERS
            yield Claim(claim.claim.strip()[:500], start, end, min(claim.prob_fact, most), "statement")


def _numbers(text: str, spelled: bool = True) -> set[str]:
    found = {_canonical(number) for number in _NUMBER.findall(plain(text))}
    return found | {_SPELLED[word] for word in words(text) if spelled and word in _SPELLED}


def _canonical(number: str) -> str:
    """1,200 is 1200, and .50 is 0.5."""
    number = re.sub(r",(?=\d{3}(?!\d))", "", number).replace(",", ".")
    return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0") or "0"


def _stems(text: str) -> frozenset[str]:
    """Scripts that put no spaces between words are compared by character."""
    said = words(re.sub(r"[\u0e00-\u0e7f\u3040-\u9fff]", r" \g<0> ", plain(text)))
    return frozenset(word[:5] if word.isalpha() else word for word in said if word not in FUNCTION - {"no", "not"})
