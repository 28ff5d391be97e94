"""An exact evaluator of Python expressions over results. Only the syntax that is listed here can run."""

import ast
import decimal
import operator
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from clew.errors import ToolError
from clew.evidence.numbers import as_number
from clew.plain import shorten
from clew.tools.functions import FUNCTIONS, METHODS, column, number

MAX_LENGTH = 4000
MAX_WORK = 3_000_000
RESULT_ID = re.compile(r"r\d+")

_EXACT = decimal.Context(
    prec=80, Emax=280, Emin=-280, traps=[decimal.Overflow, decimal.InvalidOperation, decimal.DivisionByZero]
)
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: (a / b).to_integral_value(decimal.ROUND_FLOOR),
    ast.Mod: lambda a, b: a - b * (a / b).to_integral_value(decimal.ROUND_FLOOR),
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
}
_CONSTANTS = {"true": True, "false": False, "null": None}
HINT = f"Use + - * / **, results by id (r1.amount, r1[0]), comprehensions, and {', '.join(FUNCTIONS)}."

Scope = dict[str, Any]


@dataclass
class Evaluation:
    """An expression's value, with the results and the literals that it was computed from."""

    source: str
    value: Any = None
    results: set[str] = field(default_factory=set)
    operands: list[tuple[Decimal | str, bool]] = field(default_factory=list)
    """The literals that the value is built from, each with whether it only scales another operand."""
    copies: bool = False
    """Whether the value is copied from a result, and not computed."""


def evaluate(source: str, look_up: Callable[[str], Any]) -> Evaluation:
    """Evaluate an expression, getting results by id from `look_up`. Raise ToolError if it cannot be evaluated."""
    if len(source) > MAX_LENGTH:
        raise ToolError(f"the expression is longer than {MAX_LENGTH} characters", "Refer to results by id.")
    source = source.strip().removesuffix("=").translate(str.maketrans({"×": "*", "÷": "/", "−": "-", "\n": " "}))
    if not re.search(r"[\[\"']|\w\(", source):  # in plain arithmetic, commas and ^ can mean only one thing
        source = re.sub(r"(?<=\d),(?=\d{3}\b)|\$", "", source).replace("^", "**")
    try:
        with warnings.catch_warnings(action="ignore"), decimal.localcontext(_EXACT):
            tree = ast.parse(source, mode="eval").body
            evaluator = _Evaluator(source, look_up)
            value = evaluator.visit(tree, {})
            operands = list(evaluator.operands(tree))
    except ZeroDivisionError:
        raise ToolError("division by zero") from None
    except decimal.DecimalException:
        raise ToolError("the result is undefined, or beyond 1e280") from None
    except (SyntaxError, RecursionError, MemoryError):
        raise ToolError("that is not an expression that can be read", HINT) from None
    except (TypeError, ValueError, LookupError) as error:
        raise ToolError(shorten(str(error), 200), HINT) from None
    copies = isinstance(tree, ast.Name | ast.Attribute | ast.Subscript)
    return Evaluation(source, value, evaluator.results, operands, copies)


