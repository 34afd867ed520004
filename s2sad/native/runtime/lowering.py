"""Loop nests and helpers, lowered from their Python source straight into the kernel that calls them.

Numba would compile each of them on its own and again in its caller, and cannot be told that the iterations of a loop
are independent. The language is small: a variable keeps the type of its first value, indices are never checked, and
whatever is known while lowering (constants, tuples, dtypes, ranks) is folded.
"""

from __future__ import annotations

import ast
import builtins
import functools
import linecache
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

from s2sad.native.runtime.values import WORD, Code, Distinct, Value, machine_type

F = TypeVar("F", bound=Callable[..., Any])
Returns = Callable[..., Any] | None
OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow, ast.USub: operator.neg},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.Invert: operator.invert},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.Not: operator.not_, ast.UAdd: operator.pos},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.And: operator.and_, ast.Or: operator.or_},
}
ONE = ir.IntType(32)(1)
DOUBT = "an index or a value is out of the range that native code covers"


@dataclass(frozen=True)
class _Definition:
    returns: Returns
    """The type of the result, from the types of the arguments."""
    inline: bool
    source: list[str]


_DEFINITIONS: dict[Any, _Definition] = {}
_PRIMITIVES: set[Any] = set()


def same(first: Any, *others: Any) -> Any:
    return first


def integer(*arguments: Any) -> Any:
    return types.int64


def lowered(returns: Returns = None, *, inline: bool = True) -> Callable[[F], F]:
    """Let kernels and other lowered functions call this one."""

    def decorate(function: F) -> F:
        _DEFINITIONS[function] = _Definition(returns, inline, linecache.getlines(function.__code__.co_filename))
        _offer_to_numba(function, returns)
        return function

    return decorate


def nest(function: F) -> F:
    return lowered(inline=False)(function)


