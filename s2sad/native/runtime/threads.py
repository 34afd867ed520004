"""Running the chunks of a loop nest on all cores.

Threads are started for one nest and joined at its end, so nothing is shared between calls, and a fork is safe. Which
thread runs a chunk changes no result.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils

from s2sad.native.runtime.lowering import attempt, lowered, map_values, primitive, values_in
from s2sad.native.runtime.machine import (
    address_of,
    address_of_symbol,
    array_at,
    call_c,
    fetch_add,
    offer_c_function,
    on_stack,
    quotient,
    words,
)
from s2sad.native.runtime.sizes import MOST_CHUNKS
from s2sad.native.runtime.values import WORD, Code, Value

HAS_THREADS = os.name == "posix"
NEXT, FAILED, CHUNKS, LENGTH, TASK, FRAME = range(6)
thread_count = ctypes.c_int64(config.NUMBA_NUM_THREADS)
binding.add_symbol("s2sad_thread_count", ctypes.addressof(thread_count))
if HAS_THREADS:
    offer_c_function("pthread_create")
    offer_c_function("pthread_join")


@primitive
def frame_of(code: Code, arguments: tuple[Any, ...]) -> Value:
    frame = cgutils.make_anonymous_struct(code.builder, [value.llvm for value in values_in(arguments)])
    return Value(types.int64, code.builder.ptrtoint(cgutils.alloca_once_value(code.builder, frame), WORD))


@primitive
def as_c_function(code: Code, function: Any, count: int, arguments: tuple[Any, ...] = ()) -> Value:
    """The address of a C function that tells whether `function` failed on `count` integers and these arguments.

    If there are arguments, it takes the address of their frame last.
    """
    module, held = code.builder.module, [value.llvm.type for value in values_in(arguments)]
    shape = ir.FunctionType(WORD, [WORD] * (count + bool(held)))
    wrapper = ir.Function(module, shape, module.get_unique_name(f"{function.__name__}.c"))
    wrapper.linkage = "internal"
    builder = ir.IRBuilder(wrapper.append_basic_block("entry"))
    if held:
        frame = builder.load(builder.inttoptr(wrapper.args[-1], ir.LiteralStructType(held).as_pointer()))
        fields = iter(range(len(held)))
        arguments = map_values(lambda value: Value(value.type, builder.extract_value(frame, next(fields))), arguments)
    given = [*(Value(types.int64, each) for each in wrapper.args[:count]), *arguments]
    status, result = attempt(Code(code.context, builder), function, given)
    builder.ret(
        builder.zext(builder.select(status.is_error, status.is_error, builder.extract_value(result.llvm, 0)), WORD)
    )
    return Value(types.int64, code.builder.ptrtoint(wrapper, WORD))


@lowered(inline=False)
def work_on(address: int) -> None:
    job = array_at(address, (FRAME + 1,), np.int64)
    chunks, length = job[CHUNKS], job[LENGTH]
    turn = fetch_add(job, NEXT, 1)
    while turn < chunks:
        # The bits of the turn, reversed: neighbouring chunks, which share cache lines, do not run at the same time.
        chunk, bit = 0, 1
        while bit < chunks:
            chunk, bit = 2 * chunk + (turn & bit != 0), 2 * bit
        first, last = quotient(length * chunk, chunks), quotient(length * (chunk + 1), chunks)
        fetch_add(job, FAILED, call_c(job[TASK], chunk, first, last, job[FRAME]))
        turn = fetch_add(job, NEXT, 1)


@lowered(inline=False)
def share_out(task: int, frame: int, chunks: int, length: int) -> None:
    job = address_of(words(0, 0, chunks, length, task, frame))
    threads, started = on_stack(MOST_CHUNKS, np.int64), 0
    if HAS_THREADS:
        allowed = array_at(address_of_symbol("s2sad_thread_count"), (1,), np.int64)[0]
        for _ in range(1, allowed if allowed < chunks else chunks):
            place = address_of(threads) + 8 * started
            started += np.int32(call_c("s2sad_pthread_create", place, 0, as_c_function(work_on, 1), job)) == 0
    work_on(job)
    if HAS_THREADS:
        for thread in range(started):
            call_c("s2sad_pthread_join", threads[thread], 0)
    if array_at(job, (FRAME + 1,), np.int64)[FAILED] != 0:
        raise ArithmeticError("a loop met an index or a value that native code does not cover")


@lowered()
def in_chunks(nest: Any, chunks: int, length: int, *arguments: Any) -> None:
    """Call `nest(chunk, first, last, *arguments)` for each part of range(length). `chunks` is a power of two."""
    if chunks == 1:
        nest(0, 0, length, *arguments)
    else:
        share_out(as_c_function(nest, 3, arguments), frame_of(arguments), chunks, length)
