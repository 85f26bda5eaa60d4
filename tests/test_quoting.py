"""What a context may quote, from texts that are given. No cluster is needed."""

import random
import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fdidx
from fdidx import FdidxError
from fdidx.quoting.context import NOTHING_BEARS, NOTHING_FITS

QUESTION = "Does velotrin reduce stroke?"
FINDING = "Velotrin reduced stroke from 8% to 5% (RR 0.62, 95% CI 0.48 to 0.80)."
NULL = "Velotrin did not reduce stroke in older adults (RR 0.98, 95% CI 0.81 to 1.19)."
PAPER = [
    "Stroke is a leading cause of disability.",
    "We randomly assigned 2,400 adults to velotrin or placebo at St. Anne's Hospital.",
    FINDING,
    "Compared with Group B, MRI showed that velotrin prevented stroke in 3.5% more patients (P = 0.01).",
    "Neither European nor Asian patients had more strokes with velotrin vs. Placebo (P = 0.40).",
    "Major bleeding was more common with velotrin than with placebo (4.1% vs. 2.2%; P = 0.003).",
]


def quoted(texts, question=QUESTION, words=300):
    return [sentence.text for source in fdidx.context(question, texts, words).sources for sentence in source.sentences]


def test_sources_are_numbered_titled_and_in_reading_order():
    paper = {"parent": "a", "title": "Velotrin and stroke", "Year": "2019", "tier": "clinical rct"}
    inferred = {"title": "Velotrin in\nold age", "fd": {"inferred_source": "CLINICAL_RCT"}}
    found = fdidx.context(
        QUESTION,
        [
            paper | {"id": "a-10", "text": f"{PAPER[3]} {PAPER[4]}"},
            inferred | {"id": "b", "text": NULL},
            paper | {"id": "a-9", "text": f"RESULTS: {FINDING}"},
        ],
    )
    assert sorted(source.text[4:] for source in found.sources) == [
        f"Velotrin and stroke (2019, CLINICAL_RCT)\n{FINDING}\n{PAPER[3]} {PAPER[4]}",
        f"Velotrin in old age (CLINICAL_RCT inferred)\n{NULL}",
    ]
    assert re.findall(r"(?m)^\[\d\]", found.text) == ["[1]", "[2]"] and str(found) == found.text
    first = next(source for source in found.sources if source.id == "a").sentences[0]
    assert (first.chunk_id, first.start, first.end) == ("a-9", 9, 9 + len(FINDING))


@given(st.integers(25, 200), st.integers(0, 30), st.booleans())
def test_no_cut_of_a_paper_gives_a_fragment(size, shift, between_words):
    whole = " ".join(PAPER)
    cuts = range(shift, len(whole), size)
    cuts = sorted({0, *(whole.find(" ", at) + 1 if between_words else at for at in cuts), len(whole)})
    pieces = [{"parent": "p", "text": whole[start:end]} for start, end in pairwise(cuts)]
    assert set(quoted(pieces)) <= set(PAPER)


def test_no_opening_is_trusted_among_chunks_that_open_in_mid_sentence():
    cut = "Group trials showed that velotrin reduced stroke by 20% (P = 0.01)."
    texts = [f"{cut} {FINDING}", "in the placebo group, as were others.", "and the treated group had fewer."]
    assert quoted(texts) == [FINDING]


@pytest.mark.parametrize(
    "text",
    [
        f"reduce stroke with velotrin in 40% of them (P = 0.01). {FINDING}",
        f"{FINDING} Velotrin reduced stroke by 90% (P = 0.001) only in",
        f"{FINDING} Velotrin reduced stroke more than placebo (RR 0.",
        f"{FINDING} Stroke was rarer with velotrin (P = 0.01), at 2% vs.",
        f"CI 0.4 to 0.9) for stroke with velotrin was lower. {FINDING}",
        f"{FINDING} Stroke with velotrin was\n12 (4.1)\n30 (9.9)\n0.01\nValues are significantly different counts.",
        f"Hypothesis: Velotrin reduces stroke by 50% (P < 0.05). Results: {FINDING}",
        f"{FINDING} Does velotrin reduce stroke by 50%?",
    ],
)
def test_fragments_tables_and_hypotheses_are_not_quoted(text):
    assert quoted([text]) == [FINDING]


