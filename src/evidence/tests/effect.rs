use proptest::prelude::*;

use super::hunks;
use crate::evidence::code_hunk::{CodeHunk, HunkKind};
use crate::evidence::source::Source;
use crate::rules::tests::fixtures;

fn hunk(path: &str, old: &str, new: &str) -> Option<CodeHunk> {
    let mut hunks = hunks(path, &format!("{old}\n"), &format!("{new}\n"));
    assert!(hunks.len() < 2, "{new}: {hunks:?}");
    hunks.pop()
}

#[test]
fn comments_and_layout_are_no_hunk() {
    let rows = [
        ("a.py", "f(a,b)", "f(\n    a,\n    b,\n)"),
        ("a.py", "x = 'a'  # why", "x=\"a\""),
        ("a.py", "x = (a, b)", "x = (a, b,)"),
        ("a.py", "x = a + \\\n  b", "x = (\n  a\n  + b\n)"),
        ("a.py", "f({\n  'a', 'b',\n})", "f({\n    'a',\n    'b',\n})"),
        ("a.py", "if a:\n  b\n  c", "if a:\n    b\n    c"),
        ("a.py", "def f():\n  r'''a'''\n  b", "def f():\n  r'''a\n  c'''\n  b"),
        ("a.py", "x = '''a\nb'''.format(\n  c\n)", "x = '''a\nb'''.format(c)"),
        ("a.py", "x = '''a\nb'''", "x = '''a\r\nb'''\r"),
        ("a.js", "x = a?.b", "x = (a?.b)"),
        ("a.py", "class A(B):\n  pass", "class A(B):\n  'Why.'"),
        ("a.go", "package a", "//go:generate stringer\npackage a"),
        ("a.js", "  f('a')", "f(\"a\");"),
        ("a.js", "x = /[/`]\\//\n// old", "x = /[/`]\\//\n// new"),
        ("a.js", "/*\n * old\n */ b", "/*\n * new\n */ b"),
        ("a.jsx", "x = <p>\n  a b\n</p>", "x = <p>\n    a\n    b\n</p>"),
        ("a.jsx", "x = <p>\n  {a}\n</p>", "x = <p>\n  {/* why */}\n  {a}\n</p>"),
        ("a.html", "<!-- old\nold -->\n<p>", "<!-- new\nnew -->\n<p>"),
        ("a.go", "var x = T{\n\tA: 1,\n}", "var x = T{\n\tA:    1,\n}"),
        ("a.go", "func f() { a(); b() }", "func f() {\n\ta()\n\tb()\n}"),
        ("a.rs", "fn f<'a>(x: &'a str) {}", "/// Why.\nfn f<'a>(\n  x: &'a str,\n)\n{\n}"),
        ("a.c", "f(a,b); /* old\nold */", "f(a,\n  b); /* new\nnew */"),
        ("a.json", "{\"a\": [1]}", "{\n  \"a\": [\n    1\n  ]\n}"),
        ("a.yml", "a: 1  ", "# why\na: 1"),
    ];
    for (path, old, new) in rows {
        assert_eq!(hunk(path, old, new), None, "{path}: {new}");
    }
}

