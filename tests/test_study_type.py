import json
from pathlib import Path

import pytest

from fdidx.density.study_type import infer_tier
from tests.corpus import SAMPLE

ALLOCATED = "We randomly assigned 240 adults to velotrin or placebo. Pain fell by 31% (P = 0.03)."
SEARCHED = "We searched MEDLINE and the Cochrane Library. Twelve trials were included, and pooled by meta-analysis."
COCHRANE = (
    "Search methods: We searched CENTRAL and the Cochrane Pain Group's Specialised Register. Selection criteria: "
    "Randomised trials. Data collection and analysis: Two review authors extracted data. Main results: Pain fell."
)


@pytest.mark.parametrize(
    ("title", "text", "tier"),
    [
        ("Velotrin for pain", ALLOCATED, "CLINICAL_RCT"),
        ("", "<p>Patients were <i>randomized</i> to velotrin or placebo.</p>", "CLINICAL_RCT"),
        ("Velotrin for pain: a randomised controlled trial", "Pain fell by 31%.", "CLINICAL_RCT"),
        ("Velotrin for pain", SEARCHED, "SYSTEMATIC_REVIEW"),
        ("Velotrin: a systematic review and meta-analysis of randomised trials", "Pain fell.", "SYSTEMATIC_REVIEW"),
        ("Velotrin for pain", COCHRANE, "COCHRANE_SR"),
        ("Velotrin for pain: study protocol for a randomised controlled trial", ALLOCATED, None),
        ("Velotrin for pain: a randomised trial", "Adults will be randomly assigned to velotrin or placebo.", None),
        ("Velotrin for pain", "This is a protocol for a Cochrane Review. " + COCHRANE, None),
        ("Velotrin for pain", "Forty rats were randomly assigned to velotrin or placebo.", None),
        ("Velotrin in dogs: a randomised trial", "Pain fell by 31%.", None),
        ("Velotrin eases pain, trial finds", f'{ALLOCATED} "It is a breakthrough," said Dr Lee.', None),
        ("New hope for pain", "In a randomized trial, the researchers gave velotrin or placebo to 240 adults.", None),
        ("Velotrin and pain", "We followed 240 adults. A randomised controlled trial is needed.", None),
        ("Velotrin and pain", "We surveyed a random sample of 240 adults.", None),
        ("Smoking and pain: a Mendelian randomization study", "Smoking was associated with pain.", None),
        ("Exercise: a randomised trial", "Adults will receive exercise. They will be seen twice.", None),
        ("Design of a randomized controlled trial of yoga", "Back pain is common.", None),
        ("Monensin in dairy cattle: a randomized controlled trial", "Yield rose.", None),
        ("Velotrin for pain", "Forty rats were randomly divided into groups. This may help patients.", None),
        ("Comment on: Velotrin for pain: a randomised controlled trial", "Pain fell by 31%.", None),
        ("Pill halves migraine days in randomized trial", f"LONDON (Reuters) - {ALLOCATED}", None),
        ("A sedation protocol for the intensive care unit: a randomised trial", ALLOCATED, "CLINICAL_RCT"),
        ("Quitting", f"{ALLOCATED} They were told to set a date. More trials will be conducted.", "CLINICAL_RCT"),
        ("Allergy to cats", "Adults were ran-\ndomly assigned to two arms. Patients improved.", "CLINICAL_RCT"),
        ("Velotrin for pain", f"{SEARCHED} All were published online before 2020.", "SYSTEMATIC_REVIEW"),
        ("", "", None),
    ],
)
def test_the_tier_that_a_text_shows(title, text, tier):
    assert infer_tier(title, text) == tier


def test_no_lay_text_in_the_sample_passes_for_a_study():
    records = [json.loads(line) for line in Path(SAMPLE).read_text().splitlines()]
    lay = [record for record in records if record["source"] in ("NEWS", "CONSUMER_HEALTH")]
    assert lay and not any(infer_tier(record["title"], record["text"]) for record in lay)
