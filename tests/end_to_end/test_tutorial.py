"""The tutorial, followed as a reader would: save its files, type its commands, compare the output."""

import os
from pathlib import Path

from hosting import blocks, call


def test_the_tutorial(foehn, tmp_path):
    for source in blocks("tutorial.md", "cpp") + blocks("tutorial.md", "fortran"):
        _comment, name = source.splitlines()[0].split()
        (tmp_path / name).write_text(source)
    path = os.pathsep.join([str(Path(foehn.binary).parent), os.environ["PATH"]])
    said = call("bash", "-ec", "".join(blocks("tutorial.md", "sh")), cwd=tmp_path, PATH=path)
    for shown in blocks("tutorial.md", "text"):
        assert shown.rstrip() in said
    assert "warning" not in said.lower()
