"""The handwritten digits that ship with scikit-learn, as a table."""

import functools

import pandas as pd

from .table import TableBandit


class DigitsBandit(TableBandit):
    """1,797 images of 8 by 8 pixels, with an arm for each digit.

    They are the test part of E. Alpaydin and C. Kaynak's "Optical Recognition of Handwritten
    Digits" (UCI Machine Learning Repository, 1998).
    """

    def __init__(self, *, horizon: int | None = None) -> None:
        super().__init__(_frame(), "target", horizon=horizon)


@functools.cache
def _frame() -> pd.DataFrame:
    from sklearn.datasets import load_digits

    frame: pd.DataFrame = load_digits(as_frame=True).frame
    return frame
