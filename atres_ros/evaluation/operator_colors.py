"""What the simulated operator calls a colour."""

from collections import Counter
from colorsys import rgb_to_hsv
from itertools import product

COLORS = ("red", "orange", "yellow", "green", "teal", "blue", "purple", "pink", "brown", "tan", "black", "gray",
          "white")  # fmt: skip
HUE_ENDS = {70: "yellow", 160: "green", 195: "teal", 255: "blue", 300: "purple", 340: "pink"}  # degrees
# The same surface in other light: a shift of hue in degrees, and factors on saturation and brightness.
LIGHTS = tuple(product((-8, -4, 0, 4, 8), (0.8, 1, 1.2), (0.85, 1, 1.15)))


def color_shares(rgb: tuple[int, int, int]) -> dict[str, float]:
    """The share of lights under which the colour gets each name."""
    hue, saturation, value = rgb_to_hsv(*(level / 255 for level in rgb))
    names = Counter(_name((hue * 360 + turn) % 360, saturation * s, value * v) for turn, s, v in LIGHTS)
    return {name: count / len(LIGHTS) for name, count in names.items()}


def _name(hue: float, saturation: float, value: float) -> str:
    is_warm = hue < 70 or hue >= 340
    # Indoor light is warm and people discount it. Dark things show little colour.
    if saturation < (0.27 if is_warm else 0.16) or saturation * value < 0.08:
        return "black" if value < 0.26 else "white" if value > 0.7 else "gray"
    if hue < 14 or hue >= 340:
        return "pink" if saturation < 0.5 and value > 0.6 else "red" if saturation > 0.45 else "brown"
    if hue < 48:
        if saturation > 0.65 and value > 0.65:
            return "orange" if hue < 42 else "yellow"
        return "tan" if value > 0.58 and saturation < 0.55 else "brown"
    if hue < 70 and (value < 0.55 or saturation < 0.4):
        return "tan" if value >= 0.55 else "brown" if hue < 58 else "green"
    return next(name for end, name in HUE_ENDS.items() if hue < end)
