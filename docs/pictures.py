"""Redraw the pictures in docs/images. Needs Chromium and the `test` extra."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import altair as alt
import numpy as np
import polars as pl
import vl_convert
from playwright.sync_api import sync_playwright

import polars_roc  # noqa: F401

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import fraud_data

IMAGES = Path(__file__).parent / "images"


def basics():
    rng = np.random.default_rng(0)
    ill = rng.random(20_000) < 0.15
    noise = rng.normal(size=len(ill))
    shifts = {"perfect": 10, "ordinary": 1.5, "random": 0, "inverted": -1.5}
    frame = pl.DataFrame(
        {"ill": ill, **{name: noise + shift * ill for name, shift in shifts.items()}}
    )
    kinds = frame.roc.curve("ill", list(shifts))
    hard = frame.select(
        "ill", scores="ordinary", predictions=(pl.col("ordinary") >= 1.5).cast(float)
    )
    screening = pl.DataFrame({"ill": [1, 1, 0, 0], "flag": [1, 0, 1, 0], "n": [10, 5, 40, 45]})
    distributions = [
        kinds.filter(model=name).roc.plot.scores(title=name).properties(width=260, height=130)
        for name in shifts
    ]
    return {
        "screening": screening.roc.confusion(
            "ill", "flag", threshold=1, count="n"
        ).roc.plot.confusion(),
        "kinds": kinds.roc.plot.curve(title="Four classifiers"),
        "kinds-scores": alt.concat(*distributions, columns=2),
        "hard": hard.roc.curve("ill", ["scores", "predictions"]).roc.plot.curve(
            title="The same model, twice"
        ),
    }


def gallery(payments):
    roc, models = payments.roc, ["champion", "challenger"]
    curves = roc.curve("fraud", "challenger", by="country", overall=True)
    chosen = roc.threshold("fraud", "challenger", max_fpr=0.005)
    applied = roc.confusion("fraud", "challenger", by="country", threshold=chosen)
    week = pl.col("day").dt.truncate("1w").alias("week")
    return {
        "curve": curves.roc.plot.curve(),
        "log": curves.roc.plot.curve(log_fpr=True, points=applied),
        "facet": roc.curve("fraud", models, by="country", overall=True).roc.plot.curve(
            facet="country"
        ),
        "pr": curves.roc.plot.pr(),
        "det": curves.roc.plot.det(),
        "gains": curves.roc.plot.gains(),
        "scores": roc.curve("fraud", pl.col("challenger").log()).roc.plot.scores(),
        "explorer": curves.roc.plot.explorer(start=0.1),
        "auc": roc.summary("fraud", models, by="country", overall=True).roc.plot.auc(),
        "trend": roc.summary("fraud", models, by=week).roc.plot.auc(x="week"),
        "diff": roc.compare(
            "fraud", "challenger", baseline="champion", by="country"
        ).roc.plot.diff(),
        "confusion": chosen.roc.plot.confusion(),
    }


def photograph(page_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 1240})
        page.goto(page_path.as_uri())
        page.wait_for_selector("#explorer-chart svg text")
        page.screenshot(path=IMAGES / "report.png")


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        payments = pl.read_parquet(fraud_data.write(Path(folder, "payments")))
        for name, chart in (basics() | gallery(payments)).items():
            (IMAGES / f"{name}.png").write_bytes(
                vl_convert.vegalite_to_png(chart.to_dict(), scale=1.25)
            )
        report = payments.roc.report(
            "fraud", ["champion", "challenger"], by="country", max_fpr=0.005, title="Fraud models"
        )
        report.save(Path(folder, "report.html"))
        photograph(Path(folder, "report.html"))
