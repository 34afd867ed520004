// Enough of CUDA to run a kernel on the host. The 32 lanes of a warp are coroutines, which meet at each shuffle.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <utility>

#define __global__
#define __device__

static struct { unsigned x; } threadIdx, blockIdx, blockDim;
static ucontext_t scheduler, lanes[32];
static char stacks[32][1 << 15];
static bool ended[32];
static unsigned long long offered[32], met[32];
static void (*kernel_call)();

// Hands a value to the other lanes, and comes back when all have done so.
template <class T> static void meet(T value) {
    int lane = threadIdx.x % 32;
    offered[lane] = 0;
    memcpy(&offered[lane], &value, sizeof value);
    swapcontext(&lanes[lane], &scheduler);
}
template <class T> static T from_lane(T own, int other) {
    meet(own);
    if (other >= 0 && other < 32) memcpy(&own, &met[other], sizeof own);
    return own;
}
template <class T> static T __shfl_down_sync(unsigned, T own, int by) { return from_lane(own, threadIdx.x % 32 + by); }
template <class T> static T __shfl_up_sync(unsigned, T own, int by) { return from_lane(own, int(threadIdx.x % 32) - by); }
static unsigned __ballot_sync(unsigned, bool vote) {
    meet(vote);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; lane++) votes |= unsigned(met[lane] != 0) << lane;
    return votes;
}
static bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote); }
template <class T> static void atomicAdd(T* place, T value) { *place += value; }
template <class T> static T atomicCAS(T* place, T expected, T wanted) {
    T found = *place;
    if (found == expected) *place = wanted;
    return found;
}
static float __int_as_float(int bits) { float x; memcpy(&x, &bits, 4); return x; }
static int __float_as_int(float x) { int bits; memcpy(&bits, &x, 4); return bits; }
static double __longlong_as_double(long long bits) { double x; memcpy(&x, &bits, 8); return x; }

static void lane_main() { kernel_call(); ended[threadIdx.x % 32] = true; }

// Warps run last to first, so that nothing can rely on their order. It gives 1 if the lanes of one went separate ways.
static int run_grid(int blocks, int threads, void (*call)()) {
    kernel_call = call, blockDim.x = threads;
    for (int warp = blocks * threads / 32 - 1; warp >= 0; warp--) {
        blockIdx.x = warp * 32 / threads;
        for (int lane = 0; lane < 32; lane++) {
            getcontext(&lanes[lane]);
            lanes[lane].uc_stack.ss_sp = stacks[lane], lanes[lane].uc_stack.ss_size = sizeof stacks[lane];
            lanes[lane].uc_link = &scheduler, ended[lane] = false;
            makecontext(&lanes[lane], lane_main, 0);
        }
        for (int done = 0; done < 32;) {
            done = 0;
            for (int lane = 31; lane >= 0; lane--) {
                threadIdx.x = warp * 32 % threads + lane;
                swapcontext(&scheduler, &lanes[lane]);
                done += ended[lane];
            }
            if (done % 32) return 1;
            memcpy(met, offered, sizeof met);
        }
    }
    return 0;
}

static void** arguments;
template <class... Types, size_t... k> static void unpack(void (*kernel)(Types...), std::index_sequence<k...>) {
    kernel(*(Types*)arguments[k]...);
}
template <class... Types> static void call_with_arguments(void (*kernel)(Types...)) {
    unpack(kernel, std::index_sequence_for<Types...>());
}
template <class... Types> static bool sizes_match(void (*)(Types...), int count, int* sizes) {
    int k = 0;
    return count == sizeof...(Types) && ((sizeof(Types) == sizes[k++]) && ...);
}
#define LAUNCHER(name) \
    extern "C" int launch_##name(int blocks, int threads, void** given, int count, int* sizes) { \
        arguments = given; \
        return sizes_match(name, count, sizes) ? run_grid(blocks, threads, [] { call_with_arguments(name); }) : 2; \
    }
