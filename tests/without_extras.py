"""What must work after a plain install. .ci/run runs this script where no extra is installed.

The test tools bring packages of their own, which would hide a dependency that is not declared.
"""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import polars_roc  # noqa: F401

if __name__ == "__main__":
    rows = pl.LazyFrame(
        {"g": list("aaaabbbb"), "y": [0, 0, 1, 1] * 2, "s": [1, 3, 2, 4, 1, 2, 3, 4]}
    )
    aucs = rows.roc.auc("y", "s", by="g")

    is_a = pl.col("g").map_elements(lambda key: key.casefold() == "a", return_dtype=pl.Boolean)
    assert aucs.filter(is_a).collect()["g", "auc"].rows() == [("a", 0.75)]

    assert pickle.loads(pickle.dumps(aucs)).collect()["auc"].to_list() == [0.75, 1.0]

    with TemporaryDirectory() as folder:
        rows.roc.report("y", "s", by="g").save(path := Path(folder, "report.html"))
        assert "AUC" in path.read_text(encoding="utf-8")
