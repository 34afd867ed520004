"""The CUDA C++ that every kernel may use. It includes no header, so NVRTC needs nothing but this text."""

COMMON = """\
typedef long long Int;

template <class T> __device__ T larger(T a, T b) { return a > b || a != a ? a : b; }
template <class T> __device__ T smaller(T a, T b) { return a < b || a != a ? a : b; }
template <class T> __device__ T sign(T a) { return a > T(0) ? T(1) : a < T(0) ? T(-1) : a; }
template <class T> __device__ T chain(T a, T b) { return a == T(0) || b == T(0) ? T(0) : a * b; }
template <class T> __device__ T log_ratio(T a, T b) { return a == b ? T(0) : a - b; }
template <class T> __device__ T logaddexp(T a, T b) { return larger(a, b) + log1p(exp(-fabs(log_ratio(a, b)))); }
template <class T> __device__ T share_of_odds(T a) { return T(1) / (T(1) + exp(-a)); }
template <class T> __device__ T whole_power(T a, int n) {
    T power = a;
    for (int k = 1; k < (n < 0 ? -n : n); k++) power = power * a;
    return n < 0 ? T(1) / power : power;
}
"""

DIVISION = """\
__device__ inline Int modulo(Int a, Int b) {
    Int rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
__device__ inline Int floor_divide(Int a, Int b) {
    return b == 0 ? 0 : b == -1 ? -a : a / b - (a % b != 0 && (a < 0) != (b < 0));
}
template <class T> __device__ T modulo(T a, T b) {
    T rest = fmod(a, b);
    return rest == 0 ? copysign(T(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
}
template <class T> __device__ T floor_divide(T a, T b) {
    T rest = fmod(a, b);
    return b == 0 ? a / b : rint((a - rest) / b) - T(rest != 0 && (rest < 0) != (b < 0));
}
"""

SINES = """\
// CUDA's own sinf, cosf and tanf reduce a huge argument in double precision. These use only floats and integers.
__device__ const unsigned BITS_OF_TWO_OVER_PI[] = {
    0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};

// Gives x minus a whole number of quarter turns, and the last bits of that number.
__device__ inline float reduced_angle(float x, int& quarters) {
    if (!(fabsf(x) > 1e5f)) {
        float count = rintf(x * 0.636619772f);
        quarters = count == count ? int(count) : 0;
        float rest = fmaf(count, -7.54978942e-8f, fmaf(count, -1.57079625f, x));
        return count == 0 ? x : fmaf(count, -5.39030253e-15f, rest);
    }
    typedef unsigned long long Word;
    unsigned bits = __float_as_int(x), first = (bits >> 23 & 255) - 120;
    const unsigned* table = BITS_OF_TWO_OVER_PI + first / 32;
    Word mantissa = (bits & 0x7fffff) | 0x800000, part[3];
    for (int k = 0; k < 3; k++)
        part[k] = mantissa * unsigned((Word(table[k]) << 32 | table[k + 1]) >> (32 - first % 32));
    Word turns = (part[0] << 32) + part[1] + (part[2] >> 32);
    turns = x < 0 ? 0 - turns : turns;
    quarters = int((turns + (1ull << 61)) >> 62);
    return float(Int(turns << 2)) * 8.51530395e-20f + (x - x);
}
__device__ inline float sine_after(float angle, int quarters) {
    float square = angle * angle, value;
    if (quarters & 1) {
        value = fmaf(fmaf(-2.75573192e-7f, square, 2.48015873e-5f), square, -1.38888889e-3f);
        value = fmaf(fmaf(fmaf(value, square, 4.16666667e-2f), square, -0.5f), square, 1.0f);
    } else {
        value = fmaf(fmaf(2.75573192e-6f, square, -1.98412698e-4f), square, 8.33333333e-3f);
        value = square == 0 ? angle : fmaf(fmaf(value, square, -0.166666667f) * square, angle, angle);
    }
    return quarters & 2 ? -value : value;
}
__device__ inline float sine(float x, int shift = 0) {
    int quarters;
    float angle = reduced_angle(x, quarters);
    return sine_after(angle, quarters + shift);
}
__device__ inline float cosine(float x) { return sine(x, 1); }
__device__ inline float tangent(float x) { return sine(x) / cosine(x); }
__device__ inline double sine(double x) { return sin(x); }
__device__ inline double cosine(double x) { return cos(x); }
__device__ inline double tangent(double x) { return tan(x); }
"""

