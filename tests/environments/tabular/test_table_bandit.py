import pickle
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.stats import chisquare

import dpbandit
from dpbandit import InputError
from dpbandit.environments.table import TableBandit


def test_passes_gymnasiums_checker_and_vectorises(people):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make("dpbandit/Table-v0", path=people, label="dose").unwrapped)
        envs = gym.make_vec("dpbandit/Table-v0", 2, path=people, label="dose")
        assert envs.reset(seed=0)[0].shape == (2, 10)


def test_declared_table_is_encoded_as_by_hand(stream):
    frame = pd.DataFrame(
        {"kg": [40, 90, 500, None], "sex": ["f", "m", "x", "f"], "arm": [1, "b", "b", 1.0]}
    )
    env = TableBandit(
        frame, "arm", arms=["b", 1], ranges={"kg": [40, 140]}, categories={"sex": ["m", "f"]}
    )
    _, arms, contexts, rewards = stream(env)
    assert (arms, env.problem.link) == (("b", "1"), "logistic")
    assert env.feature_names == ("kg", "sex = m", "sex = f", "constant")
    assert sorted(zip(contexts, rewards, strict=True)) == [
        ([-1, 0, 1, 1], [0, 1]),
        ([0, 0, 1, 1], [0, 1]),
        ([0, 1, 0, 1], [1, 0]),
        ([1, 0, 0, 1], [1, 0]),
    ]


def test_fitted_scale_comes_from_the_public_rows(people, stream):
    env = TableBandit(people, "dose", features=["income"])
    public = people.income[env.public_rows]
    players = people.income.drop(env.public_rows)
    expected = ((players - public.mean()) / (public - public.mean()).abs().max()).clip(-1, 1)
    contexts = np.array(stream(env)[2])
    np.testing.assert_allclose(np.sort(contexts[:, 0]), np.sort(expected), atol=1e-7)


def test_one_shuffled_pass_plays_each_player_once(stream):
    frame = pd.DataFrame({"x": 1.0, "a": range(300), "b": -1})
    env = TableBandit(frame, rewards=["a", "b"])
    order = [row[0] for row in stream(env)[3]]
    assert (len(env.public_rows), env.problem.link) == (20, "identity")
    assert sorted([*order, *env.public_rows]) == list(range(300))
    assert abs(np.corrcoef(order, range(280))[0, 1]) < 0.2
    assert order != [row[0] for row in stream(env, seed=1)[3]]
    with pytest.raises(InputError, match="over"):
        env.step(0)


def test_mixed_labels_sorted_rows_and_constant_columns(stream):
    frame = pd.DataFrame({"same": 7, "word": "w", "empty": None, "y": [1] * 100 + ["b"] * 100})
    _, arms, contexts, rewards = stream(TableBandit(frame, "y"))
    assert arms == ("1", "b")
    assert np.isfinite(contexts).all()
    assert 0.3 < np.mean(rewards[:60], axis=0)[0] < 0.7


def test_regret_counts_mistakes(people):
    env = TableBandit(people, "dose")
    env.reset(seed=0)
    steps = [env.step(1) for _ in range(env.problem.horizon)]
    wrong = (people.dose.drop(env.public_rows) != "low").sum()
    assert sum(step[4]["regret"] for step in steps) == wrong
    assert [step[3] for step in steps] == [False] * 179 + [True]


def test_bins_cut_a_numeric_label(people, stream):
    env = TableBandit(people, "age", bins=[30, 60])
    ages = people.age.drop(env.public_rows)
    _, arms, _, rewards = stream(env)
    assert arms == ("[-inf, 30)", "[30, 60)", "[60, inf)")
    counts = [(ages < 30).sum(), ages.between(30, 59).sum(), (ages >= 60).sum()]
    assert np.sum(rewards, axis=0).tolist() == counts
    halves = TableBandit(people, "income", bins=2)
    assert halves.arm_names[1] == f"[{people.income[halves.public_rows].median():g}, inf)"


HOSTILE = [
    {"age": 1e308, "income": -1e308},
    {"age": None, "smoker": None, "city": None},
    {"age": 0.5, "city": "Atlantis", "smoker": "sometimes"},
    {"age": "?", "income": "12", "city": 5},
]


@pytest.mark.parametrize("change", HOSTILE)
@pytest.mark.parametrize("form", ["frame", "category", "csv"])
@pytest.mark.parametrize(
    "options",
    [{"label": "dose", "components": 4}, {"label": "pay", "bins": 3}, {"rewards": ["pay", "cost"]}],
)
def test_no_player_shapes_anything_but_their_own_round(
    people, stream, tmp_path, change, form, options
):
    """Each change also alters the type in which its column is stored."""

    def loaded(frame, name):
        if form == "csv":
            frame.to_csv(tmp_path / name, index=False)
            return TableBandit(tmp_path / name, **options)
        return TableBandit(frame.astype("category") if form == "category" else frame, **options)

    people = people.assign(pay=people.income / 7, cost=-people.age)
    env = loaded(people, "before.csv")
    rows = people.to_dict("records")
    rows[people.index.difference(env.public_rows)[5]] |= {**change, "pay": 1e200}
    before, after = stream(env), stream(loaded(pd.DataFrame(rows), "after.csv"))
    assert before[:2] == after[:2]
    assert (np.array(before[2]) != after[2]).any(axis=1).sum() == 1
    assert (np.array(before[3]) != after[3]).any(axis=1).sum() <= 1
    assert np.abs(after[2]).max() <= 1


