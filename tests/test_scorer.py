import hashlib
import json
import math
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fdidx.density import weights
from fdidx.density.calibration import Calibration
from fdidx.density.offline import OfflineScorer, score_text
from fdidx.density.sentences import plain, sentences, token_count
from fdidx.indexer.ingest.chunks import chunks
from tests.corpus import SAMPLE

METHODS = "We randomly assigned 240 adults to low-dose velotrin 40 mg or placebo for 12 weeks."
RESULTS = "Pain fell by 31% vs. 12% (RR 0.62, 95% CI 0.48-0.81; P = 0.03), but sleep did not improve."
TRIAL = f"{METHODS} {RESULTS}"
FINDING = (
    "Mortality at 28 days was lower with dexamethasone than with usual care "
    "(22.9% vs. 25.7%; rate ratio 0.83, 95% CI 0.75 to 0.93; P < 0.001)."
)
TEXTS = [json.loads(line)["text"] for line in Path(SAMPLE).read_text().splitlines()]
PIECES = st.sampled_from([*TRIAL.split(), *"( ) [ ] ; . ? • Results: may I A. et al. 2019;3(4): ± \n é 痛".split(" ")])
ANY_TEXT = st.text(max_size=200) | st.lists(PIECES, max_size=60).map(" ".join)


def test_sentences_survive_abbreviations_and_decimals():
    text = "Pain was 3.5 vs. 4.1, e.g. in Dr. Lee's clinic (P = 0.03). S. aureus grew. We gave vitamin D. It helped."
    assert [text[a:b] for a, b in sentences(text)] == [
        "Pain was 3.5 vs. 4.1, e.g. in Dr. Lee's clinic (P = 0.03).",
        "S. aureus grew.",
        "We gave vitamin D.",
        "It helped.",
    ]


def test_a_result_is_split_into_atomic_claims():
    found = {(claim.kind, claim.text) for claim in score_text(TRIAL).claims}
    assert found >= {
        ("sample", "240 adults"),
        ("design", "randomly"),
        ("proportion", "31%"),
        ("effect", "RR 0.62"),
        ("interval", "95% CI 0.48-0.81"),
        ("p_value", "P = 0.03"),
        ("statement", "sleep did not improve."),
    }
    assert ("duration", "28 days") in {(claim.kind, claim.text) for claim in score_text(FINDING).claims}


@pytest.mark.parametrize(
    "text",
    [
        "Velotrin may reduce pain by 30% in some patients.",
        "It is probably a good idea for most shops.",
        "These findings suggest that velotrin is effective.",
        "I took 20 mg for 3 weeks and my pain fell by 50%.",
        "The aim of this study was to compare 40 mg with 80 mg in 200 patients.",
        "To assess the effects of velotrin in adults.",
        "Does velotrin reduce pain by 30% in 200 patients?",
        "You should take 2 tablets every 4 hours.",
        "Copyright 2021 Example Press, all rights reserved.",
        "This work was funded by grant 4471 from the Example Fund.",
        "12 45 7.5 88 19% 240 3.14 0.05 61 72 1,200 9 14 33 21",
        "1. Smith J, Doe AB. Velotrin reduced pain in 500 patients. J Pain. 2019;12(3):45-67. "
        "2. Lee K, Wu X, et al. Placebo trials included 90 adults. Lancet. 2020;395:10-19. doi:10.1000/x1.",
        "Smith, J., & Doe, A. (2019). Velotrin reduced pain in 500 patients. Journal of Pain, 12(3), 45-67.",
    ],
)
def test_what_is_not_a_claim(text):
    score = score_text(text)
    assert (score.status, score.claims, score.raw) == ("scored", (), 0)


def test_dates_and_prices_are_not_figures():
    text = FINDING.replace("at 28 days", "on 12 March 2019 at 9:30, for $45, €30 or 20 dollars,")
    assert [claim.text for claim in score_text(text).claims[1:3]] == ["22.9%", "25.7%"]


