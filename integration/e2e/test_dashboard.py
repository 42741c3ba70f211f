"""The dashboard, in headless Chromium."""

import re

import pytest
from selenium.webdriver import Keys

from ..sandbox import manifests
from ..sandbox.client import Client
from ..sandbox.waiting import until
from . import volcano
from .browser import Browser
from .way import cluster_queue, cpus

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def browse():
    opened = []

    def open_browser(hub):
        opened.append(Browser(hub))
        return opened[-1]

    yield open_browser
    for browser in opened:
        try:
            assert browser.complaints() == []
        finally:
            browser.driver.quit()


def test_a_link_signs_in_once_and_every_empty_page_says_what_to_do(hub, browse):
    browser = browse(hub)
    browser.go("/")
    browser.shows("Sign in")
    link = browser.sign_in()
    assert browser.address() == "/"
    for page, advice in {
        "Fleet": "berthctl worker add",
        "Queues": "no queues yet",
        "Jobs": "berthctl run",
        "Flows": "no flows yet",
    }.items():
        browser.click(page, "header a")
        browser.shows(advice)
    for address, words in {
        "/jobs/a/jobs/b": "not found",
        "/queues/Cohort/c": "no Cohort",
        "/d": "no such page",
    }.items():
        browser.go(address)
        browser.shows(words)
    loaded = browser.run("return performance.getEntriesByType('resource').map(e => e.name)")
    assert loaded and all(url.startswith(browser.root) for url in loaded)

    session = Client(
        hub.port, hub.folder / "ca.crt", browser.run("return localStorage['berth.session']")
    )
    assert session.send("GET", "/v1/jobs")[0] == 200
    for method, path in [
        ("POST", "/v1/tokens/x?role=admin"),
        ("POST", "/v1/sessions"),
        ("DELETE", "/v1/jobs/x"),
    ]:
        assert session.send(method, path)[0] == 403

    browser.click("Sign out", "button")
    browser.driver.get(link)
    browser.shows("has been used")


def test_a_shared_address_leads_on_after_signing_in_and_shows_only_what_the_user_may_see(
    hub, browse
):
    hub.apply(
        *manifests.queues("ml", "1"), manifests.job("ml", "ours"), manifests.job("other", "theirs")
    )
    token = hub.ctl("token", "create", "kim", "--role=viewer", "-n", "ml", "-o=token").strip()
    browser = browse(hub)
    browser.go("/jobs?state=Pending")
    browser.shows("Sign in")
    browser.press("/", "wrong", Keys.ENTER)
    browser.shows("token", ".notice")
    browser.run("document.querySelector('input').select()")
    browser.press(token, Keys.ENTER)
    browser.shows("ours")
    assert browser.texts("td.name") == ["ours"] and browser.text("#user") == "kim"
    assert token not in browser.run("return JSON.stringify(localStorage)")
    browser.go("/jobs/other/jobs/theirs")
    browser.shows("may not get")
    browser.go("/")
    browser.shows("Jobs waiting 1")
    browser.click("6h")
    browser.shows("6h", "main [aria-current]")
    assert browser.focused() == "6h"
    browser.go("/flows")
    browser.shows("That namespace has no flows")
    hub.ctl("token", "revoke", "kim")
    browser.shows("revoked")
    assert browser.text("h1") == "Sign in"


def test_the_job_list_filters_pages_and_updates_by_keyboard_alone(hub, browse):
    names = [f"job-{number:03}" for number in range(120)]
    hub.apply(*(manifests.job("ml", name) for name in names))
    browser = browse(hub)
    browser.sign_in()
    browser.press("3")
    browser.shows("All 120")
    assert browser.texts("td.name") == names[:-51:-1]
    browser.press("jjjk")
    assert browser.focused() == "job-118"

    hub.apply(manifests.job("nlp", "newest"))
    browser.shows("newest")
    assert browser.focused() == "job-118"
    browser.press(*[Keys.TAB] * 48)
    assert "Next page" in browser.focused()
    browser.press(Keys.ENTER)
    until("the next page", lambda: browser.texts("td.name") == names[70:20:-1])

    browser.press("/", "b-11")
    until("the search", lambda: browser.texts("td.name") == names[:109:-1])
    assert browser.address() == "/jobs?search=b-11"
    browser.driver.refresh()
    browser.shows("job-119")
    browser.press("j", Keys.ENTER)
    browser.shows("job-119", "h1")
    browser.driver.back()
    browser.shows("job-110")

    hub.ctl("-n", "ml", "suspend", "job-007")
    for query, found in {
        "state=Suspended": ["job-007"],
        "namespace=nlp": ["newest"],
        "kind=jobset": [],
    }.items():
        browser.go(f"/jobs?{query}")
        until(query, lambda: browser.text(".choices") and browser.texts("td.name") == found)


