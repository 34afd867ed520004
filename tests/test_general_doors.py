"""Ways in which a derivative could leave the recorder's sight. Each is right, or refused at the user's line."""

import array
import collections
import collections.abc
import ctypes
import dataclasses
import functools
import heapq
import importlib
import inspect
import io
import queue
import sys
import threading
import weakref

import numpy as np
import pytest
import stepwise
from checking import assert_right

import s2sad
from s2sad.frontend import source

X = np.array([0.7, 1.3, 0.4])
RIGHT, REFUSED = [], []


def right(function):
    RIGHT.append(function)
    return function


def refused(reason):
    return lambda function: REFUSED.append(pytest.param(function, reason, id=function.__name__))


# Python code that built-in code calls


class Lazy:
    """Keeps the square that it is first asked for, whoever asks."""

    def __init__(self, v):
        self.v = v

    @functools.cached_property
    def square(self):
        return self.v * self.v

    def __lt__(self, other):
        return self.square < getattr(other, "square", other)

    def __gt__(self, other):
        return self.square > getattr(other, "square", other)

    def __bool__(self):
        return bool(self.square > 0)

    def __len__(self):
        return int(self.square)

    def __repr__(self):
        return f"Lazy({self.square})"

    def __invert__(self):
        return Lazy(1 / self.v)

    def __round__(self):
        return 2 * self.v

    def __le__(self, other):
        return self.v - other

    def __delitem__(self, power):
        self.v = self.v**power

    @property
    def cube(self):
        return self.v**3

    @cube.deleter
    def cube(self):
        self.v = self.v * 3


class Child(Lazy):
    @property
    def square(self):
        return 2 * super().square


@dataclasses.dataclass(order=True)
class Ranked:
    rank: float
    load: float = 0.0


class Doubling(collections.abc.Mapping):
    def __init__(self, **entries):
        self.entries = entries

    def __getitem__(self, key):
        return 2 * self.entries[key]

    def __iter__(self):
        return iter(self.entries)

    def __len__(self):
        return len(self.entries)


@right
def comparisons_and_truth(x):
    a, b, c, d, e, f, g = (Lazy(v * k) for k in (1, 2, 3) for v in x[: 3 if k < 3 else 1])
    flags = [a < b, 0.0 < c < 99, not d, bool(e or d), len(f), 1 if g else 0]
    return sum(each.square for each in (a, b, c, d, e, f, g)) * len(flags)


@right
def operators_that_give_numbers(x):
    return (~Lazy(x[0])).v + round(Lazy(x[1])) + (Lazy(x[2]) <= x[0])


@right
def deletions(x):
    a = Lazy(x[0])
    del a[2], a.cube
    return a.v * x


@right
def descriptor_through_super(x):
    return Child(x[0]).square * x


@right
def weak_proxy(x):
    a = Lazy(x[0])
    return weakref.proxy(a).cube * x


@right
def sorting_by_fields(x):
    heap = []
    for v in x:
        heapq.heappush(heap, Ranked(v, v * v))
    return heapq.heappop(heap).load * sorted(heap)[0].load * max(heap).rank + len(repr(heap)[:3])


@right
def mappings_written_in_python(x):
    m = Doubling(a=x[0], b=x[1])
    merged = {}
    merged.update(m)
    return (lambda a, b: a * b)(**m) + {**m}["a"] * dict(m)["b"] + merged["a"]


def evaluated_at_two(function):
    return function(2.0) ** 2


@right
def decorator_that_computes(x):
    @evaluated_at_two
    def scaled(k):
        return k * x

    return scaled


@right
def default_factory(x):
    table = collections.defaultdict(functools.partial(np.sin, x))
    return table["new"]


@right
def local_variables(x):
    y = x * 2
    return (lambda x, y: x * y)(**locals())


@refused("Lazy.__lt__ computes")
def sorting_that_keeps_results(x):
    return sorted(map(Lazy, x))[0].square * x


@refused("Lazy.__repr__ computes")
def text_that_keeps_results(x):
    a = Lazy(x[0])
    return len(f"{a!r}"[:2]) * a.square * x


