"""Remake docs/images/viewer.png. An argument names a saved scan of the example to use."""

import sys
from pathlib import Path

from browsing import PATIENCE_MS, Page, View, chromium, expect
from PIL import Image

with View(*sys.argv[1:] or ["example"]) as view, chromium() as browser, Page(browser, view.url, 1280, 800) as page:
    page.type("Sentence", "the cardboard box")
    expect(page.said("question")).to_be_visible(timeout=PATIENCE_MS)
    expect(page.said("progress")).to_be_hidden()
    picture = page.picture().quantize(256, Image.Quantize.FASTOCTREE)
picture.save(Path(__file__).parents[2] / "docs/images/viewer.png", optimize=True)
