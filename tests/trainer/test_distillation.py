import json

import pytest
import transformers

from edgemt import Translator
from edgemt_export.checkpoints.locate import locate
from edgemt_export.export import export
from edgemt_trainer.cli import main
from edgemt_trainer.codec import Codec
from edgemt_trainer.distillation import distill
from edgemt_trainer.distillation.lessons import LessonBatcher, read_lessons, write_lessons
from edgemt_trainer.distillation.options import Shape
from edgemt_trainer.distillation.shrink import fitted_student
from edgemt_trainer.distillation.student import cut_out, plan_cuts
from edgemt_trainer.distillation.teacher import teacher_engine
from edgemt_trainer.training.batches import IGNORED, Batcher
from edgemt_trainer.training.course import load_teacher


@pytest.fixture(scope="module")
def teacher(twin, train, tmp_path_factory):
    """A twin that has learnt the toy corpus."""
    folder = tmp_path_factory.mktemp("teacher")
    train(twin("mbart50"), folder, "--method", "full", "--learning-rate", 0.01, "--epochs", 30)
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
    checkpoint = locate(str(teacher))
    codec, model = Codec(checkpoint, "en", "de"), load_teacher(checkpoint)
    with teacher_engine(checkpoint, codec.conventions, tmp_path) as engine:
        write_lessons(engine, codec, (pair[0] for pair in pairs[:9]), tmp_path / "lessons", 1e18)
    batcher = LessonBatcher(pairs=0, tokens=0, start=2, pad=1, forced=1)
    inputs = batcher.collate(read_lessons(tmp_path / "lessons", codec.marks.forced))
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
    assert report["training"]["dev_loss_after"] != report["training"]["dev_loss_before"]
    assert not (tmp_path / "student/unfinished").exists()
    found = []
    for name, model in {"a": teacher, "b": tmp_path / "student"}.items():
        with Translator(export(model, tmp_path / name).path) as translator:
            results = translator.translate_batch([pair[0] for pair in pairs], "en", "de", raw=True)
        found.append([result.text for result in results])
    assert len(set(found[0])) > 5
    assert sum(map(str.__eq__, *found)) > len(pairs) / 2


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--decoder-layers", 9], "cannot have more"),
        (["--decoder-feed-forward", 16], "both stacks or neither"),
        (["--to", "nl"], "cannot teach it"),
        (["--from", "de", "--to", "en", "--train", "{corpus}/train.en"], "named as en"),
    ],
)
def test_mistakes_write_nothing(twin, corpus, tmp_path, capsys, flags, said):
    flags = [str(flag).format(corpus=corpus) for flag in flags]
    assert main(command(twin("t5"), corpus / "train", tmp_path / "student", *flags)) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "student").exists()
