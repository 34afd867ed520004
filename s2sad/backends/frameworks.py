"""JAX, PyTorch and autograd as backends. The function must be written for the library, which is imported on use."""

from __future__ import annotations

import contextlib
import functools
import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.backends.base import Arrays, Backend, Function, copied, frozen, result_at
from s2sad.backends.exchange import Exchange
from s2sad.errors import DifferentiationError
from s2sad.ir.kinds import is_number
from s2sad.points import Point, is_on_device
from s2sad.signatures import callee_of, position_in
from s2sad.trees import parts_of, rebuilt


class Framework(Backend):
    """Its arrays pass through unconverted, so that one of its derivatives can be traced by another."""

    def _import(self, name: str) -> Any:
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            package = name.partition(".")[0]
            raise ModuleNotFoundError(f"the {type(self).__name__} backend needs `pip install {package}`") from error

    def _is_traced(self, value: Any) -> bool:
        raise NotImplementedError

    def _native(self, value: Any) -> Any:
        return value

    def _plain(self, value: Any) -> Any:
        return np.array(value)[()]

    def _precise(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def _exchange(self, at: Point) -> Exchange:
        return self._device_exchange(at) if is_on_device(at) else Exchange(self)

    def _device_exchange(self, at: Point) -> Exchange:
        from s2sad.backends.dlpack import exchange_at

        return exchange_at(self, at)

    def _jvp(self, f: Function, primals: Arrays, tangents: Arrays) -> Arrays:
        raise NotImplementedError

    def _vjp(self, f: Function, primals: Arrays, cotangents: Arrays) -> Arrays:
        """Both take a function that gives a tuple. This one follows s2sad's convention for complex numbers."""
        raise NotImplementedError

    def pushforward(self, f: Function, primals: Arrays, tangents: Arrays) -> Any:
        exchange = self._exchange(self._at(f, primals))
        with exchange.running():
            given = exchange.all_native(primals), exchange.all_native(tangents)
            return exchange.plain(self._jvp(lambda *xs: (f(*xs),), *given)[0])

    def pullback(self, f: Function, primals: Arrays, cotangent: Any) -> Arrays:
        exchange = self._exchange(self._at(f, primals))
        with exchange.running():
            given = exchange.all_native(primals), exchange.all_native((cotangent,))
            return tuple(map(exchange.plain, self._vjp(lambda *xs: (f(*xs),), *given)))

    def _call(self, at: Point, args: Arrays) -> Any:
        return _Traced(self, Point(at.recipe, at.function, args, {})).result

    def _inner_operator(self, operator: str) -> str:
        """Assembling a Jacobian is NumPy's work, which the library cannot trace."""
        return "grad_with_result"

    def _gradient(self, at: Point) -> tuple[Any, Arrays]:
        traced = _Traced(self, at)
        outputs = traced.leaves_of(traced.output)
        if len(outputs) != 1 or np.shape(outputs[0]) != () or "complex" in str(getattr(outputs[0], "dtype", "")):
            raise TypeError(f"a gradient, and a Hessian by {type(self).__name__}, needs a real scalar output")
        return traced.result, traced.pull(outputs[0] * 0 + 1 if traced.nested else 1.0)

    def _linearise(self, at: Point, push: bool, pull: bool) -> tuple[Any, Any, Any]:
        traced = _Traced(self, at)
        return traced.result, traced.push, traced.pull


class _Traced:
    def __init__(self, library: Framework, at: Point) -> None:
        self.library, self.exchange, self.at = library, library._exchange(at), frozen(at)
        self.leaves = copied(self.leaves_of(at.primals))
        self.nested = any(map(library._is_traced, self.leaves_of((at.args, at.kwargs))))
        with self.exchange.running():
            result = self._result(self.exchange.all_native(self.leaves))
            self.result = result if self.nested else self._map(self.exchange.plain, result, keep=True)
        self.output = at.output(self.result)

    def _map(self, change: Function, tree: Any, *others: Any, keep: bool = False) -> Any:
        if self.library._is_traced(tree) or is_number(tree):
            dtype = str(getattr(tree, "dtype", type(tree)))
            inexact = "float" in dtype or "complex" in dtype
            return (
                change(tree, *others) if inexact or (keep and self.library._is_traced(tree)) else tree if keep else None
            )
        parts = parts_of(tree, subclasses=True)
        if parts is None:
            return tree if keep else None
        beside = [dict.fromkeys(parts) if other is None else parts_of(other, subclasses=True) or {} for other in others]
        if any(each.keys() != parts.keys() for each in beside):
            raise ValueError("a tangent or cotangent does not have the structure of its primal")
        return rebuilt(
            tree, {k: self._map(change, p, *(each[k] for each in beside), keep=keep) for k, p in parts.items()}
        )

    def leaves_of(self, tree: Any) -> Arrays:
        found: list[Any] = []
        self._map(found.append, tree)
        return tuple(found)

    def _with_leaves(self, tree: Any, leaves: Arrays, *, keep: bool = False) -> Any:
        remaining = iter(leaves)
        return self._map(lambda _: next(remaining), tree, keep=keep)

    def _result(self, leaves: Arrays) -> Any:
        return result_at(self.at, self._with_leaves(self.at.primals, leaves, keep=True), self.exchange.argument)

    def _function(self, *leaves: Any) -> Arrays:
        return self.exchange.all_native(self.leaves_of(self.at.output(self._result(leaves))))

    def _apply(self, linear: Function, source: Any, target: Any, given: Any) -> Any:
        exchange, parts = self.exchange, []

        def collect(primal: Any, d: Any) -> None:
            parts.append(d if self.nested else exchange.direction_like(primal, d, "a direction"))

        self._map(collect, source, given)
        with exchange.running():
            found = linear(self._function, exchange.all_native(self.leaves), exchange.all_native(parts))
            if not self.nested:
                found = tuple(map(exchange.derivative_like, map(exchange.plain, found), self.leaves_of(target)))
        return self._with_leaves(target, found)

    def push(self, tangents: Arrays) -> Any:
        return self._apply(self.library._jvp, self.at.primals, self.output, tangents)

    def pull(self, cotangent: Any) -> Any:
        return self._apply(self.library._vjp, self.output, self.at.primals, cotangent)


@dataclass(frozen=True)
class JAX(Framework):
    """float64 is enabled for the length of each call."""

    def _is_traced(self, value: Any) -> bool:
        return isinstance(value, self._import("jax").Array)

    def _native(self, value: Any) -> Any:
        return self._import("jax.numpy").asarray(value)

    def _precise(self) -> contextlib.AbstractContextManager[Any]:
        return self._import("jax").enable_x64(True)  # type: ignore[no-any-return]

    def _from_dlpack(self, array: Any) -> Any:
        return self._import("jax.dlpack").from_dlpack(array)

    def _working_on(self, device: Any) -> Any:
        return self._import("jax").default_device(device)

    def _moved(self, value: Any, device: Any) -> Any:
        return self._import("jax").device_put(value, device)

    _exportable = _moved

    def _jvp(self, f: Function, primals: Arrays, tangents: Arrays) -> Arrays:
        return tuple(self._import("jax").jvp(f, primals, tangents)[1])

    def _vjp(self, f: Function, primals: Arrays, cotangents: Arrays) -> Arrays:
        _, pull = self._import("jax").vjp(f, *primals)
        return tuple(each.conj() for each in pull(tuple(each.conj() for each in cotangents)))


@dataclass(frozen=True)
class PyTorch(Framework):
    def _is_traced(self, value: Any) -> bool:
        return isinstance(value, self._import("torch").Tensor)

    def _native(self, value: Any) -> Any:
        return value if self._is_traced(value) else self._import("torch").from_numpy(np.array(value))

    def _plain(self, value: Any) -> Any:
        return super()._plain(value.numpy(force=True) if self._is_traced(value) else value)

    def _from_dlpack(self, array: Any) -> Any:
        return self._import("torch").from_dlpack(array)

    def _working_on(self, device: Any) -> Any:
        return device

    def _moved(self, value: Any, device: Any) -> Any:
        return value.to(device, non_blocking=True)

    def _exportable(self, value: Any, device: Any) -> Any:
        """DLPack has none of the flags that make a tensor conjugate, negative or zero. A copy applies them."""
        return value.detach().to(device).clone()

    def _jvp(self, f: Function, primals: Arrays, tangents: Arrays) -> Arrays:
        return tuple(self._import("torch.func").jvp(f, primals, tangents)[1])

    def _vjp(self, f: Function, primals: Arrays, cotangents: Arrays) -> Arrays:
        return tuple(self._import("torch.func").vjp(f, *primals)[1](cotangents))


@dataclass(frozen=True)
class Autograd(Framework):
    def _is_traced(self, value: Any) -> bool:
        return bool(self._import("autograd.tracer").isbox(value))

    def _device_exchange(self, at: Point) -> Exchange:
        raise DifferentiationError(
            "an argument is on a GPU, but autograd computes with NumPy and has no arrays there",
            position_in(callee_of(at.function).function.__code__),
            "Use another backend, or move the arrays with cupy.asnumpy.",
        )

    def _packed(self, f: Function, primals: Arrays) -> Any:
        return self._import("autograd.builtins").tuple(f(*primals))

    def _jvp(self, f: Function, primals: Arrays, tangents: Arrays) -> Arrays:
        pack = self._import("autograd.builtins").tuple
        push = self._import("autograd").make_jvp(functools.partial(self._packed, f))(pack(primals))
        return tuple(push(pack(tangents))[1])

    def _vjp(self, f: Function, primals: Arrays, cotangents: Arrays) -> Arrays:
        pack, conj = self._import("autograd.builtins").tuple, self._import("autograd.numpy").conj
        pull, _ = self._import("autograd").make_vjp(functools.partial(self._packed, f))(pack(primals))
        return tuple(map(conj, pull(pack([conj(each) for each in cotangents]))))
