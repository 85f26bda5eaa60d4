"""The shipped weights are what the data gives."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from fdidx.density import weights
from training import findings, study_types

DATA = Path(__file__).parents[2] / "shared/data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the data may not be redistributed")


def test_the_model_of_findings_is_refitted_from_the_fit_questions_alone(tmp_path):
    (tmp_path / "passages").mkdir()
    for name in ("fit.jsonl", "corpus.jsonl.gz"):
        (tmp_path / "passages" / name).symlink_to(DATA / "passages" / name)
    fitted, shipped = findings.fit(findings.read_sentences(tmp_path)), weights.load("findings")
    assert fitted["bias"] == pytest.approx(shipped["bias"], abs=1)
    assert fitted["weights"] == pytest.approx(shipped["weights"], abs=1)


def test_the_study_types_are_refitted_and_recognised_when_held_out():
    papers, tiers = study_types.labelled(DATA)
    for tier, fitted in study_types.fit(papers, tiers).items():
        assert fitted == pytest.approx(weights.load("study_types")[tier], abs=0.011)
    held_out = f1_score(tiers, study_types.cross_validated(papers, tiers), labels=study_types.TIERS, average=None)
    assert np.all(held_out >= [0.83, 0.90])
