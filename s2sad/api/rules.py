"""Telling s2sad how to treat one function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from s2sad.templates.buffers import detached
from s2sad.trees import leaves_of, replacing_leaves
from s2sad.wrappers import Checkpointed, CustomJvp, CustomVjp, Elementwise

Function = Callable[..., Any]


def custom_jvp(f: Function | None = None, nondiff_argnums: tuple[int, ...] = ()) -> Any:
    """A function whose derivative, in both modes, is given with `f.defjvp(rule)`."""
    return functools.partial(CustomJvp, nondiff_argnums=nondiff_argnums) if f is None else CustomJvp(f, nondiff_argnums)


def custom_vjp(f: Function | None = None, nondiff_argnums: tuple[int, ...] = ()) -> Any:
    """A function whose derivative is given with `f.defvjp(forward, backward)`."""
    return functools.partial(CustomVjp, nondiff_argnums=nondiff_argnums) if f is None else CustomVjp(f, nondiff_argnums)


def stop_gradient(value: Any) -> Any:
    """A copy of a number, an array or a container of them, through which no derivative passes."""
    return replacing_leaves(value, [detached(leaf) for leaf in leaves_of(value)])


def checkpoint(f: Function) -> Checkpointed:
    """A function that the backward pass runs again, instead of keeping what it computed."""
    return Checkpointed(f)


def elementwise(f: Function) -> Elementwise:
    """A function of scalars, broadcast over arrays."""
    return Elementwise(f)
