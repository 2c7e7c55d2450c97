"""Headless Chromium, which reaches nothing but loopback."""
import os
import re
import shutil
import urllib.parse

from harness import wait_for
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync "
    "--disable-component-update --no-proxy-server --hide-scrollbars"
)
# The text of the elements that stick out of their box or of the screen.
CUT_OFF = """return [...document.querySelectorAll("td, th, b, svg, svg text, .figure, .quiet, nav a")].filter(each => {
  const own = each.getBoundingClientRect(), box = each.parentNode.closest("svg, section, body").getBoundingClientRect();
  return own.width && (own.right > Math.min(box.right, innerWidth) + 1 || own.left < box.left - 1);
}).map(each => each.textContent)"""


class Browser:
    def __init__(self, folder, cleanup):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in [*FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
            options.add_argument(flag)
        options.add_argument(f"--user-data-dir={folder}/chromium")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.ignore_local_proxy_environment_variables()
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        cleanup.callback(self.driver.quit)
        self.resize(1300)

    def ask(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def resize(self, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, monitor, page, **parameters):
        self.driver.get(f"{monitor.url}/consoles/{page}.html?{urllib.parse.urlencode(parameters)}")
        self.wait_until_drawn()

    def wait_until_drawn(self):
        assert wait_for(lambda: self.ask("return document.body?.dataset.state")) == "drawn", self.text("notice")
        text = self.ask("return document.body.innerText")
        assert not re.search(r"NaN|undefined|Infinity|\de[-+]\d|-0(\.0+)?[ %]", text)

    def wait_for_redraw(self):
        drawn = self.ask("return document.body.dataset.time")
        wait_for(lambda: self.ask("return document.body.dataset.time") != drawn)

    def leave_by(self, action):
        self.ask("delete document.body.dataset.state; window.left = true")
        action()
        wait_for(lambda: not self.ask("return window.left"))
        self.wait_until_drawn()

    def follow(self, part, words):
        script = "[...document.querySelectorAll(arguments[0] + ' a')].find(a => a.textContent === arguments[1]).click()"
        self.leave_by(lambda: self.ask(script, part, words))

    def go_to(self, words):
        self.leave_by(lambda: self.driver.find_element("name", "instance").send_keys(words + "\n"))

    def text(self, name):
        """Empty where it is hidden."""
        script = "const part = document.getElementById(arguments[0]); return part.offsetParent ? part.innerText : ''"
        return " ".join(self.ask(script, name).split())

    def wait_for_text(self, name, pattern):
        return wait_for(lambda: re.search(pattern, self.text(name)))

    def cut_off(self):
        return self.ask(CUT_OFF)
