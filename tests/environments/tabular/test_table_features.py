import tracemalloc

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.decomposition import PCA

import dpbandit
from dpbandit import InputError
from dpbandit.core.problem import problem_of
from dpbandit.environments.table import TableBandit


def contexts(env, rows):
    return env.table.features.contexts(np.asarray(rows))


def labelled(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(y=np.arange(len(frame)) % 2)


@pytest.mark.parametrize("whole", [False, True])
def test_a_skewed_column_is_scaled_by_its_public_ranks(whole):
    x = np.random.default_rng(0).lognormal(0, 1.5, 2000)
    x = x.round() if whole else x
    env = TableBandit(labelled(x=x), "y")
    ranks = rankdata(x[env.public_rows]) - 50.5
    scaled = contexts(env, range(2000))[:, 0]
    np.testing.assert_allclose(scaled[env.public_rows], ranks / np.abs(ranks).max(), atol=1e-6)
    assert (np.diff(scaled[x.argsort()]) >= 0).all()


@pytest.mark.parametrize("outlier", [1e3, 1e308, -1e308])
@pytest.mark.parametrize("rows", [400, 20_000])
def test_a_public_outlier_flattens_nothing(outlier, rows):
    frame = labelled(x=np.random.default_rng(0).normal(size=rows))
    normal = frame.x.copy()
    frame.loc[TableBandit(frame, "y").public_rows[0], "x"] = outlier
    scaled = contexts(TableBandit(frame, "y"), range(rows))[:, 0]
    assert scaled.std() > 0.35
    assert np.corrcoef(scaled, normal)[0, 1] > 0.94


def test_the_default_agent_learns_from_a_lognormal_column():
    logs, b = np.random.default_rng(0).normal(size=(2, 10_000))
    frame = pd.DataFrame({"income": np.exp(3 * logs + 8).round(), "b": b, "y": logs > 0})
    table = {"id": "dpbandit/Table-v0", "path": frame, "label": "y"}
    summary = dpbandit.run(
        {"seeds": 3, "environment": table, "agent": [{"name": "dp-cfw"}]}
    ).summary
    assert summary.regret_mean[0] < 1000 < 4000 < summary.best_fixed_regret[0]


def test_rare_and_unseen_categories_share_a_feature():
    kinds = np.resize(["a", "b"], 20_000).astype(object)
    kinds[::50] = [f"rare {i}x" for i in range(400)]
    env = TableBandit(labelled(kind=kinds), "y")
    assert env.feature_names == ("kind = a", "kind = b", "kind is rare", "constant")
    assert contexts(env, range(20_000)).sum(0).tolist() == [9600, 10_000, 400, 20_000]


def test_components_are_the_public_rows_principal_ones():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (4000, 3)) * [9, 3, 1] @ rng.normal(size=(3, 8)) / 50
    frame = labelled(**{f"x{i}": column for i, column in enumerate(x.T)})
    env = TableBandit(frame, "y", ranges=[-1, 1], components=2)
    assert env.feature_names == ("component 1", "component 2", "constant")
    expected = PCA(2).fit(x[env.public_rows]).transform(x)
    for found, scores in zip(contexts(env, range(4000)).T, expected.T, strict=False):
        assert np.corrcoef(found, scores)[0, 1] > 0.999
    with pytest.raises(InputError, match="more than the 3 directions"):
        TableBandit(frame, "y", ranges=[-1, 1], components=4)


def test_agents_are_told_the_public_rows_moments(people):
    env = gym.make("dpbandit/Table-v0", path=people, label="dose", render_mode=None)
    problem, public = problem_of(env), contexts(env.unwrapped, env.unwrapped.public_rows)
    np.testing.assert_allclose(problem.feature_mean, public.mean(0), atol=1e-12)
    np.testing.assert_allclose(problem.feature_covariance, np.cov(public.T), atol=1e-12)
    assert not problem.feature_covariance.flags.writeable
    doubled = gym.wrappers.TransformObservation(env, lambda x: 2 * x, gym.spaces.Box(-2, 2, (10,)))
    assert problem_of(doubled).feature_mean is None
    declared = {"features": ["age"], "ranges": [0, 100], "arms": ["high", "low", "mid"]}
    assert TableBandit(people, "dose", **declared).problem.feature_mean is None


@pytest.mark.parametrize(
    ("values", "link"),
    [
        ([0, 1], "logistic"),
        ([False, True], "logistic"),
        (["TRUE", "false"], "logistic"),
        ([0, 2], "identity"),
    ],
)
def test_rewards_of_zero_and_one_declare_the_logistic_link(values, link):
    env = TableBandit(pd.DataFrame({"a": values * 45, "b": values[::-1] * 45}), rewards=["a", "b"])
    assert (env.problem.link, env.feature_names) == (link, ("constant",))


def test_memory_does_not_grow_with_the_number_of_categories():
    levels = [f"c{i}" for i in range(1500)]
    frame = labelled(kind=np.resize(levels, 60_000))
    tracemalloc.start()
    env = TableBandit(frame, "y", categories={"kind": levels})
    env.reset(seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert env.problem.dim == 1501
    assert peak < 60_000 * 1500  # a byte for each indicator


def test_too_many_features_are_refused():
    with pytest.raises(InputError, match="the limit is 20,000"):
        TableBandit(labelled(kind=["0", "1"] * 20), "y", categories={"kind": range(20_001)})
