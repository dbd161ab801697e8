use super::{Config, Duration, Sandbox, System, parse};
use crate::model::{Blame, Halt, Result, Role};

fn with(more: &str) -> Result<Config> {
    parse(&format!("[checks]\ntest = \"true\"\n{more}\n"), "config.toml")
}

#[test]
fn a_wrong_value_is_named_with_its_line_however_the_file_was_saved() {
    let rows = [
        ("lint = \" \"", "could never fail"),
        ("lint = 1", "string"),
        ("test = \"false\"", "duplicate"),
        ("lint = \"unclosed", "string"),
        ("[quue]", "unknown key `quue`"),
        ("[queue]\nreview_limt = 2", "review_limit"),
        ("[queue]\nreview_limit = 0", "1 or more"),
        ("[queue]\nquestion_limit = -1", "-1"),
        ("[queue]\nparallel = 0", "1 or more"),
        ("[queue]\nlabel = \"Needs-Info\"", "uses for something else"),
        ("[queue]\npriorities = \"P0\"", "write a list"),
        ("[agent]\nkind = \"gpt\"", "claude"),
        ("[agent]\ncommand = []", "names no program"),
        ("[reviewer]\ncommand = [\" \"]", "names no program"),
        ("[agent]\nfallback = 'spare'", "no `[agents.NAME]` has that name"),
        ("[agents.spare]\nfallback = 'Spare'", "the agent itself"),
        ("[agents.spare]\neffort = 'most'", "`agents.spare.effort`"),
        ("[agents.spare]\nmodle = 'a'", "unknown key `modle`"),
        ("[agents.'a b']", "not a valid name"),
        ("[agents.Reviewer]", "name of another agent"),
        ("[workspace]\nenv = [\"A B=1\"]", "variable"),
        ("[workspace]\ncopy = [\"../secret\"]", "inside the checkout"),
        ("[workspace]\ncopy = [\"/secret\"]", "inside the checkout"),
        ("[workspace]\ncopy = [\".\"]", "inside the checkout"),
        ("[workspace]\nprotected = [\"[a\"]", "pattern"),
        ("[evidence]\nknown_failures = ['a', ' ']", "names no test"),
        ("[evidence]\nknown_failures = ['**']", "names no test"),
        ("[limits]\nrounds = 4000000000", "100"),
        ("[limits]\nagent_time = 45", "45m"),
        ("[limits]\nagent_time = \"45M\"", "months"),
        ("[limits]\nagent_time = \"99999999999999999999h\"", "45m"),
        ("[limits]\ncheck_time = \"0s\"", "longer than zero"),
        ("[limits]\nrounds = '2'", "whole number"),
        ("[limits]\nday_usd = '2'", "without quotes"),
        ("lint\u{a0}= 'true'", "no-break space"),
        ("[limits", "fix or remove"),
    ];
    for (more, words) in rows {
        let text = format!("# é\n[checks]\ntest = \"true\"\n{more}\n");
        for saved in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let Err(Halt::Fault(fault)) = parse(&saved, "config.toml") else { panic!("{more} is accepted") };
            let message = fault.fact.clone() + &fault.remedy;
            let line = format!("line {}:", text.lines().count());
            assert!(
                fault.blame == Blame::Configuration && message.contains(&line) && message.contains(words),
                "{message}"
            );
        }
    }
}

#[test]
fn only_the_test_check_is_required_and_it_runs_first() {
    assert!(parse("", "config.toml").unwrap_err().to_string().contains("checks.test"));
    let config = with("build = 'b'\naudit = 'a'").unwrap();
    assert_eq!(config.checks(), [("test", "true"), ("build", "b"), ("audit", "a")]);
    assert_eq!((config.queue.review_limit, config.queue.question_limit, config.limits.rounds), (1, 3, 3));
    assert_eq!(config.agent_for(Role::Review).command, ["claude"]);
}

#[test]
fn the_reviewer_inherits_only_within_one_kind() {
    let builder = "[agent]\nkind = \"command\"\ncommand = [\"mine\"]\nmodel = \"big\"\nenv = [\"KEY\"]\n[reviewer]\n";
    let reviewer = |keys: &str| with(&format!("{builder}{keys}")).unwrap().agent_for(Role::Review);
    let same = reviewer("model = \"small\"");
    let other = reviewer("kind = \"claude\"");
    assert_eq!((same.command, same.model, same.env), (vec!["mine".into()], Some("small".into()), vec!["KEY".into()]));
    assert_eq!((other.command, other.model, other.env), (vec!["claude".into()], None, vec![]));
}

#[test]
fn each_agent_is_listed_once_and_only_the_reviewer_inherits_a_fallback() {
    let tables = "[agent]\nmodel = 'big'\nfallback = 'spare'\n[agents.spare]\nkind = 'codex'\n[agents.calm]\n";
    let listed = |more: &str| {
        let agents = with(&format!("{tables}{more}")).unwrap().all_agents();
        let describe = |named: &super::NamedAgent| {
            format!("{} {:?} {:?}", named.table(), named.agent.model, named.fallback).replace(['"', '(', ')'], "")
        };
        agents.iter().map(describe).collect::<Vec<_>>()
    };

    assert_eq!(listed(""), ["agent Somebig Somespare", "agents.calm Somebig None", "agents.spare None None"]);
    assert_eq!(listed("[reviewer]\nmodel = 'small'")[1], "reviewer Somesmall Somespare");
    assert_eq!(listed("[reviewer]\nkind = 'codex'")[1], "reviewer None None");
}

#[test]
fn only_the_owner_turns_the_sandbox_off() {
    let rows = [
        ("", Sandbox::Bubblewrap, Sandbox::Srt),
        ("network = []", Sandbox::Srt, Sandbox::Srt),
        ("sandbox = 'srt'", Sandbox::Srt, Sandbox::Srt),
        ("sandbox = 'none'", Sandbox::None, Sandbox::None),
    ];
    for (keys, on_linux, on_macos) in rows {
        let workspace = with(&format!("[workspace]\n{keys}")).unwrap().workspace;
        assert_eq!(workspace.sandbox_on(System::Linux), on_linux, "{keys}");
        assert_eq!(workspace.sandbox_on(System::MacOs), on_macos, "{keys}");
        assert_eq!(workspace.sandbox, workspace.sandbox_on(System::THIS), "{keys}");
    }
    assert_ne!(Config::default().workspace.sandbox, Sandbox::None);
}

#[test]
fn hunks_need_a_sandbox_or_the_owners_word() {
    let rows = [
        ("", Some(5)),
        ("[evidence]\nhunk_time = '0s'", Some(0)),
        ("[workspace]\nsandbox = ['wrap']", Some(5)),
        ("[workspace]\nsandbox = 'none'", None),
        ("[workspace]\nsandbox = 'none'\n[evidence]\nhunk_time = '5m'", Some(5)),
    ];
    for (keys, minutes) in rows {
        assert_eq!(with(keys).unwrap().hunk_time(), minutes.map(Duration::minutes), "{keys}");
    }
}
