"""Forcing the general path, where the compiler is asked for single primitives only."""

import contextlib
from unittest import mock

from s2sad import DifferentiationError
from s2sad.api import dispatch, operators
from s2sad.frontend.context import Assumptions
from s2sad.general import functions
from s2sad.pipeline import Refusal

FORCED = DifferentiationError("the test asks for the general path")


@contextlib.contextmanager
def forced(helpers=True):
    with (
        mock.patch.object(operators, "pattern_for", dispatch.pattern_for.__wrapped__),
        mock.patch.object(dispatch, "derive", side_effect=Refusal(FORCED, Assumptions())),
        mock.patch.object(functions, "_compile", return_value=FORCED) if helpers else contextlib.nullcontext(),
    ):
        yield
