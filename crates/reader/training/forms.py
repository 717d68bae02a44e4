"""Lays out lines of print as the fields of a document, and scans it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

import sheets
import wording
from artwork import Artwork, clouds, crop, log_uniform
from lettering import CAPTION_FONTS, VALUE_FONTS, Style
from wording import pick

# A form is laid out with its values' capitals this tall.
VALUE_HEIGHT = 18
FORM_SIZE = (560, 360)


@dataclass
class Line:
    """A run of print. `y` is half way up its capitals, and `height` is theirs."""

    text: str
    left: float
    right: float
    y: float
    height: float


class _Form:
    def __init__(self) -> None:
        self.ink = np.zeros(FORM_SIZE[::-1], np.float32)
        self.lines: list[Line] = []

    def write(self, text: str, style: Style, x: float, baseline: float) -> Line:
        room = min(FORM_SIZE[0] - 10 - x, 24 * style.height)
        text, ink = style.set(text, room)
        height, width = ink.shape
        left, top = int(x), int(baseline - 0.75 * height)
        place = self.ink[top : top + height, left : left + width]
        np.maximum(place, ink[:, : place.shape[1]], out=place)
        self.lines.append(Line(text, left, left + width, top + height / 2, height / 2))
        return self.lines[-1]

    def join_last_two(self, spaced: bool) -> None:
        second, first = self.lines.pop(), self.lines.pop()
        second.text = first.text + " " * spaced + second.text
        second.left = first.left
        self.lines.append(second)


def _fields(rng: Generator) -> _Form:
    """Rows of values, under captions or after numerals."""
    form = _Form()
    numbered = rng.random() < 0.25
    small = rng.uniform(0.42, 1.1) if numbered else rng.uniform(0.5, 0.85)
    captions = Style.invent(rng, CAPTION_FONTS, VALUE_HEIGHT * min(small, 1), 0.4)
    captions.small_capitals = not numbered and rng.random() < 0.15
    looseness = log_uniform(rng, 1, 7)
    margin, y = rng.uniform(12, 150), 12.0
    while y < FORM_SIZE[1] - 2.2 * VALUE_HEIGHT:
        is_caption = not numbered and rng.random() < 0.36
        height = VALUE_HEIGHT * float(np.clip(rng.normal(1, 0.08), 0.8, 1.2))
        style = captions if is_caption else Style.invent(rng, VALUE_FONTS, height, 0.6)
        y += rng.uniform(1.1, 1.25) * style.height + rng.exponential(looseness) + 1
        x = margin + pick(rng, [0, 0, 1]) * rng.uniform(0, 100)
        while x < FORM_SIZE[0] - 90 and y < FORM_SIZE[1] - VALUE_HEIGHT:
            if numbered and rng.random() < 0.85:
                gap = log_uniform(rng, 0.15, 2.5)
                x = form.write(wording.numeral(rng), captions, x, y).right
                x = form.write(wording.value(rng), style, x + gap * height, y).right
                if gap < 1.2:
                    form.join_last_two(spaced=True)
            else:
                text = wording.caption(rng) if is_caption else wording.value(rng)
                x = form.write(text, style, x, y).right
            x += style.height * (1.7 + rng.exponential(4))
    if rng.random() < 0.2:
        for line in form.lines[:: rng.integers(1, 4)]:
            reach = line.height * rng.uniform(0.7, 1)
            first = (int(line.left - reach / 2), int(line.y - reach))
            last = (int(line.right + rng.uniform(8, 90)), int(line.y + reach))
            cv2.rectangle(form.ink, first, last, rng.uniform(0.2, 0.9))
    if margin > 70:
        # A portrait, and other things that are not print.
        width, tall = int(margin - rng.uniform(3, 30)), int(rng.integers(100, 300))
        cells = int(log_uniform(rng, 3, 25))
        picture = clouds(rng, (width, tall), (cells, 2 * cells)) - 0.5
        form.ink[30 : 30 + tall, :width] = (picture * rng.uniform(1, 4) + 0.5).clip(
            0, 0.9
        )
    for _ in range(pick(rng, [0, 0, 1, 2])):
        _sign(rng, form.ink)
    return form


def _sign(rng: Generator, ink: np.ndarray) -> None:
    """A scrawl, which may cross the print."""
    turns = int(rng.integers(8, 30))
    knots = rng.normal(0, [9, 12], (turns, 2)) + np.arange(turns)[:, None] * [6, 0]
    knots += rng.uniform(0, FORM_SIZE)
    path = cv2.resize(knots, (2, 12 * turns), interpolation=cv2.INTER_CUBIC)
    darkness, width = rng.uniform(0.3, 1), int(rng.integers(1, 4))
    cv2.polylines(ink, [path.astype(np.int32)], False, darkness, width)


def scanned_form(
    rng: Generator, art: Artwork, height: float
) -> tuple[np.ndarray, list[Line]]:
    """Fields on security paper, as a scan or photo with values `height` pixels tall."""
    form = _fields(rng)
    zoom = height / VALUE_HEIGHT
    if rng.random() < 0.25:
        grain = int(rng.integers(2, 30))
        wear = clouds(rng, FORM_SIZE, (FORM_SIZE[0] // grain, FORM_SIZE[1] // grain))
        form.ink *= 1 - rng.uniform(0.1, 0.5) * wear.clip(0, 1)
    pixels = sheets.paper(rng, art, FORM_SIZE) * (1 - form.ink)
    if rng.random() < 0.25:
        stamp = crop(rng, art.stamps, FORM_SIZE, 60, rng.uniform(0.6, 1.4))
        pixels *= 1 - rng.uniform(0.1, 0.75) * stamp
    if rng.random() < 0.25:
        # A ghost portrait or an emblem behind the print.
        cells = int(log_uniform(rng, 8, 50))
        blots = (clouds(rng, FORM_SIZE, (cells, cells)) - 0.5) * log_uniform(rng, 1, 12)
        blots = blots.clip(0, 1)
        if rng.random() < 0.5:
            # Engraved in lines or dots, or photocopied.
            blots *= 1.6 * crop(rng, art.patterns, FORM_SIZE, 180, rng.uniform(0.4, 1))
        pixels *= 1 - rng.uniform(0.1, 0.45) * blots
    size = (round(FORM_SIZE[0] * zoom), round(FORM_SIZE[1] * zoom))
    careless = zoom > 0.55 and rng.random() < 0.25
    method = cv2.INTER_LINEAR if careless else cv2.INTER_AREA
    pixels = sheets.light(rng, cv2.resize(pixels, size, interpolation=method))
    grey = sheets.digitise(rng, sheets.blur(rng, pixels, 0.75 * height))
    across, down = size[0] / FORM_SIZE[0], size[1] / FORM_SIZE[1]
    return grey, [
        Line(n.text, n.left * across, n.right * across, n.y * down, n.height * down)
        for n in form.lines
    ]
