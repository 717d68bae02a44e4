"""Teaches the classifier that `train.py` wrote to doubt covered and ruined glyphs.

A network that has seen only whole glyphs takes half an N for a sure L, and a hyphen for a
letter. Here it meets both, and gains a class for punctuation.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor, nn

import networks
import samples
import train
import typefaces
import zones
from artwork import Artwork, log_uniform
from samples import CELL_HEIGHT, CELL_WIDTH

FACES, SAMPLES, BATCH, STEPS = 1000, 56_000, 24, 7000
# Of each layer's typical weight.
RATE = 0.005
# A glyph that has lost more of its ink is a blank. One that has lost less keeps its label,
# so the network learns which others it could be.
MOST_INK_LOST = 0.5


def load(path: Path) -> nn.Module:
    """The exported network, whose filters hold its batch norms, with one more class."""
    graph = onnx.load(path).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    network = networks.classifier()
    layers = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    nodes = [node for node in graph.node if node.op_type == "Conv"]
    for layer, node in zip(layers, nodes, strict=True):
        weight, bias = (torch.tensor(stored[name]) for name in node.input[1:])
        if layer is layers[-1]:
            if len(bias) != zones.MARK:
                raise SystemExit(f"{path} is already refined")
            # A mark starts as a less likely blank.
            weight = torch.cat([weight, weight[-1:]])
            bias = torch.cat([bias, bias[-1:] - 3])
        layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    for block in network.modules():
        if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
            block[1] = nn.Identity()
    return network


class Covers:
    """Lays glare or a finger on strips, afresh each time that one is used."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        size = (CELL_WIDTH, CELL_HEIGHT)
        self.rows, self.columns = np.ogrid[: size[1], : samples.STRIP_CELLS * size[0]]
        glyphs = [*typefaces.standard(), *np.ones((2, *size))]
        inks = [
            cv2.resize(glyph.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            for glyph in glyphs
        ]
        self.inks = np.stack([ink / ink.sum() for ink in inks])

    def _patch(self, cells: float, softness: float) -> np.ndarray:
        rng, half = self.rng, cells * CELL_WIDTH / 2
        top, bottom = rng.uniform(-12, 6), CELL_HEIGHT - rng.uniform(-12, 6)
        radius = min(half, (bottom - top) / 2) * rng.uniform(0.3, 1)
        middle = rng.uniform(0, self.columns.size)
        middle += rng.normal(0, 0.15) * (self.rows - CELL_HEIGHT / 2)
        across = np.abs(self.columns - middle) - half + radius
        down = np.maximum(top - self.rows, self.rows - bottom) + radius
        outside = np.hypot(np.maximum(across, 0), np.maximum(down, 0))
        return ((radius - outside) / softness + 0.5).clip(0, 1)

    def lay(self, strip: np.ndarray, labels: np.ndarray) -> None:
        rng = self.rng
        if rng.random() < 0.65:
            patch = self._patch(log_uniform(rng, 0.6, 4), log_uniform(rng, 1, 8))
            patch *= min(rng.uniform(0.65, 1.9), 1)
            grey = rng.choice([255, rng.uniform(strip.max() - 1, 255)], p=[0.7, 0.3])
        else:
            patch = self._patch(log_uniform(rng, 1.2, 7), log_uniform(rng, 1, 5))
            slope = rng.normal(0, 0.5) * rng.integers(2)
            grey = rng.uniform(20, 220) + slope * (self.rows - CELL_HEIGHT / 2)
        noise = rng.normal(0, log_uniform(rng, 0.2, 3), strip.shape)
        strip += patch * ((grey + noise).clip(0, 255) - strip)
        opaque = ((patch - 0.7) * 4).clip(0, 1).reshape(CELL_HEIGHT, -1, CELL_WIDTH)
        lost = np.einsum("rnc,nrc->n", opaque, self.inks[labels])
        labels[lost > MOST_INK_LOST] = zones.BLANK


def fit(network: nn.Module, images: Tensor, targets: Tensor, rng: Generator) -> None:
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    layers = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    adam = torch.optim.Adam(
        {"params": layer.parameters(), "lr": RATE * layer.weight.std().item()}
        for layer in layers
    )
    pace = torch.optim.lr_scheduler.LambdaLR(
        adam, lambda step: min((step + 1) / 100, 1 - step / STEPS)
    )
    covers = Covers(rng)
    for batch in train.batches(len(images), BATCH, STEPS):
        strips, labels = images[batch].float(), targets[batch]
        for at in range(len(batch) // 2):
            covers.lay(strips[at, 0].numpy(), labels[at].numpy())
        adam.zero_grad()
        networks.classifier_loss(network(strips), labels).backward()
        adam.step()
        pace.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, default=train.WEIGHTS)
    path = parser.parse_args().weights / "classifier.onnx"

    train.use_one_thread()
    network = load(path)
    rng = np.random.default_rng([train.SEED, *b"refine"])
    art = Artwork(rng, faces=FACES)
    drawn = train.generate(samples.for_refining, rng, art, SAMPLES)
    images, targets = map(torch.from_numpy, drawn)
    torch.manual_seed(train.SEED)
    fit(network, images, targets, np.random.default_rng(train.SEED))
    train.export(network.eval(), images[:1].float(), path)


if __name__ == "__main__":
    main()
