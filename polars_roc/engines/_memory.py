"""Sizes, and how much memory this process may use."""

import re
from functools import cache
from numbers import Real
from pathlib import Path

import psutil

from polars_roc.errors import InputError

_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def parse_size(size: object) -> int:
    """Return bytes, from a number or from text such as "500MB" or "2 GiB"."""
    value = 0.0
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, binary = match.groups()
        value = float(number) * (1024 if binary else 1000) ** " kmgt".index((prefix or " ").lower())
    elif isinstance(size, Real) and not isinstance(size, bool):
        value = float(size)
    if not 1 <= value < float("inf"):
        raise InputError(f'`memory_limit` is {size!r}. Give bytes, or a size such as "500MB".')
    return int(value)


@cache
def usable_memory() -> int:
    """Return the machine's memory, or the container's limit if that is lower."""
    return min([psutil.virtual_memory().total, *cgroup_limits(Path("/"))])


def cgroup_limits(root: Path) -> list[int]:
    """Return the limits on this process's control group and on those above it, v1 or v2."""
    membership, limits = root / "proc/self/cgroup", []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        names = ["memory.limit_in_bytes"] if controllers else ["memory.max", "memory.high"]
        path = Path(group.lstrip("/"))
        for folder in (path, *path.parents):
            files = (root / "sys/fs/cgroup" / controllers / folder / name for name in names)
            texts = (file.read_text().strip() for file in files if file.exists())
            limits += [int(text) for text in texts if text.isdigit()]
    return limits
