"""Ways around the report, for the tests that open it in a browser."""

from urllib.parse import urlencode

from tracesafe.evaluation.analysis.runs import open_runs
from tracesafe.evaluation.report.browser.data import browser_data
from tracesafe.evaluation.report.document import render
from tracesafe.evaluation.report.panels.decision import advice
from tracesafe.evaluation.report.scopes import scopes_of

HOSTILE = "</script><img src=x onerror=alert(1)>&a=#?"
PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


# The page sets its title last. These are far cheaper than Playwright's own clicks and waits.
_AND_WAIT = """async (given) => {
  document.title = "";
  (%s)(given);
  for (let tries = 0; !document.title; tries++) {
    if (tries > 4000) throw new Error("The page showed nothing new.");
    await new Promise((done) => setTimeout(done, 5));
  }
}"""
_SHOWN = "(s) => [...document.querySelectorAll(s)].filter((each) => each.checkVisibility())"
_CHOOSE = """([name, value]) => {
  const control = document.querySelector(`#${name}, [name=${name}]`);
  control.focus();
  control.value = value;
  for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
}"""
_LOADED = """async () => {
  for (let tries = 0; !document.getElementById("loading").hidden; tries++) {
    if (tries > 4000) throw new Error("The page did not load.");
    await new Promise((done) => setTimeout(done, 5));
  }
}"""
_VISIT = """([data, view, query]) => {
  const scopes = [...(document.getElementById("scope")?.options ?? [])];
  const hash = `#${view}?data=${scopes.find((each) => each.text.includes(data))?.value ?? ""}&${query}`;
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}"""


def act(page, function, given=None):
    """Runs a function that changes the address, and waits until the page shows it."""
    page.evaluate(_AND_WAIT % function, given)


def load(page, path):
    if page.url.partition("#")[0] != path.as_uri():
        page.goto(path.as_uri())
        page.evaluate(_LOADED)


def reload(page):
    page.reload()
    page.evaluate(_LOADED)


def visit(page, data, view="records", **filters):
    """Straight to an address. `data` is a part of an option of the switch."""
    act(page, _VISIT, [data, view, urlencode(filters)])


def follow(page, selector):
    act(page, "(selector) => document.querySelector(selector).click()", selector)


def press(page, selector):
    """The first that is displayed, where that leaves the address alone."""
    page.evaluate(f"(s) => ({_SHOWN})(s)[0].click()", selector)


def choose(page, name, value):
    """Sets the switch, a filter or the search."""
    act(page, _CHOOSE, [name, value])


def open_first(page, data, **filters):
    visit(page, data, **filters)
    follow(page, ".record")


def texts(page, selector):
    """Of the elements that are displayed."""
    return page.evaluate(f"(s) => ({_SHOWN})(s).map((each) => each.textContent)", selector)


def boxes(page, selector):
    return page.evaluate(
        f"(s) => ({_SHOWN})(s).map((each) => each.getBoundingClientRect().toJSON())", selector
    )


def write_browser(path, *folders, budget=0.05):
    """A report of only the Records and Runs views, which draws no figure."""
    runs = open_runs(folders)
    scopes = scopes_of(runs)
    advised = {scope: advice(scope, scopes, budget) for scope in scopes}
    path.write_text(render(runs, scopes, [], browser_data(scopes, advised), []), encoding="utf-8")
    return path
