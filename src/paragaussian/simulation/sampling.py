"""Draws of Σ and of neurons, one for each of many independent networks."""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from ..arguments import Array, layer_index, whole_number
from ..gaussian.covariance import as_covariance
from ..limits import require_room
from ..network import Network
from .chain import Chain
from .chunks import Chunk, run_chunks
from .factors import covariances


def sample_covariance(
    net: Network,
    K0: Any,
    networks: int = 2**16,
    *,
    seed: int = 0,
    layers: Iterable[int] | None = None,
) -> Array:
    """Draw the random covariance Σ of the last layer, once for each network (chapters 7 and 9).

    Parameters
    ----------
    net : Network
    K0 : float or array_like, shape (A, A)
        The covariance of layer 0 on A inputs.
    networks : int
        The number of independent networks. The result may take up to 4 GiB.
    seed : int
        Fixes the result, whatever the number of threads (one for each core, or
        ``OMP_NUM_THREADS``). Different seeds give independent draws.
    layers : sequence of int, optional
        Follow each network through these layers, which adds a leading axis to the result.

    Returns
    -------
    ndarray, shape (networks, A, A) or (len(layers), networks, A, A)

    Notes
    -----
    Any subset of the inputs has the right law, so one run on five inputs serves ten pairs.

    Examples
    --------
    >>> sigma = sample_covariance(Network(width=100, depth=8), 1.0, networks=2**16)
    >>> sigma.shape, round(float(sigma.mean()), 1)
    ((65536, 1, 1), 1.0)
    """
    K0 = as_covariance("K0", K0)

    def read(factor: Array, layer: int, chunk: Chunk, out: Array) -> None:
        out[:] = covariances(factor).transpose(2, 0, 1) if layer else K0

    return _draw(net, K0, networks, seed, layers, len(K0), read)


def sample(
    net: Network,
    K0: Any,
    networks: int = 2**16,
    neurons: int = 1,
    *,
    seed: int = 0,
    layers: Iterable[int] | None = None,
) -> Array:
    """Draw neurons of the last layer, before their activation, from each network (chapter 9).

    The arguments are those of `sample_covariance`, and the same seed gives the same networks.
    With `layers`, the neurons of each layer are read out by weights of their own: they share the
    network's Σ, but are not among the neurons that feed the next layer.

    Parameters
    ----------
    neurons : int
        How many neurons to draw from each network.

    Returns
    -------
    ndarray, shape (networks, A, neurons) or (len(layers), networks, A, neurons)

    Examples
    --------
    >>> z = sample(Network(width=100, depth=8), np.eye(2), networks=1000, neurons=3, layers=[2, 8])
    >>> z.shape
    (2, 1000, 2, 3)
    """
    neurons = whole_number("neurons", neurons, least=1)

    def read(factor: Array, layer: int, chunk: Chunk, out: Array) -> None:
        rng, step = chunk.generator(layer), max(1, 2**18 // out[..., 0].size)
        for part in np.split(out, range(step, neurons, step), axis=2):
            normals = rng.standard_normal((factor.shape[1], part.shape[2], chunk.size))
            part[:] = np.einsum("arn,rkn->akn", factor, normals).transpose(2, 0, 1)

    return _draw(net, as_covariance("K0", K0), networks, seed, layers, neurons, read)


def _draw(
    net: Network,
    K0: Array,
    networks: int,
    seed: int,
    layers: Iterable[int] | None,
    columns: int,
    read: Callable[[Array, int, Chunk, Array], None],
) -> Array:
    """Walk every network as far as the deepest of `layers`, and `read` those into the result."""
    if layers is not None and not np.iterable(layers):
        raise ValueError(f"layers must be a list of layers, such as [2, 4], not {layers!r}")
    wanted = [layer_index(layer, net.depth) for layer in ([-1] if layers is None else layers)]
    if not wanted:
        raise ValueError("layers must name at least one layer")
    shape = (len(wanted), whole_number("networks", networks, least=1), len(K0), columns)
    require_room(math.prod(shape), "the result", "ask for fewer networks, and vary the seed")
    slots: dict[int, list[int]] = {}
    for slot, layer in enumerate(wanted):
        slots.setdefault(layer, []).append(slot)
    chain = Chain(net, K0)
    result = np.empty(shape)

    def fill(chunk: Chunk) -> None:
        rows = slice(chunk.first, chunk.first + chunk.size)
        for layer, factor in enumerate(islice(chain.walk(chunk), max(wanted) + 1)):
            for slot in slots.get(layer, ()):
                read(factor, layer, chunk, result[slot, rows])

    run_chunks(fill, lambda _: None, shape[1], chain.chunk_size(shape[1]), seed)
    return result[0] if layers is None else result
