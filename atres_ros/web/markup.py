"""The only maker of HTML. Every value is escaped; viser's markdown is never used, since it runs as MDX."""

import io
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

from PIL import Image

Color = tuple[int, int, int]
Role = Literal["hint", "heading", "said", "answer", "found", "question", "error"]

JPEG_QUALITY = 88
CLOCK_FROM_S = 2  # a shorter job shows no time
PAIR = '<i class="atres-pair"></i>'  # the two controls after it share a row
STYLE = """<style>
.atres {margin: 0 .625rem .5rem; font-size: .85rem; line-height: 1.4; overflow-wrap: anywhere; color: #e9ecef}
.atres-hint, .atres-legend, .atres th {color: #9aa0a6}
.atres-heading {font-weight: 600}
.atres-said, .atres-answer, .atres-found, .atres-question {
  width: fit-content; max-width: 85%; padding: .35em .75em; border-radius: .8em .8em .8em .15em; background: #373a40}
.atres-said {margin-left: auto; border-radius: .8em .8em .15em .8em; background: #1864ab}
.atres-found {background: #14532d; font-weight: 600}
.atres-question {background: #5c3c00; color: #ffe8b3; font-weight: 600}
.atres-error {padding: .4em .75em; border-left: 3px solid #ff6b6b; background: #4a1d1d}
.atres img {display: block; width: 100%; border-radius: .4em}
.atres table {width: 100%; border-spacing: 0; font-size: .92em; font-variant-numeric: tabular-nums}
.atres th, .atres td {text-align: left; padding: .15em .6em .15em 0; overflow-wrap: break-word}
.atres th {font-weight: 400; white-space: nowrap; border-bottom: 1px solid #495057}
.atres td {max-width: 14em}
.atres progress {appearance: none; width: 4em; height: .5em; margin: 0 .5em .1em 0}
.atres progress::-webkit-progress-bar {background: #495057}
.atres progress::-webkit-progress-value {background: #4dabf7}
.atres-legend span {margin-right: 1em; white-space: nowrap; display: inline-block}
.atres-legend i {display: inline-block; width: .7em; height: .7em; margin-right: .4em; border-radius: 50%}
.atres.atres-progress {position: fixed; left: 1rem; bottom: 1rem; padding: .6em 1em; border-radius: .5em;
  background: #1864ab; font-size: 1rem}
.atres-progress progress {display: block; width: 16em; margin: .4em 0 .1em}
.atres-busy {display: block; width: 16em; height: .5em; margin: .4em 0 .1em; animation: atres-busy 1s linear infinite;
  background: repeating-linear-gradient(90deg, #4dabf7 0 1em, #495057 1em 2em)}
@keyframes atres-busy {to {background-position: 2em 0}}
/* Viser's notice calls an upload a success before the file has been read. */
.mantine-Notification-root[id^="upload-"] {display: none}
/* On a phone viser lays its panel over the scene. Give each a part of the screen. */
@media (max-width: 36em) {
  div:has(> .mantine-Paper-root[style*="max-height: 60%"]) {flex-direction: column}
  div:has(> .mantine-Paper-root[style*="max-height: 60%"]) > div:has(canvas) {height: 0 !important}
  .mantine-Paper-root[style*="max-height: 60%"] {position: static !important; width: 100% !important; flex: none}
  .mantine-Paper-root[style*="max-height: 60%"]:has(.atres:not([aria-hidden="true"] *)) {height: 55%}
  .mantine-Paper-root[style*="max-height: 60%"] [style*="width: 20em"] {width: 100vw !important}
  .atres.atres-progress {top: 1rem; bottom: auto}
}
div:has(> .atres-pair) + div, div:has(> .atres-pair) + div + div {
  display: inline-block; vertical-align: top; width: calc(50% - .875rem); margin-right: 0 !important}
div:has(> .atres-pair) + div + div {margin-left: .5rem !important}
</style>"""


@dataclass(frozen=True)
class Share:
    """A table's cell that is drawn as a bar."""

    value: float


def text(words: str, role: Role = "hint") -> str:
    return _block(role, escape(words))


def progress(stage: str, done: int, total: int, elapsed_s: float) -> str:
    """Until a step is done, the bar only shows that work goes on."""
    count = f": {done} of {total}" if total > 1 else "…"
    clock = f" ({elapsed_s:.0f} s)" if elapsed_s >= CLOCK_FROM_S else ""
    bar = _bar(done / total) if done else '<i class="atres-busy"></i>'
    return _block("progress", f"{escape(stage.capitalize())}{count}{clock}{bar}")


def legend(colors: Mapping[str, Color]) -> str:
    dots = (f'<span><i style="background:rgb{color}"></i>{escape(name)}</span>' for name, color in colors.items())
    return _block("legend", "".join(dots))


def picture(image: Image.Image, description: str) -> str:
    image.save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    source = f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"
    return _block("picture", f'<img alt="{escape(description)}" src="{source}">')


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Nothing, when it has no rows."""
    body = "".join(_row(row, "td") for row in rows)
    return _block("table", body and f"<table>{_row(headings, 'th')}{body}</table>")


def _block(role: str, html: str) -> str:
    return html and f'<div class="atres atres-{role}">{html}</div>'


def _row(cells: Sequence[object], tag: str) -> str:
    shown = (f"{_bar(cell.value)}{cell.value:.2f}" if isinstance(cell, Share) else escape(str(cell)) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in shown) + "</tr>"


def _bar(share: float) -> str:
    return f'<progress value="{share:.3f}"></progress>'
