"""Each encoding gives the picture that was encoded."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from readers.recordings import KINDS, header, image

from atres_ros.readers.images import decode_color, decode_depth

ROWS, COLUMNS = np.indices((24, 32))
PICTURE = np.dstack([200 - 3 * COLUMNS, 40 + 4 * ROWS, 30 + ROWS + COLUMNS]).astype(np.uint8)
BT601 = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
Y, U, V = np.moveaxis((PICTURE / 255 @ BT601.T + [16, 128, 128]).round().astype(np.uint8), -1, 0)


def mosaic(pattern):
    channels = np.array(["rgb".index(letter) for letter in pattern])[2 * (ROWS % 2) + COLUMNS % 2]
    return PICTURE[ROWS, COLUMNS, channels]


def planes(*chroma):
    return np.vstack([Y, np.dstack(chroma).reshape(-1, 32)])


ENCODED = {
    "8UC3": PICTURE[..., ::-1],
    "bgra16": np.dstack([PICTURE[..., ::-1], Y]).astype("<u2") * 257,
    "yuv422": np.dstack([np.where(COLUMNS % 2, V, U), Y]),
    "yuv422_yuy2": np.dstack([Y, np.where(COLUMNS % 2, V, U)]),
    "nv12": planes(U[::2, ::2], V[::2, ::2]),
    "nv21": planes(V[::2, ::2], U[::2, ::2]),
    "nv24": planes(U, V),
    "bayer_rggb8": mosaic("rggb"),
    "bayer_gbrg16": mosaic("gbrg").astype("<u2") << 8,
    "bayer_grbg8; png compressed ": mosaic("grbg"),
}


@pytest.mark.parametrize("encoding", ENCODED)
def test_a_cameras_own_encoding(encoding):
    message = image("", 0, np.ascontiguousarray(ENCODED[encoding]), encoding)[2]
    message = replace(message, height=24) if encoding.startswith("nv") else message
    assert np.abs(decode_color(message).astype(int) - PICTURE).max() <= 6


def rvl(depth):
    numbers, values, last = [], depth.ravel().tolist(), 0
    while values:
        holes = next((n for n, value in enumerate(values) if value), len(values))
        run = next((n for n, value in enumerate(values[holes:]) if not value), len(values) - holes)
        numbers += [holes, run]
        for value in values[holes : holes + run]:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
        values = values[holes + run :]
    digits = ""
    for number in numbers:
        *low, high = (int(digit) for digit in f"{number:o}"[::-1])
        digits += "".join(f"{digit + 8:x}" for digit in low) + str(high)
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    data = bytes(12) + struct.pack(f"<II{len(words)}I", *depth.shape[::-1], *words)
    return KINDS["CompressedImage"](header(0, ""), "16UC1; compressedDepth rvl", np.frombuffer(data, np.uint8))


@given(arrays(np.uint16, (5, 7), elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_depth(depth):
    assert np.array_equal(decode_depth(rvl(depth)), depth)


def test_cut_rvl_depth_is_refused():
    message = rvl(PICTURE[..., 0].astype(np.uint16))
    with pytest.raises(ValueError, match="RVL data"):
        decode_depth(replace(message, data=message.data[:60]))
