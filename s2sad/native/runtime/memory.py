"""Making arrays. Inside a loop they come from pools, so that a step allocates nothing.

Each place in a loop that makes an array has a pool of two blocks. A block is used again once Numba's count of
references shows that no array points into it, so a pool needs to know nothing of how long its arrays live.
"""

from __future__ import annotations

import mmap
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from s2sad.native.runtime.lowering import integer, lowered, primitive
from s2sad.native.runtime.machine import array_at, call_c, fetch_add, offer_c_function, quotient, size_of
from s2sad.native.runtime.threads import as_c_function
from s2sad.native.runtime.values import WORD, Code, Value, machine_type

ALIGNMENT = 64
LARGEST = 2.0**56
LARGEST_GROWTH = 2**20
"""In bytes. A pool whose arrays stay alive doubles its block up to this size."""
BLOCK, CAPACITY, SPARE, SPARE_CAPACITY, USED = range(5)
POOL_WORDS = 5
HUGE_PAGES, HUGE_FROM, PAGE = getattr(mmap, "MADV_HUGEPAGE", 0), 2**22, 2**16
HAS_HUGE_PAGES = bool(HUGE_PAGES)
if HAS_HUGE_PAGES:
    offer_c_function("madvise")
MEMINFO = types.MemInfoPointer(types.voidptr)


@primitive
def aligned_block(code: Code, size: Value) -> Value:
    block = code.context.nrt.meminfo_alloc_aligned(code.builder, size.llvm, ALIGNMENT)
    return Value(types.int64, code.builder.ptrtoint(block, WORD))


def _as_meminfo(code: Code, block: Value) -> Any:
    return code.builder.inttoptr(block.llvm, code.context.get_value_type(MEMINFO))


@primitive
def start_of(code: Code, block: Value) -> Value:
    data = code.context.nrt.meminfo_data(code.builder, _as_meminfo(code, block))
    return Value(types.int64, code.builder.ptrtoint(data, WORD))


@primitive
def let_go(code: Code, block: Value) -> None:
    code.context.nrt.decref(code.builder, MEMINFO, _as_meminfo(code, block))


@lowered(integer, inline=False)
def new_block(size: int) -> Any:
    """Like NumPy, it asks for huge pages for a large block. Small ones would cost more than the work done in them."""
    block = aligned_block(size)
    if HAS_HUGE_PAGES:  # noqa: SIM102
        if size >= HUGE_FROM:
            call_c("s2sad_madvise", (start_of(block) | (PAGE - 1)) + 1, size - PAGE, HUGE_PAGES)
    return block


@lowered(integer)
def byte_count(shape: Any, dtype: Any) -> Any:
    count, estimate = size_of(dtype), 1.0
    for length in shape:
        count *= length
        estimate *= np.float64(length + (length == 0))
    if estimate > LARGEST:
        raise MemoryError("an array is too large")
    return count


def _array_of(shape: Any, dtype: Any, *others: Any) -> Any:
    return types.Array(machine_type(dtype), len(shape), "C")


@lowered(_array_of, inline=False)
def empty(shape: Any, dtype: Any) -> Any:
    block = new_block(byte_count(shape, dtype))
    return array_at(start_of(block), shape, dtype, block)


@primitive
def block_with_destructor(code: Code, size: Value, destructor: Value) -> Value:
    function = code.builder.inttoptr(destructor.llvm, cgutils.voidptr_t)
    block = code.context.nrt.meminfo_alloc_dtor(code.builder, size.llvm, function)
    return Value(types.int64, code.builder.ptrtoint(block, WORD))


@lowered(lambda count: types.Array(types.int64, 2, "C"))
def new_pools(count: int) -> Any:
    """They close themselves if a kernel raises."""
    block = block_with_destructor(8 * POOL_WORDS * count, as_c_function(close_pools_at, 2))
    if block == 0:
        raise MemoryError("no memory for pools")
    pools = array_at(start_of(block), (count, POOL_WORDS), np.int64, block)
    for site in range(count):
        for word in range(POOL_WORDS):
            pools[site, word] = 0
    return pools


@lowered(inline=False)
def close_pools(pools: Any) -> None:
    for site in range(pools.shape[0]):
        let_go(pools[site, BLOCK])
        let_go(pools[site, SPARE])
        pools[site, BLOCK] = 0
        pools[site, SPARE] = 0


@lowered(inline=False)
def close_pools_at(address: int, size: int) -> None:
    close_pools(array_at(address, (quotient(size, 8 * POOL_WORDS), POOL_WORDS), np.int64))


@lowered(lambda *arguments: types.boolean)
def is_free(block: int, capacity: int, size: int) -> Any:
    """The count of references is the first word of a MemInfo."""
    return array_at(block, (1,), np.int64)[0] == 1 if capacity >= size else False


@lowered(integer, inline=False)
def reserve(pools: Any, site: int, size: int, expected: int) -> Any:
    """Room in the pool's current block, which gains a reference."""
    size = (size | (ALIGNMENT - 1)) + 1
    block, capacity, used = pools[site, BLOCK], pools[site, CAPACITY], pools[site, USED]
    if is_free(block, capacity, size):
        used = 0
    elif used + size > capacity:
        spare, spare_capacity = pools[site, SPARE], pools[site, SPARE_CAPACITY]
        if not is_free(spare, spare_capacity, size):
            wanted = size * expected if block == 0 and expected > 1 else size
            if spare != 0 and wanted < 2 * capacity <= LARGEST_GROWTH:
                wanted = 2 * capacity
            larger = new_block(wanted)
            let_go(spare)
            spare, spare_capacity = larger, wanted
        pools[site, BLOCK], pools[site, CAPACITY] = spare, spare_capacity
        pools[site, SPARE], pools[site, SPARE_CAPACITY] = block, capacity
        block, used = spare, 0
    pools[site, USED] = used + size
    fetch_add(array_at(block, (1,), np.int64), 0, 1)
    return start_of(block) + used


@lowered(_array_of, inline=False)
def from_pool(shape: Any, dtype: Any, pools: Any, site: int, expected: int) -> Any:
    """`expected` is how many of this place's arrays will be alive at once, if that is known."""
    size = byte_count(shape, dtype)
    start = reserve(pools, site, size, expected if np.float64(size) * expected < LARGEST else 1)
    return array_at(start, shape, dtype, pools[site, BLOCK])
