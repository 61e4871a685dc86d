"""What a PLY file says that it holds."""

from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from atres_ros.readers.cloud_tables import header_lines

BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
C_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
TYPES = C_TYPES | {"double": "f8", "float32": "f4", "float64": "f8"}
TYPES |= {f"{sign}int{8 * size}": f"{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)}


@dataclass
class Element:
    name: str
    count: int
    columns: list[tuple[str, str]] = field(default_factory=list)  # names and numpy types, up to the first list
    list_bytes: int = 0  # the least that a row's lists take
    properties: list[tuple[str, str, str]] = field(default_factory=list)  # all: with a list's length's type, or ""

    @property
    def has_list(self) -> bool:
        return self.list_bytes > 0

    def layout(self, order: str) -> np.dtype:
        return np.dtype([(name, order + kind) for name, kind in self.columns])


def read_ply_header(file: BinaryIO) -> tuple[str, list[Element], list[str]]:
    """The byte order, which is empty for text, the elements, and the textures' files."""
    lines, order, elements, textures = header_lines(file), None, list[Element](), list[str]()
    if (first := next(lines)) != ["ply"]:
        raise ValueError(f"it starts with {' '.join(first)[:24]!r}, not with 'ply'")
    for words in lines:
        match words:
            case ["end_header"]:
                break
            case ["format", name, _] if name in BYTE_ORDERS:
                order = BYTE_ORDERS[name]
            case ["element", name, count] if count.isdecimal():
                elements.append(Element(name, int(count)))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= TYPES.keys():
                elements[-1].properties.append((name, TYPES[kind], TYPES[length]))
                corners = 3 if elements[-1].name == "face" and name.startswith("vertex_ind") else 0
                elements[-1].list_bytes += np.dtype(TYPES[length]).itemsize + corners * np.dtype(TYPES[kind]).itemsize
            case ["property", kind, *parts] if elements and parts and kind in TYPES:
                elements[-1].properties.append((" ".join(parts), TYPES[kind], ""))
                if not elements[-1].has_list:
                    name, columns = " ".join(parts), elements[-1].columns
                    columns.append((f"{name} {len(columns)}" if name in dict(columns) else name, TYPES[kind]))
            case ["comment", key, *parts] if key.lower() == "texturefile" and parts:
                textures.append(" ".join(parts))
            case ["comment" | "obj_info", *_]:
                pass
            case _:
                raise ValueError(f"its header has the line {' '.join(words)[:60]!r}")
    if order is None:
        raise ValueError("its header has no format line")
    return order, elements, textures
