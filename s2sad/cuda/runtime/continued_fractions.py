"""The continued fractions of the incomplete gamma and beta functions, with a thread for each element's loop."""

import functools
from typing import Any

import cupy
import numpy

from s2sad.cuda.runtime.launching import BLOCK

FRACTION_SOURCE = """
struct Stepped { double real, imag; };  // The imaginary part is so small that its square is lost.
__device__ Stepped operator+(Stepped a, Stepped b) { return {a.real + b.real, a.imag + b.imag}; }
__device__ Stepped operator*(double a, Stepped b) { return {a * b.real, a * b.imag}; }
__device__ Stepped operator*(Stepped a, Stepped b) { return {a.real * b.real, a.real * b.imag + a.imag * b.real}; }
__device__ Stepped inverse(Stepped a) { return {1 / a.real, -a.imag / a.real / a.real}; }

extern "C" __global__ void fraction(long long count, double rise, const Stepped* given, double* slopes, bool* failed) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    Stepped first = given[i], upper = first, lower = {0, 0}, terms[8];
    for (int k = 0; k < 8; k++) terms[k] = given[(k + 1) * count + i];
    double slope = first.imag / first.real;
    bool settled = false;
    for (int n = 1; n < 100000 && !settled; n++) {
        const Stepped* term = terms + n % 2 * 4;
        Stepped numerator = (term[0] + n / 2 * term[1]) * (term[2] + n / 2 * term[3]);
        Stepped denominator = first + Stepped{n * rise, 0};
        upper = denominator + numerator * inverse(upper), lower = inverse(denominator + numerator * lower);
        Stepped factor = upper * lower;
        slope += factor.imag / factor.real;
        settled = n % 2 == 0 && !(fabs(factor.imag) > 1e-15 * fabs(slope)) && !(fabs(factor.real - 1) > 1e-14);
    }
    slopes[i] = 1e30 * slope, failed[i] = !settled;
}
"""


@functools.cache
def _fraction_kernel() -> Any:
    return cupy.RawKernel(FRACTION_SOURCE, "fraction")


def log_slope_of_fraction(first: Any, rise: int, even: Any, odd: Any) -> tuple[Any, Any]:
    """Takes the place of the templates' helper, which asks after each step whether all have settled."""
    given = cupy.empty((9, *first.shape), complex)
    for k, each in enumerate((first, *even, *odd)):
        given[k] = each
    slopes, failed = cupy.empty(first.shape), cupy.empty(first.shape, bool)
    if first.size:
        arguments = numpy.int64(first.size), numpy.float64(rise), given, slopes, failed
        _fraction_kernel()((-(-first.size // BLOCK),), (BLOCK,), arguments)
    return slopes, failed.any()
