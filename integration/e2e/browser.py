"""Headless Chromium, on the dashboard of one hub."""

import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from ..sandbox.processes import free_port
from ..sandbox.waiting import until


class Browser:
    """It can resolve no name, and passes the warning about the hub's certificate as a user does."""

    def __init__(self, hub):
        self.hub, self.root = hub, f"https://127.0.0.1:{hub.port}/"
        options = webdriver.ChromeOptions()
        for flag in (
            *("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu"),
            *("--window-size=1360,1000", "--no-proxy-server", "--disable-background-networking"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
            f"--user-data-dir={hub.workspace.folder}/browser-{free_port()}",
        ):
            options.add_argument(flag)
        options.accept_insecure_certs = True
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"), port=free_port())
        self.driver = webdriver.Chrome(service=service, options=options)

    def sign_in(self, *words):
        """As `berthctl dashboard` with these words does."""
        link = self.hub.ctl("dashboard", "--print", *words).strip()
        self.driver.get(link)
        until("to be signed in", lambda: self.text("#user"))
        return link

    def go(self, address):
        self.driver.get(f"{self.root}#{address}")

    def address(self):
        return self.driver.current_url.removeprefix(f"{self.root}#")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])]"
        found = self.run(f"{script}.map(e => e.innerText ?? e.textContent)", selector)
        return [" ".join(text.split()) for text in found]

    def text(self, selector="main"):
        return " ".join(self.texts(selector))

    def shows(self, words, selector="main"):
        try:
            until(f"{selector} to show {words!r}", lambda: words in self.text(selector))
        except TimeoutError as error:
            raise AssertionError(f"{error}; the page says: {self.text('body')}") from None

    def click(self, words, selector="main a"):
        self.shows(words, selector)
        index = next(i for i, text in enumerate(self.texts(selector)) if words in text)
        self.driver.find_elements("css selector", selector)[index].click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self):
        return self.run("return document.activeElement.textContent")

    def complaints(self):
        """Exceptions and refusals of the content policy, but not calls that failed."""
        entries = self.driver.get_log("browser")
        return [
            e["message"] for e in entries if e["level"] == "SEVERE" and e["source"] != "network"
        ]
