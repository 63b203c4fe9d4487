"""`foehn loops` and `foehn sketch`. The oracles are NumPy and the C as it was written."""

import ctypes
import re

import numpy as np
import pytest
from hosting import HOSTS, ROOT, STRICT, blocks, call, diffused, follow, shell

EXAMPLES = ROOT / "examples/loops"
PASSIVE = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}


def test_steering_loops(foehn, tmp_path):
    (tmp_path / "jacobi.script").write_text(blocks("steering-loops.md", "script")[0])
    said = follow("steering-loops.md", foehn, tmp_path, "loops/blur.c", "loops/jacobi.cpp")
    for line in "".join(blocks("steering-loops.md", "text")).splitlines():
        assert line.strip() in said
    specifications = [(EXAMPLES / name).read_text() for name in ["blur.spec", "heat.spec"]]
    assert blocks("steering-loops.md", "spec") == specifications


def test_the_commands_for_polybench(foehn, tmp_path):
    """A program of our own stands in for the suite."""
    for folder in ["utilities", "stencils/jacobi-2d"]:
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "utilities/polybench.c").touch()
    (tmp_path / "stencils/jacobi-2d/jacobi-2d.c").write_text("""#include <stdio.h>
double old[99], next[99];
int main(void) {
  old[50] = 4;
#pragma scop
  for (int i = 1; i < 98; i++) next[i] = (old[i - 1] + old[i + 1]) / 2;
#pragma endscop
  fprintf(stderr, "%g\\n", next[49]);
}
""")
    shell(foehn, *blocks("loops.md", "sh"), tmp_path)
    assert (tmp_path / "reordered.txt").read_text() == "2\n"


@pytest.mark.parametrize("options", [[], ["--auto"]])
def test_regions_print_what_the_original_prints(foehn, tmp_path, options):
    source = HOSTS / "regions.c"
    foehn("loops", source, *options, "-o", tmp_path / "new.c")
    outside = re.split(r"#pragma scop.*?#pragma endscop", source.read_text(), flags=re.DOTALL)
    assert re.fullmatch(
        ".*".join(map(re.escape, outside)), (tmp_path / "new.c").read_text(), re.DOTALL
    )
    said = []
    for file, flags in [(source, []), ("new.c", [*STRICT, "-fopenmp"])]:
        call("gcc", "-DSIZE=75", *flags, file, "-lm", "-o", "main", cwd=tmp_path)
        said.append(call("./main", cwd=tmp_path, **PASSIVE))
    assert said[0] == said[1] and "nan" not in said[0]
    if options:
        assert "omp parallel for" in (tmp_path / "new.c").read_text()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_new_loops_run_only_where_the_model_is_true(foehn, tmp_path, compiler):
    source = HOSTS / "premises.c"
    assert not foehn("loops", source, "--auto", "-o", tmp_path / "new.c").stderr
    marked = re.sub(
        r"foehn_original_\d+:;", r'\g<0> puts("old");', (tmp_path / "new.c").read_text()
    )
    (tmp_path / "marked.c").write_text(marked)
    flags = ["-fopenmp", "-fsanitize=undefined"] if compiler == "gcc" else ["-O1"]
    call(
        compiler,
        "-Wall",
        "-Werror",
        "-Wno-unknown-pragmas",
        *flags,
        "marked.c",
        "-o",
        "new",
        cwd=tmp_path,
    )
    call("gcc", source, "-o", "old", cwd=tmp_path)
    want = re.sub("^old ", "old\nold ", call("./old", cwd=tmp_path), flags=re.MULTILINE)
    assert call("./new", cwd=tmp_path, UBSAN_OPTIONS="halt_on_error=1", **PASSIVE) == want


def region(folder, code):
    head = "int g; __thread int own; double next(void); double bump(double x) { return x + g++; }\n"
    head += "struct row { int n; double *v; }; void f(int n, double a[n][n], double *p, double s, "
    head += "double **t, struct row *r) { int i, j;\n"
    (folder / "f.c").write_text(f"{head}#pragma scop\n{code}\n#pragma endscop\n}}\n")
    return folder / "f.c"


