import random

import numpy as np
import pytest
from tests.support.twins import edit_json, make_twin

from edgemt.engines.base import Forced, Request, Search
from edgemt.engines.onnx.engine import OnnxEngine
from edgemt_export.balance import balance_output
from edgemt_export.checkpoints.locate import locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.errors import ExportError
from edgemt_export.onnx_writer import output, write_onnx
from edgemt_export.quantize import quantize

LISTED = list(range(0, 60, 2))
BANNED = [4, 61]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = make_twin("marian", tmp_path_factory.mktemp("twin"), d_model=128)
    edit_json(folder / "shortlist.json", tokens=LISTED)
    checkpoint = locate(str(folder))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(output, "_MIN_SCREENED_WEIGHTS", 0)
        write_onnx(quantize(balance_output(read_model(checkpoint), True)), folder / "onnx")
    conventions = read_tokenizer(checkpoint, Pair(source="en", target="de")).conventions
    return OnnxEngine(folder / "onnx", conventions, threads=1)


@pytest.fixture(scope="module")
def requests():
    chance = random.Random(0)
    sources = [chance.choices(range(3, 200), k=chance.randint(1, 40)) for _ in range(12)]
    return [Request(source=[*ids, 61], max_tokens=chance.randint(2, 9)) for ids in sources]


def test_each_token_is_the_best_of_the_list_and_its_own_source(engine, requests):
    written = set()
    for request, found in zip(
        requests, engine.generate(requests, Search(banned=BANNED)), strict=True
    ):
        allowed = np.array(sorted({*LISTED, *request.source} - set(BANNED)))
        log_probs = engine.distributions(Forced(request.source, found.ids))
        assert allowed[log_probs[:, allowed].argmax(axis=1)].tolist() == found.ids
        written.update(found.ids)
    assert written - set(LISTED)


@pytest.mark.parametrize("beam", [1, 3])
def test_a_sentence_comes_out_the_same_alone(engine, requests, beam):
    search = Search(beam=beam, banned=BANNED)
    alone = [engine.generate([request], search)[0].ids for request in requests]
    assert alone == [found.ids for found in engine.generate(requests, search)]


def test_a_second_attempt_has_the_whole_vocabulary(engine, requests):
    banned = Search(banned=[*LISTED, *requests[0].source], is_occasional=True)
    (found,) = engine.generate(requests[:1], banned)
    assert found.ids and set(found.ids).isdisjoint(banned.banned)


def test_a_list_of_other_ids_is_refused(tmp_path):
    edit_json(make_twin("t5", tmp_path) / "shortlist.json", tokens=[10**6])
    with pytest.raises(ExportError, match="does not list ids"):
        read_model(locate(str(tmp_path)))
