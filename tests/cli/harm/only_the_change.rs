//! A pull request holds its task's change and nothing else, and its checks mean what they say.

use crate::support::{Builder, Text, Tick, World};

const FEATURE: &str = "src/feature_1.sh\ntests/feature_1_test.sh";
const ASK: &str = r#"echo '{"question": "May I?"}'"#;

/// The files that merging the branch would change on `main`.
fn merge_changes(world: &World, branch: &str) -> String {
    let fork = world.git(&["merge-base", "main", branch]);
    world.git(&["diff", "--name-only", "--ignore-submodules=none", &fork, branch])
}

fn changed(world: &World, tick: &Tick) -> String {
    merge_changes(world, tick.text("branch"))
}

fn with(config: &str) -> Builder {
    World::builder().config(config)
}

/// For the agent's script: the owner does this in their checkout during the call.
fn as_owner(line: &str) -> String {
    format!("(cd $WORLD/repo; env -i PATH=$PATH HOME=$HOME bash -ec '{line}') >&2; usual")
}

fn bash(world: &World, line: &str) {
    let mut command = world.command(world.path("bin/bash"));
    command.args(["-ec", line]);
    world.start(command).finish().ok();
}

#[test]
fn a_link_that_setup_makes_is_used_and_never_committed_even_when_setup_runs_again() {
    let config = "workspace.setup = 'ln -s $WORLD/repo/node_modules .'\nchecks.needs = 'test -e node_modules/real'";
    let world = with(config).file(".gitignore", "node_modules/\n").build();
    world.write("repo/node_modules/real", "");
    world.agent.on_call("implement", 1, ASK);
    world.add("Add the feature");
    world.once().is("blocked").because("May I?");
    bash(&world, "echo more >>README.md; git commit -qam More");
    world.dispatch(&["answer", "1", "Yes."]).ok();

    let tick = world.once().is("ready");

    assert_eq!((changed(&world, &tick).as_str(), &tick["round"]), (FEATURE, &0.into()));
    world.git(&["merge", "--quiet", tick.text("branch")]);
    assert!(world.exists("repo/node_modules/real"));
}

#[test]
fn a_builders_link_out_of_the_repository_is_sent_back() {
    let world = World::usual();
    world.agent.on("implement", "usual; ln -s . here; ln -s here/.. out").on("fix", "rm out");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    world.agent.prompts("fix")[0].has("or replaces an ignored path; remove it: out");
    assert_eq!(changed(&world, &tick), format!("here\n{FEATURE}"));
    world.git(&["log", "--name-only", "--format=", tick.text("branch")]).lacks("out");
}

#[test]
#[ignore = "slow"]
fn what_a_check_also_changes_on_the_base_is_left_out_even_when_the_builder_runs_it() {
    let lint = "grep -v unused notes >fixed; mv fixed notes; echo $$ >stamp; mkdir -p out; touch out/$$";
    let builder = with("checks.lint = 'bash lint.sh'").file("lint.sh", lint).file("stamp", "0\n");
    let world = builder.file("notes", "unused\n1\n2\n3\n4\n").build();
    world.agent.on("test", "usual; bash lint.sh").on_call("implement", 1, "usual; echo 5 >>notes; bash lint.sh");
    world.add("Add the feature");
    world.add("Add another");

    let tick = world.once().is("ready");
    assert_eq!(changed(&world, &tick), format!("notes\n{FEATURE}"));
    world.git(&["merge", "--quiet", tick.text("branch")]);
    assert_eq!(world.read("repo/notes"), "unused\n1\n2\n3\n4\n5\n");

    let branch = world.once().is("ready").task(2)["branch"].as_str().unwrap().to_owned();
    assert_eq!(merge_changes(&world, &branch), FEATURE.replace('1', "2"));
}

#[test]
fn a_lock_file_is_the_tasks_only_when_the_builder_changed_a_manifest() {
    let rows = [
        ("true", ""),
        ("echo b >package.json", "package-lock.json\npackage.json\n"),
        ("echo b >requirements.txt", "package-lock.json\nrequirements.txt\n"),
    ];
    for (edit, expected) in rows {
        let builder = with("checks.install = 'cat package.json requirements.txt >package-lock.json'");
        let builder = builder.file("requirements.txt", "a\n");
        let world = builder.file("package.json", "a\n").file("package-lock.json", "stale\n").build();
        world.agent.on("implement", &format!("usual; {edit}"));
        world.add("Add the feature");

        assert_eq!(changed(&world, &world.once().is("ready")), format!("{expected}{FEATURE}"));
    }
}

