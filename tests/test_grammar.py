"""Whatever --args holds, it gives kinds or a usage error."""

import warnings

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from s2sad.cli import values
from s2sad.cli.declarations import ANY, array, scalar
from s2sad.cli.grammar import TYPES, parse_kinds
from s2sad.cli.usage import UsageError

SEEDED = settings(max_examples=150, derandomize=True, database=None, deadline=None)
WORDS = [*TYPES, "any", "None", "True", "x", "3", "-1", "1.5", "2j", "'a'", "...", "**", "lambda", " if "]
WORDS += "()[]{}:,=*.#'\"\\ \n"
LEAVES = st.one_of(
    st.sampled_from([("any", ANY), ("None", None), ("'a'", "a"), *((name, scalar(TYPES[name])) for name in TYPES)]),
    st.builds(
        lambda name, rank: (f"{name}[{','.join(':' * rank)}]", array(TYPES[name], rank)),
        st.sampled_from(list(TYPES)),
        st.integers(1, 4),
    ),
)


def containers(parts):
    def hold(items, cls):
        texts, kinds = [text for text, _ in items], [kind for _, kind in items]
        if cls is dict:
            return "{" + "".join(f"{i}: {text}, " for i, text in enumerate(texts)) + "}", dict(enumerate(kinds))
        return ("({})" if cls is tuple else "[{}]").format("".join(f"{text}, " for text in texts)), cls(kinds)

    return st.builds(hold, st.lists(parts, max_size=3), st.sampled_from([tuple, list, dict]))


KINDS = st.recursive(LEAVES, containers, max_leaves=6)


@st.composite
def mistyped(draw):
    text = draw(KINDS)[0]
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(st.sampled_from(["", *WORDS])) + text[start + draw(st.integers(0, 3)) :]


def parse_values(text):
    return values.parse_values(text, np.random.default_rng(0))


@SEEDED
@given(KINDS, KINDS)
def test_kinds_are_read_as_written(first, second):
    assert parse_kinds(f"{first[0]}, y={second[0]}") == ([first[1]], {"y": second[1]})


@SEEDED
@given(mistyped() | st.lists(st.sampled_from(WORDS)).map("".join) | st.text())
@example("\0")
@example("\udcff")
@example(r"'\d'")
@example("-" * 500 + "1")
@example("-" * 10_000 + "1")
@example("x" + ".x" * 10_000)
@example("0x" + "f" * 5_000)
@example("0x" + "f" * 500 + "+1j")
def test_any_text_is_read_or_is_a_usage_error(text):
    for parse in (parse_kinds, parse_values):
        try:
            with warnings.catch_warnings(record=True, action="always") as shown:
                parse(text)
        except UsageError as error:
            assert "--args" in str(error)
        assert not shown


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_kinds, "{'a': f64, 'a': f32}", "key 'a' twice"),
        (parse_kinds, f"f64[{':,' * 65}]", "at most 64 axes"),
        (parse_values, f"f64[{'1,' * 65}]", "cannot make"),
        (parse_values, f"f64[{10**9},{10**9}]", "cannot make"),
    ],
)
def test_the_cause_is_named(parse, text, cause):
    with pytest.raises(UsageError, match=cause):
        parse(text)
