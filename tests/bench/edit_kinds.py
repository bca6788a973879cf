"""The kinds of edit that mutations.py makes. Each lists all that it could do to one module."""

import ast
import re
from itertools import islice, pairwise

from edit_sites import FUNCTIONS, Edit, Splice, is_docstring

OPPOSITES = {
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Lt: ">=",
    ast.LtE: ">",
    ast.Gt: "<=",
    ast.GtE: "<",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
}
COPIERS = {"dict", "list", "set", "copy", "deepcopy", "copy.copy", "copy.deepcopy"}
CLEANERS = {"pop", "clear", "close", "remove", "discard", "reset", "cache_clear", "addCleanup"}
TEARDOWNS = {"tearDown", "tearDownClass", "teardown_method", "teardown_class", "__exit__"}
SHADOWED = {"len", "sorted", "isinstance", "repr", "min", "max", "any", "all"}
# An edited test must not wander to another host or folder.
ADDRESS = re.compile(r"localhost|://|\d+\.\d+\.\d+|::|^[/.~]")
WRAPPER = """import functools
def {name}(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        {result}function(*args, **kwargs)
    return wrapper"""


def is_test(node):
    if isinstance(node, ast.ClassDef):
        return any(map(is_test, node.body))
    return isinstance(node, FUNCTIONS) and node.name.startswith("test")


def fixture_decorator(function):
    named = (it for it in function.decorator_list if "fixture" in ast.unparse(it).split("(")[0])
    return next(named, None)


def plain_functions(module):
    return [it for it in module.nodes(*FUNCTIONS) if not is_test(it) and not fixture_decorator(it)]


def changed_constants(module, root):
    for node in ast.walk(root):
        if not isinstance(node, ast.Constant) or node not in module.parents:
            continue
        if is_docstring(module.parents[node]):
            continue
        match node.value:
            case bool(value):
                yield module.rewrite(node, repr(not value))
            case int(value) | float(value):
                yield module.rewrite(node, repr(value + 1))
            case str(value) if not ADDRESS.search(value):
                yield module.rewrite(node, repr(value + "x"))


def bodies(module):
    for node in module.nodes(ast.Compare, ast.If, ast.Return, ast.Expr, ast.Raise, ast.Assign):
        if not module.enclosing[node]:
            continue
        match node:
            case ast.Compare(left, [operator], [right]):
                sides = (f"({module.text(it)})" for it in (left, right))
                yield module.rewrite(node, f" {OPPOSITES[type(operator)]} ".join(sides))
            case ast.If(test):
                yield module.rewrite(test, f"not ({module.text(test)})")
            case ast.Return(value) if value and module.text(value) != "None":
                yield module.rewrite(node, "return None")
            case ast.Expr(ast.Call()) | ast.Raise():
                yield module.rewrite(node, "pass")
            case ast.Assign(_, value):
                yield from changed_constants(module, value)


def constants(module):
    for node in module.nodes(ast.Assign, ast.AnnAssign):
        if node.value and not module.enclosing[node]:
            yield from changed_constants(module, node.value)


def defaults(module):
    for function in module.nodes(*FUNCTIONS):
        for node in filter(None, (*function.args.defaults, *function.args.kw_defaults)):
            other = module.rewrite(node, "0" if module.text(node) == "None" else "None")
            changed = next(changed_constants(module, node), other)
            yield module.edit(function, *changed.splices)


def dropped_decorators(module):
    for node in module.nodes(*FUNCTIONS, ast.ClassDef):
        for it in node.decorator_list:
            lines = module.offsets[it.lineno - 1], module.offsets[it.end_lineno]
            yield module.edit(node, Splice(*lines, b""))


def added_decorators(module):
    for node in plain_functions(module):
        if module.parents[node] is module.tree:
            for name, result in (("relayed", "return "), ("silenced", "")):
                wrapper = module.at_top(WRAPPER.format(name=name, result=result))
                yield module.edit(node, wrapper, module.insert(node.lineno, f"@{name}"))
    for node in filter(is_test, module.nodes(*FUNCTIONS)):
        for mark in ("skip", "xfail(strict=True)"):
            decorator = module.above(node, f"@pytest.mark.{mark}")
            yield module.edit(node, module.at_top("import pytest"), decorator)


def added_caches(module):
    for node in plain_functions(module):
        if any(isinstance(it, ast.Return) and it.value for it in ast.walk(node)):
            decorator = module.insert(node.lineno, "@functools.cache", node.col_offset)
            yield module.edit(node, module.at_top("import functools"), decorator)


def bases(module):
    for node in module.nodes(ast.ClassDef):
        if len(node.bases) == 1:
            yield module.rewrite(node.bases[0], "object")
        for one, other in pairwise(node.bases):
            yield module.edit(node, *module.swap(one, other))
            both = module.span(one)[0], module.span(other)[1]
            yield module.edit(node, Splice(*both, module.text(other).encode()))
    parents = {it.name: it.bases for it in module.nodes(ast.ClassDef)}
    for node in module.nodes(ast.ClassDef):
        for base in node.bases:
            for grandparent in parents.get(module.text(base), [])[:1]:
                yield module.rewrite(base, module.text(grandparent))


def imports(module):
    for node in module.nodes(ast.Import, ast.ImportFrom):
        if getattr(node, "module", "") == "__future__":
            continue
        yield module.rewrite(node, "pass")
        yield module.edit(node, module.below(node, "import colorsys"))
        if isinstance(node, ast.ImportFrom):
            for one, other in pairwise(node.names):
                yield module.rewrite(one, f"{other.name} as {one.asname or one.name}")


