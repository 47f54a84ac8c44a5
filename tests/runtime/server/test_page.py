"""The page, in the Chromium that is on the PATH."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
DROP = """name => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File(["the door"], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def page():
    if not CHROMIUM:
        pytest.skip("There is no chromium on the PATH.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(viewport={"width": 360, "height": 740})
        browser.close()


def test_typing_and_dropping(page, start):
    server, fetched, complaints = start(api_key="open"), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", complaints.append)
    assert "default-src 'none'" in page.goto(server.url).headers["content-security-policy"]
    text, translation = page.get_by_label("Text to translate"), page.locator("#translation")
    page.get_by_label("API key").fill("open")

    # The request for the older text is given up, so its answer cannot show.
    text.fill("wait for the car")
    assert server.held.wait(60)
    with page.expect_event("requestfailed"):
        text.fill("the <img src=x> door")
    server.gate.set()
    expect(translation).to_have_text("uif <img src=x> epps")

    page.get_by_label("From").select_option("auto")
    text.fill("Bitte schließen Sie das Fenster.")
    expect(page.get_by_label("Warnings", exact=True)).to_contain_text("already seems to be de")
    expect(page.get_by_text("Detected: German")).to_be_visible()

    page.get_by_label("From").select_option("en")
    page.evaluate(DROP, "<b>notes.txt")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save <b>notes.de.txt").click()
    assert Path(download.value.path()).read_text() == "uif epps"
    assert complaints == []

    page.evaluate(DROP, "notes.pdf")
    expect(page.get_by_role("alert").last).to_contain_text("does not know this file type")
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    assert all(url.removeprefix("blob:").startswith(server.url) for url in fetched)
