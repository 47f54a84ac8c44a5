import gzip
import json
import subprocess
import sys

import pytest
import transformers

from edgemt.errors import InputError
from edgemt_export.export import export
from edgemt_trainer.cli import main
from edgemt_trainer.corpora.read import read_corpus
from edgemt_trainer.synthesis import synthesize as synthesis
from edgemt_trainer.synthesis.texts import read_text
from edgemt_trainer.synthesis.translators import Opened


@pytest.fixture(scope="module")
def model(corpus, train, tmp_path_factory):
    """English to German, trained far enough for its output to depend on its input."""
    folder = tmp_path_factory.mktemp("model")
    shape = ["--width", "32", "--encoder-layers", "1", "--decoder-layers", "1"]
    words = ["--from", "en", "--to", "de", "--train", f"{corpus}/train", "-o", f"{folder}/start"]
    assert main(["create", *words, *shape]) == 0
    flags = ["--method", "full", "--epochs", 10, "--learning-rate", 0.01, "--trust-languages"]
    train(folder / "start", folder / "tuned", *flags)
    return folder / "tuned"


@pytest.fixture
def command(model, corpus, tmp_path):
    def make(*flags, models=(model,), output="out"):
        words = ["synthesize", *models, "--from", "en", "--to", "de", "-o", tmp_path / output]
        text = [] if "--text" in flags else ["--text", corpus / "dev"]
        return [str(word) for word in (*words, *text, *flags)]

    return make


@pytest.fixture
def made(command, tmp_path):
    def run(*flags, output="out", **more):
        assert main(command(*flags, output=output, **more)) == 0
        return read_corpus(f"{tmp_path}/{output}/pairs", "en", "de").pairs

    return run


def test_the_pairs_are_what_transformers_generates(made, model, corpus, tmp_path):
    sources = (corpus / "dev.en").read_text().splitlines()
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    ids = transformers.AutoModelForSeq2SeqLM.from_pretrained(model).generate(
        **tokenizer(sources, padding=True, return_tensors="pt"), num_beams=1, max_new_tokens=60
    )
    expected = tokenizer.batch_decode(ids, skip_special_tokens=True)
    assert len(set(expected)) > 1
    assert made("--raw", "--precision", "float32") == list(zip(sources, expected, strict=True))
    origin = json.loads((tmp_path / "out/report.json").read_bytes())
    assert (origin["options"]["model"], origin["pairs"]) == ([str(model)], 6)


def test_back_translation_keeps_the_authentic_side_as_the_target(made, command, tmp_path):
    forward = made("--search", "beam")
    flags = ["--from", "de", "--to", "en", "--side", "back", "--tag", "<BT>", "--search", "beam"]
    assert main(command(*flags, output="back")) == 0
    back = read_corpus(f"{tmp_path}/back/pairs", "de", "en").pairs
    assert back == [(f"<BT> {german}", english) for english, german in forward]


def test_a_bundle_and_a_checkpoint_each_translate_all(made, model, tmp_path):
    found = made("--raw", models=[export(model, tmp_path / "bundle").path, model])
    assert len(found) == 12 and found[:6] == found[6:]


def test_sampling_follows_its_seed(made):
    flags = "--search", "sampling", "--temperature", 2, "--seed"
    first, again, other = (made(*flags, seed, output=str(at)) for at, seed in enumerate((1, 1, 2)))
    assert first == again != other


def test_the_bare_model_leaves_out_a_line_that_it_cannot_read(made, tmp_path, capsys):
    (tmp_path / "text.txt").write_text(f"{'The man sees ' * 900}\nThe man sees a book.\n")
    assert [pair[0] for pair in made("--raw", "--text", tmp_path / "text.txt")] == [
        "The man sees a book."
    ]
    assert "Left out 1 " in capsys.readouterr().out


def test_an_interrupted_run_goes_on_where_it_was(made, command, monkeypatch, capsys):
    whole, translate, calls = made("--raw", output="whole"), Opened.translate, []

    def interrupted_once(self, lines, *rest, **options):
        calls.append(lines)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return translate(self, lines, *rest, **options)

    monkeypatch.setattr(synthesis, "PART_LINES", 2)
    monkeypatch.setattr(Opened, "translate", interrupted_once)
    assert main(command("--raw")) == 130
    assert made("--raw") == made("--raw") == whole
    assert len(calls) == 4 and calls[1] == calls[2]
    assert main(command("--raw", "--tag", "X")) == 2
    assert "differs in tag" in capsys.readouterr().err


def test_two_processes_share_the_parts(made, command, tmp_path):
    # Forked, and with torchrun's variables, which saves importing torch three times.
    script = f"""if True:
        import os, socket
        from edgemt_trainer.cli import main
        from edgemt_trainer.synthesis import synthesize, translators
        with socket.create_server(("127.0.0.1", 0)) as free:
            os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free.getsockname()[1]))
        child = os.fork()
        os.environ.update(WORLD_SIZE="2", RANK="0" if child else "1", CUDA_VISIBLE_DEVICES="")
        synthesize.PART_LINES, translate = 2, translators.Opened.translate
        def told(*arguments, **options):
            os.write(1, f"rank {{os.environ['RANK']}}\\n".encode())
            return translate(*arguments, **options)
        translators.Opened.translate = told
        raise SystemExit(main({command("--raw", output="two")!r}) or (child and os.wait()[1]))
    """
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=300, check=True
    )
    assert (result.stdout.count("rank 0"), result.stdout.count("rank 1")) == (2, 1)
    assert read_corpus(f"{tmp_path}/two/pairs", "en", "de").pairs == made("--raw")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--side", "back"], "does not translate de to en"),
        (["--beam", "5"], "beam has no effect with the search greedy"),
        (["--search", "sampling", "--top-k", "5000"], "top_k must be"),
        (["--tag", "two words"], "not one word"),
        (["--text", "nowhere"], "There is no corpus at nowhere"),
    ],
)
def test_a_mistake_claims_no_folder(command, tmp_path, capsys, flags, message):
    assert main(command(*flags)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_text_in_the_other_language_is_refused(command, corpus, tmp_path, capsys):
    (tmp_path / "news.txt").write_bytes((corpus / "dev.de").read_bytes())
    assert main(command("--text", tmp_path / "news.txt")) == 2
    assert "should be en, but reads as de" in capsys.readouterr().err
    assert main(command("--text", tmp_path / "news.txt", "--trust-languages")) == 0


def test_text_is_read_however_it_is_stored(tmp_path):
    saved = "\ufeffOne.\r\n\r\n Two. \r\n".encode()
    (tmp_path / "plain.txt").write_bytes(saved)
    (tmp_path / "side.en.gz").write_bytes(gzip.compress(saved))
    (tmp_path / "both.tsv").write_text("de\ten\nEins.\tOne.\nZwei.\tTwo.\n")
    for name in ("plain.txt", "side", "side.en.gz", "both.tsv"):
        assert read_text(str(tmp_path / name), "en", "de") == ["One.", "Two."]
    with pytest.raises(InputError, match="named as en text, but de text is needed"):
        read_text(str(tmp_path / "side.en.gz"), "de", "en")