@pytest.mark.parametrize(
    ("code", "column", "words"),
    [
        ("for (i = 0; i < n; i++) p[i] = next();", 32, "`next` is not defined here"),
        ("for (i = 0; i < n; i++) p[i] = bump(1);", 32, "`bump` writes to something"),
        ("for (i = 0; i < n; i++) *p++ = 0;", 25, "only a named array"),
        ("for (i = 0; i < n; i++) if (p[i] < 0) return;", 39, "cannot hold a jump"),
        ("for (i = 0; i < n; i++) p[i] = 0; s = i;", 39, "outside the loop that it counts"),
        (
            "for (i = 0; i < n; i++) { p[i] = 0; p = p + 1; }",
            27,
            "not certain where the pointer `p`",
        ),
        ("{ if (n) p = t[0]; p[0] = 1; }", 20, "not certain where the pointer `p`"),
        ("{ double *q = p; p = t[0]; t[0] = q; }", 15, "not set to an affine place"),
        ("while (s) p = t[0];", 11, "cannot assign the pointer `p`"),
        ("for (i = 0; i < n; i++) { double *q = t[i * i]; }", 39, "not set to an affine place"),
        ("{ double *q = p; q[0] = 1; q++; }", 28, "cannot copy the pointer `q`"),
        ("while (s) { struct row h = r[0]; h.v[0] = 1; }", 34, "cannot hold pointers"),
        ("for (i = 0; i < n; i++) a[i][0] = a[i];", 25, "has 2 subscripts here"),
        ("for (i = 0; i < n; i++) p[i] = 0 1;", 34, "error[syntax]"),
        ("for (i = 0; i < n; i++) p[i] = own;", 32, "thread-local"),
        ("#define X 1", 1, "cannot hold a directive"),
    ],
)
def test_refused_regions(foehn, tmp_path, code, column, words):
    said = foehn("loops", region(tmp_path, code), "-o", tmp_path / "out.c", status=1).stderr
    assert words in said and f"f.c:4:{column}" in said
    assert not (tmp_path / "out.c").exists()


SWEEP = "for (i = 1; i < n; i++) for (j = 0; j < n - 1; j++) a[i][j] = a[i - 1][j + 1];"
SUMS = "for (i = 0; i < n; i++) { s = 0; for (j = 0; j < n; j++) s += a[i][j]; p[i] = s; }"
ROWS = "for (i = 0; i < n; i++) p[i] = i; for (j = 2; j < n; j++) a[0][j] = p[j] + p[j - 2];"


@pytest.mark.parametrize(
    ("code", "script", "line", "words"),
    [
        (SWEEP, "interchange i j", 2, "S1(i = 1, j = 1) must run before S1(i = 2, j = 0)"),
        (SWEEP, "parallel j\ntile i j by 4 4\nvectorize j", 3, "flow dependence of S1 on S1"),
        (SWEEP, "parallel i", 2, "loop `i` would run them at once"),
        (SWEEP, "unimodular i j by [2 0] [0 1]", 2, "the determinant is 2"),
        (SWEEP, "skew j by i * i", 2, "not affine"),
        (SWEEP, "privatize a", 2, "brings values into the region"),
        (SWEEP, "reverse k", 2, "the loops are `i` and `j`"),
        (SWEEP, "twist i", 2, "expected a command"),
        (SWEEP, "region 2", 2, "there is no region 2"),
        (SUMS, "parallel i", 2, "through `s`"),
        (SUMS, "privatize s in j", 2, "values of `s` leave this loop"),
        (SUMS, "privatize s in i\nfission i\ncontract s dimension 1", 4, "would replace the value"),
        (ROWS, "fuse i j\ncontract p dimension 1 to 2", 3, "would replace the value"),
    ],
)
def test_refused_scripts(foehn, tmp_path, code, script, line, words):
    (tmp_path / "script").write_text(f"foehn_script 1\n{script}\n")
    said = foehn("loops", region(tmp_path, code), "--script", tmp_path / "script", status=1).stderr
    assert words in said and f"script:{line}:" in said


