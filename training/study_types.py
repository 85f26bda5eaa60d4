"""Fit the weights of the study cues to StudyTypeTeller's labels (Ineichen group), and print cross-validated F1."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.common import arguments, rows, table
from fdidx.density.study_type import cues, is_ruled_out, tier_by, wordings
from fdidx.records import CLINICAL_RCT, COCHRANE_SR, SYSTEMATIC_REVIEW
from training.saving import save

TIERS = (CLINICAL_RCT, SYSTEMATIC_REVIEW)
OTHER = "other"


def tier_of(label):
    if label.startswith("Human-RCT"):
        return CLINICAL_RCT
    return SYSTEMATIC_REVIEW if label == "Human-systematic-review" else OTHER


def fit(papers, tiers):
    """Each tier's log odds against `OTHER`, among the papers that the rules leave to the model."""
    left = [at for at, paper in enumerate(papers) if not is_ruled_out(*paper)]
    encoder = MultiLabelBinarizer()
    features = encoder.fit_transform([cues(*papers[at]) for at in left])
    model = LogisticRegression(C=2, class_weight={OTHER: 1} | dict.fromkeys(TIERS, 2), tol=1e-8, max_iter=5000)
    model.fit(features, tiers[left])
    by_tier = dict(zip(model.classes_, np.column_stack([model.intercept_, model.coef_]), strict=True))
    names = ["", *encoder.classes_]
    return {tier: dict(zip(names, (by_tier[tier] - by_tier[OTHER]).round(2).tolist(), strict=True)) for tier in TIERS}


def cross_validated(papers, tiers):
    """Each paper's tier, by weights that were fitted without it."""
    found = np.full(len(tiers), OTHER, dtype=object)
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(papers, tiers):
        model = fit([papers[at] for at in train], tiers[train])
        found[test] = [tier_by(*papers[at], model) or OTHER for at in test]
    return np.where(found == COCHRANE_SR, SYSTEMATIC_REVIEW, found)


def labelled(data):
    records = list(rows(data / "labels/study-types.jsonl.gz"))
    papers = [wordings(record["title"], record["text"]) for record in records]
    return papers, np.array([tier_of(record["label"]) for record in records], dtype=object)


def main():
    papers, tiers = labelled(arguments(__doc__).data)
    save("study_types", fit(papers, tiers))
    figures = np.transpose(precision_recall_fscore_support(tiers, cross_validated(papers, tiers), labels=TIERS))
    lines = [
        [tier, *(f"{value:.3f}" for value in row[:3]), int(row[3])] for tier, row in zip(TIERS, figures, strict=True)
    ]
    table("Ten-fold cross-validation", ["", "Precision", "Recall", "F1", "Papers"], lines)


if __name__ == "__main__":
    main()