def primitive(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A function that writes LLVM itself. It gets the Code, and then the arguments of the call."""
    _PRIMITIVES.add(emit)
    return emit


def independent(*bounds: int) -> range:
    """A range in which no iteration touches what another writes."""
    return range(*bounds)


def _offer_to_numba(function: Any, returns: Returns) -> None:
    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: tuple[Any, ...], kws: Any) -> Any:
            args = tuple(map(_plain, args))
            return signature(returns(*map(_known, args)) if returns else types.none, *args)

    def lower(context: Any, builder: Any, called: Any, args: list[Any]) -> Any:
        code = Code(context, builder)
        builder.store(cgutils.false_bit, code.doubted)
        result = call(code, function, [_unpacked(code, *each) for each in zip(called.args, args, strict=True)])
        _raise_if_doubted(code)
        return context.get_dummy_value() if result is None else result.llvm

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(lower)


def _plain(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return types.Tuple([_plain(item) for item in kind])
    return types.unliteral(kind)


def _known(kind: Any) -> Any:
    """A function or a dtype for the type of one, and otherwise the type itself."""
    if isinstance(kind, types.NumberClass):
        return kind.instance_type
    return kind.typing_key if isinstance(kind, types.Function) else kind


def _unpacked(code: Code, kind: Any, llvm: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return tuple(_unpacked(code, item, code.builder.extract_value(llvm, k)) for k, item in enumerate(kind))
    return Value(kind, llvm) if _known(kind) is kind else _known(kind)


def _raise_if_doubted(code: Code) -> None:
    with code.builder.if_then(code.builder.load(code.doubted), likely=False):
        code.context.call_conv.return_user_exc(code.builder, ArithmeticError, (DOUBT,))


def values_in(thing: Any) -> list[Value]:
    if isinstance(thing, tuple):
        return [value for item in thing for value in values_in(item)]
    return [thing] if isinstance(thing, Value) else []


def map_values(change: Callable[[Value], Any], thing: Any) -> Any:
    if isinstance(thing, tuple):
        return tuple(map_values(change, item) for item in thing)
    return change(thing) if isinstance(thing, Value) else thing


def call(code: Code, function: Any, arguments: list[Any]) -> Value | None:
    """Call a lowered function. An exception passes on to the caller."""
    status, result = attempt(code, function, arguments)
    with code.builder.if_then(status.is_error, likely=False):
        code.context.call_conv.return_status_propagate(code.builder, status)
    code.doubt(code.builder.extract_value(result.llvm, 0))
    return Value(result.type[1], code.builder.extract_value(result.llvm, 1)) if len(result.type) > 1 else None


def attempt(code: Code, function: Any, arguments: list[Any]) -> tuple[Any, Value]:
    """Numba's status of a call, and a tuple: whether it doubted, and its result if it has one."""
    given = tuple(code.value(each) if type(each) in (bool, int, float, complex) else each for each in arguments)
    kinds, values = map_values(lambda value: value.type, given), values_in(given)
    definition, context = _DEFINITIONS[function], code.context
    returned = types.Tuple([types.boolean, *([definition.returns(*kinds)] if definition.returns else [])])
    parameters = [value.type for value in values]
    made = vars(code.builder.module).setdefault("lowered_functions", {})
    if (function, kinds) not in made:
        shape = context.call_conv.get_function_type(returned, parameters)
        callee = made[function, kinds] = ir.Function(code.builder.module, shape, f"{function.__name__}.{len(made)}")
        callee.linkage = "internal"
        callee.attributes.add("alwaysinline" if definition.inline else "noinline")
        builder = ir.IRBuilder(callee.append_basic_block("entry"))
        received = iter(context.call_conv.decode_arguments(builder, parameters, callee))
        inside = map_values(lambda value: Value(value.type, next(received)), given)
        _Body(Code(context, builder), function, returned).lower(inside)
    llvm = [value.llvm for value in values]
    status, result = context.call_conv.call_function(code.builder, made[function, kinds], returned, parameters, llvm)
    return status, Value(returned, result)


@functools.lru_cache(maxsize=64)
def _parsed(text: str, file: str) -> dict[Any, ast.FunctionDef]:
    tree = ast.parse(text)
    nodes = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    constants = compile(tree, file, "exec", dont_inherit=True).co_consts
    return {each: nodes[each.co_name] for each in constants if getattr(each, "co_name", None) in nodes}


def _syntax_of(function: Any) -> ast.FunctionDef:
    """The function is looked up by its code, so a file that has changed cannot change a result."""
    found = _parsed("".join(_DEFINITIONS[function].source), function.__code__.co_filename)
    if function.__code__ not in found:
        raise NotImplementedError(f"the source of {function.__name__} is not the one that was loaded")
    return found[function.__code__]


@dataclass(frozen=True)
class _Variable:
    type: Any
    slot: Any


class _Body:
    def __init__(self, code: Code, function: Any, returned: Any) -> None:
        self.code, self.builder, self.function, self.returned = code, code.builder, function, returned
        self.names: dict[str, Any] = {}

    def lower(self, arguments: tuple[Any, ...]) -> None:
        node = _syntax_of(self.function)
        parameters = [each.arg for each in node.args.args]
        for name, argument in zip(parameters, arguments[: len(parameters)], strict=True):
            self._bind(name, argument)
        if node.args.vararg:
            self.names[node.args.vararg.arg] = arguments[len(parameters) :]
        self._block(node.body)
        if not self.builder.block.is_terminated:
            self._Return(ast.Return(None)) if len(self.returned) == 1 else self.builder.unreachable()

    def _block(self, block: list[ast.stmt]) -> None:
        for statement in block:
            if not self.builder.block.is_terminated:
                self._visit(statement)

    def _visit(self, node: ast.AST) -> Any:
        return getattr(self, f"_{type(node).__name__}")(node)

    def _bind(self, name: str, thing: Any) -> None:
        if not isinstance(thing, Value | int | float | complex):
            self.names[name] = thing
            return
        if not isinstance(self.names.get(name), _Variable):
            thing = self.code.value(thing)
            with self.builder.goto_block(self.builder.function.entry_basic_block):
                self.builder.position_at_start(self.builder.block)
                self.names[name] = _Variable(thing.type, self.builder.alloca(thing.llvm.type))
        variable = self.names[name]
        self.builder.store(self.code.value(thing, variable.type).llvm, variable.slot)

    def _assign(self, target: ast.expr, thing: Any) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, thing)
        elif isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, thing, strict=True):
                self._assign(part, item)
        else:
            assert isinstance(target, ast.Subscript)
            self.code.store(self._visit(target.value), _as_tuple(self._visit(target.slice)), thing)

    def _Assign(self, node: ast.Assign) -> None:
        self._assign(node.targets[0], self._visit(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        self._assign(node.target, self._operate(node.op, node.target, node.value))

    def _Expr(self, node: ast.Expr) -> None:
        self._visit(node.value)

    def _Return(self, node: ast.Return) -> None:
        result = [self.code.value(self._visit(node.value), self.returned[1]).llvm] if node.value else []
        context = self.code.context
        pair = context.make_tuple(self.builder, self.returned, [self.builder.load(self.code.doubted), *result])
        context.call_conv.return_value(self.builder, context.get_return_value(self.builder, self.returned, pair))

    def _Raise(self, node: ast.Raise) -> None:
        assert isinstance(node.exc, ast.Call)
        message = tuple(map(self._visit, node.exc.args))
        self.code.context.call_conv.return_user_exc(self.builder, self._visit(node.exc.func), message)

    def _If(self, node: ast.If) -> None:
        test = self._visit(node.test)
        if not isinstance(test, Value):
            return self._block(node.body if test else node.orelse)
        with self.builder.if_else(self.code.truth(test)) as (then, orelse):
            with then:
                self._block(node.body)
            with orelse:
                self._block(node.orelse)

    def _While(self, node: ast.While) -> None:
        self._repeat(lambda: self.code.truth(self._visit(node.test)), lambda: self._block(node.body), [])

    def _For(self, node: ast.For) -> None:
        counts = isinstance(node.iter, ast.Call) and self._visit(node.iter.func)
        if counts not in (range, independent):
            for item in self._visit(node.iter):
                self._assign(node.target, item)
                self._block(node.body)
            return
        assert isinstance(node.iter, ast.Call)
        code, builder = self.code, self.builder
        start, stop = (WORD(0), *(code.word(self._visit(bound)) for bound in node.iter.args))[-2:]
        counter = cgutils.alloca_once_value(builder, start)
        properties: list[list[Any]] = []
        if counts is independent:
            # One vector an iteration lets short loops use the vector code too.
            code.access_group = Distinct(builder.module)
            properties = [["llvm.loop.parallel_accesses", code.access_group], ["llvm.loop.interleave.count", ONE]]
        elif not any(isinstance(each, ast.For) for statement in node.body for each in ast.walk(statement)):
            properties = [["llvm.loop.vectorize.width", ONE], ["llvm.loop.interleave.count", ONE]]

        def body() -> None:
            index = builder.load(counter)
            builder.store(builder.add(index, WORD(1), flags=["nsw"]), counter)
            self._assign(node.target, Value(types.int64, index))
            self._block(node.body)

        self._repeat(lambda: builder.icmp_signed("<", builder.load(counter), stop), body, properties)
        code.access_group = None

    def _repeat(self, test: Callable[[], Any], body: Callable[[], None], properties: list[list[Any]]) -> None:
        builder = self.builder
        head, inside, after = (builder.append_basic_block(name) for name in ("loop", "body", "done"))
        builder.branch(head)
        builder.position_at_end(head)
        builder.cbranch(test(), inside, after)
        builder.position_at_end(inside)
        body()
        if not builder.block.is_terminated:
            # Unrolling loops of unknown length multiplies the compile time, and gains nothing.
            properties = [*properties, ["llvm.loop.unroll.runtime.disable"]]
            builder.branch(head).set_metadata("llvm.loop", Distinct(builder.module, *properties))
        builder.position_at_end(after)

    def _Constant(self, node: ast.Constant) -> Any:
        return node.value

    def _Name(self, node: ast.Name) -> Any:
        for names in (self.names, self.function.__globals__, vars(builtins)):
            if node.id in names:
                found = names[node.id]
                return Value(found.type, self.builder.load(found.slot)) if isinstance(found, _Variable) else found
        raise NameError(node.id)

    def _Tuple(self, node: ast.Tuple) -> tuple[Any, ...]:
        return tuple(self._items(node.elts))

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        return [x for n in nodes for x in (self._visit(n.value) if isinstance(n, ast.Starred) else [self._visit(n)])]

    def _Slice(self, node: ast.Slice) -> slice:
        return slice(*(part and self._visit(part) for part in (node.lower, node.upper, node.step)))

    def _Attribute(self, node: ast.Attribute) -> Any:
        owner = self._visit(node.value)
        return self.code.attribute(owner, node.attr) if isinstance(owner, Value) else getattr(owner, node.attr)

    def _Subscript(self, node: ast.Subscript) -> Any:
        owner, index = self._visit(node.value), self._visit(node.slice)
        return self.code.load(owner, _as_tuple(index)) if isinstance(owner, Value) else owner[index]

    def _apply(self, function: Any, operands: list[Any]) -> Any:
        return self.code.apply(function, *operands) if values_in(tuple(operands)) else function(*operands)

    def _operate(self, op: ast.AST, *nodes: ast.expr) -> Any:
        return self._apply(OPERATORS[type(op)], [self._visit(node) for node in nodes])

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self._operate(node.op, node.left, node.right)

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        return self._operate(node.op, node.operand)

    def _BoolOp(self, node: ast.BoolOp) -> Any:
        """Both sides are evaluated."""
        return functools.reduce(lambda a, b: self._apply(OPERATORS[type(node.op)], [a, b]), self._items(node.values))

    def _Compare(self, node: ast.Compare) -> Any:
        sides = self._items([node.left, *node.comparators])
        tests = [self._apply(OPERATORS[type(op)], sides[k : k + 2]) for k, op in enumerate(node.ops)]
        return functools.reduce(lambda a, b: self._apply(operator.and_, [a, b]), tests)

    def _IfExp(self, node: ast.IfExp) -> Any:
        test, builder = self._visit(node.test), self.builder
        if not isinstance(test, Value):
            return self._visit(node.body if test else node.orelse)
        sides, ends = [], []
        with builder.if_else(self.code.truth(test)) as branches:
            for branch, side in zip(branches, (node.body, node.orelse), strict=True):
                with branch:
                    sides.append(self._visit(side))
                    ends.append(builder.block)
        kind = next((side for side in sides if isinstance(side, Value)), None) or self.code.value(sides[0])
        merged = builder.phi(kind.llvm.type)
        for side, end in zip(sides, ends, strict=True):
            with builder.goto_block(end):
                merged.add_incoming(self.code.value(side, kind.type).llvm, end)
        return Value(kind.type, merged)

    def _Call(self, node: ast.Call) -> Any:
        function, arguments = self._visit(node.func), self._items(node.args)
        if function in _PRIMITIVES:
            return function(self.code, *arguments)
        if function in _DEFINITIONS:
            return call(self.code, function, arguments)
        if isinstance(function, types.Type) or (isinstance(function, type) and issubclass(function, np.generic)):
            return self.code.value(arguments[0], machine_type(function))
        if function is complex:
            return self.code.complex(self.code.value(arguments[0]), arguments[1])
        return len(arguments[0]) if function is len else self._apply(function, arguments)


def _as_tuple(index: Any) -> tuple[Any, ...]:
    return index if isinstance(index, tuple) else (index,)