@pytest.mark.parametrize(
    ("code", "script", "words"),
    [
        (SWEEP, "interchange i j\nunimodular j i by [1 1] [0 1]\nparallel j", None),
        (SWEEP, "skew j by i\ninterchange i j", "[  1  1  0  0 ]  j = i + j"),
        (SUMS, "privatize s in i\nparallel i", "s[1] on the stack"),
        (SUMS, "privatize s\nfission i", "s[max(n, 1)] on the heap"),
        (ROWS, "fuse i j\ncontract p dimension 1 to 3", "p[3] on the stack"),
        (ROWS, "fuse i j\nshift i by n for S2\nunroll i by 2", "unrolled for i"),
    ],
)
def test_scripts_that_mend_a_schedule(foehn, tmp_path, code, script, words):
    (tmp_path / "script").write_text(f"foehn_script 1\r\n{script}")
    arguments = [region(tmp_path, code), "--script", tmp_path / "script", "--show"]
    assert (words or "parallel for j") in foehn("loops", *arguments).stdout


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("for (i = 0; i < n; i++) a[i][0] = p[i * i % n];", "`p` may overlap `a`"),
        ("for (i = 0; i < n; i++) r[i].v[0] = i;", "parts of `r` may overlap each other"),
        ("for (i = 0; i < n; i++) if (p[i] > 0) t[i][0] = 1;", "rows of `t` may not all exist"),
        ("for (i = 0; i < n; i++) if (p[i] > 0) p[i] = r->v[i];", "`r` may not be valid"),
    ],
)
def test_what_cannot_be_checked_keeps_its_order(foehn, tmp_path, code, words):
    done = foehn("loops", region(tmp_path, code), "--auto")
    assert "warning[unverifiable]" in done.stderr and words in done.stderr
    assert code in done.stdout and "foehn" not in done.stdout


@pytest.mark.parametrize(
    "code",
    [
        "for (i = 0; i < n; i++) for (j = 0; j < n; j++) p[i * n + j] = i;",
        "for (i = 0; i < n; i++) for (j = 0; j < n; j++) p[i * 100 + j] = i;",
        "for (i = 0; i < n; i++) for (j = 0; j < n; j++) { int k = i * n + j; p[k] = i; }",
        "for (i = 0; i < n; i++) { double *q = t[i]; for (j = 0; j < n; j++) q[j] = i; }",
        "for (i = 1; i < n; i++) for (j = 1 + i % 2; j < n; j += 2) a[i][j] = a[i - 1][j];",
    ],
)
def test_independent_iterations_get_threads(foehn, tmp_path, code):
    assert "omp parallel for" in foehn("loops", region(tmp_path, code), "--auto").stdout


def test_a_very_long_subscript(foehn, tmp_path):
    code = "for (i = 0; i < n; i++) p[i" + " + 1" * 900 + "] = 0;"
    assert "writes p[*]" in foehn("loops", region(tmp_path, code), "--show").stdout


def test_an_unknown_type_may_be_a_pointer(foehn, tmp_path):
    code = "for (int i = 0; i < n; i++) { t[0] = i; a[i] = t[0]; }"
    text = f"void f(int n, vector t, double *a) {{\n#pragma scop\n{code}\n#pragma endscop\n}}\n"
    (tmp_path / "f.c").write_text(text)
    foehn("loops", "f.c", "--auto", "-o", "out.c", cwd=tmp_path)
    t, a = np.zeros(1), np.zeros(5)
    load(tmp_path, "-Dvector=double *").f(5, *(ctypes.c_void_p(it.ctypes.data) for it in (t, a)))
    assert [*t, *a] == [4, 0, 1, 2, 3, 4]


