"""Draws the picture that --plot asks for."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import Any

from mobius import plot  # first, since its error names the extra that brings matplotlib
from mobius.cli._files import write_file

__all__ = ["check_format", "plot", "save"]


def check_format(path: str) -> str:
    from matplotlib.backend_bases import FigureCanvasBase

    formats = FigureCanvasBase.get_supported_filetypes()
    extension = os.path.splitext(path)[1].lower().removeprefix(".")
    if extension not in formats:
        raise ValueError(f"{path}: --plot needs a name that ends in .{', .'.join(sorted(formats))}")
    return extension


def save(path: str, draw: Callable[..., Any], result: object) -> None:
    """The picture is made in memory, so that a failure leaves an older one whole."""
    from matplotlib.figure import Figure

    # A Figure of our own needs no display, unlike one from pyplot.
    figure = Figure(figsize=(8, 5), dpi=150, layout="constrained")
    draw(result, ax=figure.add_subplot())
    picture = io.BytesIO()
    try:
        figure.savefig(picture, format=check_format(path))
    except RuntimeError as error:  # such as a format that needs LaTeX
        raise ValueError(f"{path}: {error}") from None
    write_file(path, picture.getvalue())
