"""How a spec expands, and what a wrong one is told."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import dpbandit
from dpbandit import plugins, registry
from dpbandit.experiments import bundled
from dpbandit.experiments.planning.plan import Plan
from dpbandit.experiments.spec.schema import read_spec

pytestmark = pytest.mark.usefixtures("project")
NOISY = "mine.py:Noisy"
DOCS = Path(__file__).parents[3] / "docs"


def cells(*agents, **keys):
    return Plan(read_spec({"agent": list(agents), **keys})).manifest.cells


def test_lists_make_a_grid_and_shared_options_reach_only_their_takers():
    found = cells(NOISY, "uniform", horizon=[10, 20], every_agent={"epsilon": np.array([1, 2])})
    assert [(cell.agent, *cell.params.values()) for cell in found] == [
        *(("Noisy", 10, 1), ("Noisy", 10, 2), ("uniform", 10)),
        *(("Noisy", 20, 1), ("Noisy", 20, 2), ("uniform", 20)),
    ]
    assert len({cell.stream for cell in found}) == 2


def test_rows_replace_the_environments_options_and_fill_in_defaults():
    rows = [{"dim": 10, "epsilon": 0.3}, {"id": "dpbandit/Logistic-v0", "arms": 3, "horizon": 40}]
    only_logistic = {"name": "fixed", "when": {"arms": 3}}
    found = cells(NOISY, only_logistic, setting=rows, horizon=30)
    assert [(cell.agent, cell.epsilon, cell.horizon) for cell in found] == [
        *(("Noisy", 0.3, 30), ("Noisy", 1, 40), ("fixed", np.inf, 40))
    ]
    assert [(cell.params["dim"], cell.params["arms"]) for cell in found] == [
        (10, 2),
        (50, 3),
        (50, 3),
    ]
    assert found[1].params["environment"] == "dpbandit/Logistic-v0"


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("intercepts", [0.1, 0.2], [0.1, 0.2]),
        ("intercepts", [[0.1, 0.2]], [[0.1, 0.2]]),
        ("weights", [0.5, 0.3], [[0.5, 0.3]]),
        ("weights", ["equal", "uniform"], ["equal", "uniform"]),
    ],
)
def test_a_flat_list_sweeps_unless_it_is_plainly_a_vector(key, value, expected):
    found = cells("uniform", environment={key: value})
    assert [cell.environment_options[key] for cell in found] == expected


@pytest.mark.parametrize("quoted", [False, True])
@pytest.mark.parametrize(
    ("annotation", "value", "sweeps"),
    [
        ("int | Sequence[float] | None", [21, 49], False),
        ("int | Sequence[int]", [21, 49], True),
        ("Optional[Union[float, Sequence[float]]]", [21, 49], True),
        ("Annotated[list[float], 'a float for each arm']", [0.1, 0.2], False),
        ("npt.ArrayLike", [1, 2], False),
        ("npt.NDArray[np.float64] | None", [1, 2], False),
        ("str | Sequence[str]", ["a", "b"], False),
        ("Literal['list', 'tuple']", ["list", "tuple"], True),
        ("Callable[[list[float]], float] | str", ["a", "b"], True),
    ],
)
def test_an_options_type_decides_whether_a_list_sweeps(annotation, quoted, value, sweeps):
    hint = repr(annotation) if quoted else annotation
    Path("typed.py").write_text(
        "from typing import *\nimport mine, numpy as np, numpy.typing as npt\n"
        "class Typed(mine.Careless):\n"
        f"    def __init__(self, problem, *, seed, x: {hint}): pass\n"
    )
    found = cells({"name": "typed.py:Typed", "x": value})
    assert [cell.options["x"] for cell in found] == (value if sweeps else [value])


def test_two_whole_numbers_as_bins_are_cut_points():
    Path("ages.csv").write_text("x,age\n" + "".join(f"{n % 7},{n}\n" for n in range(90)))
    table = {"id": "dpbandit/Table-v0", "path": "ages.csv", "label": "age", "bins": [21, 49]}
    (cell,) = cells("uniform", environment=table)
    assert cell.environment_options["bins"] == [21, 49]


def test_an_option_that_both_sides_sweep_gets_two_columns():
    class Shaky(plugins.load("mine.py:Careless")):
        def __init__(self, problem, *, seed, noise):
            super().__init__(problem, seed=seed)

    found = cells({"name": Shaky, "noise": [3, 4]}, environment={"noise": [1, 2]})
    assert found[1].params == {"noise": 1, "agent_noise": 4}


WRONG = [
    ('horizn = 5\nagent = "uniform"', "horizn = 5.*'horizon'"),
    ('agent = "unifrom"', "'unifrom'.*nearest is 'uniform'"),
    ('agent = {name = "fixed", amr = 1}', "amr = 1.*nearest is 'arm'"),
    ('agent = {name = "fixed", lable = "x"}', "lable = 'x'.*nearest is 'label'"),
    ('agent = {name = "fixed", arm = [0, 7]}', "'fixed'.*arm = 7.*nearest valid value is 1"),
    ('agent = {name = "fixed", seed = 1}', "set seeds"),
    ('agent = {name = "fixed", tune = true}', "ships no grid"),
    ('agent = {name = "fixed", tune = {arm = [0, 9]}}', "arm = 9"),
    (f'agent = {{name = "{NOISY}", tune = {{epsilon = [1, 2]}}}}', "cannot tune epsilon"),
    ('agent = {name = "fixed", when = {dim = 3}}', "matches no setting"),
    ('agent = {name = "fixed", color = "redish"}', "color = 'redish'"),
    ('agent = [{name = "fixed", label = "a"}, {name = "uniform", label = "a"}]', "a label"),
    ('agent = "mine.py:Gredy"', "'Gredy'.*nearest is 'Greedy'"),
    ('agent = "mien.py:Greedy"', "no file.*nearest is 'mine.py'"),
    ('agent = "mine.py"', "mine.py:Class"),
    ('agent = "torn.py:Mine"', r"cannot load.*SyntaxError.*line 1"),
    ('agent = "absent.module:Mine"', "cannot load absent.module"),
    ("seeds = 3", "no agent"),
    ("seeds = = 3", "not valid TOML.*line 1"),
    *(
        (f'agent = "uniform"\n{line}', message)
        for line, message in [
            ("seeds = 0", "seeds = 0.*nearest valid value is 1"),
            ("seeds = [1, 1]", "twice"),
            ("title = 5", "title = 5 must be text in quotes"),
            ("horizon = 5\nenvironment.horizon = 5", "horizon is given twice"),
            ("figure = 5", r"\[\[figure]] = 5 must be a table"),
            ('figure = {lg = "x"}', r"\[\[figure]] has no option lg = 'x'; the nearest is 'log'"),
            ('figure = {xmin = "a"}', "xmin = 'a' must be a number"),
            ('published = {label = "a"}', "needs a label and rows"),
            ("horizon = -5", "horizon = -5.*nearest valid value is 1"),
            ("horizon = 1e12", "nearest valid value is 10,000,000,000"),
            ('environment.id = "dpbandit/Liner-v0"', "nearest is 'dpbandit/Linear-v0'"),
            ("environment.dims = 3", "dims = 3.*nearest is 'dim'"),
            ("environment.dim = [5, 0]", "dim = 0.*nearest valid value is 1"),
            ("environment.dim = []", "sweeps over nothing"),
            ('environment.id = "Pendulum-v1"', "must be Discrete"),
            ('environment.id = "mine.py:Signs"', "declares no horizon"),
            ("every_agent.epsilom = 1", "epsilom = 1.*nearest is 'epsilon'"),
            ('record = ["estimation_eror"]', "nearest is 'estimation_error'"),
            ('data = ["mine.pi"]', "nearest is 'mine.py'"),
            ('horizon = [5, 6]\nfigure = {facet = "horizn"}', "nearest is 'horizon'"),
            ('figure = {name = "../up"}', "only letters"),
            ('table = {agents = ["unifrom"]}', "nearest is 'uniform'"),
            (f"seeds = 100_000\nhorizon = {list(range(1, 12))}", "1,100,000 runs; the limit"),
            (
                f"horizon = {list(range(1, 500))}\nenvironment.dim = {list(range(1, 500))}",
                "limit is 100,000",
            ),
        ]
    ),
]


@pytest.mark.parametrize(("text", "message"), WRONG, ids=[message for _, message in WRONG])
def test_a_wrong_spec_gets_one_line_before_any_work(project, command, text, message):
    Path("torn.py").write_text("class Mine(:\n")
    Path("spec.toml").write_text(text)
    status, output, errors = command("run", "spec.toml", "--out", "out")
    (line,) = [line for line in errors.splitlines() if not line.startswith("Compiling")]
    assert re.match(f"error: .*{message}", line)
    assert (status, output) == (2, "")
    assert not Path("out").exists()


def test_an_option_that_both_sides_set_alike_gets_one_column():
    rows = [{"id": "dpbandit/Regression-v0", "p": p, "agent": {"p": p}} for p in (1, 2)]
    assert [cell.params for cell in cells("dp-fw", setting=rows)] == [{"p": 1}, {"p": 2}]


def test_paths_are_relative_to_the_spec(project, monkeypatch):
    Path("gaps.txt").write_text("0 0.5")
    Path("spec.toml").write_text(
        'seeds = 1\nagent = "fixed"\nenvironment = {id = "mine:Gaps", means = "gaps.txt"}'
    )
    monkeypatch.chdir(project.parent)
    assert dpbandit.run(project / "spec.toml").runs["regret"].item() == 50


def test_entry_points_name_agents_and_environments(project, monkeypatch, run):
    (project / "extra-1.dist-info").mkdir()
    (project / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (project / "extra-1.dist-info/entry_points.txt").write_text(
        "[dpbandit.agents]\ngreedy = extra:Greedy\n[dpbandit.environments]\nsigns = extra:Signs\n"
    )
    (project / "mine.py").rename("extra.py")
    monkeypatch.syspath_prepend(project)
    for name in ("registered_agents", "registered_environments"):
        monkeypatch.setattr(registry, name, getattr(registry, name).__wrapped__)
    assert run("greedy", environment="signs").summary["reward_mean"].item() > 190
    dpbandit.check_environment("signs")


@pytest.mark.parametrize(
    "example", re.findall(r"```toml\n(.*?)```", (DOCS / "guide/specs.md").read_text("utf-8"), re.S)
)
def test_the_manuals_specs_are_valid(example):
    assert Plan(read_spec(tomllib.loads(example))).jobs


@pytest.mark.parametrize("study", bundled.names())
def test_a_printed_study_is_a_valid_spec_anywhere(command, study):
    for part in bundled.parts(study):
        status, output, _ = command("reproduce", f"{study}/{part}", "--print-spec")
        Path("printed.toml").write_text(output, "utf-8")
        assert status == 0
        assert Plan(read_spec("printed.toml")).manifest.title
