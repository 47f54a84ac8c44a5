"""The HTTP contract. The model shifts each letter by one, so "door" becomes "epps"."""

import io
import random
from concurrent.futures import ThreadPoolExecutor
from email.message import Message
from types import SimpleNamespace

import docx
import pytest
import requests
from deep_translator import LibreTranslator
from libretranslatepy import LibreTranslateAPI

from edgemt.loading import Model
from edgemt.server import api
from edgemt.server.directory import Directory

PAIR = {"source": "en", "target": "de"}
ENGLISH = "Please close the window, because it is getting rather cold in this room."


def test_libretranslatepy(start):
    client = LibreTranslateAPI(start(api_key="sésame").url, "sésame")
    assert client.translate("the door & the car", "en", "de") == "uif epps & uif dbs"
    assert client.detect(ENGLISH)[0]["language"] == "en"
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": []},
    ]


def test_deep_translator_which_sends_all_in_the_query_string(server):
    client = LibreTranslator("en", "de", api_key="unused", custom_url=f"{server.url}/")
    assert client.translate_batch(["the door", "red car + 2"]) == ["uif epps", "sfe dbs + 2"]
    assert client.translate("The door.\n" * 1500) == "Uif epps.\n" * 1500


@pytest.mark.parametrize(
    "sent",
    [
        {"json": {"q": "the door", **PAIR}},
        {"data": [("q", "the door"), ("q", "the car"), *PAIR.items()]},
        {"params": {"source": "EN", "target": "De"}, "files": {"q": (None, "the door")}},
    ],
)
def test_each_way_of_sending(server, sent):
    assert server.post("/translate", **sent).json() == {"translatedText": "uif epps"}


def test_a_list_with_detection_and_alternatives(server):
    answer = server.translate([ENGLISH, "", "🙂 "], source="auto", alternatives=2).json()
    assert answer["translatedText"][0].startswith("Qmfbtf dmptf")
    assert answer["translatedText"][1:] == ["", "🙂 "]
    assert [found["language"] for found in answer["detectedLanguage"]] == ["en"] * 3
    assert 90 < answer["detectedLanguage"][0]["confidence"] <= 100
    assert answer["alternatives"] == [[], [], []]


def test_text_in_the_target_language_comes_back_with_a_warning(server):
    german = "Bitte schließen Sie das Fenster, denn es wird ziemlich kalt."
    answer = server.translate(german, source="auto").json()
    assert answer["translatedText"] == german
    assert "already" in answer["warnings"][0]
    assert server.post("/detect", data={"q": "12"}).json() == [{"language": "en", "confidence": 0}]


def test_html_keeps_its_markup_and_its_escapes(server):
    page = '<p class="a">the <b>red</b> car &amp; door</p><code>open</code>'
    server.engine.lexicon = {"red": "sfe", "the": "uif", "car": "dbs", "door": "epps"}
    assert server.translate([page, "<i>open</i>"], format="html").json()["translatedText"] == [
        '<p class="a">uif <b>sfe</b> dbs &amp; epps</p><code>open</code>',
        "<i>pqfo</i>",
    ]


def test_chinese_has_two_codes(start):
    server = start(pair=("en", "zh"))
    assert server.get("/languages").json()[0]["targets"] == ["zh-Hans"]
    assert server.get("/frontend/settings").json()["language"]["target"]["code"] == "zh"
    statuses = [server.translate("door", target=c).status_code for c in ("zh", "ZH-hans", "zt")]
    assert statuses == [200, 200, 400]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"q": ""}, "missing"),
        ({"q": []}, "empty"),
        ({"q": ["door", 1]}, "string"),
        ({"q": "\ud800"}, "Unicode"),
        ({"source": None}, "source"),
        ({"target": "xx"}, "xx"),
        ({"source": "de", "target": "en"}, "de to en"),
        ({"source": "a-" * 9999}, "too long"),
        ({"format": "pdf"}, "text or html"),
        ({"alternatives": "some"}, "whole number"),
        ({"q": ["door"] * 5001}, "5,000 texts"),
        ({"q": ["door" * 20_000] * 2}, "100,000 characters"),
    ],
)
def test_mistakes_are_named(server, fields, cause):
    response = server.translate(**{"q": "door", **fields})
    assert (response.status_code, server.engine.asked) == (400, [])
    assert cause in response.json()["error"]


