"""Saving figures with TrueType fonts. Matplotlib's default is Type 3, which venues reject."""

import functools
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

_TRUETYPE: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}


def embed_truetype(figure: Figure) -> None:
    """Make this figure's `savefig` embed TrueType, whatever the settings are when it is called."""
    vars(figure)["savefig"] = functools.partial(_save, figure)


def _save(figure: Figure, fname: Any, **options: Any) -> None:
    settings = _TRUETYPE
    if isinstance(fname, PdfPages):
        # All its pages share the fonts that it embeds on closing, so the first page decides, and
        # the setting must hold until then.
        settings = {}
        if not fname.get_pagecount():  # type: ignore[no-untyped-call]
            earlier = {key: mpl.rcParams[key] for key in _TRUETYPE}
            vars(fname)["close"] = functools.partial(_close, fname, earlier)
        if "close" in vars(fname):
            mpl.rcParams.update(_TRUETYPE)
    with mpl.rc_context(settings):
        type(figure).savefig(figure, fname, **options)


def _close(pages: PdfPages, earlier: dict[Any, Any]) -> None:
    mpl.rcParams.update(earlier)
    with mpl.rc_context(_TRUETYPE):
        PdfPages.close(pages)  # type: ignore[no-untyped-call]
