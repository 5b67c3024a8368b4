"""A small neural network that learns a correction to some default, under any loss.

scikit-learn's networks take no loss but their own, and importing it takes longer than training this.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from geoloc.arrays import Floats, Ints
from geoloc.estimators.hybrid.votes import Features

Minibatch = tuple[Floats, Callable[[Floats], Floats]]
"""Scaled inputs, and the gradient of the batch's mean loss as a function of the outputs."""

_STEPS, _MOST_STEPS = 256, 32_767
_SCALING_ROWS = 30_000
_LEAST_SPREAD = 0.5
"""Keeps a rare feature from towering over the rest."""
_ROWS_AT_ONCE = 2048
"""So many stay in the processor's cache through all the layers."""
_MOMENTUM, _VARIANCE_DECAY, _EPSILON = 0.9, 0.99, 1e-4
_LEARNING_RATE, _WEIGHT_DECAY = 0.004, 0.1


def as_matrix(features: Features) -> Ints:
    """Features × rows, `packed`."""
    return np.stack([packed(values.astype(np.float32)) for values in features.values()])


def packed(values: Floats) -> Ints:
    """In half the room, as steps of 1/256. `values` is spoiled. NumPy's own float16 is far slower to read."""
    values *= _STEPS
    return np.clip(values, -_MOST_STEPS, _MOST_STEPS, out=values).astype(np.int16)


def unpacked(steps: Ints) -> Floats:
    return np.multiply(steps, 1 / _STEPS, dtype=np.float32)


class Network:
    """Two layers of rectified units beside a linear path. Until it is trained, every output is 0."""

    def __init__(self, inputs: Sequence[Ints], layers: tuple[int, int], outputs: int, seed: int) -> None:
        """`inputs` are features × rows, and set the scale of each feature."""
        every = sum(block.shape[1] for block in inputs) // _SCALING_ROWS + 1
        sample = unpacked(np.hstack([block[:, ::every] for block in inputs]))
        self.used = np.flatnonzero(np.ptp(sample, axis=1) > 0)
        sample = sample[self.used]
        self._low, self._high = sample.min(axis=1), sample.max(axis=1)
        self._mean, self._spread = sample.mean(axis=1), np.maximum(sample.std(axis=1), _LEAST_SPREAD)

        # The input's last column is a constant, which gives the first layer and the output their biases.
        width, rng = len(self.used) + 1, np.random.default_rng(seed)
        self._shapes = [(width, layers[0]), layers, (1, layers[1]), (layers[1], outputs), (width, outputs)]
        self._flat = np.zeros(sum(rows * columns for rows, columns in self._shapes), np.float32)
        for weights in self._split(self._flat)[:2]:
            weights[:] = rng.normal(0, len(weights) ** -0.5, weights.shape)

    def scaled(self, inputs: Ints) -> Floats:
        """Rows × features. Past what it has seen a network extrapolates wildly, so values stop there."""
        scaled = np.ones((len(self.used) + 1, inputs.shape[1]), np.float32)
        np.clip(unpacked(inputs[self.used]), self._low[:, None], self._high[:, None], out=scaled[:-1])
        scaled[:-1] -= self._mean[:, None]
        scaled[:-1] /= self._spread[:, None]
        return scaled.T

    def __call__(self, inputs: Ints) -> Floats:
        """Rows × outputs. In double precision, a row's result does not depend on the rows beside it."""
        weights = self._split(self._flat.astype(float))
        parts = np.split(inputs, range(_ROWS_AT_ONCE, inputs.shape[1], _ROWS_AT_ONCE), axis=1)
        outputs = [_forward(self.scaled(part).astype(float), weights)[-1] for part in parts]
        return np.concatenate(outputs, dtype=np.float32)

    def train(self, batches: Iterable[Minibatch], steps: int) -> None:
        """Adam, with weight decay and a rate that falls to 0. Few batches move it little from the default."""
        gradient, mean, variance = np.zeros((3, len(self._flat)), np.float32)
        weights, slopes = self._split(self._flat), self._split(gradient)
        for step, (inputs, loss_gradient) in enumerate(batches):
            first, second, outputs = _forward(inputs, weights)
            at_outputs = loss_gradient(outputs)
            at_second = at_outputs @ weights[3].T * (second > 0)
            at_first = at_second @ weights[1].T * (first > 0)
            np.matmul(inputs.T, at_first, out=slopes[0])
            np.matmul(first.T, at_second, out=slopes[1])
            slopes[2][:] = np.ones(len(inputs), np.float32) @ at_second
            np.matmul(second.T, at_outputs, out=slopes[3])
            np.matmul(inputs.T, at_outputs, out=slopes[4])

            mean += (1 - _MOMENTUM) * (gradient - mean)
            variance += (1 - _VARIANCE_DECAY) * (gradient * gradient - variance)
            spread = np.sqrt(variance / (1 - _VARIANCE_DECAY ** (step + 1))) + _EPSILON
            self._flat -= _LEARNING_RATE * (1 - step / steps) * (mean / spread + _WEIGHT_DECAY * self._flat)

    def _split(self, flat: Floats) -> list[Floats]:
        ends = np.cumsum([rows * columns for rows, columns in self._shapes])
        return [
            part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), self._shapes, strict=True)
        ]


def _forward(inputs: Floats, weights: list[Floats]) -> tuple[Floats, Floats, Floats]:
    first = inputs @ weights[0]
    np.maximum(first, 0, out=first)
    second = first @ weights[1]
    second += weights[2]
    np.maximum(second, 0, out=second)
    return first, second, second @ weights[3] + inputs @ weights[4]
