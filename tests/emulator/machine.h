// What translated PTX runs on. A thread is a function that returns at each barrier, and is called again to go on.
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef signed char s8; typedef short s16; typedef int s32; typedef long long s64;
typedef __int128 s128; typedef unsigned __int128 u128;
typedef _Float16 f16; typedef float f32; typedef double f64;
typedef union { u64 u64; u32 u32; u16 u16; u8 u8; s64 s64; s32 s32; s16 s16; s8 s8; f64 f64; f32 f32; f16 f16; } Register;
void *malloc(unsigned long), *memset(void*, int, unsigned long), free(void*);
int fesetround(int);

enum State { READY, AT_WARP, AT_BLOCK, DONE };
enum Fault { NONE, MISALIGNED, DEADLOCK, TRAP };
typedef struct { enum State state; void* next; u32 tid[3], lane, mask, offered, met[32], carry; } Thread;

static u32 ntid[3], nctaid[3], ctaid[3];
static _Alignas(256) u8 shared[1 << 16];
static enum Fault fault;

#define WAIT(why, label) { self->state = why; self->next = &&label; return; label:; }
#define FAIL(why) { fault = why; self->state = DONE; return; }

static void* aligned(u64 address, u64 size) { if (address % size) fault = MISALIGNED; return (void*)address; }
static f32 flushed(f32 x) { return __builtin_fabsf(x) < __FLT_MIN__ ? x * 0 : x; }
static long double clamped(long double x, long double low, long double high) { return x != x ? 0 : x < low ? low : x > high ? high : x; }
static u64 low_bits(u32 count) { return count > 63 ? ~0ull : (1ull << count) - 1; }
static u64 reversed(u64 x, int bits) { u64 y = 0; while (bits--) y = y << 1 | (x & 1), x >>= 1; return y; }

static u32 permuted(u64 bytes, u32 choices) {
    u32 result = 0;
    for (int k = 0; k < 4; k++, choices >>= 4) {
        u8 byte = bytes >> 8 * (choices & 7);
        result |= (u32)(choices & 8 ? -(byte >> 7) & 255 : byte) << 8 * k;
    }
    return result;
}

static u32 votes(Thread* self) {
    u32 result = 0;
    for (int lane = 0; lane < 32; lane++) result |= (u32)(self->met[lane] != 0) << lane;
    return result & self->mask;
}

// A lane goes on when all the living lanes of its mask wait with that mask.
static int release_warp(Thread* lanes, int count) {
    u32 released = 0;
    for (int lane = 0; lane < count; lane++) {
        Thread* self = lanes + lane;
        int complete = self->state == AT_WARP;
        for (int k = 0; complete && k < 32; k++) {
            int counts = k < count && self->mask >> k & 1 && lanes[k].state != DONE;
            complete = !counts || (lanes[k].state == AT_WARP && lanes[k].mask == self->mask);
            self->met[k] = counts ? lanes[k].offered : 0;
        }
        released |= (u32)complete << lane;
    }
    for (int lane = 0; lane < count; lane++) if (released >> lane & 1) lanes[lane].state = READY;
    return released != 0;
}

static int release(Thread* threads, int count) {
    int released = 0, waiting = 0;
    for (int first = 0; first < count; first += 32) released |= release_warp(threads + first, count - first < 32 ? count - first : 32);
    if (released) return 1;
    for (int k = 0; k < count; k++) {
        if (threads[k].state == AT_WARP) fault = DEADLOCK;
        if (threads[k].state == AT_BLOCK) threads[k].state = READY, waiting++;
    }
    return waiting;
}

// Blocks and threads run last to first, so that nothing can rely on their order.
static int run_grid(void (*kernel)(Thread*, u8*, void**), u64 frame_size, u32* sizes, void** arguments) {
    for (int k = 0; k < 3; k++) nctaid[k] = sizes[k], ntid[k] = sizes[3 + k];
    u32 count = ntid[0] * ntid[1] * ntid[2];
    Thread* threads = malloc(count * sizeof(Thread));
    u8* frames = malloc(count * frame_size);
    fault = NONE;
    for (s64 block = (s64)nctaid[0] * nctaid[1] * nctaid[2] - 1; block >= 0 && !fault; block--) {
        ctaid[0] = block % nctaid[0], ctaid[1] = block / nctaid[0] % nctaid[1], ctaid[2] = block / nctaid[0] / nctaid[1];
        memset(shared, 255, sizeof shared);
        for (u32 k = 0; k < count; k++) threads[k] = (Thread){READY, 0, {k % ntid[0], k / ntid[0] % ntid[1], k / ntid[0] / ntid[1]}, k % 32};
        do {
            for (int k = count - 1; k >= 0; k--) if (threads[k].state == READY) kernel(threads + k, frames + k * frame_size, arguments);
        } while (release(threads, count) && !fault);
    }
    free(threads), free(frames);
    return fault;
}
