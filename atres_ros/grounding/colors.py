"""How well a colour's name fits an RGB value, allowing for the dull, warm colours of indoor scans."""

import numpy as np
from skimage.color import rgb2lab

from atres_ros.grounding.layout import sigmoid

# Hue and its tolerance in degrees, the least chroma, and the range of lightness, all in CIELAB.
HUES = {
    "red": (28, 22, 15, (10, 62)),
    "orange": (58, 16, 28, (42, 85)),
    "yellow": (88, 17, 23, (48, 100)),
    "green": (140, 42, 7, (10, 95)),
    "teal": (200, 40, 6, (20, 90)),
    "blue": (268, 44, 3, (5, 90)),
    "purple": (328, 19, 7, (8, 75)),
    "pink": (5, 32, 11, (48, 95)),
    "brown": (62, 25, 8, (12, 54)),
    "tan": (78, 22, 9, (48, 88)),
}
GREYS = {"black": (-20, 27), "gray": (27, 68), "white": (62, 120)}
MOST_BROWN_CHROMA = 62  # a more vivid colour of its hue is red or orange
LEAST_FIT = 0.05
NAMES = (*HUES, *GREYS)


def lab(rgb: np.ndarray) -> np.ndarray:
    """(K, 3) CIELAB, of (K, 3) sRGB colours from 0 to 255."""
    return rgb2lab(rgb / 255)


def lightness_chroma_hue(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(K,) each. The hue is in degrees."""
    lightness, a, b = lab(rgb).T
    return lightness, np.hypot(a, b), np.degrees(np.arctan2(b, a))


def color_fit(name: str, rgb: np.ndarray) -> np.ndarray:
    """From 0 to 1, for (K, 3) colours of 0 to 255."""
    return _fit(name, *lightness_chroma_hue(rgb))


def color_fits(rgb: np.ndarray) -> np.ndarray:
    """(K, names): the fit of each of `NAMES`."""
    values = lightness_chroma_hue(rgb)
    return np.column_stack([_fit(name, *values) for name in NAMES])


def _fit(name: str, lightness: np.ndarray, chroma: np.ndarray, hue: np.ndarray) -> np.ndarray:
    def lit(darkest: float, lightest: float) -> np.ndarray:
        return sigmoid((lightness - darkest) / 6) * sigmoid((lightest - lightness) / 6)

    if name in GREYS:
        warm = np.cos(np.radians(hue - 80)) > 0.8  # lamplight
        return lit(*GREYS[name]) * sigmoid((np.where(warm, 17, 11) - chroma) / 4)
    if name in HUES:
        center, tolerance, least, lightness_range = HUES[name]
        # A hue means little where there is hardly any colour.
        off = np.abs((hue - center + 180) % 360 - 180) * chroma / (chroma + 2)
        fit = sigmoid((chroma - least) / (2 + least / 6)) * sigmoid((1.2 - off / tolerance) * 3) * lit(*lightness_range)
        return fit * sigmoid((MOST_BROWN_CHROMA - chroma) / 2) if name == "brown" else fit
    return sigmoid({"dark": (38 - lightness) / 8, "light": (lightness - 52) / 8, "colorful": (chroma - 15) / 6}[name])


def contradicts(name: str, rgb: np.ndarray) -> np.ndarray:
    """Where no light or camera would explain the difference."""
    lightness, chroma, hue = lightness_chroma_hue(rgb)
    if name in HUES:
        center, tolerance, least, _ = HUES[name]
        off = np.abs((hue - center + 180) % 360 - 180)
        vivid_and_unlike = (chroma > 30) & (off > tolerance + 20)
        # Where the camera shows this colour vividly on one thing, it would not show it as gray or muddy on another.
        shown = chroma[off < tolerance].max(initial=0)
        gray = chroma < (6 if shown > 30 else 2.5 if least >= 6 else 1)
        muddy = (shown > 50) & (chroma < shown / 2) & (off > 0.8 * tolerance)
        return vivid_and_unlike | ((chroma > 14) & (off > tolerance + 75)) | gray | muddy
    limits = {"black": lightness > 72, "white": lightness < 15, "gray": np.zeros(len(rgb), bool)}
    return (limits[name] | (chroma > 42)) if name in limits else np.zeros(len(rgb), bool)


def could_be(name: str, colors: list[tuple[int, int, int] | None]) -> np.ndarray:
    """Which of a room's colours a person might call by a name. An object with no colour passes.

    In scans, nine in ten of the things that people call white have a lightness over 35.
    """
    rgb, is_known = np.array([c or (0, 0, 0) for c in colors], float), np.array([c is not None for c in colors])
    lightness, chroma, _ = lightness_chroma_hue(rgb)
    could = color_fit(name, rgb) > (
        LEAST_FIT if name in ("black", "gray", "brown", "dark") else (2 if name in ("blue", "red") else 3) * LEAST_FIT
    )
    if name in ("white", "light"):
        # Shaded white has the tint of the lamps, and gray paint has none.
        could |= (lightness > np.where(chroma > 1, 33, lightness[is_known].max(initial=0) - 25)) & (chroma < 20)
    elif name == "tan":
        could |= (color_fit("brown", rgb) > 0.3) & (lightness > 38)
    elif name == "green":  # its hue is wide, and takes in the tint of white things
        could &= color_fit(name, rgb) > 0.4 * color_fits(rgb).max(1)
    return (could & ~contradicts(name, rgb)) | ~is_known


def is_plain(rgb: tuple[int, int, int]) -> bool:
    """Vivid, or clearly black or white; not the muddy mean that a scan gives of a patterned or shaded thing."""
    lightness, chroma, _ = (values[0] for values in lightness_chroma_hue(np.array([rgb], float)))
    return bool(chroma > 28 or (chroma < 5 and not 15 < lightness < 85))


def color_name(rgb: tuple[int, int, int]) -> str:
    return NAMES[color_fits(np.array([rgb], float)).argmax()]
