"""Statements as lines of text, with a comment that ties each derivative to the user's line."""

from __future__ import annotations

import ast
import itertools
import operator
import textwrap
from dataclasses import dataclass

import numpy as np

from s2sad.errors import Position
from s2sad.finishing.guards import MAY_WARN, start_again
from s2sad.frontend.source import Node
from s2sad.ir.nodes import QUIET, Block, If, Loop, Op, Operand, Phase, Pullback, Statement, Var
from s2sad.ir.walk import free_vars, frozen, operand_kind, ops, vars_in
from s2sad.printer.expressions import Expressions, as_tuple, call, subscript
from s2sad.printer.reuse import Reuse
from s2sad.printer.text import as_comment, expression_text
from s2sad.registry import Style
from s2sad.templates import syntax

INDENT = "    "
WIDTH = 120
CAPTIONS = {Phase.ADJOINT: "Reverse of", Phase.TANGENT: "Tangent of"}
SIGNS = {operator.add: "+", operator.sub: "-", operator.mul: "*", operator.truediv: "/"}
ASSIGNMENTS = {
    syntax.store: "=",
    syntax.scatter: "=",
    syntax.replace: "=",
    syntax.increment: "+=",
    syntax.decrement: "-=",
}
NONLINEAR = (Style.ELEMENTWISE, Style.GENERAL, Style.NO_DERIVATIVE)
TAME = (operator.add, operator.sub, operator.mul, operator.neg, float)


@dataclass(frozen=True)
class Line:
    text: str
    position: Position | None = None


def _meets_infinity(op: Op) -> bool:
    is_nonlinear = op.template is not None and op.template.style in NONLINEAR and op.function not in TAME
    return is_nonlinear or op.template is MAY_WARN


