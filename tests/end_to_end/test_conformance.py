"""The conformance cases, through `foehn run` and `foehn check`."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hosting import ROOT, call

SUITE = ROOT / "tests/conformance"
CASES = sorted((SUITE / "cases").iterdir())


def check(foehn, cases, *options):
    said = call(sys.executable, SUITE / "check.py", foehn.binary, *cases, *options, cwd=ROOT)
    assert said.endswith(f"{len(cases)} passed, 0 failed\n")


@pytest.mark.parametrize("engine", ["interp", "c", "cuda-host"])
def test_cases_give_their_expected_values(foehn, engine):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda half: check(foehn, CASES[half::2], "--engine", engine), [0, 1]))


def test_rejected_programs_are_refused_at_their_line(foehn):
    check(foehn, sorted((SUITE / "rejected").iterdir()))
