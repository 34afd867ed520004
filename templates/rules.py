"""Calling a user's own derivative rule, and checking what it gives."""

from typing import Any

from s2sad.templates.buffers import direction_like
from s2sad.trees import leaves_beside, with_leaves

Arguments = tuple[Any, ...]


def split(args: Arguments, nondiff_argnums: tuple[int, ...]) -> tuple[Arguments, Arguments]:
    """The arguments that a rule does not cover, and those that it does."""
    covered = [arg for i, arg in enumerate(args) if i not in nondiff_argnums]
    return tuple([args[i] for i in sorted(nondiff_argnums)]), tuple(covered)


def checked(primal: Any, given: Any, name: str) -> list[Any]:
    return [direction_like(leaf, part, text) for leaf, part, text in leaves_beside(primal, given, name)]


def by_forward_rule(rule: Any, others: Arguments, primals: Arguments, tangents: Arguments) -> tuple[Any, Any]:
    returned = rule(*others, primals, tangents)
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise TypeError("a rule given to defjvp must return a pair: (value, tangent)")
    return returned[0], with_leaves(returned[0], checked(returned[0], returned[1], "the rule's tangent"))


def by_backward_rule(backward: Any, others: Arguments, primals: Arguments, residuals: Any, cotangent: Any) -> Any:
    """A derivative for each leaf of the primals."""
    returned = backward(*others, residuals, cotangent)
    if not isinstance(returned, tuple) or len(returned) != len(primals):
        raise TypeError(f"a backward rule must return a tuple with an item for each of {len(primals)} arguments")
    return tuple(checked(primals, returned, "the backward rule's result"))
