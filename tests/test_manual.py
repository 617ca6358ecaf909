"""The manual's links lead somewhere, and the config keys that it names exist."""

import re
from pathlib import Path

import pytest

from sidedoor.pipeline.config.composing import compose, flattened

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Between them, these hold every key of `conf/`.
CONFIGS = (
    ["experiment=quickstart", "judge=qwen2_5_7b", "tools=mcp"],
    ["experiment=rwku_cpu"],
    ["experiment=muse_cpu"],
    ["experiment=tofu_cpu"],
    ["experiment=audit"],
)
# A reader adds these: a toolset, a model, a header, a checkpoint, and the method of how-to/extend.md.
USERS_OWN = ("tools.sets.NAME.", "acc.known.mine", "audit.http.headers", "unlearned.", "method.mean_npo.")
FILE_NAME = re.compile(r".*\.(csv|html|json|jsonl|md|png|py|tex|txt|xml|yaml)")
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def unknown_keys(page, known):
    """A dotted word in backticks or in a shell block is a key if it begins with a section of the config.

    That leaves out Python names such as `guard.wrap`. File names such as `audit.json` are told by their ending.
    """
    commands = [code for language, code in FENCED.findall(page.read_text(encoding="utf-8")) if language == "sh"]
    for code in [*re.findall(r"`([^`]+)`", prose(page)), *commands]:
        for word in re.findall(r"(?<![\w./-])\w+(?:\.\w+)+", code):
            is_key = word.partition(".")[0] in known and not FILE_NAME.fullmatch(word)
            if is_key and word not in known and not word.startswith(USERS_OWN):
                yield word


@pytest.fixture(scope="module")
def known():
    """Every key, and every section above one."""
    keys = [key.split(".") for overrides in CONFIGS for key in flattened(compose(overrides))]
    return {".".join(parts[:end]) for parts in keys for end in range(1, len(parts) + 1)}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=name_of)
def test_every_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


# The changelog is left out, because it names the keys that are gone.
@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_every_config_key_exists(page, known):
    assert list(unknown_keys(page, known)) == []


def test_a_wrong_link_anchor_or_key_is_found(tmp_path, known):
    page = tmp_path / "page.md"
    page.write_text(
        "# A title\n[a](#a-title) [b](#other) [c](gone.md) `stage2.beta` `'stage2.bta=1'` `audit.json` `guard.wrap`\n"
        "```sh\nsidedoor run data.source=rwku\n```\n"
    )
    assert list(broken_links(page)) == ["#other", "gone.md"]
    assert list(unknown_keys(page, known)) == ["stage2.bta", "data.source"]
