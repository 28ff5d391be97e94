"""The page that `clew show --html` writes, in headless Chromium."""

import itertools
import re

import pytest
from inspected import ANSWER, TASK, both, get_stock, program, script
from playwright.sync_api import expect, sync_playwright

from clew import tool
from clew.cli.main import main
from clew.testing import call

HOSTILE = '</script><script>window.hit = true</script><img src="x.png" onerror="window.hit = true"><!-- $data'


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens the latest run. No page may request anything, or report an error."""
    file, requests, errors = tmp_path / "run.html", set(), []
    with browser.new_context(viewport={"width": 1280, "height": 800}, offline=True) as context:

        def opened(anchor=""):
            assert main(["show", "last", "--html", str(file)]) == 0
            page = context.new_page()
            page.on("request", lambda request: requests.add(request.url))
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda message: errors.append(message.text))
            page.goto(file.as_uri() + anchor)
            return page

        yield opened
    assert (requests, errors) == ({file.as_uri()}, [])


def bar(page, text):
    """The left and right edge of a row's bar."""
    box = page.get_by_role("treeitem").filter(has_text=re.compile(f"^{text} ")).locator(".bar").bounding_box()
    return box["x"], box["x"] + box["width"]


def shown_prompt(page):
    if (earlier := page.get_by_text("unchanged from the prompt before")).count():
        earlier.click()
        page.locator("#detail details details").first.wait_for()
    return page.locator("#detail details[open] > pre").all_text_contents()


def test_parallel_calls_overlap(scripted, open_page):
    scripted(both(), call("get_stock", sku="C-300"), ANSWER, tools=[get_stock]).run(TASK)
    page = open_page()
    first, second, later = (bar(page, name) for name in ("r1", "r2", "r3"))
    assert max(first[0], second[0]) < min(first[1], second[1]) <= later[0] + 3


def test_workers_overlap_and_hold_their_steps(scripted, open_page):
    scripted(*script("orchestrate"), tools=[get_stock], topology="orchestrate").run(TASK)
    page = open_page("#worker-w2")
    first, second = bar(page, "worker w1"), bar(page, "worker w2")
    assert max(first[0], second[0]) < min(first[1], second[1])
    expect(page.get_by_role("treeitem", level=2).filter(has_text=re.compile("^step"))).to_have_count(4)
    expect(page.locator("#detail pre")).to_have_text(["Count B-200.", "B-200 has 75 units."])


def test_the_items_of_a_job_are_one_row_that_opens(scripted, open_page):
    job = call("for_each", items=["A-100", "B-200", "C-300"], tool="get_stock")
    scripted(job, "Counted.", tools=[get_stock]).run("Count A-100, B-200 and C-300.")
    page = open_page()
    items = page.get_by_role("treeitem").filter(has_text=re.compile(r"^r1\.\d"), visible=True)
    expect(items).to_have_count(0)
    page.get_by_role("treeitem").filter(has_text=re.compile("^▸ r1 ")).click()
    expect(items).to_have_count(3)


def test_a_step_shows_its_prompt_reply_and_calls(scripted, open_page):
    agent = scripted(both(), call("get_stock", sku="C-300"), ANSWER, tools=[get_stock])
    agent.run(TASK)
    page = open_page("#step-3")
    shown, sent = shown_prompt(page), agent.script.requests[2].messages
    assert all(text.startswith(message.text) for text, message in zip(shown, sent, strict=True))
    page.get_by_role("treeitem").filter(has_text="step 2").click()
    expect(page.locator("#detail pre").first).to_have_text('→ get_stock {"sku": "C-300"}')
    page.locator("#detail").get_by_role("link", name="r3").click()
    expect(page.locator("#detail pre")).to_have_text(['{ "sku": "C-300" }', "sku_not_found", "Try A-100."])