class _Evaluator:
    def __init__(self, source: str, look_up: Callable[[str], Any]) -> None:
        self.source, self.look_up = source.encode(), look_up
        self.results: set[str] = set()
        self.work = 0

    def spend(self, value: Any = None) -> Any:
        size = len(value) if isinstance(value, list | dict) else len(value) // 50 if type(value) is str else 0
        self.work += 1 + size
        if self.work > MAX_WORK:
            raise ToolError("the expression takes too much work", "Avoid a loop within a loop.")
        return value

    def literal(self, node: ast.Constant) -> Any:
        if type(node.value) is float:  # from its digits, as a float would already have lost some
            return Decimal(self.source[node.col_offset : node.end_col_offset].decode())
        if node.value is None or type(node.value) in (int, str, bool):
            return node.value
        raise ValueError(f"{node.value!r} is not supported")

    def visit(self, node: ast.expr, scope: Scope) -> Any:
        self.spend()
        match node:
            case ast.Constant():
                return self.literal(node)
            case ast.Name(name):
                if name in scope or name in _CONSTANTS:
                    return scope.get(name, _CONSTANTS.get(name))
                if not RESULT_ID.fullmatch(name):
                    raise ValueError(f"{name} is not a result's id")
                self.results.add(name)
                return self.look_up(name)
            case ast.Attribute(holder, name):
                return self.spend(column(self.visit(holder, scope), name))
            case ast.Subscript(holder, ast.Slice(lower, upper, step)):
                bounds = (part and int(self.visit(part, scope)) for part in (lower, upper, step))
                return self.spend(self.visit(holder, scope)[slice(*bounds)])
            case ast.Subscript(holder, key):
                data, index = self.visit(holder, scope), self.visit(key, scope)
                return self.spend(column(data, index) if isinstance(index, str) else data[int(index)])
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [self.spend(self.visit(item, scope)) for item in items]
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                a, b = self.visit(left, scope), self.visit(right, scope)
                if isinstance(op, ast.Add) and isinstance(a, list) and isinstance(b, list):
                    return self.spend(a + b)
                return _ARITHMETIC[type(op)](number(a), number(b))
            case ast.UnaryOp(ast.Not(), operand):
                return not self.visit(operand, scope)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                return number(self.visit(operand, scope)) * (-1 if isinstance(op, ast.USub) else 1)
            case ast.BoolOp(op, parts):
                return (all if isinstance(op, ast.And) else any)(self.visit(part, scope) for part in parts)
            case ast.IfExp(test, then, otherwise):
                return self.visit(then if self.visit(test, scope) else otherwise, scope)
            case ast.Compare(left, ops, rights):
                values = [self.visit(part, scope) for part in (left, *rights)]
                return all(self.compare(op, a, b) for op, a, b in zip(ops, values, values[1:], strict=False))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return [self.spend(self.visit(item, inner)) for inner in self.scopes(loops, scope)]
            case ast.Lambda(ast.arguments(args=[argument]), body):
                return lambda row: self.visit(body, scope | {argument.arg: row})
            case ast.Call(ast.Name(name), arguments, keywords) if name in FUNCTIONS:
                named = {str(keyword.arg): self.visit(keyword.value, scope) for keyword in keywords}
                return FUNCTIONS[name](*(self.spend(self.visit(each, scope)) for each in arguments), **named)
            case ast.Call(ast.Attribute(holder, name), arguments, []) if name in METHODS:
                return METHODS[name](*(self.spend(self.visit(each, scope)) for each in (holder, *arguments)))
        raise ValueError(f"{shorten(ast.unparse(node), 60)} is not supported")

    def compare(self, op: ast.cmpop, a: Any, b: Any) -> bool:
        if isinstance(op, ast.In | ast.NotIn):
            return (a in self.spend(b)) == isinstance(op, ast.In)
        if not (isinstance(a, str) and isinstance(b, str)) and None not in (x := as_number(a), y := as_number(b)):
            a, b = x, y
        if (a is None or b is None) and isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            return False  # a gap in a column is neither above nor below
        return bool(_COMPARISONS[type(op)](self.spend(a), b))

    def scopes(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        if not loops:
            yield scope
            return
        loop = loops[0]
        targets = loop.target.elts if isinstance(loop.target, ast.Tuple) else [loop.target]
        names = [ast.unparse(target) for target in targets]
        for row in self.spend(self.visit(loop.iter, scope)):
            inner = scope | dict(zip(names, row if len(names) > 1 else [row], strict=True))
            if all(self.visit(test, inner) for test in loop.ifs):
                yield from self.scopes(loops[1:], inner)

    def operands(self, node: ast.AST, scales: bool = False) -> Iterator[tuple[Decimal | str, bool]]:
        """Yield the literals that flow into the value. Those that only select, as in a filter, are left out."""
        match node:
            case ast.Constant(value) if type(value) in (int, float, str):
                yield value if isinstance(value, str) else Decimal(self.literal(node)), scales
            case ast.BinOp(left, op, right):
                for side in (left, right):
                    is_one = isinstance(side, ast.Constant) and side.value == 1 and not isinstance(left, ast.Name)
                    is_rate = is_one and any(isinstance(part, ast.Div) for part in ast.walk(node))
                    yield from self.operands(side, is_rate or not isinstance(op, ast.Add | ast.Sub))
            case ast.UnaryOp(_, operand):
                yield from self.operands(operand, scales)
            case ast.Subscript(holder) | ast.Attribute(holder):
                yield from self.operands(holder)
            case ast.IfExp(_, then, otherwise):
                yield from (each for part in (then, otherwise) for each in self.operands(part) if each[0] not in (0, 1))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                yield from (each for each in self.operands(item) if each[0] != 1)  # sum(1 for ...) counts
                yield from (each for loop in loops for each in self.operands(loop.iter))
            case ast.Call(ast.Name("round"), [first, *_]):
                yield from self.operands(first)
            case ast.Call(ast.Attribute(holder), arguments):
                yield from (each for part in (holder, *arguments[1:]) for each in self.operands(part) if each[0] != 0)
            case ast.Call(_, arguments):
                found = (each for argument in arguments for each in self.operands(argument))
                yield from (each for each in found if not str(each[0])[:1].isalpha())  # a word names a field
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                yield from (each for item in items for each in self.operands(item))