#[test]
fn what_does_not_run_is_inert() {
    let rows = [
        ("a.py", "def f(a, b=1):\n  pass", "def f(a: int, b: int = 1) -> None:\n  pass"),
        ("a.py", "def f():\n  x = []", "def f():\n  y: int\n  x: list[int] = []"),
        ("a.py", "class A:\n  @property\n  def f(s): pass", "class A:\n  @property\n  def f(s) -> int: pass"),
        ("a.py", "x = 1", "if TYPE_CHECKING:\n  from a import B\nx = 1"),
        ("a.py", "def f(a): pass", "@overload\ndef f(a: int): ...\ndef f(a): pass"),
        ("a.py", "x = 1", "T = TypeVar('T')\nx = 1"),
        ("a.py", "class A:\n  a: int = 1", "class A:\n  a: str = 1"),
        ("a.py", "class A(TypedDict):\n  a: int", "class A(TypedDict):\n  a: int\n  b: NotRequired[str]"),
        ("a.py", "x = 1", "class A(t.TypedDict, total=False):\n  a: int\nx = 1"),
        (
            "a.py",
            "x = 1",
            "class A(Protocol[T]):\n  a: int\n  def f(s): ...\n  @property\n  def g(s):\n    'Why.'\n    ...\nx = 1",
        ),
        (
            "a.py",
            "class A(ABC):\n  x = 1",
            "class A(ABC):\n  @property\n  @abstractmethod\n  def f(s):\n    'Why.'\n  x = 1",
        ),
        ("a.py", "class A:\n  x = 1", "class A:\n  @abc.abstractmethod\n  def f(s):\n    'Why.'\n    raise B\n  x = 1"),
        ("a.ts", "class A { constructor(private b: B) {} }", "class A { constructor(private readonly b: B) {} }"),
        ("a.ts", "abstract class A {\n}", "abstract class A {\n  abstract b: B\n  declare c: C\n}"),
        ("a.py", "import json\nf('json')", "f('json')"),
        ("a.js", "import a from 'a'\nf({ a: 1 })", "f({ a: 1 })"),
        ("a.ts", "import { A, b } from 'a'\nlet c: A", "import { type A, b } from 'a'\nlet c: A"),
        ("a.ts", "function f(a) {}", "function f(this: A, a) {}"),
        ("a.rs", "fn f() {}", "#[cfg_attr(docsrs, doc(cfg(unix)))]\npub(crate) fn f() {}"),
        ("a.rs", "mod a;", "mod a;\nmod b;"),
        ("a.rs", "mod a;", "mod a;\n#[cfg(unix)]\nuse b::C;"),
        ("a.rs", "#[cfg(unix)]\nuse a::b;\n#[cfg(unix)]\nuse a::c;", "#[cfg(unix)]\nuse a::c;"),
        ("a.rs", "#[cfg(unix)]\n#[allow(unused)]\nuse a::b;\nfn f() {}", "fn f() {}"),
        ("a.py", "__version__ = '1.0'", "__version__ = '1.1'"),
        ("a.py", "__all__ = ['a',\n  'b']", "__all__ = ['a',\n  'b', 'c']"),
        ("a.py", "def _unused():\n  pass\n\nx = 1", "x = 1"),
        ("a.ts", "function f(a: string) {}", "function f<T>(a?: T): T {}"),
        ("a.ts", "x = a.b", "x = (a as B).b"),
        ("a.ts", "x = a.b", "x = a!.b satisfies C"),
        ("a.ts", "export type A =\n  | B", "export type A =\n  | C"),
        ("a.ts", "interface A {\n}", "interface A {\n  b?: () => void;\n}"),
        ("a.ts", "import type { A } from './a'", "import type { A } from './b'"),
        ("a.ts", "import { a } from './a'", "import { a, b } from './a'\nexport interface C {}"),
        ("a.ts", "f(x => x.b)", "f((x: B) => x.b)"),
        ("a.ts", "class A {}", "class A implements B {}"),
        ("a.js", "const { a } = require('a')", "const { a, b } = require('a')"),
        ("a.py", "import b\nfrom a import d, c", "from a import c, d, e\nimport b"),
        ("a.rs", "use a::b;", "use a::{b, c::{d, e}};"),
        ("a.js", "function f() {\n}", "export function f() {\n}"),
        ("a.js", "module.exports = { a }", "module.exports = { a, b }\nexports.c = c"),
        ("a.py", "a.open()", "from gzip import open\na.open()"),
        ("a.py", "import json\npost(json=1)", "post(json=1)"),
        ("a.js", "const a = 1", "const a = 1\nexport { a }"),
        ("a.ts", "x = [1]", "x = [1] as const"),
        ("a.js", "x = 1", "const a = require('a').b;\nx = 1"),
        ("a.go", "package a\nfunc unused() {\n}", "package a"),
        ("a.go", "import (\n\t\"fmt\"\n)", "import (\n\t\"fmt\"\n\t\"os\"\n)"),
        ("a.rs", "pub fn f() {}", "#[inline]\n#[allow(unused)]\npub fn f() {}"),
        ("a.c", "int a;", "#include <b.h>\nint a;"),
    ];
    for (path, old, new) in rows {
        assert_eq!(hunk(path, old, new).map(|hunk| hunk.is_inert), Some(true), "{path}: {new}");
    }
}

