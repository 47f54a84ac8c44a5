import copy
import math

import pytest
import torch

from edgemt_export.checkpoints.locate import locate
from edgemt_trainer.codec import Codec
from edgemt_trainer.training import terms
from edgemt_trainer.training.batches import IGNORED, Batcher
from edgemt_trainer.training.course import load_teacher
from edgemt_trainer.training.objective import Objective
from edgemt_trainer.training.tuning import set_dropout

EVEN, SKEWED = torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.9, 0.1]]).log()
FROM_EVEN = 0.5 * math.log(0.5 / 0.9) + 0.5 * math.log(0.5 / 0.1)
FROM_SKEWED = 0.9 * math.log(0.9 / 0.5) + 0.1 * math.log(0.1 / 0.5)


def test_divergences_by_hand():
    assert terms.divergence(EVEN, SKEWED).item() == pytest.approx(FROM_EVEN)
    both = terms.symmetric_divergence(EVEN, SKEWED).item()
    assert both == pytest.approx((FROM_EVEN + FROM_SKEWED) / 2)


def test_pooled_distance_by_hand_ignores_padding():
    states = torch.tensor([[[2.0, 0], [0, 2], [9, -9]], [[3, 4], [9, 9], [9, 9]]])
    others = torch.tensor([[[1.0, 0], [1, 0], [0, 0]], [[6, 8], [0, 1], [0, 1]]])
    distance = terms.pooled_distance(states, others, torch.tensor([[1, 1, 0], [1, 0, 0]]))
    assert distance.item() == pytest.approx((1 - math.sqrt(0.5) + 0) / 2)


def test_logit_error_by_hand():
    rows = torch.tensor([[1.0, 0], [0, 1], [2, 2]])
    # The logits differ by 1, 2 and 6, whose variance is 14 / 3.
    error = terms.logit_error(torch.tensor([[1.0, 2]]), torch.zeros(1, 2), rows.T.cov(correction=0))
    assert error.item() == pytest.approx(14 / 3)


@pytest.fixture(scope="module")
def setting(twin, pairs):
    checkpoint = locate(str(twin("m2m100")))
    codec, teacher = Codec(checkpoint, "en", "de"), load_teacher(checkpoint)
    student = copy.deepcopy(teacher)
    torch.manual_seed(0)
    for weight in student.parameters():
        weight += 0.1 * torch.randn_like(weight)
    batcher = Batcher(pairs=2, tokens=0, start=2, pad=1, forced=1)
    return student, teacher, batcher.collate([codec.encode(pair) for pair in pairs[:2]])


def whole_pass(model, inputs):
    """Cross-entropy, distributions and encoder states, from the model's own forward."""
    found, real = model(**inputs), inputs["labels"] != IGNORED
    choices = torch.distributions.Categorical(logits=found.logits[real])
    return found.loss * real.sum(), choices, found.encoder_last_hidden_state


def test_the_teachers_terms_add_to_cross_entropy(setting):
    student, teacher, inputs = setting
    (loss, own, memory), (_, taught, aim) = (whole_pass(one, inputs) for one in (student, teacher))
    lengths = inputs["attention_mask"].sum(1)
    cosines = [
        torch.cosine_similarity(memory[row, :length].mean(0), aim[row, :length].mean(0), dim=0)
        for row, length in enumerate(lengths)
    ]
    wanted = loss + 2 * torch.distributions.kl_divergence(taught, own).sum()
    wanted += 4 * (1 - sum(cosines) / 2) * len(own.logits)
    objective = Objective(student, 0, {"logits": 2, "align": 4}, teacher)
    torch.testing.assert_close(objective.train()(**inputs), wanted)
    torch.testing.assert_close(objective.eval()(**inputs), loss)


def test_r_drop_is_half_the_published_loss_of_two_passes(setting):
    model, inputs = copy.deepcopy(setting[0]).train(), setting[2]
    set_dropout(model, 0.3)
    torch.manual_seed(0)
    loss, both, _ = whole_pass(model, {name: ids.repeat(2, 1) for name, ids in inputs.items()})
    first, second = (torch.distributions.Categorical(logits=half) for half in both.logits.chunk(2))
    kl = torch.distributions.kl_divergence
    apart = (kl(first, second) + kl(second, first)).sum()
    torch.manual_seed(0)
    found = Objective(model, 0, {"r-drop": 5}).train()(**inputs)
    assert apart > 0.01
    torch.testing.assert_close(found, (loss + 5 / 2 * apart) / 2)
