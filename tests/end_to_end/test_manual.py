"""The README and the pages on commands, followed as a reader would follow them."""

import os
import re
import sys
import tempfile
from pathlib import Path

import pytest
from hosting import ROOT, blocks, call, shell

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def in_clone():
    """An empty folder from which cargo finds this workspace."""
    (ROOT / "target").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        yield Path(folder)


def test_the_first_command_of_the_readme():
    """In the root of the repository, and with no `foehn` on the PATH."""
    said = call("bash", "-ec", blocks("../README.md", "sh")[0], cwd=ROOT)
    assert "matches the interpreter bit for bit" in said
    assert re.search(r"[\d.]+ ms for 256x256x80 points .* GB/s, \d+% of the memory roofline", said)


def test_the_rest_of_the_readme(foehn, tmp_path):
    _, *commands = blocks("../README.md", "sh")
    # That is the command which runs this test.
    commands.remove("tools/test\n")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for source in blocks("../README.md", "cpp"):
        (tmp_path / source.split()[1]).write_text(source)
    shell(foehn, "".join(commands), tmp_path)
    # test_package.py runs the other one.
    call(sys.executable, "-c", blocks("../README.md", "python")[0], cwd=tmp_path)


def test_the_commands_of_the_dry_model(in_clone):
    commands = "".join(blocks("cosmo-kernels.md", "sh"))
    said = call("bash", "-ec", commands, cwd=in_clone, OMP_WAIT_POLICY="passive")
    (front, coldest), _bubble = re.findall(r"at (\S+ km) .* at (\S+ K)", said)
    assert f"| 400 m | {front} | {coldest} |" in (ROOT / "docs/cosmo-kernels.md").read_text()
    assert len(list(in_clone.glob("frames/*.png"))) > 40


def test_the_dependencies_of_a_rust_project(tmp_path):
    (tmp_path / "foehn").symlink_to(ROOT)
    (tmp_path / "model/src").mkdir(parents=True)
    (tmp_path / "model/src/lib.rs").touch()
    for block in blocks("rust.md", "toml"):
        package = '[package]\nname = "model"\nedition = "2024"\n'
        (tmp_path / "model/Cargo.toml").write_text(package + block)
        (tmp_path / "model/Cargo.lock").write_bytes((ROOT / "Cargo.lock").read_bytes())
        assert "foehn-macros" in call("cargo", "tree", "--offline", cwd=tmp_path / "model")


def test_the_build_script_is_quoted_from_the_example():
    """Cargo runs the example's own tests."""
    for excerpt in blocks("rust.md", "text")[-1].split("// ")[1:]:
        name, *lines = excerpt.splitlines()
        source = (ROOT / "examples/build-script" / name).read_text()
        assert [line for line in lines if line.strip() not in source] == []


def test_the_first_commands_of_the_command_line(foehn, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    said = shell(foehn, "".join(blocks("cli.md", "sh")), tmp_path)
    assert "hdiff: matches the interpreter bit for bit in" in said
    assert sorted(os.listdir(tmp_path / "generated")) == ["hdiff.c", "hdiff.h", "hdiff.hpp"]


def test_a_command_takes_the_options_that_are_listed_for_it(foehn):
    page = (ROOT / "docs/cli.md").read_text()
    rows = re.findall(r"^\| (`--.*?) \| ((?:`\w+`(?:, )?)+) \|", page, re.MULTILINE)
    assert any("--stencil" in options for options, _ in rows)
    for options, commands in rows:
        for command in re.findall(r"\w+", commands):
            taken = re.findall(
                r"^ +(?:-\w, )?(--[\w-]+)", foehn(command, "-h").stdout, re.MULTILINE
            )
            assert set(re.findall(r"--[\w-]+", options)) <= set(taken), command


def test_every_page_with_an_example_is_read_by_a_test():
    readers = ["tests/end_to_end/*.py", "*/tests/**/*.rs", "src/lib.rs"]
    tests = "".join(path.read_text() for pattern in readers for path in ROOT.glob(pattern))
    has_example = re.compile(r"^```(?!text$)\w", re.MULTILINE).search
    unread = [it for it in PAGES if not re.search(rf'["/]{re.escape(it.name)}"', tests)]
    assert [page.name for page in unread if has_example(page.read_text())] == []


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]

    def is_sound(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    def links(page):
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
        return re.findall(r"\]\(([^):]+)\)", prose)

    assert [(it.name, to) for it in PAGES for to in links(it) if not is_sound(it, to)] == []


def test_the_walk_through_the_passes(foehn, tmp_path):
    page = (ROOT / "docs/contributing.md").read_text()
    (tmp_path / "walk.cpp").write_text(*blocks("contributing.md", "cpp"))
    shell(foehn, *blocks("contributing.md", "sh"), tmp_path)
    rows = re.findall(r"^\| `(\w+)` \| .* \|(?: `(.*)`)? \|$", page, re.MULTILINE)
    passes = re.search(r"possible values: (inline.*?)\]", foehn("opt", "-h").stdout, re.DOTALL)[1]
    assert [name for name, _ in rows] == re.findall(r"\w+", passes)
    for name, sign in rows:
        assert sign in (tmp_path / f"{name}.txt").read_text(), name


@pytest.mark.parametrize("page", ["contributing.md", "internals.md"])
def test_the_code_that_a_page_points_to_exists(page):
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs" / page).read_text())
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
