"""What each host is asked to show. As a script, this is the Streamlit app."""

import polars_roc  # noqa: F401
from tests.charts.examples import ODD_COLUMN, build, odd_names

KINDS = "curve", "facet", "det", "scores", "explorer", "auc", "metric", "calibration", "confusion"


def charts():
    return [build(kind, odd_names(), "s", ODD_COLUMN) for kind in KINDS]


if __name__ == "__main__":
    import streamlit

    for chart in charts():
        streamlit.altair_chart(chart)
