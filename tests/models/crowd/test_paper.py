"""Each policy against a literal, pairwise reading of Liu and Liu 2017 on a small crowd."""

import math
from dataclasses import replace

import numpy as np
import pytest

from herdless_models.crowd.groups import known_sets, nearest_group, preferred_sets
from herdless_models.crowd.policies import POLICIES, policy_named
from herdless_models.crowd.policies.full import joint_scale
from herdless_models.crowd.policy import Tuning
from herdless_models.crowd.simulation import CENTRALIZED, World, regret
from herdless_models.crowd.tallies import Tallies

USERS, OPTIONS, PICKS, ROUNDS = 8, 5, 3, 300
TUNING = Tuning(PICKS, gamma=0.2, horizon=400)
T = ROUNDS + 1


def played(seed, per_option=False, camps=2):
    """Each user's rewards by option."""
    random = np.random.default_rng(seed)
    world = World.drawn(USERS, ROUNDS, per_option, random)
    liking = np.tile(random.normal(size=(camps, OPTIONS)), (USERS // camps, 1))
    picked = (liking + 1.5 * random.gumbel(size=world.draws.shape)).argsort(2).argsort(2) >= OPTIONS - PICKS
    rewards = world.draws**world.distortion
    return [[rewards[picked[:, i, k], i, k] for k in range(OPTIONS)] for i in range(USERS)]


def tallies_of(samples):
    cells = [x for user in samples for x in user]
    n, x, xx, loss, squares = np.array(
        [[len(x), x.sum(), (x**2).sum(), -np.log(x).sum(), (np.log(x) ** 2).sum()] for x in cells]
    ).T
    starts, option = np.arange(USERS + 1) * OPTIONS, np.tile(np.arange(OPTIONS), USERS)
    return Tallies(OPTIONS, starts, option, n, n, x, loss, squares, x, xx)


def index_of(name, samples, tuning=TUNING):
    policy, tallies = policy_named(name), tallies_of(samples)
    return policy.index(policy.fit(tallies, tuning), tallies, tuning).index


def table(entry):
    return np.array([[entry(i, k) for k in range(OPTIONS)] for i in range(USERS)])


def radius(samples):
    return math.sqrt(2 * math.log(T) / samples)


def test_ucb():
    x = played(0)
    assert index_of("ucb", x) == pytest.approx(table(lambda i, k: x[i][k].mean() + radius(len(x[i][k]))))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("horizon", [200, 400, 10**4])
@pytest.mark.parametrize("name", ["cl-part-1", "cl-part-2"])
def test_cl_part(name, horizon, seed):
    x = played(seed, camps=4)
    group = [frozenset(sorted(range(OPTIONS), key=lambda k: -len(user[k]))[:PICKS]) for user in x]
    assert len(set(group)) > 1

    def entry(i, k):
        betas = [max(1 - math.log(T) / math.log(horizon), len(x[j][k]) / ROUNDS) for j in range(USERS)]
        weights = [1 if group[j] == group[i] else 0.5 if name == "cl-part-2" else 0 for j in range(USERS)]
        beta = min(b**w for b, w in zip(betas, weights, strict=True))
        return x[i][k].mean() - (1 - TUNING.gamma) * (1 - beta) * radius(len(x[i][k])) + radius(len(x[i][k]))

    assert index_of(name, x, replace(TUNING, horizon=horizon)) == pytest.approx(table(entry))


@pytest.mark.parametrize("name", ["cl-part-1", "cl-part-2"])
def test_cl_part_takes_only_choices_from_the_crowd(name):
    crowd, policy = tallies_of(played(0)), policy_named(name)
    silent = Tallies(OPTIONS, crowd.starts, crowd.option, crowd.choices, *np.zeros((6, len(crowd.option))))
    np.testing.assert_equal(policy.fit(silent, TUNING), policy.fit(crowd, TUNING))


def test_a_user_joins_the_known_set_that_overlaps_most():
    known = known_sets(np.array([[2, 3, 4], [0, 1, 2], [0, 1, 2]]))
    assert known.tolist() == [[0, 1, 2], [2, 3, 4]]
    newcomer = Tallies(6, np.array([0, 4]), np.array([0, 3, 4, 5]), np.array([1.0, 5, 3, 4]), *np.zeros((6, 4)))
    assert nearest_group(preferred_sets(newcomer, 3), known, 6).tolist() == [1]


def pairwise_full(x, delta):
    def entry(i, k):
        converted = np.concatenate([x[j][k] ** delta(i, j, k) for j in range(USERS)])
        return converted.mean() + radius(len(converted))

    return table(entry)


@pytest.mark.parametrize("seed", range(3))
def test_cl_full(seed):
    x = played(seed)

    def delta(i, j, _):
        k = max(range(OPTIONS), key=lambda k: min(len(x[i][k]), len(x[j][k])))
        return np.log(x[i][k]).mean() / np.log(x[j][k]).mean()

    assert np.abs(index_of("cl-full", x) - pairwise_full(x, delta)).mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["cl-full-per-option", "cl-full-joint"])
def test_cl_full_with_a_distortion_per_option(name, seed):
    x = played(seed, per_option=True)
    literal = pairwise_full(x, lambda i, j, k: np.log(x[i][k]).mean() / np.log(x[j][k]).mean())
    assert np.abs(index_of(name, x) - literal).mean() < (0.005 if name == "cl-full-per-option" else 0.02)


def test_the_joint_estimate_solves_equation_2():
    x = played(0, per_option=True)
    scales = joint_scale(tallies_of(x), np.ones(OPTIONS))[0].reshape(USERS, OPTIONS)
    for k in range(OPTIONS):
        delta = scales[:, k, None] / scales[:, k]
        pooled = delta @ [np.log(user[k]).mean() for user in x]
        assert delta == pytest.approx(pooled[:, None] / pooled)


@pytest.mark.parametrize("name", POLICIES)
def test_every_policy_is_finite_with_no_crowd_and_with_options_newer_than_its_fit(name):
    policy, users = policy_named(name), replace(tallies_of(played(0)), options=OPTIONS + 2)
    for crowd in Tallies.nobody(), tallies_of(played(1)):
        index = policy.index(policy.fit(crowd, TUNING), users, TUNING).index
        assert index.shape == (USERS, OPTIONS + 2)
        assert np.isfinite(index).all()


def test_the_crowd_beats_learning_alone_and_cl_full_nears_centralized():
    random = np.random.default_rng(0)
    worlds = [World.drawn(10, 1000, False, random) for _ in range(3)]
    lost = {
        name: np.mean([regret(world, name, Tuning(horizon=1000), random)[-1] for world in worlds])
        for name in ("ucb", "cl-part-1", "cl-part-2", "cl-full", CENTRALIZED)
    }
    assert max(lost["cl-part-1"], lost["cl-part-2"], lost["cl-full"]) < 0.6 * lost["ucb"]
    assert lost["cl-full"] < 1.25 * lost[CENTRALIZED]
