"""The picture of a diagnosis. Layers appear by number, so no name of the user's is typeset."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

lazy from .report import Diagnosis

THEORY, MEASURED = "#E69F00", "#8C8C8C"  # the book's colours for infinite width and for data
_LEGEND = {"frameon": False, "columnspacing": 1, "handletextpad": 0.4, "borderaxespad": 0}


def plot(report: Diagnosis) -> Figure:
    """Draw three panels in a column, which stays legible on a phone."""
    figure = Figure(figsize=(5.4, 5), dpi=130, layout="constrained", facecolor="white")
    *scales, fractions = figure.subplots(3, sharex=True, height_ratios=[3, 3, 2])
    layers = np.arange(len(report.names))
    blamed = np.isin(report.names, [name for fault in report.faults for name in fault.layers])
    measured: dict[str, Any] = {"color": MEASURED, "marker": "o", "markersize": 3}
    for ax, way in zip(scales, ("forward", "backward"), strict=True):
        values = _drawable(getattr(report, way))
        ax.plot(layers, values, label="measured", **measured)
        if theory := report.prediction:
            band = _drawable(getattr(theory, f"{way}_band"))
            ax.plot(layers, _drawable(getattr(theory, way)), "--", color=THEORY, label="theory")
            ax.fill_between(layers, *band, color=THEORY, alpha=0.2, lw=0, label="band if correct")
        if blamed.any():
            ax.plot(layers[blamed], values[blamed], "kx", markersize=5, label="at fault")
        ax.set(ylabel=f"{way} scale", yscale="log" if np.isfinite(values).any() else "linear")
    scales[0].legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=4, **_LEGEND)
    fractions.plot(layers, report.saturated, label="saturated", **measured)
    fractions.plot(layers, report.dead, "k:", marker="s", markersize=2.5, label="dead")
    if report.prediction:
        fractions.plot(layers, report.prediction.saturated, "--", color=THEORY, label="theory")
    fractions.set(xlabel="layer (# in the table)", ylabel="fraction", ylim=(-0.05, 1.05))
    fractions.xaxis.set_major_locator(MaxNLocator(integer=True))
    fractions.legend(loc="lower center", bbox_to_anchor=(0.45, 1), ncols=3, **_LEGEND)
    return figure


def _drawable(values: Any) -> Any:
    """Leave gaps for what a logarithmic axis cannot show."""
    return np.where((values > 1e-60) & (values < 1e60), values, np.nan)
