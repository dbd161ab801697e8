//! The tools that `init` knows. To add one, add a row.
//!
//! `{run}` in a command is the row's `program`. The other placeholders are in [`PLACEHOLDERS`].

use super::sign::Sign::{self, All, Always, Any, Ending, Fact, File, Installed, Line, Not};
use super::{Files, node, python, scripts};

/// The first one counts whose sign holds, and whose placeholders all have a value.
pub type Choices = &'static [(Sign, &'static str)];

pub struct Tool {
    pub name: &'static str,
    /// Of each language, only the first row that matches is used.
    pub language: Language,
    pub sign: Sign,
    /// The project's wrapper script comes first.
    pub program: Choices,
    pub setup: Choices,
    pub test: Choices,
    pub lint: Choices,
    /// For tests that need its output, and do not run it themselves.
    pub build: Choices,
    /// The JUnit files that `test` writes, if dispatch cannot read the runner by itself.
    pub report: Choices,
    /// What the commands leave behind. Each one counts whose sign holds.
    pub artifacts: &'static [(Sign, &'static str)],
    /// Starts a program that setup installed.
    pub exec: &'static str,
    /// Puts those programs on `PATH` for `make` or `just`.
    pub prefix: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Git,
    Rust,
    Go,
    Python,
    JavaScript,
    Java,
    Ruby,
    Php,
}