#[test]
fn all_else_is_code_that_a_test_could_notice() {
    let rows = [
        ("a.py", "x = (a)", "x = (a,)"),
        ("a.py", "x = a[1]", "x = a[1,]"),
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "if a:\n  b\n  c", "if a:\n  b\nc"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "x = ' '", "x = ''"),
        ("a.py", "x = 'a#b'", "x = 'a#c'"),
        ("a.py", "x = 'a'", "x = b'a'"),
        ("a.py", "x = f'{a: >5}'", "x = f'{a:>5}'"),
        ("a.py", "x = '''\na\n'''", "x = '''\na\n\n'''"),
        ("a.py", "f'{a()}'", "f'{b()}'"),
        ("a.py", "def f(a: int = 1): pass", "def f(a: int = 2): pass"),
        ("a.py", "class A(Model):\n  age: int", "class A(Model):\n  age: str"),
        ("a.py", "@dataclass\nclass A:\n  a: int = 1", "@dataclass\nclass A:\n  a: ClassVar = 1"),
        ("a.py", "class A(Generic[T], Model):\n  age: int", "class A(Generic[T], Model):\n  age: str"),
        ("a.py", "class A(TypedDict):\n  a: Annotated[int, B]", "class A(TypedDict):\n  a: Annotated[int, C]"),
        ("a.py", "class A(Protocol):\n  def f(s): return 1", "class A(Protocol):\n  def f(s): return 2"),
        (
            "a.py",
            "class A(Protocol):\n  def f(s):\n    a()\n    ...",
            "class A(Protocol):\n  def f(s):\n    b()\n    ...",
        ),
        ("a.py", "class A(B):\n  x = 1", "class A(B):\n  def close(s): ...\n  x = 1"),
        ("a.py", "@abstractmethod\ndef f(s):\n  a()\n  pass", "@abstractmethod\ndef f(s):\n  b()\n  pass"),
        ("a.js", "x = a?.b.c", "x = (a?.b).c"),
        ("a.js", "a?.b()", "(a?.b)()"),
        ("a.py", "from math import pow\npow(1, 2)", "pow(1, 2)"),
        ("a.js", "function escape() {}\nescape()", "escape()"),
        ("a.py", "from a import *\nfrom b import *", "from a import *"),
        ("a.py", "import signals  # noqa: F401\nx = 1", "x = 1"),
        ("a.rs", "const A: T = m!((a));", "const A: T = m!((a,));"),
        ("a.py", "A: TypeAlias = int", "A: TypeAlias = float"),
        ("a.py", "def f(s):\n  pass", "@abstractmethod\ndef f(s):\n  pass"),
        ("a.py", "from a import f\nfrom b import f\nf()", "from a import f\nf()"),
        ("a.js", "f((x) => { id: x })", "f((x) => ({ id: x }))"),
        ("a.py", "@app.get('/')\ndef f(a: int): pass", "@app.get('/')\ndef f(a: str): pass"),
        ("a.py", "if TYPE_CHECKING:\n  a\nelse:\n  b", "if TYPE_CHECKING:\n  a\nelse:\n  c"),
        ("a.py", "def public():\n  pass\nx = 1", "x = 1"),
        ("a.py", "class A:\n  x = 1\n  def _hook(s):\n    pass", "class A:\n  x = 1"),
        ("a.py", "def _f():\n  a\n  b", "def _f():\n  a"),
        ("a.py", "def _f(): return 1", "def _f(): return 2"),
        ("a.py", "import sys", "import sys; sys.exit()"),
        ("a.py", "from a import b", "from c import b"),
        ("a.py", "import time", "from time import time"),
        ("a.py", "from a import (\n  b,\n)", "from a.c import (\n  b,\n)"),
        ("a.py", "def ready():\n  import a.signals\n  b", "def ready():\n  b"),
        ("a.py", "def f(a: Annotated[int, Max(1)]): pass", "def f(a: Annotated[int, Max(2)]): pass"),
        ("a.py", "x = f'{a=}'", "x = f'{a = }'"),
        ("a.py", "# why\rx = 1", "# why\rx = 2"),
        ("a.js", "import a from 'a'", "import { a } from 'a'"),
        ("a.js", "export { a } from 'a'", "export { a } from './a'"),
        ("a.js", "const a = require('a')", "const a = require('b')"),
        ("a.jsx", "x = <p>Hello,{a}</p>", "x = <p>Hello, {a}</p>"),
        ("a.jsx", "x = <p>{a}{b}</p>", "x = <p>{a} {b}</p>"),
        ("a.jsx", "x = <p>{a} items</p>", "x = <p>{a}\n  items</p>"),
        ("a.js", "if (a);\nf()", "if (a)\nf()"),
        ("a.js", "function f() {\n  return a\n}", "function f() {\n  return\n  a\n}"),
        ("a.js", "x = `\n// old\n`", "x = `\n// new\n`"),
        ("a.js", "x = /a b/", "x = /a  b/"),
        ("a.js", "import './polyfill'\nx = 1", "x = 1"),
        ("a.js", "x = 1", "const c = require('c').open()\nx = 1"),
        ("a.ts", "x = a as B", "x = c as B"),
        ("a.ts", "enum A { B = 1 }", "enum A { B = 2 }"),
        ("a.ts", "class A { constructor(b: B) {} }", "class A { constructor(private b: B) {} }"),
        ("a.ts", "@Inject()\nclass A {\n  constructor(b: B) {}\n}", "@Inject()\nclass A {\n  constructor(b: C) {}\n}"),
        ("a.ts", "export function f() {}\nx = 1", "x = 1"),
        ("a.go", "//go:embed a.txt\nvar a string", "//go:embed b.txt\nvar a string"),
        ("a.go", "import (\n\t_ \"a\"\n\t\"b\"\n)", "import (\n\t\"b\"\n)"),
        ("a.go", "package a\nfunc init() {\n}", "package a"),
        ("a.rs", "const A: T = m![a, b];", "const A: T = m![a; b];"),
        ("a.rs", "const A: T = 'a';", "const A: T = \"a\";"),
        ("a.rs", "struct A;", "#[derive(Clone)]\nstruct A;"),
        ("a.rs", "use a::b;", "use a::c::b;"),
        ("a.rs", "#[cfg(windows)]\nuse a::b;\nfn f() {}", "#[cfg(windows)]\nfn f() {}"),
        ("a.rs", "#[cfg(windows)]\nfn f() {}", "#[cfg(windows)]\nuse a::b;\nfn f() {}"),
        ("a.rs", "#[cfg(unix)]\nuse a::b;", "#[cfg(unix)]\nuse c::b;"),
        ("a.rs", "#[cfg(unix)]\nuse a::b;", "#[cfg(windows)]\nuse a::b;"),
        ("a.rs", "use a::b;", "#[cfg(unix)] use a::b;"),
        ("a.rs", "#[cfg(unix)]\nuse a::b;\npub use c::d;", "#[cfg(unix)]\npub use c::d;"),
        ("a.rs", "fn f() { let (a,) = b; }", "fn f() { let (a) = b; }"),
        ("a.go", "import \"math/rand\"", "import \"math/rand/v2\""),
        ("a.php", "class A {\n  use B;\n}", "class A {\n}"),
        ("a.sh", "#!/bin/sh", "#!/bin/bash"),
        ("a.rb", "x = <<A\n#{a}\nA", "x = <<A\n#{b}\nA"),
        ("a.go", "import (\n\t\"crypto/rand\"\n\t\"fmt\"\n)", "import (\n\t\"fmt\"\n\t\"math/rand\"\n)"),
        ("a.go", "/* int a = 1; */\nimport \"C\"", "/* int a = 2; */\nimport \"C\""),
        ("a.py", "import json\nimport os", "import os\nimport ujson as json"),
        ("a.py", "def ready():\n  from . import signals\n  b", "def ready():\n  b"),
        ("a.js", "exports.a = a", "exports.a = b"),
        ("a.py", "open('a')", "from gzip import open\nopen('a')"),
        ("a.ts", "import { A } from 'a'\nnew A()", "import type { A } from 'a'\nnew A()"),
        ("a.java", "s = \"\"\"\n// old\n\"\"\";", "s = \"\"\"\n// new\n\"\"\";"),
        ("a.c", "f(\"/*\");\na;", "f(\"/*\");\nb;"),
        ("a.c", "a b", "ab"),
        ("a.html", "// old", "// new"),
        ("a.yml", "  a: 1", "a: 1"),
    ];
    for (path, old, new) in rows {
        assert_eq!(hunk(path, old, new).map(|hunk| hunk.is_inert), Some(false), "{path}: {new}");
    }
}

