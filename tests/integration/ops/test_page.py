"""The live page, in Chromium. With TAILRACE_SCREENSHOTS set to a folder, pictures of it are left there."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import mirror
from harness.proxy import Proxy
from site_client import Site

pytestmark = pytest.mark.sourceless

HTML = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")
        expect.set_options(timeout=30_000)
        yield browser.new_page(viewport={"width": 1100, "height": 800})
        browser.close()


def look_at(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("TAILRACE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_the_page_follows_a_pipeline_and_keeps_names_as_text(db, to_kafka, page):
    mirror.create(db, "t", 5000, "value of a row")
    mirror.create(db, f'"{HTML}"', 3)
    db.execute(f'CREATE TABLE "no key {HTML}" (n int)')
    db.analyze("t")
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", complaints.append)
    page.on("pageerror", complaints.append)
    site = Site(to_kafka)
    with Proxy(db.settings()["port"]) as proxy:
        daemon = to_kafka.configure(source={"port": proxy.port}, backfill={"rows_per_second": 100}).stream()
        page.goto(site.url)
        expect(page.locator("#state")).to_have_text("streaming")
        row = page.locator("#tables tr", has_text=HTML)
        expect(row.locator("td").last).to_have_text("3")
        mirror.fill(db, f'"{HTML}"', 4, 1500)
        expect(row.locator("td").last).to_have_text("1,500")
        expect(page.locator("#troubles li")).to_contain_text(f"left out public.no key {HTML}")
        expect(page.locator("#troubles .fix")).to_contain_text("ALTER TABLE")
        assert page.locator("img, b").count() == 0

        to_kafka.command("backfill", "public.t").succeed()
        expect(page.locator("#tables")).to_contain_text(re.compile(r"backfill: [\d,]+ of about [\d,]+ rows"))
        assert page.locator("#rate-chart polyline").count() == 1
        look_at(page, "light")
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")

        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
        with proxy.refusing():
            expect(page.locator("#state")).to_have_text("not ready")
            expect(page.locator("#errors .fix").first).not_to_be_empty()
            look_at(page, "dark")
            page.set_viewport_size({"width": 340, "height": 700})
            look_at(page, "narrow")
        expect(page.locator("#trouble")).to_be_hidden()
        assert "value of a row" not in page.content()

        daemon.stop()
        expect(page.locator("#state")).to_have_text("no answer")
        to_kafka.start()
        expect(page.locator("#state")).to_have_text("streaming")
    assert not complaints
    assert all(url.startswith(site.url) for url in requests)
