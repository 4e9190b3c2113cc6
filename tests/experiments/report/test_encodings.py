import contextlib
import io

import pytest


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_results_print_where_the_output_lacks_their_symbols(run, project, encoding):
    results = run({"name": "mine.py:Noisy", "epsilon": [1, float("inf")], "label": "Жук"})
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as output:
        print(results, flush=True)
    printed = output.buffer.getvalue().decode(encoding)
    assert "eps = 1" in printed
    assert "\\u0416" in printed