def _without_minus(node: Node) -> Node | None:
    """The negative of a product that starts with a negative float."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        left = _without_minus(node.left)
        return left and ast.BinOp(left, node.op, node.right)
    is_negative = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
    return node.operand if is_negative and type(getattr(node.operand, "value", None)) is float else None


class Layout:
    MANAGES_MEMORY = True

    def __init__(self, expressions: Expressions, *, dry: bool = False) -> None:
        """A dry run spells nothing out. It only shows the scope which global names are needed."""
        self.expressions, self.dry = expressions, dry
        self.lines: list[Line] = []
        self.depth = 1
        self.errstate: tuple[tuple[str, str], ...] = ()
        self._caption: tuple[Phase, Position] | None = None
        self._position: Position | None = None
        self._enclosing: frozenset[Var] = frozenset()
        self._reuse: Reuse | None = None
        self._deletions: dict[Statement, list[str]] = {}

    def text(self, node: Node, *, bare_tuple: bool = False) -> str:
        return "" if self.dry else expression_text(node, bare_tuple=bare_tuple)

    def line(self, text: str) -> None:
        self.lines.append(Line(INDENT * self.depth + text if text else "", self._position))

    def _listing(self, before: str, items: list[str], after: str) -> None:
        """A line with a tuple in it, wrapped if it is long."""
        if len(INDENT * self.depth + before + ", ".join(items) + after) + 2 <= WIDTH:
            return self.line(f"{before}({', '.join(items)}){after}" if before else ", ".join(items) + after)
        rows = [""]
        for item in items:
            rows += [""] * (len(INDENT * (self.depth + 1) + rows[-1] + item) >= WIDTH)
            rows[-1] += f"{item}, "
        for text in (f"{before}(", *(INDENT + row.rstrip() for row in rows), f"){after}"):
            self.line(text)

    def function_body(self, block: Block, result: Operand) -> list[Line]:
        manages = not self.dry and self.MANAGES_MEMORY and any(var.kind.ndim for var in self.expressions.names)
        self._reuse = Reuse(self.expressions.folding) if manages else None
        self._function(block, result)
        return self.lines

    def _function(self, block: Block, result: Operand) -> None:
        self._deletions |= self._reuse.deletions(block, self.expressions.names) if self._reuse else {}
        self.block(block, final=result)

    def block(self, block: Block, final: Operand = NotImplemented) -> None:
        printed = [statement for statement in block if not self.expressions.folding.is_folded(statement)]
        groups = [(state, list(group)) for state, group in itertools.groupby(printed, self.errstate_of)]
        if final is not NotImplemented:
            folded = [self.expressions.folding.folded.get(var) for var in vars_in(final)]
            state = QUIET if any(each and each.origin.phase in CAPTIONS for each in folded) else self.errstate
            groups += [] if groups and groups[-1][0] == QUIET else [(state, [])]
        for i, (state, group) in enumerate(groups):
            last = final if i == len(groups) - 1 else NotImplemented
            if state == self.errstate or (state == QUIET and not self.may_warn(block)):
                self._statements(group, last)
            else:
                self._in_errstate(state, group, last)

    def may_warn(self, block: Block) -> bool:
        """Whether derivative code can meet inf or NaN on purpose."""
        return any(_meets_infinity(op) for op in ops(block) if op.origin.phase in CAPTIONS)

    def errstate_of(self, statement: Statement) -> tuple[tuple[str, str], ...]:
        if statement.origin.phase in CAPTIONS:
            return QUIET
        return self.errstate if statement.origin.phase is Phase.SUPPORT else statement.origin.errstate or self.errstate

    def _in_errstate(self, state: tuple[tuple[str, str], ...], group: Block, final: Operand) -> None:
        settings = {key: self.expressions.operand(value) for key, value in state}
        self._delete_before(group)
        if state == QUIET:
            self._blank()
        self.line(f"with {self.text(call(self.expressions.function(np.errstate), **settings))}:")
        outer, self.errstate = self.errstate, state
        self.depth += 1
        self._statements(group, final)
        self.depth -= 1
        self.errstate = outer

    def _statements(self, group: Block, final: Operand) -> None:
        for statement in group:
            self._delete_before([statement])
            self._position = statement.origin.position or self._position
            self._comment(statement)
            if isinstance(statement, Op):
                self.operation(statement)
            elif isinstance(statement, If):
                self._branches(statement)
            elif isinstance(statement, Loop):
                self._loop(statement)
            else:
                self._pullback(statement)
        if final is not NotImplemented:
            self.line(f"return {self.text(self.expressions.operand(final), bare_tuple=True)}")

    def _delete_before(self, group: Block) -> None:
        if group and (names := self._deletions.pop(group[0], [])):
            for row in textwrap.wrap(", ".join(names), WIDTH - len(INDENT * (self.depth + 1)), break_long_words=False):
                self.line(f"del {row.rstrip(',')}")

    def _blank(self) -> None:
        if self.lines and self.lines[-1].text and not self.lines[-1].text.endswith(":"):
            self.line("")

    def _comment(self, statement: Statement) -> None:
        origin = statement.origin
        if origin.phase in CAPTIONS and origin.position and (origin.phase, origin.position) != self._caption:
            self._caption = (origin.phase, origin.position)
            if isinstance(statement, Op) and origin.position.text:
                self._blank()
                caption = f"# {CAPTIONS[origin.phase]}: "
                self.line(caption + as_comment(origin.position.text, WIDTH - len(caption + INDENT * self.depth)))

    def _name(self, var: Var) -> str:
        return self.expressions.names.get(var, "_")

    def operation(self, op: Op) -> None:
        operand = self.expressions.operand
        if op.function is syntax.throw:
            self.line(f"raise {self.text(operand(op.args[0]))}")
        elif op.function is start_again:
            self.line("# That may be 0 * inf in a product, which the chain rule takes for 0.")
            self.line(f"return {self.text(operand(op.args[0]))}")
        elif op.function in (syntax.append, syntax.push):
            target, *values = (self.text(operand(value)) for value in op.args)
            if len(values) > 1:
                self._listing(f"{target}.append(", values, ")")
            else:
                self.line(f"{target}.append({values[0] if values else None})")
        elif op.function is syntax.fetch and len(op.targets) > 1:
            self._listing("", [*map(self._name, op.targets)], f" = {self.text(self.expressions.operation(op))}")
        elif not isinstance(op.function, Var) and op.function in ASSIGNMENTS:
            self._write(op)
        elif not op.targets or self.expressions.folding.is_unused(op):
            self.line(self.text(self.expressions.operation(op)))
        else:
            self._assignment(op)

    def _assignment(self, op: Op) -> None:
        targets = ", ".join(map(self._name, op.targets)) + ("," if op.unpacks and len(op.targets) == 1 else "")
        node = self.expressions.operation(op)
        if (other := self._update(op, node, targets)) is not None:
            self._update_line(op, targets, f"{SIGNS[op.function]}=", other)
        elif not (isinstance(node, ast.Name) and node.id == targets):
            self.line(f"{targets} = {self.text(node, bare_tuple=True)}")

    def _update(self, op: Op, node: Node, target: str) -> Node | None:
        """The other operand, if an operation can be written as an augmented assignment."""
        if op.function not in SIGNS or not isinstance(node, ast.BinOp):
            return None
        sides = [(op.args[0], node.left, node.right), (op.args[1], node.right, node.left)]
        for operand, own, other in sides[
            : 2 if op.function in (operator.add, operator.mul) and op.target.kind.array else 1
        ]:
            if isinstance(own, ast.Name) and own.id == target:
                # Arithmetic on an array with no axes gives a scalar too, but `+=` would change that array.
                rebinds = op.target.kind.scalar and operand_kind(operand).scalar and not self._may_be_on_gpu(operand)
                return other if rebinds or (self._reuse and self._reuse.may_overwrite(op, operand)) else None
        return None

    def _may_be_on_gpu(self, scalar: Operand) -> bool:
        """There a scalar is an array with no axes."""
        types = {number.type for number in operand_kind(scalar).numbers}
        return self.expressions.folding.program.portable and not types <= {int, bool}

    def _write(self, op: Op) -> None:
        (array, index, value), sign = op.args, ASSIGNMENTS[op.function]
        made_by = self.expressions.folding.folded.get(value) if isinstance(value, Var) else None
        if (
            sign == "="
            and isinstance(made_by, Op)
            and made_by.function in SIGNS
            and self._is_place(made_by.args[0], op)
            # Assignment rounds to integers and drops an imaginary part, which an operation in place refuses.
            and (value.kind.scalar or value.kind.letters <= array.kind.letters)
        ):
            sign, value = f"{SIGNS[made_by.function]}=", made_by.args[1]
        elif sign == "+=" and isinstance(made_by, Op) and made_by.function is operator.neg:
            sign, value = "-=", made_by.args[0]
        place = self.expressions.operand(array)
        is_view = index is ... and isinstance(place, ast.Subscript) and array.op and array.op.function is syntax.item
        in_place = index is ... and sign != "=" and isinstance(place, ast.Name) and self.may_rebind(array)
        if not (is_view or in_place):
            place = subscript(place, self.expressions.index(index))
        self._update_line(op, self.text(place), sign, self.expressions.operand(value))

    def _update_line(self, op: Op, place: str, sign: str, value: Node) -> None:
        if sign == "+=" and op.origin.phase in CAPTIONS and (positive := _without_minus(value)):
            sign, value = "-=", positive
        self.line(f"{place} {sign} {self.text(value)}")

    def may_rebind(self, array: Var) -> bool:
        """In a nested function `a += b` would make `a` a local variable."""
        return array.kind.array and array not in self._enclosing

    def _is_place(self, operand: Operand, write: Op) -> bool:
        """Whether an operand is the very part of the array that is being written."""
        if write.args[1] is ...:
            return operand is write.args[0]
        read = self.expressions.folding.folded.get(operand) if isinstance(operand, Var) else None
        reads = isinstance(read, Op) and read.function in (syntax.item, syntax.gather, syntax.element)
        return reads and read.args[0].kind.numeric and frozen(read.args) == frozen(write.args[:2])  # type: ignore[union-attr]

    def _copies(self, pairs: list[tuple[Var, Operand]]) -> None:
        """Assign several variables at once."""
        moves = [(self._name(var), self.expressions.assigned(var, source), source) for var, source in pairs]
        moves = [move for move in moves if not (isinstance(move[1], ast.Name) and move[1].id == move[0])]
        expand = self.expressions.folding.expand
        read = [{self._name(each) for var in vars_in(source) for each in expand(var)} for _, _, source in moves]
        if any(target in names for i, (target, _, _) in enumerate(moves) for names in read[i + 1 :]):
            values = self.text(as_tuple([node for _, node, _ in moves]), bare_tuple=True)
            self.line(f"{', '.join(target for target, _, _ in moves)} = {values}")
        else:
            for target, node, _ in moves:
                self.line(f"{target} = {self.text(node)}")

    def _suite(self, block: Block, pairs: list[tuple[Var, Operand]]) -> list[Line]:
        outer, self.lines = self.lines, []
        self.depth += 1
        self.block(block)
        self._copies(pairs)
        self.depth -= 1
        suite, self.lines = self.lines, outer
        return suite

    def _branches(self, statement: If) -> None:
        position = self._position
        then = self._suite(statement.then, [(merge.var, merge.then) for merge in statement.merges])
        orelse = self._suite(statement.orelse, [(merge.var, merge.orelse) for merge in statement.merges])
        test, self._position = self.expressions.test(statement.test), position
        if not then and not orelse:
            return
        if not then:
            negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
            test, then, orelse = test.operand if negated else ast.UnaryOp(ast.Not(), test), orelse, []
        self.line(f"if {self.text(test)}:")
        self.lines += then
        column = len(INDENT) * (self.depth + 1)
        starts = [line.text.split(None, 1)[0] for line in orelse if line.text[column : column + 1].strip()]
        if starts[:1] == ["if"] and set(starts[1:]) <= {"elif", "else:"}:
            self.lines.append(Line(INDENT * self.depth + "el" + orelse[0].text.lstrip(), orelse[0].position))
            self.lines += [Line(line.text.removeprefix(INDENT), line.position) for line in orelse[1:]]
        elif orelse:
            self.line("else:")
            self.lines += orelse

    def iterable(self, loop: Loop) -> Node:
        assert loop.bounds
        start, stop, step = map(self.expressions.operand, loop.bounds)
        given = [start, stop, step] if loop.bounds[2] != 1 else [stop] if loop.bounds[0] == 0 else [start, stop]
        steps = call(self.expressions.function(range), *given)
        return call(self.expressions.function(reversed), steps) if loop.backwards else steps

    def _loop(self, loop: Loop) -> None:
        self._copies([(carry.var, carry.initial) for carry in loop.carried])
        if loop.index:
            self.line(f"for {self._name(loop.index)} in {self.text(self.iterable(loop))}:")
        else:
            self.line(f"while {self.text(self.expressions.operand(loop.test))}:")
        body = self._suite(loop.body, [(carry.var, carry.next) for carry in loop.carried])
        self.lines += body
        self.depth += 1
        if isinstance(loop.stop, Var):
            self.line(f"if {self._name(loop.stop)}:")
            self.line(f"{INDENT}break")
        elif loop.stop or not body:
            self.line("break" if loop.stop else "pass")
        self.depth -= 1

    def _pullback(self, pullback: Pullback) -> None:
        self._blank()
        self.line(f"def {self._name(pullback.var)}({pullback.parameter}):")
        self._enclosing = frozenset(free_vars(pullback.body))
        self.depth += 1
        self._function(pullback.body, pullback.result)
        self.depth -= 1
        self.line("")
