"""The tutorial, followed as a reader would: save its files, type its commands, compare the output."""

from hosting import blocks, shell


def test_the_tutorial(foehn, tmp_path):
    for source in blocks("tutorial.md", "cpp") + blocks("tutorial.md", "fortran"):
        _comment, name = source.splitlines()[0].split()
        (tmp_path / name).write_text(source)
    said = shell(foehn, "".join(blocks("tutorial.md", "sh")), tmp_path)
    for shown in blocks("tutorial.md", "text"):
        assert shown.rstrip() in said
    assert "warning" not in said.lower()
