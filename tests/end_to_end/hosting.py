"""What the tests of the host languages share."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
HOSTS = ROOT / "tests/end_to_end/hosts"
LANGUAGES = {".c": "c", ".cpp": "cpp", ".f90": "fortran", ".py": "python", ".txt": "cmake"}
STRICT = ["-Wall", "-Wextra", "-Werror"]


def call(*command, cwd, succeeds=True, **environment):
    """Runs a tool, and returns all that it printed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def shell(foehn, commands, folder, **environment):
    """Runs commands as they are typed, by a user who has installed foehn. Each must succeed."""
    tools = [Path(foehn.binary).parent, Path(sys.executable).parent, os.environ["PATH"]]
    environment["PATH"] = os.pathsep.join(map(str, tools))
    return call("bash", "-e", "-o", "pipefail", "-c", commands, cwd=folder, **environment)


def script(path, body):
    """Writes a program for the shell, such as a stand-in for a compiler."""
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def blocks(page, language):
    """The code blocks of one language in a page of the manual."""
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language} block"
    return found


def diffused(phi, coeff, out, inside=np.s_[3:-3, 3:-3]):
    """What examples/hdiff.cpp leaves in `out`."""

    def flux(i, j):
        step = at(lap, i, j) - lap
        return np.where(step * (at(phi, i, j) - phi) > 0, 0, step)

    lap = 4 * phi - (at(phi, 1, 0) + at(phi, -1, 0) + at(phi, 0, 1) + at(phi, 0, -1))
    flx, fly, want = flux(1, 0), flux(0, 1), out.copy()
    want[inside] = (phi - coeff * (flx - at(flx, -1, 0) + fly - at(fly, 0, -1)))[inside]
    return want


def at(field, i, j):
    return np.roll(field, (-i, -j), (0, 1))


def follow(page, foehn, folder, *examples, **environment):
    """Runs a page's commands in a copy of the examples. Its other code must be quoted from them."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    known = "".join((ROOT / "examples" / example).read_text() for example in examples)
    for language in {Path(example).suffix for example in examples}:
        for line in "".join(blocks(page, LANGUAGES[language])).splitlines():
            assert line.strip() in known
    return shell(foehn, "".join(blocks(page, "sh")), folder, **environment)