def test_health_and_suggestions(server):
    assert server.get("/health").json() == {"status": "ok"}
    assert server.post("/suggest").status_code == 403


def test_concurrent_clients_get_what_the_library_gives(server):
    chance = random.Random(1)
    bits = ["The door is open. ", "red car ", "\n", "\r\n", "\n\n  ", "<b>now</b> ", "ü", "🙂"]
    sizes = [1, 2, 5, 9, 30] * 12 + [500] * 3
    texts = [f"{n} " + "".join(chance.choices(bits, k=size)) for n, size in enumerate(sizes)]
    with ThreadPoolExecutor(32) as pool:
        answers = [reply.json()["translatedText"] for reply in pool.map(server.translate, texts)]
    assert answers == [result.text for result in server.translator.translate_batch(texts)]


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("a.TXT", "\ufeffthe door\r\n\r\nred car", "\ufeffuif epps\r\n\r\nsfe dbs"),
        ("empty.txt", "", ""),
        ("a.json", '{"door": "the door", "n": 1}', '{"door": "uif epps", "n": 1}'),
    ],
)
def test_a_file_can_be_downloaded_once(server, name, sent, expected):
    url = server.upload(name, sent.encode()).json()["translatedFileUrl"]
    assert url.startswith(f"{server.url}/download_file/")
    assert requests.get(url).content == expected.encode()
    assert requests.get(url).status_code == 404


def test_a_word_file_in_a_detected_language(server):
    document, data = docx.Document(), io.BytesIO()
    document.add_paragraph(ENGLISH)
    document.save(data)
    url = server.upload("a.docx", data.getvalue(), source="auto").json()["translatedFileUrl"]
    translated = docx.Document(io.BytesIO(requests.get(url).content))
    assert translated.paragraphs[0].text.startswith("Qmfbtf dmptf uif xjoepx")


def test_a_file_expires(start):
    server = start(download_seconds=0)
    url = server.upload("a.txt", b"door").json()["translatedFileUrl"]
    assert requests.get(url).status_code == 404


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../../Résumé 你好.txt", "Résumé 你好.de.txt"),
        ("a; filename=b.exe; c.txt", "a; filename=b.exe; c.de.txt"),
        ('a"\r\nSet-Cookie: b.txt', "a%22%0D%0ASet-Cookie: b.de.txt"),  # As the client spells it.
    ],
)
def test_a_file_name_stays_text(server, name, expected):
    response = requests.get(server.upload(name, b"door").json()["translatedFileUrl"])
    header = Message()
    header["Content-Disposition"] = response.headers["Content-Disposition"]
    (kind, _), _, (_, exact) = header.get_params(header="Content-Disposition")
    assert (kind, exact[2].encode("latin-1").decode()) == ("attachment", expected)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"%PDF", ".txt, .srt"),
        ("a.txt", b"door\n\xff", "a.txt, line 2"),
        ("a.docx", b"no archive", "a.docx"),
        ("a.txt", b"x" * 1001, "1,000 bytes"),
        ("a.txt", b"door " * 101, "500 characters"),
        ("a.md", b"door " * 102, "500 characters"),
    ],
    ids=["type", "encoding", "damaged", "large", "wordy", "wordy markup"],
)
def test_files_that_are_refused(start, name, data, cause):
    response = start(max_file_bytes=1000, queue_characters=500).upload(name, data)
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_a_language_that_is_only_written_is_not_favoured_as_a_source():
    directory = Directory(SimpleNamespace(pairs=lambda: {"en": ["de", "fr"]}))
    assert directory.guesses("Options")[0].language == "fr"
    assert directory.source_of("Options", "de").language == "en"


def test_only_a_pairs_first_request_loads_its_model_outside_a_batch(server, monkeypatch):
    loads, load = [], Model.load
    monkeypatch.setattr(Model, "load", lambda model: loads.append(model) or load(model))
    assert all(server.translate("door").ok for _ in range(3))
    assert len(loads) == 1 + 3


def test_empty_files_cannot_pile_up(start, monkeypatch):
    monkeypatch.setattr(api, "FILES_HELD", 1)
    server = start(max_file_bytes=1)
    assert 429 in (server.upload("a.txt", b"").status_code for _ in range(40))
