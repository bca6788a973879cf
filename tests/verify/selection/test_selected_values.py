"""A test runs again if an edit changes a value that it reaches, and its neighbours do not."""

import pytest
from selecting import Cases, fails, runs, spared

pytestmark = pytest.mark.slow

GLOBALS = {
    "body": (
        "def f(): return <<1|2>>\ndef g(): return 1",
        fails("assert m.f() == 1"),
        spared("assert m.g() == 1"),
    ),
    "harmless": ("def f(): return <<2|int('2')>>", runs("assert m.f() == 2")),
    "constant": (
        "A = <<1|2>>\nB = 1\ndef a(): return A\ndef b(): return B",
        fails("assert m.a() == 1"),
        spared("assert m.b() == 1"),
    ),
    "same_value": ("A = <<60|int('60')>>", spared("assert m.A == 60")),
    "equal_but_other_type": ("A = <<1|True>>", fails("assert str(m.A) == '1'")),
    "derived": (
        "BASE = <<2|4>>\nDOUBLE = BASE * 2\nIS_EVEN = BASE % 2 == 0",
        fails("assert m.DOUBLE == 4"),
        spared("assert m.IS_EVEN"),
    ),
    "made_at_import": (
        "def make(): return [<<1|2>>]\nTABLE = make()\nOTHER = 1",
        fails("assert m.TABLE == [1]"),
        spared("assert m.OTHER"),
    ),
    "copied_by_name": (
        "A = <<1|2>>",
        fails("from copied_by_name import A\ndef test(): assert A == 1"),
    ),
    "deleted": ("<<A = 1|>>\nB = 1", fails("assert m.A"), spared("assert m.B")),
    "added": ("<<|A = 1>>\nB = 1", fails("assert not hasattr(m, 'A')"), spared("assert m.B")),
    "hides_a_builtin": ("<<|len = bool>>\ndef f(): return len('ab')", fails("assert m.f() == 2")),
    "key_order": ("D = {<<'a': 1, 'b': 1|'b': 1, 'a': 1>>}", fails("assert [*m.D] == ['a', 'b']")),
    "alias": ("A = []\nB = <<[]|A>>", fails("assert m.A is not m.B")),
    "pattern": ("import re\nP = re.compile('<<a|b>>')", fails("assert m.P.match('a')")),
    "default": (
        "def f(n=<<1|2>>): return n\ndef g(n=1): return n",
        fails("assert m.f() == 1"),
        spared("assert m.g() == 1"),
    ),
    "keyword_default": ("def f(*, n=<<1|2>>): return n", fails("assert m.f() == 1")),
    "never_bound": (
        "def f(a<<|=0>>): pass",
        fails("try: m.f()\nexcept TypeError: return\nassert False"),
    ),
    "closure": (
        "def adder(n): return lambda x: x + n\nadd = adder(<<1|2>>)",
        fails("assert m.add(1) == 2"),
    ),
    "decorator": (
        "def negated(f): return lambda: -f()\n<<|@negated>>\ndef f(): return 1",
        fails("assert m.f() == 1"),
    ),
    "module_hook": (
        "<<|def __getattr__(name): return {}.get(name) if name == 'x' else object.x>>",
        fails("assert not hasattr(m, 'x')"),
    ),
    "computed_global": (
        "rate_a = <<1|2>>\ndef rate(kind): return globals()['rate_' + kind]",
        fails("assert m.rate('a') == 1"),
    ),
    "listed": ("A = 1\n<<|B = 1>>", fails("assert sum(it.isupper() for it in dir(m)) == 1")),
    "docstring": (
        "def f():\n    '<<old|new>>'\n    return 1",
        fails("assert m.f.__doc__ == 'old'"),
        spared("assert m.f() == 1"),
    ),
    "annotation": (
        "def f(n: <<int|str>>): return n",
        fails("assert m.f.__annotations__ == {'n': int}"),
        spared("assert m.f(1) == 1"),
    ),
    "signature": (
        "import inspect\ndef f(n: <<int|str>>): pass",
        fails("assert str(m.inspect.signature(m.f)) == '(n: int)'"),
    ),
    "source_text": (
        "import inspect\ndef f(): pass  # <<old|new>>",
        fails("assert 'old' in m.inspect.getsource(m.f)"),
    ),
}
CLASSES = {
    "member": (
        "class A:\n    size = <<1|2>>\n    colour = 1",
        fails("assert m.A().size == 1"),
        spared("assert m.A().colour == 1"),
    ),
    "base": (
        "class X: n = 1\nclass Y: n = 2\nclass A(<<X|Y>>): pass",
        fails("assert m.A().n == 1"),
        spared("assert m.X().n == 1"),
    ),
    "override": (
        "class A:\n    def f(self): return 1\nclass B(A):\n    <<pass|def f(self): return 2>>",
        fails("assert m.B().f() == 1"),
        spared("assert m.A().f() == 1"),
    ),
    "unused_method": (
        "class A:\n    def f(self): return 1\n    <<|def unheard_of(self): return 2>>",
        spared("assert m.A().f() == 1"),
    ),
    "dunder": (
        "class A:\n    <<pass|def __len__(self): return 0>>\nclass B: pass",
        fails("assert m.A()"),
        spared("assert m.B()"),
    ),
    "mangled": (
        "class A:\n    __n = <<1|2>>\n    def f(self): return self.__n",
        fails("assert m.A().f() == 1"),
    ),
    "computed_member": (
        "class A:\n    <<pass|def on_b(self): pass>>\ndef has(kind): return hasattr(A(), 'on_' + kind)",
        fails("assert not m.has('b')"),
    ),
    "computed_getattr": (
        "class A: of_b = <<1|2>>\ndef get(kind): return getattr(A(), f'of_{kind}')",
        fails("assert m.get('b') == 1"),
    ),
    "formatted": ("class A: n = <<1|2>>", fails("assert '{0.n}'.format(m.A()) == '1'")),
    "instance": (
        "class A:\n    def __init__(self, n): self.n = n\nONE, TWO = A(<<1|3>>), A(2)",
        fails("assert m.ONE.n == 1"),
        spared("assert m.TWO.n == 2"),
    ),
    "field": (
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n    n: int = <<1|2>>",
        fails("assert repr(m.A()) == 'A(n=1)'"),
    ),
    "enumerated": (
        "import enum\nclass A(enum.Enum):\n    X = 1\n    <<|Y = 2>>",
        fails("assert len(m.A) == 1"),
    ),
    "metaclass": (
        "class Meta(type):\n    def __len__(cls): return 0\nclass A(<<|metaclass=Meta>>): pass",
        fails("assert m.A"),
    ),
    "class_docstring": (
        "class A:\n    '<<old|new>>'\n    n = 1",
        fails("assert m.A.__doc__ == 'old'"),
        spared("assert m.A.n"),
    ),
    "subclasses": (
        "class A: n = 1\nclass B(A): pass\n<<|class C(A): pass>>",
        fails("assert len(m.A.__subclasses__()) == 1"),
        spared("assert m.B.n"),
    ),
    "registered": (
        "ALL = []\nclass A:\n    def __init_subclass__(cls): ALL.append(cls)\n<<|class B(A): pass>>",
        fails("assert not m.ALL"),
    ),
}
MARK = "import pytest\n@pytest.mark."
TESTS = {
    "own_body": ("", fails("assert <<1|0>>")),
    "own_comment": ("", spared("assert m  # <<old|new>>")),
    "parameter": (
        "",
        fails(MARK + "parametrize('n', [<<1|0>>], ids=['n'])\ndef test(n): assert n"),
    ),
    "unskipped": ("", fails(MARK + "skipif(<<True|False>>, reason='')\ndef test(): assert 0")),
    "strict": ("", fails(MARK + "xfail(strict=<<False|True>>)\ndef test(): pass")),
    "fixture": (
        "",
        fails("import pytest\n@pytest.fixture\ndef n(): return <<1|0>>\ndef test(n): assert n"),
    ),
    "autouse": (
        "",
        fails(
            "import pytest\n@pytest.fixture(<<|autouse=True>>)\ndef n(): 1 / 0\ndef test(): pass"
        ),
    ),
    "new_test": ("", fails("def test(): pass\n<<|def test_new(): assert 0>>")),
    "data": (
        "def read(name):\n    with open(name) as file: return file.read()",
        fails("assert m.read('edited.txt') == 'old'"),
        spared("assert m.read('kept.txt') == 'old'"),
    ),
}
DATA = {"edited.txt": "<<old|new>>", "kept.txt": "old"}


@pytest.mark.parametrize("cases", [GLOBALS, CLASSES, TESTS], ids=["globals", "classes", "tests"])
def test_an_edit_runs_the_tests_that_reach_it(repo, cases):
    assert Cases(repo, cases, DATA).check_all_at_once().starts == 1


@pytest.mark.parametrize("python", ["3.13", "3.14", "3.15"])
def test_each_later_python_selects_alike(repo, python):
    Cases(repo, GLOBALS | CLASSES, python=python).check_all_at_once()