def test_isl_has_a_limit(foehn, tmp_path):
    (tmp_path / "script").write_text("foehn_script 1\nprivatize s\nparallel i\n")
    limited = ["loops", region(tmp_path, SUMS), "--max-operations", 5000]
    said = foehn(*limited, "--script", tmp_path / "script", status=1).stderr
    assert "error[too-hard]: this takes isl more than 5000 operations" in said
    assert "f.c:3:1" in said
    done = foehn(*limited, "--auto")
    assert "warning[too-hard]" in done.stderr and "the loops keep their order" in done.stderr
    assert SUMS in done.stdout and "foehn" not in done.stdout


def test_a_stencil_that_is_too_hard_keeps_its_order(foehn, tmp_path):
    source = ROOT / "examples/hdiff.cpp"
    done = foehn("loops", source, "--auto", "--max-operations", 5000, "-o", "out.c", cwd=tmp_path)
    assert "warning[too-hard]" in done.stderr
    phi, coeff, out = random_fields(3, (27, 17, 3))
    want = diffused(phi, coeff, out)
    run_stencil(load(tmp_path, *STRICT), "hdiff", 3, [phi, coeff, out])
    np.testing.assert_array_equal(out, want)


def load(folder, *flags):
    call("gcc", "-fopenmp", "-fPIC", "-shared", *flags, "out.c", "-lm", "-o", "out.so", cwd=folder)
    return ctypes.CDLL(str(folder / "out.so"))


def blurred(a):
    return (a[:-2] + a[1:-1] + a[2:]) / 3


def heated(a, steps):
    u = a.copy()
    for _ in range(steps):
        u[1:-1] = u[1:-1] + 0.25 * (u[:-2] - 2 * u[1:-1] + u[2:])
    return u


def complete(foehn, folder, specification, sketch):
    """The function, and what `--show` printed."""
    (folder / "sketch").write_text(sketch)
    said = foehn("sketch", specification, folder / "sketch", "-o", folder / "out.c", "--show")
    function = getattr(load(folder, "-O2", "-march=native", *STRICT), specification.stem)

    def run(params, *arrays):
        function(*map(ctypes.c_int64, params), *(ctypes.c_void_p(it.ctypes.data) for it in arrays))

    return run, said.stdout


@pytest.mark.parametrize(
    ("sketch", "words"),
    [
        ("for i { for j { B![i + j]; } C![i]; }", "0 <= i <= -5 + N and 0 <= j <= 2"),
        ("for i { B[i]; C[i]; }", "B[i + 2] for"),
        ("for i { B![i]; C[i]; }", "C[i - 2] for"),
        ("for i { C[i]; B[i]; }", "B[i + 3] for"),
        ("for i { B[i]; } for i { C[N - i]; }", "on the heap"),
        ("B![0]; B![1]; for i in 0..N { B![i + 2]; C![i]; }", "B[3] on the stack"),
        ("parallel for t { for j { B![8*t + j]; } vector for i { C![8*t + i]; } }", "0 <= j <= 9"),
        ("for t { for j in 0..8 { B[8*t + j]; } for i { C![8*t + i]; } }", "B[8 * t + j + 2]"),
    ],
)
def test_sketches_of_a_blur(foehn, tmp_path, sketch, words):
    run, said = complete(foehn, tmp_path, EXAMPLES / "blur.spec", sketch)
    assert words in said
    for n in [0, 4, 5, 12, 13, 100]:
        a, c = np.random.default_rng(n).random(n), np.full(n + 1, -1.0)
        run([n], a, c)
        want = blurred(blurred(a))
        np.testing.assert_array_equal(c, [*want, *[-1] * (n + 1 - len(want))])


