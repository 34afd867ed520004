"""A module of PTX as C, which exports `launch_NAME` for each kernel."""

import collections
import itertools
import re

from emulator.instructions import Instruction

FUNCTION = re.compile(
    r"\.(entry|func)\s+(?:\((?P<result>[^)]*)\))?\s*(?P<name>[\w$]+)\s*(?:\((?P<takes>[^)]*)\))?[^;{]*"
)
VARIABLE = re.compile(
    r"\.(?P<space>global|const|shared|local|param)(?:\s+\.align \d+)?\s+\.[usbf](?P<bits>\d+)\s+(?P<name>[\w$]+)"
    r"(?:\[(?P<count>\d*)\])?(?:\s*=\s*(?P<values>[^;]*))?"
)
STATEMENT = re.compile(r"\s*(?:(?P<brace>[{}])|(?P<label>[\w$]+):(?!:)|(?P<text>[^;]*);)")
OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,]+")
SPECIAL = {"%laneid": "self->lane", "WARP_SZ": "32"}
SPECIAL |= {f"%{name}.{axis}": f"{name}[{k}]" for name in ("ntid", "ctaid", "nctaid") for k, axis in enumerate("xyz")}
SPECIAL |= {f"%tid.{axis}": f"self->tid[{k}]" for k, axis in enumerate("xyz")}


def _size(variable):
    return -(-int(variable["bits"]) // 8 * int(variable["count"] or 1) // 16) * 16


class Module:
    def __init__(self):
        self.symbols, self.shared_size, self.lines = {}, 0, []

    def declare(self, variable):
        name = variable["name"]
        if variable["space"] == "shared":
            is_dynamic = variable["count"] == ""
            self.symbols[name] = str(1 << 14 if is_dynamic else self.shared_size)
            self.shared_size += _size(variable)
            return
        values = re.sub(r"\b0[fd]", "0x", variable["values"] or "0").strip("{}")
        values = re.sub(r"generic\((\w+)\)", r"(u64)g\1", values)
        self.lines.append(f"static _Alignas(16) u{variable['bits']} g{name}[{variable['count'] or 1}] = {{{values}}};")
        self.symbols[name] = f"g{name}"


class Function:
    """Its registers and its local variables lie in a frame."""

    def __init__(self, heading, module):
        self.module, self.name, self.is_kernel = module, heading["name"], heading[1] == "entry"
        parameters = re.findall(
            r"([\w$]+)(?:\[\d*\])?\s*(?:,|$)", f"{heading['result'] or ''},{heading['takes'] or ''}"
        )
        self.symbols = {name: f"arguments[{k}]" for k, name in enumerate(parameters)}
        self.registers, self.size, self.labels = collections.ChainMap(), 0, itertools.count()
        self.leaving = "self->state = DONE; return;" if self.is_kernel else "return;"

    def reserve(self, size):
        self.size += size
        return f"(frame + {self.size - size})"

    def register(self, name):
        if name not in self.registers:
            self.registers.maps[-1][name] = self.reserve(16)
        return f"(*(Register*){self.registers[name]})"

    def value(self, name, kind):
        known = SPECIAL.get(name) or self.symbols.get(name) or self.module.symbols.get(name)
        return f"(({kind})(u64){known})" if known else f"{self.register(name)}.{kind}"

    def label(self):
        return f"resumed_{next(self.labels)}"

    def call(self, operands):
        name = next(each for each in operands if not each.startswith("("))
        passed = re.findall(r"[\w$]+", " ".join(each for each in operands if each.startswith("(")))
        if name in ("__assertfail", "vprintf"):
            return "FAIL(TRAP)" * (name == "__assertfail")
        return f"f{name}(self, (void*[]){{{''.join(f'{self.symbols[each]},' for each in passed)} 0}});"

    def statement(self, text):
        if text.startswith(".reg"):
            self.registers.update({name: self.reserve(16) for name in re.findall(r"([%\w]+)\s*(?:,|$)", text)})
        if text.startswith("."):
            variable = VARIABLE.match(text)
            if variable and variable["space"] == "shared":
                self.module.declare(variable)
            elif variable:
                self.symbols[variable["name"]] = self.reserve(_size(variable))
            return ""
        test, opcode, rest = re.fullmatch(r"(?:@(\S+)\s+)?([\w.:]+)(.*)", text, re.DOTALL).groups()
        operands = OPERAND.findall(re.sub(r"\s", "", rest))
        instruction = Instruction(opcode, operands, self)
        code = self.call(operands) if instruction.name == "call" else instruction.code()
        return f"if ({instruction.read(test, 'u8')}) {{ {code} }}" if test else f"{{ {code} }}"

    def translate(self, text, position):
        """The C, and where the body that begins at the position ends."""
        lines = []
        while self.registers.maps[1:] or not lines:
            found = STATEMENT.match(text, position)
            position = found.end()
            if found["brace"]:
                self.registers = self.registers.new_child() if found["brace"] == "{" else self.registers.parents
            lines.append(f"{found['label']}:;" if found["label"] else found["text"] and self.statement(found["text"]))
        body, name = "\n".join(filter(None, lines)), self.name
        if not self.is_kernel:
            frame = f"_Alignas(16) u8 frame[{self.size}];"
            return f"static void f{name}(Thread* self, void** arguments) {{ {frame}\n{body} }}", position
        return (
            f"static void f{name}(Thread* self, u8* frame, void** arguments) {{\n"
            f"if (self->next) goto *self->next;\n{body} end: (void)&&end; {self.leaving} }}\n"
            f"int launch_{name}(u32* sizes, void** given) {{ return run_grid(f{name}, {self.size}, sizes, given); }}"
        ), position


def as_c(text):
    text, module, functions, position = re.sub(r"//.*", "", text), Module(), [], 0
    while True:
        heading = FUNCTION.search(text, position)
        for variable in VARIABLE.finditer(text, position, heading.start() if heading else len(text)):
            module.declare(variable)
        if not heading:
            return "\n".join([*module.lines, *functions])
        if text[heading.end()] == ";":
            functions.append(f"static void f{heading['name']}(Thread*, void**);")
            position = heading.end()
        else:
            code, position = Function(heading, module).translate(text, heading.end())
            functions.append(code)