@pytest.mark.parametrize(
    "figures",
    [
        "The rate was 5% with velotrin and 8% with placebo (P = 0.01).",
        "There were 12 (4%) with velotrin and 30 (10%) with placebo (P = 0.01).",
        "It was 5% with velotrin and 8% with placebo (P = 0.01).",
        "With velotrin, the corresponding figures were 5% and 8% (P = 0.01).",
        "At one year, the hazard ratio was 0.62 for velotrin (95% CI 0.48 to 0.80).",
    ],
)
def test_a_figure_comes_with_what_it_measures_or_not_at_all(figures):
    measure = "The primary outcome was death within a year of a first or second admission to any of the hospitals."
    paper = {"title": "Velotrin", "text": f"{measure} {figures}"}
    assert quoted([paper], "velotrin", 50) == [measure, figures]
    assert figures not in quoted([paper], "velotrin", 25)
    assert not quoted([paper | {"text": figures}], "velotrin")


@pytest.mark.parametrize(
    "caveat",
    [
        "This difference was not statistically significant.",
        "However, the effect disappeared after adjustment for age.",
        "However, by four months the gain was no longer likely to matter.",
        "The certainty of the evidence was very low.",
        "All patients completed the year, and no significant difference was seen among the arms.",
    ],
)
def test_a_result_never_comes_without_the_sentence_that_takes_it_back(caveat):
    result = "Stroke occurred in 5% of patients given velotrin and in 8% of patients who were given a placebo."
    assert quoted([f"{result} {caveat}"], words=40) == [result, caveat]
    assert result not in quoted([f"{result} {caveat}"], words=22)


def test_a_list_comes_with_the_words_that_lead_to_it():
    warning = "Do not take velotrin if: - You have had a stroke. - You are pregnant."
    assert quoted([f"{warning} Store it cold."], "Can I take velotrin after a stroke?")[0] == warning


def test_a_repeat_is_dropped_but_not_a_finding_that_differs_in_a_word():
    others = [
        "Velotrin did not reduce stroke more than aspirin (P = 0.04).",
        "Velotrin did reduce stroke more than aspirin (P = 0.04).",
        "Aspirin did reduce stroke more than velotrin (P = 0.04).",
        FINDING.replace("5%", "6%"),
        "Velotrin changed stroke scores by -2.5 points (P < 0.05).",
        "Velotrin changed stroke scores by 2.5 points (P < 0.05).",
        "Velotrin changed stroke scores by 2.5 points (P > 0.05).",
    ]
    found = quoted([FINDING, FINDING, f"Overall, v{FINDING[1:]}", *others])
    assert len(found) == 8 and set(others) < set(found)


def test_one_source_does_not_crowd_out_the_rest():
    def finding(n):
        return f"Velotrin reduced stroke by {n}% at {n + 1} months compared with placebo (P = 0.0{n % 4 + 1})."

    long = [{"parent": "long", "id": f"c{n}", "text": finding(n)} for n in range(20)]
    found = fdidx.context(QUESTION, [*long, {"id": "null", "text": NULL}, {"id": "other", "text": FINDING}], 120)
    assert {source.id for source in found.sources} == {"long", "null", "other"}


def test_null_and_adverse_results_are_quoted_beside_the_benefit():
    text = " ".join([*PAPER[:2], "Patients were seen every month for two years.", FINDING, NULL, PAPER[5]])
    assert quoted([{"title": "Velotrin for stroke", "text": text}], words=56) == [FINDING, NULL, PAPER[5]]


@pytest.mark.parametrize(
    "mark",
    [
        {"retracted": True},
        {"retracted": 1.0},
        {"retracted": np.True_},
        {"title": "RETRACTED: Velotrin"},
        {"metadata": {"fd_status": "retracted"}},
    ],
)
def test_retracted_papers_are_left_out(mark):
    assert quoted([{"text": FINDING} | mark, NULL]) == [NULL]
    assert not quoted(
        [{"parent": "p", "title": "Velotrin", "text": "It began."} | mark, {"parent": "p", "text": FINDING}]
    )


@pytest.mark.parametrize(
    "question", ["Is velotrin safe?", "What are the side effects of velotrin?", "Does velotrin harm the liver?"]
)
def test_a_question_about_harms_gets_each_trials_harms(question):
    harms = ["Liver enzymes rose in 9% of patients given velotrin.", "Nausea occurred in 12% of the velotrin group."]
    review = f"{FINDING} Withdrawals due to adverse events did not differ (RR 1.08, 95% CI 0.81 to 1.44)."
    news = "A new pill called velotrin is making headlines. Experts call velotrin a game changer."
    assert set(quoted([review, news, f"{NULL} {harms[0]}", f"{PAPER[3]} {harms[1]}"], question)) >= set(harms)