@refused("Lazy.cube")
def pattern_with_a_property(x):
    match [Lazy(x[0])]:
        case [Lazy(cube=cube)]:
            return cube * x


def squaring():
    value = 0.0
    while True:
        value = yield value * value


PRIMED = squaring()
next(PRIMED)


@refused("squaring, which began unrecorded")
def generator_from_before_the_call(x):
    return PRIMED.send(x[0]) * x


@right
def nditer_that_writes(x):
    out = np.ones(3)
    for cell in np.nditer(out, op_flags=["readwrite"]):
        cell[...] = cell * x[0]
    return out + x


@right
def nditer_that_began_before_its_array_had_a_derivative(x):
    out = np.ones(3)
    cursor = np.nditer(out)
    out[:] = x
    return sum(cell * cell for cell in cursor) + x[0]


@right
def nditer_that_broadcasts_into_a_new_array(x):
    with np.nditer([x[:, None], [x[0], 2.0], None], ["external_loop"]) as cursor:
        for a, b, out in cursor:
            out[...] = np.sin(a) * b
        return cursor.operands[2]


@right
def nditer_moved_by_hand(x):
    out = np.zeros(3)
    cursor = np.nditer([x[::-1], out], ["multi_index"], [["readonly"], ["writeonly"]])
    while not cursor.finished:
        cursor[1] = cursor[0] * cursor.value[0] * x[cursor.multi_index]
        cursor.iternext()
    return out


@right
def nditer_over_objects(x):
    table = np.empty((1, 2), object)
    table[0, 0], table[0, 1] = x * x, x[1]
    return sum(cell.item() * x for cell in np.nditer(table.copy(), ["refs_ok"]))


@refused("works on copies")
def nditer_that_reads_through_a_buffer(x):
    return sum(cell for cell in np.nditer(x, ["buffered"], op_dtypes=complex)).real


@refused("works on copies")
def nditer_that_reads_a_copy(x):
    return sum(cell for cell in np.nditer(x, op_flags=["readonly", "copy"], op_dtypes=complex)).real


@refused("memory of a nditer")
def nditer_that_writes_through_a_buffer(x):
    out = np.ones(3, np.float32)
    with np.nditer(out, ["buffered"], ["readwrite"], [float], casting="same_kind") as cursor:
        for cell in cursor:
            cell[...] = x[0]
    return out * x


@right
def scalar_tried_as_an_array(x):
    y = np.sin(x[0])
    try:
        y[y < 0] = 0.0
    except TypeError:
        y = y * y
    try:
        return Lazy(y)[0]
    except TypeError:
        return y


@right
def fields_read_through_their_descriptors(x):
    holder = Lazy(x)
    fields = vars(Lazy)["__dict__"].__get__(holder)
    return fields["v"] * inspect.getattr_static(holder, "v") * np.generic.imag.__get__(x[0] * 2j)


class Hashed:
    def __init__(self, v):
        self.v = v

    def __hash__(self):
        return hash(tuple(self.v))

    def __call__(self, x):
        return self.v * x


class Delegating:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return vars(self)["inner"][name]

    def __call__(self, x):
        return self.gain * x


@right
def objects_whose_hooks_fail_before_they_are_built(x):
    return Hashed(x)(x) + Delegating({"gain": x[0]})(x)


DELEGATING = Delegating({"gain": 2.0})


@right
def object_whose_getattr_raises_key_errors(x):
    return DELEGATING(x) * DELEGATING.gain


class Guessing:
    def __init__(self, v):
        self.v = v

    @property
    def scale(self):
        return self.never_set

    def __getattr__(self, name):
        raise AttributeError(name)


@right
def attributes_that_raise_are_absent(x):
    return x * getattr(Guessing(x), "scale", x[0]) * (1 + hasattr(Guessing(x), "offset"))


class WithTwice(type):
    @property
    def twice(cls):
        return 2 * cls.gain


class Amplifier(metaclass=WithTwice):
    gain = 1.5


@right
def attribute_of_a_metaclass(x):
    return x * getattr(Amplifier, "twice", 1.0)


