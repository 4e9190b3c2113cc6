"""A figure's text: as typed, in the user's font, and wrapped to fit."""

import re
import textwrap
from typing import Any

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

from dpbandit.experiments.report import tex

_UNBREAKABLE = re.compile(r" = |(?<!\\)\$.*?(?<!\\)\$|\{.*\}")
_FEWEST_LETTERS = 8


class Lettering:
    """Writes text as it is, but for the pieces in `markup`, which are TeX."""

    def __init__(self, markup: list[str]) -> None:
        self._markup = markup

    def prepared(self, texts: list[str]) -> tuple[list[str], dict[str, Any]]:
        """What to give Matplotlib for these texts, and the `Text` properties that go with it."""
        if mpl.rcParams["text.usetex"]:
            return [tex.around(text, self._markup) for text in texts], {}
        math = any(piece in text for piece in self._markup for text in texts)
        properties: dict[str, Any] = {"parse_math": math}
        if not all(map(str.isascii, texts)):  # many fonts lack ε; this one ships with Matplotlib
            properties["family"] = [*mpl.rcParams["font.family"], "DejaVu Sans"]
        if math:
            texts = [tex.around(t, self._markup, lambda s: s.replace("$", r"\$")) for t in texts]
        return texts, properties

    def write(self, artist: Text, text: str, most: float) -> None:
        """Set an artist's text, in lines of at most `most` inches."""
        (text,), properties = self.prepared([text])
        artist.set(text=text, **properties)
        joined = _UNBREAKABLE.sub(lambda found: found[0].replace(" ", "\xa0"), text)
        plain, letters = properties.get("parse_math") is False, len(text)
        while letters > _FEWEST_LETTERS and (length := inches(artist)[0]) > most:
            letters = max(_FEWEST_LETTERS, min(letters - 1, int(letters * most / length)))
            lines = textwrap.fill(joined, letters, break_long_words=plain, break_on_hyphens=False)
            artist.set_text(lines.replace("\xa0", " "))


def inches(artist: Any) -> tuple[float, float]:
    """An artist's width and height, taken along its writing."""
    width, height = artist.get_window_extent().size / artist.figure.dpi
    upright = isinstance(artist, Text) and artist.get_rotation() == 90
    return (height, width) if upright else (width, height)


def points(setting: Any) -> float:
    """The font size that one of Matplotlib's settings stands for."""
    return FontProperties(size=mpl.rcParams[setting]).get_size_in_points()
