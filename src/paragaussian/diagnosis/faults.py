"""Judging a stack's weights: which layers are mis-scaled, and what would mend them."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..arguments import Array, Mask
from .prediction import Stack, forecast, log_mean_square
from .responses import Response

TOLERANCE = 2 * np.log(1.5)  # wrong weights may change the scale by half, singly or all together
# On standardised inputs, PyTorch's default gives a variance of 1/3, and a gain of 5/3 gives 2.8.
FIRST_VARIANCE = (0.1, 4.0)
MAX_DRIFT = 100  # by how much the forecast scale may change across the hidden layers
NO_GAIN = (
    "No gain alone can steady this activation at this depth. Take the variances of the weights "
    "and biases from paragaussian.critical, or use fewer layers."
)


@dataclass(frozen=True)
class Fault:
    """Something wrong, in words, with the factors on named layers' weights that mend it."""

    message: str
    layers: tuple[str, ...] = ()
    scales: dict[str, float] = field(default_factory=dict)


def _drift(stack: Stack, weight_vars: Array) -> float:
    """Return the largest factor between two hidden layers' forecast scales, in either direction."""
    _, forward, backward = forecast(stack, weight_vars)
    scales = np.array([forward, backward * np.sqrt(stack.fan_out)])
    hidden = scales[:, : max(len(weight_vars) - 1, 1)]
    return float((hidden.max(axis=1) / np.maximum(hidden.min(axis=1), 1e-150)).max())


def _sensitivity(stack: Stack, weight_vars: Array) -> float:
    """Return how far apart two scales get that start twofold apart: far, if the map is unstable."""
    apart = replace(stack, inputs=stack.inputs.mean() * np.array([0.5, 2]))
    log_k, _, _ = forecast(apart, weight_vars)
    return float(np.exp(np.diff(log_k).max() / 2))


def judge(stack: Stack, names: list[str]) -> tuple[Array, list[Fault]]:
    """Return the weight variances once mended, and the faults."""
    later = map(
        Response.sensible_weight_vars, stack.responses[:-1], stack.bias_var[1:], strict=True
    )
    low, high = np.vstack([np.divide(FIRST_VARIANCE, stack.inputs.mean()), *later]).T
    index = np.arange(len(names))
    hidden = (index > 0) & (index < len(names) - 1)
    wrong = _wrong_layers(stack, low, high, hidden)
    mended = _mended(stack, low, high, hidden, wrong)

    limit = max(MAX_DRIFT, 5 * len(names))  # critical tanh loses gradient in step with depth
    if _drift(stack, mended) > limit:  # try setting every hidden layer afresh
        calm = _calmest(stack, low, high, hidden, mended)
        is_steady = max(_drift(stack, calm), _sensitivity(stack, calm)) <= limit
        if is_steady:
            mended, wrong = calm, wrong | hidden
    else:
        is_steady = _sensitivity(stack, mended) <= limit
    faults = _faults(stack, names, mended, wrong)
    return mended, faults if is_steady else [Fault(NO_GAIN), *faults]


def _wrong_layers(stack: Stack, low: Array, high: Array, hidden: Mask) -> Mask:
    """Mark the layers whose weight variances are too far outside the range `low` to `high`."""
    fan_ratio = np.where(hidden, stack.fan_in / stack.fan_out, 1)  # fan-out scaling is right too
    floor, ceiling = low * np.minimum(fan_ratio, 1), high * np.maximum(fan_ratio, 1)

    # The variance of a few weights is itself noisy, so allow for that.
    shift, below, above = np.array([log_mean_square(n) for n in stack.fan_in * stack.fan_out]).T
    log_vars = np.log(stack.weight_var + 1e-300) - shift
    short, over = np.log(floor) - log_vars, log_vars - np.log(ceiling)
    short[-1] = 0  # the head may start as small as it likes
    wrong: Mask = (over > TOLERANCE + above) | (short > TOLERANCE + below)
    rest = hidden & ~wrong
    if max(short[rest].sum(), over[rest].sum()) > TOLERANCE + np.linalg.norm(below[rest]):
        wrong |= rest
    return wrong


def _mended(stack: Stack, low: Array, high: Array, hidden: Mask, wrong: Mask) -> Array:
    """Return the weight variances, with those of the `wrong` layers put right."""
    mended = stack.weight_var.copy()
    if wrong[0]:
        mended[0] = 1 / stack.inputs.mean()
    culprits, sound = np.append(False, wrong[1:]), hidden & ~wrong
    if sound.sum() > culprits.sum():  # follow the layers that are right
        usual = np.median((stack.weight_var / low)[sound])
        mended[culprits] = np.clip(usual * low, low, high)[culprits]
    elif culprits.any():
        mended = _calmest(stack, low, high, culprits, mended)
    return mended


def _calmest(stack: Stack, low: Array, high: Array, chosen: Mask, others: Array) -> Array:
    """Try weight variances across the range for the chosen layers, and keep the least drift."""
    steps = np.linspace(0, 1, 17 if (high > 1.01 * low)[chosen].any() else 1)
    trials = (np.where(chosen, low * (high / low) ** step, others) for step in steps)
    return min(trials, key=lambda trial: _drift(stack, trial))


def _faults(stack: Stack, names: list[str], mended: Array, wrong: Mask) -> list[Fault]:
    """Put the wrong weights into words, and any biases that are too large."""
    faults, index = [], np.arange(len(names))
    scales = np.sqrt(mended / (stack.weight_var + 1e-300))
    for group in (index == 0, (index > 0) & (scales > 1), (index > 0) & (scales <= 1)):
        if len(chosen := index[wrong & group]):
            mends = {names[layer]: float(scales[layer]) for layer in chosen}
            cause = f" for inputs of scale {stack.inputs.mean() ** 0.5:.3g}" if group[0] else ""
            faults.append(_misscaled(mends, cause))
    if large := tuple(names[layer] for layer in np.flatnonzero(stack.bias_var[:-1] > 9)):
        faults.append(Fault(f"The biases of {listed(large)} swamp the signal: zero them.", large))
    return faults


def listed(names: tuple[str, ...]) -> str:
    """Name a few layers, or the first and last of many."""
    if len(names) > 3:
        return f"{len(names)} layers, from {names[0]!r} to {names[-1]!r},"
    return f"layer{'s' * (len(names) > 1)} {', '.join(map(repr, names))}"


def _misscaled(scales: dict[str, float], cause: str) -> Fault:
    least, most = min(scales.values()), max(scales.values())
    factor = f"{least:.3g}" if len(scales) == 1 else f"{least:.3g} to {most:.3g} (see .scales)"
    size = "small" if least > 1 else "large"
    message = f"The weights of {listed(tuple(scales))} are too {size}{cause}: multiply by {factor}."
    return Fault(message, tuple(scales), scales)
