"""Training samples for the two networks that read ordinary print.

The sizes here are the networks' contract with `src/printed`.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

import forms
import sheets
import wording
from artwork import Artwork, crop, log_uniform
from forms import Line
from samples import Sample, grid, resample, rotation, shear

TRACER_SIZE, TRACER_STRIDE, TRACER_HEIGHT = (128, 96), 4, 10
# A capital is 12 pixels tall, and print is stretched sideways to give narrow letters room.
STRIP_HEIGHT, CAP_DOWN, CAP_ACROSS = 24, 12, 14
ROW_WIDTH, ROW_CLASSES = 384, 96


def _traces(cells: np.ndarray, lines: list[Line], zoom: float) -> np.ndarray:
    """For each cell: whether it is on a line, how far above its middle, and its height."""
    left, right, y, height = np.array(
        [(n.left, n.right, n.y, n.height) for n in lines]
    ).T
    x, below = cells[..., :1], y - cells[..., 1:]
    along = np.minimum(x - left, right - x) + 0.15 * height
    across = np.maximum(0.3 * height, 2.4 / zoom) - np.abs(below)
    inside = (np.minimum(along / 4, across / 1.5) * zoom + 0.5).clip(0, 1)
    nearest = inside.argmax(axis=-1)
    offset = np.take_along_axis(below, nearest[..., None], -1)[..., 0]
    return np.stack([inside.max(axis=-1), offset * zoom, height[nearest] * zoom])


def for_tracer(rng: Generator, art: Artwork) -> Iterator[Sample]:
    """Forms, mostly level. Targets: on a line, the way to its middle, log height, axis."""
    height = log_uniform(rng, 6, 18)
    grey, lines = forms.scanned_form(rng, art, height)
    size, middle = np.array(grey.shape[::-1]), np.array(TRACER_SIZE) / 2
    for _ in range(6):
        zoom = min(log_uniform(rng, 0.75, 2.2), 23 / height)
        level = rng.random() < 0.6
        angle = rng.normal(0, 0.04) if level else rng.uniform(0, 2 * np.pi)
        to_form = shear(rng.normal(0, 0.07)) @ rotation(-angle) / zoom
        focus = rng.uniform(0.1, 0.9, 2) * size
        points = (grid(TRACER_SIZE, 1) - middle) @ to_form.T + focus
        cells = (grid(TRACER_SIZE, TRACER_STRIDE) - middle) @ to_form.T + focus
        image = resample(grey, points)
        inside, offset, tall = _traces(cells, lines, zoom)
        off_form = ((points < 0) | (points > size)).any(axis=-1)
        if rng.random() < 0.06:
            off_form[:], inside[:] = True, 0
        if off_form.any():
            texture = crop(
                rng, art.patterns, TRACER_SIZE, 180, log_uniform(rng, 0.5, 4)
            )
            desk = rng.uniform(0.1, 1) * (1 - rng.uniform(0, 0.9) * texture)
            image = np.where(off_form, sheets.digitise(rng, desk), image)
        way = (
            offset
            / TRACER_STRIDE
            * np.array([-np.sin(angle), np.cos(angle)])[:, None, None]
        )
        axis = (np.cos(2 * angle), np.sin(2 * angle))
        planes = (inside, *way, np.log(tall / TRACER_HEIGHT), *axis)
        yield image, np.stack(np.broadcast_arrays(*planes)).astype(np.float16)


def _strip(
    rng: Generator, grey: np.ndarray, line: Line
) -> tuple[np.ndarray, list[int]]:
    """A line as the reader cuts it, give or take the tracer's errors."""
    height = line.height * np.exp(rng.normal(0, 0.08))
    before, after = rng.uniform(0.25, 1.1, 2) * line.height
    length = line.right - line.left + before + after
    width = min(4 * round(length / height * CAP_ACROSS / 4), ROW_WIDTH)
    steps = np.array([length / width, height / CAP_DOWN])
    centre = np.array(
        [line.left - before + length / 2, line.y + rng.normal(0, 0.06) * height]
    )
    slant = shear(rng.normal(0, 0.11) * rng.integers(2))
    slant[1, 0] = rng.normal(0, 0.12) * height / max(length, 4 * height)
    offsets = (grid((width, STRIP_HEIGHT), 1) - [width / 2, STRIP_HEIGHT / 2]) * steps
    labels = wording.classes(line.text)
    if rng.random() < 0.02:
        # Print that is upside down says nothing, so that the reader can find which way is up.
        offsets, labels = -offsets, []
    strip = resample(grey, offsets @ slant.T + centre)
    mean, spread = (float(moment[0, 0]) for moment in cv2.meanStdDev(strip))
    evened = (strip - np.float32(mean)) * np.float32(36 / (spread + 1)) + 150
    return evened.clip(0, 255).astype(np.uint8), labels


def for_transcriber(rng: Generator, art: Artwork) -> Iterator[Sample]:
    """Rows of strips from several forms, end to end. Targets: their classes, then zeros."""
    strips = []
    for _ in range(8):
        grey, lines = forms.scanned_form(rng, art, log_uniform(rng, 6.8, 20))
        strips += [_strip(rng, grey, line) for line in lines if line.height > 4.4]
    waiting = [strips[index] for index in rng.permutation(len(strips))]
    while len(waiting) > 4:
        row = np.full((STRIP_HEIGHT, ROW_WIDTH), 150, np.uint8)
        x, labels, left_over = 0, [], []
        for strip, classes in waiting:
            width = strip.shape[1]
            if x + width <= ROW_WIDTH:
                row[:, x : x + width] = strip
                x += width
                labels += classes
            else:
                left_over.append((strip, classes))
        waiting = left_over
        if len(labels) <= ROW_CLASSES:
            yield row, np.array(labels + [0] * (ROW_CLASSES - len(labels)), np.uint8)