class Lender:
    def __init__(self, array):
        self.array, self.__array_interface__ = array, array.__array_interface__


@refused("read through the memory of a Lender")
def read_through_an_array_interface(x):
    out = np.zeros(3)
    alias = np.asarray(Lender(out))
    out[0] = x[0]
    return alias * x


@refused("read through the memory of a PyCapsule")
def read_through_dlpack(x):
    out = np.zeros(3)
    alias = np.from_dlpack(out)
    out[:] = x
    return alias * x


@refused("into the memory of a Lender")
def written_through_an_array_interface(x):
    out = np.zeros(3)
    np.asarray(Lender(out))[0] = x[0]
    return out * x


@right
def lent_memory_that_holds_no_derivative(x):
    out, constants = np.zeros(3), np.asarray(Lender(np.arange(3.0)))
    out[:] = x
    return out * constants


class ByRank(type):
    def __instancecheck__(cls, value):
        return np.ndim(value) == 1


class Vector(metaclass=ByRank):
    pass


class Posing(Hashed):
    @property
    def __class__(self):
        return Lazy


@right
def isinstance_that_asks_the_instance(x):
    return x * (1 + isinstance(x, Vector) + 2 * isinstance(x, int | Vector) + 4 * isinstance(Posing(x), Lazy))


@right
def view_of_a_dict_that_changes(x):
    terms = {"a": x}
    values = terms.values()
    terms["b"] = x * x
    return sum(values)


@right
def view_of_a_dict_is_no_tuple(x):
    return x * (1 + isinstance({"a": x}.values(), list | tuple))


@right
def object_found_by_its_identity(x):
    member = Hashed(x)
    return x * (1 + (member in [Hashed(x), member]) + 2 * ([member] == [member]))


class Convertible:
    def __init__(self, v):
        self.v = v

    def __array__(self, dtype=None, copy=None):
        return self.v

    def __rmul__(self, other):
        return 3 * other * self.v


class Outranking(Convertible):
    __array_priority__ = 1.0


@right
def numpy_converts_an_operand_unless_it_is_outranked(x):
    converted = x * Convertible(x) + x[0] * Convertible(x)
    return converted + x * Outranking(x) + x[1] * Outranking(x) + float(x[2]) * Convertible(x)


class Metres:
    def __init__(self, value):
        self.value = value

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.value)

    def __array_ufunc__(self, ufunc, method, *operands):
        return ufunc(*(each.value * 100 if each is self else each for each in operands))

    def __array_function__(self, function, types, args, kwargs):
        return function(self.value * 100)


@right
def operand_that_overrides_numpy(x):
    return np.multiply(x, Metres(x[0])) + np.sum(Metres(x))


# Built-in code that makes scalars from an array


@right
def flat_iterator(x):
    flat = np.outer(x, x).T.flat
    next(flat)
    return next(flat) * sum(flat)


@right
def broadcast_iterator(x):
    return sum(a * b for a, b in np.broadcast(x[:, None], x[:2]))


@right
def keywords_and_methods_that_iterate(x):
    table = {}
    table.update(zip("ab", x, strict=False))
    table |= np.array([[1.0, x[0] ** 2]])
    rest = sum(collections.deque(iterable=x)) + sum(set().union(x)) + sum(v for _, v in enumerate(iterable=x))
    return sum(table.values()) * rest


@right
def numpy_integer_and_list(x):
    return (np.int64(2) + [x[0], x[1]]) * sum(np.int64(2) * [x[2]])  # noqa: RUF005


@right
def shape_assigned_after_a_read(x):
    y = np.concatenate([x, x * x])
    last = y[4]
    y.shape = (2, 3)
    return last * y[0, 1]


@right
def rounding_into_a_tracked_array(x):
    y = x * x
    np.round(x + 0.15, 0, y)
    return y * x


@right
def conjugate_in_place(x):
    z = x * (1 + 2j)
    np.conj(z, out=z)
    return z


@refused("dtype object")
def negated_object_array(x):
    boxes = np.empty(1, object)
    boxes[0] = x[0]
    return (-boxes)[0] * x


# Memory that is not an array's


