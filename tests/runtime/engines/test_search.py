import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgemt import Sampling, Stop, StoppedError
from edgemt.engines.base import Request, Search
from edgemt.engines.search import beam, find_paths, greedy, sample

END, A, B = range(3)
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
seeds = st.integers(0, 10**6)


class Scripted:
    """A Stepper. Each sentence's script gives the probabilities that follow a prefix."""

    def __init__(self, *scripts):
        self.rows = [(script, [()]) for script in scripts]

    def best(self, count):
        log_probs = np.log([[script(ids) for ids in beams] for script, beams in self.rows])
        # Wide beams need more candidates than these vocabularies have.
        log_probs = np.pad(log_probs, [(0, 0), (0, 0), (0, count)], constant_values=-1e9)
        ids = np.argsort(-log_probs, kind="stable")[..., :count]
        return ids, np.take_along_axis(log_probs, ids, -1).astype(np.float32)

    def advance(self, tokens, parents=None):
        parents = np.zeros_like(tokens) if parents is None else parents
        self.rows = [
            (script, [(*beams[parent], token) for parent, token in zip(*chosen, strict=True)])
            for (script, beams), *chosen in zip(self.rows, parents, tokens.tolist(), strict=True)
        ]

    def keep(self, rows):
        self.rows = [self.rows[row] for row in rows]


def table(rows):
    return lambda ids: rows.get(ids, [0.98, 0.01, 0.01])


def random_script(seed):
    return lambda ids: np.random.default_rng([seed, len(ids), *ids]).dirichlet([1, 1, 1])


def log_prob(script, ids):
    return sum(math.log(script(tuple(ids[:at]))[token]) for at, token in enumerate(ids))


def test_beam_recovers_from_a_tempting_first_token():
    script = table({(): [0.01, 0.59, 0.4], (A,): [0.4, 0.3, 0.3], (B,): [0.9, 0.05, 0.05]})
    assert greedy(Scripted(script), [2], END)[0].ids == [A, END]
    (best,) = beam(Scripted(script), [2], END, 2)
    assert (best.ids, best.beams) == ([B, END], [0, 1])
    assert best.log_prob == pytest.approx(math.log(0.36))


def test_hopeless_early_endings_do_not_stop_a_good_path():
    script = table({(A,) * length: [0.06, 0.9, 0.04] for length in range(5)})
    assert beam(Scripted(script), [9], END, 2)[0].ids == [A] * 5 + [END]


@seeded
@given(seeds, st.integers(1, 8))
def test_greedy_follows_the_likeliest_token(seed, limit):
    script, ids = random_script(seed), []
    while len(ids) < limit and END not in ids:
        ids.append(int(script(tuple(ids)).argmax()))
    for (path,) in greedy(Scripted(script), [limit], END), beam(Scripted(script), [limit], END, 1):
        assert path.ids == ids
        assert path.log_prob == pytest.approx(log_prob(script, ids), abs=1e-4)


@seeded
@given(seeds, st.integers(1, 4))
def test_a_beam_that_holds_every_path_finds_the_best(seed, limit):
    script = random_script(seed)
    paths = [[*ids, END] for n in range(limit) for ids in itertools.product([A, B], repeat=n)]
    paths += map(list, itertools.product([A, B], repeat=limit))
    best = max(paths, key=lambda ids: log_prob(script, ids) / len(ids))
    assert beam(Scripted(script), [limit], END, 32)[0].ids == best


@seeded
@given(st.lists(st.tuples(seeds, st.integers(1, 8)), min_size=2, max_size=6), st.integers(1, 4))
def test_sentences_in_a_batch_do_not_affect_each_other(sentences, width):
    def search(scripts, limits):
        model = Scripted(*scripts)
        return greedy(model, limits, END) if width == 1 else beam(model, limits, END, width)

    scripts = [random_script(seed) for seed, _ in sentences]
    limits = [limit for _, limit in sentences]
    for path, script, limit in zip(search(scripts, limits), scripts, limits, strict=True):
        assert [path] == search([script], [limit])
        assert path.log_prob == pytest.approx(log_prob(script, path.ids), abs=1e-4)


@pytest.mark.parametrize(
    ("sampling", "shares"),
    [
        (Sampling(1), [0.1, 0.6, 0.3]),
        (Sampling(2, top_k=2), [0, 2 / 3, 1 / 3]),
        (Sampling(3, temperature=0.5), [1 / 46, 36 / 46, 9 / 46]),
        (Sampling(4, top_k=1), [0, 1, 0]),
    ],
)
def test_samples_follow_the_probabilities(sampling, shares):
    count, script = 2000, table({(): [0.1, 0.6, 0.3]})
    keys = [[key] for key in range(count)]
    paths = sample(Scripted(*[script] * count), [1] * count, END, sampling, keys)
    found = np.bincount([path.ids[0] for path in paths], minlength=3) / count
    assert found == pytest.approx(shares, abs=0.03)
    assert paths[0].log_prob == pytest.approx(math.log(script(())[paths[0].ids[0]]))


@seeded
@given(st.lists(st.tuples(seeds, st.integers(1, 6)), min_size=1, max_size=5), seeds)
def test_a_sample_does_not_depend_on_its_batch(sentences, seed):
    def run(part):
        model = Scripted(*(random_script(key) for key, _ in part))
        limits, keys = [limit for _, limit in part], [[key] for key, _ in part]
        return sample(model, limits, END, Sampling(seed), keys)

    assert run(sentences) == [run([sentence])[0] for sentence in sentences]


@pytest.mark.parametrize("way", [{}, {"beam": 2}, {"sampling": Sampling(0)}])
def test_a_stop_is_heard_at_the_next_step(way):
    stop, depths = Stop(), []

    def script(ids):
        depths.append(len(ids))
        if len(ids) == 3:
            stop.cancel()
        return [1e-9, 0.5, 0.5]

    with pytest.raises(StoppedError, match="cancelled"):
        find_paths(
            Scripted(script), [Request(source=[1], max_tokens=50)], END, Search(stop=stop, **way)
        )
    assert max(depths) == 3
