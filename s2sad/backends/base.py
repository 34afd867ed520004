"""Every operator, from any one of a pushforward, a pullback and a Jacobian."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2sad.ir.kinds import is_device_class
from s2sad.points import Point, for_arrays_of, formulas_for
from s2sad.registry import structural
from s2sad.request import Recipe, Setting
from s2sad.templates import checks, rules
from s2sad.templates import matrices_of_maps as maps
from s2sad.trees import leaves_of, replacing_leaves, with_leaves

Function = Callable[..., Any]
Arrays = tuple[Any, ...]


class Backend(Setting):
    """Subclass this and define any one of `pushforward`, `pullback` and `jacobian`.

    Each gets a function from numbers and arrays to one number or array: containers are taken apart beforehand.
    """

    def pushforward(self, f: Function, primals: Arrays, tangents: Arrays) -> Any:
        """The tangent of the result."""
        at = self._at(f, primals)
        return formulas_for(at).tangent_of(at, tangents)[1]

    def pullback(self, f: Function, primals: Arrays, cotangent: Any) -> Arrays:
        """A gradient for each primal, as dL/dRe + i dL/dIm."""
        at = self._at(f, primals)
        return formulas_for(at).pulling(at)[1](cotangent)  # type: ignore[no-any-return]

    def jacobian(self, f: Function, primals: Arrays) -> Arrays:
        """For each primal an array of shape `result.shape + primal.shape`. s2sad passes only real primals."""
        at = self._at(f, primals)
        return formulas_for(at).jacobian(at)  # type: ignore[no-any-return]

    def _at(self, f: Function, primals: Arrays) -> Point:
        self._require_definition()
        return Point(Recipe("jacobian", tuple(range(len(primals))), self), f, tuple(primals), {})

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(Backend, name)

    def _require_definition(self) -> None:
        if not (self._pushes or self._pulls):
            raise TypeError(f"{type(self).__name__} must define one of pushforward, pullback and jacobian")

    @property
    def _pushes(self) -> bool:
        return self._defines("pushforward") or self._defines("jacobian")

    @property
    def _pulls(self) -> bool:
        return self._defines("pullback") or self._defines("jacobian")

    @property
    def _levels(self) -> tuple[Backend, Backend]:
        """The backends of the outer and the inner derivative of a Hessian."""
        return self, self

    def _inner_operator(self, operator: str) -> str:
        return operator

    def _call(self, at: Point, args: Arrays) -> Any:
        """The function's result for other arguments."""
        return at.function(*args)

    def _gradient(self, at: Point) -> tuple[Any, Arrays]:
        result, _, pull = self._linearise(at, False, True)
        checks.check_real_scalar(at.output(result))
        return result, pull(1.0)

    def _pushforward(self, at: Point, tangents: Arrays) -> tuple[Any, Any]:
        result, push, _ = self._linearise(at, True, False)
        return result, push(tangents)

    def _linearise(self, at: Point, push: bool, pull: bool) -> tuple[Any, Any, Any]:
        flat = for_arrays_of(at, _Flat)(self, at)
        return flat.result, flat.push if self._pushes else None, flat.pull if self._pulls else None


def copied(tree: Any) -> Any:
    """The function may write its arguments, and is called many times."""
    if type(tree) in (tuple, list):
        return type(tree)([copied(item) for item in tree])
    if type(tree) is dict:
        return {key: copied(item) for key, item in tree.items()}
    return tree.copy(order="K") if isinstance(tree, np.ndarray) or is_device_class(type(tree)) else tree


def frozen(at: Point) -> Point:
    """A pullback calls the function again, when the caller may have changed the arguments."""
    return Point(at.recipe, at.function, copied(at.args), copied(at.kwargs))


def result_at(at: Point, primals: Arrays, convert: Function = copied) -> Any:
    """Call the function with other values for the differentiated arguments."""
    given = dict(zip(at.places, primals, strict=True))
    args = [convert(given.get(i, value)) for i, value in enumerate(at.args)]
    return at.function(*args, **{name: convert(given.get(name, value)) for name, value in at.kwargs.items()})


