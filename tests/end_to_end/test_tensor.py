"""`foehn tensor`: its files, its module, its libraries and its refusals, against NumPy and SciPy."""

import gzip
import importlib.util
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hosting import HOSTS, STRICT, blocks, call, shell
from scipy import io, sparse

RNG = np.random.default_rng(0)
SPMV = "y(i) = A(i,j) * x(j)"
BANNER = "%%MatrixMarket matrix coordinate real general\n"
SYMMETRIC = BANNER.replace("general", "symmetric")
# The run time is most of the C, and these tests are not about speed.
QUICK = {"CFLAGS": "-O0 " + " ".join(STRICT), "MKLROOT": sys.prefix}


def scattered(*shape, density=0.4):
    return RNG.integers(1, 9, shape) * (RNG.random(shape) < density) * 1.0


def flags(option, pairs):
    return [f"--{option}={name}={value}" for name, value in pairs.items()]


@pytest.fixture
def tensor(foehn, tmp_path):
    def run(*arguments, status=0, **environment):
        return foehn("tensor", *arguments, cwd=tmp_path, status=status, **QUICK | environment)

    return run


@pytest.fixture
def module(tensor, tmp_path):
    def build(program, *arguments, **formats):
        tensor(program, "-o", "out", *flags("format", formats), *arguments)
        spec = importlib.util.spec_from_file_location("program", tmp_path / "out/program.py")
        loaded = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(loaded)
        return loaded

    return build


def test_every_kind_of_file_is_read(tensor, tmp_path):
    a, cube = scattered(6, 4), scattered(3, 4, 2, density=1)
    square = scattered(4, 4)
    want = {}

    def add(name, value, write):
        write(tmp_path / name)
        want[name] = np.asarray(value, float)

    for symmetry, value in [
        ("general", a),
        ("symmetric", square + square.T),
        ("skew-symmetric", square - square.T),
    ]:
        for layout, stored in [("coordinate", sparse.coo_array(value)), ("array", value)]:
            options = {"a": stored, "symmetry": symmetry}
            add(f"{symmetry}-{layout}.mtx", value, lambda to, it=options: io.mmwrite(to, **it))
    add("pattern.mtx", a != 0, lambda to: io.mmwrite(to, sparse.coo_array(a), field="pattern"))
    add("integer.mtx", a, lambda to: io.mmwrite(to, sparse.coo_array(a.astype(int))))
    typed = "\ufeff%%MatrixMarket MATRIX Coordinate Real General\r\n% é\r\n\r\n2 2 3\r\n"
    typed += " 2\t1  1.5D+00\r\n1 2 -.5\r\n2 1 +2e0"
    add("typed.MTX", [[0, -0.5], [3.5, 0]], lambda to: to.write_bytes(typed.encode()))
    for kind in ["csr", "csc", "coo", "dia", "bsr"]:
        stored = sparse.bsr_array(a, blocksize=(3, 2)).asformat(kind)
        add(f"{kind}.npz", a, lambda to, it=stored: sparse.save_npz(to, it))
    add("cube.npz", cube, lambda to: sparse.save_npz(to, sparse.coo_array(cube)))
    add("plain.npz", a, lambda to: np.savez(to, a))
    add("fortran.npy", cube, lambda to: np.save(to, np.asfortranarray(cube, ">f4")))
    add("small.npy", -a, lambda to: np.save(to, (-a).astype(np.int8)))
    lines = [f"{i + 1} {j + 1} {k + 1} {v / 2}\n" for (i, j, k), v in np.ndenumerate(cube)]
    text = "# twice\n" + "".join(lines + lines[::-1])
    add("cube.tns", cube, lambda to: to.write_text(text))
    add("cube.tns.gz", cube, lambda to: to.write_bytes(gzip.compress(text.encode())))
    for kind, end in [("cr", "\r"), ("crlf", "\r\n"), ("crcrlf", "\r\r\n")]:
        tns, mtx = text.replace("\n", end).encode(), typed.replace("\r\n", end).encode()
        add(f"{kind}.tns", cube, lambda to, it=tns: to.write_bytes(it))
        add(f"{kind}.mtx", want["typed.MTX"], lambda to, it=mtx: to.write_bytes(it))
    mixed = SYMMETRIC + "3 3 4\n2 1 1\n1 3 2\n2 2 3\n2 1 4\n"
    add("mixed.mtx", [[0, 5, 2], [5, 3, 0], [2, 0, 0]], lambda to: to.write_text(mixed))
    add("bool.npy", [0, 1, 1], lambda to: np.save(to, np.uint8([0, 1, 255]).view(bool)))

    program, arguments = "", []
    for number, (name, value) in enumerate(want.items()):
        indices = ",".join("ijk"[: value.ndim])
        program += f"y{number}({indices}) = x{number}({indices})\n"
        arguments += [f"--input=x{number}={name}", f"--output=y{number}={number}.npy"]
    (tmp_path / "copies.tensor").write_text(program)
    tensor("copies.tensor", *arguments)
    for number, (name, value) in enumerate(want.items()):
        np.testing.assert_array_equal(np.load(tmp_path / f"{number}.npy"), value, name, strict=True)


