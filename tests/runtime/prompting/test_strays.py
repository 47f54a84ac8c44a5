import math

import pytest
from tests.support.scripted_causal import prompted

from edgemt.prompting.document import Example
from edgemt.prompting.strays import strays
from edgemt.text.review import Fault

QUESTION, DOG = "What is the capital of France?", "A brown dog runs across the field."
GERMAN_DOG = "Ein brauner Hund rennt über das Feld."


@pytest.mark.parametrize(
    ("source", "output", "fault"),
    [
        (DOG, DOG, Fault.UNTRANSLATED),
        (DOG, "That sounds like a lovely afternoon!", Fault.LANGUAGE),
        (DOG, "Un chien brun court à travers le champ.", Fault.LANGUAGE),
        (DOG, "Hier ist die deutsche Übersetzung:", Fault.REPLY),
        (DOG, f'Auf Deutsch: "{GERMAN_DOG}"', Fault.REPLY),
        (DOG, f"{GERMAN_DOG} [en] Good.", Fault.REPLY),
        (DOG, f"{GERMAN_DOG} Er ist sehr glücklich.", Fault.REPLY),
        (QUESTION, "Die Hauptstadt von Frankreich ist Paris.", Fault.REPLY),
        (DOG, "Ein Hund und " * 50, Fault.LIMIT),
        (DOG, "", Fault.EMPTY),
    ],
)
def test_what_is_no_translation_is_warned_of(source, output, fault):
    translator, _ = prompted(lambda text: output)
    (warning,) = translator.translate(source, "en", "de").warnings
    assert fault.value in warning


@pytest.mark.parametrize(
    ("source", "output"),
    [
        (DOG, GERMAN_DOG),
        (QUESTION, "Was ist die Hauptstadt von Frankreich?"),
        ('He said "come here" to me.', "Er sagte zu mir: „Komm her“."),
        ("Thanks.", "Danke."),
    ],
)
def test_a_translation_passes_at_once(source, output):
    translator, engine = prompted(lambda text: output)
    result = translator.translate(source, "en", "de")
    assert (result.text, result.warnings, len(engine.prompts)) == (output, [], 1)


def test_a_copy_of_an_example_is_tried_again_without_it(tmp_path):
    memory = tmp_path / "memory.tsv"
    memory.write_text(f"{DOG}\t{GERMAN_DOG}\n", "utf-8")
    translator, engine = prompted(lambda text: GERMAN_DOG, memory=memory)
    cat = "Zwei Katzen liegen auf einem Sofa."
    engine.script = lambda text: GERMAN_DOG if engine.shown[-1] else cat
    result = translator.translate("Two cats are lying on a sofa.", "en", "de")
    assert (result.text, result.warnings, len(engine.prompts)) == (cat, [], 2)
    # Where the sources are as alike, the example's translation may well be right.
    assert translator.translate(DOG.replace("the", "a"), "en", "de").text == GERMAN_DOG


def test_a_long_run_from_an_example_is_a_copy():
    known = "Ein brauner Hund rennt quer über das Feld."
    longer = f"{known[:-1]} bis zu den zwei Katzen auf dem alten Sofa."
    cats, shown = "Two cats are lying on the very old sofa.", [Example(DOG, known)]
    assert strays(Example(cats, longer), shown, ("en", "de")) == {Fault.ECHO}
    honest = Example(f"{DOG[:-1]} up to the two cats on the old sofa.", longer)
    assert not strays(honest, shown, ("en", "de"))


def test_low_confidence_is_warned_of_without_a_retry():
    translator, engine = prompted(lambda text: GERMAN_DOG)
    engine.log_prob = math.log(0.55)
    warnings = translator.translate(f"{DOG} {DOG}", "en", "de").warnings
    assert [Fault.UNSURE.value in warning for warning in warnings] == [True, True]
    assert engine.shown == [[], []]
