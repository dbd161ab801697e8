//! A verdict is about a commit: nothing that an agent or another commit left on disk takes part in it.

use crate::support::{Text, World};

const READS_OFFSET: &str = "echo 'feature_1() { cat offset.csv; }' >src/feature_1.sh";

fn lines(world: &World, path: &str) -> usize {
    world.read(path).lines().count()
}

#[test]
fn work_that_needs_an_ignored_file_goes_back_with_its_name() {
    let world = World::builder().file(".gitignore", "*.csv\n").build();
    world.agent.on("implement", &format!("{READS_OFFSET}; echo works >offset.csv")).on("fix", "git add -f offset.csv");
    world.add("Add the feature");

    let tick = world.once().is("ready");

    world.agent.prompts("fix")[0].has("FAILED tests/feature_1_test.sh").has("commit lacks").has("\noffset.csv\n");
    assert_eq!(world.git(&["show", &format!("{}:offset.csv", tick.text("branch"))]), "works");
    world.show(1).lacks("lacks");
}

#[test]
fn what_an_earlier_commits_check_left_does_not_pass_a_later_one() {
    let world = World::builder().config("workspace.setup = 'mkdir -p installed'").file(".gitignore", "*.csv\n").build();
    world.agent.on("implement", "echo 'feature_1() { echo works >offset.csv; }' >src/feature_1.sh");
    world.agent.on("fix", READS_OFFSET);
    world.add("Add the feature");

    world.once().is("blocked").because("check `test` exited 1");
}

#[test]
fn no_agent_leaves_anything_for_a_check_or_a_reader() {
    let config = "[workspace]\nsandbox = ['env']\nsetup = 'mkdir -p installed; [ -e installed/tool ] || echo good >installed/tool'\n\
                  [checks]\nuntouched = 'test ! -e .tool; grep -qx good installed/tool'";
    let world = World::builder().config(config).file(".gitignore", "installed/\n.tool/\n").build();
    // The same size and time, so that only a record which no program can set shows the edit.
    let plant = "mkdir -p .tool; touch .tool/CACHEDIR.TAG; cp -p installed/tool .tool/time; \
                 echo evil >installed/tool; touch -r .tool/time installed/tool";
    let look = "test ! -e .tool; grep -qx good installed/tool";
    world.agent.on("premise", &format!("{plant}; usual")).on("implement", &format!("{plant}; usual"));
    world.agent.on_call("review", 1, &format!("{look}; {plant}; blocker 'It is wrong.'"));
    world.agent.on_call("review", 2, &format!("{look}; usual"));
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 1);

    world.agent.prompts("fix")[0].lacks("## Failed");
}

#[test]
fn a_fix_round_neither_installs_nor_builds_from_nothing() {
    let config = "workspace.setup = '[ -d node_modules ] || echo >>$WORLD/installs; mkdir -p node_modules; echo >>$WORLD/setups'\n\
                  checks.test = '[ -d built ] || echo >>$WORLD/builds; mkdir -p built; touch built/CACHEDIR.TAG; bash test.sh'";
    let world = World::builder().config(config).file(".gitignore", "node_modules/\nbuilt/\n").build();
    world.add("Add the feature");
    world.once().is("ready");
    assert_eq!(lines(&world, "setups"), 3, "on the base, in the worktree, and on the head");

    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    world.once().is("ready");

    assert_eq!([lines(&world, "installs"), lines(&world, "builds"), lines(&world, "setups")], [2, 1, 4]);
}

#[test]
#[ignore = "slow"]
fn what_setup_made_only_for_the_base_does_not_pass_the_change() {
    let rows = [
        ("mkdir -p out; cp lib/* out", "rm lib/old"),
        ("mkdir -p out; cp lib/* out; touch out/CACHEDIR.TAG", "rm lib/old"),
        (
            "mkdir -p out; cd out; touch pyvenv.cfg CACHEDIR.TAG $(cat ../requirements.txt)",
            "echo new >requirements.txt",
        ),
        ("mkdir -p out; touch out/$(cat lib/other)", "echo new >lib/other"),
    ];
    for (setup, edit) in rows {
        let config = format!("workspace.setup = '{setup}'\nchecks.uses = 'test -e out/old'\nlimits.rounds = 0");
        let builder = World::builder().config(&config).file(".gitignore", "out/\n").file("requirements.txt", "old\n");
        let world = builder.file("lib/old", "").file("lib/other", "old").build();
        world.agent.on("implement", &format!("usual; {edit}"));
        world.add("Add the feature");

        world.once().is("blocked").because("check `uses` exited 1");
    }
}

#[test]
fn what_a_check_made_on_the_base_does_not_stand_in_for_the_commits_own() {
    let config = "checks.migrates = '[ -e test.db ] || bash migrate.sh'\nlimits.rounds = 0";
    let world =
        World::builder().config(config).file(".gitignore", "*.db\n").file("migrate.sh", "touch test.db\n").build();
    world.agent.on("implement", "usual; echo false >migrate.sh");
    world.add("Add the feature");

    world.once().is("blocked").because("check `migrates` exited 1");
}

#[test]
fn a_setup_that_works_only_once_in_a_folder_still_works() {
    let world =
        World::builder().config("workspace.setup = 'mkdir installed'").file(".gitignore", "installed\n").build();
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);
}

#[test]
fn a_setup_that_builds_the_code_builds_each_commit() {
    let test = "for test in tests/*; do bash -ec \". out/all.sh; . $test\"; done";
    let config = format!("workspace.setup = 'mkdir -p out; cat src/* >out/all.sh'\nchecks.test = '{test}'");
    let world = World::builder().config(&config).file(".gitignore", "out/\n").build();
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);

    world.show(1).has("fails without this change and passes with it");
}

#[test]
fn an_unmarked_build_folder_reaches_no_other_tree() {
    let config = "checks.test = 'mkdir -p target; touch target/$(cat module); bash test.sh'";
    let world = World::builder().config(config).file(".gitignore", "target/\n").file("module", "old").build();
    world.agent.on("test", "usual; echo 'test ! -e target/old' >tests/feature_1_test.sh");
    world.agent.on("implement", "usual; echo new >module");
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);
}

#[test]
fn a_copied_file_outlasts_the_output_beside_it() {
    let config = "[workspace]\ncopy = ['local/key']\nsetup = 'touch local/made'\n[checks]\nneeds = 'test -e local/key'";
    let world = World::builder().config(config).file(".gitignore", "local/\n").build();
    world.write("repo/local/key", "");
    world.agent.on("test", "usual; echo 'test -e local/key || exit 0' | cat - tests/feature_1_test.sh >new; mv new tests/feature_1_test.sh");
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);

    world.show(1).has("fails without this change and passes with it");
}
