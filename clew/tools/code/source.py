"""Reading a program before it runs. It must do what Python would do, or be refused before it makes any call."""

import ast
import builtins
import contextlib
import symtable
import warnings
from collections.abc import Collection, Iterator
from typing import Any

from clew.config.texts import corrections
from clew.errors import ToolError
from clew.tools.expression import evaluate


class Source:
    """A program's source. Creating it raises ToolError if the program is refused.

    Args:
        tools: The names of the functions that are tools.
        with_effects: Those among them that are no declared reads.
    """

    def __init__(self, code: str, tools: Collection[str], with_effects: Collection[str]) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # of invalid escapes in the model's strings
                self._tree, scopes = ast.parse(code), [*_scopes(symtable.symtable(code, "program", "exec"))]
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ToolError(f"{type(error).__name__}: {error}") from None
        self._nodes, symbols = [*ast.walk(self._tree)], [each for scope in scopes for each in scope.get_symbols()]
        bound = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported() or each.is_parameter()}
        used = {each.get_name() for each in symbols if each.is_referenced() and each.is_global()}
        self.free_names = sorted(used - bound)
        """The names that it uses and does not define: tools, results and built-ins."""
        self.shadowed = sorted(bound.intersection(dir(builtins)))
        """The built-in names that it also uses for variables."""
        self.imports = [ast.unparse(node) for node in self._nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        self.text = self._with_iterators(code)
        redefined = (corrections.TOOL_REDEFINED.format(name=name) for name in sorted(bound.intersection(tools)))
        if fault := next(redefined, None) or next(self._faults(set(tools), set(with_effects)), None):
            raise ToolError(fault)

    def _faults(self, tools: set[str], with_effects: set[str]) -> Iterator[str]:
        calling, writing = self._reaching(tools), self._reaching(with_effects)
        called = {node.func for node in self._nodes if isinstance(node, ast.Call)}
        for node in self._nodes:
            if isinstance(node, ast.Await | ast.AsyncFunctionDef):
                yield corrections.NO_ASYNC
            elif isinstance(node, ast.GeneratorExp):
                yield from (corrections.EAGER_WRITE.format(name=name) for name in _names(node) & writing)
            elif isinstance(node, ast.Lambda) or (isinstance(node, ast.Name) and node not in called):
                yield from (corrections.TOOL_AS_VALUE.format(name=name) for name in _names(node) & calling)

    def _reaching(self, tools: set[str]) -> set[str]:
        """Return the tools, with the program's own functions that call one, directly or not."""
        own = {node.name for node in self._nodes if isinstance(node, ast.FunctionDef) and _names(node) & tools}
        return tools if own <= tools else self._reaching(tools | own)

    def _with_iterators(self, code: str) -> str:
        """Put `iter` around each generator expression that `next` is given, since the sandbox makes it a list."""
        lines = code.encode().splitlines(True)
        nexts = (node for node in self._nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "next")
        given = [first for node in nexts for first in node.args[:1] if isinstance(first, ast.GeneratorExp)]
        starts = [(each.lineno, each.col_offset, b"(iter(") for each in given]
        ends = [(each.end_lineno or 0, each.end_col_offset or 0, b"))") for each in given]
        for line, column, text in sorted(starts + ends, reverse=True):
            lines[line - 1] = lines[line - 1][:column] + text + lines[line - 1][column:]
        return b"".join(lines).decode()

    @property
    def constants(self) -> list[Any]:
        """The numbers and texts that the model typed, less those that only compare, index, round or count."""
        return list(dict.fromkeys(_constants(self._tree)))


def _scopes(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    yield from (each for child in table.get_children() for each in _scopes(child))


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _constants(node: ast.AST) -> Iterator[Any]:
    match node:
        case ast.Constant(value) if type(value) in (int, float, str) and value not in (0, 1, ""):
            yield value
        case ast.Subscript(holder) | ast.FormattedValue(holder) | ast.Call(ast.Name("round"), [holder, *_]):
            yield from _constants(holder)
        case ast.BinOp(ast.Constant(), _, ast.Constant()):  # its value is as typed as its operands
            with contextlib.suppress(ToolError):
                yield float(evaluate(ast.unparse(node), lambda name: None).value)
        case ast.Compare():
            return
        case _:
            yield from (each for child in ast.iter_child_nodes(node) for each in _constants(child))
