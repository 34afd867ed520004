"""One PTX instruction as C. Every register is a union of 64 bits, and an integer result fills it."""

import re

TYPES = {f"{letter}{bits}" for letter in "usbf" for bits in (8, 16, 32, 64)} | {"pred"}
ROUNDING_MODES = {"rm": 0x400, "rp": 0x800, "rz": 0xC00}
TO_WHOLE = {"rni": "nearbyint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
COMPARISONS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
ANY_TYPE = {"mov": "{a}", "add": "{a} + {b}", "sub": "{a} - {b}", "mul": "{a} * {b}", "neg": "-{a}"}
FLOATS = ANY_TYPE | {
    "div": "{a} / {b}",
    "rcp": "1 / {a}",
    "rsqrt": "1 / __builtin_sqrt({a})",
    "fma": "__builtin_fma{f}({a}, {b}, {c})",
    "abs": "__builtin_fabs({a})",
    "ex2": "__builtin_exp2({a})",
    "lg2": "__builtin_log2({a})",
    "copysign": "__builtin_copysign({b}, {a})",
    **{name: f"__builtin_f{name}({{a}}, {{b}})" for name in ("min", "max")},
    **{name: f"__builtin_{name}({{a}})" for name in ("sqrt", "sin", "cos", "tanh")},
}
INTEGERS = ANY_TYPE | {
    "div": "{b} ? (s128){a} / {b} : -1",
    "rem": "{b} ? (s128){a} % {b} : -1",
    "abs": "{a} < 0 ? -{a} : {a}",
    "min": "{a} < {b} ? {a} : {b}",
    "max": "{a} > {b} ? {a} : {b}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "not": "~{a}",
    "shl": "(u32){b} < {bits} ? (u64){a} << {b} : 0",
    "shr": "(s128){a} >> ((u32){b} < {bits} ? (u32){b} : {bits})",
    "popc": "__builtin_popcountll({a})",
    "clz": "{a} ? __builtin_clzll({a}) - (64 - {bits}) : {bits}",
    "brev": "reversed({a}, {bits})",
    "prmt": "permuted((u64){b} << 32 | {a}, {c})",
    "bfi": "{b} & ~(low_bits({d}) << {c}) | ({a} & low_bits({d})) << {c}",
    "bfe": "(s128)((u128)((s128){a} >> {b}) << (128 - {c})) >> (128 - {c}) & ({signed} ? -1 : low_bits({c}))",
}
ATOMIC = INTEGERS | {"exch": "{b}", "cas": "{a} == {b} ? {c} : {a}", "inc": "{a} >= {b} ? 0 : {a} + 1"}
SOURCE_LANES = {"up": "lane - by", "down": "lane + by", "bfly": "lane ^ by", "idx": "lane & fixed | by & ~fixed"}


class Instruction:
    def __init__(self, opcode, operands, scope):
        self.name, *self.flags = opcode.split(".")
        self.types = [re.sub("^b", "u", flag).replace("pred", "u8") for flag in self.flags if flag in TYPES]
        self.type = self.types[-1] if self.types else "u32"
        self.operands, self.scope, self.bits = operands, scope, int(self.type[1:])

    def flag(self, among):
        return next((flag for flag in self.flags if flag in among), None)

    def read(self, operand, kind=None):
        kind = kind or self.type
        if operand.startswith("!"):
            return f"(!{self.read(operand[1:], kind)})"
        if re.match("0[fd]", operand):
            value = f"((Register){{0x{operand[2:]}}}).{kind}"
        elif re.match(r"-?\d", operand):
            value = f"(({kind}){operand.rstrip('U')}ull)"
        else:
            value = self.scope.value(operand, kind)
        return f"flushed({value})" if kind == "f32" and "ftz" in self.flags else value

    def write(self, operand, value, kind=None):
        kind = kind or self.type
        if operand == "_":
            return ""
        if kind[0] != "f":
            return f"{self.scope.register(operand)}.u64 = ({kind})({value});"
        value = f"clamped({value}, 0, 1)" if "sat" in self.flags else value
        value = f"flushed({value})" if kind == "f32" and "ftz" in self.flags else value
        code = f"{self.scope.register(operand)}.{kind} = {value};"
        mode = self.flag(ROUNDING_MODES)
        return f"fesetround({ROUNDING_MODES[mode]}); {code} fesetround(0);" if mode else code

    def memory(self, operand, count=1):
        base, _, offset = operand.strip("[]").partition("+")
        is_shared = any(flag.startswith("shared") for flag in self.flags)
        start = f"(u64)shared + (u32)({self.read(base, 'u64')}" if is_shared else f"({self.read(base, 'u64')}"
        size = 1 if "param" in self.flags else count * self.bits // 8
        return f"{self.type}* at = aligned({start} + {offset or 0}), {size});"

    def formula(self, table, name, values):
        suffix, signed = "f" * (self.type == "f32"), int(self.type[0] == "s")
        return table[name].format(**dict(zip("abcd", values, strict=False)), bits=self.bits, f=suffix, signed=signed)

    def code(self):
        if own := getattr(self, f"_{self.name}", None):
            return own(*self.operands)
        return self.plain(*self.operands)

    def plain(self, target, *sources):
        value = self.formula(FLOATS if self.type[0] == "f" else INTEGERS, self.name, map(self.read, sources))
        return self.write(target, f"({value}) & 1" if "pred" in self.flags else value)

    def _mov(self, target, source):
        if len(parts := max(_parts(target), _parts(source), key=len)) == 1:
            return self.plain(target, source)
        bits = self.bits // len(parts)
        if source.startswith("{"):
            return self.write(
                target, "|".join(f"(u64){self.read(x, f'u{bits}')} << {k * bits}" for k, x in enumerate(parts))
            )
        pieces = (self.write(part, f"whole >> {k * bits}", f"u{bits}") for k, part in enumerate(parts))
        return f"u64 whole = {self.read(source)}; {''.join(pieces)}"

    def _dp2a(self, target, a, b, c):
        halves, quarters = (kind[0] + bits for kind, bits in zip(self.types, ("16", "8"), strict=True))
        first = 16 * ("hi" in self.flags)
        products = (
            f"(s64)({halves})({self.read(a)} >> {16 * k}) * ({quarters})({self.read(b)} >> {first + 8 * k})"
            for k in range(2)
        )
        return self.write(target, " + ".join([self.read(c), *products]))

    def _ld(self, target, address):
        parts = _parts(target)
        return self.memory(address, len(parts)) + "".join(self.write(x, f"at[{k}]") for k, x in enumerate(parts))

    def _st(self, address, source):
        parts = _parts(source)
        return self.memory(address, len(parts)) + "".join(f"at[{k}] = {self.read(x)};" for k, x in enumerate(parts))

    def _atom(self, target, address, *sources):
        value = self.formula(ATOMIC, self.flag(ATOMIC), ["old", *map(self.read, sources)])
        return f"{self.memory(address)} {self.type} old = *at; *at = {value}; {self.write(target, 'old')}"

    def _red(self, *operands):
        return self._atom("_", *operands)

    def _cvta(self, target, source):
        shift = f"{'-' if 'to' in self.flags else '+'} (u64)shared" * ("shared" in self.flags)
        return self.write(target, f"{self.read(source)} {shift}")

    def _cvt(self, target, source):
        to, value = self.types[0], self.read(source)
        if whole := self.flag(TO_WHOLE):
            value = f"__builtin_{TO_WHOLE[whole]}({value})"
        if to[0] != "f" and (whole or "sat" in self.flags):
            top = 2 ** (int(to[1:]) - (to[0] == "s"))
            value = f"clamped({value}, {-top * (to[0] == 's')}.0L, {top - 1}.0L)"
        return self.write(target, value, to)

    def _sum(self, target, first, second):
        """With the carry that `.cc` sets, and that addc, subc and madc read."""
        sign = "-" if self.name.startswith("sub") else "+"
        carry = f"{sign} self->carry" * self.name.endswith("c")
        total = f"u128 sum = (u128)(u{self.bits})({first}) {sign} (u{self.bits}){second} {carry};"
        return total + f"self->carry = sum >> {self.bits} & 1;" * ("cc" in self.flags) + self.write(target, "sum")

    def _add(self, target, a, b):
        return self.plain(target, a, b) if self.type[0] == "f" else self._sum(target, self.read(a), self.read(b))

    def _mad(self, target, a, b, c="0"):
        product = f"({self.type[0]}128){self.read(a)} * {self.read(b)}"
        if "wide" in self.flags:
            wide = f"{self.type[0]}{2 * self.bits}"
            return self.write(target, f"{product} + {self.read(c, wide)}", wide)
        return self._sum(target, f"{product} >> {self.bits * ('hi' in self.flags)}", self.read(c))

    _addc = _sub = _subc = _add
    _madc = _mad

    def _mul(self, *operands):
        return self.plain(*operands) if self.type[0] == "f" else self._mad(*operands)

    def _shf(self, target, low, high, by):
        by = f"({self.read(by)} & 31)" if "wrap" in self.flags else f"({self.read(by)} < 32 ? {self.read(by)} : 32)"
        both = f"((u64){self.read(high)} << 32 | {self.read(low)})"
        return self.write(target, f"{both} << {by} >> 32" if "l" in self.flags else f"{both} >> {by}")

    def _dp4a(self, target, a, b, c):
        first, second = (f"({kind[0]}8)({self.read(x)} >> 8 * k)" for kind, x in zip(self.types, (a, b), strict=True))
        products = f"for (int k = 0; k < 4; k++) sum += {first} * {second};"
        return f"u32 sum = {self.read(c)}; {products} {self.write(target, 'sum')}"

    def _selp(self, target, a, b, test):
        return self.write(target, f"{self.read(test, 'u8')} ? {self.read(a)} : {self.read(b)}")

    def _setp(self, target, a, b):
        a, b, how = self.read(a), self.read(b), self.flags[0]
        unordered = f"({a} != {a} || {b} != {b})"
        ordered = f"({a} {COMPARISONS[how[:2]]} {b})" if how[:2] in COMPARISONS else f"({a} < {b} || {a} > {b})"
        tests = {"nan": unordered, "num": f"!{unordered}"}
        return self.write(target, tests.get(how) or ordered + f"|| {unordered}" * how.endswith("u"), "u8")

    def _bra(self, label):
        return f"goto {label};"

    def _ret(self):
        return self.scope.leaving

    def _trap(self):
        return "FAIL(TRAP)"

    def _membar(self):
        return ""

    _fence = _membar

    def meeting(self, mask, value="0"):
        return f"self->mask = {self.read(mask, 'u32')}, self->offered = {value}; WAIT(AT_WARP, {self.scope.label()})"

    def _bar(self, *operands):
        if "warp" in self.flags:
            return self.meeting(*operands)
        return f"WAIT(AT_BLOCK, {self.scope.label()})"

    _barrier = _bar

    def _vote(self, target, test, mask):
        result = {"ballot": "votes(self)", "any": "votes(self) != 0"}[self.flags[1]]
        return self.meeting(mask, self.read(test, "u8")) + self.write(target, result)

    def _shfl(self, targets, value, by, limits, mask):
        (target, _, valid), mode = targets.partition("|"), self.flag(SOURCE_LANES)
        return (
            f"{self.meeting(mask, self.read(value))} int lane = self->lane, by = {self.read(by)} & 31,"
            f" fixed = {self.read(limits)} >> 8 & 31, last = lane & fixed | {self.read(limits)} & 31 & ~fixed,"
            f" from = {SOURCE_LANES[mode]}, ok = from {'>=' if mode == 'up' else '<='} last;"
            f" {self.write(target, 'self->met[ok ? from : lane]')} {self.write(valid or '_', 'ok')}"
        )


def _parts(operand):
    return operand.strip("{}").split(",")
