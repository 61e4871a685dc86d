"""How well a colour's name fits an RGB value, allowing for the dull, warm colours of indoor scans."""

import numpy as np
from skimage.color import rgb2lab

from atres_ros.grounding.curves import Step, degrees_apart, sigmoid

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
NAMES = (*HUES, *GREYS)

# The soft edges of a name's fit. As everywhere below, lightness and chroma are CIELAB's, and hues are in degrees.
LIGHTNESS_WIDTH = 6
CHROMA_WIDTH_DIVISOR = 6  # the edge in chroma widens by a hue's least chroma over this
HUE_EDGE, HUE_GAIN = 1.2, 3  # in tolerances, and logits per tolerance
LAMP_HUE, LAMP_COSINE = 80, 0.8  # lamplight tints gray things toward this hue
GRAY_CHROMA, LAMPLIT_GRAY_CHROMA = Step(11, 4), Step(17, 4)
BROWN_CHROMA = Step(62, 2)  # a more vivid colour of its hue is red or orange
DARK, LIGHT, COLORFUL = Step(38, 8), Step(52, 8), Step(15, 6)  # on lightness, lightness and chroma

# What contradicts a name.
VIVID_CHROMA = 30
WRONG_HUES = ((VIVID_CHROMA, 20), (14, 75))  # above each chroma, a hue that is this far beyond the tolerance
FAINT_CHROMA, TRACE_CHROMA, NO_CHROMA = 6, 2.5, 1  # the levels below which a colour may be taken for gray
SATURATED_CHROMA, MUDDY_TOLERANCES = 50, 0.8  # beside such a colour, one of half its chroma and this far off is muddy
MAX_BLACK_LIGHTNESS, MIN_WHITE_LIGHTNESS, MAX_GRAY_CHROMA = 72, 15, 42

# What a person might still call by a name.
MIN_FITS = {"black": 0.05, "gray": 0.05, "brown": 0.05, "dark": 0.05, "blue": 0.1, "red": 0.1}
MIN_FIT = 0.15  # for the other names
SHADED_WHITE_LIGHTNESS, SHADED_WHITE_CHROMA = 33, 20  # at least, and at most
WHITE_RANGE = 25  # an untinted white is within this of the room's lightest object
TAN_BROWN_FIT, TAN_LIGHTNESS = 0.3, 38  # a light brown passes as tan
GREEN_SHARE = 0.4  # of the best name's fit; green's wide hue range also covers the tint of white things

PLAIN_CHROMA, PLAIN_GRAY_CHROMA, MID_LIGHTNESS = 28, 5, (15, 85)  # for `is_plain`: vivid; or gray, and outside these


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
        return sigmoid((lightness - darkest) / LIGHTNESS_WIDTH) * sigmoid((lightest - lightness) / LIGHTNESS_WIDTH)

    if name in GREYS:
        warm = np.cos(np.radians(hue - LAMP_HUE)) > LAMP_COSINE
        return lit(*GREYS[name]) * np.where(warm, LAMPLIT_GRAY_CHROMA.below(chroma), GRAY_CHROMA.below(chroma))
    if name in HUES:
        center, tolerance, least, lightness_range = HUES[name]
        # Hue is noisy at low chroma, so its error is discounted there.
        off = degrees_apart(hue, center) * chroma / (chroma + 2)
        colored = Step(least, 2 + least / CHROMA_WIDTH_DIVISOR).above(chroma)
        fit = colored * sigmoid((HUE_EDGE - off / tolerance) * HUE_GAIN) * lit(*lightness_range)
        return fit * BROWN_CHROMA.below(chroma) if name == "brown" else fit
    return {"dark": DARK.below(lightness), "light": LIGHT.above(lightness), "colorful": COLORFUL.above(chroma)}[name]


def contradicts(name: str, rgb: np.ndarray) -> np.ndarray:
    """(K,) bool: the colours that differ from the name by more than lighting or the camera would explain."""
    lightness, chroma, hue = lightness_chroma_hue(rgb)
    if name in HUES:
        center, tolerance, least, _ = HUES[name]
        off = degrees_apart(hue, center)
        wrong_hue = np.any([(chroma > above) & (off > tolerance + beyond) for above, beyond in WRONG_HUES], 0)
        # Where the camera shows this colour vividly on one thing, it would not show it as gray or muddy on another.
        shown = chroma[off < tolerance].max(initial=0)
        gray = chroma < (FAINT_CHROMA if shown > VIVID_CHROMA else TRACE_CHROMA if least >= FAINT_CHROMA else NO_CHROMA)
        muddy = (shown > SATURATED_CHROMA) & (chroma < shown / 2) & (off > MUDDY_TOLERANCES * tolerance)
        return wrong_hue | gray | muddy
    limits = {"black": lightness > MAX_BLACK_LIGHTNESS, "white": lightness < MIN_WHITE_LIGHTNESS}
    return (limits.get(name, False) | (chroma > MAX_GRAY_CHROMA)) & (name in GREYS)


def could_be(name: str, colors: list[tuple[int, int, int] | None]) -> np.ndarray:
    """Which of a room's colours a person might call by a name. An object with no colour passes.

    In scans, nine in ten of the things that people call white have a lightness over 35.
    """
    rgb, is_known = np.array([c or (0, 0, 0) for c in colors], float), np.array([c is not None for c in colors])
    lightness, chroma, _ = lightness_chroma_hue(rgb)
    could = color_fit(name, rgb) > MIN_FITS.get(name, MIN_FIT)
    if name in ("white", "light"):
        # Shaded white has the tint of the lamps, and gray paint has none.
        darkest = np.where(chroma > NO_CHROMA, SHADED_WHITE_LIGHTNESS, lightness[is_known].max(initial=0) - WHITE_RANGE)
        could |= (lightness > darkest) & (chroma < SHADED_WHITE_CHROMA)
    elif name == "tan":
        could |= (color_fit("brown", rgb) > TAN_BROWN_FIT) & (lightness > TAN_LIGHTNESS)
    elif name == "green":
        could &= color_fit(name, rgb) > GREEN_SHARE * color_fits(rgb).max(1)
    return (could & ~contradicts(name, rgb)) | ~is_known


def is_plain(rgb: tuple[int, int, int]) -> bool:
    """Vivid, or clearly black or white; not the muddy mean that a scan gives of a patterned or shaded thing."""
    lightness, chroma, _ = (values[0] for values in lightness_chroma_hue(np.array([rgb], float)))
    return bool(
        chroma > PLAIN_CHROMA or (chroma < PLAIN_GRAY_CHROMA and not MID_LIGHTNESS[0] < lightness < MID_LIGHTNESS[1])
    )


def color_name(rgb: tuple[int, int, int]) -> str:
    return NAMES[color_fits(np.array([rgb], float)).argmax()]