def test_every_kind_of_file_is_written(tensor, tmp_path):
    a, x = scattered(5, 7) / 3, RNG.random(7)
    io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(a))
    io.mmwrite(tmp_path / "x.mtx", x[:, None])
    (tmp_path / "short.tns").write_text("2 10\n")
    formats = {"B": "csr", "C": "csc", "D": "dcsr:1,0", "E": "dense:1,0", "F": "coo"}
    program = "".join(f"{name}(i,j) = a * A(i,j);" for name in formats)
    program += "T(i,j,k) = A(i,j) * x(k); y(i) = A(i,j) * x(j); s = x(i) * z(i)"
    outputs = [f"{name}={name}.{kind}" for name in formats for kind in ["npz", "mtx", "npy"]]
    outputs += ["T=T.npz", "T=T.tns", "y=y.mtx", "s=s.npy"]
    inputs = flags("input", {"A": "a.mtx", "x": "x.mtx", "z": "short.tns", "a": -2})
    tensor(program, *flags("format", formats), *inputs, *(f"--output={it}" for it in outputs))
    for name in formats:
        stored = sparse.load_npz(tmp_path / f"{name}.npz")
        assert stored.format == {"B": "csr", "C": "csc"}.get(name, "coo")
        market = sparse.coo_array(io.mmread(tmp_path / f"{name}.mtx"))
        for found in [stored.toarray(), market.toarray(), np.load(tmp_path / f"{name}.npy")]:
            np.testing.assert_array_equal(found, -2 * a)
    outer = a[..., None] * x
    np.testing.assert_array_equal(sparse.load_npz(tmp_path / "T.npz").toarray(), outer)
    entries = np.column_stack([np.argwhere(outer) + 1, outer[outer != 0]])
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "T.tns"), entries)
    np.testing.assert_allclose(io.mmread(tmp_path / "y.mtx"), (a @ x)[:, None])
    assert np.load(tmp_path / "s.npy") == 10 * x[1]


def test_work_follows_the_entries_not_the_shape(tensor, tmp_path):
    """A loop over any dense pair of these indices would never end."""
    n = 2_000_000_000
    (tmp_path / "a.mtx").write_text(f"{BANNER}{n} {n} 3\n1 {n} 2\n{n} 7 3\n7 1 5\n")
    program = "S(i,j) = A(i,j) + A(j,i); t = A(i,j) * A(j,k) * A(k,i); P(i,j) = S(i,j) * A(i,j)"
    formats = flags("format", {"A": "coo", "S": "dcsr", "P": "coo"})
    tensor(program, *formats, "--input=A=a.mtx", "--output=t=t.npy", "--output=P=p.mtx")
    assert np.load(tmp_path / "t.npy") == 90
    assert (tmp_path / "p.mtx").read_text().endswith(f" 3\n1 {n} 4.0\n7 1 25.0\n{n} 7 9.0\n")


