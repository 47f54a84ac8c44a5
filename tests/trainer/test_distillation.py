import json
import shutil
import time

import psutil
import pytest
import transformers

from edgemt import Translator
from edgemt.errors import InputError, LanguageError
from edgemt_export.checkpoints.locate import locate
from edgemt_export.export import export
from edgemt_trainer.cli import main
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.distillation import distill
from edgemt_trainer.distillation.lessons import LessonBatcher, read_lessons, write_lessons
from edgemt_trainer.distillation.options import Distill, Shape
from edgemt_trainer.distillation.shortlist import shortlist
from edgemt_trainer.distillation.shrink import fitted_student
from edgemt_trainer.distillation.student import cut_out, plan_cuts
from edgemt_trainer.distillation.teacher import teacher_engine
from edgemt_trainer.synthesis.translators import locate_model
from edgemt_trainer.training.batches import IGNORED, Batcher
from edgemt_trainer.training.course import load_teacher
from edgemt_trainer.training.schedule import Budget


@pytest.fixture(scope="module")
def teacher(corpus, train, tmp_path_factory):
    """A small mBART that has learnt the toy corpus."""
    start, folder = tmp_path_factory.mktemp("start"), tmp_path_factory.mktemp("teacher")
    words = ["create", "--from", "en", "--to", "de", "--train", corpus / "train", "-o", start]
    words += ["--family", "mbart", "--width", 32, "--encoder-layers", 2, "--decoder-layers", 2]
    assert main([str(word) for word in words]) == 0
    flags = "--method", "full", "--learning-rate", 0.005, "--epochs", 30, "--dropout", 0
    train(start, folder, *flags, "--keep", "last")
    return folder


def command(teacher, text, output, *flags):
    words = ["distill", teacher, "--from", "en", "--to", "de", "--train", text, "-o", output]
    return [str(word) for word in (*words, "--decoder-layers", 1, *flags)]


@pytest.mark.parametrize("family", ["t5", "flan-t5", "marian", "mbart50"])
def test_a_fitted_student_is_nearer_its_teacher_than_a_cut_one(twin, pairs, tmp_path, family):
    checkpoint = locate(str(twin(family)))
    codec, teacher = Codec(checkpoint, "en", "de"), load_teacher(checkpoint)
    shape = Shape(model="", output=None, encoder_layers=1, decoder_layers=1, feed_forward=16)
    cuts, examples = plan_cuts(checkpoint, shape), [codec.encode(pair) for pair in pairs]
    fitted_student(teacher, checkpoint, cuts, codec, examples[::2]).save_pretrained(tmp_path)
    fitted = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    start, pad = codec.conventions.start, teacher.config.pad_token_id
    inputs = Batcher(pairs=0, tokens=0, start=start, pad=pad, forced=0).collate(examples[1::2])
    wanted, near, far = (
        model(**inputs, use_cache=False).logits[inputs["labels"] != IGNORED].log_softmax(1)
        for model in (teacher, fitted, cut_out(teacher, checkpoint.family, cuts, will_fit=False))
    )
    assert fitted.num_parameters() < teacher.num_parameters()
    assert (near - wanted).square().mean() < 0.7 * (far - wanted).square().mean()


def test_lessons_hold_the_teachers_own_states(teacher, pairs, tmp_path):
    checkpoint, folder = locate(str(teacher)), tmp_path / "lessons"
    codec, model = Codec(checkpoint, "en", "de"), load_teacher(checkpoint)
    with teacher_engine(checkpoint, codec.conventions, tmp_path) as engine:
        write_lessons(engine, codec, (pair[0] for pair in pairs[:9]), folder, Budget.of(None, 0))
    lessons = read_lessons(folder, codec.marks.forced)
    # A long run has more parts than a process may have open files.
    assert not [file for file in psutil.Process().open_files() if str(folder) in file.path]
    batcher = LessonBatcher(pairs=0, tokens=0, start=2, pad=1, forced=1)
    inputs = batcher.collate(lessons)
    memory, states, rivals = (inputs.pop(name) for name in ("memory", "states", "rivals"))
    found, real = model(**inputs, output_hidden_states=True), inputs["labels"] != IGNORED
    seen = inputs["attention_mask"] > 0
    for stored, exact in [
        (memory[seen], found.encoder_last_hidden_state[seen]),
        (states, found.decoder_hidden_states[-1][real]),
    ]:
        assert (stored - exact).norm() < 0.05 * exact.norm()
    assert rivals[:, 0].tolist() == inputs["labels"][real].tolist()


