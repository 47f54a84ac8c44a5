"""Loss terms beside cross-entropy. Distributions are rows of log-probabilities."""

import torch
from torch import Tensor


def divergence(wanted: Tensor, given: Tensor) -> Tensor:
    """KL(wanted || given), summed over the rows."""
    return torch.nn.functional.kl_div(given, wanted, reduction="sum", log_target=True)


def symmetric_divergence(first: Tensor, second: Tensor) -> Tensor:
    """R-Drop's term: the mean of the two KL divergences, summed over the rows."""
    return ((first.exp() - second.exp()) * (first - second)).sum() / 2


def pooled_distance(states: Tensor, others: Tensor, mask: Tensor) -> Tensor:
    """1 - cosine between mean-pooled states, [sentences, tokens, width], averaged over sentences.

    A cosine ignores length, so sums serve as means.
    """
    pooled, other = ((part * mask[..., None]).sum(1) for part in (states, others))
    return 1 - torch.cosine_similarity(pooled, other).mean()


def logit_error(states: Tensor, others: Tensor, covariance: Tensor) -> Tensor:
    """The variance over the vocabulary of the logits' difference, summed over the rows.

    `covariance` is that of the output layer's rows, [width, width].
    """
    difference = states - others
    return ((difference @ covariance) * difference).sum()