def test_threads_change_no_bit(tensor, tmp_path):
    """Rows are long and wide enough for each way of sorting a workspace."""
    a = sparse.random_array((300, 300), density=0.1, format="csr", rng=RNG)
    b = sparse.random_array((300, 40_000), density=0.001, format="csr", rng=RNG)
    sparse.save_npz(tmp_path / "a.npz", a)
    sparse.save_npz(tmp_path / "b.npz", b)
    program = "C(i,k) = A(i,j) * B(j,k); D(k,i) = C(i,k); E(i,k) = B(i,j) * B(k,j)"
    found = []
    for threads in "13":
        outputs = flags("output", {it: f"{it}.npz" for it in "CDE"})
        tensor(program, "--input=A=a.npz", "--input=B=b.npz", *outputs, OMP_NUM_THREADS=threads)
        found.append([(tmp_path / f"{it}.npz").read_bytes() for it in "CDE"])
    assert found[0] == found[1]
    for name, want in zip("CDE", [a @ b, (a @ b).T, b @ b.T]):
        result = sparse.load_npz(tmp_path / f"{name}.npz")
        assert result.has_canonical_format and abs(result - want).max() < 1e-12


PRODUCTS = {
    "ik=ij,jk": ["csr dense dense", "csc dense dense:1,0", "dense coo dense", "csr csr dense"],
    "ki=ij,kj": ["csr csr csr", "dcsr csc coo", "csr dense csc"],
    "i=ij,j": ["csr dense dense", "csc dense dense"],
    "phbk=phi,bki": ["dense,dense,compressed dense dense", "csf dense dense:3,1,0,2"],
    "ihk=ihj,jk": ["dense,dense,compressed csr dense,dense,compressed"],
    "ik=ijl,ljk": ["csf dense dense"],
}
DENSE_PRODUCTS = ["ik=ij,jk", "ki=ji,kj", "j=ij,i", "i=j,ij", "=i,i", "phbk=phi,bki"]
DENSE_PRODUCTS += ["hbjk=phbk,phbj", "ik=ijl,ljk"]


@pytest.mark.parametrize("library, precision", [("blas", "f64"), ("mkl", "f64"), ("mkl", "f32")])
def test_libraries_match_einsum(module, library, precision):
    cases = [(it, "dense dense dense") for it in DENSE_PRODUCTS]
    if library == "mkl":
        cases += [(it, stored) for it, all_stored in PRODUCTS.items() for stored in all_stored]
    program, formats, insisting = "", {}, []
    for n, (product, stored) in enumerate(cases):
        c, a, b = (",".join(it) for it in re.split("[=,]", product))
        term = f"a{n}({a}) * b{n}({b})"
        program += f"c{n}({c}) = {term} - 3 * {term}\n" if n % 2 else f"c{n}({c}) = {term}\n"
        formats |= zip([f"a{n}", f"b{n}", f"c{n}"], stored.split())
        insisting.append(f"--expansion=c{n}={library}")
    built = module(program, *insisting, f"--precision={precision}", **formats)
    for shrink, density in [(0, 0.4), (2, 0.5), (0, 0)]:
        size = {index: 2 + at - shrink for at, index in enumerate("jhpbilk")}
        inputs, want = {}, {}
        for n, (product, _) in enumerate(cases):
            c, *operands = re.split("[=,]", product)
            a, b = (scattered(*map(size.get, it), density=density) for it in operands)
            inputs |= {f"a{n}": a, f"b{n}": b}
            want[f"c{n}"] = np.einsum(f"{','.join(operands)}->{c}", a, b) * (-2 if n % 2 else 1)
        for name, found in built.run(**inputs).items():
            found = found.toarray() if sparse.issparse(found) else found
            np.testing.assert_array_equal(found, want[name], name)


def test_the_module_takes_any_array_and_refuses_bad_ones(module):
    built = module("y(i) = A(i,j) * x(j); B(j,i) = A(i,j)", A="csr", B="compressed,dense")
    a, x = scattered(5, 4), np.arange(8)[::-2]
    shuffled = sparse.csr_array(([1.0, 2.0, 4.0], [3, 0, 3], [0, 3, 3, 3, 3, 3]), shape=(5, 4))
    for given in [a, a.tolist(), shuffled, sparse.csc_matrix(a), sparse.lil_array(a)]:
        dense = given.toarray() if sparse.issparse(given) else a
        results = built.run(A=given, x=x)
        np.testing.assert_array_equal(results["y"], dense @ x)
        np.testing.assert_array_equal(results["B"].toarray(), dense.T)

    stored = sparse.csr_array(a)
    op = built.Program(A=stored)
    stored.indices[0] = 10**9
    np.testing.assert_array_equal(op.run(x=x)["y"], a @ x)
    with pytest.raises(ValueError, match="`A` has an index outside 0 to 3 along mode 1"):
        op.run(A=stored)
    with pytest.raises(ValueError, match="`A` has not been given"):
        op.run()
    stored = sparse.csr_array(a)
    stored.indptr[2] = 10**9
    with pytest.raises(ValueError, match="`A` has positions that fall"):
        op.run(A=stored)
    with pytest.raises(ValueError, match="`x` has the length 3 along mode 0, but must match the 4"):
        op.run(A=a, x=x[1:])
    with pytest.raises(TypeError, match="real numbers"):
        op.run(x=1j * x)
    with pytest.raises(TypeError, match="no input `y`"):
        op.run(y=x)


