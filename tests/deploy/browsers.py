"""Chromium through Playwright, and the other engines through their WebDrivers."""

import os
import shutil

import pytest

needs_chromium = [
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium"),
    pytest.mark.xdist_group("browser"),
]


def webdriver(engine):
    """Skip the test where the browser, or what it needs to run, is not installed."""
    drivers = pytest.importorskip("selenium.webdriver")
    if engine == "firefox":
        program = shutil.which("firefox") or shutil.which("firefox-esr")
        if not (program and shutil.which("geckodriver")):
            pytest.skip("needs Firefox and geckodriver")
        options = drivers.FirefoxOptions()
        options.binary_location = program
        options.add_argument("-headless")
        return drivers.Firefox(options, drivers.FirefoxService(shutil.which("geckodriver")))
    if not (shutil.which("WebKitWebDriver") and os.environ.get("DISPLAY")):
        pytest.skip("needs WebKitWebDriver and a display, such as xvfb-run gives")
    service = drivers.WebKitGTKService(shutil.which("WebKitWebDriver"))
    return drivers.WebKitGTK(drivers.WebKitGTKOptions(), service)


def choose(page, name, state):
    """Choose a state in the calculator, from a list or among buttons."""
    control = page.get_by_label(name, exact=True)
    if control.evaluate("element => element.tagName") == "SELECT":
        control.select_option(state)
    else:
        control.get_by_label(state, exact=True).check()
