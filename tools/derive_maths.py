"""Derives the numbers in foehn's maths functions, and prints them as Rust.

python tools/derive_maths.py > middle/src/maths/coefficients.rs
"""

from collections.abc import Callable
from dataclasses import dataclass

from mpmath import atanh, cbrt, cos, erf, erfc, exp, fdot, log, mp, mpf, nint, pi, sin, sqrt, tanh

mp.prec = 400

Curve = Callable[[mpf], mpf]


@dataclass
class Fit:
    """A polynomial p that makes `weight * (p - target)` small between `low` and `high`."""

    name: str
    meaning: str
    target: Curve
    weight: Curve  # turns the polynomial's error into that of the function's result
    low: mpf
    high: mpf
    terms: tuple[int, int]  # for f64 and for f32
    pairs: int = 0  # how many leading coefficients get a second word in f64

    def samples(self, count: int) -> list[tuple[mpf, mpf, mpf]]:
        """At Chebyshev's nodes, where least squares come close to the least maximum."""
        middle, radius = (self.low + self.high) / 2, (self.high - self.low) / 2
        nodes = [middle + radius * cos(pi * (n + 0.5) / count) for n in range(count)]
        return [(x, self.target(x), self.weight(x)) for x in nodes]

    def solve(self, terms: int, pairs: int) -> list[mpf]:
        """Rounds from the constant term up, so that each term makes up for those before it."""
        samples = self.samples(4 * terms)
        columns = [[w * x**n for x, _, w in samples] for n in range(terms)]
        goal = [w * y for _, y, w in samples]
        rows = [[fdot(row, column) for column in [*columns, goal]] for row in columns]
        for pivot in reversed(range(terms)):
            for row in range(pivot):
                factor = rows[row][pivot] / rows[pivot][pivot]
                rows[row] = [a - factor * b for a, b in zip(rows[row], rows[pivot])]
        found: list[mpf] = []
        for n, equation in enumerate(rows):
            exact = (equation[-1] - fdot(equation[:n], found)) / equation[n]
            found.append(sum(map(mpf, words(exact)[: 2 if n < pairs else 1])))
        return found

    def error(self, coefficients: list[mpf]) -> str:
        errors = (w * (mp.polyval(coefficients[::-1], x) - y) for x, y, w in self.samples(100))
        return f"2^{float(log(max(map(abs, errors)), 2)):.1f}"

    def rust(self) -> str:
        double, single = self.solve(self.terms[0], self.pairs), self.solve(self.terms[1], 0)
        errors = f"{self.error(double)} in f64"
        errors += f" and {self.error(single)} in f32" if single else ""
        return (
            f"/// {self.meaning}\n/// It adds a relative error of {errors}.\n"
            f"pub const {self.name}: Polynomial = Polynomial {{\n"
            f"    double: &{array([float(it) for it in double], 4)},\n"
            f"    second_words: &{array([words(it)[1] for it in double[: self.pairs]], 4)},\n"
            f"    single: &{array([float(it) for it in single], 4)},\n}};\n"
        )


def words(value: mpf) -> list[float]:
    return [float(value), float(value - float(value))]


def pieces(value: mpf, *places: int) -> list[float]:
    """Parts that end at these binary places, so that small multiples are exact, and the rest."""
    found = []
    for place in places:
        found.append(float(nint(value * 2**place) / 2**place))
        value -= found[-1]
    return [*found, float(value)]


def array(values: list[float], indent: int, per_line: int = 3) -> str:
    texts = [repr(it).replace("e-0", "e-") for it in values]
    if len(texts) <= per_line:
        return f"[{', '.join(texts)}]"
    lines = [", ".join(texts[at : at + per_line]) for at in range(0, len(texts), per_line)]
    return "[\n" + "".join(f"{' ' * indent}    {line},\n" for line in lines) + " " * indent + "]"


def constant(name: str, meaning: str, values: list[float], per_line: int = 3) -> str:
    text = array(values, 0, per_line)
    return f"/// {meaning}\npub const {name}: [f64; {len(values)}] = {text};\n"


def digits_of_two_over_pi() -> list[float]:
    with mp.workprec(24 * 64):
        return [float(int(2 / pi * mpf(2) ** (24 * n)) % 2**24) for n in range(-3, 61)]


def of_square(curve: Curve) -> Curve:
    return lambda z: curve(sqrt(z))


def complement(v: mpf) -> tuple[mpf, mpf]:
    """erfc(x) and the factor that is left of it, where 3 / (x + 3) is v + 1/2."""
    t = v + 0.5
    x = 3 / t - 3
    return erfc(x), erfc(x) * exp(x * x) / t


