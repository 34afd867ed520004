"""Replace each run of native statements by the call of a kernel, and plan that kernel."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from s2sad.analyses.storage import NotNative, storage
from s2sad.errors import Position
from s2sad.finishing.inverses import share_inverses
from s2sad.fusion.builder import Knowledge
from s2sad.fusion.lengths import SUPPORT
from s2sad.fusion.passes import fuse
from s2sad.fusion.stacks import knowledge_of
from s2sad.ir.kinds import PYTHON_NUMBERS, SCALAR, UNKNOWN
from s2sad.ir.naming import hint_of, like
from s2sad.ir.nodes import Block, Effect, If, Op, Operand, Program, Pullback, Symbol, Var
from s2sad.ir.walk import blocks, statements
from s2sad.native.arrays import opened
from s2sad.native.obstacles import find_obstacles
from s2sad.native.partition import Partition, Run
from s2sad.native.pools import use_pools
from s2sad.native.runtime import arithmetic, calling
from s2sad.native.scalars import quicker_ufunc
from s2sad.templates import syntax
from s2sad.tidy.dead_code import remove_dead_code
from s2sad.tidy.drafts import draft_of, draft_of_block
from s2sad.tidy.harmless import remove_harmless_code

Thin = frozenset[tuple[str, int, int]]


@dataclass
class Kernel:
    planned: Program
    arguments: list[Var]
    on_numpy: Program | None
    """The same statements, for a kernel whose call cannot be handed over as a whole."""


@dataclass
class Outline:
    python: Program
    kernels: list[Kernel]
    notes: list[tuple[str, Position | None]]
    """The lines that stay on NumPy, and why."""


def _op(function: object, args: tuple[Operand, ...], targets: list[Var], *, unpacks: bool = False) -> Op:
    return Op(tuple(targets), function, args, {}, SUPPORT, effect=Effect.ORDERED, unpacks=unpacks)


def outline(original: Program, name: str, thin: Thin, launch: Symbol) -> Outline:
    """Raises NotNative if no part is native. `launch` is what the module calls `calling.launch`."""
    program = draft_of(original)
    if program.repeatable:
        _replace_raising_blocks(program.body)
    remove_harmless_code(program, keep_warnings=False)
    share_inverses(program)
    knowledge = dataclasses.replace(knowledge_of(program), quicker_ufunc=quicker_ufunc)
    obstacles = find_obstacles(program, knowledge)
    runs = Partition(program, obstacles, knowledge).runs
    notes: dict[Position | None, str] = {}
    for statement in filter(obstacles.get, statements(program.body)):
        notes.setdefault(statement.origin.position, obstacles[statement])
    if notes and not runs:
        raise NotNative(*next((reason, position) for position, reason in notes.items()))
    outliner = _Outliner(program, knowledge, thin, launch)
    kernels = [outliner.kernel(run, name if len(runs) == 1 else f"{name}_{k}") for k, run in enumerate(runs, 1)]
    return Outline(program, kernels, [(reason, position) for position, reason in notes.items()])


def _replace_raising_blocks(block: Block) -> None:
    """The user's own exception is raised by the call on NumPy, so its message need not be native."""
    for statement in (each for each in block if not isinstance(each, Pullback)):
        for inner in blocks(statement):
            last = inner[-1] if inner else None
            if isinstance(statement, If) and isinstance(last, Op) and last.function is syntax.throw:
                inner[:] = [dataclasses.replace(_op(arithmetic.require, (False,), []), origin=last.origin)]
            _replace_raising_blocks(inner)


class _Outliner:
    def __init__(self, program: Program, knowledge: Knowledge, thin: Thin, launch: Symbol) -> None:
        self.program, self.knowledge, self.thin, self.launch = program, knowledge, thin, launch
        self.states: dict[Var, tuple[Var, list[Var]]] = {}
        """For a sealed variable: the state that holds it, and all that this state holds."""

    def kernel(self, run: Run, name: str) -> Kernel:
        opens = dict(self.states[var] for var in run.inputs if var in self.states)
        inputs = [*(var for var in run.inputs if var not in self.states), *opens]
        for kernel, position, axis in self.thin:
            if kernel == name:
                self.knowledge.expect_thin(inputs[position], {axis})
        state = [Var(UNKNOWN, "saved")] if run.sealed else []
        self.states |= {var: (state[0], run.sealed) for var in run.sealed}

        def function(title: str, body: Block, results: Operand, opening: object, sealing: object) -> Program:
            parameters = _parameter_names(inputs)
            start: Block = [
                Op((v,), syntax.identity, (Symbol(p),), {}, SUPPORT) for p, v in zip(parameters, inputs, strict=True)
            ]
            start += [Op(tuple(held), opening, (each,), {}, SUPPORT, unpacks=True) for each, held in opens.items()]
            end: Block = [_op(sealing, (results[1],), state)] if state else []
            made = Program(title, parameters, [], [*start, *body, *end], (*results[0], *state), self.program.position)
            remove_dead_code(made)
            return made

        results = (tuple(run.outputs), tuple(run.sealed))
        planned = function(name, *fuse(run.body, results, self.knowledge), opened, calling.State)
        use_pools(planned.body)
        on_numpy = None
        if not run.may_hand_over:
            on_numpy = function(f"try_{name}", draft_of_block(run.body), results, calling.held_by, calling.holding)
        self._replace(run, Symbol((on_numpy or planned).name), inputs, state)
        return Kernel(planned, inputs, on_numpy)

    def _replace(self, run: Run, kernel: Symbol, inputs: list[Var], state: list[Var]) -> None:
        before: Block = []
        after: Block = []
        outputs = [*(_before_restoring(var, after) for var in run.outputs), *state]
        if run.may_hand_over:
            arguments = (kernel, *(_converted(var, before) for var in inputs))
            call = _op(self.launch, arguments, outputs, unpacks=bool(outputs))
        else:
            call = _op(kernel, tuple(inputs), outputs, unpacks=bool(outputs))
        first = run.home.index(run.body[0])
        run.home[first : first + len(run.body)] = [*before, call, *after]


def _parameter_names(inputs: list[Var]) -> list[str]:
    names: list[str] = []
    for var in inputs:
        names.append(hint_of(var))
        while names[-1] in names[:-1]:
            names[-1] += "_"
    return names


def machine_scalar(var: Var) -> type | None:
    """Numba compiles once for each type that it is given, and would take a large int for an unsigned one."""
    if not var.kind.numeric or storage(var.kind).rank != SCALAR:
        return None
    (first, *others) = (number.type for number in var.kind.numbers)
    return None if first is not int and not others else storage(var.kind).type


def _converted(var: Var, block: Block) -> Var:
    if (to := machine_scalar(var)) is None:
        return var
    converted = Var(var.kind)
    block.append(Op((converted,), to, (var,), {}, SUPPORT))
    return converted


def _before_restoring(var: Var, block: Block) -> Var:
    """Numba hands every scalar back as a Python number."""
    if not var.kind.scalar or var.kind.optional or all(number.type in PYTHON_NUMBERS for number in var.kind.numbers):
        return var
    plain = like(var, var.kind, prefix="")
    block.append(Op((var,), storage(var.kind).type, (plain,), {}, SUPPORT))
    return plain
