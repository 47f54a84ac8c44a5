"""Clusters languages by a Gaussian mixture over their sentences."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from edgemt.errors import InputError

_STARTS = 5


@dataclass(frozen=True, slots=True)
class Vote:
    cluster: int
    # Of the language's sentences, those that fell in that cluster.
    share: float


def cluster_languages(
    vectors: Mapping[str, NDArray[np.float32]], clusters: int, dimensions: int, seed: int
) -> dict[str, Vote]:
    """`vectors` has a row for each sentence. A language goes where most of its sentences fall."""
    points = np.concatenate(list(vectors.values()), dtype=np.float64)
    if len(points) < 2:
        raise InputError("One sentence cannot be clustered. Give more text.")
    reduction = PCA(min(dimensions, *points.shape), random_state=seed)
    mixture = GaussianMixture(clusters, n_init=_STARTS, random_state=seed)
    mixture.fit(reduction.fit_transform(points))
    votes = {}
    for language, own in vectors.items():
        cluster, count = Counter(mixture.predict(reduction.transform(own))).most_common(1)[0]
        votes[language] = Vote(int(cluster), count / len(own))
    return votes
