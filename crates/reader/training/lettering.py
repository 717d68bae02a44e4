"""Sets lines of ordinary print, in many faces and styles."""

import unicodedata
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

import typefaces
from wording import pick

_GROTESQUES = [
    "LiberationSans-Regular.ttf",
    "LiberationSans-Bold.ttf",
    "NimbusSans-Regular.otf",
    "NimbusSans-Bold.otf",
    "NimbusSansNarrow-Regular.otf",
    "NimbusSansNarrow-Bold.otf",
    "DejaVuSans.ttf",
    "OpenSans-Regular.ttf",
    "OpenSans-Semibold.ttf",
    "FreeSans.ttf",
]
_OTHER_SANS = [
    "DejaVuSansCondensed-Bold.ttf",
    "NotoSans-Regular.ttf",
    "NotoSans-Bold.ttf",
    "OpenSans-CondBold.ttf",
    "Roboto-Regular.ttf",
    "Roboto-Medium.ttf",
    "RobotoCondensed-Regular.ttf",
    "Lato-Regular.ttf",
    "Carlito-Regular.ttf",
    "Carlito-Bold.ttf",
    "URWGothic-Book.otf",
    "URWGothic-Demi.otf",
    "DejaVuSansCondensed.ttf",
    "DejaVuSans-Bold.ttf",
    "OpenSans-Light.ttf",
    "Roboto-Light.ttf",
    "Lato-Light.ttf",
    "Lato-Bold.ttf",
    "Inter-Regular.otf",
    "Inter-SemiBold.otf",
    "ClearSans-Regular.ttf",
    "ClearSans-Medium.ttf",
    "Cantarell-Regular.otf",
    "UniversalisADFStd-Regular.otf",
    "UniversalisADFStd-Cond.otf",
    "PTS55F.ttf",
    "PTN77F.ttf",
]
_SERIFS = ["LiberationSerif-Regular.ttf", "LiberationSerif-Bold.ttf", "P052-Roman.otf"]
_ITALICS = [
    "LiberationSans-Italic.ttf",
    "OpenSans-Italic.ttf",
    "NimbusRoman-Italic.otf",
]
_FIXED_PITCH = [
    *typefaces.LOOK_ALIKES[:8],
    "Go-Mono.ttf",
    "Hack-Regular.ttf",
    "PTM55F.ttf",
    "JetBrainsMono-Light.ttf",
]
_PROPORTIONAL = 2 * _GROTESQUES + _OTHER_SANS + _SERIFS
VALUE_FONTS = _PROPORTIONAL + 5 * typefaces.OCR_B + _FIXED_PITCH
CAPTION_FONTS = _PROPORTIONAL + 2 * _ITALICS
_FALLBACKS = ["LiberationSans-Regular.ttf", "DejaVuSans.ttf"]

# Glyphs are drawn with capitals this tall, in the middle of a band twice as tall.
_CAP = 32
_BAND = 2 * _CAP
_OVERHANG = 12
_SMALL_CAPITAL = 0.78
# Unicode's class of the marks that stand above their letter.
_ABOVE = 230


@cache
def _drawn(name: str, character: str) -> tuple[np.ndarray, float]:
    _, top, _, bottom = typefaces.font(name, 200).getbbox("H")
    face = typefaces.font(name, 200 * _CAP / (bottom - top))
    advance = face.getlength(character)
    canvas = Image.new("L", (int(advance) + 2 * _OVERHANG, _BAND))
    origin = (_OVERHANG, (_BAND + _CAP) / 2)
    ImageDraw.Draw(canvas).text(origin, character, 255, face, anchor="ls")
    return np.asarray(canvas), advance


@cache
def _has(name: str, character: str) -> bool:
    ink, missing = (_drawn(name, each)[0] for each in (character, "\uffff"))
    return character == " " or bool(ink.any() and not np.array_equal(ink, missing))


@cache
def _glyph(name: str, character: str) -> tuple[np.ndarray, float]:
    """Ink and advance, from another face where this one lacks the character."""
    return _drawn(next(f for f in (name, *_FALLBACKS) if _has(f, character)), character)