@pytest.mark.parametrize(
    "text",
    [
        "Corticosteroids probably reduce mortality (RR 0.91, 95% CI 0.84 to 0.99).",
        "Corticosteroids probably reduce mortality.",
        "Corticosteroids probably make little or no difference to mortality.",
        "Exercise likely results in fewer falls.",
        "Statins may make little or no difference to stroke.",
        "Zinc may shorten colds (low-certainty evidence).",
        "Velotrin may reduce pain (RR 0.62, 95% CI 0.48 to 0.81).",
    ],
)
def test_a_graded_or_measured_result_is_a_claim_with_its_hedge(text):
    assert score_text(text).claims[0][::4] == (text, "statement")


@pytest.mark.parametrize(
    ("benefit", "no_difference"),
    [
        (FINDING, FINDING.replace("was lower", "did not differ").replace("than", "and").replace("< 0.001", "= 0.84")),
        (
            "Pain scores were significantly lower in the acupuncture group than in the sham group (P = 0.01).",
            "Pain scores were not significantly different in the acupuncture group and the sham group (P = 0.41).",
        ),
        (
            "Statins reduced stroke (HR 0.71, 95% CI 0.6 to 0.9).",
            "Statins did not reduce stroke (HR 1.0, 95% CI 0.8 to 1.2).",
        ),
    ],
)
def test_no_difference_is_as_much_a_finding_as_a_benefit(benefit, no_difference):
    totals = [sum(claim.prob_fact for claim in score_text(text).claims) for text in (benefit, no_difference)]
    assert totals[1] == pytest.approx(totals[0], rel=0.1) and totals[0] > 1


@pytest.mark.parametrize(
    "text",
    [
        METHODS,
        "Patients aged 18 to 65 years with a BMI over 30 kg/m2 and HbA1c of 7.5% to 10% were eligible.",
        "A sample of 120 patients gave 80% power to detect a difference of 5 points at P < 0.05.",
        "Groups were compared with the t test, and P < 0.05 was considered statistically significant.",
        "There were no significant differences in baseline characteristics between the groups (P > 0.05).",
        "At baseline, mean age was 54.2 ± 8.1 versus 53.9 ± 7.7 years (P = 0.81), and 61% versus 58% were women.",
        "Age, years 54.2 (8.1) 53.9 (7.7) P = 0.81 Female, n (%) 61 (51) 58 (48) P = 0.66 BMI 27.1 27.4 P = 0.45",
        "There were no significant differences in age, sex, or body mass index between the two groups (P>0.05).",
        "The dose was reduced by 50% if creatinine increased by more than 30%.",
        "P<0.05 was considered statistically significant.",
        " ".join([FINDING] * 3),
        " ".join(FINDING.replace("22.9", f"2{n}.1").replace("0.75", f"0.7{n}") for n in range(8)),
        "Values were P < 0.001, P = 0.02, RR 0.5, 95% CI 0.2 to 0.9, OR 1.2, HR 0.8, n = 200.",
        "was significantly higher " * 20,
        "It was significantly higher. It was significantly lower. There was no significant difference.",
        "The results were significantly higher in the treatment group than in the control group (P < 0.05).",
    ],
)
def test_what_scores_under_half_a_finding(text):
    assert score_text(text).raw < score_text(FINDING).raw / 2


def test_an_adjusted_result_is_a_finding():
    adjusted = f"After adjustment for age, sex and baseline characteristics, {FINDING.lower()}"
    assert score_text(adjusted).claims[0].prob_fact > 0.6


def test_the_scores_are_those_of_this_version():
    """If this fails, scores have changed: raise the scorer's identity, so that no index pools the two."""
    scores = [score_text(text) for text in [*TEXTS, TRIAL, FINDING]]
    summary = [(score.token_count, [claim[1:] for claim in score.claims]) for score in scores]
    model = json.dumps(weights.load("findings"), sort_keys=True)
    digest = hashlib.sha256(f"{summary}{model}".encode()).hexdigest()[:12]
    assert (OfflineScorer.identity, digest) == ("offline-2", "0792def31e6a")


def test_only_the_english_of_a_mixed_text_is_scored():
    assert score_text(f"{TRIAL} Лечение снизило смертность на 20% у 300 пациентов.").raw == score_text(TRIAL).raw


def test_a_repeated_claim_counts_once():
    once, thrice = score_text(TRIAL), score_text(" ".join([TRIAL] * 3))
    assert thrice.claim_count == once.claim_count
    assert thrice.raw == pytest.approx(once.raw / 3)


