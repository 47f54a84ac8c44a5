import json

import numpy as np
import pytest
import torch
import transformers

from edgemt_export.checkpoints.language_codes import M2M_CODES, MBART_CODES, NLLB_CODES
from edgemt_trainer.cli import main
from edgemt_trainer.embeddings import Embedder
from edgemt_trainer.grouping.families import family_of
from edgemt_trainer.grouping.mixture import cluster_languages

LANGUAGES = ["ru", "hi", "pl", "id", "lt", "fa"]


def group(folder, *flags, languages=LANGUAGES):
    assert main(["group", "--languages", *languages, "-o", str(folder), *map(str, flags)]) == 0
    return json.loads((folder / "groups.json").read_bytes())


def test_groups_by_rule(tmp_path, capsys):
    assert group(tmp_path / "family") == {
        "Balto-Slavic": ["ru", "pl", "lt"],
        "Indo-Iranian": ["hi", "fa"],
        "Austronesian": ["id"],
    }
    assert "are the linguistic families" in capsys.readouterr().out
    for by, expected in {"pair": {at: [at] for at in LANGUAGES}, "all": {"all": LANGUAGES}}.items():
        assert group(tmp_path / by, "--by", by) == expected
        assert "are not the linguistic families" in capsys.readouterr().out


def test_random_groups_have_the_sizes_of_the_families_and_follow_the_seed(tmp_path):
    first, again, other = (
        group(tmp_path / name, "--by", "random", "--seed", seed)
        for name, seed in {"a": 1, "b": 1, "c": 2}.items()
    )
    assert first == again != other
    assert sorted(map(len, first.values())) == [1, 2, 3]
    assert sorted(code for members in first.values() for code in members) == sorted(LANGUAGES)


def test_the_table_covers_the_models_languages():
    assert [code for code in (*M2M_CODES, *MBART_CODES, *NLLB_CODES) if not family_of(code)] == []
    assert {family_of(code) for code in ("pt-BR", "fra", "ron_Latn")} == {"Romance"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["qaa"], "family of qaa"),
        (["--by", "mixture"], "needs text"),
        (["--by", "mixture", "--text", "nowhere"], "no text at nowhere"),
    ],
)
def test_mistakes(flags, message, tmp_path, capsys):
    assert main(["group", "-o", str(tmp_path / "out"), "--languages", "de", *flags]) == 2
    assert message in capsys.readouterr().err


def test_a_language_goes_where_most_of_its_sentences_fall():
    chance = np.random.default_rng(0)

    def cloud(near, far):
        return chance.normal(size=(near + far, 8)) + np.repeat([0, 30], [near, far])[:, None]

    votes = cluster_languages({"a": cloud(40, 0), "b": cloud(10, 30), "c": cloud(0, 40)}, 2, 3, 0)
    assert votes["a"].cluster != votes["b"].cluster == votes["c"].cluster
    assert [vote.share for vote in votes.values()] == [1, 0.75, 1]


def test_a_mixture_puts_like_text_together(twin, tmp_path):
    for code, word in {"de": "Haus", "fr": "7", "nl": "Haus"}.items():
        lines = [f"{word} " * count for count in range(5, 15)]
        (tmp_path / f"text.{code}").write_text("\n".join(lines))
    flags = ["--by", "mixture", "--text", tmp_path / "text", "--encoder", twin("t5")]
    found = group(tmp_path / "out", *flags, languages=["de", "fr", "nl"])
    assert found == {"cluster-1": ["de", "nl"], "cluster-2": ["fr"]}


def test_embeddings_ignore_padding_and_keep_their_order(twin):
    sentences = ["The train leaves from platform 7.", "No.", "Good morning."]
    tokenizer = transformers.AutoTokenizer.from_pretrained(twin("t5"))
    encoder = transformers.T5EncoderModel.from_pretrained(twin("t5")).eval()
    with torch.no_grad():
        alone = [encoder(**tokenizer(at, return_tensors="pt"))[0][0].mean(0) for at in sentences]
    found = Embedder(str(twin("t5"))).embed(sentences)
    np.testing.assert_allclose(found, torch.stack(alone), atol=1e-5)
