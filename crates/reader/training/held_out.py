"""Makes folders for the benchmark, from a seed that training never uses."""

import argparse
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

import sheets
import spoiler
import zones
from artwork import Artwork, clouds

SEED = 2027
PHOTO = (4000, 3000)

# What an image shows, as in a line of `truth.jsonl`.
Truth = dict[str, Any]

# A page as BGR reflectance from 0 to 1.
Page = tuple[np.ndarray, Truth]

# A file's name after its number, its pixels, and its JPEG quality.
Sample = tuple[str, np.ndarray, int | None, Truth]


def _tinted(rng: Generator, grey: np.ndarray, strength: float) -> np.ndarray:
    return grey[..., None] * rng.uniform(1 - strength, 1, 3).astype(np.float32)


def _print_page(rng: Generator, art: Artwork) -> tuple[sheets.Sheet, list[str]]:
    lines = zones.invent(rng)
    return sheets.print_sheet(rng, art, lines, 0.6 * len(lines[0]), 2.2), lines


def invented_pages(rng: Generator, art: Artwork) -> Iterator[Page]:
    while True:
        sheet, lines = _print_page(rng, art)
        yield _tinted(rng, sheet.pixels, 0.15), {"lines": lines}


def reflectance(file: Path) -> np.ndarray:
    page = Image.open(file).convert("RGBA")
    flat = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page)
    return np.asarray(flat, np.float32)[..., 2::-1] / 255


def pages_in(folder: Path) -> Iterator[Page]:
    for record in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        yield reflectance(folder / record["file"]), record


def _pose(rng: Generator, width: int, height: int) -> np.ndarray:
    """Puts a page in the frame at any angle, 30% to 65% of its width, in perspective."""
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    while True:
        side = rng.uniform(0.3, 0.65) * PHOTO[0]
        turn = cv2.getRotationMatrix2D(
            (0, 0), rng.uniform(0, 360), side / max(width, height)
        )
        placed = (corners - corners.mean(axis=0)) @ turn[:, :2].T
        placed += (
            rng.uniform(-0.07, 0.07, (4, 2)) * side + rng.uniform(0.3, 0.7, 2) * PHOTO
        )
        if ((placed > 0) & (placed < PHOTO)).all():
            return cv2.getPerspectiveTransform(corners, placed.astype(np.float32))


def photograph(rng: Generator, art: Artwork, page: np.ndarray) -> np.ndarray:
    """A 12-megapixel photo of the page on a desk, with shadow, glare, blur and noise."""
    frame = _tinted(rng, sheets.desk(rng, art, PHOTO, rng.uniform(1, 3)), 0.5)
    pose = _pose(rng, page.shape[1], page.shape[0])
    cv2.warpPerspective(
        page, pose, PHOTO, frame, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT
    )

    small = (PHOTO[0] // 10, PHOTO[1] // 10)
    edge = ((clouds(rng, small, (4, 3)) - 0.5) * rng.uniform(2, 30) + 0.5).clip(0, 1)
    on_page = rng.random((1, 1, 2)) * page.shape[1::-1]
    x, y = cv2.perspectiveTransform(on_page, pose).ravel() / 10
    rows, columns = np.ogrid[: small[1], : small[0]]
    spot = np.exp(
        -((columns - x) ** 2 + (rows - y) ** 2) / (2 * rng.uniform(10, 40) ** 2)
    )
    glare = (rng.uniform(0.3, 0.85) * spot).astype(np.float32)
    frame *= cv2.resize((1 - rng.uniform(0.1, 0.55) * edge) * (1 - glare), PHOTO)[
        ..., None
    ]
    frame += cv2.resize(glare, PHOTO)[..., None]

    frame = cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.7, 3))
    noise = rng.standard_normal((*PHOTO[::-1], 1), np.float32)
    frame = frame + noise * rng.uniform(0.005, 0.025)
    return (frame.clip(0, 1) * 255).astype(np.uint8)


def photos(rng: Generator, folder: Path | None) -> Iterator[Sample]:
    art = Artwork(rng, faces=300)
    pages = itertools.cycle(pages_in(folder)) if folder else invented_pages(rng, art)
    for page, truth in pages:
        yield ".jpg", photograph(rng, art, page), int(rng.integers(60, 93)), truth


def scans(rng: Generator) -> Iterator[Sample]:
    art = Artwork(rng, faces=300)
    while True:
        sheet, lines = _print_page(rng, art)
        yield ".png", sheets.scan(rng, sheet).pixels, None, {"lines": lines}


def blanks(rng: Generator) -> Iterator[Sample]:
    art = Artwork(rng, faces=300)
    while True:
        print_only = sheets.desk(rng, art, (1000, 700), rng.uniform(0.4, 1.2))
        yield ".png", sheets.digitise(rng, print_only), None, {"lines": []}


def _bytes(page: np.ndarray) -> np.ndarray:
    return (page.clip(0, 1) * 255).astype(np.uint8)


def spoilt(rng: Generator, folder: Path | None) -> Iterator[Sample]:
    """Each harm in turn on each page. A page whose zone is not level is left out."""

    def invented() -> Iterator[tuple[spoiler.Page, Truth]]:
        art = Artwork(rng, faces=300)
        while True:
            sheet, lines = _print_page(rng, art)
            pixels = _bytes(_tinted(rng, sheet.pixels, 0.15))
            starts = sheet.centres[:, 0] - [sheet.pitch / 2, 0]
            yield spoiler.Page(pixels, lines, sheet.pitch, starts), {"lines": lines}

    def located(folder: Path) -> Iterator[tuple[spoiler.Page, Truth]]:
        for pixels, truth in pages_in(folder):
            lines = truth["lines"]
            if lines and (page := spoiler.locate(_bytes(pixels), lines)):
                yield page, truth

    for page, truth in itertools.cycle(located(folder)) if folder else invented():
        for harm in spoiler.HARMS:
            pixels, quality = harm(rng, page)
            yield f"-{harm.__name__}.jpg", pixels.astype(np.uint8), quality, truth


def save(samples: Iterator[Sample], count: int, out: Path) -> None:
    """Writes the first `count` images, and their `truth.jsonl`."""
    out.mkdir(parents=True, exist_ok=True)
    with (out / "truth.jsonl").open("w") as truths:
        for index, sample in enumerate(itertools.islice(samples, count)):
            ending, image, quality, truth = sample
            name = f"{index:04}{ending}"
            settings = [cv2.IMWRITE_JPEG_QUALITY, quality] if quality else []
            cv2.imwrite(str(out / name), image, settings)
            print(json.dumps({**truth, "file": name}), file=truths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["scans", "photos", "blanks", "spoilt"])
    parser.add_argument("count", type=int)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--pages", type=Path, help="photograph or spoil this benchmark folder's images"
    )
    parser.add_argument("--seed", type=int, default=SEED)
    options = parser.parse_args()

    cv2.setNumThreads(1)
    rng = np.random.default_rng(options.seed)
    samples = {
        "scans": scans(rng),
        "photos": photos(rng, options.pages),
        "blanks": blanks(rng),
        "spoilt": spoilt(rng, options.pages),
    }[options.kind]
    save(samples, options.count, options.out)


if __name__ == "__main__":
    main()
