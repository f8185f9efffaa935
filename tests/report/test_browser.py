"""The page in headless Chromium. Every test also fails on a script error or an outside request."""

import csv
import json
import shutil
import threading
from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

from groundswell import detect
from groundswell.models.demo import START
from groundswell.models.events.labelling import given_labels
from groundswell.report import live
from groundswell.report import page as report_page
from groundswell.runners.live.status import LATEST
from support import PATIENCE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
DESKTOP = {"width": 1280, "height": 900}
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since loading the chart library is most of their cost."""
    tab = browser.new_page(timezone_id="UTC", viewport=DESKTOP)
    tab.set_default_timeout(1000 * PATIENCE)
    return tab


@pytest.fixture
def page(tab, report):
    faults, local = [], ("file:", "data:", "blob:", "http://127.0.0.1:")
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: "Content Security" in message.text and faults.append(message.text),
        "request": lambda request: request.url.startswith(local) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size(DESKTOP)
    if tab.url.startswith(report):  # so that nothing of the last test is left on the page
        tab.goto(f"{report}#view=hashtags&q=nothing")
        expect(tab.locator(".empty")).to_contain_text("No hashtags")
    else:
        tab.goto("about:blank")  # a served page would go on polling, and its port may be used again
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture
def report(result):
    return (result.folder / "report.html").as_uri()


def check_an_event_and_its_export(page, address, result, cluster_of):
    page.goto(f"{address}#")
    expect(page.locator(".row")).to_have_count(result.events.cluster_id.nunique())
    expect(page.locator(".timeline .trace")).to_have_count(2)
    expect(page.locator("main")).to_contain_text("“looks like an event”, not “is true”")

    page.fill("#search", "EARTHQ alder")
    expect(page.locator(".row")).to_have_count(1)
    posts = result.posts[result.posts.cluster_id == cluster_of("Port Alder")]
    expect(page.locator(".row")).to_contain_text(f"{len(posts)} posts{posts.author.nunique()} authors")
    page.click(".item")
    expect(page.locator(".reasons li")).to_have_count(3)
    expect(page.locator(".trend").first.locator(".trace")).to_have_count(3)
    texts = [text.partition(" https")[0] for text in page.locator(".post p").all_text_contents()]
    assert 2 < len(texts) == len(set(texts)) < 25
    with page.expect_download() as download:
        page.click("text=Export all posts")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert sorted(row["id"] for row in csv.DictReader(file)) == sorted(posts.id)


def check_periods_zones_and_links(page, address):
    page.goto(f"{address}#")
    page.wait_for_selector(".timeline")
    page.fill("#date", "2024-04-12")
    expect(page.locator("h1")).to_contain_text("12 April 2024")
    quake = page.locator(".row", has_text="Alder")
    expect(quake).to_contain_text("first seen 12 Apr 2024, 07:00")
    expect(page.locator(".row", has_text="Rovers")).to_have_count(0)

    page.select_option("#zone", "Asia/Tokyo")
    expect(quake).to_contain_text("first seen 12 Apr 2024, 16:00")
    assert "from=2024-04-11T15:00Z&to=2024-04-12T15:00Z" in page.url
    link = page.url
    page.goto(f"{address}#view=quality")
    expect(page.locator("h1")).to_have_text("Data quality")
    page.goto(link)
    expect(quake).to_contain_text("16:00")
    expect(page.locator("[data-span=day]")).to_have_attribute("aria-pressed", "true")
    page.select_option("#language", "ar")
    expect(quake).to_have_count(0)

    page.goto(f"{address}#from=2024-04-12T07:00Z&to=2024-04-12T08:00Z")
    expect(quake.locator(".badge")).to_have_text("New")
    page.goto(f"{address}#from=2024-04-12T00:00Z&to=2024-04-13T00:00Z")
    expect(quake.locator(".badge")).to_have_text("Fading")


def check_hashtags_held_back_clusters_and_data_quality(page, address):
    page.goto(f"{address}#view=hashtags&month=2024-04")
    expect(page.locator(".day:has([datetime='2024-04-08']) .periodic")).to_have_text("#MuffinMonday")
    page.click(".day:has([datetime='2024-04-15']) .expected")
    expect(page.locator(".tiles")).to_contain_text("Next expected15 Apr 2024")
    expect(page.locator(".chart .trace")).to_have_count(2)

    page.click("#tab-held")
    page.click("#kind-meme")
    expect(page.locator(".row", has_text="FREE phone")).to_have_count(0)
    page.click("#kind-spam")
    expect(page.locator(".row .badge", has_text="Chatter")).to_have_count(0)
    expect(page.locator(".row", has_text="FREE phone").first.locator(".why")).not_to_be_empty()

    page.click("#tab-quality")
    expect(page.locator(".card", has_text="Why records were not used")).to_contain_text(
        "1the text is missing"
    )
    expect(page.locator(".card", has_text="Gaps in time")).to_contain_text("no posts")


def test_the_main_paths_in_the_file(page, report, result, cluster_of):
    check_an_event_and_its_export(page, report, result, cluster_of)
    check_periods_zones_and_links(page, report)
    check_hashtags_held_back_clusters_and_data_quality(page, report)


def test_hostile_posts_stay_text(page, report, result, cluster_of):
    view = "events" if cluster_of("Zeppelin") in set(result.events.cluster_id) else "held"
    page.goto(f"{report}#view={view}&q=<img src=x onerror=")
    expect(page.locator(".heading")).to_contain_text("<img src=x")
    expect(page.locator(".row")).to_contain_text("<b>bold</b>")
    assert page.locator("main img, .headline *").count() == 0
    page.goto(f"{report}#story={cluster_of('Zeppelin')}")
    expect(page.locator("h1")).to_contain_text(
        '</script><img src=x onerror="window.hacked=1"><b>bold</b> $style'
    )
    expect(page.locator(".post").first).to_contain_text("<i onmouseover=")
    expect(page.locator(".chart .trace").first).to_be_attached()
    assert page.locator("main img, .post a, h1 *, .post i").count() == 0
    assert page.evaluate("window.hacked") is None
    with page.expect_download() as download:
        page.click("text=Export all posts")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert {row["text"][:10] for row in csv.DictReader(file)} == {"'=Zeppelin"}


def test_links_pictures_sensitive_posts_and_right_to_left_text(page, report, cluster_of):
    page.goto(f"{report}#story={cluster_of('Tarn dam')}")
    expect(page.locator(".gallery img")).to_have_js_property("naturalWidth", 320)

    page.goto(f"{report}#story={cluster_of('Ferry')}")
    expect(page.locator(".post", has_text="linkeda1").locator("a")).to_have_text("example.org ↗")
    expect(page.locator(".post", has_text="linkeda0")).to_have_count(1)
    expect(page.locator(".post a:not([href^='https://example.org/posts/'])")).to_have_count(0)

    page.goto(f"{report}#story={cluster_of('Gruesome')}")
    expect(page.locator(".post details").first).to_be_visible()
    assert "all over there" not in page.inner_text("body") + page.title()
    expect(page.locator(".gallery img")).to_be_hidden()
    page.click(".post summary")
    expect(page.locator(".post p").first).to_be_visible()

    page.goto(f"{report}#story={cluster_of('زلزال')}")
    expect(page.locator("h1")).to_have_css("direction", "rtl")
    expect(page.locator(".post p").first).to_have_css("direction", "rtl")


def test_the_timeline_takes_clicks_and_drags(page, report):
    def plot():
        expect(page.locator(".timeline .trace").first).to_be_attached()
        box = page.locator(".timeline .nsewdrag").bounding_box()
        return lambda share: (box["x"] + share * box["width"], box["y"] + 0.9 * box["height"])

    page.goto(f"{report}#")
    page.mouse.click(*plot()(39.5 / 42), delay=100)
    expect(page.locator("h1")).to_contain_text("12 April 2024")
    at = plot()
    page.mouse.move(*at(6.5 / 24))
    page.mouse.down()
    page.mouse.move(*at(11.5 / 24), steps=4)
    page.mouse.up()
    expect(page.locator("h1")).to_contain_text("06:00 to 12:00")


def test_days_follow_the_clocks_and_trends_follow_shares(page, report):
    page.goto(f"{report}#")
    page.wait_for_selector(".row")
    length = """([zone, day]) => {
        const { start, stop } = new Clock(zone).hoursOf(parseDay(day));
        return stop - start;
    }"""
    days = [
        ("America/New_York", "2024-03-10"),
        ("Europe/Paris", "2024-10-27"),
        ("Asia/Kolkata", "2024-03-10"),
    ]
    assert [page.evaluate(length, day) for day in days] == [23, 25, 24]
    trend = """volume => {
        page.volume = new Map([[10, volume[0]], [11, volume[1]]]);
        const story = { first_seen: 0, hours: [10, 11], posts: [10, 10] };
        return trendOf(story, { span: "hour", start: 11, stop: 12 });
    }"""
    assert [page.evaluate(trend, volume) for volume in ([90, 30], [90, 90], [30, 90])] == [
        "rising",
        "steady",
        "fading",
    ]


def test_the_keyboard_reaches_every_view(page, report):
    page.goto(f"{report}#")
    page.wait_for_selector(".row")
    second = page.locator(".item").nth(1).inner_text()
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(second)
    page.keyboard.press("Escape")
    expect(page.locator(".item").nth(1)).to_be_focused()
    for key, heading in (
        ("d", "14 April"),
        ("[", "13 April"),
        ("2", "Hashtags"),
        ("3", "Held back"),
        ("4", "Data quality"),
    ):
        page.keyboard.press(key)
        expect(page.locator("h1")).to_contain_text(heading)


def test_dark_and_at_phone_width(page, report, cluster_of):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    views = {
        "": "Mar",
        f"story={cluster_of('Zeppelin')}": "Zeppelin",
        "view=hashtags": "Hashtags",
        "view=quality": "Data",
    }
    for route, heading in views.items():
        page.goto(f"{report}#{route}")
        expect(page.locator("h1")).to_contain_text(heading)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("color-scheme", "dark")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("color-scheme", "light")


def test_a_report_says_what_it_left_out(page, result, tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_EVENTS", 2)
    page.goto(report_page.write_report(result, tmp_path / "small.html").as_uri())
    expect(page.locator(".row")).to_have_count(2)
    expect(page.locator("main")).to_contain_text(
        f"2 most notable of the run's {result.events.cluster_id.nunique()} events"
    )


def test_a_redacted_report_still_shows_its_events(page, redacted_report, cluster_of):
    page.goto(f"{redacted_report.as_uri()}#story={cluster_of('Port Alder')}")
    expect(page.locator("h1")).to_contain_text("earthquake")
    expect(page.locator("main")).to_contain_text("holds no posts and no authors")


def test_the_main_paths_when_served(page, served, result, cluster_of):
    check_an_event_and_its_export(page, served[1], result, cluster_of)
    check_periods_zones_and_links(page, served[1])
    check_hashtags_held_back_clusters_and_data_quality(page, served[1])


def test_marking_an_event_wrong_writes_a_label(page, served, cluster_of):
    result, url = served
    page.goto(f"{url}#story={cluster_of('Port Alder')}")
    page.click("text=Wrong: chatter")
    expect(page.locator("#label-other")).to_have_attribute("aria-pressed", "true")
    assert list(given_labels(result).values()) == ["other"]
    page.click(".back")
    page.click(f"#story-{cluster_of('Port Alder')}")
    page.click("#label-other[aria-pressed=true]")
    expect(page.locator("#label-other")).to_have_attribute("aria-pressed", "false")
    assert not given_labels(result)


def test_the_page_follows_a_growing_result_and_a_dead_watcher(page, served, monkeypatch):
    result, url = served
    now = START + timedelta(days=44)
    monkeypatch.setattr(live, "wall_clock", lambda: now)
    page.goto(url)
    expect(page.locator("h1")).to_contain_text("to 14 Apr 2024")
    detect(
        pa.table({"created_at": [START + timedelta(days=43)], "text": ["later"]}),
        result.folder,
        progress=False,
    )
    expect(page.locator("h1")).to_contain_text("to 16 Apr 2024")

    def report_status(minutes_ago):
        then = now - timedelta(minutes=minutes_ago)
        times = {"updated_at": then.isoformat(), "newest_post": (then - timedelta(minutes=5)).isoformat()}
        (result.folder / "next.json").write_text(json.dumps({"state": "running", "problems": [], **times}))
        (result.folder / "next.json").replace(result.folder / "status.json")

    running = result.table("events")[:1].append_column("as_of", [[now]])
    pq.write_table(running.append_column("sample_share", [[0.25]]), result.folder / LATEST)
    report_status(0)
    expect(page.locator("#running")).to_contain_text("from 25% of the posts")
    expect(page.locator("#running .row")).to_have_count(1)
    expect(page.locator("#age")).to_have_text("Live · newest post 5 minutes ago")
    report_status(10)
    expect(page.locator("#problems")).to_contain_text("has not reported for 10 minutes")


def test_another_site_in_the_browser_can_neither_read_nor_label(browser, served, tmp_path):
    result, url = served
    row = result.candidates.iloc[0]
    label = {
        "hour": int(row.hour.timestamp()) // 3600,
        "cluster_id_then": row.cluster_id_then,
        "label": "event",
    }
    attempts = """async ([url, body]) => {
        const json = { "Content-Type": "application/json" };
        await fetch(url + "api/labels", { method: "POST", mode: "no-cors", body }).catch(() => {});
        const post = { method: "POST", headers: json, body };
        const requests = [fetch(url + "api/summary"), fetch(url + "api/labels", post)];
        return (await Promise.allSettled(requests)).map(({ status }) => status);
    }"""
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as other:
        threading.Thread(target=other.serve_forever, args=(0.02,), daemon=True).start()
        with browser.new_page() as page:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            assert page.evaluate(attempts, [url, json.dumps(label)]) == ["rejected", "rejected"]
        other.shutdown()
    assert not given_labels(result)