type Placeholder = (&'static str, fn(&Files) -> Option<String>);

pub const PLACEHOLDERS: &[Placeholder] = &[
    ("{npm-test}", |files| scripts::one_shot(files, scripts::NPM, "test").map(node::as_subcommand)),
    ("{test-script}", |files| scripts::one_shot(files, scripts::NPM, "test")),
    ("{lint-script}", |files| scripts::one_shot(files, scripts::NPM, "lint")),
    ("{build-script}", |files| scripts::one_shot(files, scripts::NPM, "build")),
    ("{unwatched-test}", node::unwatched_test),
    ("{composer-test}", |files| scripts::one_shot(files, scripts::COMPOSER, "test")),
    ("{composer-lint}", |files| scripts::one_shot(files, scripts::COMPOSER, "lint")),
    ("{uv-options}", |files| Some(python::uv_options(files))),
    ("{uv-pytest}", |files| Some(python::uv_run(files, "pytest"))),
    ("{uv-ruff}", |files| Some(python::uv_run(files, "ruff"))),
    ("{poetry-options}", |files| Some(python::poetry_options(files))),
    ("{poetry-lacks}", python::poetry_lacks),
    ("{venv-options}", |files| Some(python::venv_options(files))),
    ("{pip-packages}", |files| Some(python::pip_packages(files))),
    ("{unittest}", python::unittest),
];

const NOTHING: Tool = Tool {
    name: "",
    language: Language::Git,
    sign: Always,
    program: &[],
    setup: &[],
    test: &[],
    lint: &[],
    build: &[],
    report: &[],
    artifacts: &[],
    exec: "",
    prefix: "",
};

const CARGO_WORKSPACE: Sign = Line("Cargo.toml", r"^\s*\[workspace[.\]]");

const PYTHON: Sign = Fact(python::is_project);
const RUFF: Sign = Fact(python::has_ruff);
const DJANGO: Sign = Fact(python::uses_django_runner);
const NO_PACKAGES: Sign = Not(&Fact(python::declares_packages));
/// Each checkout gets its own environment. A shared one would import whichever checkout was installed last.
const VENV: Tool = Tool {
    language: Language::Python,
    test: &[(DJANGO, ".venv/bin/python manage.py test --noinput"), (Always, ".venv/bin/python -m pytest")],
    lint: &[(RUFF, ".venv/bin/ruff check")],
    artifacts: &[(Always, "__pycache__/"), (Fact(python::is_package), "*.egg-info/"), (Always, ".venv/")],
    exec: ".venv/bin/",
    prefix: ". .venv/bin/activate && ",
    ..NOTHING
};
const SYSTEM_PYTHON: Tool = Tool {
    language: Language::Python,
    lint: &[(All(&[RUFF, Installed("ruff")]), "ruff check")],
    artifacts: &[(Always, "__pycache__/")],
    ..NOTHING
};

const NODE_PACKAGES: Sign = Fact(node::needs_packages);
const NODE: Tool = Tool {
    language: Language::JavaScript,
    // Without CI, some runners keep watching for changes.
    test: &[
        (Always, "CI=true {run} {npm-test}"),
        (Always, "CI=true {exec}{unwatched-test}"),
        (Ending(&[".test.js", ".test.mjs", ".test.cjs"]), "node --test"),
    ],
    lint: &[(Always, "{run} run {lint-script}")],
    build: &[(Always, "{run} run {build-script}")],
    ..NOTHING
};
const BUN_LOCK: Sign = Any(&[File("bun.lock"), File("bun.lockb")]);
const BUN_TEST: Sign = Fact(node::uses_bun_test);
const MODERN_YARN: Sign = Any(&[File(".yarnrc.yml"), Line("package.json", r#""packageManager"\s*:\s*"yarn@[2-9]"#)]);

const RSPEC: Sign = Ending(&["_spec.rb"]);
const PHPUNIT: Sign = Any(&[File("phpunit.xml"), File("phpunit.xml.dist"), File("phpunit.dist.xml")]);
const OWN_PHPUNIT: Sign = All(&[PHPUNIT, Fact(|files| scripts::one_shot(files, scripts::COMPOSER, "test").is_none())]);

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "submodules",
        sign: File(".gitmodules"),
        setup: &[(Always, "git submodule update --init --recursive")],
        ..NOTHING
    },
    Tool {
        name: "Cargo",
        language: Language::Rust,
        sign: File("Cargo.toml"),
        test: &[(CARGO_WORKSPACE, "cargo test --workspace"), (Always, "cargo test")],
        lint: &[
            (
                All(&[Installed("cargo-clippy"), CARGO_WORKSPACE]),
                "cargo clippy --workspace --all-targets -- -D warnings",
            ),
            (Installed("cargo-clippy"), "cargo clippy --all-targets -- -D warnings"),
        ],
        artifacts: &[(Always, "/target/"), (Not(&File("Cargo.lock")), "/Cargo.lock")],
        ..NOTHING
    },
    Tool {
        name: "Go",
        language: Language::Go,
        sign: File("go.mod"),
        test: &[(Always, "go test ./...")],
        lint: &[(Always, "go vet ./...")],
        ..NOTHING
    },
    Tool {
        name: "uv",
        language: Language::Python,
        // pip can stand in for uv, except in a workspace.
        sign: All(&[PYTHON, Any(&[All(&[File("uv.lock"), Installed("uv")]), Fact(python::is_uv_workspace)])]),
        setup: &[(File("uv.lock"), "uv sync --locked{uv-options}"), (Always, "uv sync{uv-options}")],
        test: &[(DJANGO, "uv run python manage.py test --noinput"), (Always, "{uv-pytest} python -m pytest")],
        lint: &[(RUFF, "{uv-ruff} ruff check")],
        artifacts: &[(Always, "__pycache__/"), (Always, "*.egg-info/"), (Not(&File("uv.lock")), "/uv.lock")],
        exec: "{uv-exec} ",
        prefix: "uv run ",
        ..NOTHING
    },
    Tool {
        name: "Poetry",
        sign: All(&[PYTHON, Fact(python::uses_poetry)]),
        program: &[(Always, "POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry")],
        setup: &[
            (Always, "{run} install -n{poetry-options} && .venv/bin/python -m pip install -q {poetry-lacks}"),
            (Always, "{run} install -n{poetry-options}"),
        ],
        artifacts: &[(Always, "__pycache__/"), (Always, ".venv/"), (Not(&File("poetry.lock")), "/poetry.lock")],
        ..VENV
    },
    Tool {
        name: "Django",
        sign: All(&[DJANGO, NO_PACKAGES]),
        test: &[(Always, "python3 manage.py test --noinput")],
        ..SYSTEM_PYTHON
    },
    Tool {
        name: "pytest",
        sign: All(&[PYTHON, NO_PACKAGES, Installed("pytest")]),
        test: &[(Always, "PYTHONPATH=. pytest")],
        ..SYSTEM_PYTHON
    },
    Tool {
        name: "unittest",
        sign: All(&[PYTHON, NO_PACKAGES, Fact(|files| python::unittest(files).is_some())]),
        test: &[(Always, "python3 -m {unittest}")],
        ..SYSTEM_PYTHON
    },
    Tool {
        name: "pip",
        sign: PYTHON,
        setup: &[(Always, "python3 -m venv{venv-options} .venv && .venv/bin/pip install -q{pip-packages}")],
        ..VENV
    },
    Tool {
        name: "pnpm",
        sign: Fact(|files| node::uses(files, "pnpm", &["pnpm-lock.yaml", "pnpm-workspace.yaml"])),
        program: &[(Always, "pnpm")],
        setup: &[(File("pnpm-lock.yaml"), "pnpm install --frozen-lockfile"), (Always, "pnpm install")],
        artifacts: &[(Always, "node_modules/"), (Not(&File("pnpm-lock.yaml")), "/pnpm-lock.yaml")],
        exec: "pnpm exec ",
        ..NODE
    },
    Tool {
        name: "Bun",
        sign: Fact(|files| node::uses(files, "bun", &["bun.lock", "bun.lockb", "bunfig.toml"])),
        program: &[(Always, "bun")],
        setup: &[(BUN_LOCK, "bun install --frozen-lockfile"), (Always, "bun install")],
        // `bun test` is Bun's own runner, and not the `test` script.
        test: &[
            (BUN_TEST, "CI=true bun test --reporter=junit --reporter-outfile=junit.xml"),
            (Always, "CI=true bun run {test-script}"),
            (Always, "CI=true {exec}{unwatched-test}"),
        ],
        report: &[(BUN_TEST, "junit.xml")],
        artifacts: &[(Always, "node_modules/"), (Not(&BUN_LOCK), "/bun.lock"), (BUN_TEST, "/junit.xml")],
        exec: "bun run ",
        ..NODE
    },
    Tool {
        name: "yarn",
        sign: Fact(|files| node::uses(files, "yarn", &["yarn.lock"])),
        program: &[(Always, "yarn")],
        setup: &[
            (Not(&File("yarn.lock")), "yarn install"),
            (MODERN_YARN, "yarn install --immutable"),
            (Always, "yarn install --frozen-lockfile"),
        ],
        artifacts: &[(Always, "node_modules/"), (Not(&File("yarn.lock")), "/yarn.lock")],
        exec: "yarn run ",
        ..NODE
    },
    Tool {
        name: "npm",
        sign: Fact(node::is_project),
        program: &[(Always, "npm")],
        setup: &[(All(&[NODE_PACKAGES, File("package-lock.json")]), "npm ci"), (NODE_PACKAGES, "npm install")],
        artifacts: &[
            (Always, "node_modules/"),
            (All(&[NODE_PACKAGES, Not(&File("package-lock.json"))]), "/package-lock.json"),
        ],
        exec: "npm exec --no -- ",
        ..NODE
    },
    Tool {
        name: "Maven",
        language: Language::Java,
        // With both builds, the one that has a wrapper is the one that the project uses.
        sign: All(&[File("pom.xml"), Any(&[File("mvnw"), Not(&File("gradlew"))])]),
        program: &[(File("mvnw"), "./mvnw"), (Always, "mvn")],
        test: &[(Always, "{run} -B test")],
        report: &[(Always, "**/target/surefire-reports/TEST-*.xml")],
        artifacts: &[(Always, "target/")],
        ..NOTHING
    },
    Tool {
        name: "Gradle",
        language: Language::Java,
        sign: Any(&[
            File("build.gradle"),
            File("build.gradle.kts"),
            File("settings.gradle"),
            File("settings.gradle.kts"),
        ]),
        program: &[(File("gradlew"), "./gradlew"), (Always, "gradle")],
        // Without `--continue`, one failing module hides the tests of the others.
        test: &[(Always, "{run} --no-daemon --continue test")],
        report: &[(Always, "**/build/test-results/**/*.xml")],
        artifacts: &[(Always, "build/"), (Always, ".gradle/")],
        ..NOTHING
    },
    Tool {
        name: "Bundler",
        language: Language::Ruby,
        // A Gemfile without tests is there for a site generator or a release tool.
        sign: All(&[File("Gemfile"), Any(&[RSPEC, Ending(&["_test.rb", "/test_helper.rb", "test/helper.rb"])])]),
        setup: &[(Always, "bundle config set --local path vendor/bundle && bundle install")],
        test: &[
            (File("bin/rspec"), "bin/rspec"),
            (All(&[RSPEC, Any(&[File(".rspec"), File("spec/spec_helper.rb")])]), "bundle exec rspec"),
            (File("bin/rails"), "bin/rails test"),
            (Always, "bundle exec rake test"),
        ],
        lint: &[(File("bin/rubocop"), "bin/rubocop"), (File(".rubocop.yml"), "bundle exec rubocop")],
        artifacts: &[(Always, "/.bundle/"), (Always, "/vendor/bundle/"), (Not(&File("Gemfile.lock")), "/Gemfile.lock")],
        exec: "bundle exec ",
        ..NOTHING
    },
    Tool {
        name: "Composer",
        language: Language::Php,
        sign: All(&[File("composer.json"), Ending(&[".php"])]),
        program: &[(File("composer.phar"), "php composer.phar"), (Always, "composer")],
        setup: &[(Always, "{run} install --no-interaction")],
        test: &[
            (Always, "{run} run-script {composer-test}"),
            (All(&[PHPUNIT, File("tests/Pest.php")]), "vendor/bin/pest --log-junit junit.xml"),
            (PHPUNIT, "vendor/bin/phpunit --log-junit junit.xml"),
        ],
        lint: &[(Always, "{run} run-script {composer-lint}")],
        report: &[(OWN_PHPUNIT, "junit.xml")],
        artifacts: &[
            (Always, "/vendor/"),
            (Not(&File("composer.lock")), "/composer.lock"),
            (OWN_PHPUNIT, "/junit.xml"),
        ],
        exec: "vendor/bin/",
        ..NOTHING
    },
];
