import copy
import json
import math

import pytest
import torch
import transformers
from tests.support.twins import FAMILIES

from edgemt_export.checkpoints.locate import locate
from edgemt_export.families import FAMILIES as FAMILY_ROWS
from edgemt_export.original import load_original
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.options import Training
from edgemt_trainer.training import output_loss
from edgemt_trainer.training.batches import Batcher
from edgemt_trainer.training.objective import Objective
from edgemt_trainer.training.schedule import Progress
from edgemt_trainer.training.tuning import trainable, tune

BATCHER = Batcher(pairs=None, tokens=200, start=0, pad=0, forced=0)
PUBLISHED = {
    "mbart-large-50-many-to-many-mmt": {"full": 610_879_488, "freeze": 375_736_320},
    "m2m100_418M": {"full": 483_905_536, "freeze": 248_762_368},
}


def options(**given):
    return Training(model="", source="en", target="de", train=(), output=None, **given)


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize("method", ["full", "freeze", "lora"])
def test_trainable_parameters_are_the_published_counts(shared, name, method):
    settings = json.loads((shared / "families/configs" / name / "config.json").read_bytes())
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(**settings)
        model = transformers.AutoModelForSeq2SeqLM.from_config(config)
        model = tune(model, FAMILY_ROWS[config.model_type], options(method=method))
    count = sum(weight.numel() for weight in trainable(model).values())
    assert count == (PUBLISHED[name] | {"lora": 1_179_648})[method]


def test_frozen_embeddings_and_layers(twin):
    checkpoint = locate(str(twin("flan-t5")))
    given = options(method="freeze", frozen_layers=1, freeze_embeddings=True)
    names = trainable(tune(load_original(checkpoint), checkpoint.family, given))
    assert {name.split(".layer.")[0].removesuffix(".weight") for name in names} == {
        f"{stack}.{part}"
        for stack in ("encoder", "decoder")
        for part in ("block.1", "final_layer_norm")
    }


@pytest.mark.parametrize("family", ["t5", "marian", "marian-separate", "m2m100", "nllb", "mbart50"])
def test_ids_are_the_reference_tokenizers(twin, family):
    codes = {
        "m2m100": ("en", "de"),
        "nllb": ("eng_Latn", "deu_Latn"),
        "mbart50": ("en_XX", "de_DE"),
    }
    tokenizer = transformers.AutoTokenizer.from_pretrained(twin(family))
    if family in codes:
        tokenizer.src_lang, tokenizer.tgt_lang = codes[family]
    prompt = "translate English to German: " * (family == "t5")
    wanted = tokenizer(prompt + 'The "old" house', text_target="Das alte Haus")
    # The twins lack guillemets, and no model should see a soft hyphen.
    pair = "The ″old″ hou\u00adse", "Das al\u00adte Haus"
    example = Codec(locate(str(twin(family))), "en", "de").encode(pair)
    assert (list(example.source), list(example.target)) == (wanted.input_ids, wanted.labels)


@pytest.mark.parametrize("family", FAMILIES)
def test_loss_and_gradients_equal_those_of_the_plain_model(twin, pairs, family, monkeypatch):
    monkeypatch.setattr(output_loss, "_MIN_CHUNK_ROWS", 7)
    monkeypatch.setitem(output_loss._CHUNK_LOGITS, "cpu", 0)
    checkpoint = locate(str(twin(family)))
    codec, plain = Codec(checkpoint, "en", "de"), load_original(checkpoint)
    ours = tune(copy.deepcopy(plain), checkpoint.family, options(method="full"))
    start, pad = codec.conventions.start, plain.config.pad_token_id
    batcher = Batcher(pairs=3, tokens=0, start=start, pad=pad, forced=len(codec.marks.forced))
    inputs = batcher.collate([codec.encode(pair) for pair in pairs[:3]])

    # In training mode, so this also shows that no dropout is left.
    loss = Objective(ours, label_smoothing=0.1).train()(**inputs) / 50
    labels = inputs.pop("labels").flatten()
    logits = plain(**inputs).logits.flatten(0, 1)
    wanted = torch.nn.CrossEntropyLoss(reduction="sum", label_smoothing=0.1)(logits, labels) / 50
    (loss + wanted).backward()
    torch.testing.assert_close(loss, wanted)
    for name, weight in trainable(ours).items():
        torch.testing.assert_close(
            weight.grad, plain.get_parameter(name).grad, atol=1e-4, rtol=1e-3
        )


def test_collation_by_hand():
    batcher = Batcher(pairs=2, tokens=0, start=2, pad=1, forced=1)
    batch = batcher.collate([Example([8, 5, 2], [9, 6, 2]), Example([8, 2], [9, 2])])
    assert {name: ids.tolist() for name, ids in batch.items()} == {
        "input_ids": [[8, 5, 2], [8, 2, 1]],
        "attention_mask": [[1, 1, 1], [1, 1, 0]],
        "decoder_input_ids": [[2, 9, 6], [2, 9, 1]],
        "labels": [[-100, 6, 2], [-100, 2, -100]],
    }


def test_batches_keep_to_the_token_count_with_little_padding():
    examples = [Example([n] * (5 + n % 37), [n] * (5 + n % 37 + n % 5)) for n in range(1000)]
    batches = BATCHER.plan(examples)
    assert sorted(example.source[0] for batch in batches for example in batch) == list(range(1000))
    tensors = map(BATCHER.collate, batches)
    sizes = [batch["input_ids"].numel() + batch["labels"].numel() for batch in tensors]
    assert max(sizes) <= 200 and len(batches) < 1.25 * sum(sizes) / 200
    assert sum(sizes) < 1.05 * sum(len(item.source) + len(item.target) for item in examples)


def test_the_schedule_fits_the_time_even_if_steps_slow_down():
    progress, left, factors = Progress(first_loss=0), 100, []
    while progress.done < 1:
        factors.append(progress.rate_factor(None))
        seconds = 1 if left > 50 else 5
        left -= seconds
        progress.advance(10, seconds, math.inf, left)
    assert (left, progress.steps) == (0, 60)
    assert factors[0] < 0.01
    assert [factors[step] for step in (5, 50, 59)] == pytest.approx([0.95, 0.5, 0.05])
