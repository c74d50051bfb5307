"""The arithmetic that every method shares."""

import numpy as np

from nbstream.jit import Array, inline, summing

_GRID = 1.5 * 2**12
_MANTISSA_BITS = np.uint64(52)
_ONE, _ROOT_OF_HALF, _TWO_TO_THE_52 = np.array([1, 0.5**0.5, 2**52]).view(np.uint64)
_EXPONENT_BIAS = 1023
_LOG_2 = np.log(2)


@summing
def row_total(counts: Array, row: int | np.uint32, classes: int) -> float:
    total = 0.0
    for c in range(classes):
        total += counts[np.uint32(row), c]
    return total


@inline
def on_grid(x: float) -> float:
    """Round to a multiple of 2^-40. Such numbers add up exactly, so the order of fields changes no bit."""
    return (x + _GRID) - _GRID


@inline
def logarithm(x: float) -> float:
    """log x to within 1e-12, for x that is positive and not tiny. Unlike a library call, a loop of these is vectorised.

    With x = m·2^e and m near 1, it is e·log 2 + 2·artanh s, where s = (m − 1) / (m + 1).
    """
    bits = np.float64(x).view(np.uint64)
    biased = (bits + (_ONE - _ROOT_OF_HALF)) >> _MANTISSA_BITS
    m = np.uint64(bits - (biased << _MANTISSA_BITS) + _ONE).view(np.float64)
    e = np.uint64(biased | _TWO_TO_THE_52).view(np.float64) - (2.0**52 + _EXPONENT_BIAS)
    s = (m - 1) / (m + 1)
    s2 = s * s
    s4 = s2 * s2
    series = 2 + s2 * (2 / 3) + s4 * (2 / 5 + s2 * (2 / 7)) + s4 * s4 * (2 / 9 + s2 * (2 / 11) + s4 * (2 / 13))
    return float(e * _LOG_2 + s * series)


@inline
def softmax(scores: Array, classes: int) -> None:
    best, total = -np.inf, 0.0
    for c in range(classes):
        best = max(best, scores[c])
    for c in range(classes):
        scores[c] = 1.0 if scores[c] == best else np.exp(scores[c] - best)
        total += scores[c]
    for c in range(classes):
        scores[c] /= total
