"""Compares a bundle's engines with transformers, called as its own users call it."""

import numpy as np
import torch
import transformers

from edgemt.bundle import Bundle
from edgemt.engines import open_engine
from edgemt.engines.base import Request
from edgemt.routes import find_direction

SENTENCES = [
    "Good morning.",
    "The train leaves from platform 7, and it is never late.",
    "No.",
    "She asked whether the museum was open on Sundays, but nobody knew.",
    "Thank you.",
]


def load(folder, name):
    """A bundle's tokenizer, and one of its engines."""
    bundle = Bundle.open(folder)
    tokenizer = bundle.tokenizer()
    return tokenizer, open_engine(bundle, name, tokenizer.conventions, 1)


def requests_for(tokenizer, texts, max_tokens=12, pair=("en", "de")):
    marks = find_direction(tokenizer.conventions.routes, *pair).marks
    sources = [tokenizer.frame(tokenizer.encode(text), marks) for text in texts]
    return [Request(source=ids, prefix=marks.forced, max_tokens=max_tokens) for ids in sources]


def original(folder):
    return transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32).eval()


@torch.inference_mode()
def log_probs(model, source, target):
    """Of each target token."""
    start = model.config.decoder_start_token_id
    logits = model(
        input_ids=torch.tensor([source]),
        decoder_input_ids=torch.tensor([[start, *target[:-1]]]),
        use_cache=False,
    ).logits[0]
    return logits.log_softmax(-1).numpy()[np.arange(len(target)), target]
