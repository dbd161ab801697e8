//! The real mise, which refuses the configuration of a folder that it has not seen.

use super::sandboxed;
use crate::support::World;

#[test]
fn mise_trusts_every_checkout_of_a_task() {
    let mise = crate::component("REAL_MISE");
    let config = "[workspace]\nsetup = 'mise env'\n[checks]\nmise = 'mise exec -- sh -c \"test \\$GREETING = hello\"'";
    let builder = World::builder().config(config).file("mise.toml", "[env]\nGREETING = 'hello'\n");
    let folder = std::path::Path::new(&mise).parent().unwrap();
    let world = sandboxed(builder).env("PATH", &format!("$WORLD/bin:{}", folder.display())).build();
    world.agent.on("implement", "mise env >&2; usual");
    world.add("Add the feature");

    assert_eq!(world.once().is("ready")["round"], 0);
}

#[test]
fn the_builders_edit_of_mise_toml_does_not_reach_the_reviewer() {
    let mise = crate::component("REAL_MISE");
    let folder = std::path::Path::new(&mise).parent().unwrap();
    for (edit, seen) in [("true", "owner"), ("echo \"env.WHO = 'builder'\" >mise.toml", "")] {
        let builder = World::builder().file("mise.toml", "env.WHO = 'owner'\n");
        let world = sandboxed(builder).env("PATH", &format!("$WORLD/bin:{}", folder.display())).build();
        world.agent.on("implement", &format!("{edit}; usual"));
        let review = format!("who=$(mise exec -- sh -c 'echo $WHO') && [ \"$who\" = '{seen}' ] && usual");
        world.agent.on("review", &review);
        world.add("Add the feature");

        assert_eq!(world.once().is("ready")["round"], 0, "{edit}");
    }
}
