"""A figure with sliders: live with a kernel, and drawn in advance for the site."""

import base64
import io
import itertools
import math
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
lazy import ipywidgets
lazy from IPython.display import display

MAX_FRAMES = 200  # at some 15 kB each, this many fill a page

type Position = tuple[int, ...]  # an index into the values of each slider


@dataclass(frozen=True)
class Slider:
    """A parameter of `explore`.

    Parameters
    ----------
    label : str
        What the slider moves, as plain text.
    values : sequence
        The two or more values that it steps through. Floats are shown to four digits.
    start : optional
        The value shown first, and in print. By default, the first.

    Examples
    --------
    >>> slider = Slider("gain", [1, 2**0.5, 2], start=2**0.5)
    >>> slider.texts, slider.start_index
    (['1', '1.414', '2'], 1)
    """

    label: str
    values: Collection[Any]
    start: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(self.values))
        if not 2 <= len(set(self.texts)) == len(self.texts):
            raise ValueError(f"slider {self.label!r} needs two or more values, all different")
        if self.start is not None and _text(self.start) not in self.texts:
            raise ValueError(f"slider {self.label!r} starts at {self.start}, not among its values")

    @property
    def texts(self) -> list[str]:
        """The values, as the reader sees them."""
        return [_text(value) for value in self.values]

    @property
    def start_index(self) -> int:
        """The place of `start` among the values."""
        return 0 if self.start is None else self.texts.index(_text(self.start))


def explore(draw: Callable[..., Figure], *, alt: str, **sliders: Slider) -> None:
    """Show a figure in a notebook, with a slider for each of its parameters.

    With a kernel, moving a slider calls `draw` again. The book's build sets the environment
    variable ``PARAGAUSSIAN_STATIC=1``, and then every combination of values is drawn at once, so
    that the site's sliders need no kernel. Print shows the starting values.

    Parameters
    ----------
    draw : callable
        Takes one keyword argument for each slider, and returns a Matplotlib figure.
    alt : str
        What the figure shows, for a reader who cannot see it.
    **sliders : Slider
        One for each argument of `draw`, with at most 200 combinations of values in all.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> def draw(n):
    ...     fig, ax = plt.subplots()
    ...     ax.plot([k**0.5 for k in range(n)])
    ...     return fig
    >>> explore(draw, alt="The square root flattens.", n=Slider("steps", [10, 100]))
    The square root flattens.
    """
    if not alt.strip():
        raise ValueError("alt must say what the figure shows")
    if not sliders or not all(isinstance(slider, Slider) for slider in sliders.values()):
        raise TypeError("explore needs a Slider for each argument of draw, as in n=Slider(...)")
    controls = list(sliders.values())
    if (count := math.prod(len(slider.values) for slider in controls)) > MAX_FRAMES:
        raise ValueError(f"the sliders have {count} combinations, and the limit is {MAX_FRAMES}")

    def frame(position: Position) -> str:
        chosen = list(zip(sliders.items(), position, strict=True))
        picture = _picture(draw, {name: list(s.values)[i] for (name, s), i in chosen})
        setting = ", ".join(f"{s.label} = {s.texts[i]}" for (_, s), i in chosen)
        description = escape(f"{alt} ({setting})")
        return f'<img alt="{description}" style="max-width:100%" src="{picture}">'

    is_static = os.environ.get("PARAGAUSSIAN_STATIC") == "1"
    shown = (_static if is_static else _live)(frame, controls)
    display(_Output(shown, alt))  # type: ignore[no-untyped-call]


@dataclass
class _Output:
    """One output in several formats, of which a terminal gets the description."""

    formats: dict[str, Any]
    alt: str

    def __repr__(self) -> str:
        return self.alt

    def _repr_mimebundle_(self, **_filters: object) -> dict[str, Any]:
        return {**self.formats, "text/plain": self.alt}


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        value = f"{float(f'{round(float(value), 15):.4g}') + 0:g}"  # neither 1e-17 nor -0
    return str(value)


def _picture(draw: Callable[..., Figure], arguments: dict[str, Any]) -> str:
    """Draw one frame as a data URL, and leave no figure open."""
    already_open = set(plt.get_fignums())
    try:
        figure = draw(**arguments)
        if not isinstance(figure, Figure):
            raise TypeError(f"draw must return its figure, not {type(figure).__name__}")
        file = io.BytesIO()
        figure.savefig(file, format="webp", pil_kwargs={"lossless": True, "method": 2})
    except Exception as error:
        error.add_note(f"while drawing {arguments}")
        raise
    finally:
        for number in set(plt.get_fignums()) - already_open:
            plt.close(number)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def _static(frame: Callable[[Position], str], sliders: list[Slider]) -> dict[str, Any]:
    """Every frame, in row-major order, for the site's `explorables.js` to choose among."""
    start = tuple(slider.start_index for slider in sliders)
    frames = "".join(
        f"<div{'' if position == start else ' hidden'}>{frame(position)}</div>"
        for position in itertools.product(*(range(len(slider.values)) for slider in sliders))
    )
    controls = "".join(
        f"<label><span>{escape(slider.label)}</span>"
        f'<input type="range" max="{len(slider.values) - 1}" value="{slider.start_index}"'
        f' aria-label="{escape(slider.label)}" autocomplete="off" disabled>'
        + "".join(
            f"<b{'' if i == slider.start_index else ' hidden'}>{escape(text)}</b>"
            for i, text in enumerate(slider.texts)
        )
        + "</label>"
        for slider in sliders
    )
    parts = f'<div class="frames">{frames}</div><div class="sliders">{controls}</div>'
    return {"text/html": f'<div class="explorable">{parts}</div>'}


def _live(frame: Callable[[Position], str], sliders: list[Slider]) -> dict[str, Any]:
    """Widgets, and the first frame as a still for viewers that have no kernel."""
    # Drawn outside any callback, so that an error stops the cell.
    still = frame(tuple(slider.start_index for slider in sliders))
    picture, errors = ipywidgets.HTML(still), ipywidgets.Output()
    controls = [
        ipywidgets.SelectionSlider(
            options=slider.texts,
            index=slider.start_index,
            description=slider.label,
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"width": "32em", "max_width": "95%"},
        )
        for slider in sliders
    ]

    def redraw(_change: object) -> None:
        errors.outputs = ()
        with errors:
            picture.value = frame(tuple(control.index for control in controls))

    for control in controls:
        control.observe(redraw, "index")
    box = ipywidgets.VBox([picture, *controls, errors])
    view = {"model_id": box.model_id, "version_major": 2, "version_minor": 0}
    return {"application/vnd.jupyter.widget-view+json": view, "text/html": still}
