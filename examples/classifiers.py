"""Train three classifiers, compare them on held-out data, and pick a threshold.

Needs scikit-learn: pip install ".[examples]"
"""

import argparse
from pathlib import Path

import polars as pl
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polars_roc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", type=Path, default=Path("output"))
output = parser.parse_args().output
output.mkdir(parents=True, exist_ok=True)

features, labels = make_classification(
    9000, n_informative=8, weights=[0.85], flip_y=0.03, random_state=0
)
train, test, train_labels, test_labels = train_test_split(
    features, labels, test_size=2 / 3, random_state=0
)
models = {
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "random forest": RandomForestClassifier(random_state=0),
    "nearest neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier(25)),
}
# Probabilities, not `predict`: hard predictions would leave each curve a single point.
scores = {
    name: model.fit(train, train_labels).predict_proba(test)[:, 1] for name, model in models.items()
}
held_out = pl.DataFrame({"label": test_labels, **scores})

# A threshold looks better on the rows that chose it, so choose on one half and judge on the other.
validation, final = held_out.iter_slices(len(held_out) // 2)
baseline, *challengers = names = list(models)
print(final.roc.summary("label", names).select("model", "auc", "auc_low", "auc_high"))
print(final.roc.compare("label", challengers, baseline=baseline).select("model", "diff", "verdict"))

chosen = validation.roc.threshold("label", names, max_fpr=0.05)
outcome = final.roc.confusion("label", names, threshold=chosen)
print(outcome.select("model", "threshold", "tpr", "fpr", "precision"))

polars_roc.save(
    final.roc.curve("label", names).roc.plot.curve(points=outcome), output / "classifiers.html"
)
print(f"Saved {output / 'classifiers.html'}")
