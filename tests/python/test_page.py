"""The page in Chromium, with RTSP cameras. CLNN_SCREENSHOTS names a folder for its pictures."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from site_rig import Cameras, wait_for

NAME = "<img src=x onerror=alert(1)> & co"


class Browser:
    def __init__(self) -> None:
        if not (driver := shutil.which("chromedriver")):
            pytest.skip("chromedriver is not installed; CLNN_SLOW_TESTS=1 scripts/test installs it")
        options = webdriver.ChromeOptions()
        for argument in [
            "--headless=new",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]:
            options.add_argument(argument)
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(driver))
        self.resize(1280, 800)

    def resize(self, width: int, height: int) -> None:
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def find(self, selector: str):
        return wait_for(lambda: self.driver.find_elements("css selector", selector), 60)[0]

    def value(self, selector: str, name: str = "textContent"):
        script = "return document.querySelector(arguments[0])?.[arguments[1]]"
        return self.driver.execute_script(script, selector, name)

    def crossings(self) -> int:
        return sum(int(self.value(f".totals .{way}") or 0) for way in ("forward", "backward"))

    def stroke(self, *places: tuple[float, float]) -> None:
        """Drags through these fractions of the editor's picture."""
        picture = self.find("dialog .picture.shown svg")
        actions = webdriver.ActionChains(self.driver, duration=30)
        for number, (x, y) in enumerate(places):
            offset = (x - 0.5) * picture.rect["width"], (y - 0.5) * picture.rect["height"]
            actions.move_to_element_with_offset(picture, *map(round, offset))
            if number == 0:
                actions.click_and_hold()
        actions.release().perform()

    def type(self, selector: str, text: str) -> None:
        self.find(selector).send_keys(webdriver.Keys.CONTROL, "a", webdriver.Keys.NULL, text, "\t")

    def photograph(self, name: str) -> None:
        if folder := os.environ.get("CLNN_SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder) / f"{name}.png")


@pytest.fixture
def browser():
    opened = Browser()
    yield opened
    opened.driver.quit()


@pytest.fixture
def cameras(tmp_path):
    started = Cameras(tmp_path)
    yield started
    started.close()


def test_a_drawn_line_counts_and_survives_a_restart(cameras, site, browser):
    text = "model: m.onnx\nrecord: {pre-roll: 1, post-roll: 1}\ntoken: 0123456789abcdef\ncameras:\n"
    site.file.write_text(f'{text}  "{NAME}": {cameras.uri}\n  yard: {cameras.uri}\n')
    site.headers = {"Authorization": "Bearer 0123456789abcdef"}
    site.start()
    browser.driver.get(site.url)
    browser.find("input[name=token]").send_keys("0123456789abcdef\n")
    browser.find(".card[data-state=running]:first-child .picture.shown")
    assert browser.value(".card h2") == NAME

    browser.find("button.edit").click()
    browser.find("button[name=tripwire]").click()
    browser.stroke((0.3, 0.1))
    browser.stroke((0.3, 0.9))
    browser.type("input[name=id]", NAME)
    browser.stroke((0.3, 0.3), (0.5, 0.3))
    browser.find("button[name=zone]").click()
    for corner in [(0.7, 0.3), (0.95, 0.3), (0.95, 0.7), (0.7, 0.7), (0.7, 0.3)]:
        browser.stroke(corner)
    browser.find("button[name=ground]").click()
    for corner in [(0.05, 0.2), (0.4, 0.2), (0.4, 0.8), (0.05, 0.8)]:
        browser.stroke(corner)
    browser.type("input[name=width]", "3.5")
    browser.type("input[name=length]", "4")
    wait_for(lambda: site.camera(NAME)["layout"].get("ground", {}).get("length") == 4)
    layout = site.camera(NAME)["layout"]
    assert layout["tripwires"][0]["points"][1] == pytest.approx([0.5, 0.9], abs=0.01)
    assert len(layout["zones"][0]["points"]) == 4
    browser.photograph("editor")
    browser.find("dialog .close").click()
    wait_for(lambda: browser.crossings() >= 2)
    browser.photograph("live")

    browser.find("a[href='#events']").click()
    browser.find("button.moment img")
    browser.photograph("events")
    browser.driver.execute_script("document.querySelector('button.moment').click()")
    wait_for(lambda: browser.value("video", "videoWidth") == 320)
    start = browser.value("video", "currentTime")
    wait_for(lambda: browser.value("video", "currentTime") > start + 0.3)
    browser.photograph("clip")
    browser.find("dialog .close").click()
    browser.find("a[href='#counts']").click()
    browser.find(".chart rect.forward")
    browser.photograph("counts")

    counted = site.crossings(NAME)
    assert site.stop() == 0
    wait_for(lambda: "does not answer" in browser.value("#problems"))
    cameras.close()
    site.start()
    browser.resize(390, 780)
    browser.driver.get(site.url)
    wait_for(lambda: browser.crossings() >= counted)
    assert browser.value(".totals .tripwire .place") == NAME
    assert site.camera(NAME)["layout"] == layout
    assert browser.value("html", "scrollWidth") <= 390
    browser.photograph("phone")
    messages = [each for each in browser.driver.get_log("browser") if each["source"] != "network"]
    assert messages == []
    assert site.file.read_text().endswith(f"yard: {cameras.uri}\n")
