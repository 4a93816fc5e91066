"""Write charts to files."""

import json
import os
import re
import shutil
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import altair as alt
import jinja2
import vl_convert
from markupsafe import Markup

from polars_roc.errors import InputError

_FORMATS = ".html", ".json", ".svg", ".png", ".pdf"


def save_chart(chart: Any, path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {os.fspath(path)!r}. End it in {', '.join(_FORMATS)}.")
    if not hasattr(chart, "to_dict") or not hasattr(chart, "to_json"):
        raise InputError(
            f"Cannot save a {type(chart).__name__}. Pass an Altair chart; a report has `.save`."
        )
    spec = to_spec(chart)
    content: str | bytes
    match suffix:
        case ".html":
            title = spec.get("title") or (spec.get("concat") or [{}])[0].get("title")
            text = title.get("text") if isinstance(title, dict) else title
            content = render(
                "chart.html", spec=spec, title=text if isinstance(text, str) else "Chart"
            )
        case ".json":
            content = json.dumps(spec, allow_nan=False).replace("<", "\\u003c")
        case ".svg":
            content = vl_convert.vegalite_to_svg(spec)
        case ".png":
            content = vl_convert.vegalite_to_png(spec, scale=2)
        case _:
            content = _pdf(spec)
    replace_file(path, content)


def _pdf(spec: dict[str, Any]) -> bytes:
    try:
        return vl_convert.vegalite_to_pdf(spec)
    except ValueError as error:
        symbols = {c for c in vl_convert.vegalite_to_svg(spec) if unicodedata.category(c) == "So"}
        if not symbols:
            raise
        raise InputError(
            f"A PDF cannot hold the font of {' '.join(sorted(symbols))}. Take that out of the "
            "names and titles, or save as .png, .svg or .html."
        ) from error


def to_spec(chart: Any, *, validate: bool = True) -> dict[str, Any]:
    """Return the Vega-Lite spec with all data inside it, whichever data transformer is on."""
    with alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=validate)


def render(template: str, **values: Any) -> str:
    """Return an HTML page that carries its own copy of Vega, so that it works offline."""
    return _templates().get_template(template).render(vega=_vega(), **values)


def replace_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write all of `content` or nothing: a failure leaves an existing file as it was."""
    target = Path(path).resolve()
    # Beside the target, the draft gets the access rights that a new file has there.
    draft = target.with_name(f".polars_roc-{token_hex(8)}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content.encode() if isinstance(content, str) else content)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


@cache
def _templates() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(f"polars_roc.{package}") for package in ("charts", "report")]
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@cache
def _vega() -> Markup:
    return Markup(re.sub("</(?=script)", r"<\\/", vl_convert.javascript_bundle(), flags=re.I))  # type: ignore[call-arg]