@refused("memoryview")
def memory_view_taken_earlier(x):
    y = np.zeros(3)
    view = memoryview(y)
    y[:] = x
    return view[0] * x


@refused("bytes")
def integer_view_taken_earlier(x):
    y = np.zeros(3)
    bits = y.view(np.int64)
    y[:] = x
    return bits.copy().view(float) * x


@refused("bytearray")
def borrowed_memory(x):
    memory = bytearray(24)
    np.frombuffer(memory)[:] = x
    return np.frombuffer(memory) * x


@refused("keeps differentiated numbers in a array")
def typed_array(x):
    numbers = array.array("d", [0.0])
    numbers[0] = x[0]
    return numbers[0] * x


class Pair(ctypes.Structure):
    _fields_ = (("first", ctypes.c_double),)


@refused("field of a Pair")
def typed_field(x):
    pair = Pair()
    pair.first = x[0]
    return pair.first * x


class Tagged(np.ndarray):
    pass


@refused("Tagged")
def subclass_of_ndarray(x):
    return np.asarray(np.cumsum(x.view(Tagged) ** 2))


# Text, keys and threads


def parse(text):
    return float(text)


@refused("from text")
def text_parsed_in_a_helper(x):
    return parse(f"{x[0]}") * x


@refused("from text")
def percentage(x):
    return float(f"{x[0]:.12%}"[:-1]) * x


@refused("from text")
def text_beside_a_tracked_number(x):
    return np.array([str(x[0]), x[1]], float)


@right
def digits_that_are_no_value(x):
    print(x * 6, file=io.StringIO())
    return np.ones(3, "f8") * x * float("4")


@dataclasses.dataclass(frozen=True)
class Key:
    value: float


@refused("keyed")
def cache_keyed_by_an_object(x):
    return {Key(0.7): 0.49}.get(Key(x[0]), x[0] ** 2) * x


@refused("thread")
def queue_to_a_worker(x):
    jobs = queue.Queue()
    jobs.put(x)
    return jobs.get()


def square_when_told(go, box):
    go.wait(5)
    box[:] = [v * v for v in box]


@refused("thread")
def list_shared_with_a_worker(x):
    go, box = threading.Event(), []
    worker = threading.Thread(target=square_when_told, args=(go, box))
    worker.start()
    box.append(x[0])
    go.set()
    worker.join()
    return box[0] * x


@pytest.fixture(params=[False, True], ids=["helpers compiled", "all stepwise"])
def path(request):
    with stepwise.forced(helpers=request.param):
        yield


@pytest.mark.parametrize("function", RIGHT)
def test_right(function, path):
    assert_right(function, X)


@pytest.mark.parametrize(("function", "reason"), REFUSED)
def test_refused(function, reason, path):
    for differentiate in (lambda: s2sad.vjp(function, X), lambda: s2sad.jvp(function, (X,), (X,))):
        with pytest.raises(s2sad.DifferentiationError, match=reason) as caught:
            differentiate()
        assert "test_general_doors.py:" in str(caught.value)


# State in an installed package, whose functions run unrecorded while they are given no derivative

PACKAGE = """
import functools
import numpy as np

SETTINGS, HISTORY, BUFFER, LEVEL = {"gain": 1.0}, [1.0], np.ones(3), 1.0

class Model:
    gain = 1.0
    shared = {"gain": 1.0}

def settings():
    return SETTINGS

def set_level(level):
    global LEVEL
    LEVEL = level

def fill(x):
    BUFFER[:] = x

def _product():
    return SETTINGS["gain"] * HISTORY[-1] * BUFFER[0] * LEVEL * Model.gain * Model.shared["gain"]

def response():
    return _product() ** 2

@functools.lru_cache(maxsize=0)
def cached_response():
    return response()
"""
STORES = {
    "item of a global": lambda package, x: package.SETTINGS.__setitem__("gain", x[0]),
    "item of a returned global": lambda package, x: package.settings().update(gain=x[0]),
    "appended": lambda package, x: package.HISTORY.append(x[0]),
    "global statement": lambda package, x: package.set_level(x[0]),
    "module attribute": lambda package, x: setattr(package, "LEVEL", x[0]),
    "array": lambda package, x: package.fill(x),
    "class attribute": lambda package, x: setattr(package.Model, "gain", x[0]),
    "item of a class attribute": lambda package, x: package.Model().shared.update(gain=x[0]),
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "installed.py").write_text(PACKAGE)
    folders = (*source._library_folders(), str(tmp_path))
    monkeypatch.setattr(source, "_library_folders", lambda: folders)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("installed")
    del sys.modules["installed"]


