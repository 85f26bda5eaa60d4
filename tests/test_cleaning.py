"""Markup, exports and PDFs change no score, and places still point into the original."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdidx.density.cleaning import CleanText
from fdidx.density.finding_model import vocabulary
from fdidx.density.offline import score_text

CASES = [
    (f"{file.stem[:3]} {record['id']}", record["text"])
    for file in sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    if file.name.startswith(("04", "11"))
    for record in map(json.loads, file.read_text(encoding="utf-8").splitlines())
]
BASE = CASES[0][1]
BITS = "<p>|</p>|<i>|<h4>|</h4>|<sup>|&lt;|&#x1F600;|ﬁ| fi |-\n|\u00ad|*|12 480|.Results|.12 |pain| |<|&|Methods"
MESSY = st.lists(st.sampled_from(BITS.split("|")), max_size=30).map("".join)


@pytest.mark.parametrize(("name", "text"), CASES, ids=[name for name, _ in CASES])
def test_a_dressed_text_scores_as_the_plain_one(name, text):
    expected = score_text(BASE).claims[: -1 if "copyright" in name else None]
    found = score_text(text)
    assert [claim[3:] for claim in found.claims] == [claim[3:] for claim in expected]
    assert found.token_count == score_text(BASE).token_count
    for claim, plain in zip(found.claims, expected, strict=True):
        assert claim.text == text[claim.start : claim.end]
        assert (claim.text[0], claim.text[-1]) == (plain.text[0], plain.text[-1])


def test_styled_tags_add_nothing_to_an_empty_sentence():
    plain = "The weather was quite pleasant in the spring."
    styled = f'<p style="margin: 12px; width: 50%"><span class="H1 RCT" data-n=\'240\'>{plain}</span></p>'
    with_rules = f"<style>p {{ width: 50% }}</style>{plain}"
    assert score_text(styled).raw == score_text(with_rules).raw == score_text(plain).raw


@pytest.mark.parametrize(
    ("original", "clean"),
    [
        ("P <0.05 and n >20, a<b and c>d", "P <0.05 and n >20, a<b and c>d"),
        ("&lt;i&gt;P&lt;/i&gt; &amp;lt; 0.05 R&D", "P < 0.05 R&D"),
        ("10<sup>6</sup> cells<xref rid='a'>12</xref>", "10^6 cells"),
        ("double-\nblind pla-\ncebo, pre- and post-test", "double-blind placebo, pre- and post-test"),
        ("the ﬁ rst signiﬁ cant cut-o ff value", "the first significant cut-off value"),
        ("in 2019 480 adults and 1 200 000 more", "in 2019 480 adults and 1,200,000 more"),
        ("P = 0.12 Pain fell", "P = 0.12 Pain fell"),
        (
            "Selection criteriaTrials of McKay.RESULTSWe saw PubMed",
            "Selection criteria: Trials of McKay. RESULTS: We saw PubMed",
        ),
        ("BackgroundPain is common.MethodsWe asked.", "Background: Pain is common. Methods: We asked."),
    ],
)
def test_what_is_mended_and_what_is_left(original, clean):
    assert CleanText(original, vocabulary()).text == clean


@given(MESSY)
def test_places_lead_back_in_order_and_within_the_original(original):
    clean = CleanText(original, vocabulary())
    places = [clean.in_original(at, at + 1) for at in range(len(clean.text))]
    assert places == sorted(places) and all(0 <= start < end <= len(original) for start, end in places)
    for word in re.finditer("pain", clean.text):
        start, end = clean.in_original(*word.span())
        assert original[start:end] == "pain" or "ﬁ" in original or " fi " in original
