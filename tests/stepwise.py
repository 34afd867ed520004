"""Forcing the general path, where the compiler is asked for single primitives only."""

import contextlib
from unittest import mock

from s2sad import DifferentiationError
from s2sad.cache.entries import Product
from s2sad.conditions import Conditions
from s2sad.dispatch import invocation, specialisations
from s2sad.general import functions

FORCED = DifferentiationError("the test asks for the general path")


@contextlib.contextmanager
def forced(helpers=True):
    with (
        mock.patch.object(invocation, "pattern_for", specialisations.pattern_for.__wrapped__),
        mock.patch.object(specialisations, "_product", return_value=Product(Conditions(), refusals={"numpy": FORCED})),
        mock.patch.object(functions, "compile_call", return_value=FORCED) if helpers else contextlib.nullcontext(),
    ):
        yield