@pytest.mark.parametrize(
    "sketch",
    [
        "for t { vector for i { U[t, i]; } } for i { V[i]; }",
        "parallel for b { for t { for i { U![t, i]; } } for i { V![16 * b + i]; } }",
        "for b { for t { for i in 0..8 { U![t, 8 * b + i - t]; } } } for i { V![i]; }",
    ],
)
def test_sketches_of_a_recurrence(foehn, tmp_path, sketch):
    run, _ = complete(foehn, tmp_path, EXAMPLES / "heat.spec", sketch)
    for steps, n in [(0, 3), (1, 17), (7, 70), (40, 33)]:
        a, v = np.random.default_rng(n).random(n), np.zeros(n)
        run([steps, n], a, v)
        np.testing.assert_array_equal(v, heated(a, steps))


def test_a_product_of_matrices(foehn, tmp_path):
    (tmp_path / "product.spec").write_text("""
        param M, N, K : K >= 1
        in scale
        in A[i, k] : 0 <= i < M and 0 <= k < K
        in B[k][j] : 0 <= k < K and 0 <= j < N
        out C[i, j] : 0 <= i < M, 0 <= j < N := max(scale * S[i, j, K - 1], i / 2)
        S[i, j, k] : 0 <= i < M, 0 <= j < N, k = 0 := A[i, k] * B[k, j]
        S[i, j, k] : 0 <= i < M, 0 <= j < N, 0 < k < K := S[i, j, k - 1] + A[i, k] * B[k, j]
    """)
    sketch = "parallel for i { for k { for j { S[i, j, k]; } } for j { C[i, j]; } }"
    run, said = complete(foehn, tmp_path, tmp_path / "product.spec", sketch)
    assert "S[1][max(N, 1)][1] for each thread" in said
    a, b = (np.random.default_rng(1).integers(-4, 9, it) * 1.0 for it in [(5, 6), (6, 7)])
    c = np.zeros((5, 7))
    run([5, 7, 6], np.array([0.5]), a, b, c)
    np.testing.assert_array_equal(c, np.maximum(0.5 * a @ b, np.arange(5)[:, None] / 2))


HEAD = "param N\nin A[i] : 0 <= i < N\nout C[i] : "


@pytest.mark.parametrize(
    ("specification", "sketch", "words"),
    [
        ("blur", "for i { C[i]; } for i { B[i]; }", "dependence of `C` on `B`"),
        ("blur", "for i { B![i]; C![i]; }", "does not compute it in time"),
        ("blur", "parallel for i { B[i]; C[i]; }", "dependence of `C` on `B`"),
        ("blur", "for i { C[i]; }", "never computes `B`"),
        ("blur", "for i { B[i]; } for i { C![2 * i]; }", "all of the output `C`"),
        ("blur", "for t { for i { B[i]; C[i]; } }", "nothing bounds the loop `t`"),
        ("blur", "parallel for i { for j in 0..3 { B![i+j]; } } for i { C[i]; }", "at once"),
        ("blur", "for i { B[i, i]; }", "has 1 dimensions, not 2"),
        ("heat", "for i { for t { U[t, i]; } V[i]; }", None),
        (HEAD + "0 <= i < N := A[i + 1]", "", "lies outside its domain"),
        (HEAD + "0 <= i < N := case { i > 0 : A[i] }", "", "C[0] falls under no case"),
        (HEAD + "0 <= i := 1", "", "lacks a bound"),
        (HEAD + "0 <= i < N := A[i * i]", "", "not affine"),
        (HEAD + "0 <= i < N := D[i]", "", "`D` is not declared"),
    ],
)
def test_refused_sketches(foehn, tmp_path, specification, sketch, words):
    if "\n" not in specification:
        specification = (EXAMPLES / f"{specification}.spec").read_text()
    (tmp_path / "spec").write_text(specification)
    (tmp_path / "sketch").write_text(sketch)
    said = foehn("sketch", "spec", "sketch", "-o", "out.c", cwd=tmp_path, status=1).stderr
    assert (words or "dependence of `U` on `U`") in said
    assert re.search(r"--> (spec|sketch):\d+:\d+", said) and not (tmp_path / "out.c").exists()


class Field(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int),
        ("shape", ctypes.c_int64 * 3),
        ("stride", ctypes.c_int64 * 3),
    )


