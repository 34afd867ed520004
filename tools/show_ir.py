"""Prints the IR before or after a pass, while an s2sad command runs.

    python tools/show_ir.py after tidy emit model.py:loss --args "f64[:]"

A pass is any function of the compiler that takes or returns a Program. Its first call is shown.
"""

import argparse
import sys

from s2sad import cli
from s2sad.ir.nodes import If, Loop, Op, Phase, Program, Symbol, Var
from s2sad.ir.walk import map_leaves


class Text(str):
    __repr__ = str.__str__


class Listing:
    def __init__(self):
        self.names = {}

    def operand(self, operand):
        return repr(map_leaves(self.leaf, operand))

    def leaf(self, leaf):
        if isinstance(leaf, Var):
            return Text(self.names.setdefault(leaf, f"{leaf.name or 't'}{len(self.names)}"))
        return Text(f"<{leaf.text}>") if isinstance(leaf, Symbol) else leaf

    def block(self, block, indent=""):
        for statement in block:
            yield from (indent + line for line in self.statement(statement))

    def statement(self, s):
        text = self.operand
        if isinstance(s, Op):
            arguments = [*map(text, s.args), *(f"{name}={text(value)}" for name, value in s.kwargs.items())]
            call = f"{getattr(s.function, '__name__', None) or text(s.function)}({', '.join(arguments)})"
            targets = ", ".join(f"{text(var)}: {var.kind}" for var in s.targets)
            phase = "" if s.origin.phase is Phase.PRIMAL else f"  # {s.origin.phase.name.lower()}"
            yield f"{targets} = {call}{phase}" if targets else call + phase
        elif isinstance(s, If):
            yield f"if {text(s.test)}:"
            yield from self.block(s.then, "    ")
            yield from ["else:", *self.block(s.orelse, "    ")] if s.orelse else []
            yield from (f"{text(m.var)} = merge({text(m.then)}, {text(m.orelse)})" for m in s.merges)
        elif isinstance(s, Loop):
            if s.mirror and s.bounds == (0, 0, 1):
                steps = "for each step of the forward loop"
            else:
                steps = f"for {text(s.index)} in range{text(s.bounds)}" if s.bounds else f"while {text(s.test)}"
            starts = [f"{text(c.var)} = {text(c.initial)}" for c in s.carried]
            yield ", ".join([steps, *["backwards"] * s.backwards, *starts]) + ":"
            yield from self.block(s.body, "    ")
            yield from (f"    next {text(c.var)} = {text(c.next)}" for c in s.carried)
            yield from [f"    break if {text(s.stop)}"] if s.stop else []
            yield from (f"{text(c.result)} = last {text(c.var)}" for c in s.carried)
        else:
            yield f"def {text(s.var)}({s.parameter}):"
            yield from self.block(s.body, "    ")
            yield f"    return {text(s.result)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("when", choices=["before", "after"])
    parser.add_argument("name", help="the pass")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="as for s2sad")
    given = parser.parse_args()

    def watch(frame, event, result):
        if frame.f_code.co_name == given.name and event == {"before": "call", "after": "return"}[given.when]:
            for program in (each for each in (result, *frame.f_locals.values()) if isinstance(each, Program)):
                listing = Listing()
                print(*listing.block(program.body), f"return {listing.operand(program.result)}", sep="\n")
                sys.exit()

    sys.setprofile(watch)
    sys.exit(cli.main(given.command) or f"no pass called {given.name} ran")


if __name__ == "__main__":
    main()