@pytest.mark.parametrize(
    "dressed",
    [
        f"Methods: {METHODS}\nResults: {RESULTS}",
        f"MATERIALS AND METHODS: {METHODS} MAIN RESULTS: {RESULTS}",
        f"Data collection and analysis\n{METHODS}\n\nMain results\n{RESULTS}",
        f"## Selection criteria\n{METHODS}\n**Authors’ conclusions:** {RESULTS}",
        TRIAL.replace(" ", "\u00a0"),
        TRIAL.replace("-", "‐"),
        TRIAL.replace("-", "–").replace("0.", "0·"),
        TRIAL.replace("velotrin", "velo\u00adtrin"),
    ],
)
def test_formatting_changes_no_score(dressed):
    assert (score_text(dressed).raw, token_count(dressed)) == (score_text(TRIAL).raw, token_count(TRIAL))
    assert score_text(dressed).token_count == token_count(TRIAL)


@given(st.sampled_from(TEXTS), st.integers(1, 90), st.sampled_from(["\n", "\r\n", "  "]))
def test_line_breaks_change_no_score(text, width, end):
    wrapped = end.join(textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False))
    assert score_text(wrapped).raw == score_text(text).raw


@pytest.mark.parametrize(
    "text",
    [
        "El tratamiento redujo la mortalidad en un 20% de los 300 pacientes.",
        "Die Behandlung senkte die Sterblichkeit bei 300 Patienten um 20 Prozent.",
        "Лечение снизило смертность на 20% у 300 пациентов.",
        "治疗使300名患者的死亡率降低了20%。",
    ],
)
def test_other_languages_have_no_density(text):
    score = score_text(text)
    assert (score.status, score.raw) == ("unreadable", None)


@given(ANY_TEXT)
def test_any_text_gives_claims_that_stand_in_it(text):
    score = score_text(text)
    assert score.raw is None or 0 <= score.raw < math.inf
    for claim in score.claims:
        assert claim.text == text[claim.start : claim.end]
        assert 0.2 <= claim.prob_fact <= 1


@given(ANY_TEXT, st.integers(1, 30))
def test_chunks_lose_nothing_and_keep_to_their_size(text, most):
    pieces = chunks(text, most, most)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece.split()) <= most for piece in pieces)


def test_chunks_end_where_sentences_do():
    text = " ".join(TEXTS)
    ends = {text[:end][-25:] for _, end in sentences(plain(text))}
    assert all(piece[-25:] in ends for piece in chunks(text, 100, 100))


ROWS = st.lists(st.tuples(st.integers(0, 900), st.sampled_from([0, 0.1]) | st.floats(0, 1)), max_size=80)


@given(ROWS, st.integers(1, 12), st.randoms())
def test_z_is_finite_and_ignores_order(rows, bins, rng):
    fitted = Calibration.fit([row[0] for row in rows], [row[1] for row in rows], bins)
    assert fitted.count == len(rows)
    assert all(math.isfinite(fitted.place(*row)[1]) for row in [*rows, (0, 0.0), (10**6, 5.0)])
    rng.shuffle(rows)
    assert Calibration.fit([row[0] for row in rows], [row[1] for row in rows], bins).id == fitted.id


def test_z_is_standard_within_equal_bins():
    tokens = np.arange(1, 301)
    raws = np.random.default_rng(0).random(300) / np.sqrt(tokens)
    fitted = Calibration.fit(tokens, raws)
    names, z = map(np.array, zip(*map(fitted.place, tokens, raws), strict=True))
    assert list(names) == ["short"] * 100 + ["medium"] * 100 + ["long"] * 100
    np.testing.assert_allclose([z.reshape(3, 100).mean(1), z.reshape(3, 100).std(1)], [[0] * 3, [1] * 3], atol=1e-5)


def test_tiny_bins_borrow_the_whole_corpus_and_no_deviation_is_neutral():
    tiny = Calibration.fit([10, 20, 30, 40], [0.0, 0.0, 0.2, 0.2])
    assert [tiny.place(10, 0.0)[1], tiny.place(40, 0.2)[1]] == [-1, 1]
    assert Calibration.fit([10] * 30, [0.1] * 30).place(10, 0.9)[1] == 0
