import marimo

app = marimo.App()


@app.cell
def _():
    import marimo

    from tests.hosts.gallery import charts

    marimo.vstack(charts())
