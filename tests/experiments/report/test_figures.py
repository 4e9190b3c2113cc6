"""Figures that go into a paper."""

import io
import itertools
import pickle

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import dpbandit
from dpbandit import InputError

LABEL = r"Ours, $\ell_1$"


@pytest.fixture(scope="module")
def results():
    agents = [{"name": "fixed", "label": LABEL}, {"name": "fixed", "arm": [0, 1]}, "uniform"]
    settings = [{"title": r"$\alpha$ is small", "dim": 8}, {"title": "wide", "dim": 12}]
    spec = {"horizon": 2000, "seeds": 3, "setting": settings, "agent": agents, "title": "A title"}
    return dpbandit.run(spec, progress=False)


@pytest.fixture(scope="module")
def crowd():
    """Many agents, whose option has a value that looks like broken TeX."""

    class Tagged:
        def __init__(self, problem, *, seed, tag=""):
            pass

        def act(self, context):
            return 0

        def learn(self, context, arm, reward):
            pass

    agents = [{"name": Tagged, "label": LABEL, "tag": [r"$\frac$", *"abcdefg"]}]
    agents += [{"name": "fixed", "label": f"rival {index}"} for index in range(6)]
    return dpbandit.run({"horizon": 50, "seeds": 2, "agent": agents}, progress=False)


def legend_texts(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def pdf(figure):
    figure.savefig(content := io.BytesIO(), format="pdf")
    return content.getvalue()


def is_truetype(content):
    return b"/FontFile2" in content and b"/Type3" not in content


@pytest.mark.parametrize(
    "keys",
    [
        {"size": "column"},
        {"size": (3.25, 2.4), "facet": []},
        {"size": "column", "facet": [], "xlabel": "a label that is too long for one line " * 2},
        {"size": "page", "legend": "right", "log": "xy"},
        {"size": 3.25, "legend": "upper left", "where": {"setting": "wide"}},
    ],
)
def test_nothing_is_clipped_squashed_or_overlaid(results, keys):
    figure = results.plot(**keys)
    figure.draw_without_rendering()
    width, height = figure.get_size_inches()
    assert width == (6.75 if keys["size"] == "page" else 3.25)
    drawn = figure.get_tightbbox()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.01
    for axes in figure.axes:
        assert min(axes.get_window_extent().size) / figure.dpi > 0.85
    boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends)]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_it_draws_on_the_users_axes_and_leaves_their_lines(results):
    figure = Figure()
    left, right, both = figure.subplots(1, 3)
    (own,) = both.plot([0, 1], [0, 1], color="r", label="mine")
    assert results.plot(ax=[left, right], legend=False) is figure
    assert (right.get_title(), left.get_legend()) == ("wide", None)
    results.plot(ax=both)
    assert (own.get_label(), own.get_color()) == ("mine", "r")
    assert len(both.lines) == 1 + len(left.lines) + len(right.lines)
    assert len(both.get_legend().get_texts()) == len(both.lines) - 1


@pytest.mark.parametrize("log", ["none", "y"])
def test_axes_that_share_y_hold_all_their_lines(results, log):
    left, right = Figure().subplots(1, 2, sharey=True)
    results.plot(ax=left, y="reward", per_round=True, log=log)
    results.plot(ax=right, log=log)
    assert left.get_ylim()[1] > results.summary["regret_mean"].max()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"size": "colum"}, "nearest is 'column'"),
        ({"size": (3, 2, 1)}, "width, height"),
        ({"size": 0}, "size = 0"),
        ({"legend": "top"}, "legend = 'top'"),
        ({"ax": "left"}, "must be Matplotlib axes"),
        ({"ax": Figure().subplots(), "size": 3}, "exclude each other"),
        ({"ax": Figure().subplots(), "facet": "setting"}, "2 panels"),
        ({"highlight": "fixd"}, "nearest is 'fixed'"),
        ({"math": True, "xlabel": r"$\frac$"}, "cannot read the TeX"),
        ({"per_round": True, "y": "seconds"}, "a sum over rounds"),
    ],
)
def test_bad_keys_are_refused(results, keys, message):
    with pytest.raises(InputError, match=message):
        results.plot(**keys)


def test_the_users_style_is_followed_and_left_unchanged(results):
    settings = {"font.family": "serif", "font.size": 7, "lines.linewidth": 0.6}
    settings |= {"axes.prop_cycle": mpl.cycler(color=["#ff0000"]), "axes.facecolor": "#eeeeee"}
    with mpl.rc_context(settings):
        before = dict(mpl.rcParams)
        axes = results.plot(size="column").axes[0]
        assert dict(mpl.rcParams) == before
    for text in (axes.xaxis.label, axes.get_xticklabels()[1]):
        assert (text.get_fontname(), text.get_fontsize()) == ("DejaVu Serif", 7)
    assert (axes.lines[0].get_color(), axes.lines[0].get_linewidth()) == ("#ff0000", 0.6)
    assert not axes.get_xgridlines()[0].get_visible()


def test_every_way_of_saving_embeds_truetype(results):
    own, theirs = results.plot(where={"setting": "wide"}), Figure()
    theirs.subplots().set_title("mine")
    assert not is_truetype(pdf(theirs))
    with PdfPages(content := io.BytesIO()) as pages:
        pages.savefig(own)
        pages.savefig(theirs)
    assert is_truetype(content.getvalue())
    assert mpl.rcParams["pdf.fonttype"] == 3
    assert is_truetype(pdf(pickle.loads(pickle.dumps(own))))
    assert is_truetype(pdf(results.plot(ax=theirs.axes[0])))


def test_a_label_is_as_given_and_the_privacy_note_optional(results):
    assert legend_texts(results.plot())[:2] == [LABEL, "fixed (arm = 0, not private)"]
    assert legend_texts(results.plot(privacy=False))[1] == "fixed (arm = 0)"
    assert legend_texts(results.plot(privacy=True))[0] == f"{LABEL} (not private)"


def test_only_what_the_user_wrote_is_tex(results, crowd):
    assert not results.plot().legends[0].get_texts()[0].get_parse_math()
    assert results.plot(math=True).axes[0].title.get_parse_math()
    figure = crowd.plot(math=True)
    assert legend_texts(figure)[0] == LABEL + r" (tag = \$\frac\$)"
    figure.draw_without_rendering()


def test_lines_differ_without_colour_and_none_is_thicker_unless_asked(crowd):
    *lines, _ = crowd.plot().axes[0].lines
    assert len({(line.get_marker(), str(line._unscaled_dash_pattern)) for line in lines}) == 14
    assert len({line.get_linewidth() for line in lines}) == 1
    widths = [line.get_linewidth() for line in crowd.plot(highlight="rival 5").axes[0].lines]
    assert np.argmax(widths) == 13


def test_regret_per_round_adds_up_to_the_total(results):
    axes = results.plot(per_round=True, where={"setting": "wide"}).axes[0]
    rounds, rates = axes.lines[0].get_data()
    curve = results.curves.query("setting == 'wide' and agent == @LABEL").groupby("round")["regret"]
    assert list(rounds) == list(range(20, 2001, 20))
    np.testing.assert_allclose(np.cumsum(20 * rates), curve.mean()[rounds])
    assert axes.get_ylabel() == "regret per round"
