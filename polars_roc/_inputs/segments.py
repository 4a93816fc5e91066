"""Number the distinct keys of a batch in their sorted order, nulls last."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_roc._inputs.examples import Examples
from polars_roc._util.arrays import Array, constant, take
from polars_roc._util.scratch import counting
from polars_roc._util.series import map_pieces, portable
from polars_roc._util.threads import PIECE, parallel, spans

_MAX_SLOT_BITS = 22  # The hash table has at most 2**22 slots.
_FEW_ROWS = 20_000  # Up to here one `rank` query beats the set-up of hashing.
_STRIDE = 32  # Rows this far apart mark most slots of a small table.
_NUMPY_INTEGERS = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}


def encode(keys: Sequence[pl.Series]) -> tuple[Array, list[pl.Series]]:
    """Return each row's code, and the key that each code stands for."""
    codes, distinct = _encode_column(keys[0])
    columns = [distinct]
    for column in keys[1:]:
        inner, distinct = _encode_column(column)
        width = max(1, len(distinct))
        codes, pairs = _encode_column(_paired(codes, len(columns[0]), inner, width))
        cells = pairs.to_numpy()
        columns = [column.gather(cells // width) for column in columns]
        columns.append(distinct.gather(cells % width))
    return codes, columns


def _paired(outer: Array, height: int, inner: Array, width: int) -> pl.Series:
    """Return each row's cell in a table of outer by inner codes."""
    cells = np.empty(len(outer), code_dtype(max(height, 1) * width))

    def fill(rows: slice) -> None:
        np.multiply(outer[rows], width, out=cells[rows], dtype=cells.dtype, casting="unsafe")
        np.add(cells[rows], inner[rows], out=cells[rows], casting="unsafe")

    parallel(fill, spans(len(cells), 4 * PIECE))
    return pl.Series(cells)


def run_codes(sizes: Array) -> Array:
    """Return each row's code, where the rows come segment by segment in these numbers."""
    if len(sizes) == 1:
        return constant(0, sizes[0])
    codes = np.arange(len(sizes), dtype=code_dtype(len(sizes)))
    if sizes.mean() < 2000:
        return codes.repeat(sizes)
    return np.concatenate([constant(*run, codes.dtype) for run in enumerate(sizes.tolist())])


def code_dtype(n_codes: int) -> np.dtype[np.unsignedinteger]:
    return np.min_scalar_type(n_codes)


def _encode_column(keys: pl.Series) -> tuple[Array, pl.Series]:
    if keys.null_count() == len(keys):
        return constant(0, len(keys)), portable(keys.slice(0, 1))

    sorts_as_integer = keys.dtype.is_integer() or keys.dtype in (pl.Boolean, pl.Date, pl.Enum)
    by_value = None
    if sorts_as_integer or keys.dtype == pl.Categorical:
        by_value = _by_value(keys if keys.dtype.is_integer() else keys.to_physical())
    if by_value is None and len(keys) <= _FEW_ROWS:
        return _by_rank(portable(keys))
    if by_value is None and (examples := Examples.of(keys)):
        codes, distinct = _encode_column(keys.gather(examples.rows))
        return examples.spread(codes.astype(code_dtype(len(distinct)))), distinct
    codes, distinct = (
        (by_value[0], _copy_keys(keys, by_value[1])) if by_value else _by_hash(portable(keys))
    )
    distinct = portable(distinct)
    if by_value and sorts_as_integer:
        return codes, distinct

    # Polars sorts three times faster with a second column, and without `nulls_last`.
    numbered = distinct.to_frame("key").with_row_index()
    order = numbered.select(pl.arg_sort_by("key", "index")).to_series().to_numpy()
    order = np.roll(order, -distinct.null_count())
    renumbered = np.empty(len(order), code_dtype(len(order)))
    renumbered[order] = np.arange(len(order))
    return _look_up(renumbered, codes), distinct.gather(order)


def _copy_keys(keys: pl.Series, rows: Array) -> pl.Series:
    """Return a copy of the keys at `rows`. Gathered text would keep all rows' text alive."""
    if keys.dtype.base_type() in _NUMPY_INTEGERS and keys.n_chunks() == 1 and not keys.has_nulls():
        return pl.Series(keys.name, keys.to_numpy()[rows])  # Spares a query.
    gathered = keys.gather(rows)
    return (gathered + "" if keys.dtype == pl.String else gathered).rechunk()


def _by_rank(keys: pl.Series) -> tuple[Array, pl.Series]:
    """Return codes and distinct keys from one query, which is quickest for a small batch."""
    key = pl.first()
    rank = key.rank("dense")
    ranks = keys.to_frame().select(rank.fill_null(rank.max() + 1) - 1).to_series().to_numpy()
    examples = np.empty(ranks.max() + 1, np.uint32)
    examples[ranks] = np.arange(len(ranks), dtype=np.uint32)
    return ranks, _copy_keys(keys, examples)


def _by_value(keys: pl.Series) -> tuple[Array, Array] | None:
    """Return codes and an example row of each; None unless the integers lie close together."""
    if keys.dtype in (pl.Int128, pl.UInt128):
        return None
    ends = map_pieces(lambda piece, _: _ends(piece), keys, 2 * PIECE)
    values = [end for pair in ends for end in pair]
    low, high = min(values), max(values)
    size = high - low + 1 + keys.has_nulls()
    if size > max(2 * len(keys), 1 << 10):
        return None
    dtype = code_dtype(size)
    slots, table = np.empty(len(keys), dtype), _SlotTable(size, len(keys))

    def fill(piece: pl.Series, rows: slice) -> None:
        values = (piece.fill_null(strategy="zero") if piece.has_nulls() else piece).to_numpy()
        np.copyto(slots[rows], values, casting="unsafe")
        slots[rows] -= low % (1 << 8 * dtype.itemsize)
        if piece.has_nulls():
            slots[rows][piece.is_null().to_numpy()] = size - 1
        table.mark(slots[rows], rows)

    map_pieces(fill, keys, 2 * PIECE)
    codes, examples = table.number()
    return (slots if len(examples) == size else _look_up(codes, slots)), examples


def _ends(keys: pl.Series) -> list[int]:
    values = (keys.drop_nulls() if keys.has_nulls() else keys).to_numpy()
    return [int(values.min()), int(values.max())] if len(values) else []


def _by_hash(keys: pl.Series, seed: int = 0) -> tuple[Array, pl.Series]:
    """Return codes, in no particular order, and the key of each, for keys of any dtype.

    One key wins each slot of a hash table. Every row is compared with the winner of its slot,
    so collisions change nothing: the rows that differ go round again.
    """
    bits = min(_MAX_SLOT_BITS, len(keys).bit_length() + 1)
    slots, table = np.empty(len(keys), np.uint32), _SlotTable(1 << bits, len(keys))

    def fill(piece: pl.Series, rows: slice) -> None:
        hashes = piece.hash(seed).to_numpy()
        slots[rows] = slot = (hashes >> 64 - bits).view(np.int64)
        table.mark(slot, rows)

    map_pieces(fill, keys)
    codes, examples = table.number(by_row=True)  # Text is copied three times faster in order.
    winners = _copy_keys(keys, examples)

    def losers(piece: pl.Series, rows: slice) -> Array:
        slots[rows] = take(codes, slots[rows])
        differs = piece.ne_missing(winners.gather(slots[rows]))
        return differs.arg_true().to_numpy() + rows.start

    lost = np.concatenate(map_pieces(losers, keys))
    if len(lost):
        more_codes, more_winners = _by_hash(keys.gather(lost), seed + 1)
        slots[lost] = more_codes + len(winners)
        winners = pl.concat([winners, more_winners], rechunk=True)
    return slots, winners


class _SlotTable:
    """Remembers one row for each slot in use."""

    def __init__(self, size: int, n_rows: int) -> None:
        self._rows = np.zeros(size, np.min_scalar_type(n_rows + 1))
        self._is_small = size < n_rows // 16

    def mark(self, slots: Array, rows: slice) -> None:
        first = rows.start + 1
        if not self._is_small:
            numbers = counting(len(slots), self._rows.dtype) + first
            self._rows[slots.astype(np.intp, copy=False)] = numbers
        elif len(self._rows) > len(slots) or not self._rows.all():
            # Threads that keep writing to the same slots slow each other down, so most only read.
            self._rows[slots[::_STRIDE]] = counting(len(slots))[::_STRIDE] + first
            unmarked = (take(self._rows, slots) == 0).nonzero()[0]
            self._rows[slots[unmarked]] = unmarked + first

    def number(self, *, by_row: bool = False) -> tuple[Array, Array]:
        """Return each slot's code and each code's row. Codes follow the slots, or the rows."""
        used = (self._rows > 0).nonzero()[0]
        if by_row:
            used = np.sort(self._rows[used].astype(np.int64) << 32 | used) & 0xFFFFFFFF
        codes = np.empty(len(self._rows), code_dtype(len(used)))
        codes[used] = np.arange(len(used))
        return codes, self._rows[used].astype(np.uint32) - 1


def _look_up(table: Array, index: Array) -> Array:
    """Return `table[index]`, computed in threads."""
    values = np.empty(len(index), table.dtype)
    parallel(lambda rows: table.take(index[rows], mode="wrap", out=values[rows]), spans(len(index)))
    return values
