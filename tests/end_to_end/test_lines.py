"""--line-directives, as gdb, addr2line and the address sanitizer see them."""

import re

import numpy as np
import pytest
from hosting import STRICT, at, blocks, call, shell

# AVX-512 joins the last operation of each arm with the `if`, so those are not the ones to look for.
SOURCE = """#include "roots.hpp"
stencil mix {
  storage a, b, c, out;
  var t;
  Do {
    vertical_region(k_start, k_end) {
      t = a[i + 1] * b;
      if (t > 0.0) {
        out = root(t[j - 1]) + 1.0;
      } else {
        out = c / b - 1.0;
      }
    }
  }
};
"""

HEADER = """#include "gtclang_dsl_defs/math.hpp"
stencil_function root {
  storage x;
  Do { return math::sqrt(x); }
};
"""

# `c` claims more memory than it has.
HOST = """
#include <stdlib.h>
#include "mix.h"
int main(void) {
  const foehn_domain domain = {{4, 4, 1}, {0, 1, 0}, {1, 0, 0}, {0, 0}, {0, 0}};
  foehn_field fields[4];
  for (int f = 0; f < 4; f++)
    fields[f] = (foehn_field){calloc(f == 2 ? 5 : 16, 8), FOEHN_F64, {4, 4, 1}, {1, 4, 16}};
  return mix_run_fields(mix_create(&domain), fields);
}
"""


def write(folder):
    folder.mkdir(exist_ok=True)
    (folder / "mix.cpp").write_text(SOURCE)
    (folder / "roots.hpp").write_text(HEADER)
    return folder / "mix.cpp"


def places(binary, pattern, cwd):
    """The places of the instructions that match, each without the helpers inlined there."""
    code = call("objdump", "-d", "--no-show-raw-insn", binary, cwd=cwd)
    addresses = re.findall(rf"^ *(\w+):\s+(?:{pattern})\w*\s", code, re.MULTILINE)
    said = call("addr2line", "-a", "-i", "-s", "-e", binary, *addresses, cwd=cwd)
    frames = [re.findall(r"^\w+\.[ch]pp:\d+", it, re.MULTILINE) for it in said.split("0x")[1:]]
    return {it[0] if it else None for it in frames}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_instruction_has_the_line_of_its_operation(foehn, tmp_path, level):
    options = [level, "--line-directives", "--contiguous", "i"]
    op = foehn.module(write(tmp_path), tmp_path, *options).mix((21, 4, 2), (1, 1, 0))
    a, b, c, out = np.random.default_rng(0).uniform(-1, 1, (4, 21, 4, 2))
    op.run(a, b, c, out)
    t = at(a, 1, 0) * b
    with np.errstate(invalid="ignore"):
        want = np.where(t > 0, np.sqrt(at(t, 0, -1)) + 1, c / b - 1)
    np.testing.assert_array_equal(out[1:-1, 1:-1], want[1:-1, 1:-1])
    assert places("libmix.so", "v?sqrt[sp]d|fsqrt", tmp_path) == {"roots.hpp:4"}
    assert places("libmix.so", "v?div[sp]d|fdiv", tmp_path) == {"mix.cpp:11"}
    assert places("libmix.so", "v?mul[sp]d|fmul", tmp_path) == {"mix.cpp:7"}


def test_other_lines_keep_their_own_numbers(foehn, tmp_path):
    write(tmp_path)
    # The second time it must know the files for its own.
    for _ in range(2):
        foehn("compile", "mix.cpp", "-o", "out", "--line-directives", cwd=tmp_path)
    lines = (tmp_path / "out/mix.c").read_text().splitlines()
    own = [(at, it) for at, it in enumerate(lines, 1) if it.endswith('"out/mix.c"')]
    assert own and all(it.split()[1] == str(at + 1) for at, it in own)


def test_the_sanitizer_names_the_line(foehn, tmp_path):
    foehn("compile", write(tmp_path), "-o", tmp_path, "--line-directives", "-O0")
    (tmp_path / "host.c").write_text(HOST)
    call("gcc", "-g", "-fsanitize=address", "host.c", "mix.c", "-lm", "-o", "host", cwd=tmp_path)
    assert re.search(r"#0 .*mix\.cpp:11\b", call("./host", cwd=tmp_path, succeeds=False))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_file_name_stays_text(foehn, tmp_path, compiler):
    source = write(tmp_path / 'a "b" \\ ??)\n#error größe\u202e')
    foehn("compile", source, "-o", tmp_path, "--line-directives", "-O0")
    call(compiler, "-std=c99", *STRICT, "-g", "-gz=none", "-c", "mix.c", cwd=tmp_path)
    assert source.parent.name.encode() in (tmp_path / "mix.o").read_bytes()


def test_the_manual(foehn, tmp_path, root):
    (tmp_path / "examples").symlink_to(root / "examples")
    (tmp_path / "main.c").write_text(blocks("c.md", "c")[0])
    said = shell(foehn, blocks("c.md", "sh")[-1], tmp_path)
    assert re.search(r"Breakpoint 1.*examples/hdiff.cpp:17\n17\s+out = phi - coeff", said), said