def test_a_student_learns_from_source_text_and_survives_a_kill(
    teacher, pairs, tmp_path, monkeypatch
):
    text = tmp_path / "text.txt"
    text.write_bytes("".join(["\ufeff", *(f"{pair[0]}\r\n\r\n" for pair in pairs)]).encode())
    words = command(teacher, text, tmp_path / "student", "--epochs", 25, "--encoder-layers", 1)
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(distill, "fit", lambda *given: 1 / 0)
        main(words)
    monkeypatch.setattr(distill, "write_lessons", None)
    assert main(words) == 0

    report = json.loads((tmp_path / "student/report.json").read_bytes())
    assert report["training"]["dev_loss_after"] < report["training"]["dev_loss_before"]
    assert not (tmp_path / "student/unfinished").exists()
    found = []
    for name, model in {"a": teacher, "b": tmp_path / "student"}.items():
        bundle = export(model, tmp_path / name)
        with Translator(bundle.path) as translator:
            results = translator.translate_batch([pair[0] for pair in pairs], "en", "de", raw=True)
        found.append([result.text for result in results])
    assert len(set(found[0])) > len(pairs) / 4
    assert sum(map(str.__eq__, *found)) > len(pairs) / 2
    (route,) = bundle.manifest.languages
    assert [*route["sources"], *route["targets"]] == ["en", "de"]
    with pytest.raises(LanguageError, match="does not translate de to en"):
        locate_model(str(tmp_path / "student"), "de", "en")


def test_a_resumed_run_counts_the_teachers_time_and_needs_its_weights(
    teacher, twin, corpus, tmp_path, monkeypatch
):
    def killed(course, training, budget, *folders):
        raise RuntimeError(budget.spent_seconds)

    model, text = shutil.copytree(teacher, tmp_path / "teacher"), (str(corpus / "train"),)
    given = {"source": "en", "target": "de", "decoder_layers": 1, "output": tmp_path / "student"}
    options = Distill(model=str(model), train=text, **given)
    monkeypatch.setattr(distill, "fit", killed)
    for started in (time.monotonic() - 10_000, None):
        with pytest.raises(RuntimeError) as caught:
            distill.distill(options, started)
        assert 10_000 < caught.value.args[0] < 20_000
    shutil.copy(twin("mbart50") / "model.safetensors", model)
    with pytest.raises(InputError, match="differs in weights"):
        distill.distill(options)


def test_a_shortlist_is_kept_only_if_it_covers_held_out_text(twin):
    checkpoint = locate(str(twin("t5")))
    codec, model = Codec(checkpoint, "en", "de"), load_teacher(checkpoint)
    always = shortlist(model, codec, [], [])
    written, copied, unseen, *_ = sorted(set(range(model.config.vocab_size)) - set(always))
    train = [Example([copied], [written, copied])]
    assert shortlist(model, codec, train, train) == sorted([*always, written])
    assert shortlist(model, codec, train, [Example([copied], [unseen])]) == []


@pytest.mark.parametrize(
    ("family", "flags", "said"),
    [
        ("t5", ["--decoder-layers", 9], "cannot have more"),
        ("marian", ["--decoder-layers", 2], "would be as large"),
        ("t5", ["--decoder-feed-forward", 16], "both stacks or neither"),
        ("t5", ["--to", "nl"], "cannot teach it"),
        ("marian", ["--to", "nl"], "cannot teach it"),
        ("t5", ["--from", "de", "--to", "en", "--train", "{corpus}/train.en"], "named as en"),
    ],
)
def test_mistakes_write_nothing(twin, corpus, tmp_path, capsys, family, flags, said):
    flags = [str(flag).format(corpus=corpus) for flag in flags]
    assert main(command(twin(family), corpus / "train", tmp_path / "student", *flags)) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "student").exists()