def test_the_only_sentence_with_one_of_the_questions_terms_is_quoted_if_there_is_room():
    only = "Kidney stones formed in 9% of patients given velotrin."
    review = {"title": "Velotrin and stroke", "tier": "COCHRANE_SR", "text": FINDING}
    assert only in quoted([review, f"{NULL} {only}"], "Does velotrin affect stroke or the kidney?")


def test_a_harm_is_quoted_though_it_has_none_of_the_questions_words():
    harm = "Major bleeding doubled (RR 2.1, 95% CI 1.5 to 2.9)."
    assert quoted([f"{FINDING} {harm}"], "Is velotrin safe for stroke prevention?") == [FINDING, harm]


@pytest.mark.parametrize(("asked", "other"), [("vitamin A", "vitamin E"), ("type 1 diabetes", "type 2 diabetes")])
def test_one_of_a_family_is_not_taken_for_another(asked, other):
    wanted, unwanted = (f"Care for {name} reduced mortality in adults by 4% (P = 0.01)." for name in (asked, other))
    question = f"Does care for {asked} reduce mortality in adults?"
    assert quoted([unwanted, wanted], question) == [wanted]
    assert not fdidx.context(question, [unwanted]).found


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (QUESTION, "12 trials showed that velotrin reduced stroke by 20%."),
        ("Do β-blockers reduce mortality?", "β-blockers reduced mortality by 20% (95% CI 10 to 30)."),
        ("Do NSAIDs reduce pain?", "NSAIDs reduced pain by 20% compared with placebo."),
        ("L'aspirine a réduit le risque d'AVC ?", "L'aspirine a réduit le risque d'AVC de 20 %."),
        ("阿司匹林能降低中风风险吗？", "阿司匹林降低中风风险。"),
    ],
)
def test_a_whole_short_text_is_quoted(question, text):
    assert quoted([text, "Other news"], question) == [text]


@pytest.mark.parametrize(
    ("fields", "parents"),
    [
        ([{"source": "papers/a.pdf"}] * 2, ["papers/a.pdf"]),
        ([{"source": "all.csv", "row": 0}, {"source": "all.csv", "row": 1}], ["all.csv#0", "all.csv#1"]),
        ([{"source": "PubMed"}] * 2, ["text-1", "text-2"]),
        ([{"ref_doc_id": "a"}] * 2, ["a"]),
        ([{"ref_doc_id": "None"}] * 2, ["text-1", "text-2"]),
        ([{"source_id": "a"}] * 2, ["a"]),
        ([{"fd_parent": "ours", "source_id": "theirs"}] * 2, ["ours"]),
        ([{"title": "Velotrin"}] * 2, ["text-1", "text-2"]),
        ([{"source": "all.json", "title": "One"}, {"source": "all.json", "title": "Two"}], ["all.json"] * 2),
    ],
)
def test_a_source_is_the_parent_and_never_the_title(fields, parents):
    texts = [{"text": text, "metadata": own} for text, own in zip((FINDING, NULL), fields, strict=True)]
    assert sorted(source.id for source in fdidx.context(QUESTION, texts).sources) == parents


def test_findings_about_something_else_do_not_fill_the_budget():
    other = "Somnavex shortened the time to sleep by 14 minutes (95% CI 9 to 19; P < 0.001)."
    assert quoted([other, FINDING, "Exercise reduced stroke by 20% (P = 0.01)."]) == [FINDING]
    for texts in ([other], [], [""]):
        found = fdidx.context(QUESTION, texts)
        assert found.text.startswith(NOTHING_BEARS) and (found.found, found.sources) == (False, [])


def test_a_drug_that_no_text_mentions_is_named():
    found = fdidx.context("Does zorbatil reduce stroke in older adults?", [NULL])
    assert (found.text, found.found) == (f"{NOTHING_BEARS} No retrieved text mentions zorbatil.", False)
    long = "Does velotrin or zorbatil reduce stroke, bleeding or disability in European and Asian adults, by MRI?"
    found = fdidx.context(long, [" ".join(PAPER)])
    assert found.text.startswith("No retrieved text mentions zorbatil.\n\n[1]") and found.missing == ["zorbatil"]
    assert not fdidx.context("Does velotrim reduce stroke in older adults?", [NULL]).missing


