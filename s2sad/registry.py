"""The decorators that turn a plain function into the template of a primitive.

docs/templates.md describes each style.
"""

from __future__ import annotations

import enum
import functools
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from s2sad.binding import Binder

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

TEMPLATE_PACKAGE = "s2sad.templates"
OWN_CODE = (
    TEMPLATE_PACKAGE,
    "s2sad.api.derivative",
    "s2sad.api.operators",
    "s2sad.api.rules",
    "s2sad.backends",
    "s2sad.points",
    "s2sad.wrappers",
)
"""The modules of s2sad that are differentiated like a user's code, except that what they name never changes."""


class Style(enum.Enum):
    ELEMENTWISE = enum.auto()
    REAL_VALUED = enum.auto()
    REDUCTION = enum.auto()
    LINEAR = enum.auto()
    MULTILINEAR = enum.auto()
    GENERAL = enum.auto()
    WRITE = enum.auto()
    COMPOSITE = enum.auto()
    CONSTANT = enum.auto()
    NO_DERIVATIVE = enum.auto()
    SUBROUTINE = enum.auto()
    RULE = enum.auto()


class Aliasing(enum.Enum):
    """Whether a result shares memory with the first argument."""

    NEVER = enum.auto()
    SOMETIMES = enum.auto()
    ALWAYS = enum.auto()


class OneOf:
    """What an `example` returns when the kind of the result depends on the values."""

    def __init__(self, *examples: object) -> None:
        self.examples = examples


@dataclass(eq=False)
class Template:
    style: Style
    formula: Function | None = None
    wrt: tuple[str, ...] = ()
    """The parameters that may carry a derivative."""
    inert: tuple[str, ...] = ()
    """Parameters that the derivative does not depend on, such as a condition. Any other is refused if it varies."""
    example: Function | None = None
    """Runs on tiny arrays in place of the function, to find the kind of its result."""
    aliasing: Aliasing = Aliasing.NEVER
    read_only: bool = False
    """The view cannot be written, and its elements may overlap."""
    by_layout: bool = False
    """Whether the result is a view depends on the argument's strides."""
    sequence: bool = False
    """The first argument is a list of arrays, not one array."""
    real: bool = False
    """Applies only where no argument can be complex."""
    on_gpu: bool = False
    """Applies only where the arrays are known to be on a GPU."""
    when: Callable[..., bool] | None = None
    """Applies only where this holds. It gets the arguments by name; one that is not constant is a placeholder."""
    broadcasts: bool = False
    """The result has the broadcast shape of the arguments."""
    adjoint: Function | None = None
    """A reverse formula that is faster than the transpose of a general one."""

    @functools.cached_property
    def signature(self) -> inspect.Signature | None:
        """The formula's signature as callers see it: without what the engine supplies."""
        if self.formula is None:
            return None
        full = inspect.signature(self.formula)
        supplied = (
            set() if self.style is Style.COMPOSITE else {"y", "dy", "length", "used", *(f"d{n}" for n in self.wrt)}
        )
        kept = [p for p in full.parameters.values() if not (p.kind is p.KEYWORD_ONLY and p.name in supplied)]
        return full.replace(parameters=kept)

    @functools.cached_property
    def _binder(self) -> Binder | None:
        return Binder(self.signature) if self.signature else None

    @functools.cached_property
    def positional(self) -> tuple[str, ...]:
        """The parameters in order, up to a starred one."""
        parameters = list(self.signature.parameters.values()) if self.signature else []
        star = next((i for i, p in enumerate(parameters) if p.kind is p.VAR_POSITIONAL), len(parameters))
        return tuple(parameter.name for parameter in parameters[: star + 1])

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The given arguments by parameter name. Raises TypeError for one that the formula does not name."""
        return self._binder(args, kwargs) if self._binder else {}


TEMPLATES: dict[Any, list[Template]] = {}
METHODS: dict[str, Function] = {}
ATTRIBUTES: dict[str, Function] = {}
RECORDED: dict[Any, Function] = {}
USER_RULES: dict[Any, list[Template]] = {}
"""Those of TEMPLATES that came from outside s2sad."""
STRUCTURAL: set[Any] = set()
HELPERS: dict[Function, bool] = {}
"""Functions that generated modules carry with them, and whether each is inlined when ranks are known."""


def _register(style: Style, functions: tuple[Any, ...], count: int | None, options: dict[str, Any]) -> Callable[[F], F]:
    def decorate(formula: F) -> F:
        parameters = inspect.signature(formula).parameters.values()
        positional = tuple(p.name for p in parameters if p.kind is not p.KEYWORD_ONLY)
        template = Template(style, formula, **{"wrt": positional[:count], **options})
        for function in functions:
            TEMPLATES.setdefault(function, []).append(template)
        return formula

    return decorate


def elementwise(*functions: Any, **options: Any) -> Callable[[F], F]:
    """The formula gives one partial derivative for each input; `y` is the result."""
    return _register(Style.ELEMENTWISE, functions, None, {"broadcasts": True, **options})


def real_valued(*functions: Any, **options: Any) -> Callable[[F], F]:
    """An elementwise function from complex to real. The formula gives d/dRe + i d/dIm."""
    return _register(Style.REAL_VALUED, functions, None, {"broadcasts": True, **options})


def reduction(*functions: Any, **options: Any) -> Callable[[F], F]:
    """The formula gives each element's partial derivative; `y` is the result with its axes kept."""
    return _register(Style.REDUCTION, functions, 1, options)