#[test]
fn the_kind_of_a_hunk() {
    use HunkKind::*;
    let rows = [
        ("__all__ = ['a',\n  'b']", "__all__ = ['a',\n  'b', 'c']", Imports),
        ("handlers = ['a',\n  'b']", "handlers = ['a',\n  'b', 'c']", Logic),
        ("from a import (\n  b,\n)", "from a import (\n  c,\n)", OtherImports),
        ("a\nif key not in seen:\n  drop(key)", "a", Removal),
        ("a\nif key not in seen:\n  add(key)", "a\nb", Logic),
        ("a\nadd(key)", "a", Removal),
        ("if a or b:\n  c", "if a:\n  c", Removal),
        ("f(a, b, c)", "f(b, a)", Logic),
        ("a = '\u{fffd}'", "a = '\u{fffd}' ", Logic),
        ("a + b", "a - b", Logic),
    ];
    for (old, new, kind) in rows {
        assert_eq!(hunk("a.py", old, new).map(|hunk| hunk.kind), Some(kind), "{old} / {new}");
    }
}

#[test]
fn a_file_has_code_unless_it_holds_only_comments_imports_and_types() {
    let rows = [
        ("a.py", "", false),
        ("a.py", "'''Why.'''\nfrom a import b\n", false),
        ("a.ts", "export * from './a'\nexport type B = 1\n", false),
        ("a.ts", "export const b = 1\n", true),
        ("a.csv", "1\n", true),
    ];
    for (path, text, expected) in rows {
        assert_eq!(Source::of(path, text).has_code(), expected, "{text}");
    }
}

