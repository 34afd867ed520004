"""Every template, in both modes, real and complex, against finite differences."""

import functools
import importlib
import pkgutil
from collections import defaultdict

import numpy as np
import pytest
import run
import samples
import stepwise
from case import Case, leaves, tree_map
from checking import HAS_SCIPY, OLDER_LIBRARIES, assert_right, is_too_new
from fuzz import moved_samples

import s2sad
from s2sad import registry
from s2sad.cache import storage
from s2sad.dispatch.specialisations import pattern_for
from s2sad.frontend import calls, primitives
from s2sad.modes import sweep
from s2sad.templates import special_cases

registry.load_templates()
if HAS_SCIPY:
    registry.load_templates("scipy")
for module in pkgutil.iter_modules(samples.__path__):
    if HAS_SCIPY or not module.name.startswith("scipy"):
        importlib.import_module(f"samples.{module.name}")


def has_formula(template):
    """A guard has no mathematics. Those are in test_special_cases.py."""
    return template.formula and template.formula.__module__ != special_cases.__name__


WITH_FORMULA = [(f, t) for f, templates in registry.TEMPLATES.items() for t in templates if has_formula(t)]
METHODS = [(name, None) for name, function in registry.METHODS.items() if not registry.templates_of(function)]


def title(function, template):
    name = function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)
    return f"{template.formula.__module__.rpartition('.')[2]}.{template.formula.__name__}-{name}" if template else name


@pytest.fixture
def used(monkeypatch):
    """The templates that the compiler expands or differentiates."""
    monkeypatch.setenv("S2SAD_CACHE", "off")
    monkeypatch.setattr(storage, "_unwritten", defaultdict(dict))
    pattern_for.cache_clear()
    found = set()
    apply_template, kept = primitives.apply_template, sweep.Sweep._kept

    def applying(ctx, function, template, *rest):
        found.add(template)
        return apply_template(ctx, function, template, *rest)

    def keeping(self, op):
        found.add(op.template)
        return kept(self, op)

    monkeypatch.setattr(primitives, "apply_template", applying)
    monkeypatch.setattr(calls, "apply_template", applying)
    monkeypatch.setattr(sweep.Sweep, "_kept", keeping)
    return found


def tilted(x):
    """Moved off the real axis, by amounts that differ from element to element."""
    return x + 0.3j * np.sin(7.0 * x + 1.0) if np.isrealobj(x) else x


def variants(sample):
    yield sample.args
    if sample.complex_too:
        yield tree_map(tilted, sample.args)
        inexact = [i for i, arg in enumerate(sample.args) if leaves(arg)]
        for i in inexact if len(inexact) > 1 else []:
            yield tuple(tree_map(tilted, arg) if j == i else arg for j, arg in enumerate(sample.args))


def samples_of(function):
    """Those that the installed library takes, and whether they are all."""
    found = [sample for sample in samples.SAMPLES if sample.function == function]
    assert found, "this template has no sample in tests/samples"
    taken = [sample for sample in found if not is_too_new(functools.partial(sample.call, function), sample.args)]
    return taken, len(taken) == len(found)


@pytest.mark.exhaustive
@pytest.mark.parametrize("function", [pytest.param(f, id=title(f, t)) for f, t in dict(WITH_FORMULA + METHODS).items()])
def test_templates_of(function, used):
    found, complete = samples_of(function)
    for sample in found:
        for args in variants(sample):
            call = functools.partial(sample.call, function)
            assert_right(call, *args, wrt=tuple(i for i, arg in enumerate(args) if leaves(arg)), strict=True)
        # A helper's sample keeps to what the templates give it. Outside their domains, older functions differ.
        if not (registry.is_template_code(function) or OLDER_LIBRARIES):
            moved_samples.check_near(sample)
    if not complete:
        pytest.skip("some samples need a newer NumPy or SciPy")
    on_host = [t for t in registry.templates_of(function) if has_formula(t) and not t.on_gpu]
    missed = [t.formula.__name__ for t in on_host if t not in used]
    assert not missed, "no sample of this function reaches these templates"


@pytest.mark.exhaustive
@pytest.mark.parametrize("function", [pytest.param(f, id=title(f, t)) for f, t in dict(WITH_FORMULA + METHODS).items()])
def test_on_the_general_path(function):
    """The formulas are the same, but the recorder must find each derivative among the arguments."""
    for sample in samples_of(function)[0]:
        wrt = tuple(i for i, arg in enumerate(sample.args) if leaves(arg))
        with stepwise.forced():
            run.reverse(s2sad, Case(functools.partial(sample.call, function), sample.args, wrt, None, False), {})


@pytest.mark.parametrize(("function", "template"), [pytest.param(*p, id=title(*p)) for p in WITH_FORMULA])
def test_results_share_memory_as_declared(function, template):
    """A view that is declared to be a copy would lose every write that goes through it."""
    primitive = [t for t in registry.templates_of(function) if t.style is not registry.Style.COMPOSITE]
    declared = {t.aliasing for t in primitive}
    shared = set()

    def spy(*args, **kwargs):
        result = function(*args, **kwargs)
        declined = any(name.startswith("overwrite") for name in kwargs)  # never passed on to the primitive
        if args and isinstance(args[0], np.ndarray) and isinstance(result, np.ndarray) and not declined:
            shared.add(np.shares_memory(args[0], result))
        return result

    for sample in samples_of(function)[0] if template in primitive else []:
        sample.call(spy, *tree_map(np.copy, sample.args))
    assert not (declared == {registry.Aliasing.NEVER} and True in shared)
    assert not (declared == {registry.Aliasing.ALWAYS} and False in shared)
