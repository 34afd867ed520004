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
    return Complex<T>(size * cos(z.im), chain(size, sin(z.im)));
}
template <class T> __device__ Complex<T> complex_log(Complex<T> z) { return Complex<T>(log(modulus(z)), angle(z)); }
template <class T> __device__ Complex<T> complex_sqrt(Complex<T> z) {
    T large = sqrt(modulus(z) / 2 + fabs(z.re) / 2), small = large == 0 ? large : fabs(z.im) / (2 * large);
    return z.re >= 0 ? Complex<T>(large, copysign(small, z.im)) : Complex<T>(small, copysign(large, z.im));
}
template <class T> __device__ Complex<T> complex_sin(Complex<T> z) {
    return Complex<T>(chain(sin(z.re), cosh(z.im)), cos(z.re) * sinh(z.im));
}
template <class T> __device__ Complex<T> complex_cos(Complex<T> z) {
    return Complex<T>(cos(z.re) * cosh(z.im), -chain(sin(z.re), sinh(z.im)));
}
template <class T> __device__ Complex<T> complex_tanh(Complex<T> z) {
    T rise = tanh(z.re), turn = tan(z.im);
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
    return "\n".join([COMMON, *[COMPLEX] * ("Complex<" in kernels), *[REDUCTIONS] * ("Running<" in kernels)])