def test_a_player_cannot_add_an_arm(people):
    player = people.index.difference(TableBandit(people, "dose").public_rows)[0]
    people.loc[player, "dose"] = "rare"
    with pytest.raises(InputError, match=r"declare arms = \['high', 'low', 'mid', 'rare'\]"):
        TableBandit(people, "dose")
    assert TableBandit(people, "dose", arms=["high", "low", "mid", "rare"]).action_space.n == 4


def test_a_second_pass_and_a_missing_id_are_refused(people):
    assert TableBandit(people, "dose", horizon=np.int64(180)).problem.horizon == 180
    with pytest.raises(InputError, match=r"horizon = 181 .* twice.* 180"):
        TableBandit(people, "dose", horizon=181)
    people["who"] = [str(2**60 + i) for i in range(200)]
    assert "who" not in TableBandit(people, "dose", id_column="who").feature_names
    assert "user" not in TableBandit(people, "dose", id_column="who").reset(seed=0)[1]
    people.loc[150, "who"] = None
    for frame in (people, people.set_index("who")):
        with pytest.raises(InputError, match=r"row 151 .* cannot be told from the others"):
            TableBandit(frame, "dose", id_column="who")


def test_public_rows_are_whole_people_and_rounds_say_whose_they_are():
    who = np.random.default_rng(0).integers(0, 150, 600)
    frame = pd.DataFrame({"who": [f"p{i}" for i in who], "a": who, "b": -1})
    env = TableBandit(frame, rewards=["a", "b"], id_column="who")
    public = set(who[env.public_rows])
    assert 30 <= len(env.public_rows) == np.isin(who, list(public)).sum() < 42
    info, met = env.reset(seed=0)[1], set()
    for _ in range(env.problem.horizon):
        user = info["user"]
        _, person, _, _, info = env.step(0)
        met.add((user, person))
    assert len(met) == len({user for user, _ in met}) == len(set(who) - public)

    def summary(**options):
        table = {"id": "dpbandit/Table-v0", "path": frame, "rewards": ["a", "b"], **options}
        spec = {"seeds": 1, "environment": table | {"id_column": "who"}}
        return dpbandit.run(spec | {"agent": [{"name": "dp-cfw"}]}, jobs=1).summary

    assert (summary().unit[0], summary(resample=True).unit[0]) == ("user", "round")


def test_a_players_missing_label_shifts_nobody_when_skipped(people, stream):
    env = TableBandit(people, "dose", unlabelled="skip")
    people.loc[people.index.difference(env.public_rows)[5], "dose"] = None
    before, after = stream(env), stream(TableBandit(people, "dose", unlabelled="skip"))
    assert len(after[2]) == len(before[2]) - 1
    assert set(map(tuple, after[2])) < set(map(tuple, before[2]))


def test_resampling_runs_any_horizon_on_the_players_alone_and_says_so():
    frame = pd.DataFrame({"a": range(60), "b": 10})
    options = {"path": frame, "rewards": ["a", "b"], "resample": True, "horizon": 4000}
    env = TableBandit(**options)
    env.reset(seed=0)
    rows, counts = np.unique(env.next_block().rewards[:, 0], return_counts=True)
    assert rows.tolist() == frame.index.difference(env.public_rows).tolist()
    assert chisquare(counts).pvalue > 0.001
    spec = {"seeds": 1, "environment": {"id": "dpbandit/Table-v0", **options}}
    results = dpbandit.run(spec | {"agent": [{"name": "fixed"}]}, jobs=1)
    assert results.summary.source[0] == "resampled"
    assert "with replacement" in results.to_markdown()


def test_results_show_the_best_fixed_arm(people):
    table = {"id": "dpbandit/Table-v0", "path": people, "rewards": ["age", "steady"]}
    people["steady"] = 50
    spec = {"seeds": 2, "environment": table, "agent": [{"name": "fixed", "arm": [0, 1]}]}
    results = dpbandit.run(spec, jobs=1)
    summary = results.summary
    np.testing.assert_allclose(summary.best_fixed_regret, summary.regret_mean.min())
    np.testing.assert_allclose(summary.best_fixed_reward, summary.reward_mean.max())
    assert "| uniform | best fixed arm |" in results.to_markdown()
    assert "| best fixed arm |" in results.to_markdown(across="arm")
    lines = {line.get_label(): line for line in results.plot().axes[0].lines}
    assert lines["best fixed arm"].get_ydata()[-1] == pytest.approx(summary.regret_mean.min())


def test_pickles_mid_run(people):
    env = TableBandit(people, "dose")
    env.reset(seed=3)
    env.next_block(50)
    twin = pickle.loads(pickle.dumps(env))
    np.testing.assert_array_equal(twin.next_block().contexts, env.next_block().contexts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either label"),
        ({"label": "dosage"}, "nearest is 'dose'"),
        ({"label": "dose", "drop": ["cty"]}, "nearest is 'city'"),
        ({"label": "dose", "features": ["age", "dose"]}, "features names 'dose'"),
        ({"label": "dose", "arms": ["low", "mid"]}, "'high'.* not among arms"),
        ({"label": "dose", "ranges": {"age": [9, 1]}}, "low below high"),
        ({"label": "dose", "categories": {"city": ["Rome"]}}, "none of its declared"),
        ({"label": "dose", "public_rows": 0}, "nothing to fit column 'age'"),
        ({"label": "dose", "public_rows": 200}, "leaves none"),
        ({"label": "income"}, "pass bins"),
        ({"label": "ratio", "bins": 2}, "row 1 .* missing"),
        ({"label": "age", "bins": [5, 5]}, "rising"),
        ({"rewards": "age"}, "single arm"),
        ({"rewards": ["age", "city"]}, "not a plain number"),
    ],
)
def test_bad_options_are_named(people, options, message):
    with pytest.raises(InputError, match=message):
        TableBandit(people, **options)
