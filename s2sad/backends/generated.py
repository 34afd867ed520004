"""s2sad's own derivatives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from s2sad.backends.base import Arrays, Backend
from s2sad.dispatch.debugging import invocation_class
from s2sad.points import Point
from s2sad.registry import structural
from s2sad.request import Mode
from s2sad.wrappers import LinearMap


@structural
@dataclass(frozen=True)
class Automatic(Backend):
    """Whichever mode takes fewer passes."""

    compiles = _pushes = _pulls = True

    def _gradient(self, at: Point) -> tuple[Any, Arrays]:
        return _run(at, Mode.GRADIENT)

    def _pushforward(self, at: Point, tangents: Arrays) -> tuple[Any, Any]:
        return _run(at, Mode.TANGENT, tangents)

    def _linearise(self, at: Point, push: bool, pull: bool) -> tuple[Any, Any, Any]:
        result, found = _run(at, Mode.LINEAR if push else Mode.PULLBACK)
        forward, backward = found if push else (None, found)
        output = at.output(result)
        return (
            result,
            forward and LinearMap(forward, backward, at.primals, output),
            LinearMap(backward, forward, output, at.primals) if self._pulls or not forward else None,
        )


def _run(at: Point, mode: Mode, tangents: Arrays = ()) -> tuple[Any, Any]:
    invocation = invocation_class(at.recipe.debug)(
        at.function, at.args, at.kwargs, at.places, mode, at.recipe, tangents
    )
    return invocation.run()  # type: ignore[no-any-return]


@structural
class Reverse(Automatic):
    """Reverse mode for everything. A Jacobian takes a pass for each output."""

    _pushes = False


@structural
class Forward(Automatic):
    """Forward mode for everything. A gradient takes a pass for each input."""

    _pulls = False
