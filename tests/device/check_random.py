"""Random programs give on the device what they give on the host."""

import contextlib
import random

import numpy as np
import pytest
import stepwise
from case import flat, leaves
from fuzz import idioms, lists, mixtures, objects, shaped, statements
from fuzz.program import load
from fuzz.properties import Trial, Unsuitable
from helpers import EVERYTHING, fetched, sent

import s2sad

PATHS = {"compiled": contextlib.nullcontext, "stepped": stepwise.forced, "helpers": lambda: stepwise.forced(False)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(150 if EVERYTHING else 8))
def test_a_random_program(seed, tmp_path):
    choices = random.Random(seed)
    family, dtype = (
        choices.choice([statements, statements, shaped, lists, objects, mixtures, idioms]),
        choices.choice([np.float64, np.complex128]),
    )
    source, args, wrt = family.program(choices, dtype)
    f, args = load(source, tmp_path), fetched(sent(args))
    try:
        trial = Trial(f, args, wrt)
        gradient = trial.both_modes("on the host")
    except (Unsuitable, s2sad.DifferentiationError) as why:
        pytest.skip(str(why))
    print(source)
    tangents = sent(tuple(d if leaves(x) else None for d, x in zip(trial.tangents, args, strict=True)))
    for name, path in PATHS.items():
        with path():
            found = s2sad.value_and_grad(f, wrt)(*sent(args)), s2sad.jvp(f, sent(args), tangents)[1]
        trial.agree(name, fetched(found), ((trial.value, gradient), flat(gradient) @ flat(trial.tangents)))