def test_figures_link_to_their_evidence_and_problems_are_marked(scripted, open_page):
    answer = "A-100 has 1,240 units. B-200 has 75 units. They are worth 175 dollars."
    assert scripted(both(), answer, tools=[get_stock]).run(TASK).status == "flagged"
    page = open_page()
    expect(page.locator("#answer p")).to_have_text(answer)
    expect(page.locator("#answer mark")).to_have_text(["175"])
    expect(page.locator("#answer > ul li")).to_contain_text(["175"])
    for figure, source, value in (("75", "r2", "75"), ("1,240", "r1", "1240")):
        page.locator("#answer p").get_by_role("link", name=figure).click()
        expect(page.get_by_role("treeitem", selected=True)).to_contain_text(source)
        expect(page.locator("#detail pre mark")).to_have_text(value)


def test_a_follow_up_links_to_earlier_evidence(scripted, open_page):
    agent = scripted(both(), ANSWER, "B-200 has 75 units.", tools=[get_stock])
    agent.run("And B-200 again?", follows=agent.run(TASK).run_id)
    page = open_page()
    page.locator("#answer p").get_by_role("link", name="75").click()
    expect(page.locator("#detail pre mark")).to_have_text("75")


def test_text_stays_text(scripted, open_page):
    def echo(text: str) -> str:
        """Echo."""
        return text

    scripted([call("echo", text=HOSTILE), call("echo", **{HOSTILE: 1})], HOSTILE, tools=[echo]).run(HOSTILE)
    page = open_page()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#answer p")).to_have_text(HOSTILE)
    for _ in range(page.get_by_role("treeitem").count()):
        expect(page.locator("#detail")).to_contain_text("window.hit")
        assert page.locator("img").count() == 0 and page.locator("script").count() == 2
        page.keyboard.press("ArrowDown")
    assert page.evaluate("window.hit") is None


def test_light_and_dark_are_both_readable(scripted, open_page):
    def luminance(selector, part):
        colour = page.locator(selector).first.evaluate(f"found => getComputedStyle(found).{part}")
        red, green, blue = (((int(value) / 255 + 0.055) / 1.055) ** 2.4 for value in re.findall(r"\d+", colour))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    scripted(both(), f"{ANSWER} That is 999.", tools=[get_stock]).run(TASK)
    page = open_page()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        back = luminance("body", "backgroundColor")
        assert (back > 0.5) == (scheme == "light")
        for selector in ("h1", "#overview", "#answer a", "#answer > ul", ".row.step b", ".row.call b", "pre"):
            text = luminance(selector, "color")
            assert max(text, back) / min(text, back) >= 4.5, (scheme, selector)


@pytest.mark.slow
def test_two_thousand_steps_by_keyboard(scripted, open_page, tmp_path):
    numbers = itertools.count(1)

    @tool(volatile=True)
    def read() -> str:
        """Read the next page."""
        if (number := next(numbers)) == 1500:
            raise ConnectionError("torn out")
        return f"Page {number} has nothing of note."

    settings = {"limits": {"steps": 2000, "tool_calls": 2000, "tokens": 10**8}, "model": {"context_tokens": 2048}}
    agent = scripted(*[call("read")] * 1999, "Done.", tools=[read], settings=settings)
    assert agent.run("Read it all.").usage.steps == 2000
    page = open_page()
    selected = page.get_by_role("treeitem", selected=True)
    assert (tmp_path / "run.html").stat().st_size < 5_000_000 and page.get_by_role("treeitem").count() < 50
    assert page.locator("#chart .bars").get_attribute("d").count("M") == 2000
    assert page.locator("#chart .compactions").get_attribute("d").count("M") > 10

    page.keyboard.press("End")
    page.keyboard.press("ArrowUp")
    expect(selected).to_contain_text("step 2000")
    expect(selected).to_be_in_viewport()
    left, right = bar(page, "r1995")[0], bar(page, "r1999")[0]
    assert right - left > 10  # the axis fits the rows in view
    shown, sent = shown_prompt(page), agent.script.requests[-1].messages
    assert all(text.startswith(message.text) for text, message in zip(shown, sent, strict=True))

    page.keyboard.press("p")
    expect(selected).to_contain_text("torn out")
    page.keyboard.press("/")
    page.keyboard.type("page 777 has")
    page.keyboard.press("Enter")
    expect(page.get_by_role("treeitem")).to_contain_text(["r777"])
    expect(page.locator("#detail h2")).to_have_text("r777 read")
    page.locator("#chart").click()
    expect(selected).to_contain_text(re.compile(r"step (99|100)\d"))
