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
    let config = "workspace.setup = '[ -d installed ] || echo >>$WORLD/installs; mkdir -p installed; echo >>$WORLD/setups'\n\
                  checks.test = '[ -d built ] || echo >>$WORLD/builds; mkdir -p built; touch built/CACHEDIR.TAG; bash test.sh'";
    let world = World::builder().config(config).file(".gitignore", "installed/\nbuilt/\n").build();
    world.add("Add the feature");
    world.once().is("ready");
    assert_eq!(lines(&world, "setups"), 3, "on the base, in the worktree, and on the head");

    world.dispatch(&["answer", "1", "Add a comment."]).ok();
    world.once().is("ready");

    assert_eq!([lines(&world, "installs"), lines(&world, "builds"), lines(&world, "setups")], [2, 1, 4]);
}

#[test]
fn the_output_of_a_deleted_file_or_dependency_does_not_pass_the_change() {
    let rows = [
        ("mkdir -p out; cp lib/* out", "rm lib/old"),
        ("mkdir -p out; for name in $(cat requirements.txt); do touch out/$name; done", "echo new >requirements.txt"),
    ];
    for (setup, edit) in rows {
        let config = format!("workspace.setup = '{setup}'\nchecks.uses = 'test -e out/old'\nlimits.rounds = 0");
        let builder = World::builder().config(&config).file(".gitignore", "out/\n").file("requirements.txt", "old\n");
        let world = builder.file("lib/old", "").file("lib/other", "").build();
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
