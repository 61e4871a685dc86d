"""The table of points that follows a PLY or PCD header, as text or as bytes."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import numpy as np

MAX_HEADER_LINES, MAX_HEADER_LINE = 10_000, 100_000


def header_lines(file: BinaryIO) -> Iterator[list[str]]:
    """The words of each line that is not blank. The file is left just after the last one that was taken."""
    for _ in range(MAX_HEADER_LINES):
        if not (line := file.readline(MAX_HEADER_LINE)):
            break
        if words := line.decode("utf-8-sig", "replace").split():
            yield words
    raise ValueError("it is cut short or damaged: its header does not end")


def check_holds(file: BinaryIO, size: int) -> None:
    if size > (left := os.fstat(file.fileno()).st_size - file.tell()):
        raise ValueError(f"it is cut short or damaged: its header needs {size:,} bytes, and {left:,} follow")


def binary_table(file: BinaryIO, layout: np.dtype, count: int) -> np.ndarray:
    check_holds(file, count * layout.itemsize)
    return np.fromfile(file, layout, count)


def text_rows(file: BinaryIO, count: int) -> Iterator[bytes]:
    """The next `count` lines that are not blank."""
    taken = 0
    for row in islice(filter(bytes.strip, file), count):
        taken += 1
        yield row
    if taken < count:
        raise ValueError(f"it is cut short or damaged: {taken:,} of {count:,} rows")


def text_table(file: BinaryIO, names: list[str], count: int, more_columns: bool = False) -> np.ndarray:
    """Read as float64 whatever the header says, since text may hold more digits than its type does."""
    columns = np.empty((0, len(names)))
    if count:
        columns = np.loadtxt(
            text_rows(file, count), ndmin=2, comments=None, usecols=range(len(names)) if more_columns else None
        )
    if columns.shape[1] != len(names):
        raise ValueError(f"its rows have {columns.shape[1]} values, and its header names {len(names)}")
    values = [_packed(v) if name in ("rgb", "rgba") else v for name, v in zip(names, columns.T, strict=True)]
    return np.rec.fromarrays(values, names=names)  # type: ignore[call-overload]


def check_ended(file: BinaryIO) -> None:
    if any(line.partition(b"#")[0].strip(b" \t\r\n\0") for line in file):
        raise ValueError("it has more rows than its header says")


def _packed(colors: np.ndarray) -> np.ndarray:
    """PCL prints a packed colour as a whole number, and others as the float with those bits."""
    known = np.nan_to_num(colors, posinf=0, neginf=0)  # a row with no reading may have no colour either
    if ((known >= -(2**31)) & (known < 2**32) & (known == np.round(known))).all():
        return known.astype(np.int64).astype(np.uint32)
    with np.errstate(all="ignore"):
        return colors.astype(np.float32)