def test_masked_elements_are_refused(module):
    built = module(SPMV, A="csr")
    a, x = np.ma.masked_greater([[1.0, 2.0], [3.0, 1e20]], 9), np.ma.array([5.0, 7.0])
    for given in [{"A": a, "x": x}, {"A": list(a), "x": x}, {"A": a.data, "x": a[1]}]:
        with pytest.raises(ValueError, match=r"has masked elements.*\.filled\(0\)"):
            built.run(**given)
    np.testing.assert_array_equal(built.run(A=a.filled(0), x=x), [19, 15])


def test_a_repeated_index_on_the_left_writes_a_diagonal(module):
    formats = {"A": "csr", "S": "csr", "T": "coo"}
    program = "D(i,i) = b(i); S(i,i) = A(i,j) * b(j) - b(i); T(j,i,j) = A(i,j)\n"
    program += "L(i,i) = A(i,j); M(i,j) = L(i,j) - A(i,j)"
    op = module(program, **formats).Program()
    for _ in range(2):
        a, b = scattered(6, 6), scattered(6, density=0.8)
        found = op.run(A=a, b=b)
        np.testing.assert_array_equal(found["D"], np.diag(b))
        np.testing.assert_array_equal(found["S"].toarray(), np.diag(a @ b - b))
        np.testing.assert_array_equal(found["T"].toarray(), np.einsum("ij,jk->jik", a, np.eye(6)))
        np.testing.assert_array_equal(found["M"], np.diag(a.sum(1)) - a)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_programs_may_end_their_lines_in_any_way(tensor, tmp_path, end):
    text = "\ufeff# one\ns = 2 * // two\n  a\nt = (s\n  - 1.e-1)\nu = t\n"
    (tmp_path / "p.tensor").write_bytes(text.replace("\n", end).encode())
    tensor("p.tensor", "--input=a=4", "--output=u=u.npy")
    assert np.load(tmp_path / "u.npy") == 7.9


def test_outputs_are_checked_before_the_work_and_cost_no_file(tensor, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(3))
    (tmp_path / "program.py").write_text("mine = 1\n")
    copy = ["y(i) = x(i)", "--input=x=x.npy"]
    for arguments, said in [
        (["--output=y=./x.npy"], "it is one of the inputs"),
        (["--output=y=y.npy", "--output=y=./y.npy"], "it is one of the outputs"),
        (["--output=y=x.npy/y.npy", "--explore"], "cannot write `x.npy/y.npy`"),
        (["-o", "."], "foehn did not generate it"),
    ]:
        assert said in tensor(*copy, *arguments, status=1, CC="no-such-compiler").stderr
    assert sorted(it.name for it in tmp_path.iterdir()) == ["program.py", "x.npy"]
    assert (tmp_path / "program.py").read_text() == "mine = 1\n"
    tensor(*copy, "-o", ".", "--force")
    tensor("z(i) = 2 * x(i)", "-o", ".")
    assert "z(i) = 2.0 * x(i)" in (tmp_path / "program.py").read_text()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_run_is_a_good_guest_in_c(tensor, tmp_path, compiler):
    program = "y(i) = A(i,j) * x(j) / d(i); S(j,i) = A(i,j) * x(j)"
    tensor(program, "--format=A=csr", "--format=S=coo", "--name=op", "-o", ".")
    options = ["-O1", "-fopenmp", *STRICT, "-I.", HOSTS / "tensor_guest.c", "op.c", "-lm"]
    call(compiler, *options, "-o", "host", cwd=tmp_path)
    call("./host", cwd=tmp_path, OMP_NUM_THREADS="3", OMP_WAIT_POLICY="passive")


