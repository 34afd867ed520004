"""Steps that share all their loops, as one CUDA kernel with a thread for each element."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from s2sad.analyses.storage import NotNative, storage_of
from s2sad.cuda import spelling
from s2sad.cuda.spelling import TYPES
from s2sad.fusion import plan
from s2sad.fusion.plan import Apply, Combine, Expression, Index, Length, Load, Lookup, Step, Update, Within
from s2sad.ir.naming import hint_of
from s2sad.ir.nodes import Operand, Var

COMBINERS = {Combine.SUM: "Sum", Combine.MAX: "Extreme<true>", Combine.MIN: "Extreme<false>"}
INDENT = "    "


class Kernel:
    """The function of an operation whose arguments are `arguments`. `kinds` tells the launcher how to pass each."""

    launcher = "CudaKernel"

    def __init__(self, steps: list[Step], temporaries: Collection[Var] = ()) -> None:
        self._temporaries, self._written = temporaries, {step.target.array for step in steps}
        self._begin(len(steps[0].lengths))
        self.arguments += steps[0].lengths
        for step in steps:
            self._step(step)

    def _begin(self, loops: int) -> None:
        self._names: dict[Any, str] = {}
        self._values: dict[Any, str] = {}
        self._before: list[str] = []
        self._body: list[str] = []
        self._depth, self._count = 3, 0
        self.loops = loops
        self.arguments: list[Operand] = []
        self.kinds: list[str] = []
        self._declarations = ["Int count", "Int stride", *(f"Int n{k}" for k in range(self.loops))]
        self._reductions: list[tuple[str, str]] = []

    def source(self, name: str) -> str:
        """Threads past the end stay in the loop, since a reduction needs every lane of a warp."""
        indices = [f"const Int i{k} = rest % n{k}; rest /= n{k};" for k in range(self.loops - 1, 0, -1)]
        indices += ["const Int i0 = rest;"] * bool(self.loops)
        start = ["const Int thread = Int(blockIdx.x) * blockDim.x + threadIdx.x;", *self._before]
        terms = [f"Int {each}_place = -1; {element} {each}_term = 0;" for each, element in self._reductions]
        return "\n".join([
            f'extern "C" __global__ void {name}(',
            ",\n".join(INDENT + each for each in self._declarations),
            ") {",
            *(INDENT + line for line in [*start, "for (Int first = 0; first < count; first += stride) {"]),
            *(2 * INDENT + line for line in ["Int rest = first + thread;", *terms]),
            2 * INDENT + "if (thread < stride && rest < count) {",
            *(3 * INDENT + line for line in indices),
            *self._body,
            2 * INDENT + "}",
            *(f"{2 * INDENT}{each}.add({each}_place, {each}_term);" for each, _ in self._reductions),
            INDENT + "}",
            *(f"{INDENT}{each}.finish();" for each, _ in self._reductions),
            "}\n",
        ])  # fmt: skip

    def _line(self, text: str) -> None:
        self._body.append(INDENT * self._depth + text)

    def _new_name(self, hint: str) -> str:
        """The number keeps it apart from every name of C++'s and of the prelude's."""
        self._count += 1
        return f"{re.sub(r'[^A-Za-z0-9_]', '', hint).strip('_0123456789') or 'value'}_{self._count}"

    def _parameter(self, var: Var, role: Any, kind: str, declaration: str) -> str:
        if (var, role) not in self._names:
            name = self._names[var, role] = self._new_name(hint_of(var))
            self.arguments.append(var)
            self.kinds.append(kind)
            self._declarations.append(declaration.replace("@", name))
            if role in TYPES:
                self._before.append(f"if ({name}_on_device) {name} = *{name}_on_device;")
        return self._names[var, role]

    def _length(self, length: Length) -> str:
        return self._parameter(length, "index", "index", "Int @") if isinstance(length, Var) else str(length)

    def _array(self, array: Var) -> str:
        found = storage_of(array)
        pointer = f"{'const ' * (array not in self._written)}{TYPES[found.type]}* @"
        declaration = ", ".join([pointer, *(f"Int @_step{k}" for k in range(found.rank))])
        return self._parameter(array, "array", f"{np.dtype(found.type)}[{found.rank}]", declaration)

    def _index(self, index: Index) -> str:
        if isinstance(index.axis, Lookup):
            raise NotNative("a kernel does not check indices that it reads from an array")
        terms = [] if index.axis is None else [(index.step, f"i{index.axis}")]
        terms += [(factor, self._length(var)) for factor, var in index.shifts]
        texts = [text if factor == 1 else f"{factor} * {text}" for factor, text in terms]
        texts += [str(index.offset)] * bool(index.offset)
        return "0" if not texts else texts[0] if len(texts) == 1 else f"({' + '.join(texts).replace('+ -', '- ')})"

    def _offset(self, load: Load) -> str:
        array, indices = self._array(load.array), map(self._index, load.indices)
        return " + ".join(f"{text} * {array}_step{k}" for k, text in enumerate(indices) if text != "0") or "0"

    def _step(self, step: Step) -> None:
        array, element = step.target.array, plan.type_of(step.target)
        value = self._converted(step.value, element)
        if step.combine:
            if spelling.letter(element) not in ("ifc" if step.combine is Combine.SUM else "f"):
                raise NotNative("this reduction has no atomic form")
            running = self._new_name("running")
            self._reductions.append((running, TYPES[element]))
            self._before.append(
                f"Running<{TYPES[element]}, {COMBINERS[step.combine]}> {running}({self._array(array)});"
            )
            self._line(f"{running}_place = {self._offset(step.target)}; {running}_term = {value};")
            return
        if array not in self._temporaries:
            self._line(f"{self._array(array)}[{self._offset(step.target)}] = {value};")
        if not step.defines:
            self._values = {key: text for key, text in self._values.items() if self._is_in_register(key)}
        self._values[step.target] = value

    def _is_in_register(self, each: Expression) -> bool:
        return isinstance(each, Load) and each.array in self._temporaries

    def _converted(self, each: Expression, to: Any) -> str:
        """A scalar is converted before the launch, so that a Python float brings no double into the kernel."""
        if isinstance(each, plan.Constant):
            return spelling.literal(each.value, to)
        given = plan.type_of(each)
        if isinstance(each, Var):
            passed = to if np.can_cast(given, to, "same_kind") else given
            declaration = f"const {TYPES[passed]}* @_on_device, {TYPES[passed]} @"
            return spelling.cast(self._parameter(each, passed, str(np.dtype(passed)), declaration), passed, to)
        return spelling.cast(f"Int({self._index(each)})" if isinstance(each, Index) else self._value(each), given, to)

    def _value(self, each: Load | Apply | plan.Cast | Update | Within) -> str:
        if each not in self._values:
            element = plan.type_of(each)
            if isinstance(each, Within):
                self._values[each] = self._within(each, element)
                return self._values[each]
            text = self._computed(each, element)
            named = each.array if isinstance(each, Load) else each.op.target if isinstance(each, Apply) else None
            self._values[each] = self._new_name(hint_of(named) if named else "term")
            self._line(f"const {TYPES[element]} {self._values[each]} = {text};")
        return self._values[each]

    def _computed(self, each: Load | Apply | plan.Cast | Update, element: Any) -> str:
        if isinstance(each, Load):
            assert each.array not in self._temporaries
            return f"{self._array(each.array)}[{self._offset(each)}]"
        if isinstance(each, Apply):
            return spelling.operation(each.op, lambda k, to: self._converted(each.parts[k], to))
        sign = " + " if not isinstance(each, Update) or each.sign > 0 else " - "
        return sign.join(self._converted(part, element) for part in each.parts)

    def _within(self, each: Within, element: Any) -> str:
        """Only the side that is chosen may touch memory."""
        name, known = self._new_name("term"), self._values
        tests = [f"0 <= {self._index(i)} && {self._index(i)} < {self._length(length)}" for i, length in each.ranges]
        self._line(f"{TYPES[element]} {name};")
        for opening, part in zip((f"if ({' && '.join(tests)}) {{", "} else {"), each.parts, strict=True):
            self._line(opening)
            self._depth, self._values = self._depth + 1, dict(known)
            self._line(f"{name} = {self._converted(part, element)};")
            self._depth, self._values = self._depth - 1, known
        self._line("}")
        return name