COMPLEX = """\
template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;
    __device__ Complex(T re = 0, T im = 0) : re(re), im(im) {}
    template <class U> __device__ explicit Complex(Complex<U> z) : re(z.re), im(z.im) {}
    __device__ Complex operator-() const { return Complex(-re, -im); }
    __device__ Complex operator+(Complex b) const { return Complex(re + b.re, im + b.im); }
    __device__ Complex operator-(Complex b) const { return Complex(re - b.re, im - b.im); }
    __device__ Complex operator*(Complex b) const { return Complex(re * b.re - im * b.im, re * b.im + im * b.re); }
    __device__ Complex operator/(Complex b) const {
        if (b.re == 0 && b.im == 0) return Complex(re / fabs(b.re), im / fabs(b.re));
        bool flat = fabs(b.re) >= fabs(b.im);
        T ratio = flat ? b.im / b.re : b.re / b.im, scale = flat ? b.re + b.im * ratio : b.im + b.re * ratio;
        return flat ? Complex((re + im * ratio) / scale, (im - re * ratio) / scale)
                    : Complex((re * ratio + im) / scale, (im * ratio - re) / scale);
    }
    __device__ bool operator==(Complex b) const { return re == b.re && im == b.im; }
    __device__ bool operator!=(Complex b) const { return !(*this == b); }
};
template <class T> __device__ Complex<T> conjugate(Complex<T> z) { return Complex<T>(z.re, -z.im); }
template <class T> __device__ T modulus(Complex<T> z) { return hypot(z.re, z.im); }
template <class T> __device__ T abs2(Complex<T> z) { return z.re * z.re + z.im * z.im; }
template <class T> __device__ T angle(Complex<T> z) { return atan2(z.im, z.re); }
template <class T> __device__ Complex<T> complex_sign(Complex<T> z) {
    T size = modulus(z);
    return size == 0 ? z : Complex<T>(z.re / size, z.im / size);
}
template <class T> __device__ Complex<T> complex_exp(Complex<T> z) {
    T size = exp(z.re);
    return Complex<T>(size * cosine(z.im), chain(size, sine(z.im)));
}
template <class T> __device__ Complex<T> complex_log(Complex<T> z) { return Complex<T>(log(modulus(z)), angle(z)); }
template <class T> __device__ Complex<T> complex_sqrt(Complex<T> z) {
    T large = sqrt(modulus(z) / 2 + fabs(z.re) / 2), small = large == 0 ? large : fabs(z.im) / (2 * large);
    return z.re >= 0 ? Complex<T>(large, copysign(small, z.im)) : Complex<T>(small, copysign(large, z.im));
}
template <class T> __device__ Complex<T> complex_sin(Complex<T> z) {
    return Complex<T>(chain(sine(z.re), cosh(z.im)), cosine(z.re) * sinh(z.im));
}
template <class T> __device__ Complex<T> complex_cos(Complex<T> z) {
    return Complex<T>(cosine(z.re) * cosh(z.im), -chain(sine(z.re), sinh(z.im)));
}
template <class T> __device__ Complex<T> complex_tanh(Complex<T> z) {
    T rise = tanh(z.re), turn = tangent(z.im);
    return Complex<T>(rise, turn) / Complex<T>(1, rise * turn);
}
template <class T> __device__ Complex<T> from_higher_lane(Complex<T> z, int by) {
    return Complex<T>(__shfl_down_sync(~0u, z.re, by), __shfl_down_sync(~0u, z.im, by));
}
template <class T> __device__ void add_atomically(Complex<T>* place, Complex<T> z) {
    atomicAdd(&place->re, z.re);
    atomicAdd(&place->im, z.im);
}
"""

REDUCTIONS = """\
template <class T> __device__ T from_higher_lane(T a, int by) { return __shfl_down_sync(~0u, a, by); }
template <class T> __device__ void add_atomically(T* place, T a) { atomicAdd(place, a); }
__device__ inline void add_atomically(Int* place, Int a) {
    atomicAdd((unsigned long long*)place, (unsigned long long)a);
}

struct Sum {
    template <class T> static __device__ T of(T a, T b) { return a + b; }
    template <class T> static __device__ void into(T* place, T a) { add_atomically(place, a); }
};
template <int size> struct Bits { typedef unsigned long long Type; };
template <> struct Bits<4> { typedef unsigned Type; };
template <bool greatest> struct Extreme {
    template <class T> static __device__ T of(T a, T b) { return greatest ? larger(a, b) : smaller(a, b); }
    template <class T> static __device__ void into(T* place, T a) {
        typedef typename Bits<sizeof(T)>::Type Word;
        union { T number; Word word; } seen, wanted;
        seen.word = *(volatile Word*)place;
        while (wanted.number = of(a, seen.number), wanted.word != seen.word) {
            Word found = atomicCAS((Word*)place, seen.word, wanted.word);
            if (found == seen.word) break;
            seen.word = found;
        }
    }
};

// A thread's part of a reduction. It stays in a register for as long as it belongs to one element of the result.
// All lanes of a warp call these together, and one with nothing to add gives the place -1.
template <class T, class Combine> struct Running {
    T* result;
    T value;
    Int place;
    __device__ Running(T* result) : result(result), value(0), place(-1) {}
    __device__ void add(Int next, T term) {
        if (__any_sync(~0u, next >= 0 && place >= 0 && next != place)) finish();
        if (next >= 0) value = place < 0 ? term : Combine::of(value, term), place = next;
    }
    // Neighbouring lanes with one place are combined, and the first of them writes.
    __device__ void finish() {
        int lane = threadIdx.x % 32;
        bool first = __shfl_up_sync(~0u, place, 1) != place || lane == 0;
        unsigned later_firsts = __ballot_sync(~0u, first) >> lane >> 1;
        for (int by = 1; by < 32; by *= 2) {
            T other = from_higher_lane(value, by);
            if (lane + by < 32 && !(later_firsts & ((1u << by) - 1))) value = Combine::of(value, other);
        }
        if (first && place >= 0) Combine::into(result + place, value);
        place = -1;
    }
};
"""


def prelude_for(kernels: str) -> str:
    parts = {
        DIVISION: ("modulo(", "floor_divide("),
        SINES: ("sine(", "tangent(", "Complex<"),
        COMPLEX: ("Complex<",),
        REDUCTIONS: ("Running<",),
    }
    return "\n".join([COMMON, *(text for text, uses in parts.items() if any(use in kernels for use in uses))])
