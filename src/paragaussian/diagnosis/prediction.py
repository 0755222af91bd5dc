"""The forecast for a stack of linear layers, and the band that finite width allows around it."""

from dataclasses import dataclass
from functools import lru_cache
from math import log

import numpy as np
from scipy.special import digamma, gammaincinv, ndtr

from ..arguments import Array
from .responses import Response

SIGMAS = 4  # the band's half-width in standard deviations: a deep network has many layers to stray
TINY = 1e-130


@dataclass(frozen=True)
class Stack:
    """What the theory needs to know of a model. The arrays have an entry for each layer."""

    inputs: Array  # mean squares of the first layer's inputs, in groups of equal size
    fan_in: Array
    fan_out: Array
    weight_var: Array
    bias_var: Array
    responses: list[Response]  # of the activation after each layer


@dataclass(frozen=True)
class Prediction:
    """The theory's values for each layer (chapter 20).

    `forward`, `backward` and `saturated` are for infinite width, at the variances that the
    model's weights and biases have. Each band has shape (2, layers): the lowest and highest
    scale of a network of the same widths that is correctly initialised.
    """

    forward: Array
    backward: Array
    saturated: Array
    forward_band: Array
    backward_band: Array


@lru_cache(maxsize=256)
def log_mean_square(terms: float) -> tuple[float, float, float]:
    """For the log of the mean of `terms` squared normals: its mean, and its reach down and up."""
    mean = digamma(terms / 2)
    low, high = np.log(gammaincinv(terms / 2, ndtr([-SIGMAS, SIGMAS])))
    return mean - np.log(terms / 2), mean - low, high - mean


def _log_k(stack: Stack, layer: int, weight_vars: Array, log_signal: Array) -> Array:
    """Return a layer's log K, given the log of its input's mean square."""
    from_weights = log(weight_vars[layer] + TINY) + log_signal
    log_k = np.logaddexp(from_weights, log(stack.bias_var[layer] + TINY))
    return np.asarray(np.minimum(log_k, 600))  # far past any overflow in the model


def _log_chi(stack: Stack, weight_vars: Array, log_k: Array) -> Array:
    """Return the log of the factor on a gradient's mean square, for each step back."""
    slopes = [
        response("log_gradient", k)
        for response, k in zip(stack.responses[:-1], log_k, strict=False)
    ]
    factors = np.log(weight_vars * stack.fan_out / stack.fan_in + TINY)[1:]
    return np.asarray((np.reshape(slopes, log_k[1:].shape).T + factors).T)


def _from_the_end(steps: Array) -> Array:
    return np.cumsum(np.concatenate([steps, np.zeros((1, *steps.shape[1:]))])[::-1], axis=0)[::-1]


def _scale(log_squares: Array) -> Array:
    """Turn logs of mean squares into a root mean square over the groups of inputs."""
    return np.asarray(np.sqrt(np.exp(np.minimum(log_squares, 700)).mean(axis=-1)))


def forecast(stack: Stack, weight_vars: Array) -> tuple[Array, Array, Array]:
    """Return log K, the forward scale, and the backward scale relative to the last layer's."""
    log_k = np.zeros((len(weight_vars), len(stack.inputs)))
    log_k[0] = _log_k(stack, 0, weight_vars, np.log(stack.inputs + TINY))
    for layer, response in enumerate(stack.responses[:-1], start=1):
        log_k[layer] = _log_k(stack, layer, weight_vars, response("log_signal", log_k[layer - 1]))
    return log_k, _scale(log_k), _scale(_from_the_end(_log_chi(stack, weight_vars, log_k)))


def bands(stack: Stack, weight_vars: Array) -> tuple[Array, Array]:
    """Return the forward and backward bands of networks with these weight variances.

    They are worked out for one input at a time, since a batch's average wanders less. The centre
    and both edges of log Σ go through the variance map, and each layer widens them by its noise.
    """
    depth = len(weight_vars)
    log_k = np.zeros((depth, 3, len(stack.inputs)))  # lower edge, centre, upper edge
    log_k[0] = _log_k(stack, 0, weight_vars, np.log(stack.inputs + TINY))
    memory, noise = np.zeros((2, depth, len(stack.inputs)))
    sides = np.array([[-1], [0], [1]])
    for layer, response in enumerate(stack.responses[:-1], start=1):
        before, n = log_k[layer - 1], stack.fan_in[layer]
        mapped = _log_k(stack, layer, weight_vars, response("log_signal", before))
        from_weights = 1 - stack.bias_var[layer] * np.exp(-mapped)
        step = np.log1p(from_weights**2 * np.maximum(response("signal_noise", before), 0) / n)
        reach = np.sqrt((mapped - mapped[1]) ** 2 + SIGMAS**2 * step)
        log_k[layer] = mapped[1] - step[1] / 2 + sides * reach
        memory[layer] = (mapped[2] - mapped[0]) / (reach[2] + reach[0] + TINY)
        noise[layer - 1] = np.log1p(response("gradient_noise", before[1]) / n)
    forward = _with_readout(
        stack, log_k[:, 1], log_k[:, 1] - log_k[:, 0], log_k[:, 2] - log_k[:, 1]
    )

    # A gradient has noise of its own, and inherits Σ's, which is correlated from layer to layer.
    low, centre, high = (_log_chi(stack, weight_vars, log_k[:, side]) for side in range(3))
    swing, later = (high - low) / 2, np.zeros_like(noise)
    for layer in reversed(range(depth - 2)):
        later[layer] = memory[layer + 1] * (swing[layer + 1] + later[layer + 1])
    inherited, own = _from_the_end(swing * (swing + 2 * later[:-1])), _from_the_end(noise[:-1])
    reach = np.sqrt(np.abs(inherited)) + SIGMAS * np.sqrt(own)
    backward = _with_readout(stack, _from_the_end(centre) - own / 2, reach, reach)
    return forward, backward


def _with_readout(stack: Stack, centre: Array, below: Array, above: Array) -> Array:
    """Add the noise of measuring a variance on a layer's few neurons."""
    shift, down, up = np.array([log_mean_square(n) for n in stack.fan_out]).T[..., None]
    return _scale(centre + shift + np.array([-np.hypot(below, down), np.hypot(above, up)]))


def predict(stack: Stack, mended: Array, last_gradient: float) -> Prediction:
    """Forecast the model as it is, and set around that the band of one with `mended` weights."""
    log_k, forward, backward = forecast(stack, stack.weight_var)
    saturated = np.array(
        [response.saturated(k) for response, k in zip(stack.responses, log_k, strict=True)]
    )
    forward_band, backward_band = bands(stack, mended)
    return Prediction(
        forward, last_gradient * backward, saturated, forward_band, last_gradient * backward_band
    )
