"""Setting a claim beside its evidence, and raising when they disagree."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import sympy

from ..arguments import Array, as_array
from .evidence import evidence_table

STANDARD_ERRORS = 5  # a true claim strays this far once in 1.7 million checks
EXTRA_ERRORS = 2  # with this much more room, a false claim is caught 39 times in 40
RELATIVE_RESOLUTION = 0.1
ROUNDING = 1e-9


class CheckFailed(AssertionError):
    """The evidence contradicts a claim, or is too weak to test it."""


def check(
    claim: str,
    theory: Any,
    estimate: Any = None,
    se: Any = None,
    *,
    samples: Any = None,
    allowance: Any = 0.0,
    why: str = "",
    resolution: float | None = None,
    at: Sequence[object] | None = None,
    result: str | None = None,  # read from the chapter's source, by tests/test_no_drift.py
) -> None:
    """Print a claim beside its evidence, and raise `CheckFailed` unless they agree.

    An estimate must lie within 5 standard errors, plus the allowance, of the theory. The evidence
    must also be able to refute a claim 10% off: 7 standard errors, plus the allowance, must be
    within 10% of the theory, or within the stated resolution. With no standard error and no
    allowance, the two must agree to 1e-9 of the largest entry, or to the stated resolution.
    SymPy expressions with symbols in them must be identical. Arrays are compared entry by entry.

    Parameters
    ----------
    claim : str
        What is being checked, in words.
    theory, estimate, se : array_like
        The claimed value, the value found, and the standard error of their difference.
    samples : array_like, optional
        In place of `estimate` and `se`: independent draws along the first axis, whose mean
        estimates the theory.
    allowance, why : array_like and str, optional
        How far an approximate claim may be off, and the reason.
    resolution : float, optional
        The absolute error that the check can detect. A claim of zero must state one.
    at : sequence, optional
        A name for each entry.
    result : str, optional
        The label of the book's numbered result that this checks.

    Examples
    --------
    >>> check("Var(3X) = 9", theory=9, estimate=8.99, se=0.02)
    ✓ Var(3X) = 9
        theory   estimate    s.e.
             9      8.990   0.020
    """
    if (samples is None) == (estimate is None) or (samples is not None and se is not None):
        raise ValueError("give either an estimate, with its se if it has one, or samples")
    if samples is not None:
        estimate, se = _mean_and_error(samples)
    if _has_symbols(theory) or _has_symbols(estimate):
        return _check_identity(claim, theory, estimate)
    theory, estimate, errors, allowance = _aligned(theory, estimate, se, allowance)
    if allowance.any() and not why:
        raise ValueError("an allowance for bias needs its reason: pass why=...")
    if resolution is not None and not 0 < resolution < np.inf:
        raise ValueError(f"resolution must be a positive finite number, not {resolution!r}")

    is_exact = se is None and not allowance.any()
    # Rounding is on the scale of the largest entry, but must not excuse an error in a small one.
    size = np.abs(theory)
    is_tiny = size < 1e-14 * size.max()
    rounding: Any = np.minimum(ROUNDING * size.max(), np.where(is_tiny, np.inf, size / 100))
    if is_exact and resolution is not None:
        rounding = resolution
    tolerance = STANDARD_ERRORS * errors + allowance + rounding
    with np.errstate(over="ignore", invalid="ignore"):
        excess = np.abs(estimate - theory) / np.maximum(tolerance, np.finfo(float).tiny)
    detectable = np.maximum(RELATIVE_RESOLUTION * np.abs(theory), resolution or 0.0)
    reach = (STANDARD_ERRORS + EXTRA_ERRORS) * errors + allowance

    columns = {"theory": theory, "computed" if se is None else "estimate": estimate}
    notes = [f"allowance for bias up to {allowance.max():.2g}: {why}"] if allowance.any() else []
    notes += [f"resolution {resolution:.2g}"] if resolution is not None else []
    fault, badness = None, excess
    if not (excess <= 1).all():
        fault = "the evidence and the theory disagree"
    elif resolution is None and not (theory.any() if is_exact else theory.all()):
        fault = "a claim of zero must state its resolution"
    elif not (reach <= detectable).all():
        off = "10%" if resolution is None else f"{resolution:.2g}"
        fault = f"the error bar is too wide to tell this claim from one {off} off"
        badness = reach - detectable
    _conclude(claim, fault, evidence_table(columns, errors, badness, at, notes))


def check_less(
    claim: str,
    smaller: Any,
    larger: Any,
    se: Any = None,
    *,
    at: Sequence[object] | None = None,
    result: str | None = None,  # read from the chapter's source, by tests/test_no_drift.py
) -> None:
    """Print an inequality, and raise `CheckFailed` unless it holds by over 5 standard errors.

    `se` is the standard error of the difference. `at` and `result` are as in `check`.

    Examples
    --------
    >>> check_less("the tail is heavier than a Gaussian's", 0.0027, 0.0081, se=0.0001)
    ✓ the tail is heavier than a Gaussian's
        smaller    larger      s.e.
         0.0027   0.00810   0.00010
    """
    smaller, larger, errors = _aligned(smaller, larger, se)
    shortfall = smaller + STANDARD_ERRORS * errors - larger
    fault = None if (shortfall < 0).all() else "the evidence does not show this inequality"
    columns = {"smaller": smaller, "larger": larger}
    _conclude(claim, fault, evidence_table(columns, errors, shortfall, at, notes=[]))


def _conclude(claim: str, fault: str | None, lines: list[str]) -> None:
    evidence = "".join(f"\n    {line}" for line in lines)
    if fault:
        raise CheckFailed(f"{claim}: {fault}{evidence}")
    print(f"✓ {claim}{evidence}")


def _mean_and_error(samples: Any) -> tuple[Array, Array]:
    draws = np.atleast_1d(as_array(samples))
    # Below this, the standard error is itself so noisy that 5 of them raise false alarms.
    if len(draws) < 64:
        raise ValueError(f"a standard error needs at least 64 samples, not {len(draws)}")
    return draws.mean(axis=0), draws.std(axis=0, ddof=1) / np.sqrt(len(draws))


def _aligned(first: Any, second: Any, *margins: Any) -> list[Array]:
    """Broadcast two sides and their margins, but never a row of values against a column."""
    sides = [as_array(first), as_array(second)]
    widths = [as_array(0.0 if margin is None else margin) for margin in margins]
    if any((width < 0).any() for width in widths):
        raise ValueError("a standard error or an allowance cannot be negative")
    arrays = np.broadcast_arrays(*sides, *widths)
    if not 0 < arrays[0].size <= max(side.size for side in sides):
        shapes = ", ".join(str(array.shape) for array in sides + widths)
        raise ValueError(f"cannot compare shapes {shapes} entry by entry")
    return [array.ravel() for array in arrays]


def _has_symbols(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_symbols, value))
    return "sympy" in sys.modules and bool(getattr(value, "free_symbols", None))


def _check_identity(claim: str, theory: Any, derived: Any) -> None:
    left, right = (
        sympy.Matrix(side if np.iterable(side) or hasattr(side, "shape") else [side])
        for side in (theory, derived)
    )
    difference = (left - right).applyfunc(lambda entry: sympy.simplify(sympy.expand(entry)))
    if any(entry != 0 for entry in difference):
        return _conclude(claim, "the two sides differ", [f"by {entry}" for entry in difference])
    shown = str(theory)
    _conclude(claim, None, [f"both sides are {shown if len(shown) <= 60 else 'identical'}"])