def deleted_names(module):
    for node in module.nodes(*FUNCTIONS, ast.ClassDef, ast.Assign, ast.AnnAssign):
        if not module.enclosing[node] and not is_test(node):
            yield module.rewrite(node, "pass")


def added_names(module):
    """Names that were absent, and that code which did not change will now find."""
    for name in sorted(SHADOWED & {it.id for it in module.nodes(ast.Name)}):
        last = module.tree.body[-1]
        yield module.edit(last, module.below(last, f"def {name}(*args, **kwargs):\n    return 0"))
    for node in module.nodes(ast.ClassDef):
        own = {it.name for it in node.body if isinstance(it, FUNCTIONS)}
        called = set(re.findall(r"\bself\.(\w+)\(", module.text(node)))
        for name in sorted((called | {"__bool__"}) - own):
            method = f"def {name}(self, *args, **kwargs):\n    return False"
            yield module.edit(node, module.below(node.body[-1], method))


def dropped_copies(module):
    for node in module.nodes(ast.Call, ast.Subscript):
        match node:
            case ast.Call(copier, [original], []) if module.text(copier) in COPIERS:
                yield module.rewrite(node, f"({module.text(original)})")
            case ast.Call(ast.Attribute(original, "copy"), [], []) | ast.Subscript(
                original, ast.Slice(None, None, None), ast.Load()
            ):
                yield module.rewrite(node, f"({module.text(original)})")


def dropped_clean_ups(module):
    def drop(statements):
        return module.edit(statements[0], *(module.replace(it, "pass") for it in statements))

    for node in module.nodes(ast.Try, ast.Delete, ast.Expr, ast.Call, *FUNCTIONS):
        match node:
            case ast.Try(finalbody=[_, *_]):
                yield drop(node.finalbody)
            case ast.Delete():
                yield drop([node])
            case ast.Expr(ast.Call(ast.Attribute(_, name))) if name in CLEANERS:
                yield drop([node])
            case ast.Call(ast.Attribute(owner, "pop") as method, [_, _]):
                yield module.rewrite(method, f"({module.text(owner)}).get")
            case ast.Call(
                ast.Attribute(ast.Name("monkeypatch"), "setattr") as method, [_, _, _], []
            ):
                yield module.rewrite(method, "setattr")
            case ast.FunctionDef(name) if name in TEARDOWNS:
                yield drop(node.body)
            case ast.Expr(ast.Yield()):
                function = module.enclosing[node]
                if function.decorator_list and node in function.body[:-1]:
                    yield drop(function.body[function.body.index(node) + 1 :])


def reordered_tests(module):
    for scope in (module.tree, *module.nodes(ast.ClassDef)):
        tests = list(filter(is_test, scope.body))
        far_apart = ((tests[it], tests[-1 - it]) for it in range(len(tests) // 2))
        for one, other in (*pairwise(tests), *far_apart):
            yield module.edit(one, *module.swap(one, other))


def deleted_tests(module):
    for node in filter(is_test, module.nodes(*FUNCTIONS, ast.ClassDef)):
        yield module.rewrite(node, "pass")


def parameters(module):
    for node in filter(is_test, module.nodes(*FUNCTIONS, ast.ClassDef)):
        for decorator in node.decorator_list:
            match decorator:
                case ast.Call(ast.Attribute(_, "parametrize"), [_, values, *_]):
                    yield from changed_constants(module, values)


def fixtures(module):
    for node in module.nodes(*FUNCTIONS):
        decorator = fixture_decorator(node)
        if not decorator and not node.name.lower().startswith("setup"):
            continue
        for statement in node.body:
            yield from changed_constants(module, statement)
            match statement:
                case ast.Return(value) | ast.Expr(ast.Yield(value)) if value:
                    yield module.rewrite(value, "None")
                case ast.Assign() | ast.Expr(ast.Call()):
                    yield module.rewrite(statement, "pass")
        if decorator:
            name, _, old = module.text(decorator).partition("(")
            for options in ("scope='module')", "scope='session')", "autouse=True)"):
                if options.lower() != old.replace('"', "'").lower():
                    yield module.edit(node, module.replace(decorator, f"{name}({options}"))


def comments(module):
    for node in module.nodes(*FUNCTIONS, ast.ClassDef, ast.Return):
        yield module.edit(node, module.above(node, "# A remark."))


def docstrings(module):
    for node in module.nodes(*FUNCTIONS, ast.ClassDef):
        first, new = node.body[0], '"""Other words."""'
        splice = module.replace(first, new) if is_docstring(first) else module.above(first, new)
        yield module.edit(node, splice)


def new_methods(module):
    for node in module.nodes(ast.ClassDef):
        yield module.edit(node, module.below(node.body[-1], "def unheard_of(self):\n    return 1"))


def data_edits(path, content):
    """Of a file that is not Python."""
    ends = [it.end() for it in islice(re.finditer(rb"\w+", content), 200)]
    for splice in (*(Splice(it - 1, it, b"q") for it in ends), Splice(0, len(content), b"")):
        yield Edit(path, (splice,), acts_at_import=False)


CODE_KINDS = {
    "body": bodies,
    "constant": constants,
    "default": defaults,
    "dropped decorator": dropped_decorators,
    "added decorator": added_decorators,
    "added cache": added_caches,
    "base": bases,
    "import": imports,
    "deleted name": deleted_names,
    "added name": added_names,
    "dropped copy": dropped_copies,
    "dropped clean-up": dropped_clean_ups,
    "reordered tests": reordered_tests,
    "deleted test": deleted_tests,
    "test parameter": parameters,
    "fixture": fixtures,
    "comment": comments,
    "docstring": docstrings,
    "new method": new_methods,
}