/// A check writes `src/made.sh`, which is stale on the base.
fn with_stale_file() -> World {
    with("checks.generate = 'echo rate=2 >src/made.sh'").file("src/made.sh", "rate=1\n").build()
}

#[test]
fn a_stale_file_is_committed_if_it_is_all_that_the_test_lacks() {
    let world = with_stale_file();
    world.agent.on("test", "echo 'grep rate=2 src/made.sh' >tests/rate_test.sh");
    world.agent.on("implement", "echo rate=2 >src/made.sh");
    world.add("Refresh the rate");

    let tick = world.once().is("ready");

    assert_eq!((changed(&world, &tick).as_str(), &tick["round"]), ("src/made.sh\ntests/rate_test.sh", &0.into()));
}

#[test]
fn a_stale_file_is_committed_if_the_reviewer_asks_for_it() {
    let world = with_stale_file();
    let finding = r#"{"path": "src/made.sh", "kind": "bug", "severity": "blocker", "summary": "It is stale."}"#;
    world.agent.on_call("review", 1, &format!(r#"echo '{{"verdict": "fix", "findings": [{finding}]}}'"#));
    world.agent.on("fix", "echo rate=2 >src/made.sh");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(changed(&world, &tick), FEATURE.replace("\n", "\nsrc/made.sh\n"));
}

#[test]
fn a_file_that_its_attributes_would_store_differently_is_not_rewritten() {
    let world = World::builder().file("old.txt", "one\r\ntwo\r\n").build();
    bash(&world, "echo '*.txt text' >.gitattributes; git add .gitattributes; git commit -qm Attributes");
    world.agent.before_reading("touch old.txt").on_call("implement", 1, ASK);
    world.add("Add the feature");
    world.once().is("blocked").because("May I?");
    bash(&world, "echo three >>old.txt; git commit -qam More");
    world.dispatch(&["answer", "1", "Yes."]).ok();

    assert_eq!(changed(&world, &world.once().is("ready")), FEATURE);
    assert_eq!((world.agent.count("premise"), world.agent.count("review")), (1, 1));
}

#[test]
fn work_in_a_folder_where_the_builder_ran_git_init_is_committed() {
    let world = World::usual();
    world.agent.on("implement", "usual; git init -q tool; git init -q tool/inner; echo a >tool/inner/a");
    world.add("Add the feature");

    assert_eq!(changed(&world, &world.once().is("ready")), format!("{FEATURE}\ntool/inner/a"));
}

#[test]
fn a_conflict_without_markers_is_told_to_the_builder_the_reviewer_and_the_person() {
    let world = World::builder().file("logo", "\0old").file("gone", "old\n").build();
    world.agent.on("implement", r"usual; printf '\0task' >logo; echo task >gone");
    world.add("Add the feature");
    world.once().is("ready");
    bash(&world, r"printf '\0owner' >logo; git rm -q gone; git commit -qam Owner");

    world.once().is("ready");

    world.agent.prompts("fix")[0].has("- logo (no markers)").has("- gone (no markers)");
    world.agent.prompts("review")[1].has("logo: this conflicted").has("gone: this conflicted");
    world.show(1).has("`gone`, `logo`: this conflicted");
}

#[test]
fn what_a_protected_link_leads_to_is_protected() {
    let world = World::builder().file("docs/rules.md", "Rules\n").file("skills/a.md", "A\n").build();
    bash(&world, "ln -s docs/rules.md AGENTS.md; ln -s skills .claude; git add .; git commit -qm Links");
    world.agent.on("implement", "usual; echo No >docs/rules.md; echo B >skills/b.md; echo Fine >docs/other.md");
    world.agent.on("fix", "git show main:docs/rules.md >docs/rules.md; rm skills/b.md");
    world.add("Add the feature");

    world.once().is("ready");

    world.agent.prompts("fix")[0].has("must be restored: docs/rules.md, skills/b.md");
}

#[test]
#[ignore = "slow"]
fn a_failure_inside_a_pipe_or_on_an_earlier_line_fails_the_check() {
    for command in ["bash test.sh | tail -n 20", "bash test.sh\\necho done", "(bash test.sh; true)"] {
        let world = with(&format!("checks.test = \"{command}\"")).build();
        world.agent.on("implement", "write_wrong_code");
        world.add("Add the feature");

        assert_eq!(world.once().is("ready")["round"], 1, "{command}");
        world.agent.prompts("fix")[0].has("FAILED tests/feature_1_test.sh");
    }
}

#[test]
fn a_step_check_that_passed_runs_again_after_the_tree_changes() {
    let verify = "dispatch step check tidy -- test ! -e junk\n[ $DISPATCH_ROUND != 0 ] || touch junk";
    let world = World::builder().stage("verify", verify).build();
    world.agent.on("fix", "rm junk");
    world.add("Add the feature");

    assert_eq!(changed(&world, &world.once().is("ready")), FEATURE);
    world.agent.prompts("fix")[0].has("check `tidy` exited 1");
}

#[test]
#[ignore = "slow"]
fn exit_69_or_a_failing_setup_that_only_the_work_causes_is_a_fix_round() {
    let rows = [
        ("checks.own = 'test ! -e bad || exit 69'", "`own` exited 69"),
        ("workspace.setup = 'test ! -e bad'", "`setup` exited 1"),
    ];
    for (config, cause) in rows {
        let world = with(config).build();
        world.agent.on("implement", "usual; touch bad").on("fix", "rm bad");
        world.add("Add the feature");

        assert_eq!(world.once().is("ready")["round"], 1);
        world.agent.prompts("fix")[0].has(cause);
    }
}

#[test]
fn fixes_base_can_fix_a_broken_setup() {
    let world = with("workspace.setup = 'bash setup.sh'").file("setup.sh", "echo broken; exit 1\n").build();
    world.add("Add the feature");
    world.once().is("paused").reason().has("`workspace.setup` exited 1: broken");
    world.agent.on("implement", "echo true >setup.sh");
    world.add_with("Fix setup", &["--label", "fixes-base"]);

    assert_eq!(world.once().is("ready").task(2)["round"], 0);
    world.dispatch(&["recheck", "2"]).ok();
}

#[test]
#[ignore = "slow"]
fn a_huge_file_on_the_base_is_never_read_and_one_in_the_change_is_a_question() {
    let world = World::usual();
    let huge = r#"awk 'BEGIN { line = sprintf("%1000s", ""); for (i = 0; i < 68000; i++) print line }' >huge"#;
    world.agent.on_call("implement", 1, &format!("{huge}; usual"));
    world.add("Add the feature");
    world.once().is("blocked").reason().has("limit of 64 MiB");
    bash(&world, &format!("{huge}; git add huge; git commit -qm Huge"));
    world.dispatch(&["answer", "1", "It is on main now."]).ok();

    assert_eq!(changed(&world, &world.once().is("ready")), FEATURE);
}

/// The owner changes `main` during model calls, while a task waits for an answer, and while its pull request waits.
#[test]
#[ignore = "slow"]
fn whatever_the_owner_does_to_the_base_a_merge_changes_exactly_the_builders_files() {
    let acts = [
        "echo $N >file$N; git add file$N; git commit -qm Commit",
        "echo $N >>README.md; git commit -qam Amend --amend",
        "echo $N >file$N; git add file$N; git commit -qm Kept; git reset -q --hard HEAD~2; git commit -qm After --allow-empty",
        "git mv doc* doc$N; git commit -qm Rename",
        "git commit -qm Reworded$N --amend --allow-empty; git reflog expire --expire=now --all; git gc -q --prune=now",
        "git -C library commit -qm $N --allow-empty; git -C library push -q origin HEAD:refs/heads/b$N; git add library; git commit -qm Bump",
    ];
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut order: Vec<usize> = (0..acts.len()).collect();
        random.shuffle(&mut order);
        let act = |moment: usize| format!("N={moment}; {}", acts[order[moment]]);
        let setup = "workspace.setup = 'git -c protocol.file.allow=always submodule --quiet update --init'";
        let world = with(setup).file("doc", "Text\n").build();
        bash(
            &world,
            "git clone -q --bare --template= . ../library; git -c protocol.file.allow=always submodule -q add $PWD/../library",
        );
        bash(&world, "git commit -qm Library; for n in 1 2; do echo $n >old$n; git add .; git commit -qm Old; done");
        for (moment, role) in ["premise", "test", "review"].into_iter().enumerate() {
            world.agent.on_call(role, 1, &as_owner(&act(moment)));
        }
        world.agent.on_call("implement", 1, ASK);
        let owner = |moment| bash(&world, &act(moment));
        world.add("Add the feature");
        world.once().is("blocked").reason().has("May I?");
        owner(3);
        world.dispatch(&["answer", "1", "Yes."]).ok();

        let tick = world.once().is("ready");
        for moment in [4, 5] {
            assert_eq!(changed(&world, &tick), FEATURE, "seed {seed}, {order:?}");
            owner(moment);
            world.once();
            assert_eq!(world.status()["state"], "ready", "seed {seed}, {order:?}");
        }
        let before = world.git(&["rev-parse", "main"]);
        world.git(&["merge", "--quiet", "--no-edit", tick.text("branch")]);
        assert_eq!(world.git(&["diff", "--name-only", &before, "main"]), FEATURE, "seed {seed}, {order:?}");
    }
}

#[test]
fn a_builders_work_beside_what_the_checks_write_is_kept() {
    let lint = "grep -v unused notes >new; mv new notes; { echo $$; tail -n +2 stamp; } >new; mv new stamp; mkdir -p data; touch data/$$.log";
    let builder = with("checks.lint = 'bash lint.sh'").file("lint.sh", lint).file("stamp", "0\n1\n2\n3\n");
    let world = builder.file("notes", "unused\n1\n2\n3\n4\n5\nunused too\n").build();
    let work = "usual; echo 4 >>stamp; echo 6 >>notes; bash lint.sh; echo {} >data/new.json";
    world.agent.on("implement", work);
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(changed(&world, &tick), format!("data/new.json\nnotes\n{FEATURE}").replace("\ntests", "\nstamp\ntests"));
    let file = |path: &str| world.git(&["show", &format!("{}:{path}", tick.text("branch"))]);
    assert_eq!((file("stamp"), file("notes")), ("0\n1\n2\n3\n4".into(), "unused\n1\n2\n3\n4\n5\n6".into()));
}

#[test]
fn a_file_with_a_timestamp_is_committed_if_the_builder_changed_more_or_deleted_it() {
    let generate = "{ echo \"# run $$\"; cat schema; } >made; echo $$ >report; echo \"run $$\" >stamp";
    let builder = with("checks.generate = 'bash generate.sh'").file("generate.sh", generate).file("schema", "a\n");
    let world = builder.file("made", "# run 0\na\n").file("report", "0\n").file("stamp", "run 0\n").build();
    world.agent.on("implement", "usual; echo b >schema; bash generate.sh; cp made $WORLD/made; rm report");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(changed(&world, &tick), format!("made\nreport\nschema\n{FEATURE}"));
    assert_eq!(world.git(&["show", &format!("{}:made", tick.text("branch"))]), world.read("made").trim());
    world.git(&["ls-tree", "--name-only", tick.text("branch")]).lacks("report");
}

#[test]
fn what_a_check_generates_anew_is_committed_without_its_timestamp_and_noise_settles() {
    let generate = "{ echo \"# run $$\"; echo; cat schema; } >made; awk \"{ print NR, $$ }\" schema >noise";
    let builder = with("checks.generate = 'bash generate.sh'").file("generate.sh", generate).file("schema", "a\n");
    let world = builder.file("made", "# run 0\n\na\n").file("noise", "1 0\n").build();
    world.agent.on("implement", "usual; echo b >>schema");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    assert_eq!(world.git(&["show", &format!("{}:made", tick.text("branch"))]), "# run 0\n\na\nb");
    assert_eq!(tick["round"], 0);
}

#[test]
fn a_timestamp_in_whole_seconds_is_left_out_when_the_builder_runs_a_quick_generator() {
    let world = with("checks.generate = 'bash generate.sh'");
    let world = world.file("generate.sh", "printf 'made %(%s)T\\n' >stamp").file("stamp", "made 1700000000\n").build();
    world.agent.on("implement", "usual; echo made 1800000000 >stamp");
    world.add("Add the feature");

    assert_eq!(changed(&world, &world.once().is("ready")), FEATURE);
}

#[test]
fn a_path_that_the_owner_ignores_is_not_replaced_in_silence() {
    let world = World::builder().file(".gitignore", "node_modules/\nlocal.ini\n").build();
    ["repo/node_modules/real", "repo/local.ini"].iter().for_each(|path| world.write(path, ""));
    world.agent.on("implement", "usual; ln -s src node_modules; echo node_modules/ >.gitignore; touch local.ini");
    world.agent.on("fix", "rm node_modules");
    world.add("Add the feature");

    world.once().is("ready");

    world.agent.prompts("fix")[0].has("remove it: node_modules");
    world.show(1).has("`local.ini`: git ignores this path today");
}

#[test]
fn files_that_git_cannot_store_hold_up_neither_the_next_issue_nor_an_answer() {
    let world = World::usual();
    let work =
        "usual; rm README.md; mkfifo README.md; echo 'x working-tree-encoding=UTF-16' >.gitattributes; echo a >x";
    world.agent.on_call("implement", 1, work);
    world.add("Add the feature");
    world.add("Add another");

    world.once().is("ready").because("#2 is ready").because("UTF-16");
    world.once().is("paused");
    world.once().is("blocked");
    world.dispatch(&["answer", "1", "Leave the encoding alone."]).ok();
    assert_eq!(changed(&world, &world.once().is("ready")), FEATURE);
}
