"""Makes a benchmark folder of licences' backs, as simulated 12-megapixel photos.

The barcodes are drawn by zxing-cpp, so the reader's own library has no part in them.
"""

import argparse
import datetime
import itertools
import string
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import zxingcpp
from numpy.random import Generator

import held_out
import zones
from artwork import Artwork, crop

PIXELS_PER_MM = 20
CARD = (1712, 1080)

# The back of a card as BGR reflectance from 0 to 1, and what its barcode says.
Card = tuple[np.ndarray, dict[str, str]]


def _holder(rng: Generator) -> dict[str, str]:
    def day(first_year: int, years: int) -> str:
        days = datetime.timedelta(int(rng.integers(365 * years)))
        return str(datetime.date(first_year, 1, 1) + days)

    def name() -> str:
        return zones.draw(rng, string.ascii_uppercase, int(rng.integers(5, 12)))

    return {
        "surname": name(),
        "given_names": f"{name()} {name()}",
        "number": zones.draw(rng, string.digits, 9),
        "birth_date": day(1940, 68),
        "expiry_date": day(2024, 12),
    }


def _text(rng: Generator, holder: dict[str, str]) -> str:
    def month_first(date: str) -> str:
        return date[5:7] + date[8:] + date[:4]

    first, middle = holder["given_names"].split()
    own = (
        f"DLDAQ{holder['number']}\nDCS{holder['surname']}\nDDEN\nDAC{first}\nDDFN\n"
        f"DAD{middle}\nDDGN\nDCAD\nDCBNONE\nDCDNONE\nDBD01022023\n"
        f"DBB{month_first(holder['birth_date'])}\nDBA{month_first(holder['expiry_date'])}\n"
        f"DBC1\nDAU068 in\nDAYBRO\nDAG1 {zones.word(rng)} STREET\nDAI{zones.word(rng)}\n"
        f"DAJVA\nDAK232690000  \nDCF{zones.draw(rng, string.digits, 20)}\nDCGUSA\r"
    )
    extra = zones.draw(rng, string.ascii_uppercase, int(rng.integers(2, 150)))
    local = f"ZVZVA{extra}\r"
    entries = f"DL0041{len(own):04}ZV{41 + len(own):04}{len(local):04}"
    return f"@\n\x1e\rANSI 636000100002{entries}{own}{local}"


def _barcode(rng: Generator, text: str) -> np.ndarray:
    """Within AAMVA's limits: modules of 0.17 to 0.38 mm, and at most 75.5 by 38 mm."""
    while True:
        code = zxingcpp.create_barcode(
            text,
            zxingcpp.BarcodeFormat.PDF417,
            ec_level=str(rng.integers(3, 6)),
            columns=int(rng.integers(9, 19)),
        )
        modules = np.asarray(code.to_image(add_quiet_zones=False), np.float32) / 255
        scale = rng.uniform(0.17, 0.38) * PIXELS_PER_MM
        height, width = np.array(modules.shape) * scale / PIXELS_PER_MM
        if 45 < width < 75.5 and height < 30:
            return cv2.resize(modules, None, None, scale, scale, cv2.INTER_AREA)


def invented_cards(rng: Generator, art: Artwork) -> Iterator[Card]:
    while True:
        holder = _holder(rng)
        card = 1 - rng.uniform(0.05, 0.3) * crop(rng, art.patterns, CARD, 180, 2)
        card *= 1 - 0.8 * crop(rng, art.printing, CARD, 0, 1.5)
        if rng.random() < 0.6:
            card[100:340] = 0.1  # a magnetic stripe
        code = _barcode(rng, _text(rng, holder))
        code = np.pad(code, 16, constant_values=1)
        height, width = code.shape
        left = int(rng.integers(30, CARD[0] - width - 30))
        top = int(rng.integers(380, CARD[1] - height - 30))
        card[top : top + height, left : left + width] = 0.1 + 0.85 * code
        yield card[..., None] * rng.uniform(0.85, 1, 3).astype(np.float32), holder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cards", type=Path, help="photograph this folder's images")
    parser.add_argument("--seed", type=int, default=held_out.SEED)
    options = parser.parse_args()

    cv2.setNumThreads(1)
    rng = np.random.default_rng(options.seed)
    art = Artwork(rng, faces=0)
    cards = invented_cards(rng, art)
    if options.cards:
        cards = itertools.cycle(held_out.pages_in(options.cards))

    def photos() -> Iterator[held_out.Sample]:
        for card, holder in cards:
            quality = int(rng.integers(60, 93))
            yield ".jpg", held_out.photograph(rng, art, card), quality, holder

    held_out.save(photos(), options.count, options.out)


if __name__ == "__main__":
    main()
