"""`report.html` in a real browser."""

import shutil

import pytest
from scipy.stats import binomtest

from tests.support.project import CANDIDATE_OPTION, Project, add_errors

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)></script>{{data}}"
CHROMIUM_ARGUMENTS = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
)


@pytest.fixture(scope="module")
def reported_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report"))
    cases = [
        project.create_case(
            f"clip #{index}",
            candidate=add_errors(2),
            baseline=add_errors(0),
            speaker=f"s{index % 3}",
        )
        for index in range(8)
    ]
    cases += [
        project.create_case(
            "taboo", text="a sunny beach", candidate="a sunny bitch", baseline="a funny beach"
        ),
        project.create_case(
            "emoji", text="😀 Hi, Bob!", candidate="😀 Hi, Rob!", baseline="😀 hi bob"
        ),
        project.create_case(
            "rtl", text="ذهب الولد", candidate="ذهب", baseline="ذهب الولد", language="ar"
        ),
        project.create_case("markup", candidate=MARKUP, category=MARKUP, speaker=MARKUP)
        | {"id": MARKUP},
    ]
    project.write_plan(thresholds={"wer": "5%"}, conditions={"noisy": {"snr": 10}}, cases=cases)
    for _version in range(2):
        assert (
            project.run_gate(CANDIDATE_OPTION, "--migo-baseline=baseline=python:fake:baseline").code
            == 1
        )
    return project


@pytest.fixture(scope="module")
def browser():
    if not (executable_path := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable_path, args=CHROMIUM_ARGUMENTS.split()
        )


@pytest.fixture
def page(browser, reported_project):
    """An open report. Any console message, dialog or network request fails the test."""
    page, unexpected_events = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: unexpected_events.append(str(message)))
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("file:", "blob:")) or unexpected_events.append(request.url)
        ),
    )
    page.goto((reported_project.directory / ".migo/report/report.html").as_uri())
    page.wait_for_selector("#case-table tbody tr")
    yield page
    page.close()
    assert unexpected_events == []


def open_case(page, text):
    page.select_option("#category", "default")
    page.fill("#search", text)
    page.locator("#case-table tbody button").first.press("Enter")


def wait_for_playback(page):
    page.wait_for_function("() => document.getElementById('player').played.length > 0")
    return page.evaluate("document.getElementById('player').currentSrc")


def test_failed_gate_button_filters_case_table(page):
    expect(page.locator("h1")).to_contain_text("FAILED")
    expect(page.locator("#gates li").first).to_contain_text("limit 5.00%")
    page.locator("#gates button").first.click()
    expect(page.locator("#case-count")).to_have_text("1–11 of 11 cases")
    page.check("#regressed")
    expect(page.locator("#case-count")).to_contain_text("of 10 cases")
    page.select_option("#speaker", "s2")
    expect(page.locator("#case-table tbody tr")).to_have_count(2)


def test_viewer_highlights_errors_masks_taboo_words_and_plays_audio(page):
    page.select_option("#finding", "taboo")
    open_case(page, "")
    expect(page.locator("#alignment .fixed")).to_have_text("sunny")
    new = page.locator("#alignment .new")
    expect(new).to_have_text("b****")
    assert "bitch" not in page.inner_text("body")
    new.locator("button").click()
    expect(new).to_have_text("bitch")
    page.keyboard.press("n")
    expect(new).to_contain_class("current")
    page.keyboard.press("l")
    assert wait_for_playback(page).partition("#")[0].endswith("/taboo.wav")


def test_viewer_renders_raw_and_right_to_left_text(page):
    open_case(page, "emoji")
    page.check("#raw")
    expect(page.locator("#alignment .line > span").last).to_have_text("😀 Hi, Rob!")
    expect(page.locator("#alignment .new")).to_contain_text("Rob")
    page.keyboard.press("Escape")
    open_case(page, "rtl")
    expect(page.locator("#alignment")).to_have_attribute("dir", "rtl")


def test_frequent_error_lists_occurrences(page):
    page.get_by_role("button", name="quick → wrong").first.click()
    expect(page.locator("#occurrences li")).to_have_count(16)
    page.locator("#occurrences button").first.click()
    expect(page.locator("#alignment .current")).to_have_text("wrong")