FORKING = """
import os, signal
import numpy as np
import program

def check():
    assert (program.run(A=np.ones((400, 400)), B=np.ones((400, 400))) == 400).all()

check()
if not os.fork():
    signal.alarm(60)
    check()
    os._exit(0)
assert os.wait()[1] == 0
check()
"""


@pytest.mark.parametrize("expansion", ["loops", "blas", "mkl"])
def test_a_forked_child_can_run_a_program(tensor, tmp_path, expansion):
    tensor("C(i,k) = A(i,j) * B(j,k)", "--expansion", expansion, "-o", ".")
    call(sys.executable, "-c", FORKING, cwd=tmp_path, OMP_NUM_THREADS="2", MKL_DYNAMIC="false")


def test_python_threads_may_share_a_program(module):
    built = module("B(i,k) = A(i,j) * A(j,k); y(i) = B(i,j) * x(j)", A="csr")
    a, vectors = scattered(150, 150), scattered(24, 150)
    shared = built.Program(A=a)
    with ThreadPoolExecutor(4) as pool:
        for run in [lambda x: shared.run(x=x), lambda x: built.run(A=a, x=x)]:
            np.testing.assert_array_equal(list(pool.map(run, vectors)), vectors @ (a @ a).T)


def test_a_singleton_level_holds_one_entry_for_each_row(module):
    built = module(SPMV, A="dense,singleton")
    np.testing.assert_array_equal(built.run(A=[[0, 2], [0, 0], [3, 0]], x=[5, 7]), [14, 0, 15])
    with pytest.raises(ValueError, match="`A` does not fit its format"):
        built.run(A=[[1, 2]], x=[5, 7])


@pytest.mark.parametrize(
    "name, text, said",
    [
        ("a.mtx", BANNER + "3 3 2\n1 1 1\n4 1 1\n", "a.mtx:4: `A` has the index 4, out of"),
        ("a.mtx", BANNER + "3 3 1\n0 1 1\n", "a.mtx:3: `A` has the index 0, out of"),
        ("a.mtx", BANNER + "3 3 2\n1 1 1\n", "a.mtx:3: `A` is truncated after 1 of the 2"),
        ("a.mtx", BANNER + "3 3 2\n1 1 1\n2 2", "a.mtx:4: `A` has 2 fields here"),
        ("a.mtx", BANNER + "3 3 0\n1 1 1\n", "a.mtx:3: `A` has more than the 0 entries"),
        ("a.mtx", BANNER + "3 3 1\n1 1 1,5\n", "a.mtx:3: `A` has `1,5` where a number"),
        ("a.mtx", BANNER + f"3 3 {10**15}\n", "a.mtx:2: `A` promises 1000000000000000 entries"),
        ("a.mtx", BANNER + f"{10**12} 3 0\n", "a.mtx:2: `A` is too large"),
        ("a.mtx", BANNER + "%\n3 4 0\n", "but must match the 4 of `A` in a.mtx:3"),
        ("a.mtx", BANNER.replace("real", "complex"), "a.mtx:1: `A` is `complex`"),
        ("a.mtx", "", "a.mtx:1: `A` must start with"),
        ("a.tns", "1 1 1\n1 1 1 1\n", "a.tns:2: `A` has 4 fields here, but needs 3"),
        ("a.tns", "1 1 1\n1 5 1\n", "`A` has the length 5 along mode 1 in a.tns:2"),
        ("a.tns", "# c\r1 1 1\r\n\r1 x 1\r", "a.tns:4: `A` has `x` where an index"),
        ("a.tns", "1 1 1e999\n", "a.tns:1: `A` has `1e999` where a number that fits"),
        ("a.tns", "#\0 \0c\0", "a.tns:1: `A` holds a zero byte"),
        (
            "a.mtx",
            SYMMETRIC + "3 3 4\n1 1 1\n2 1 5\n1 3 2\n1 2 5\n",
            "a.mtx:6: `A` should list one",
        ),
        ("a.npy.gz", "", "a.npy.gz: `A` is gzipped"),
        ("a.nc", "CDF", "a.nc: `A` cannot be read as NetCDF"),
        ("a.npz", "PK", "a.npz: `A` is not an .npz file"),
    ],
)
def test_bad_text_is_refused_by_name_and_line(tensor, tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    np.save(tmp_path / "x.npy", np.ones(3))
    done = tensor(SPMV, f"--input=A={name}", "--input=x=x.npy", "--output=y=y.npy", status=1)
    assert said in done.stderr and not (tmp_path / "y.npy").exists()


def test_an_empty_file_of_entries_draws_a_warning(tensor, tmp_path):
    (tmp_path / "a.tns").write_text("# nothing\n")
    assert "a.tns: `A` has no entries" in tensor("s = A(i)", "--input=A=a.tns", "--explain").stderr


def test_bad_arrays_are_refused(tensor, tmp_path):
    def refusal(name, *arguments):
        inputs = f"--input=A={name}", "--output=s=s.npy"
        return tensor("s = A(i,j)", *inputs, *arguments, status=1).stderr

    np.save(tmp_path / "a.npy", np.ones((9, 9)))
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-1])
    assert "a.npy: `A` is truncated" in refusal("a.npy")
    for length in [10**7, 2**40]:
        with open(tmp_path / "a.npy", "wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": (length, length)}
            np.lib.format.write_array_header_1_0(file, header)
        assert "more than memory holds" in refusal("a.npy")
    sound = {"format": "csr", "shape": [2, 2], "data": [1.0], "indices": [1], "indptr": [0, 1, 1]}
    for change, said in [
        ({"indices": [2]}, "has 2 at position 0 of `indices`, out of the range 0 to 1"),
        ({"indptr": [0, 1, 0]}, "needs an `indptr` of 3 positions"),
        ({"indptr": [0, 1, 2]}, "of `indptr`, out of the range"),
        ({"data": [1j]}, "not real numbers"),
    ]:
        np.savez(tmp_path / "a.npz", **sound | change)
        assert said in refusal("a.npz")
    (tmp_path / "a.mtx").write_text(f"{BANNER}{10**9} {10**9} 0\n")
    assert "a.mtx:2: `A` needs more memory" in refusal("a.mtx", "--format=A=dense")


