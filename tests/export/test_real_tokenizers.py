"""Twins with the real configs, shrunk, and the real tokenizers."""

import functools
import json
import shutil

import pytest
import transformers
from tests.support.hub import fetch
from tests.support.parity import requests_for
from tests.support.twins import save_random_model

from edgemt.bundle import Bundle
from edgemt.routes import find_direction
from edgemt_export.checkpoints.language_codes import M2M_CODES, MBART_CODES, NLLB_CODES
from edgemt_export.checkpoints.locate import locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

M2M, MBART = "m2m100_418M", "mbart-large-50-many-to-many-mmt"
CLASSIC, BIG = "opus-mt-fr-pl", "opus-mt-tc-big-en-pt"
PAIRS = {
    M2M: ("en", "fr"),
    MBART: ("en", "ro"),
    CLASSIC: ("fr", "pl"),
    BIG: ("en", "pt"),
    "t5-small": ("en", "de"),
}
BORROWED = {
    MBART: ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
    "t5-small": ("google-t5/t5-small", "spiece.model"),
}
SHRUNK = {"d_model": 16, "d_kv": 4, "d_ff": 16, "num_heads": 2}
SHRUNK |= {"num_layers": 1, "num_hidden_layers": 1} | {
    f"{stack}_{key}": value
    for stack in ("encoder", "decoder")
    for key, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 16}.items()
}
FOX = "The quick brown fox jumps over the lazy dog."
UN = " UN Chief Says There Is No Military Solution in Syria"


@pytest.fixture(scope="module")
def real(shared, tmp_path_factory):
    """A checkpoint with the files that the hub has, but for its size."""

    @functools.cache
    def make(name):
        folder, kept = tmp_path_factory.mktemp("real") / name, shared / "families/configs" / name
        config = json.loads((kept / "config.json").read_bytes())
        config |= {key: value for key, value in SHRUNK.items() if key in config}
        save_random_model(folder, config)
        for file in kept.iterdir():
            shutil.copyfile(file, folder / file.name)
        (folder / "config.json").write_text(json.dumps(config))
        if name in BORROWED:
            shutil.copy(fetch(*BORROWED[name]) / BORROWED[name][1], folder)
        return folder

    return make


@functools.cache
def ours(folder):
    return read_tokenizer(locate(str(folder)), Pair())


@pytest.fixture(scope="module")
def news(shared):
    files = [
        file for file in sorted((shared / "data/ntrex").iterdir()) if file.stat().st_size > 1e5
    ]
    return [line for file in files for line in file.read_text("utf-8").splitlines()[::25]]


# From the tokenizer tests of transformers; the last one was computed with it.
@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        (M2M, "A test", "128022 58 4183 2"),
        (M2M, FOX, "128022 1658 123311 5155 5578 4722 279 14947 2366 1120 1197 14 1348 9232 5 2"),
        (MBART, "A test", "250004 62 3034 2"),
        (MBART, UN, "250004 8274 127873 25916 7 8622 2071 438 67485 53 187895 23 51712 2"),
        (MBART, FOX, "250004 581 63773 119455 6 147797 88203 7 645 70 21 3285 10269 5 2"),
        (BIG, FOX, "39141 49850 41521 8189 22623 29067 44669 36644 49848 29863 16862 28 44670"),
    ],
)
def test_golden_ids(real, name, text, ids):
    (request,) = requests_for(ours(real(name)), [text], pair=PAIRS[name])
    assert " ".join(map(str, request.source)) == ids


def test_golden_ids_of_t5(real):
    expected = [37, 1704, 4216, 3, 20400, 4418, 7, 147, 8, 19743, 1782, 5]
    assert ours(real("t5-small")).encode(FOX) == expected


@pytest.mark.parametrize(
    ("name", "target", "code"),
    [(M2M, "ar", 128006), (M2M, "ro", 128076), (MBART, "ar", 250001), (MBART, "ro", 250020)],
)
def test_golden_codes(real, name, target, code):
    routes = ours(real(name)).conventions.routes
    assert find_direction(routes, "en", target).marks.forced == (code,)


def test_code_lists_are_in_the_order_of_the_real_ids(shared):
    for file, first, codes in [
        ("nllb-200-distilled-600M/language_ids.json", 256001, NLLB_CODES),
        (f"{MBART}/language_ids.json", 250001, MBART_CODES),
        (f"{M2M}/added_tokens.json", 128004, [f"__{code}__" for code in M2M_CODES]),
    ]:
        ids = json.loads((shared / "families/configs" / file).read_bytes())
        assert [ids[code] for code in codes] == list(range(first, first + len(codes)))


@pytest.mark.parametrize("name", PAIRS)
def test_news_gets_the_ids_of_transformers_however_it_was_saved(real, news, name, tmp_path):
    theirs = transformers.AutoTokenizer.from_pretrained(real(name))
    theirs.save_pretrained(tmp_path)
    shutil.copy(real(name) / "config.json", tmp_path)
    expected = theirs(news, add_special_tokens=False).input_ids
    from_hub, saved = ours(real(name)), ours(tmp_path)
    assert len(news) > 200
    for tokenizer in (from_hub, saved):
        assert [tokenizer.encode(line) for line in news] == expected
    assert saved.conventions.routes == from_hub.conventions.routes
    assert [saved.decode(ids) for ids in expected] == [from_hub.decode(ids) for ids in expected]
    known = [ids for ids in expected if theirs.unk_token_id not in ids]
    texts = theirs.batch_decode(known, skip_special_tokens=True)
    assert known and [from_hub.decode_as_original(ids) for ids in known] == texts


@pytest.mark.parametrize("name", PAIRS)
def test_exports_with_no_options(real, name, command, tmp_path):
    status, messages = command(real(name))
    assert status == 0, messages
    assert "no layer promoted" in messages and "same ids for" in messages
    assert find_direction(Bundle.open(tmp_path / "store" / name).routes, *PAIRS[name])
