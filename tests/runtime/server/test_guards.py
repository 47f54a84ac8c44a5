"""Who is let in, how much, what is logged, and how the server ends."""

import http.client
import random
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from edgemt import Translator
from edgemt.cli import main
from edgemt.server.refusal import Budget, Refusal

SECRET = "confidential"


def send(server, head, body=b""):
    """Writes a request by hand, and gives the open connection."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode() + body)
    return connection


def status_of(connection):
    with connection, http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "LOCALHOST:8080"}, 200),
        ({"Host": "[::1]:5000"}, 200),
        ({"Host": "pi.test:5000", "Origin": "http://pi.test:5000"}, 200),
        ({"Origin": "https://app.test"}, 200),
        ({"Host": "other.test", "Origin": "http://other.test"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Host": "localhost:80@other.test"}, 403),
        ({"Origin": "https://app.test.other.test"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_hosts_and_origins(start, headers, status):
    server = start(allowed_hosts=["pi.test"], allowed_origins=["https://app.test"])
    response = server.translate("door", headers)
    assert response.status_code == status
    shared_with = response.headers.get("Access-Control-Allow-Origin")
    assert shared_with == (headers.get("Origin") if status == 200 else None)


def test_a_preflight_passes_only_where_it_is_allowed(start):
    headers = {"Origin": "https://app.test", "Access-Control-Request-Method": "POST"}
    for allowed, status in (([], 403), (["*"], 204)):
        url = f"{start(allowed_origins=allowed).url}/translate"
        assert requests.options(url, headers=headers).status_code == status


def test_the_api_key(start):
    server = start(api_key="open")
    statuses = [server.translate("door", api_key=k).status_code for k in (None, "opén", "open")]
    assert statuses == [400, 403, 200]
    assert server.upload("a.txt", b"door").status_code == 400
    assert server.post("/detect", data={"q": "door", "api_key": "o"}).status_code == 403


def test_bodies_that_are_too_large_or_too_slow(start):
    server = start(max_characters=10, upload_seconds=0.2)
    head = "POST /translate HTTP/1.1\r\nContent-Type: application/json\r\n"
    assert status_of(send(server, f"{head}Content-Length: 999999999")) == 400
    endless = b"fffffff\r\n" + b" " * 70_000
    assert status_of(send(server, f"{head}Transfer-Encoding: chunked", endless)) == 400
    assert status_of(send(server, f"{head}Content-Length: 9")) == 408


def test_a_full_queue_answers_429_until_a_client_hangs_up(start):
    server = start(queue_characters=30)
    query = "q=wait+for+the+red+car+now&source=en&target=de"
    with send(server, f"POST /translate?{query} HTTP/1.1"):
        assert server.held.wait(60)
        response = server.translate("Das ist zu viel", source="de")
        assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
    # German needs no model, which is still held.
    assert any(server.translate("Das ist zu viel", source="de").ok for _ in range(200))


def test_large_requests_leave_room_for_small_ones():
    budget = Budget(1000, "characters")
    with budget.holding(850), budget.holding(50), budget.holding(10):
        with pytest.raises(Refusal, match="full"), budget.holding(50):
            pass
        assert budget.held == 910
    assert budget.held == 0


@pytest.mark.filterwarnings("error")
def test_failures_are_logged_without_the_text(server, capfd, caplog):
    caplog.set_level("INFO")
    response = server.post(f"/translate?q=boom+{SECRET}&source=en&target=de")
    assert (response.status_code, list(response.json())) == (500, ["error"])
    assert status_of(send(server, f"POST /translate?q={SECRET} and more HTTP/1.1")) == 400
    form = f"--b\r\nContent-Disposition: form-data; {SECRET}\r\n\r\nx\r\n--b--\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert server.post("/translate_file", data=form, headers=headers).status_code == 400
    logged = "".join(capfd.readouterr()) + caplog.text
    assert "RuntimeError" in logged
    assert SECRET not in logged


def test_damaged_requests_never_fail_the_server(server):
    chance = random.Random(2)
    fields = {"q": "the döör", "source": "en", "target": "de"}
    ways = [{"json": fields}, {"data": fields}, {"data": fields, "files": {"file": ("a.md", "a")}}]
    statuses = set()
    with requests.Session() as session:
        for sent in ways * 40:
            url = server.url + ("/translate_file" if "files" in sent else "/translate")
            request = requests.Request("POST", url, **sent).prepare()
            body = bytearray(request.body.encode() if sent is ways[1] else request.body)
            at = chance.randrange(len(body))
            body[at : at + chance.choice([0, 1, 9, 999])] = chance.randbytes(chance.randrange(3))
            request.prepare_body(bytes(body), None)
            request.prepare_content_length(body)
            statuses.add(session.send(request, timeout=60).status_code)
    assert statuses == {200, 400}


def test_at_shutdown_unfinished_requests_are_told_why(start):
    server = start(shutdown_seconds=0)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(server.translate, "wait")
        assert server.held.wait(60)
        pool.submit(server.stop)
        assert asked.result().status_code == 503
        server.gate.set()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGTERM.")
def test_the_command(twin_bundle, monkeypatch):
    monkeypatch.setenv("EDGEMT_API_KEY", "open")
    bundle, program = twin_bundle("t5"), "from edgemt.cli import main; raise SystemExit(main())"
    command = [sys.executable, "-c", program, "serve", "-m", bundle, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[2]
            assert url.startswith("http://127.0.0.1:")
            fields = {"q": "Good day.", "source": "en", "target": "de"}
            assert requests.post(f"{url}/translate", params=fields).status_code == 400
            answer = requests.post(f"{url}/translate", params={**fields, "api_key": "open"}).json()
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert answer["translatedText"] == Translator(bundle).translate("Good day.", "en", "de").text


def test_mistakes_in_the_command(server, twin_bundle, capsys):
    command = ["serve", "-m", str(twin_bundle("t5")), "--port", str(server.port)]
    handler = signal.getsignal(signal.SIGTERM)
    for more, cause in (([], "another --port"), (["--api-key", ""], "key is empty")):
        assert main(command + more) == 2
        assert cause in capsys.readouterr().err
    assert signal.getsignal(signal.SIGTERM) == handler
