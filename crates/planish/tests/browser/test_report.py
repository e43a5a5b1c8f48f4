"""The page of `opt --report` in Chromium. PLANISH names the command, and SCREENSHOTS a folder for pictures."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

LOOP = """
declare void @watch(ptr)
define i32 @sum(ptr %values, i32 %count) {
entry:
  %total = alloca i32
  %seen = alloca i32
  store i32 0, ptr %total
  call void @watch(ptr %seen)
  br label %test
test:
  %index = phi i32 [ 0, %entry ], [ %next, %step ]
  %more = icmp slt i32 %index, %count
  br i1 %more, label %body, label %exit
body:
  %address = getelementptr i32, ptr %values, i32 %index
  %value = load i32, ptr %address
  %wanted = icmp sgt i32 %value, 0
  br i1 %wanted, label %add, label %step
add:
  %old = load i32, ptr %total
  %new = add i32 %old, %value
  store i32 %new, ptr %total
  br label %step
step:
  %next = add i32 1, %index
  br label %test
exit:
  %result = load i32, ptr %total
  ret i32 %result
}
"""

# Each would leave its place in the page, or break the layout, if it were not escaped.
NAMES = [
    "<script>alert(1)</script>",
    "</title></svg></pre></details><img src=x onerror=alert(1)>",
    "\"'><b onmouseover='alert(1)' x=\"",
    "&lt;&amp; <!-- ]]> <plaintext>",
    "a:b{c}",
    "long" * 300,
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def report(browser, tmp_path, request):
    """Opens the report on a source, and fails if that loads or runs anything."""
    # Without its own policy, the page must be safe by escaping alone.
    page, events = browser.new_page(viewport={"width": 1000, "height": 700}, bypass_csp=True), []
    page.on("request", lambda load: events.append(load.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", events.append)
    path = tmp_path / "report.html"

    def open_report(source, name="in.ll"):
        (tmp_path / name).write_text(source)
        command = [
            os.environ["PLANISH"],
            "opt",
            "-passes=sroa,instcombine",
            "-disable-output",
            "--report",
            path,
            name,
        ]
        subprocess.run(command, cwd=tmp_path, check=True)
        page.goto(path.as_uri())
        return page

    yield open_report
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name}.png", full_page=True)
    assert events == [path.as_uri()]


def assert_laid_out(page):
    """The page does not scroll sideways, no blocks overlap, and each label is inside its block."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    corners = [tuple(block.bounding_box().values()) for block in page.locator("svg rect").all()]
    assert len(set(corners)) == len(corners)
    for block in page.locator("svg g").all():
        assert block.locator("text").bounding_box()["width"] < block.locator("rect").bounding_box()["width"]


def test_a_report_has_diffs_a_graph_and_timings(report):
    page = report(LOOP)
    assert sorted(page.locator("td:first-child").all_inner_texts()) == ["instcombine", "sroa"]
    removed = page.locator("pre del", has_text="%total = alloca")
    assert not removed.is_visible()
    for summary in page.locator(".function details > summary").all():
        summary.click()
    assert removed.is_visible() and page.locator("pre ins", has_text="i32 %index, 1").is_visible()
    assert "in.ll:6:3" in page.locator(".remark").first.inner_text()
    assert page.locator("svg text").all_text_contents() == ["entry", "test", "body", "add", "step", "exit"]
    assert (page.locator("svg path").count(), page.locator("svg path.back").count()) == (7, 1)
    assert_laid_out(page)


def test_names_stay_text(report):
    def function(name):
        quoted = name.replace('"', "\\22")
        return f"""define void @"{quoted}"(i32 %a) {{
  %"{quoted[:99]}." = add i32 %a, 1
  br label %"{quoted[:99]}"
"{quoted[:99]}":
  ret void
}}
"""

    file = "<img src=x>\"'&amp;.ll"
    page = report("".join(map(function, NAMES)), file)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.locator("script, img, b, plaintext, [onmouseover]").count() == 0
    assert page.locator("h1").inner_text() == file and page.title() == f"planish: {file}"
    assert page.locator("body > .function > summary code").all_text_contents() == [
        f"@{name}" for name in NAMES
    ]
    assert page.locator("pre del").first.inner_text() == f'-  %"{NAMES[0]}." = add i32 %a, 1'
    assert page.locator("svg text").all_text_contents()[8:10] == ["entry", "a:b{c}"]
    assert_laid_out(page)
