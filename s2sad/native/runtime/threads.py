"""Running the chunks of a loop nest on all cores.

Threads are started for one nest and end with it, so nothing is shared between calls, and a fork is safe. The caller
works too, and waits only for chunks that have been begun: on a busy machine it does them all itself. Which thread runs
a chunk changes no result.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils

from s2sad.native.runtime.arithmetic import smaller
from s2sad.native.runtime.lowering import attempt, lowered, map_values, primitive, values_in
from s2sad.native.runtime.machine import (
    address_of,
    address_of_symbol,
    array_at,
    call_c,
    fetch_add,
    offer_c_function,
    quotient,
    words,
)
from s2sad.native.runtime.values import WORD, Code, Value

HAS_THREADS = os.name == "posix"
JOB_WORDS = 8
NEXT, DONE, FAILED, HOLDERS, CHUNKS, LENGTH, TASK, FRAME = range(JOB_WORDS)
thread_count = ctypes.c_int64(config.NUMBA_NUM_THREADS)
binding.add_symbol("s2sad_thread_count", ctypes.addressof(thread_count))
if HAS_THREADS:
    for _name in ("pthread_create", "pthread_detach", "sched_yield", "malloc", "free"):
        offer_c_function(_name)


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
def work_on(job: Any) -> None:
    chunks, length = job[CHUNKS], job[LENGTH]
    turn = fetch_add(job, NEXT, 1)
    while turn < chunks:
        # The bits of the turn, reversed: neighbouring chunks, which share cache lines, do not run at the same time.
        chunk, bit = 0, 1
        while bit < chunks:
            chunk, bit = 2 * chunk + (turn & bit != 0), 2 * bit
        first, last = quotient(length * chunk, chunks), quotient(length * (chunk + 1), chunks)
        fetch_add(job, FAILED, call_c(job[TASK], chunk, first, last, job[FRAME]))
        fetch_add(job, DONE, 1)
        turn = fetch_add(job, NEXT, 1)


@lowered()
def leave(job: Any) -> None:
    if fetch_add(job, HOLDERS, -1) == 1:
        call_c("s2sad_free", address_of(job))


@lowered(inline=False)
def help_with(address: int) -> None:
    work_on(array_at(address, (JOB_WORDS,), np.int64))
    leave(array_at(address, (JOB_WORDS,), np.int64))


@lowered(lambda *arguments: types.int64)
def with_helpers(own: Any, helpers: int) -> Any:
    """Gives the number of failures. The job is on the heap, since a helper may start when it is long done."""
    address, thread = call_c("s2sad_malloc", 8 * JOB_WORDS), words(0)
    if address == 0:
        raise MemoryError("no memory for a job")
    job = array_at(address, (JOB_WORDS,), np.int64)
    for word in range(JOB_WORDS):
        job[word] = own[word]
    job[HOLDERS] = 1 + helpers
    for _ in range(helpers):
        if np.int32(call_c("s2sad_pthread_create", address_of(thread), 0, as_c_function(help_with, 1), address)) == 0:
            call_c("s2sad_pthread_detach", thread[0])
        else:
            leave(job)
    work_on(job)
    while fetch_add(job, DONE, 0) < job[CHUNKS]:
        call_c("s2sad_sched_yield")
    failures = job[FAILED]
    leave(job)
    return failures


@lowered(inline=False)
def share_out(task: int, frame: int, chunks: int, length: int) -> None:
    job, threads = words(0, 0, 0, 0, chunks, length, task, frame), 1
    if HAS_THREADS:
        threads = smaller(array_at(address_of_symbol("s2sad_thread_count"), (1,), np.int64)[0], chunks)
        if threads > 1:
            job[FAILED] = with_helpers(job, threads - 1)
    if threads <= 1:
        work_on(job)
    if job[FAILED] != 0:
        raise ArithmeticError("a loop met an index or a value that native code does not cover")


@lowered()
def in_chunks(nest: Any, chunks: int, length: int, *arguments: Any) -> None:
    """Call `nest(chunk, first, last, *arguments)` for each part of range(length). `chunks` is a power of two."""
    if chunks == 1:
        nest(0, 0, length, *arguments)
    else:
        share_out(as_c_function(nest, 3, arguments), frame_of(arguments), chunks, length)
