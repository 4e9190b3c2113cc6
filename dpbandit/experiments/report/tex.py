"""Text for TeX. Only what the user wrote as a label may hold markup; all else is escaped."""

import re
from collections.abc import Callable, Sequence

_SPECIAL = {
    **{special: "\\" + special for special in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"},
    **{"ε": r"$\varepsilon$", "δ": r"$\delta$", "∞": r"$\infty$", "√": r"$\surd$"},
    "`": r"\textasciigrave{}",
}


def escaped(text: str) -> str:
    """LaTeX that prints this text."""
    return re.sub(r"-(?=-)", "-{}", text.translate(str.maketrans(_SPECIAL)))


def around(text: str, markup: Sequence[str], escape: Callable[[str], str] = escaped) -> str:
    """`text` with all but the pieces in `markup` escaped."""
    if not markup:
        return escape(text)
    longest_first = sorted(markup, key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, longest_first))})", text)
    return "".join(part if index % 2 else escape(part) for index, part in enumerate(parts))
