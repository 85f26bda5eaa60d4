"""Showing hits: as a table, or each with its arithmetic and claims."""

import textwrap
from typing import TYPE_CHECKING

from fdidx.cli.terminal import Strong, number, print_table

if TYPE_CHECKING:
    from fdidx.density.claims import Claim
    from fdidx.query.hits import Hit, SearchResult

_STRONGEST = 3


def label(hit: "Hit", width: int = 110) -> str:
    words = " ".join((hit.title or hit.text[: 2 * width]).split())
    if len(words) > width:
        words = words[: width - 1] + "…"
    return f"[retracted] {words}" if hit.status == "retracted" else words


def _source(hit: "Hit") -> str:
    return hit.source_label if hit.source else "unknown source"


def print_hits(result: "SearchResult", question: str) -> None:
    from fdidx.quoting.context import best_sentences

    blend = [f">{result.blend.first_pass.score_name}", ">FD*"] if result.blend else []
    rows = [
        [
            hit.rank,
            Strong(number(hit.score)),
            *([number(hit.base_score), number(hit.fd_rescaled)] if blend else []),
            number(hit.z, "+.1f"),
            f"{label(hit)}\n{hit.id}, {_source(hit)}" + (f"\n“{sentence}”" if sentence else ""),
        ]
        for hit, sentence in zip(result, best_sentences(question, result.hits), strict=True)
    ]
    print_table([">#", ">score", *blend, ">Z", "~document"], rows)


def explained(hit: "Hit", result: "SearchResult", all_claims: bool) -> str:
    moved = (hit.base_rank or hit.rank) - hit.rank
    movement = f"{'up' if moved > 0 else 'down'} {abs(moved)} from {hit.base_rank}" if moved else "not moved"
    lines = [f"{hit.id}, {_source(hit)}, authority {hit.authority:g}; {movement}"]
    if hit.raw is None:
        lines.append(f"{hit.status}: " + ("no FD*" if hit.status == "retracted" else "ranks as Z = 0"))
    else:
        lines.append(
            f"{hit.claim_count} claims in {hit.token_count} tokens: FD_raw {hit.raw:.4f}, bin {hit.bin}, Z {hit.z:+.2f}"
        )
    if result.blend:
        lines += result.blend.explain(hit.base_score, hit.fd_rescaled or 0.0, hit.z, hit.authority)
    else:
        lines.append(f"score {hit.score:.4f}")
    if hit.claims is None and hit.raw:
        lines.append("Its claims are not stored; `fdidx enrich --store-claims` keeps them.")
    groups = _by_statement(hit.claims or [])
    shown = groups if all_claims else groups[:_STRONGEST]
    lines += [_claim_line(claim, indented=claim is not group[0]) for group in shown for claim in group]
    if hidden := sum(map(len, groups[len(shown) :])):
        lines.append(f"{hidden} weaker claims: --all-claims shows them.")
    return f"{hit.rank}. {label(hit)}\n" + textwrap.indent("\n".join(lines), "   ")


def _by_statement(claims: list["Claim"]) -> list[list["Claim"]]:
    """Each statement with the figures that stand in it, the strongest first. A figure in none stands alone."""
    groups: list[list[Claim]] = []
    for claim in sorted(claims, key=lambda claim: (claim.start, claim.kind != "statement")):
        lead = groups[-1][0] if groups else None
        if lead and lead.kind == "statement" and claim.kind != "statement" and claim.end <= lead.end:
            groups[-1].append(claim)
        else:
            groups.append([claim])
    return sorted(groups, key=lambda group: -sum(claim.prob_fact for claim in group))


def _claim_line(claim: "Claim", indented: bool) -> str:
    said = " ".join(claim.text.split())
    if claim.kind != "statement":
        said = f"{claim.kind.replace('_', ' ')}: {said}"
    lead = f"  {claim.prob_fact:.2f}  " + "  " * indented
    return textwrap.fill(said, 100, initial_indent=lead, subsequent_indent=" " * 8)