@pytest.mark.parametrize(
    "arguments, status, said",
    [
        (["y(i) = A(i,j) *"], 1, "expected a tensor"),
        (["y(i) = " + "(" * 999], 1, "levels of nesting"),
        (["y(i,k) = x(i)"], 1, "`k` is not on the right side"),
        (["y(i) = x(i) + x(i,i)"], 1, "`x` has rank 2 here"),
        (["y(i) = y(i) + x(i)"], 1, "`y` is assigned after it has been read"),
        (["F(k,i) += H(k,i)"], 1, "`+=` would change `F`, but a tensor is assigned once"),
        (["s = x(i); s *= 2"], 1, "as in `s_new = s * (...)`"),
        (["y(i) = x(i + 1)"], 1, "an index is a plain name"),
        (["y(i) = A(i,0)"], 1, "an index is a plain name"),
        (["y(i) = sqrt(x(i))"], 1, "have no functions"),
        (["y(i) = x(i) ** 2"], 1, "write a power as a product"),
        (["y[i] = x[i]"], 1, "indices stand in round brackets"),
        (["y(i) = x(i)\n- z(i)"], 1, "put the operator at the end of the line before"),
        (["y(i) = 1e999 * x(i)"], 1, "expected a finite number"),
        (["D(i,i) = A(i,j) * x(j)", "--expansion=blas"], 1, "not a matrix product"),
        (["s = 1 / x(i)"], 1, "`i` is summed within a divisor"),
        (["y(i) = x(i) / d(i)", "--format=d=coo"], 1, "it is also a divisor"),
        ([SPMV, "--format=x=csr"], 1, "`x` cannot be stored as `csr`: it has rank 1"),
        ([SPMV, "--format=B=csr"], 1, "no tensor `B`"),
        ([SPMV, "--format=A=csr", "--expansion=blas"], 1, "an operand is sparse"),
        (["y(i) = a(i) * b(i)", "--expansion=mkl"], 1, "not a matrix product"),
        ([SPMV, "--output=y=y.npy"], 1, "`A` has no data"),
        ([SPMV, "--output=y=y.csv"], 2, "cannot tell what kind of file"),
        ([SPMV, "--format=A=csr", "--format=A=coo"], 2, "given twice"),
    ],
)
def test_bad_programs_and_options_are_refused(tensor, arguments, status, said):
    assert said in tensor(*arguments, "--explain", status=status).stderr


