import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from tests.support import parity
from tests.support.indic import make_indic_twin

from edgemt import Translator
from edgemt.engines import ENGINES
from edgemt.engines.base import Forced
from edgemt.routes import describe
from edgemt_export.checkpoints.locate import locate
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.export import export
from edgemt_export.samples import choose_samples
from edgemt_export.trimming import narrow
from edgemt_export.trimming.alphabets import Alphabet, suits_names
from edgemt_export.trimming.renumbering import trim
from edgemt_export.trimming.rows import needed_rows

FRENCH = "Le musée était fermé, a déclaré la société, même après la fenêtre."


def read(folder):
    checkpoint = locate(str(folder))
    return read_model(checkpoint), read_tokenizer(checkpoint, Pair())


def trimmed(folder, lines=()):
    model, tokenizer = read(folder)
    tokenizer = narrow(tokenizer, ["en", "de"])
    rows = needed_rows(model, tokenizer, Alphabet.of(["en", "de"]), lines)
    return tokenizer, rows, trim(model, tokenizer, rows)[1]


@pytest.mark.parametrize("family", ["flan-t5", "madlad", "marian-separate", "m2m100", "mbart50"])
def test_both_engines_give_the_original_logits_over_the_kept_tokens(twin, family, tmp_path):
    export(twin(family), tmp_path / "out", int8=False, engines=ENGINES, languages=["en", "de"])
    whole, rows, _ = trimmed(twin(family))
    kept = np.flatnonzero(rows.target)
    assert len(kept) < len(rows.target)
    (request,) = parity.requests_for(whole, parity.SENTENCES[1:2])
    original = parity.original(twin(family))
    for name in ENGINES:
        tokenizer, engine = parity.load(tmp_path / "out", name)
        (small,) = parity.requests_for(tokenizer, parity.SENTENCES[1:2])
        ids = [*small.prefix, *range(len(kept) - 60, len(kept), 5)]
        assert tokenizer.spell(ids) == whole.spell(kept[ids])
        start = torch.tensor([[whole.conventions.start, *kept[ids[:-1]]]])
        logits = original(torch.tensor([request.source]), decoder_input_ids=start).logits[0]
        expected = logits.detach()[:, kept].log_softmax(-1).numpy()[np.arange(len(ids)), ids]
        (found,) = engine.score([Forced(small.source, ids)])
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("family", ["t5", "marian", "m2m100", "nllb"])
def test_unseen_words_encode_and_their_letters_stay_writable(twin, family):
    whole, _, small = trimmed(twin(family))
    letters = [it for it in "abcdeéèêàçlmnrstuäöüßX1729.,?" if whole.can_write(it)]
    assert "é" in letters and all(map(small.can_write, letters))
    generator = random.Random(0)
    words = ["".join(generator.choices(letters, k=6)) for _ in range(300)] + FRENCH.split()
    for word in words:
        before, after = whole.encode(word), small.encode(word)
        if whole.conventions.source_unknown not in before:
            assert small.conventions.source_unknown not in after
            assert small.decode(after) == whole.decode(before)
        if set(word).isdisjoint("éèêàç"):
            assert small.spell(after) == whole.spell(before)


@pytest.mark.parametrize("family", ["m2m100", "mbart50"], ids=["BPE", "unigram"])
def test_a_sample_keeps_its_pieces(twin, family):
    def pieces(tokenizer):
        return tokenizer.spell(tokenizer.encode(FRENCH))

    whole, _, without = trimmed(twin(family))
    assert pieces(without) != pieces(whole) == pieces(trimmed(twin(family), [FRENCH])[2])


def test_a_student_keeps_its_shortlist(twin):
    model, _ = read(twin("mbart50"))
    whole, rows, _ = trimmed(twin("mbart50"))
    dropped, kept = np.flatnonzero(~rows.target)[0], np.flatnonzero(rows.target)[-9:]
    student, small = trim(replace(model, shortlist=[dropped, *kept]), whole, rows)
    assert small.spell(student.shortlist) == whole.spell(kept)


@pytest.mark.parametrize(
    ("codes", "kept", "dropped"),
    [
        ("zh en", [" the", "中国", "。", "é", " Ł", "α", "42", "€", "X"], ["été", "д", "の", "한"]),
        ("ja", ["の", "ニュース", "日本", " Tokyo"], ["한"]),
        ("de", [" Über", "ße"], ["ção"]),
        ("ru vi", [" Россия", "ường"], ["中"]),
        ("hi", ["क्षि", "।", "\u200d"], ["কা"]),
    ],
)
def test_alphabets(codes, kept, dropped):
    assert list(filter(Alphabet.of(codes.split()).covers, kept + dropped)) == kept


def test_pieces_of_western_names_stay():
    kept, dropped = [" Müller", "ström", "és"], [" für", " été", " Łódź", "ăm"]
    assert list(filter(suits_names, kept + dropped)) == kept


def test_the_command_narrows_the_pairs(twin, command, tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    files[0].write_bytes(b"\xef\xbb\xbfThe museum is closed today.\r\n\r\n")
    files[1].write_text(FRENCH, "utf-8")
    out = tmp_path / "out"
    status, messages = command(
        twin("nllb"), "--languages", "en-GB, fr", "--sample", *files, "-o", out
    )
    assert status == 0 and "of 2 sentences" in messages
    assert describe(parity.load(out, "onnx")[0].conventions.routes) == "en, fr -> en, fr"
    with Translator(out) as translator:
        translator.translate("Bonjour.", source="fr", target="en")


def test_a_sample_in_a_target_language_is_not_checked_on(twin):
    routes = read(twin("t5"))[1].conventions.routes
    english = ["The museum was closed, and nobody knew why."]
    assert [it.text for it in choose_samples(routes, [[FRENCH], english])] == english


@pytest.mark.parametrize(
    ("family", "codes", "message"),
    [
        ("t5", "de,fr", "leaves no pair with de, fr"),
        ("t5", "en,de,zh", "leaves no pair with zh"),
        ("mbart50", "en", "leaves no pair with en"),
        ("mbart50", ",", "names no language"),
        ("madlad", "de,xyz", "does not know the script of xyz"),
    ],
)
def test_refusals(twin, refusal, family, codes, message):
    assert message in refusal(twin(family), "--languages", codes)


def test_tamil_keeps_the_devanagari_that_indictrans2_writes_it_in(tmp_path):
    folder = make_indic_twin(tmp_path / "twin")
    small = export(folder, tmp_path / "out", languages=["en", "ta"]).tokenizer()
    whole = read(folder)[1]
    letters = [letter for letter in map(chr, range(0x905, 0x93A)) if whole.can_write(letter)]
    assert letters and all(map(small.can_write, letters))
