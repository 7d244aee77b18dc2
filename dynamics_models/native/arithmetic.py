"""The few scalar functions that generated code takes from here and not from libm, whose calls stop vectorisation."""

_TEMPLATE = """
/* As fmax and fmin: NaN gives way to a number. */
#if defined(__ARM_FEATURE_NUMERIC_MAXMIN) || (defined(__ARM_FP) && (__ARM_FP & 8) && __ARM_ARCH_PROFILE == 'M')
static inline REAL higherSUFFIX(REAL a, REAL b) { return fmaxSUFFIX(a, b); } /* one instruction there */
static inline REAL lowerSUFFIX(REAL a, REAL b) { return fminSUFFIX(a, b); }
#else
static inline REAL higherSUFFIX(REAL a, REAL b) { const REAL m = a > b ? a : b; return b == b ? m : a; }
static inline REAL lowerSUFFIX(REAL a, REAL b) { const REAL m = a < b ? a : b; return b == b ? m : a; }
#endif
/* As NumPy's: NaN wins. */
static inline REAL maximumSUFFIX(REAL a, REAL b) { const REAL m = a > b ? a : b; return a == a ? m : a; }
static inline REAL minimumSUFFIX(REAL a, REAL b) { const REAL m = a < b ? a : b; return a == a ? m : a; }
static inline REAL signumSUFFIX(REAL a) { return a > 0 ? 1 : a < 0 ? -1 : a; }
static inline REAL chosenSUFFIX(REAL whether, REAL a) { return whether != 0 ? a : 0; }
static inline REAL squareSUFFIX(REAL a) { return a * a; }
/* Lambert's continued fraction p / q at a share of the argument, which is then doubled back. */
static inline __attribute__((always_inline)) REAL hyperbolicSUFFIX(REAL a) {
  const REAL capped = a > 19 ? 19 : a, x = (capped < -19 ? -19 : capped) / SHARE, s = x * x;
  const REAL p0 = x * (135135 + s * (17325 + s * (378 + s))) * (1 / (REAL)131072);
  const REAL q0 = (135135 + s * (62370 + s * (3150 + s * 28))) * (1 / (REAL)131072);
DOUBLINGS
}
"""


def _for(real: str, suffix: str, doublings: int) -> str:
    lines = [
        f"  const REAL p{n + 1} = 2 * p{n} * q{n}, q{n + 1} = p{n} * p{n} + q{n} * q{n};" for n in range(doublings)
    ]
    text = _TEMPLATE.replace("DOUBLINGS", "\n".join([*lines, f"  return p{doublings} / q{doublings};"]))
    return text.replace("SHARE", str(2**doublings)).replace("REAL", real).replace("SUFFIX", suffix)


ARITHMETIC = (
    """#include <float.h>
#include <math.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST)
#error "the guards rely on NaN: compile without fast or finite-only math"
#endif
#if DBL_MANT_DIG < 53
#error "the estimator needs 64-bit doubles"
#endif

#ifndef __GNUC__
#define __attribute__(ignored)
#endif

/* A number as an index from 0 to `last`. NaN gives 0. */
static inline int bounded(double place, int last) { return place > 0 ? place < last ? (int)place : last : 0; }
"""
    + _for("double", "", 4)
    + _for("float", "f", 2)
).replace("static inline", "static inline __attribute__((unused))")
