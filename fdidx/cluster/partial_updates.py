"""What a partial update would harm. It is the only write that does not run an index's final pipeline."""

import json
from decimal import Decimal

from fdidx.cluster.layout import ConcreteIndex
from fdidx.cluster.source import values

WITHOUT_FINAL_PIPELINE = "Lift index.final_pipeline for the run, or write `fd` with each document, by Index.annotate"
_DIGITS_OF_A_DOUBLE = 17


def harm_of_update(index: ConcreteIndex, source: str) -> str | None:
    """Why a document must be left alone, if it must."""
    long: list[Decimal] = []

    def decimal(text: str) -> Decimal:
        number = Decimal(text)
        if len(text) > _DIGITS_OF_A_DOUBLE and len(number.normalize().as_tuple().digits) > _DIGITS_OF_A_DOUBLE:
            long.append(number)
        return number

    parsed = json.loads(source, parse_float=decimal)
    as_text = (name for name, field in index.fields.items() if field.get("type") in ("keyword", "text"))
    codes = (value for name in as_text for value in values(parsed, name) if isinstance(value, Decimal))
    changed = long + [code for code in codes if not _keeps_its_spelling(code)]
    return f"an update would rewrite its number {changed[0]}. {WITHOUT_FINAL_PIPELINE}" if changed else None


def _keeps_its_spelling(number: Decimal) -> bool:
    """Java writes others with an exponent."""
    return str(number) == repr(float(number)) and (not number or 0.001 <= abs(number) < 10**7)