def test_plans_avoid_dense_work(tensor):
    def steps(program, **formats):
        said = tensor(program, "--explain", *flags("format", formats)).stdout
        return [line for line in said.splitlines() if " = " in line]

    product = "C(i,k) = A(i,j) * B(j,k)"
    assert steps(product, A="csr", B="csr", C="csr")[0].endswith("loops over i, j, k")
    assert steps(product, A="csc", B="csc", C="csc")[0].endswith("loops over k, j, i")
    assert steps(product, A="csr", B="csc", C="csr")[0].startswith("B_1(j, k) = B(j, k)")
    assert steps("y(i) = A(i,j) * B(j,k) * x(k)", A="csr", B="csr")[0].startswith("sum_1(j) = B")
    assert len(steps("C(i,j) = S(i,j) * U(i,k) * V(j,k)", S="csr", C="csr")) == 1


def test_explore_ranks_choices_that_can_be_given_back(tensor, tmp_path):
    a, x = scattered(9, 9), np.arange(9.0)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "x.npy", x)
    arguments = [SPMV, "--input=A=a.npy", "--input=x=x.npy", "--output=y=y.npy"]
    fixed = ["--format=x=dense", "--format=y=dense"]
    said = tensor(*arguments, *fixed, "--explore", BLAS_LIBS="-lno_such_library").stdout
    rows = re.findall(r"^ +\d+ +([\d.]+) +[\d.]+  (.*)$", said, re.MULTILINE)
    times = [float(time) for time, _ in rows]
    assert times == sorted(times) and "note: blas is not installed" in said
    assert {choice for _, choice in rows} == {
        f"--format A={stored} --format x=dense --format y=dense{library}"
        for stored in ["dense", "csr", "csc", "dcsr", "coo"]
        for library in ["", " --expansion y=mkl"]
    }
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), a @ x)
    tensor(*arguments, *rows[-1][1].split())


def test_the_manual(foehn, tmp_path):
    (tmp_path / "main.c").write_text(blocks("tensors.md", "c")[0])
    (tmp_path / "main.py").write_text(blocks("tensors.md", "python")[0])
    io.mmwrite(tmp_path / "a.mtx", sparse.eye_array(3, format="coo") * 2)
    np.save(tmp_path / "x.npy", np.arange(3.0))
    said = shell(foehn, "".join(blocks("tensors.md", "sh")), tmp_path, **QUICK)
    assert blocks("tensors.md", "text")[0] in said
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), [0, 2, 4])


@pytest.mark.parametrize(
    "attribute, x, body, said",
    [
        ('(x = "csf")', "&Field<f64>", "y(i) = x(i, j)", "it is also a field, which stencils use"),
        ('(z = "csr")', "&Array<f64>", "y(i) = x(i)", "there is no tensor `z`"),
        ("", "&Sparse<f64>", "y(i) = x(i) * z(i)", "`z` is neither a parameter nor"),
        ("", "&Array<f64>", "x(i) = y(i)", "`x` is assigned, but is not `&mut`"),
        ("", "&Array<f32>", "y(i) = x(i)", "`x` differs in type"),
        ("", "f64", "y(i) = x(i)", "`x` has a number of indices"),
        ("", "&Array<f64>", "y(i) = x(i + 1)", "expected a name"),
        ("", "&Array<f64>", "y(i) += x(i)", "a tensor is assigned once"),
    ],
)
def test_bad_tensor_functions_are_refused(foehn, tmp_path, attribute, x, body, said):
    function = f"#[tensor{attribute}] fn f(x: {x}, y: &mut Array<f64>) {{ {body}; }}"
    (tmp_path / "f.rs").write_text(f"stencil! {{\n{function}\n}}")
    stderr = foehn("check", "f.rs", cwd=tmp_path, status=1).stderr
    assert said in stderr and "f.rs:2:" in stderr
