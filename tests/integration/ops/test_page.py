"""The live pages, in Chromium. With TAILRACE_SCREENSHOTS set to a folder, pictures of them are left there."""

import os
import re
import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

import mirror
from harness.file_sink import FileSink
from harness.pipeline import to_yaml
from harness.proxy import Proxy
from harness.topic_edits import forge
from site_client import Site, promtool

pytestmark = pytest.mark.sourceless

HTML = "<img src=x onerror=alert(1)><b>bold</b>"

# The least contrast of any visible text with what is behind it, as WCAG defines it.
LEAST_CONTRAST = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (node) => {
    const colour = parts(getComputedStyle(node).backgroundColor);
    return colour[3] === 0 ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  return Math.min(...[...document.querySelectorAll("body *")].filter(hasText).map((node) => {
    for (let outer = node; outer; outer = outer.parentElement) {
      if (getComputedStyle(outer).opacity < 1) return 0;
    }
    const ratio = light(parts(getComputedStyle(node).color)) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")
        expect.set_options(timeout=30_000)
        context = browser.new_context(viewport={"width": 1100, "height": 800})
        complaints = []
        context.on("dialog", complaints.append)
        context.on("weberror", lambda error: complaints.append(error.error))
        yield context.new_page()
        browser.close()
        assert not complaints


def look_at(page, name):
    """Sees that the page fits and is legible, in light and dark, on a desk and on a phone."""
    for scheme, width in (("dark", 340), ("dark", 1100), ("light", 1100)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("scrollTo(0, 0)")
        if folder := os.environ.get("TAILRACE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{scheme}-{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate(LEAST_CONTRAST) >= 4.5


def names(page):
    return page.get_by_role("rowheader")


def entry(page, name):
    """A table's or a pipeline's row, with the notes under it."""
    return page.locator("tbody", has=page.get_by_role("rowheader", name=name, exact=True))


def await_updates(page, count):
    for _ in range(count):
        with page.expect_request_finished(lambda request: request.url.endswith("page.json")):
            pass


def test_the_page_follows_a_pipeline_and_keeps_names_as_text(db, to_kafka, page):
    mirror.create(db, "t", 5000, "value of a row")
    mirror.create(db, f'"{HTML}"', 3)
    db.execute(f'CREATE TABLE "no key {HTML}" (n int)')
    db.analyze("t")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    site = Site(to_kafka)
    with Proxy(db.settings()["port"]) as proxy:
        daemon = to_kafka.configure(source={"port": proxy.port}, backfill={"rows_per_second": 100}).stream()
        page.goto(site.url)
        expect(page.locator("#state")).to_have_text("streaming")
        total = entry(page, f"public.{HTML}").locator("td").last
        expect(total).to_have_text("3")
        mirror.fill(db, f'"{HTML}"', 4, 1500)
        expect(total).to_have_text("1,500")
        expect(page.locator("#troubles")).to_contain_text("1 : left out")
        expect(names(page).first).to_have_text(f"public.no key {HTML}")
        expect(entry(page, f"public.no key {HTML}").locator(".fix")).to_contain_text("ALTER TABLE")
        assert page.locator("img, b").count() == 0

        to_kafka.command("backfill", "public.t").succeed()
        expect(entry(page, "public.t")).to_contain_text(re.compile(r"backfill: [\d,]+ of about [\d,]+ rows"))
        assert page.locator("#rate-chart polyline").count() == 1
        expect(page.locator("#facts")).to_contain_text(re.compile("Log not yet read.*measured .*ago"))

        with proxy.refusing():
            expect(page.locator("#state")).to_have_text("not ready")
            page.locator("#errors summary").click()
            expect(page.locator("#errors .fix").first).to_be_visible()
            look_at(page, "outage")
        expect(page.locator("#notices")).to_be_hidden()
        assert "value of a row" not in page.content()

        daemon.stop()
        expect(page.locator("#state")).to_have_text("no answer")
        expect(page.locator("#errors summary")).to_contain_text(re.compile(r"([5-9]|\d\d) s ago"))
        expect(page.locator("#contact")).to_contain_text(re.compile(r"Contact was lost at .*, \d+ s ago"))
        look_at(page, "lost")
        to_kafka.start()
        expect(page.locator("#state")).to_have_text("streaming")
        expect(page.locator("#contact")).to_be_hidden()
    assert all(url.startswith(site.url) for url in requests)


@pytest.mark.long
def test_any_of_300_tables_can_be_found_selected_and_watched_from_seven_tabs(db, to_file, page):
    db.execute(*(f"CREATE TABLE t{n} (id int PRIMARY KEY, v text)" for n in range(300)))
    db.execute("CREATE TABLE z_keyless (n int)")
    site = Site(to_file)
    to_file.stream()
    page.goto(site.url)
    expect(page.locator(".tally")).to_have_text("301 tables")
    db.execute("DROP TABLE t0")
    mirror.fill(db, "t286", 1, 20)
    expect(names(page).nth(1)).to_have_text("public.t286")
    expect(names(page).first).to_have_text("public.z_keyless")

    page.keyboard.press("/")
    page.keyboard.type("T299")
    expect(names(page)).to_have_text(["public.t299"])
    expect(entry(page, "public.t299")).to_contain_text("idle")
    page.reload()
    expect(names(page)).to_have_text(["public.t299"])
    page.get_by_role("searchbox").fill("no such")
    expect(page.locator("#tables")).to_contain_text("No table matches.")
    page.get_by_role("button", name="Show them").click()
    expect(names(page)).to_have_text(["public.z_keyless"])

    page.get_by_role("combobox").select_option(label="Gone")
    expect(entry(page, "public.t0")).to_contain_text("Nothing needs doing")
    expect(page.locator("#trouble-count")).to_have_text("1")
    page.get_by_role("combobox").select_option(label="All tables")
    page.get_by_role("button", name="Show 200 more").press("Enter")
    expect(names(page).nth(50)).to_be_focused()
    page.get_by_role("button", name="Show 51 more").press("Enter")
    expect(names(page).last).to_have_text("public.t0")

    by_name = page.get_by_role("button", name="Table", exact=True)
    by_name.press("Enter")
    expect(names(page).nth(10)).to_have_text("public.t10")
    by_name.press("Enter")
    expect(names(page).nth(1)).to_have_text("public.t299")
    page.get_by_role("button", name="Status").click()
    look_at(page, "hundreds")

    # The selected table becomes the busiest, which would move its row.
    page.evaluate("""() => {
      window.spoken = 0;
      for (const region of document.querySelectorAll("[role=status], [role=alert], [aria-live]")) {
        new MutationObserver(() => spoken++)
          .observe(region, {subtree: true, childList: true, characterData: true});
      }
    }""")
    entry(page, "public.t7").locator("bdi").select_text()
    mirror.fill(db, "t7", 1, 1234)
    expect(entry(page, "public.t7").locator("td").last).to_have_text("1,234")
    await_updates(page, 5)
    assert page.evaluate("getSelection().toString()") == "public.t7"
    expect(names(page).nth(1)).to_have_text("public.t286")
    assert page.evaluate("spoken") == 0
    page.evaluate("getSelection().removeAllRanges()")
    expect(names(page).nth(1)).to_have_text("public.t7")

    tabs = [page.context.new_page() for _ in range(7)]
    for tab in tabs:
        tab.goto(site.url)
        expect(tab.locator("#state")).to_have_text("streaming")
    mirror.fill(db, "t7", 1235, 1300)
    for tab in tabs:
        expect(entry(tab, "public.t7").locator("td").last).to_have_text("1,300")


@pytest.mark.long
def test_a_repair_a_pause_and_a_verification_show_with_their_fixes(broker, db, to_kafka, page):
    mirror.create(db, "large", 5000)
    mirror.create(db, "t", 3)
    db.analyze("large")
    site = Site(to_kafka)
    daemon = to_kafka.configure(backfill={"rows_per_second": 100}).stream()
    page.goto(site.url)
    db.execute("ALTER TABLE large ADD wide int NOT NULL DEFAULT 7")
    large = entry(page, "public.large")
    expect(large).to_contain_text(re.compile(r"being repaired.*wide.*[\d,]+ of about"))
    expect(page.locator("#troubles")).to_contain_text("1 : being repaired")
    look_at(page, "repair")

    to_kafka.command("backfill", "public.large", "--pause").succeed()
    expect(large).to_contain_text(re.compile(r"paused.*wide.*backfill FILE public\.large --resume"))
    assert any('state="paused"' in series for series in site.metrics())

    daemon.stop()
    forge(broker, mirror.topic_of(db, to_kafka), {"id": 1}, None)
    to_kafka.configure(verify={"every": "1s", "repair": False}).stream()
    expect(entry(page, "public.t")).to_contain_text(re.compile("behind.*differs.*--repair.*Rows: 1 missing"))
    expect(page.locator("#facts")).to_contain_text("1 differs, 1 pending")
    look_at(page, "verified")
    assert site.metrics()['tailrace_verify_result{table="public.t",result="differs"}'] == 1
    assert site.metrics()['tailrace_verify_differing_rows{table="public.t"}'] == 1
    assert site.status()["tables"][1]["verification"]["missing"] == 1
    promtool("check", "metrics", text=site.get("/metrics")[1])


@pytest.mark.long
def test_several_pipelines_are_listed_and_one_failure_is_its_own(db, to_file, folder, page):
    mirror.create(db, "t", 3)
    db.execute("CREATE TABLE keyless (n int)")
    site = Site(to_file)
    tenants = folder / "tenants"
    tenants.mkdir()

    def write(name, *include):
        sink = FileSink(folder / f"{name}.jsonl").settings()
        settings = {"name": name, "sink": sink, "tables": {"include": list(include)}}
        (tenants / f"{name}.yaml").write_text(to_yaml(to_file.settings | settings))

    sound, partial = f"{to_file.name}_a", f"{to_file.name}_b"
    write(sound, "public.t")
    write(partial, "public.*")
    wrong = "file <b>wrong #1.yaml"
    (tenants / wrong.removeprefix("file ")).write_text("nam: x\n")
    daemon = to_file.spawn("run", str(tenants))
    site.wait_for_readiness(daemon, 200, f"2 of 3 pipelines ready; not ready: {wrong}")
    assert site.get("/healthz")[0] == 200
    assert site.get(f"/pipelines/{sound}/readyz")[0] == 200
    assert site.get("/pipelines/nobody/readyz")[0] == 404
    metrics = site.get("/metrics")[1]
    promtool("check", "metrics", text=metrics)
    assert f'tailrace_pipeline_failed{{pipeline="{wrong}"}} 1' in metrics
    assert f'tailrace_ready{{pipeline="{sound}"}} 1' in metrics

    page.goto(site.url)
    expect(names(page)).to_have_text([wrong, partial, sound])
    expect(page.locator("#state")).to_have_text("1 failed")
    expect(entry(page, wrong)).to_contain_text(re.compile("failed.*nam.*Fix"))
    assert page.locator("b").count() == 0
    look_at(page, "pipelines")
    page.get_by_role("link", name=wrong).click()
    expect(page.locator("#state")).to_have_text("failed")
    look_at(page, "failed")
    page.get_by_role("link", name="pipelines").click()
    page.get_by_role("link", name="1 table in trouble").click()
    expect(names(page)).to_have_text(["public.keyless"])

    page.goto(f"{site.url}/pipelines/{sound}")
    expect(names(page)).to_have_text(["public.t"])
    write(sound, "public.t", "public.u")
    expect(page.locator("#notices")).to_contain_text("The file differs from what runs")
    with (tenants / f"{sound}.yaml").open("a") as file:
        file.write("tabels: {}\n")
    daemon.send(signal.SIGHUP)
    expect(page.locator("#notices")).to_contain_text(re.compile("A reload was refused.*tabels"))
    expect(page.locator("#state")).to_have_text("streaming")
    look_at(page, "refused")

    (tenants / f"{sound}.yaml").unlink()
    daemon.send(signal.SIGHUP)
    expect(page.locator("#state")).to_have_text("removed")
    assert [pipeline["name"] for pipeline in site.status()["pipelines"]] == [wrong, partial]
    daemon.stop()