def linear(*functions: Any, **options: Any) -> Callable[[F], F]:
    """The function is its own tangent, and the formula is its adjoint."""
    return _register(Style.LINEAR, functions, 1, options)


def view(*functions: Any, aliasing: Aliasing = Aliasing.ALWAYS, **options: Any) -> Callable[[F], F]:
    """A linear function whose result shares memory with its first argument."""
    return linear(*functions, aliasing=aliasing, **options)


def multilinear(*functions: Any, **options: Any) -> Callable[[F], F]:
    """The function is linear in each of `wrt` (the first two by default). The formula gives each transpose."""
    return _register(Style.MULTILINEAR, functions, 2, options)


def general(*functions: Any, **options: Any) -> Callable[[F], F]:
    """The formula gives the tangent from `d<name>` for each of `wrt`; reverse mode transposes it."""
    return _register(Style.GENERAL, functions, 1, options)


def write(*functions: Any, **options: Any) -> Callable[[F], F]:
    """A linear update of the first argument in place. The formula takes the adjoint out of its shadow."""
    return _register(Style.WRITE, functions, None, options)


def composite(*functions: Any, **options: Any) -> Callable[[F], F]:
    """The function is defined by other primitives, and needs no derivative of its own."""
    return _register(Style.COMPOSITE, functions, None, options)


def constant(*functions: Any, **options: Any) -> None:
    """The derivative of these functions is zero wherever it exists."""
    for function in functions:
        TEMPLATES.setdefault(function, []).append(Template(Style.CONSTANT, **options))


def no_derivative(*functions: Any, **options: Any) -> None:
    """These functions make new values of a kind that examples can tell, and are refused if an argument varies."""
    for function in functions:
        TEMPLATES.setdefault(function, []).append(Template(Style.NO_DERIVATIVE, **options))


def recorded(*functions: Any) -> Callable[[F], F]:
    """The functions call back into the user's code, or build objects, so only the general path can follow them.

    The formula runs as plain Python. It gets the recorder, and then the arguments of a call that reaches a derivative.
    """

    def decorate(formula: F) -> F:
        RECORDED.update(dict.fromkeys(functions, formula))
        return formula

    return decorate


def structural(function: F) -> F:
    """This function only moves references and reads settings. The compiler runs it, if all that it gets is constant."""
    STRUCTURAL.add(function)
    return function


def helper(function: F) -> F:
    """Print this function in the generated module and call it there, instead of inlining it."""
    HELPERS[function] = False
    return function


def helper_if_rank_unknown(function: F) -> F:
    """Inline this function where its tests on ranks fold away, and otherwise call it as a helper."""
    HELPERS[function] = True
    return function


def method(name: str) -> Callable[[F], F]:
    """`array.name(...)` means this function, with the array as its first argument."""

    def decorate(function: F) -> F:
        METHODS[name] = function
        return function

    return decorate


@functools.cache
def _template_files() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(importlib.import_module(TEMPLATE_PACKAGE).__path__)]


@functools.cache
def load_templates(library: str = "numpy") -> None:
    """Import the templates of "numpy", of "scipy", or of one subpackage such as "scipy_stats"."""
    for name in _template_files():
        if name.startswith(library) or (library == "numpy" and not name.startswith("scipy_")):
            importlib.import_module(f"{TEMPLATE_PACKAGE}.{name}")


def load_scipy_templates() -> None:
    """Import the templates of those parts of SciPy that the user has imported."""
    for name in _template_files():
        library, _, subpackage = name.partition("_")
        if library == "scipy" and f"scipy.{subpackage.partition('_')[0]}" in sys.modules:
            load_templates(name)


def is_hashable(thing: object) -> bool:
    """A ctypes function says that it is, and is not."""
    try:
        hash(thing)
    except TypeError:
        return False
    return True


def templates_of(function: object) -> list[Template]:
    """The templates of a function, in the order in which to try them."""
    return TEMPLATES.get(function, []) if is_hashable(function) else []


def is_template_code(function: object) -> bool:
    return inspect.isfunction(function) and str(function.__globals__.get("__name__")).startswith(OWN_CODE)
