"""Runs the `foehn` command."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path


class CompileError(Exception):
    """foehn refused a stencil, or the C compiler failed. The text is what the command prints."""


class CompileWarning(UserWarning):
    """A stencil has a meaning, but probably not the intended one."""


def binary() -> Path:
    """The command that FOEHN_BINARY names, or else the one that came with this package."""
    named = os.environ.get("FOEHN_BINARY")
    if found := shutil.which(named) if named else _installed() or shutil.which("foehn"):
        return Path(found).absolute()
    raise CompileError(
        f"FOEHN_BINARY is `{named}`, which is not a program"
        if named
        else "the `foehn` command is missing; install this package with pip, or set FOEHN_BINARY"
    )


@functools.cache
def _installed() -> str | None:
    try:
        files = importlib.metadata.files("foehn-stencil") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    return next((shutil.which(str(it.locate())) for it in files if it.name == "foehn"), None)


def foehn(
    *arguments: str | os.PathLike[str], environment: Mapping[str, str] | None = None
) -> tuple[str, list[str]]:
    """Returns what the command prints, and its warnings."""
    done = subprocess.run(
        [binary(), "--message-format=json", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=environment,
        check=False,
    )
    said = [_message(line) for line in done.stderr.removesuffix("\n").split("\n") if done.stderr]
    if done.returncode:
        errors = "\n".join(text for is_warning, text in said if not is_warning).strip()
        raise CompileError(errors or f"`foehn` ended with status {done.returncode}")
    return done.stdout, [text.strip() for is_warning, text in said if is_warning]


def _message(line: str) -> tuple[bool, str]:
    """Whether a line is a warning, and its text. A mistake in the flags is not told in JSON."""
    try:
        message = json.loads(line)
        return message["severity"] == "warning", message["rendered"] + "\n"
    except (ValueError, TypeError, KeyError):
        return False, line
