"""Twins' tokenizers, saved again by transformers, which often leaves only tokenizer.json."""

import shutil

import pytest
import transformers
from tests.support.parity import SENTENCES, requests_for
from tests.support.twins import FAMILIES, edit_json

from edgemt_export.checkpoints.locate import locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def read(folder):
    return read_tokenizer(locate(str(folder)), Pair())


@pytest.mark.parametrize("family", FAMILIES)
def test_saving_again_changes_nothing(twin, family, tmp_path):
    transformers.AutoTokenizer.from_pretrained(twin(family)).save_pretrained(tmp_path)
    shutil.copy(twin(family) / "config.json", tmp_path)
    before, after = read(twin(family)), read(tmp_path)
    assert requests_for(after, SENTENCES) == requests_for(before, SENTENCES)
    assert after.conventions.routes == before.conventions.routes
    assert after.spell(range(200)) == before.spell(range(200))


def test_nllb_needs_no_tokenizer_json(twin, copy_twin):
    folder = copy_twin("nllb")
    (folder / "tokenizer.json").unlink()
    assert requests_for(read(folder), SENTENCES) == requests_for(read(twin("nllb")), SENTENCES)


def test_a_word_that_a_fine_tune_added(twin, tmp_path):
    theirs = transformers.AutoTokenizer.from_pretrained(twin("t5"))
    theirs.add_tokens(["ș"])
    theirs.save_pretrained(tmp_path)
    shutil.copy(twin("t5") / "config.json", tmp_path)
    ours = read(tmp_path)
    assert theirs.convert_tokens_to_ids("ș") in ours.encode("Iași")
    assert ours.decode(ours.encode("Iași")) == "Iași"


def test_text_never_becomes_a_control_token(twin):
    tokenizer = read(twin("mbart50"))
    text = "a </s> <pad> de_DE b"
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_a_config_without_special_ids_takes_the_tokenizers(copy_twin):
    folder = copy_twin("t5")
    (folder / "generation_config.json").unlink()
    edit_json(folder / "config.json", decoder_start_token_id=None, eos_token_id=None)
    conventions = read(folder).conventions
    assert (conventions.start, conventions.end) == (0, 1)
