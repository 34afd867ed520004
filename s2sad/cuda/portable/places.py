"""Where the scalars of a program are, if its arrays are on a GPU."""

from __future__ import annotations

import numpy as np

from s2sad.cuda.subscripts import READS, calls_one_of
from s2sad.frontend.externals import library_of
from s2sad.ir.kinds import PYTHON_NUMBERS, Items, Kind, Number
from s2sad.ir.nodes import Op, Operand, Program, Var
from s2sad.ir.walk import flows, leaves, loop_variables, ops, reads, results, statements, vars_in
from s2sad.templates import buffers, syntax
from s2sad.templates.broadcast import chain, unbroadcast
from s2sad.templates.complex import abs2, real_like

KEEP_THE_PLACE = (syntax.identity, chain, np.real, np.imag, abs2, buffers.cast, buffers.snapshot)
FOLLOW_THE_FIRST = (unbroadcast, real_like, buffers.promoted, buffers.private_copy, buffers.direction_like)


def _is_pythons(kind: Kind) -> bool:
    return not kind.unknown and all(
        all(map(_is_pythons, atom.items))
        if isinstance(atom, Items)
        else not isinstance(atom, Number) or atom.type in PYTHON_NUMBERS
        for atom in kind.present
    )


def _keeps_the_place(op: Op) -> bool:
    """Its result is on the device just if an operand is. CuPy's functions give device arrays in any case."""
    is_python = library_of(op.function) in ("builtins", "_operator")
    return is_python or isinstance(op.function, type) or calls_one_of(op, KEEP_THE_PLACE)


def possibly_on_device(program: Program) -> set[Var]:
    everything = list(statements(program.body))
    links = [(var, vars_in(source)) for each in everything for var, source in flows(each)]
    found = {var for each in everything for var in results(each) if var.kind.may_be_array or var.kind.sequence}
    for op in ops(program.body):
        if _keeps_the_place(op):
            links += [(var, reads(op)) for var in op.targets]
        else:
            found.update(op.targets)
    count = -1
    while count != len(found):
        count = len(found)
        found.update(var for var, sources in links if not found.isdisjoint(sources) and not _is_pythons(var.kind))
    return {var for var in found if not _is_pythons(var.kind)}


def possibly_on_host(program: Program) -> set[Var]:
    """An argument of undeclared kind is taken for an array. If it is a number where CuPy needs one, CuPy raises."""
    everything = list(statements(program.body))
    arrays = {each.var for each in program.inputs if each.var.kind.may_be_array}
    found = {var for each in everything for var in loop_variables(each) if _is_pythons(var.kind)}

    def may_be(*operands: Operand) -> bool:
        return all(not isinstance(leaf, Var) or leaf in found for leaf in leaves(operands))

    def gives_host_values(op: Op) -> bool:
        if _keeps_the_place(op) or calls_one_of(op, READS):
            return may_be(op.args)
        if calls_one_of(op, FOLLOW_THE_FIRST):
            return may_be(op.args[0])
        return library_of(op.function) != "numpy"

    count = -1
    while count != len(found):
        count = len(found)
        for statement in everything:
            made = [var for var, source in flows(statement) if may_be(source)]
            if isinstance(statement, Op):
                made += [var for var in statement.targets if _is_pythons(var.kind) or gives_host_values(statement)]
            found.update(var for var in made if not (var.kind.array or var in arrays))
    return found