@pytest.mark.parametrize("store", STORES)
def test_a_package_finds_what_was_stored_in_it(store, package, path):
    def function(x):
        STORES[store](package, x)
        return package.response() * x

    assert_right(function, X)


def test_stored_state_behind_built_in_code_is_refused(package, path):
    def function(x):
        package.SETTINGS["gain"] = x[0]
        return package.cached_response() * x

    with pytest.raises(s2sad.DifferentiationError, match="computes with differentiated values"):
        s2sad.vjp(function, X)


SMALL_FUNCTIONS = """
import numpy as np

def first(x):
    return np.sin(x) * x

def second(x):
    return np.cos(x) * x

def steps(x):
    for _ in range(3):
        x = np.tanh(x)
    return x

def squares(x):
    return sum([v * v for v in x])
"""


def test_small_installed_callees_share_one_allowance(tmp_path, monkeypatch):
    (tmp_path / "small_functions.py").write_text(SMALL_FUNCTIONS)
    folders = (*source._library_folders(), str(tmp_path))
    monkeypatch.setattr(source, "_library_folders", lambda: folders)
    monkeypatch.setattr("s2sad.general.allowance.MOST_STATEMENTS", 1)
    monkeypatch.syspath_prepend(tmp_path)
    small = importlib.import_module("small_functions")

    def function(x):
        try:
            return small.squares(np.tile(small.steps(small.second(small.first(x))), 400))
        except KeyError:
            return 0.0

    def paths():
        notes = s2sad.grad(function).explain(X).splitlines()
        return [note.endswith(": compiled") for note in notes[1:] if not note.startswith(" ")]

    assert paths() == paths() == [True, False, True, True]
    assert_right(function, X)
    monkeypatch.setattr("s2sad.postponement.STEPS_TO_REPAY", 0)
    assert all(paths())


def test_a_library_object_that_holds_derivatives_outlives_its_compiled_constructor():
    stats, interpolate = map(pytest.importorskip, ("scipy.stats", "scipy.interpolate"))

    def uses_objects(x):
        return stats.norm(x[0], x[1]).logpdf(0.3) + interpolate.CubicSpline(np.arange(3.0), x)(0.5)

    def on_the_general_path(x):
        try:
            return stats.norm(x[0], x[1]).logpdf(0.3) + interpolate.CubicSpline(np.arange(3.0), x)(0.5)
        except KeyError:
            return 0.0

    np.testing.assert_allclose(s2sad.grad(on_the_general_path)(X), s2sad.grad(uses_objects, strict=True)(X))


def test_the_bounds_of_a_slice_carry_derivatives():
    with stepwise.forced():
        assert_right(lambda x: np.mgrid[x[0] : x[1] : 3j] * np.r_[x[2] : 2.0 : 3j], X)


def test_a_spline_that_was_built_outside():
    spline = pytest.importorskip("scipy.interpolate").CubicSpline(np.arange(3.0), X)
    with stepwise.forced():
        assert_right(lambda x: spline(x) * spline(x, 1) + spline.integrate(0.0, x[0]), X)


def test_parameters_named_after_builtins():
    def shadows(x, type, len, abs=(1.0, 2.0)):
        return np.sum(x * type * len) * abs[1]

    def calls_it(x):
        try:
            return shadows(x, type=3, len=x[0], abs=(0.0, 1.0))
        except KeyError:
            return 0.0

    assert s2sad.grad(calls_it).explain(X).endswith("compiled")
    np.testing.assert_allclose(s2sad.grad(calls_it)(X), 3 * X[0] + np.array([3 * X.sum(), 0, 0]))
