use std::path::{Path, PathBuf};

use super::{Commands, Files, ci_definition, commands, environment, signoff, worth_reading};
use crate::config::ForgeKind;

type Listing<'a> = &'a [(&'a str, &'a str)];

fn files(listing: Listing, save: fn(&str) -> String) -> Files {
    let read = worth_reading(&listing.iter().map(|(path, _)| *path).collect::<Vec<_>>());
    let mut files = Files::default();
    for (path, text) in listing {
        files.add(path, &if read.contains(path) { save(text) } else { String::new() });
    }
    files
}

/// The same, however the files were saved.
fn found(listing: Listing, installed: &str) -> Commands {
    let installed = |name: &str| installed.split(' ').any(|other| other == name);
    let clean = commands(&files(listing, |text| text.into()), &installed);
    assert_eq!(clean, commands(&files(listing, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), &installed));
    clean
}

const SCRIPTS: (&str, &str) =
    ("package.json", r#"{"scripts": {"test": "jest", "lint": "eslint ."}, "devDependencies": {"jest": "1"}}"#);
const PACKAGE: (&str, &str) =
    ("pyproject.toml", "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = []\n[tool.ruff]\n");
const DJANGO: (&str, &str) = ("manage.py", "from django.core.management import execute_from_command_line\n");
const UNITTEST: (&str, &str) = ("tests/test_a.py", "import unittest\n");

#[test]
fn each_kind_of_project_gets_its_setup_test_and_lint() {
    let pip = "python3 -m venv .venv && .venv/bin/pip install -q";
    let poetry = "POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -n";
    let bundle = "bundle config set --local path vendor/bundle && bundle install";
    let rows: &[(Listing, &str, &str)] = &[
        (&[("README.md", "")], "", "||"),
        (&[("Cargo.toml", "[package]\n")], "", "|cargo test|"),
        (
            &[("Cargo.toml", "[workspace]\n")],
            "cargo-clippy",
            "|cargo test --workspace|cargo clippy --workspace --all-targets -- -D warnings",
        ),
        (&[("go.mod", "")], "", "|go test ./...|go vet ./..."),
        (&[SCRIPTS, ("package-lock.json", "")], "", "npm ci|CI=true npm test|npm run lint"),
        (&[SCRIPTS], "", "npm install|CI=true npm test|npm run lint"),
        (&[SCRIPTS, ("pnpm-lock.yaml", "")], "", "pnpm install --frozen-lockfile|CI=true pnpm test|pnpm run lint"),
        (&[SCRIPTS, ("yarn.lock", "")], "", "yarn install --frozen-lockfile|CI=true yarn test|yarn run lint"),
        (
            &[("package.json", r#"{"packageManager": "yarn@4.1.0"}"#), ("yarn.lock", "")],
            "",
            "yarn install --immutable||",
        ),
        (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], "", "||"),
        (&[("package.json", r#"{"dependencies": {}}"#), ("a.test.js", "")], "", "|node --test|"),
        (&[("package.json", "[1")], "", "||"),
        (
            &[PACKAGE, ("uv.lock", "name = \"pytest\"\n")],
            "uv",
            "uv sync --locked --extra test|uv run python -m pytest|uv run --with ruff ruff check",
        ),
        (
            &[PACKAGE, ("uv.lock", "")],
            "",
            &format!("{pip} -e '.[test]' pytest ruff|.venv/bin/python -m pytest|.venv/bin/ruff check"),
        ),
        (
            &[("requirements.txt", ""), ("Makefile", "test:\n")],
            "make",
            &format!("{pip} -r requirements.txt pytest|. .venv/bin/activate && make test|"),
        ),
        (&[DJANGO, ("shop/tests.py", "")], "pytest", "|python3 manage.py test --noinput|"),
        (
            &[DJANGO, ("requirements/base.txt", ""), ("requirements/local.txt", ""), ("requirements/prod.txt", "")],
            "",
            &format!(
                "{pip} -r requirements/base.txt -r requirements/local.txt|.venv/bin/python manage.py test --noinput|"
            ),
        ),
        (
            &[DJANGO, ("setup.cfg", "[tool:pytest]\n"), ("requirements/dev.txt", ""), ("requirements/tests.txt", "")],
            "",
            &format!("{pip} -r requirements/tests.txt pytest|.venv/bin/python -m pytest|"),
        ),
        (&[("manage.py", "import flask\n"), UNITTEST], "pytest", "|PYTHONPATH=. pytest|"),
        (&[UNITTEST], "pytest", "|PYTHONPATH=. pytest|"),
        (&[UNITTEST], "", "|python3 -m unittest discover -s tests|"),
        (&[UNITTEST, ("tests/__init__.py", "")], "", "|python3 -m unittest|"),
        (
            &[UNITTEST, ("tests/test_b.py", "def test_b(): pass\n")],
            "",
            &format!("{pip} pytest|.venv/bin/python -m pytest|"),
        ),
        (&[("go.mod", ""), ("requirements.txt", "")], "", "|go test ./...|go vet ./..."),
        (&[("Cargo.toml", ""), SCRIPTS], "", "npm install|cargo test && CI=true npm test|npm run lint"),
        (&[("go.mod", ""), ("Makefile", ".PHONY: lint\nall test: build\n")], "make", "|make test|go vet ./..."),
        (&[("Makefile", "test := 1\ntest-all:\nlint ::= 2\ncheck:\n")], "make", "|make check|"),
        (&[("justfile", "test *args:\nlint file:\n")], "just", "|just test|"),
        (&[("justfile", "test:\n"), ("Cargo.toml", "")], "", "|cargo test|"),
        (&[("test.sh", ""), (".gitmodules", "")], "", "git submodule update --init --recursive|bash test.sh|"),
        (
            &[("pyproject.toml", "[tool.uv.workspace]\nmembers = ['p/*']\n"), ("uv.lock", "name = \"pytest\"\n")],
            "",
            "uv sync --locked --all-packages|uv run python -m pytest|",
        ),
        (
            &[("pyproject.toml", "[tool.poetry.group.test]\n"), ("poetry.lock", "name = \"pytest\"\n")],
            "pytest",
            &format!("{poetry} --with test|.venv/bin/python -m pytest|"),
        ),
        (
            &[("pyproject.toml", "[tool.poetry.dependencies]\n")],
            "",
            &format!("{poetry} && .venv/bin/python -m pip install -q pytest|.venv/bin/python -m pytest|"),
        ),
        (&[SCRIPTS, ("bun.lockb", "")], "", "bun install --frozen-lockfile|CI=true bun run test|bun run lint"),
        (
            &[("package.json", r#"{"packageManager": "bun@1.2.0"}"#), ("a.test.ts", "")],
            "",
            "bun install|CI=true bun test --reporter=junit --reporter-outfile=junit.xml|",
        ),
        (&[("pom.xml", "")], "", "|mvn -B test|"),
        (&[("pom.xml", ""), ("mvnw", "")], "mvn", "|./mvnw -B test|"),
        (&[("build.gradle.kts", "")], "", "|gradle --no-daemon --continue test|"),
        (&[("pom.xml", ""), ("settings.gradle", ""), ("gradlew", "")], "", "|./gradlew --no-daemon --continue test|"),
        (
            &[("Gemfile", ""), ("spec/a_spec.rb", ""), (".rspec", ""), (".rubocop.yml", "")],
            "",
            &format!("{bundle}|bundle exec rspec|bundle exec rubocop"),
        ),
        (&[("Gemfile", ""), ("test/a_test.rb", ""), ("bin/rails", "")], "", &format!("{bundle}|bin/rails test|")),
        (&[("Gemfile", ""), ("Cargo.toml", "")], "", "|cargo test|"),
        (
            &[("composer.json", r#"{"scripts": {"test": ["phpunit"]}}"#), ("a.php", "")],
            "",
            "composer install --no-interaction|composer run-script test|",
        ),
        (
            &[("composer.json", "{}"), ("a.php", ""), ("phpunit.xml.dist", "")],
            "",
            "composer install --no-interaction|vendor/bin/phpunit --log-junit junit.xml|",
        ),
    ];
    for (listing, installed, expected) in rows {
        let Commands { setup, test, others, .. } = found(listing, installed);
        let lint = others.into_iter().find(|(name, _)| *name == "lint").map(|(_, command)| command);
        assert_eq!([setup, test, lint].map(Option::unwrap_or_default).join("|"), *expected, "{listing:?}");
    }
}

#[test]
fn products_are_listed_unless_git_ignores_or_tracks_them() {
    assert_eq!(found(&[("Cargo.toml", "")], "").ignore, ["/target/", "/Cargo.lock"]);
    assert_eq!(found(&[SCRIPTS, (".gitignore", "dist\n/node_modules\n")], "").ignore, ["/package-lock.json"]);
    assert!(found(&[("Cargo.toml", ""), ("Cargo.lock", ""), (".gitignore", "target\n")], "").ignore.is_empty());
}

#[test]
fn only_ci_that_reports_on_a_pull_request_counts() {
    let rows = [
        (".github/workflows/a.yml", "on:\n  pull_request:\n", true),
        (".github/workflows/a.yaml", "on:\n  - pull_request\n", true),
        (".github/workflows/a.yml", "on: [push, release]\n", true),
        (".github/workflows/a.yml", "\"on\": pull_request\n", true),
        (".github/workflows/a.yml", "on:\n  push:\n    tags: ['v*']\n#  pull_request:\n", false),
        (".github/workflows/a.yml", "on: pull_request_target\nif: github.event.pull_request\n", false),
        (".github/workflows/a.yml", "on:\n  push:\n", true),
        (".github/workflows/a.yml", "on:\n  push:\n    branches: [main]\n", false),
        (".github/workflows/a.yml", "on:\n  pull_request:\n    types: [closed]\n", false),
        (".github/workflows/a.yml", "on:\n  pull_request:\n    branches: [main]\n    paths: [src/**]\n", true),
        (".github/workflows/a.yml", "on:\n  pull_request:\n    branches: [release]\n", false),
        (".github/workflows/old/a.yml", "on: push\n", false),
        (".gitea/workflows/a.yml", "on: push\n", false),
        (".circleci/config.yml", "", true),
    ];
    for (path, text, counts) in rows {
        let files = files(&[(path, text)], |text| text.replace('\n', "\r\n"));
        assert_eq!(ci_definition(&files, ForgeKind::Github, "main"), counts.then_some(path), "{text}");
    }
    let files = files(&[(".gitea/workflows/a.yml", "on: push\n")], |text| text.into());
    assert!(ci_definition(&files, ForgeKind::Gitea, "main").is_some());
}

#[test]
fn a_watcher_is_never_the_test() {
    let rows = [
        (r#""test": "jest --watchAll", "test:ci": "jest""#, "", "CI=true npm run test:ci"),
        (r#""test": "npm run a", "a": "mocha -w", "test:once": "mocha""#, "", "CI=true npm run test:once"),
        (r#""test": "jest --watchAll --coverage""#, "", "CI=true npm exec --no -- jest --coverage"),
        (r#""test": "jest --watchAll=false test/watch", "test:ci": "jest""#, "", "CI=true npm test"),
        (r#""test": "run-s test:watch", "test:ci": "jest""#, "", "CI=true npm run test:ci"),
        (r#""test": "concurrently \"jest --watch\" tsc", "test:ci": "jest""#, "", "CI=true npm run test:ci"),
        (r#""test": "ng test", "test:ci": "ng test --watch=false""#, "", "CI=true npm run test:ci"),
        (r#""test": "npm test""#, "", "CI=true npm test"),
        (r#""test": "nodemon -x mocha""#, "", ""),
        (r#""test": "jest""#, "test:\n  watchexec jest\n", "CI=true npm test"),
        (r#""test": "jest --watch""#, "test:\n  npm test\ntest-once:\n  jest\n", "just test-once"),
        ("", "test: loop\nloop:\n  @cargo watch -x test\n", ""),
        ("", "test: # or watch\n  # no watch here\n  jest\nloop:\n  jest --watch\n", "just test"),
    ];
    for (scripts, justfile, expected) in rows {
        let package = format!("{{\"scripts\": {{{scripts}}}}}");
        let test = found(&[("package.json", &package), ("justfile", justfile)], "just").test;
        assert_eq!(test.unwrap_or_default(), expected, "{scripts} {justfile}");
    }
}

#[test]
fn a_report_is_named_only_if_it_hides_no_other_runner() {
    assert_eq!(found(&[("pom.xml", "")], "").report.unwrap(), "**/target/surefire-reports/TEST-*.xml");
    assert_eq!(found(&[("build.gradle", "")], "").report.unwrap(), "**/build/test-results/**/*.xml");
    assert_eq!(found(&[("pom.xml", ""), SCRIPTS], "").report, None);
    assert_eq!(found(&[("bun.lock", ""), SCRIPTS], "").report, None);
}

#[test]
fn the_format_and_type_checks_of_ci_are_offered() {
    let scripts = r#"{"scripts": {"fmt": "prettier --write .", "style": "prettier --check .", "build": "tsc"}}"#;
    let node: Listing = &[("package.json", scripts)];
    let cargo: Listing = &[("Cargo.toml", "")];
    let make: Listing = &[("Makefile", "lint: types\ntypes:\n\tmypy .\nstyle:\n\t@black --check .\n"), PACKAGE];
    let rows: &[(Listing, &str, &str)] = &[
        (cargo, "run: cargo fmt --all -- --check # style", "format=cargo fmt --all -- --check"),
        (cargo, "run: cargo fmt", ""),
        (cargo, "{uses: actions-rs/cargo@v1, with: {command: fmt, args: --check}}", "format=cargo fmt --check"),
        (cargo, "{run: cargo fmt --check, working-directory: fuzz}", ""),
        (cargo, "{run: cargo fmt --check, continue-on-error: true}", ""),
        (cargo, "run: cd fuzz && cargo fmt --check", ""),
        (cargo, "run: cargo fmt --check -p ${{ matrix.crate }}", ""),
        (cargo, "run: mypy scripts", ""),
        (cargo, "run: [unclosed", ""),
        (&[("go.mod", "")], "run: diff -u <(echo -n) <(gofmt -d .)", "format=test -z \"$(gofmt -l .)\""),
        (node, "run: npm run fmt && npm run build", ""),
        (node, "run: npm run style && npx tsc --noEmit", "format=npm run style|types=npm exec --no -- tsc --noEmit"),
        (&[PACKAGE], "run: |\n          pip install mypy\n          python -m mypy src", "types=.venv/bin/mypy src"),
        (&[PACKAGE, ("uv.lock", "")], "run: uv run --group a mypy", "types=uv run --with mypy mypy"),
        (make, "run: make types && make style", "format=. .venv/bin/activate && make style"),
    ];
    for (project, step, expected) in rows {
        let offered = |event: &str| {
            let workflow = format!("on: {event}\njobs:\n  a:\n    steps:\n      - {step}\n");
            let commands = found(&[project, &[(".github/workflows/ci.yml", &*workflow)][..]].concat(), "make uv");
            let checks = commands.others.iter().filter(|(name, _)| *name != "lint");
            (checks.map(|(name, command)| format!("{name}={command}")).collect::<Vec<_>>().join("|"), commands.setup)
        };
        let (checks, setup) = offered("pull_request");
        assert_eq!(checks, *expected, "{step}");
        assert_eq!(setup.is_some_and(|setup| setup.ends_with(" mypy")), checks.contains(".venv/bin/mypy"), "{step}");
        assert_eq!(offered("release").0, "");
    }
}

#[test]
fn signing_off_is_customary_when_half_of_peoples_commits_do() {
    let signed = "Ann\nFix\r\n\r\nsigned-off-by: Ann <a@example.org>\r\n";
    let plain = "Bob\nExplain Signed-off-by: lines\n";
    let bot = "dependabot[bot]\nBump\n\nSigned-off-by: dependabot[bot]\n";
    let rows: [(&[&str], bool); 5] = [
        (&[""], false),
        (&[signed, plain], true),
        (&[signed, plain, plain], false),
        (&[bot, bot, plain], false),
        (&[bot], false),
    ];
    for (commits, expected) in rows {
        assert_eq!(signoff::is_customary(commits.iter().copied()), expected, "{commits:?}");
    }
}

#[test]
fn the_python_of_the_tests_and_its_routes_to_the_owners_code_are_found() {
    let project = files(&[UNITTEST], |text| text.into());
    for (command, expected) in [
        (".venv/bin/python -m pytest", ".venv/bin/python"),
        ("A=1 pytest -q; $HOME/e/bin/python3.12 a.py", "pytest ~/e/bin/python3.12"),
        (". env/bin/activate && pytest", "env/bin/python"),
        ("uv run pytest", ".venv/bin/python"),
        ("make test", "python3 pytest"),
    ] {
        assert_eq!(environment::python_programs(command, &project).join(" "), expected);
    }
    assert!(environment::python_programs("make test", &Files::default()).is_empty());

    let paths: Vec<PathBuf> = environment::paths_in("/my app/src\r\nMAPPING = {'a': '/app/a'}\n").collect();
    assert_eq!(paths, [Path::new("/my app/src"), Path::new("/app/a")]);
    for (path, is_owners) in
        [("/app", true), ("/app/src", true), ("/app2", false), ("/app/node_modules/a", false), ("/app/work/a", false)]
    {
        assert_eq!(environment::is_owners_code(path.as_ref(), "/app".as_ref(), "/app/work".as_ref()), is_owners);
    }
    assert_eq!(environment::dot_folder("/home/a/.local/state".as_ref()), Some(".local"));
    assert_eq!(environment::dot_folder("/home/a.b/../work".as_ref()), None);
}
