"""Which names a function binds, and how a call's arguments meet its parameters."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from dataclasses import dataclass

import gast

from s2sad.binding import Binder
from s2sad.frontend.jumps import SCOPES, structured
from s2sad.frontend.source import Node


@dataclass(frozen=True)
class Definition:
    body: list[Node]
    signature: inspect.Signature
    """A parameter's default is its place among the defaults: a position, or a name if it is keyword-only."""
    bind: Binder
    local_names: frozenset[str]
    global_names: frozenset[str]
    generator: bool


@functools.cache
def definition(function: Node) -> Definition:
    nodes = list(_own_nodes(function.body if isinstance(function.body, list) else [function.body]))
    signature = _signature(function.args)
    declared = {n for node in nodes if isinstance(node, gast.Global | gast.Nonlocal) for n in node.names}
    global_names = frozenset(n for node in nodes if isinstance(node, gast.Global) for n in node.names)
    local_names = frozenset({*signature.parameters, *_bound_names(nodes)} - declared)
    generator = any(isinstance(node, gast.Yield | gast.YieldFrom) for node in nodes)
    return Definition(structured(function), signature, Binder(signature), local_names, global_names, generator)


def target_names(generators: list[Node]) -> frozenset[str]:
    return frozenset(_bound_names([node for clause in generators for node in gast.walk(clause.target)]))


def _own_nodes(roots: list[Node]) -> Iterator[Node]:
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, gast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, SCOPES):
            pending += gast.iter_child_nodes(node)
        elif isinstance(node, gast.Lambda | gast.FunctionDef):
            pending += filter(None, [*node.args.defaults, *node.args.kw_defaults])


def _bound_names(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, gast.Name) and not isinstance(node.ctx, gast.Load):
            yield node.id
        elif isinstance(node, gast.FunctionDef | gast.ClassDef):
            yield node.name
        elif isinstance(node, gast.alias):
            yield node.asname or node.name.partition(".")[0]


def _signature(arguments: Node) -> inspect.Signature:
    parameter = inspect.Parameter
    positional = [*arguments.posonlyargs, *arguments.args]
    required = len(positional) - len(arguments.defaults)
    parameters = []
    for i, name in enumerate(positional):
        kind = parameter.POSITIONAL_ONLY if i < len(arguments.posonlyargs) else parameter.POSITIONAL_OR_KEYWORD
        parameters.append(parameter(name.id, kind, default=parameter.empty if i < required else i - required))
    if arguments.vararg:
        parameters.append(parameter(arguments.vararg.id, parameter.VAR_POSITIONAL))
    for name, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        parameters.append(parameter(name.id, parameter.KEYWORD_ONLY, default=name.id if default else parameter.empty))
    if arguments.kwarg:
        parameters.append(parameter(arguments.kwarg.id, parameter.VAR_KEYWORD))
    return inspect.Signature(parameters)