class _Flat:
    """A point as a user's backend sees it."""

    def __init__(self, backend: Backend, at: Point) -> None:
        self.backend, self.at = backend, frozen(at)
        self.leaves = copied(leaves_of(at.primals))
        self.result = self._result(self.leaves)
        self.output = at.output(self.result)
        self.nested = not (np.isscalar(self.output) or isinstance(self.output, np.ndarray))
        self._matrices: Any = None

    def _result(self, leaves: Arrays) -> Any:
        return result_at(self.at, replacing_leaves(self.at.primals, copied(leaves)))

    def function(self, *leaves: Any) -> Any:
        output = self.at.output(self._result(leaves))
        return maps.raveled(output) if self.nested else output

    def push(self, tangents: Arrays) -> Any:
        directions = tuple(rules.checked(self.at.primals, tangents, "tangents"))
        if self.backend._defines("pushforward"):
            found = self.backend.pushforward(self.function, copied(self.leaves), directions)
        else:
            vector = maps.raveled(directions)
            found = self._matrix(1.0) @ vector.real + (self._matrix(1j) @ vector.imag if self._complex else 0)
        return self._shaped(found, self.output, "pushforward")

    def pull(self, cotangent: Any) -> Arrays:
        parts = rules.checked(self.output, cotangent, "cotangent")
        if not self.backend._defines("pullback"):
            weights = np.conjugate(maps.raveled(parts))
            across = 1j * np.real(weights @ self._matrix(1j)) if self._complex else 0
            return maps.unraveled(np.real(weights @ self._matrix(1.0)) + across, self.at.primals)  # type: ignore[no-any-return]
        given = maps.raveled(parts) if self.nested or not parts else parts[0]
        found = self._one_each(self.backend.pullback(self.function, copied(self.leaves), given), "pullback")
        shaped = [self._shaped(part, leaf, "pullback") for part, leaf in zip(found, self.leaves, strict=True)]
        return with_leaves(self.at.primals, shaped)  # type: ignore[no-any-return]

    @property
    def _complex(self) -> bool:
        return maps.any_complex(self.leaves)

    def _matrix(self, part: complex) -> Any:
        """The Jacobian with respect to the real parts, or to the imaginary ones."""
        if self._matrices is None:
            self._matrices = {1.0: self._jacobian(1.0), 1j: self._jacobian(1j) if self._complex else None}
        return self._matrices[part]

    def _jacobian(self, part: complex) -> Any:
        reals = tuple([np.real(leaf) if part == 1 else np.imag(leaf) for leaf in self.leaves])
        function = functools.partial(self._of_parts, part) if self._complex else self.function
        blocks = self._one_each(self.backend.jacobian(function, copied(reals)), "jacobian")
        shapes = [(maps.size_of(self.output), np.size(leaf)) for leaf in self.leaves]
        return np.hstack([np.reshape(np.asarray(b), shape) for b, shape in zip(blocks, shapes, strict=True)])

    def _of_parts(self, part: complex, *reals: Any) -> Any:
        leaves = []
        for leaf, given in zip(self.leaves, reals, strict=True):
            whole = given + 1j * np.imag(leaf) if part == 1 else np.real(leaf) + 1j * given
            leaves.append(whole if np.iscomplexobj(leaf) else given if part == 1 else leaf)
        return self.function(*leaves)

    def _one_each(self, found: Any, method: str) -> Any:
        if not isinstance(found, tuple | list) or len(found) != len(self.leaves):
            raise TypeError(f"{type(self.backend).__name__}.{method} must return a tuple with an item for each primal")
        return found

    def _shaped(self, found: Any, like: Any, method: str) -> Any:
        if np.size(found) != maps.size_of(like):
            name = f"{type(self.backend).__name__}.{method}"
            raise ValueError(f"{name} returned {np.size(found)} numbers where {maps.size_of(like)} were expected")
        return maps.unraveled(np.ravel(np.asarray(found)), like)


@structural
@dataclass(frozen=True)
class HigherOrder(Backend):
    """For second derivatives: `outer` differentiates the gradient that `inner` gives. First ones use `inner`."""

    outer: Backend
    inner: Backend

    def __post_init__(self) -> None:
        for backend in (self.outer, self.inner):
            check_backend(backend)

    @property
    def compiles(self) -> bool:
        return self.outer.compiles and self.inner.compiles

    @property
    def _pushes(self) -> bool:
        return self.inner._pushes

    @property
    def _pulls(self) -> bool:
        return self.inner._pulls

    @property
    def _levels(self) -> tuple[Backend, Backend]:
        return self.outer, self.inner

    def _call(self, at: Point, args: Arrays) -> Any:
        return self.inner._call(at, args)

    def _gradient(self, at: Point) -> tuple[Any, Arrays]:
        return self.inner._gradient(at)

    def _pushforward(self, at: Point, tangents: Arrays) -> tuple[Any, Any]:
        return self.inner._pushforward(at, tangents)

    def _linearise(self, at: Point, push: bool, pull: bool) -> tuple[Any, Any, Any]:
        return self.inner._linearise(at, push, pull)


def check_backend(backend: Any) -> None:
    if not isinstance(backend, Backend):
        raise TypeError(f"backend must be an instance of a subclass of s2sad.backends.Backend, not {backend!r}")
    backend._require_definition()
