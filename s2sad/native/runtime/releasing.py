"""A Numba compiler whose functions let go of their arrays when they raise. Numba's own leak all that they hold.

Beside each variable, the function keeps its references in a table on the stack, which every failing exit releases.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, config
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from s2sad.native.runtime.memory import MEMINFO
from s2sad.native.runtime.values import WORD

SUCCESSES = (callconv.RETCODE_OK, callconv.RETCODE_NONE)
SOUND_PRUNING = "per_bb,diamond,fanout"
"""The other way in which Numba removes counting of references assumes that nothing is released after a raise."""


class _Lower(Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        self._first_slots: dict[str, int] = {}
        self._slot_count = 0
        for name in self.fndesc.typemap:
            if self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo():
                self._first_slots[name] = self._slot_count
                self._slot_count += len(self._references(name, None))
        self._table = cgutils.alloca_once(self.builder, ir.ArrayType(cgutils.voidptr_t, self._slot_count))

    def _references(self, name: str, value: Any) -> list[Any]:
        kind = self.typeof(name)
        value = self.context.get_constant_null(kind) if value is None else value
        return [meminfo for _, meminfo in self.context.nrt.get_meminfos(self.builder, kind, value)]

    def _note(self, name: str, value: Any) -> None:
        if name in self._first_slots:
            for slot, meminfo in enumerate(self._references(name, value), self._first_slots[name]):
                place = cgutils.gep_inbounds(self.builder, self._table, 0, slot)
                self.builder.store(self.builder.bitcast(meminfo, cgutils.voidptr_t), place)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        super().storevar(value, name, argidx)
        self._note(name, value)

    def delvar(self, name: str) -> None:
        super().delvar(name)
        self._note(name, None)

    def post_lower(self) -> None:
        release = self._releaser()
        for block in self.function.blocks:
            if isinstance(block.terminator, ir.Ret) and block.terminator.return_value not in SUCCESSES:
                self.builder.position_before(block.terminator)
                self.builder.call(release, [self._table])
        super().post_lower()

    def _releaser(self) -> Any:
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [self._table.type]), "release_all")
        function.linkage = "internal"
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block("entry"))
        with cgutils.for_range(builder, WORD(self._slot_count)) as loop:
            meminfo = builder.load(builder.gep(function.args[0], [WORD(0), loop.index]))
            self.context.nrt.decref(builder, MEMINFO, meminfo)
        builder.ret_void()
        return function


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "s2sad_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        """Numba's lock is held here, so no other thread compiles with this setting."""
        usual, config.LLVM_REFPRUNE_FLAGS = config.LLVM_REFPRUNE_FLAGS, SOUND_PRUNING
        try:
            return super().run_pass(state)
        finally:
            config.LLVM_REFPRUNE_FLAGS = usual


class Releasing(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [(_Lowering if step is NativeLowering else step, text) for step, text in pipeline.passes]
        pipeline.finalize()
        return [pipeline]
