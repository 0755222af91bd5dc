"""Integrals of functions that we know nothing about, in a few dimensions."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.polynomial import hermite_e, legendre
lazy from scipy.integrate import quad_vec
lazy from scipy.special import ndtri
lazy from scipy.stats import qmc

from ..arguments import Array

BLOCK = 2**14
MAX_POINTS = 2**28
PRODUCT_RULE_POINTS = 2**21
LINES = 64
NEGLIGIBLE = 1e-6  # quasi-Monte Carlo would not improve on a relative error this small


def sobol_normals(dim: int, blocks: int) -> Iterator[Array]:
    """Yield blocks of evenly spread standard normal points, one in each column."""
    sequence = qmc.Sobol(dim, bits=52, seed=0)
    for _ in range(blocks):
        yield ndtri(sequence.random(BLOCK).T)


def normal_expectation(function: Callable[[Array], Array], dim: int) -> float:
    """Return E function(G) for a standard normal vector G. `function` takes columns."""
    if dim == 0:
        return float(function(np.empty((0, 1)))[0])
    if dim == 1:

        def weighted(y: float) -> Array:
            return function(np.array([[y]])) * math.exp(-y * y / 2) / math.sqrt(2 * math.pi)

        cuts = np.arange(-8, 9)
        return float(quad_vec(weighted, -30, 30, epsrel=1e-11, points=cuts, limit=500)[0][0])
    most_nodes = min(int(PRODUCT_RULE_POINTS ** (1 / dim)), 120)
    previous = math.nan
    for nodes in [*(n for n in (7, 8, 24) if n < most_nodes - 1), most_nodes - 1, most_nodes]:
        if nodes < 5:  # too few even for a constant times the Hermite correction squared
            break
        value, size = _gauss_hermite(function, dim, nodes)
        agree = abs(value - previous) < 1e-11 * size
        if agree and _error_along_lines(function, dim, nodes) < NEGLIGIBLE * size:
            return value
        previous = value
    # No rule will do, so the function is rough. Wider points tame the polynomial's tails.
    spread = math.sqrt(1 + 2 / dim)
    total = sum(
        np.mean(function(spread * y) * np.exp((1 - spread**2) * np.sum(y * y, axis=0) / 2))
        for y in sobol_normals(dim, blocks=128)
    )
    return float(total * spread**dim / 128)


def _gauss_hermite(function: Callable[[Array], Array], dim: int, nodes: int) -> tuple[float, float]:
    """Return the product rule's value for E function(G), and for E |function(G)|."""
    points, weights = hermite_e.hermegauss(nodes)
    weights = weights / weights.sum()
    value = size = 0.0
    for index in map(np.array, _grid_blocks([nodes] * dim)):
        terms = function(points[index]) * weights[index].prod(axis=0)
        value, size = value + terms.sum(), size + np.abs(terms).sum()
    return float(value), float(size)


def _error_along_lines(function: Callable[[Array], Array], dim: int, nodes: int) -> float:
    """Estimate what the product rule misses between its nodes and beyond them.

    Two rules can agree because both miss the same thing. So on random lines parallel to each
    axis, compare the rule with a fine grid that reaches further.
    """
    points, weights = hermite_e.hermegauss(nodes)
    grid, step = np.linspace(-points[-1] - 5, points[-1] + 5, BLOCK // LINES, retstep=True)
    grids = grid + step * np.arange(LINES)[:, None] / LINES  # staggered, to leave no common gap
    along = np.hstack([np.tile(points, (LINES, 1)), grids])
    signed = np.hstack([np.tile(weights, (LINES, 1)), -step * np.exp(-(grids**2) / 2)])
    through = np.random.default_rng(0).standard_normal((dim, LINES))
    error = 0.0
    for axis in range(dim):
        y = through.repeat(along.shape[1], axis=1)
        y[axis] = along.ravel()
        error += np.abs((function(y).reshape(along.shape) * signed).sum(axis=1)).mean()
    return error / math.sqrt(2 * math.pi)


def box_integrals(
    density: Callable[[Array], Array], edges: Sequence[Array], scales: Array
) -> Array:
    """Integrate over each box of a grid a density that is smooth on the given scales."""
    panels = [np.ceil(np.diff(e) / (2 * s)).astype(int) for e, s in zip(edges, scales, strict=True)]
    orders = [
        4 + math.ceil(3 * min(np.diff(e).max() / s, 2)) for e, s in zip(edges, scales, strict=True)
    ]
    shape = [len(count) for count in panels]
    lengths = [int(count.sum()) * order for count, order in zip(panels, orders, strict=True)]
    if max(math.prod(lengths), math.prod(shape)) > MAX_POINTS:
        raise ValueError(
            f"these bins need more than {MAX_POINTS:,} points: use fewer or smaller bins, "
            "or a marginal in fewer dimensions"
        )
    rules = list(map(_panel_rule, edges, panels, orders, strict=True))
    masses = np.zeros(math.prod(shape))
    for index in _grid_blocks(lengths):
        points, weights, bins = zip(
            *([part[i] for part in rule] for rule, i in zip(rules, index, strict=True)), strict=True
        )
        terms = density(np.transpose(points)) * np.prod(weights, axis=0)
        np.add.at(masses, np.ravel_multi_index(bins, shape), terms)
    return masses.reshape(shape)


def _panel_rule(edges: Array, panels: np.ndarray, order: int) -> tuple[np.ndarray, ...]:
    """Return Gauss–Legendre points, their weights and their bins, with each bin cut into panels."""
    nodes, weights = legendre.leggauss(order)
    bins = np.repeat(np.arange(len(panels)), panels)
    position = np.arange(len(bins)) - (np.cumsum(panels) - panels)[bins]
    widths = (np.diff(edges)[bins] / panels[bins])[:, None]
    points = edges[bins, None] + widths * (position[:, None] + (nodes + 1) / 2)
    return points.ravel(), (widths * weights / 2).ravel(), np.repeat(bins, order)


def _grid_blocks(lengths: Sequence[int]) -> Iterator[tuple[np.ndarray, ...]]:
    total = math.prod(lengths)
    for start in range(0, total, BLOCK):
        yield np.unravel_index(np.arange(start, min(start + BLOCK, total)), lengths)
