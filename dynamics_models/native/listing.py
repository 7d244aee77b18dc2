"""A CasADi function as C.

CasADi's own generator writes one function with its constants in the text. Here they go into a table, so that a new
device or a retrained model needs no new build; and the code comes in short parts, which compile in linear time.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from heapq import heappop, heappush

import casadi as ca

from dynamics_models.errors import InputError
from dynamics_models.native.cache import digest

_PART = 100  # operations
_PADDING = 4  # doubles between the lanes of two values, lest all fall into one set of the processor's cache
_ELEMENT = re.compile(r"(\w+)\[(\d+)")
_LIBM = "sqrt sin cos tan asin acos atan sinh cosh asinh acosh atanh exp expm1 log log1p fabs floor ceil erf"
_NAMED = {
    **{name.upper(): f"{name}({{}})" for name in _LIBM.split()},
    **{name.upper(): f"{name}({{}}, {{}})" for name in ("pow", "atan2", "fmod", "remainder", "hypot", "copysign")},
    "ASSIGN": "{}",
    "ADD": "{} + {}",
    "SUB": "{} - {}",
    "MUL": "{} * {}",
    "DIV": "{} / {}",
    "NEG": "-{}",
    "INV": "1 / {}",
    "TWICE": "2 * {}",
    "SQ": "square({})",
    "CONSTPOW": "pow({}, {})",
    "TANH": "hyperbolic({})",
    "SIGN": "signum({})",
    "FMAX": "higher({}, {})",
    "FMIN": "lower({}, {})",
    "LT": "{} < {} ? 1.0 : 0.0",
    "LE": "{} <= {} ? 1.0 : 0.0",
    "EQ": "{} == {} ? 1.0 : 0.0",
    "NE": "{} != {} ? 1.0 : 0.0",
    "NOT": "{} == 0 ? 1.0 : 0.0",
    "AND": "({} != 0) & ({} != 0) ? 1.0 : 0.0",
    "OR": "({} != 0) | ({} != 0) ? 1.0 : 0.0",
    "IF_ELSE_ZERO": "chosen({}, {})",
}
_FORMULAS = {getattr(ca, f"OP_{name}"): formula for name, formula in _NAMED.items()}


@dataclass(frozen=True)
class Lanes:
    """Many evaluations side by side: each element of the output, and of an input that `varies`, is `count` long."""

    count: int = 1
    varies: tuple[bool, ...] = ()


@dataclass(frozen=True)
class Listing:
    """What a caller needs of `void name(inputs..., constants, output, work)`.

    Attributes:
        names: Of the functions that it calls, and then its own.
        inputs: Their sizes.
        places: Of the output's entries in its column, which may be sparse.
        work: Its size.
    """

    names: list[str]
    inputs: list[int]
    places: list[int]
    constants: list[float]
    work: int

    @property
    def name(self) -> str:
        """It stands for its source."""
        return self.names[-1]

    @property
    def declaration(self) -> str:
        """In C."""
        return _signature(self.name, len(self.inputs))


@dataclass(frozen=True)
class _Operation:
    text: str
    operands: list[str | int]  # C text, or the number of the operation that gives it
    statement: bool = False  # rather than a value


def listed(function: ca.Function, lanes: Lanes) -> tuple[Listing, dict[str, str]]:
    """The listing of an SX function with one output column; and by name, its source and those of what it calls."""
    code = _Code(function, lanes)
    operations = list(code.needed().items())
    last_part = {each: n // _PART for n, (_, operation) in enumerate(operations) for each in operation.operands}
    slots: dict[int, int] = {}  # in the work array, of each value that a later part reads
    free: list[int] = []
    parts = []
    stride = lanes.count + _PADDING * (lanes.count > 1)
    for part, first in enumerate(range(0, len(operations), _PART)):
        own, lines = dict(operations[first : first + _PART]), []
        for number, operation in own.items():
            operands = [
                each if isinstance(each, str) else f"v{each}" if each in own else _at("w", slots[each], stride)
                for each in operation.operands
            ]
            text = operation.text.format(*operands)
            lines.append(f"{text};" if operation.statement else f"const double v{number} = {text};")
            if last_part.get(number, part) > part:
                slots[number] = heappop(free) if free else len(slots)
                lines.append(f"{_at('w', slots[number], stride)} = v{number};")
        parts.append("\n    ".join(lines))
        for number in [number for number in slots if last_part[number] == part]:
            heappush(free, slots.pop(number))

    own_work = max(len(free), 1) * stride
    source = code.declarations + _source(parts, function.n_in(), lanes.count, own_work)
    name = f"kernel_{digest(source)}"
    sources = code.sources | {name: source.replace("NAME", name)}
    inputs = [function.nnz_in(index) for index in range(function.n_in())]
    listing = Listing(list(sources), inputs, function.sparsity_out(0).find(), code.constants, own_work + code.reserved)
    return listing, sources


class _Code:
    """A function's instructions, each value with a name of its own.

    Attributes:
        sources: With `declarations`, of the functions that it calls.
        reserved: The size of `z`, the end of the work array, which those calls take.
    """

    def __init__(self, function: ca.Function, lanes: Lanes) -> None:
        self.operations: list[_Operation] = []
        self.constants: list[float] = []
        self.sources: dict[str, str] = {}
        self.declarations = ""
        self.reserved = 0
        registers: dict[int, str | int] = {}
        for index in range(function.n_instructions()):
            kind = function.instruction_id(index)
            read, written = function.instruction_input(index), function.instruction_output(index)
            if kind == ca.OP_CONST:
                registers[written[0]] = f"c[{len(self.constants)}]"
                self.constants.append(function.instruction_constant(index))
            elif kind == ca.OP_INPUT:
                stride = lanes.count if lanes.varies and lanes.varies[read[0]] else 1
                registers[written[0]] = _at(f"x{read[0]}", read[1], stride)
            elif kind == ca.OP_OUTPUT:
                target = _at("y", written[1], lanes.count)
                self.operations.append(_Operation(f"{target} = {{}}", [registers[read[0]]], statement=True))
            elif kind == ca.OP_CALL and lanes.count == 1:
                callee = function.instructions_sx()[index].which_function()
                registers |= zip(written, self._call(callee, [registers[each] for each in read]))
            elif kind in _FORMULAS:
                self.operations.append(self._simplest(kind, [registers[each] for each in read]))
                registers[written[0]] = len(self.operations) - 1
            else:
                raise InputError(f"CasADi's operation number {kind} has no counterpart in C")

    def needed(self) -> dict[int, _Operation]:
        """By number, the statements and the values that they use."""
        used: set[str | int] = set()
        for number, operation in reversed(list(enumerate(self.operations))):
            if operation.statement or number in used:
                used.update([number, *operation.operands])
        return {number: operation for number, operation in enumerate(self.operations) if number in used}

    def _simplest(self, kind: int, operands: list[str | int]) -> _Operation:
        """CasADi writes a choice as the sum of two values, of which one is zero."""
        if kind == ca.OP_ADD and all(self._is(each, ca.OP_IF_ELSE_ZERO) for each in operands):
            halves = [self.operations[int(each)].operands for each in operands]
            for (condition, value), (opposite, other) in halves, halves[::-1]:
                if self._is(opposite, ca.OP_NOT) and self.operations[int(opposite)].operands == [condition]:
                    return _Operation("{} != 0 ? {} : {}", [condition, value, other])
        return _Operation(_FORMULAS[kind], operands)

    def _is(self, operand: str | int, kind: int) -> bool:
        return isinstance(operand, int) and self.operations[operand].text == _FORMULAS[kind]

    def _call(self, callee: ca.Function, arguments: list[str | int]) -> list[str]:
        """Call a function from one column to another, and give its results."""
        listing, sources = _listed_callee(callee.serialize())
        given, output = self.reserved, self.reserved + len(arguments)
        work = output + len(listing.places)
        self.operations += [
            _Operation(f"z[{n}] = {{}}", [each], statement=True) for n, each in enumerate(arguments, given)
        ]
        call = f"{listing.name}(&z[{given}], &c[{len(self.constants)}], &z[{output}], &z[{work}])"
        self.operations.append(_Operation(call, [], statement=True))
        self.constants += listing.constants
        self.sources |= sources
        self.declarations += f"{listing.declaration};\n"
        self.reserved = work + listing.work
        return [f"z[{n}]" for n in range(output, work)]


@lru_cache(maxsize=4)
def _listed_callee(serialised: str) -> tuple[Listing, dict[str, str]]:
    return listed(ca.Function.deserialize(serialised), Lanes())


def _at(array: str, element: int, stride: int) -> str:
    return f"{array}[{element}]" if stride == 1 else f"{array}[{element * stride} + lane]"


def _signature(name: str, inputs: int) -> str:
    read = "".join(f"const double *restrict x{index}, " for index in range(inputs))
    return f"void {name}({read}const double *restrict c, double *restrict y, double *restrict w)"


def _source(parts: list[str], inputs: int, lanes: int, own_work: int) -> str:
    """Each part gets the arrays that it uses, from the first element that it uses, since short offsets are cheaper."""
    loop = f"for (int lane = 0; lane < {lanes}; lane++) " if lanes > 1 else ""
    functions, calls = [], []
    for number, body in enumerate(parts):
        body, origins = _rebased(body)
        pointers = ", ".join(f"{'const ' * (array[0] in 'xc')}double *restrict {array}" for array in origins)
        functions.append(
            f"static __attribute__((noinline)) void NAME_{number}({pointers}) {{\n  {loop}{{\n    {body}\n  }}\n}}\n"
        )
        calls.append(f"  NAME_{number}({', '.join(f'{array} + {origin}' for array, origin in origins.items())});\n")
    used = ", ".join(f"(void){array}" for array in (*(f"x{index}" for index in range(inputs)), "c", "z"))
    opening = f"{_signature('NAME', inputs)} {{\n  double *const z = w + {own_work};\n  {used};\n"
    return "".join([*functions, opening, *calls, "}\n"])


def _rebased(body: str) -> tuple[str, dict[str, int]]:
    origins = dict(sorted(((array, int(index)) for array, index in _ELEMENT.findall(body)), reverse=True))
    return _ELEMENT.sub(lambda match: f"{match[1]}[{int(match[2]) - origins[match[1]]}", body), origins
