"""A CasADi function as C.

CasADi's own generator writes one function with its constants in the text. Here they go into a table, so that a new
device or a retrained model needs no new build; and the code comes in short parts, which compile in linear time.
"""

from dataclasses import dataclass

import casadi as ca

from dynamics_models.errors import InputError
from dynamics_models.native.cache import digest

_PART = 100  # operations
_PADDING = 4  # doubles between the lanes of two values, lest all fall into one set of the processor's cache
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
    operations = code.operations
    last_part = {each: n // _PART for n, operation in enumerate(operations) for each in operation.operands}
    slots: dict[int, int] = {}  # in the work array, of each value that a later part reads
    free: list[int] = []
    parts = []
    stride = lanes.count + _PADDING * (lanes.count > 1)
    for part, first in enumerate(range(0, len(operations), _PART)):
        lines = []
        for number, operation in enumerate(operations[first : first + _PART], first):
            operands = [
                each if isinstance(each, str) else f"v{each}" if each >= first else _at("w", slots[each], stride)
                for each in operation.operands
            ]
            lines.append(
                f"{'' if operation.statement else f'const double v{number} = '}{operation.text.format(*operands)};"
            )
            if last_part.get(number, part) > part:
                slots[number] = free.pop() if free else code.reserved + len(slots)
                lines.append(f"{_at('w', slots[number], stride)} = v{number};")
        parts.append(lines)
        free += [slots.pop(number) for number in list(slots) if last_part[number] == part]

    source = code.declarations + _source(parts, function.n_in(), lanes.count)
    name = f"kernel_{digest(source)}"
    sources = code.sources | {name: source.replace("NAME", name)}
    inputs = [function.nnz_in(index) for index in range(function.n_in())]
    work = max(code.reserved + len(free), 1) * stride
    return Listing(list(sources), inputs, function.sparsity_out(0).find(), code.constants, work), sources


class _Code:
    """A function's instructions, each value with a name of its own.

    Attributes:
        sources: With `declarations`, of the functions that it calls.
        reserved: How much of the work array, from its start, those calls take.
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
                self.operations.append(_Operation(_FORMULAS[kind], [registers[each] for each in read]))
                registers[written[0]] = len(self.operations) - 1
            else:
                raise InputError(f"CasADi's operation number {kind} has no counterpart in C")

    def _call(self, callee: ca.Function, arguments: list[str | int]) -> list[str]:
        """Call a function from one column to another, and give its results."""
        listing, sources = listed(callee, Lanes())
        given, output = self.reserved, self.reserved + len(arguments)
        work = output + len(listing.places)
        self.operations += [
            _Operation(f"w[{n}] = {{}}", [each], statement=True) for n, each in enumerate(arguments, given)
        ]
        call = f"{listing.name}(w + {given}, c + {len(self.constants)}, w + {output}, w + {work})"
        self.operations.append(_Operation(call, [], statement=True))
        self.constants += listing.constants
        self.sources |= sources
        self.declarations += f"{listing.declaration};\n"
        self.reserved = work + listing.work
        return [f"w[{n}]" for n in range(output, work)]


def _at(array: str, element: int, stride: int) -> str:
    return f"{array}[{element}]" if stride == 1 else f"{array}[{element * stride} + lane]"


def _signature(name: str, inputs: int) -> str:
    read = "".join(f"const double *restrict x{index}, " for index in range(inputs))
    return f"void {name}({read}const double *restrict c, double *restrict y, double *restrict w)"


def _source(parts: list[list[str]], inputs: int, lanes: int) -> str:
    arrays = [*(f"x{index}" for index in range(inputs)), "c", "y", "w"]
    used = " ".join(f"(void){array};" for array in arrays)
    loop = f"for (int lane = 0; lane < {lanes}; lane++) " if lanes > 1 else ""
    text = [
        f"static __attribute__((noinline)) {_signature(f'NAME_{number}', inputs)} {{\n  {used}\n  {loop}{{\n    "
        + "\n    ".join(lines)
        + "\n  }\n}\n"
        for number, lines in enumerate(parts)
    ]
    calls = "".join(f"  NAME_{number}({', '.join(arrays)});\n" for number in range(len(parts)))
    return "".join(text) + f"{_signature('NAME', inputs)} {{\n{calls}}}\n"