def test_the_quota_tree_shows_use_borrowing_backlog_and_their_history(world, browse):
    hub = world.start(world.east)
    hub.apply(*(cluster_queue(name, cpus("4"), cohortName="company") for name in ("team", "idle")))
    browser = browse(hub)
    browser.sign_in()
    browser.go("/queues")
    browser.shows("team ClusterQueue Active 0 0 cpu · standard 0 / 4")
    world.submit("big", cpu="6")
    world.submit("next", cpu="6")
    browser.shows("team ClusterQueue Active 1 1 cpu · standard 6 / 4 (2 borrowed)")
    browser.shows("company Cohort Active 1 1 cpu · standard 6 / 8")
    browser.click("team")
    browser.shows("cpu · standard used 6 quota 4 borrowed 2", "figcaption")
    world.ctl("delete", "jobs", "--all")
    browser.shows("cpu · standard used 0 quota 4 borrowed 0", "figcaption")
    past = browser.run("return [...document.querySelectorAll('.chart svg')].map(e => e.ariaLabel)")
    assert past[-1] == "used up to 6, quota up to 4, borrowed up to 2"


def test_a_jobs_page_follows_it_from_the_queue_across_workers(world, browse):
    hub = world.start(world.east, lost_after="3s")
    world.submit("holder", cpu="4")
    world.submit("train", "echo epoch 1; sleep infinity", cpu="2")
    browser = browse(hub)
    browser.sign_in("-n", world.ns, "train")
    browser.shows("2 short")
    assert f"{world.ns}/holder" in browser.text() and "Place 1 of 1" in browser.text()

    world.ctl("delete", "job/holder")
    browser.shows("epoch 1", ".log")
    (pod,) = world.pods_ever_started("train")
    world.east.kubelet.write(pod, f"\x1b[31m{MARKUP}\x1b[0m", "10%\r100%")
    browser.shows(f"epoch 1 {MARKUP} 100%", ".log")
    assert browser.texts("main img, .log b") == []
    world.east.kubelet.write(pod, *map(str, range(5000)))
    browser.shows("4999", ".log")
    assert browser.text(".log").split() == [str(number) for number in range(3000, 5000)]

    hub.join(world.west)
    hub.agents["east"].kill()
    browser.shows("WorkerLost")
    until("the new pod's log", lambda: browser.text(".log") == "epoch 1")
    assert browser.texts(".lane") == ["in the queue", "east", "west"]
    browser.click("Fleet", "header a")
    browser.shows("Worker east is Lost")
    browser.shows("Workers ready 1 of 2")
    browser.shows("cpu 2 / 128", ".wide-meters")

    hub.process.kill()
    browser.shows("out of date", "#outage")
    assert "Workers ready" in browser.text()
    hub.start()
    until("the page to recover", lambda: not browser.text("#outage"))


def test_a_flows_graph_follows_its_steps(world, browse):
    hub = world.start(world.east)
    needs = {"fetch": [], "train": ["fetch"], "report": ["fetch", "train"]}
    for one in (*map(volcano.template, needs), volcano.flow("nightly", **needs)):
        one["metadata"]["namespace"] = world.ns
        hub.apply(one)
    browser = browse(hub)
    browser.sign_in()
    browser.go("/flows")
    browser.click("nightly")
    browser.shows("fetch: Running on east", ".step title")
    lefts = browser.run(
        "return [...document.querySelectorAll('.step rect')].map(e => e.x.baseVal.value)"
    )
    assert lefts[0] < lefts[1] < lefts[2] and len(browser.texts(".arrow")) == 3
    world.east.kubelet.end(until("its pod", lambda: world.east.kubelet.started(world.ns))[0])
    browser.shows("train: Running on east report: Not started", ".step title")
    browser.click("train", "a.step")
    browser.shows("nightly-train", "h1")
    browser.shows("nightly-train-main-0")


def luminance(colour):
    parts = [float(part) for part in re.findall(r"[\d.]+", colour)[:3]]
    shares = [part if "srgb" in colour else part / 255 for part in parts]
    linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_it_is_readable_in_light_and_dark_and_keeps_the_choice(hub, browse):
    hub.apply(manifests.job("ml", "train"))
    browser = browse(hub)
    browser.sign_in("-n", "ml")
    browser.shows("train")

    def is_dark():
        script = "const s = getComputedStyle(document.querySelector(arguments[0]));"
        for selector in (".badge", ".choices [aria-current]", "body"):
            colours = browser.run(script + "return [s.color, s.backgroundColor]", selector)
            text, ground = (luminance(colour) + 0.05 for colour in colours)
            assert max(text, ground) / min(text, ground) >= 4.5, selector
        return ground < text

    assert not is_dark()
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    assert is_dark()
    browser.click("Theme: auto", "button")
    browser.driver.refresh()
    browser.shows("train")
    assert not is_dark()