@cache
def _accent(name: str, character: str) -> np.ndarray | None:
    """The ink above an accented letter, if there is a gap between the two."""
    ink = _glyph(name, character)[0]
    rows = np.flatnonzero(ink.max(axis=1) > 60)
    gaps = np.flatnonzero(np.diff(rows) > 1)
    if not len(gaps) or rows[gaps[0]] > _BAND // 2:
        return None
    above = ink[rows[0] : rows[gaps[0]] + 1]
    left, _, width, _ = cv2.boundingRect(above)
    return above[:, left : left + width]


@dataclass
class Accents:
    """Printers often set an accent from another face, and squeeze it under the line above."""

    font: str
    width: float
    height: float
    gap: int
    # Whether to use them even where the letter's own face has one.
    always: bool

    @staticmethod
    def invent(rng: Generator) -> "Accents":
        return Accents(
            font=pick(rng, VALUE_FONTS),
            width=rng.uniform(0.8, 1.25),
            height=rng.uniform(0.7, 1.15),
            gap=int(rng.integers(1, 6)),
            always=rng.random() < 0.35,
        )

    def glyph(self, name: str, character: str) -> tuple[np.ndarray, float]:
        letter, *marks = list(unicodedata.normalize("NFD", character))
        is_above = [unicodedata.combining(mark) for mark in marks] == [_ABOVE]
        is_wanted = is_above and (self.always or not _has(name, character))
        accent = _accent(self.font, character) if is_wanted else None
        if accent is None:
            return _glyph(name, character)
        bare, advance = _glyph(name, letter.replace("i", "ı"))
        accent = cv2.resize(accent, None, None, self.width, self.height)
        left, top, width, _ = cv2.boundingRect(bare)
        rows, columns = accent.shape
        x, y = max(left + (width - columns) // 2, 0), max(top - self.gap - rows, 0)
        ink = bare.copy()
        place = ink[y : y + rows, x : x + columns]
        np.maximum(place, accent[:, : place.shape[1]], out=place)
        return ink, advance


@dataclass
class Style:
    font: str
    accents: Accents
    height: float
    width: float
    tracking: float
    space: float
    weight: float
    darkness: float
    small_capitals: bool = False

    @staticmethod
    def invent(
        rng: Generator, fonts: list[str], height: float, palest: float
    ) -> "Style":
        return Style(
            font=pick(rng, fonts),
            accents=Accents.invent(rng),
            height=height,
            width=float(np.exp(rng.normal(-0.03, 0.11))),
            tracking=pick(rng, [0, 0, 1]) * rng.uniform(-2.5, 6),
            space=pick(rng, [0, 0, 0, 1]) * rng.uniform(-1, 12),
            weight=float(np.clip(rng.normal(0, 0.35), -0.6, 0.9)),
            darkness=rng.uniform(palest, 1),
        )

    def _glyph(self, character: str) -> tuple[np.ndarray, float]:
        if not (self.small_capitals and character.islower()):
            return self.accents.glyph(self.font, character)
        ink, advance = self.accents.glyph(self.font, character.upper()[0])
        origin = (_OVERHANG, (_BAND + _CAP) / 2)
        shrink = cv2.getRotationMatrix2D(origin, 0, _SMALL_CAPITAL)
        return cv2.warpAffine(ink, shrink, ink.shape[::-1]), advance * _SMALL_CAPITAL

    def set(self, text: str, room: float) -> tuple[str, np.ndarray]:
        """As much of `text` as fits in `room` pixels, and its ink, cut to its width."""
        scale = self.height / _CAP
        limit = room / (scale * self.width)
        ink = np.zeros((_BAND, int(limit) + 6 * _CAP), np.uint8)
        x = 0.0
        for count, character in enumerate(text):
            glyph, advance = self._glyph(character)
            if count and x + advance > limit:
                text = text[:count]
                break
            place = ink[:, round(x) : round(x) + glyph.shape[1]]
            np.maximum(place, glyph, out=place)
            x += advance + self.tracking + self.space * (character == " ")
        left, _, width, _ = cv2.boundingRect(ink)
        ink = ink[:, max(left - 1, 0) : left + width + 1]
        change = cv2.dilate if self.weight > 0 else cv2.erode
        share = abs(self.weight)
        bold = cv2.addWeighted(ink, 1 - share, change(ink, np.ones((3, 3))), share, 0)
        size = (max(round(ink.shape[1] * scale * self.width), 1), round(_BAND * scale))
        small = cv2.resize(bold, size, interpolation=cv2.INTER_AREA)
        text = text.upper() if self.small_capitals else text
        return text.strip(), small * np.float32(self.darkness / 255)
