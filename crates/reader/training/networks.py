"""The networks and their losses. Each takes grey levels from 0 to 255."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import wording
import zones

Pair = int | tuple[int, int]


def _layer(
    inputs: int, outputs: int, kernel: Pair, stride: Pair, padding: Pair
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Bottleneck(nn.Module):
    """A residual block that narrows first.

    The runtime spends more on gathering a filter's inputs than on multiplying them, and a
    one-pixel filter needs no gathering.
    """

    def __init__(self, channels: int, narrow: int, kernel: Pair, padding: Pair) -> None:
        super().__init__()
        self.narrow = _layer(channels, narrow, 1, 1, 0)
        self.widen = _layer(narrow, channels, kernel, 1, padding)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.widen(self.narrow(features))


class Logarithm(nn.Module):
    """Turns a change of light into an offset, which the first filters can ignore."""

    def forward(self, grey: Tensor) -> Tensor:
        return torch.log(grey * (1 / 160) + 0.15)


class EvenContrast(nn.Module):
    """Gives each stretch of a line the same mean and contrast, in shadow or glare."""

    @staticmethod
    def _local_mean(values: Tensor) -> Tensor:
        columns = values.mean(dim=2, keepdim=True)
        return F.avg_pool2d(columns, (1, 33), 1, (0, 16), count_include_pad=False)

    def forward(self, grey: Tensor) -> Tensor:
        centred = grey - self._local_mean(grey)
        return centred / torch.sqrt(self._local_mean(centred * centred) + 9)


def finder() -> nn.Module:
    return nn.Sequential(
        Logarithm(),
        _layer(1, 24, 6, 4, 1),
        _layer(24, 48, 2, 2, 0),
        Bottleneck(48, 12, 3, 1),
        Bottleneck(48, 12, 3, 1),
        Bottleneck(48, 12, 3, 1),
        nn.Conv2d(48, 4, 1),
    )


def spotter() -> nn.Module:
    return nn.Sequential(
        EvenContrast(),
        _layer(1, 16, 4, 2, 1),
        _layer(16, 32, 4, 2, 1),
        _layer(32, 24, 3, 1, 1),
        _layer(24, 24, (1, 7), 1, (0, 3)),
        _layer(24, 32, 3, 1, 1),
        nn.Conv2d(32, 7, 1),
    )


def classifier() -> nn.Module:
    return nn.Sequential(
        EvenContrast(),
        _layer(1, 32, 6, 2, 2),
        _layer(32, 64, 3, 2, 1),
        Bottleneck(64, 32, 3, 1),
        Bottleneck(64, 32, 3, 1),
        _layer(64, 192, (5, 3), (1, 3), 0),
        Bottleneck(192, 64, (1, 3), (0, 1)),
        nn.Conv2d(192, zones.BLANK + 1, 1),
    )


def portrait() -> nn.Module:
    return nn.Sequential(
        Logarithm(),
        _layer(1, 12, 4, 2, 1),
        _layer(12, 24, 3, 2, 1),
        _layer(24, 40, 4, 2, 1),
        Bottleneck(40, 20, 3, 1),
        Bottleneck(40, 20, 3, 1),
        Bottleneck(40, 20, 3, 1),
        nn.Conv2d(40, 4, 1),
    )


class Context(nn.Module):
    """Adds what a coarser, wider view shows."""

    def __init__(self, channels: int, coarse: int) -> None:
        super().__init__()
        self.view = nn.Sequential(
            _layer(channels, coarse, 3, 2, 1),
            Bottleneck(coarse, coarse // 2, 3, 1),
            Bottleneck(coarse, coarse // 2, 3, 1),
            Bottleneck(coarse, coarse // 2, 3, 1),
            nn.ConvTranspose2d(coarse, channels, 2, 2),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.view(features)


def tracer() -> nn.Module:
    """Takes images whose sides are multiples of 8."""
    return nn.Sequential(
        Logarithm(),
        _layer(1, 16, 4, 2, 1),
        _layer(16, 32, 4, 2, 1),
        Context(32, 64),
        _layer(32, 32, 3, 1, 1),
        nn.Conv2d(32, 6, 1),
    )


def transcriber() -> nn.Module:
    """Gives two frames of classes, one after the other, for every 4 columns."""
    return nn.Sequential(
        EvenContrast(),
        _layer(1, 32, 4, 2, 1),
        _layer(32, 64, 3, 2, 1),
        Bottleneck(64, 32, 3, 1),
        _layer(64, 120, (2, 1), (2, 1), 0),
        Bottleneck(120, 48, 3, 1),
        _layer(120, 240, (3, 1), 1, 0),
        *(Bottleneck(240, 72, (1, 3), (0, 1)) for _ in range(3)),
        *(Bottleneck(240, 60, (1, 5), (0, 2)) for _ in range(3)),
        nn.Conv2d(240, 2 * (len(wording.ALPHABET) + 1), 1),
    )


def _where(weight: Tensor, loss: Tensor) -> Tensor:
    return (weight * loss).sum() / (weight.sum() + 1)


def finder_loss(output: Tensor, target: Tensor) -> Tensor:
    inside = target[:, :1]
    presence = F.binary_cross_entropy_with_logits(output[:, :1], inside)
    error = F.smooth_l1_loss(output[:, 1:], target[:, 1:], reduction="none", beta=0.1)
    return (
        5 * presence + _where(inside, 0.3 * error[:, :2]) + _where(inside, error[:, 2:])
    )


def spotter_loss(output: Tensor, target: Tensor) -> Tensor:
    near = target[:, :4].amax(dim=1, keepdim=True)
    heat = F.binary_cross_entropy_with_logits(output[:, :4], target[:, :4])
    shape = F.smooth_l1_loss(
        output[:, 4:6], target[:, 4:6], reduction="none", beta=0.05
    )
    backwards = F.binary_cross_entropy_with_logits(
        output[:, 6:], target[:, 6:], reduction="none"
    )
    return 15 * heat + 2 * _where(near, shape) + 0.7 * _where(near, backwards)


def classifier_loss(output: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(output[:, :, 0], target.long())


def portrait_loss(output: Tensor, target: Tensor) -> Tensor:
    near = target[:, :1]
    presence = F.binary_cross_entropy_with_logits(output[:, :1], near)
    error = F.smooth_l1_loss(output[:, 1:], target[:, 1:], reduction="none", beta=0.1)
    return 30 * presence + _where(near, 0.3 * error[:, :2]) + _where(near, error[:, 2:])


def tracer_loss(output: Tensor, target: Tensor) -> Tensor:
    inside = target[:, :1]
    presence = F.binary_cross_entropy_with_logits(output[:, :1], inside)
    error = F.smooth_l1_loss(output[:, 1:], target[:, 1:], reduction="none", beta=0.05)
    weights = output.new_tensor([0.7, 0.7, 2, 0.4, 0.4])[:, None, None]
    return 6 * presence + _where(inside, weights * error)


def transcriber_loss(output: Tensor, target: Tensor) -> Tensor:
    """Connectionist temporal classification, for each class in the target."""
    frames = output[:, :, 0].unflatten(1, (2, -1)).permute(3, 1, 0, 2).flatten(0, 1)
    lengths = (target > 0).sum(dim=1)
    total = F.ctc_loss(
        frames.log_softmax(dim=2),
        target.long(),
        torch.full_like(lengths, len(frames)),
        lengths,
        reduction="sum",
        zero_infinity=True,
    )
    return total / lengths.sum()