def fits() -> list[Fit]:
    # Each range has a margin, since an argument is reduced by a rounded quotient.
    r, s, angle, zero = mpf("0.347"), mpf("0.1716"), mpf("0.7855"), mpf(0)
    return [
        Fit(
            "EXP",
            "exp(r) = 1 + r + r^2 p(r)",
            lambda r: (exp(r) - 1 - r) / r**2,
            lambda r: r**2 / exp(r),
            *(-r, r, (10, 5)),
        ),
        Fit(
            "EXPM1",
            "exp(r) - 1 = r + r^2 / 2 + r^3 p(r)",
            lambda r: (exp(r) - 1 - r - r**2 / 2) / r**3,
            lambda r: r**3 / (exp(r) - 1),
            *(-r, r, (10, 5)),
        ),
        Fit(
            "TANH",
            "tanh(h) = h + h^3 p(h^2)",
            of_square(lambda h: (tanh(h) - h) / h**3),
            of_square(lambda h: h**3 / tanh(h)),
            *(zero, (r / 2) ** 2, (6, 3)),
        ),
        Fit(
            "LOG",
            "2 atanh(s) = 2 s + s^3 p(s^2)",
            of_square(lambda s: 2 * (atanh(s) - s) / s**3),
            of_square(lambda s: s**3 / (2 * atanh(s))),
            *(zero, s**2, (7, 4)),
        ),
        Fit(
            "PRECISE_LOG",
            "2 atanh(u / 2) = u + u / 12 (u^2 + u^4 p(u^2))",
            of_square(lambda u: ((2 * atanh(u / 2) - u) * 12 / u - u**2) / u**4),
            of_square(lambda u: u**5 / (24 * atanh(u / 2))),
            *(zero, (2 * s) ** 2, (8, 0)),
        ),
        Fit(
            "CBRT",
            "cbrt(m) = p(m), as a first guess",
            cbrt,
            lambda m: 1 / cbrt(m),
            *(sqrt(0.5), sqrt(2), (5, 3)),
        ),
        Fit(
            "SIN",
            "sin(r) = r - r^3 / 6 + r^5 p(r^2)",
            of_square(lambda r: (sin(r) - r + r**3 / 6) / r**5),
            of_square(lambda r: r**5 / sin(r)),
            *(zero, angle**2, (6, 3)),
        ),
        Fit(
            "COS",
            "cos(r) = 1 - r^2 / 2 + r^4 p(r^2)",
            of_square(lambda r: (cos(r) - 1 + r**2 / 2) / r**4),
            of_square(lambda r: r**4 / cos(r)),
            *(zero, angle**2, (6, 3)),
        ),
        Fit(
            "ERF",
            "erf(x) = x p(x^2), up to 1",
            of_square(lambda x: erf(x) / x),
            of_square(lambda x: x / erf(x)),
            *(zero, mpf(1), (13, 7), 2),
        ),
        Fit(
            "ERF_TAIL",
            "erf(x) = 1 - exp(-x^2) t p(t - 1/2) with t = 3 / (x + 3), from 1 to 6",
            lambda v: complement(v)[1],
            lambda v: complement(v)[0] / complement(v)[1],
            *(mpf(-1) / 6, mpf(1) / 4, (13, 5), 1),
        ),
        Fit(
            "ERFC",
            "erfc(x) = exp(-x^2) t p(t - 1/2) with t = 3 / (x + 3), from 0 to 28",
            lambda v: complement(v)[1],
            lambda v: 1 / complement(v)[1],
            *(mpf(3) / 31 - 0.5, mpf(1) / 2, (24, 12), 5),
        ),
    ]


def main() -> None:
    parts = [
        "//! Generated by `tools/derive_maths.py`.\n",
        "#![allow(clippy::approx_constant, clippy::excessive_precision)]\n",
        "use super::polynomial::Polynomial;\n",
        constant("LN_2", "Its first part has 40 bits.", pieces(log(2), 40)),
        constant("LOG2_E", "In two words.", words(1 / log(2))),
        constant("LOG10_E", "In two words.", words(1 / log(10))),
        constant("HALF_PI", "All parts but the last have 33 bits.", pieces(pi / 2, 32, 65, 98)),
        constant(
            "TWO_OVER_PI",
            "Its digits in base 2^24. The point follows the first four.",
            digits_of_two_over_pi(),
            per_line=8,
        ),
        *(fit.rust() for fit in fits()),
    ]
    print("\n".join(parts), end="")


if __name__ == "__main__":
    main()
