"""Trains the reader's networks on synthetic samples and writes them as ONNX."""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

import networks
import portraits
import print_samples
import samples
from artwork import Artwork
from samples import Sample

SEED = 9303
WEIGHTS = Path(__file__).resolve().parent.parent / "weights"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# A process draws this many samples at a time.
PART = 500
# The rate of learning holds until this share of the steps is left, then falls.
COOLING = 0.8

Source = Callable[[Generator, Artwork], Iterator[Sample]]


@dataclass(frozen=True)
class Recipe:
    network: Callable[[], nn.Module]
    loss: Callable[[Tensor, Tensor], Tensor]
    source: Source
    # A lot is this many fresh samples, trained on for this many steps.
    samples: int
    batch: int
    steps: int
    lots: int = 1
    # How many variants of the zone's typeface there are to draw with.
    faces: int = 0


RECIPES = {
    "finder": Recipe(
        networks.finder,
        networks.finder_loss,
        samples.for_finder,
        samples=15_000,
        batch=96,
        steps=1500,
        lots=10,
        faces=1000,
    ),
    "spotter": Recipe(
        networks.spotter,
        networks.spotter_loss,
        samples.for_spotter,
        samples=48_000,
        batch=12,
        steps=18_000,
        faces=4000,
    ),
    "classifier": Recipe(
        networks.classifier,
        networks.classifier_loss,
        samples.for_classifier,
        samples=400_000,
        batch=24,
        steps=50_000,
        faces=4000,
    ),
    "portrait": Recipe(
        networks.portrait,
        networks.portrait_loss,
        portraits.for_portrait,
        samples=45_000,
        batch=32,
        steps=5000,
        faces=4000,
    ),
    "tracer": Recipe(
        networks.tracer,
        networks.tracer_loss,
        print_samples.for_tracer,
        samples=42_000,
        batch=16,
        steps=12_000,
    ),
    "transcriber": Recipe(
        networks.transcriber,
        networks.transcriber_loss,
        print_samples.for_transcriber,
        samples=70_000,
        batch=384,
        steps=1000,
        lots=13,
    ),
}


class Muon:
    """Momentum with each filter bank's update made orthogonal.

    torch's own takes only matrices.
    """

    def __init__(self, filters: list[nn.Parameter]) -> None:
        self.momenta = [(weights, torch.zeros_like(weights)) for weights in filters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weights, momentum in self.momenta:
            assert weights.grad is not None
            momentum.lerp_(weights.grad, 0.07)
            update = weights.grad.lerp(momentum, 0.93).flatten(1)
            update /= update.norm() + 1e-7
            for _ in range(5):
                gram = update @ update.T
                update = (
                    3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
                )
            weights.mul_(1 - 0.02 * rate).sub_(update.view(weights.shape), alpha=rate)


@cache
def artwork(faces: int) -> Artwork:
    return Artwork(np.random.default_rng(SEED), faces)


def generate(source: Source, rng: Generator, art: Artwork, count: int) -> Sample:
    """`count` images in one array, and their targets in another."""
    stream = itertools.chain.from_iterable(source(rng, art) for _ in itertools.count())
    images, targets = zip(*itertools.islice(stream, count), strict=True)
    return np.stack(images)[:, None], np.stack(targets)


def draw(name: str, lot: int, part: int) -> Sample:
    """Each part has its own seed, so the number of processes does not change the samples."""
    recipe = RECIPES[name]
    rng = np.random.default_rng([SEED, lot, part, *name.encode()])
    return generate(recipe.source, rng, artwork(recipe.faces), PART)


def lots(name: str, recipe: Recipe, pool: Executor) -> Iterator[list[Tensor]]:
    """Each lot is drawn while the one before it is trained on."""

    def order(lot: int) -> Iterator[Sample]:
        parts = range(recipe.samples // PART if lot < recipe.lots else 0)
        return pool.map(partial(draw, name, lot), parts)

    coming = order(0)
    for lot in range(recipe.lots):
        ready, coming = coming, order(lot + 1)
        yield [
            torch.cat([torch.from_numpy(part).to(DEVICE) for part in parts])
            for parts in zip(*ready, strict=True)
        ]


def batches(count: int, size: int, steps: int) -> Iterator[Tensor]:
    whole = count - count % size
    epochs = (torch.randperm(count)[:whole].split(size) for _ in itertools.count())
    return itertools.islice(itertools.chain.from_iterable(epochs), steps)


def fit(recipe: Recipe, data: Iterator[list[Tensor]]) -> nn.Module:
    network = recipe.network().to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    inner = [p for p in network.parameters() if p.dim() == 4][1:-1]
    rest = [p for p in network.parameters() if all(p is not q for q in inner)]
    muon, adam = Muon(inner), torch.optim.AdamW(rest, weight_decay=0)
    schedule = (
        (images[batch].float(), targets[batch].float())
        for images, targets in data
        for batch in batches(len(images), recipe.batch, recipe.steps)
    )
    # Most CPUs only emulate it.
    half_precision = torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda")
    steps, losses, start = recipe.lots * recipe.steps, [], time.monotonic()
    for step, (images, targets) in enumerate(schedule, 1):
        pace = min(step / 50, 1, (1 - step / steps) / COOLING + 0.005)
        with half_precision:
            output = network(images)
        loss = recipe.loss(output.float(), targets)
        network.zero_grad()
        loss.backward()
        with half_precision:
            muon.step(0.015 * pace)
        adam.param_groups[0]["lr"] = 0.004 * pace
        adam.step()
        losses.append(loss.detach())
        if step % 500 == 0:
            recent, spent = torch.stack(losses).mean(), time.monotonic() - start
            print(f"step {step}/{steps}: loss {recent:.4f}, {spent:.0f} s", flush=True)
            losses.clear()
    return network.cpu().eval()


def export(network: nn.Module, example: Tensor, path: Path) -> None:
    free = {"grey": {2: "height", 3: "width"}, "output": {2: "rows", 3: "columns"}}
    torch.onnx.export(
        network,
        (example,),
        path,
        input_names=["grey"],
        output_names=["output"],
        dynamic_axes=free,
        dynamo=False,
    )


def use_one_thread() -> None:
    """Keeps sums in one order, and leaves the other cores to draw samples."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--lots", type=int, help="in place of each recipe's own number")
    parser.add_argument("--workers", type=int, help="processes that draw samples")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    options = parser.parse_args()

    use_one_thread()
    for name in options.only:
        recipe = replace(RECIPES[name], lots=options.lots or RECIPES[name].lots)
        artwork(recipe.faces)  # before the workers start, so that they share it
        torch.manual_seed(SEED)
        with ProcessPoolExecutor(options.workers, initializer=use_one_thread) as pool:
            network = fit(recipe, lots(name, recipe, pool))
        unseen = draw(name, recipe.lots, 0)
        images, targets = (torch.from_numpy(each).float() for each in unseen)
        with torch.no_grad():
            print(f"{name}: held-out loss {recipe.loss(network(images), targets):.4f}")
        export(network, images[:1], options.out / f"{name}.onnx")


if __name__ == "__main__":
    main()