#[test]
fn a_file_may_nest_to_any_depth_and_have_any_size() {
    let nested = |value| format!("x = {}{value}{}", "[".repeat(5000), "]".repeat(5000));
    let long = |value| format!("{}x = {value}", "# why\n".repeat(200_000));
    for text in [nested, long] {
        assert!(hunk("a.py", &text(1), &text(2)).is_some_and(|hunk| !hunk.is_inert));
    }
}

proptest! {
    #![proptest_config(fixtures::seeded())]

    #[test]
    fn the_hunks_of_a_file_lead_from_either_version_to_the_other(old in "([abc]\n){1,12}", new in "([abc]\n){1,12}") {
        let hunks = hunks("a.csv", &old, &new);
        let undone = hunks.iter().rev().flat_map(|it| &it.undo).fold(new.clone().into_bytes(), |text, it| it.apply(&text));
        let redone = hunks.iter().rev().flat_map(|it| &it.redo).fold(old.clone().into_bytes(), |text, it| it.apply(&text));
        prop_assert_eq!((undone, redone), (old.into_bytes(), new.into_bytes()));
    }

    /// Nothing here starts a comment or a docstring, but it is seldom valid.
    #[test]
    fn no_word_of_a_broken_file_is_lost(text in "([(){}<>:=,.`é \n\t\\\\\\[\\]]|if |word ){0,40}") {
        for path in ["a.py", "a.ts", "a.jsx", "a.go", "a.rs", "a.java", "a.txt"] {
            let lines = Vec::from_iter(1..=text.lines().count() as u32);
            let tokens = Source::of(path, &text).on(&lines);
            let kept: String = tokens.iter().filter_map(|token| token.text()).collect();
            prop_assert_eq!(kept.matches("word").count(), text.matches("word").count(), "{}", path);
        }
    }
}
