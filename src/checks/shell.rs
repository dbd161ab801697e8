//! How bash runs setup and the checks.

/// The arguments for bash, with which the script fails if any top-level command or any part of a pipe does.
pub fn arguments(command: &str) -> Vec<String> {
    let command = command.replace("\r\n", "\n");
    let mut arguments = vec!["-eo", "pipefail", "-c"];
    if command.trim_end().contains(['\n', ';']) {
        arguments.extend([include_str!("shell.sh"), "bash"]);
    }
    arguments.push(&command);
    arguments.into_iter().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Output};

    use super::*;

    fn run(script: &str) -> Output {
        let folder = tempfile::tempdir().unwrap();
        let mut bash = Command::new("bash");
        bash.args(arguments(script)).env("rest", "mine").current_dir(folder.path()).output().unwrap()
    }

    #[test]
    fn the_first_top_level_command_that_fails_ends_the_script() {
        let rows = [
            ("false && true\necho after", 1),
            ("! true\necho after", 1),
            ("(exit 3) && true; echo after", 3),
            ("(exit 3)\necho after", 3),
            ("[[ a == b ]]\necho after", 1),
            ("false | true\necho after", 1),
            ("false &&\n  # why; not\n  true\necho after", 1),
            ("false \\\n  && true\necho after", 1),
            ("false && true # it's; late\r\necho after\r\n", 1),
            ("if true; then\n  false && true\nfi\necho after", 1),
            ("for a in 1; do ! true; done\necho after", 1),
            ("f() {\n  false\n  echo after\n}\nf\necho after", 1),
            ("! cat <<E >/dev/null\n'\nE\necho after", 1),
            ("set +e\nfalse\nset -e\n! true\necho after", 1),
            ("set +e +o pipefail\n(exit 3) | true\nexit ${PIPESTATUS[0]}", 3),
            ("true\n! true\n# The end.\n", 1),
            ("true\nif true; then\necho after", 2),
            ("true\nno-such-program && true\necho after", 127),
        ];
        for (script, code) in rows {
            let output = run(script);
            assert_eq!(output.status.code(), Some(code), "{script}: {output:?}");
            assert_eq!(output.stdout, b"", "{script}");
        }
    }

    #[test]
    fn a_script_in_which_none_fails_runs_as_it_is_written() {
        let rows = [
            ("false || echo a\n! false\nfalse && true || echo b", "a\nb\n"),
            ("cat <<E; echo c\na; b\n\n}\nE\necho d", "a; b\n\n}\nc\nd\n"),
            ("cat <<-'E' |\n\t$a\n\tE\ncat\necho b", "$a\nb\n"),
            ("echo 'a;\nb' \"é;\" \\; $(echo c; echo d)\necho e", "a;\nb é; ; c d\ne\n"),
            ("echo a \\\r\n  b\r\n\r\necho c\r\n", "a b\nc\n"),
            ("(echo a) \\\n  | cat\necho b", "a\nb\n"),
            ("# a; echo b \\\necho c # d; echo e\necho f", "c\nf\n"),
            ("for ((a = 0; a < 2; a++))\ndo\n  [ $a = 0 ] && continue\n  echo $a\ndone\necho b", "1\nb\n"),
            ("case a in\n  a) echo a ;;\nesac; f()\n{ echo b; }\nf", "a\nb\n"),
            ("mkdir a; cd a\nexport B=b\nsh -c 'echo ${PWD##*/} $B'", "a b\n"),
            ("set +e\n(exit 3) && true\n\n# Then.\necho $?", "3\n"),
            ("shopt -s extglob\ncase a in @(a|b)) echo a ;; esac\necho b", "a\nb\n"),
            ("false &\nwait\necho $# $rest", "0 mine\n"),
            ("echo a\nexit 0\nfalse", "a\n"),
        ];
        for (script, printed) in rows {
            let output = run(script);
            assert!(output.status.success() && output.stderr.is_empty(), "{script}: {output:?}");
            assert_eq!(String::from_utf8_lossy(&output.stdout), printed, "{script}");
        }
    }

    #[test]
    fn a_silent_failure_is_named_by_its_line() {
        assert_eq!(run("true\n\ntrue; ! true\ntrue").stderr, b"dispatch: the command on line 3 exited 1\n");
    }
}