def test_blind_test_reports_binomial_p_value(page):
    page.click("#blind-start")
    for trial_index in range(7):
        texts = page.locator(".choice").all_inner_texts()
        correct_texts = {add_errors(0), "a funny beach", "😀 hi bob", "ذهب الولد"}
        page.locator(".choice").nth(int((texts[0] in correct_texts) == (trial_index == 0))).click()
    page.click("#blind-finish")
    status = page.inner_text("#blind-status")
    assert "candidate 1 time and baseline (baseline) 6 times" in status
    assert float(status.split("p = ")[1][:4]) == pytest.approx(binomtest(1, 7).pvalue, abs=0.006)


def test_charts_render_and_escape_markup_in_narrow_dark_viewport(page):
    page.set_viewport_size({"width": 380, "height": 700})
    page.emulate_media(color_scheme="dark")
    cards = page.locator("#plots .card")
    expect(cards).to_have_count(6)
    for card in cards.all():
        card.evaluate("node => node.scrollIntoView()")
        expect(card.locator(".main-svg").first).to_be_visible()
    expect(page.locator("#verdict table")).to_contain_text(MARKUP)
    expect(cards.first).to_contain_text("<img src=x")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.locator("img").count() == 0


def test_audio_is_embedded_on_request_and_plays_from_copied_report(
    page, reported_project, tmp_path
):
    assert reported_project.run_migo("report", "--embed-audio=1", "--report=embedded").code == 0
    assert (
        '"SUQz' not in (reported_project.directory / ".migo/report/report.html").read_text()
    )  # an MP3
    shutil.copy(reported_project.directory / "embedded/report.html", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    open_case(page, "clip #3")
    page.keyboard.press("l")
    assert wait_for_playback(page).startswith("blob:")


def test_large_payload_is_compressed_and_loads(page, project):
    ids = [f"c{index}" for index in range(40)]
    project.write_plan(cases=[{"id": id_, "text": f"{add_errors(0)} " * 600} for id_ in ids])
    model = project.write_saved_output(
        "m", dict.fromkeys(ids, f"{add_errors(0)} " * 599 + add_errors(1))
    )
    project.run_gate(f"--migo-model={model}")
    report = project.directory / ".migo/report/report.html"
    assert "quick brown" not in report.read_text()
    page.goto(report.as_uri())
    open_case_button = page.locator("#case-table tbody button").first
    open_case_button.click()
    page.keyboard.press("n")
    expect(page.locator("#alignment .current")).to_be_in_viewport()


def open_report(page, project):
    page.goto((project.directory / ".migo/report/report.html").as_uri())
    page.wait_for_selector("#case-table tbody tr")


def test_new_error_excludes_occurrences_in_baseline(page, project):
    project.write_plan(cases=[{"id": id_, "text": "a sunny day"} for id_ in ("both", "new")])
    baseline = project.write_saved_output("old", {"both": "a funny day", "new": "a sunny day"})
    new = project.write_saved_output("new", {"both": "a funny day", "new": "a funny day"})
    project.run_gate(f"--migo-model={new}", f"--migo-baseline={baseline}")
    open_report(page, project)
    page.get_by_role("button", name="sunny → funny").first.click()
    expect(page.locator("#occurrences button")).to_have_text(["default / new"])


def test_mobile_viewport_keeps_wer_and_error_navigation_visible(page, project):
    id_ = f"{'recordings/' * 8}call-17"
    project.write_plan(cases=[{"id": id_, "text": f"{add_errors(0)} " * 60}])
    model = project.write_saved_output("m", {id_: f"{add_errors(0)} " * 59 + add_errors(1)})
    project.run_gate(f"--migo-model={model}")
    page.set_viewport_size({"width": 390, "height": 700})
    open_report(page, project)
    expect(page.locator("nav").get_by_text("Blind test")).to_be_hidden()
    expect(page.locator("#case-table td").nth(2)).to_be_in_viewport(ratio=1)
    page.locator("#case-table tbody button").click()
    page.click("#next-error")
    expect(page.locator("#alignment .current")).to_be_in_viewport()
    expect(page.locator("#next-error")).to_be_in_viewport()
    expect(page.locator("#legend .new")).to_be_hidden()


def test_substituted_thai_tone_mark_is_visible(page, project):
    project.write_plan(language="th", cases=[{"id": "one", "text": "ไม่"}])
    project.run_gate("--migo-model", project.write_saved_output("m", {"one": "ไม้"}))
    open_report(page, project)
    page.locator("#case-table tbody button").click()
    expect(page.locator("#alignment .error")).to_have_text("◌\u0e49")
