"""Reads the imports and string literals of Python code without running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

_IMPORT_FUNCTIONS = ("import_module", "__import__", "run_module", "resolve_name")
_LOOKUP_METHODS = ("get", "pop", "setdefault", "getattr", "hasattr", "getenv", "getLogger")
_WRITE_FUNCTIONS = ("write_text", "write_bytes", "FileHandler", "basicConfig")
_WRITE_MODE = re.compile(r"[wax][bt]?")


@dataclass(slots=True)
class PythonSource:
    imports: list[str] = field(default_factory=list)  # a relative name has its leading dots
    literals: list[str] = field(default_factory=list)  # the strings that can be input paths
    variables: list[str] = field(default_factory=list)  # the environment variables that it reads
    has_computed_import: bool = False


def parse_python_source(code: bytes) -> PythonSource:
    source = PythonSource()
    try:
        with warnings.catch_warnings(action="ignore"):
            pending: list[ast.AST] = [ast.parse(code)]
    except (SyntaxError, ValueError, RecursionError):
        # The model's interpreter can be newer than this process's, so its imports are unknown.
        return PythonSource(has_computed_import=True)
    while pending:
        match node := pending.pop():
            case ast.Import(names):
                source.imports += [alias.name for alias in names]
            case ast.ImportFrom(module, names, level):
                package = "." * level + (module or "")
                source.imports += [f"{package}{'.' * bool(module)}{a.name}" for a in names]
            case ast.Constant(str(value)):
                source.literals.append(value)
            case ast.Subscript(reader, ast.Constant(str(name))) | ast.Call(
                reader, [ast.Constant(str(name)), *_]
            ) if _is_environment_reader(reader):
                source.variables.append(name)
            case ast.Call(args=[argument, *_]) if _get_function_name(node) in _IMPORT_FUNCTIONS:
                if isinstance(argument, ast.Constant):
                    source.imports.append(str(argument.value).partition(":")[0])
                else:
                    source.has_computed_import = True
        pending += _iterate_path_operands(node)
    return source


def _iterate_path_operands(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the children of `node`, except docstrings, lookup keys and output paths."""
    children = list(ast.iter_child_nodes(node))
    excluded: list[ast.AST | None] = []
    match node:
        case ast.Expr() | ast.Compare() | ast.Subscript():
            excluded = [child for child in children if isinstance(child, ast.Constant)]
        case ast.Dict(keys):
            excluded = [*keys]
        case ast.Call() if _is_write_call(node):
            excluded = [*children]
        case ast.Call(args=[key, *_]) if _get_function_name(node) in _LOOKUP_METHODS:
            excluded = [key]
    excluded_nodes = set(excluded)
    return (child for child in children if child not in excluded_nodes)


def _is_environment_reader(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(value, "get"):
            return _is_environment_reader(value)
        case ast.Name(name) | ast.Attribute(attr=name):
            return name in ("environ", "getenv")
    return False


def _is_write_call(call: ast.Call) -> bool:
    name = _get_function_name(call)
    return name in _WRITE_FUNCTIONS or (
        name == "open"
        and any(
            isinstance(argument, ast.Constant) and _WRITE_MODE.fullmatch(str(argument.value))
            for argument in (*call.args[-2:], *(keyword.value for keyword in call.keywords))
        )
    )


def _get_function_name(call: ast.AST) -> str:
    match call:
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""
