"""The manual's examples run as they stand, and its links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from tests.support.command import hdag
from tests.support.language import needs_english  # noqa: F401
from tests.support.outside import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NEED_ENGLISH = {"README.md", "ranking.md", "spans.md", "text.md"}


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


def commands(code):
    lines = re.findall(r"^hdag (?!serve)(.*)", code.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def has_examples(page):
    return any(kind == "python" or (kind == "sh" and commands(code)) for kind, code in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)))
def test_the_examples_run(page, request, tmp_path, monkeypatch):
    """An `output` block is what the last command printed."""
    if page in NEED_ENGLISH:
        request.getfixturevalue("english")
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    printed, names = None, {"__name__": "manual"}
    for kind, code in blocks(page):
        if kind == "python" and code.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            names = session.globs
        elif kind == "python":
            exec(code, names)
        elif kind == "output":
            assert printed.split() == code.split()
        elif written := re.fullmatch(r"cat > (\S+) <<'EOF'\n(.*)EOF\n", code, re.DOTALL):
            Path(written[1]).write_text(written[2])
        elif kind == "sh":
            for command in commands(code):
                printed = hdag(*command).out


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
