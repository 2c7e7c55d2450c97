"""The manual hangs together. slow/test_manual.py runs its examples."""
import re

from harness import SOURCE

PAGES = [SOURCE / "README.md", *SOURCE.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


def test_each_link_leads_somewhere_and_each_page_is_in_the_index():
    every = [(page, target, anchor) for page in PAGES for target, anchor in links(page)]
    assert [link for link in every if not link[1].exists() or link[2] and link[2] not in anchors(link[1])] == []
    index = SOURCE / "docs/README.md"
    assert {target for target, _ in links(index)} == set(SOURCE.glob("docs/*/*.md"))