def run_stencil(library, name, halo, arrays, steps=None):
    f64, create = 7, getattr(library, f"{name}_create")
    create.restype = ctypes.c_void_p
    op = ctypes.c_void_p(create((ctypes.c_int64 * 13)(*arrays[0].shape, *[halo, halo, 0] * 2)))
    if steps is not None:
        getattr(library, f"{name}_set_steps")(op, steps)
    fields = [
        Field(it.ctypes.data, f64, it.shape, tuple(n // 8 for n in it.strides)) for it in arrays
    ]
    assert getattr(library, f"{name}_run")(op, *map(ctypes.byref, fields)) == 0
    getattr(library, f"{name}_destroy")(op)


def random_fields(count, shape):
    return [np.asfortranarray(np.random.default_rng(it).random(shape)) for it in range(count)]


def mean(u):
    return 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


@pytest.mark.parametrize("how", ["auto", "script", "in place"])
def test_a_stencil_tiled_in_time(foehn, tmp_path, how):
    text = (EXAMPLES / "jacobi.cpp").read_text()
    (tmp_path / "jacobi.cpp").write_text(
        text.replace("next =", "u =") if how == "in place" else text
    )
    (tmp_path / "script").write_text(blocks("steering-loops.md", "script")[0])
    options = ["--script", "script"] if how == "script" else ["--auto"]
    options += [] if how == "in place" else ["--swap", "u,next"]
    said = foehn(
        "loops", "jacobi.cpp", "--steps", 3, *options, "-o", "out.c", "--show", cwd=tmp_path
    )
    assert re.search("parallel for [ij]_tile", said.stdout) and "vector for i" in said.stdout
    nests = (tmp_path / "out.c").read_text().split("FOEHN_STATIC void foehn_jacobi_")[1:]
    assert nests and all("foehn_store_f64v" in nest for nest in nests)
    assert "jacobi_set_steps" in (tmp_path / "out.h").read_text()
    library = load(tmp_path, "-O1", *STRICT)
    for shape, steps in [((3, 3, 1), 2), ((1100, 75, 1), 37), ((20, 40, 9), None), ((9, 9, 2), 0)]:
        got, want = random_fields(2, shape), random_fields(2, shape)
        run_stencil(library, "jacobi", 1, got, steps)
        for t in range(3 if steps is None else steps):
            old, new = (0, 0) if how == "in place" else (t % 2, 1 - t % 2)
            want[new][1:-1, 1:-1] = mean(want[old])
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(
    "sketch",
    [
        "parallel for k { for j { vector for i { lap[i, j, k]; } for i { out[i, j, k]; } } }",
        (
            "parallel for k { for j { vector for i { lap[i, j, k]; } "
            "vector for i { flx[i, j, k]; fly[i, j, k]; } vector for i { out[i, j, k]; } } }"
        ),
        (
            "for k { parallel for b { for j { for i { lap![i, j, k]; } } "
            "for j { for i { out![i, 4 * b + j, k]; } } } }"
        ),
    ],
)
def test_sketches_of_a_stencil(foehn, tmp_path, sketch):
    (tmp_path / "sketch").write_text(sketch)
    foehn("sketch", ROOT / "examples/hdiff.cpp", "sketch", "-o", "out.c", cwd=tmp_path)
    phi, coeff, out = random_fields(3, (27, 17, 3))
    want = diffused(phi, coeff, out)
    run_stencil(load(tmp_path, *STRICT), "hdiff", 3, [phi, coeff, out])
    np.testing.assert_array_equal(out, want)


def test_lanes_cannot_recompute_one_point_of_a_temporary(foehn, tmp_path):
    (tmp_path / "sketch").write_text("for k { for j { vector for i { out[i, j, k]; } } }")
    source = ROOT / "examples/hdiff.cpp"
    done = foehn("sketch", source, "sketch", "-o", "out.c", cwd=tmp_path, status=1)
    assert "error[impossible-sketch]" in done.stderr and "at once" in done.stderr
