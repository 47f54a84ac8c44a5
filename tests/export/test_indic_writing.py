"""IndicTrans2's form of text, against values worked by hand from the Unicode charts."""

import random
import unicodedata

import pytest

from edgemt_export.indic.scripts import BLOCKS
from edgemt_export.indic.writings import writing_of

BOTH_WAYS = [
    ("ben_Beng", "আমি ভাত খাই।", "आमि भात खाइ ।"),
    ("asm_Beng", "ঘৰ", "घৰ"),
    ("tam_Taml", "நான் (தமிழ்), 1,500.25!", "ना\u0929् ( तमि\u0934् ) , 1,500.25 !"),
    ("tel_Telu", 'తెలుగు "భాష" X1.', 'तॆलुगु " भाष " X1 .'),
    ("kan_Knda", "ಕನ್ನಡ?", "कन्नड ?"),
    ("mal_Mlym", "അവൻ", "अवൻ"),
    ("guj_Gujr", "ગુજરાતી 'ભાષા' છે", "गुजराती ' भाषा ' छे"),
    ("pan_Guru", "ਪੰਜਾਬੀ", "पੰजाबी"),
    ("ory_Orya", "ସମ\u0b5f", "सम\u095f"),
    ("hin_Deva", "भारत-चीन 10:30 बजे, தமிழ்।", "भारत - चीन 10:30 बजे , தமிழ் ।"),
    ("urd_Arab", "ہاں، 3.5 ہے۔", "ہاں ، 3 . 5 ہے ۔"),
    ("sat_Olck", "ᱡᱚᱦᱟᱨ᱾", "ᱡᱚᱦᱟᱨ ᱾"),
    ("eng_Latn", "Mr. Li's well-known U.S. firm.", "Mr. Li 's well-known U.S. firm ."),
    ("eng_Latn", 'He said, "Pay $1,500 (5%)!"', 'He said , " Pay $ 1,500 ( 5 % ) ! "'),
    ("eng_Latn", "'Don't go' at 10:30, boys' rule.", "' Don 't go ' at 10 : 30 , boys ' rule ."),
]


@pytest.mark.parametrize(("code", "text", "form"), BOTH_WAYS)
def test_there_and_back(code, text, form):
    writing = writing_of(code)
    assert writing.to_model.apply(text) == form
    assert writing.from_model.apply(form) == text


@pytest.mark.parametrize(
    ("code", "text", "form"),
    [
        ("ben_Beng", "২০২৪ “ক\u09c7\u09beন”", '2024 " कोन "'),
        ("ben_Beng", "ন\u09df", "नय\u093c"),
        ("hin_Deva", "पुन: आओ |", "पुनः आओ ।"),
        ("mal_Mlym", "അവന്\u200d", "अवൻ"),
    ],
)
def test_variant_spellings_are_evened_out(code, text, form):
    assert writing_of(code).to_model.apply(text) == form


@pytest.mark.parametrize(
    ("code", "form", "text"),
    [
        ("tam_Taml", "भारत", "பாரத"),
        ("eng_Latn", 'He said , " Go .', 'He said, "Go.'),
        ("eng_Latn", 'Now . "', 'Now."'),
        ("ben_Beng", "वन", "বন"),
        ("ory_Orya", "समय\u093c", "ସମ\u0b5f"),
        ("hin_Deva", "2 . 5 लाख , 1 , 2", "2.5 लाख, 1, 2"),
    ],
)
def test_output_is_mended(code, form, text):
    assert writing_of(code).from_model.apply(form) == text


@pytest.mark.parametrize("script", BLOCKS)
def test_output_never_has_an_unassigned_character(script):
    written = writing_of(f"xxx_{script}").from_model.apply("".join(map(chr, range(0x900, 0x980))))
    assert all(unicodedata.name(character, "") for character in written)


@pytest.mark.parametrize("code", ["ben_Beng", "eng_Latn", "urd_Arab"])
def test_tracing_and_cutting_change_nothing(code):
    rng, writing = random.Random(0), writing_of(code)
    bits = [*" .,:'\"(-/|…1২aSকकि\u09c7\u09be\u200d", " ", "Mr", " , "]
    for _ in range(150):
        parts = ["".join(rng.choices(bits, k=rng.randrange(4))) for _ in range(rng.randrange(7))]
        text = "".join(parts)
        for way in (writing.to_model, writing.from_model):
            traced, origins = way.trace(text)
            assert traced == way.apply(text) == "".join(way.apply_across(parts))
            assert len(origins) == len(traced) and origins == sorted(origins)
            assert [mark for mark in traced if mark in "aS"] == [it for it in text if it in "aS"]


def test_each_token_keeps_its_share_of_the_output():
    parts = writing_of("ben_Beng").from_model.apply_across([" आमि", " (", " भात", "", " )", " ।"])
    assert parts == [" আমি", " (", "ভাত", "", ")", "।"]