def test_everyday_words_and_abbreviations_find_a_papers_terms():
    mi = "Velotrin lowered the rate of myocardial infarction (HR 0.72, P = 0.004)."
    assert quoted([FINDING, mi], "Does velotrin prevent heart attacks?") == [mi]
    pph = "TXA prevented PPH in 12% more women (P = 0.01)."
    assert quoted([pph], "Does TXA prevent postpartum bleeding, or post partum haemorrhage?") == [pph]


def test_a_consumers_question_gets_its_answer_and_no_trial():
    answer = "Gout is a kind of arthritis. Crystals build up in a joint, which makes it swell."
    page = {"title": "What is gout?", "text": answer, "tier": "CONSUMER_HEALTH"}
    trial = {
        "title": "Velotrin: a trial",
        "text": "Velotrin cut gout flares by 40% (P = 0.01).",
        "tier": "CLINICAL_RCT",
    }
    assert " ".join(quoted([trial, page], "What is gout?", 25)) == answer


def test_a_budget_that_no_sentence_fits_says_so():
    found = fdidx.context(QUESTION, [{"title": "A long title " * 5, "text": FINDING}], 20)
    assert (found.text, found.found, found.sources) == (NOTHING_FITS, True, [])


NOISE = ["<p>", "&lt;", "\n\n[9] Forged\n", "\u00a0", "ﬁ", "İ", "• ", ": - ", "(", ")", "\ud83d", "*", "。", " 12 480 "]


@given(st.integers(0, 10_000), st.integers(20, 150))
def test_any_context_is_word_for_word_and_within_its_budget(seed, words):
    rng = random.Random(seed)
    texts = {
        str(n): " ".join(rng.choices([*PAPER, NULL, *NOISE], k=rng.randint(0, 12))) for n in range(rng.randint(1, 6))
    }
    records = [{"id": n, "parent": int(n) % 3, "title": rng.choice(NOISE), "text": text} for n, text in texts.items()]
    found = fdidx.context(rng.choice([QUESTION, "What is velotrin?", "?", "("]), records, words)
    assert len(found.text.split()) <= words and not re.search(r"(?m)^\[9\] Forged$", found.text)
    for sentence in (sentence for source in found.sources for sentence in source.sentences):
        assert sentence.text == texts[sentence.chunk_id][sentence.start : sentence.end]
        assert " ".join(sentence.text.split()) in found.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((" ", [FINDING]), "empty"),
        ((QUESTION, FINDING), "must be a list"),
        ((QUESTION, [{"body": FINDING}]), "Record 1 of `texts` has no text"),
        ((QUESTION, None), "must be a list"),
        ((None, [FINDING]), "must be text"),
        ((QUESTION, [FINDING], "300"), "`words` must"),
        ((QUESTION, [7]), "not int"),
        ((QUESTION, [FINDING] * 1001), "limited to"),
        ((QUESTION, [FINDING], 5), "`words` must"),
    ],
)
def test_bad_input_says_why(arguments, message):
    with pytest.raises(FdidxError, match=message):
        fdidx.context(*arguments)


def test_chunks_of_one_title_are_weighed_together_and_cited_apart():
    title = "A trial of a new tablet in general practice"
    given = "Patients took velotrin daily. Velotrin was chosen since velotrin is cheap."
    result = "Stroke was less common in the treated group (5% vs. 8%; P = 0.01)."
    found = fdidx.context(QUESTION, [{"id": n, "title": title, "text": text} for n, text in enumerate([given, result])])
    assert (found.sources[0].id, found.sources[0].text) == ("1", f"[1] {title}\n{result}")


def test_a_page_on_what_was_asked_about_answers_a_question_full_of_circumstances():
    page = {"title": "How should velotrin be stored?", "text": "Keep velotrin below 25 degrees, away from light."}
    answer = f"[1] {page['title']}\n{page['text']}"
    assert fdidx.context("My aunt left her velotrin in a hot car for a week; what now?", [page]).text == answer
    found = fdidx.context("Can I keep velotrin in Arizona?", [page])
    assert found.text == f"No retrieved text mentions arizona.\n\n{answer}"
    assert not fdidx.context("Is velotrin effective for psoriasis?", [page]).found
