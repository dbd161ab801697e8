use std::fs::{self, File};
use std::path::PathBuf;

use chrono::{Days, NaiveDate, Utc};

use super::{alerting, entries, events, keep_clear_of_midnight, reconfigure, scripted, state};
use crate::support::{Text, World};

/// The folder of the issue's finished task.
fn finished(world: &World, issue: u64) -> PathBuf {
    entries(&state(world, &format!("issue/finished/{issue}"))).remove(0)
}

fn days_ago(days: u64) -> NaiveDate {
    Utc::now().date_naive() - Days::new(days)
}

#[test]
fn a_finished_tasks_worktree_goes_and_its_commits_only_once_they_are_merged() {
    let world = alerting().config("[queue]\nreview_limit = 2").build();
    world.agent.on_call("implement", 2, r#"write_code; echo '{"question": "Is this right?"}'"#);
    world.add("One");
    world.add("Two");
    let branch = world.once().is("ready").text("branch").to_owned();
    let blocked = world.once().is("blocked");
    blocked.reason().has("Is this right?");
    let unpublished = blocked.text("head");
    assert!(state(&world, "issue/tasks/2/work").exists());

    world.git(&["merge", &branch]);
    world.dispatch(&["cancel", "2"]).ok();
    world.once().is("idle");

    assert_eq!(entries(&state(&world, "issue/tasks")), [] as [PathBuf; 0]);
    for issue in [1, 2] {
        let folders: Vec<_> = entries(&finished(&world, issue)).into_iter().filter(|path| path.is_dir()).collect();
        assert_eq!(folders, [finished(&world, issue).join("logs")]);
    }
    assert_eq!(world.git(&["for-each-ref", "--format=%(objectname)", "refs/dispatch"]), unpublished);
}

/// Two finished tasks and an open one, on the day before the next tick's.
fn with_history() -> World {
    keep_clear_of_midnight();
    let world = scripted().build();
    for issue in ["1", "2", "3"] {
        world.add("A task");
        world.once().is("blocked").reason().has("Which one?");
        if issue != "3" {
            world.dispatch(&["cancel", issue]).ok();
        }
    }
    let ticks = |day| state(&world, &format!("issue/ticks/{day}.jsonl"));
    fs::rename(ticks(days_ago(0)), ticks(days_ago(1))).unwrap();
    world
}

fn kept_logs(world: &World) -> [bool; 3] {
    [finished(world, 1), finished(world, 2), state(world, "issue/tasks/3")].map(|task| task.join("logs").exists())
}

#[test]
fn logs_and_ticks_go_after_thirty_days_and_journals_stay() {
    let world = with_history();
    let index = |days| state(&world, &format!("issue/finished-by-day/{}", days_ago(days)));
    let tasks = fs::read_to_string(index(0)).unwrap();
    fs::remove_file(index(0)).unwrap();
    for (task, days) in tasks.lines().zip([31, 30]) {
        fs::write(index(days), format!("{task}\n")).unwrap();
    }
    fs::write(state(&world, "issue/swept-until"), days_ago(31).to_string()).unwrap();
    let ticks = [31, 30].map(|days| state(&world, &format!("issue/ticks/{}.jsonl", days_ago(days))));
    ticks.iter().for_each(|path| fs::write(path, "").unwrap());

    world.once().is("idle");

    assert_eq!(kept_logs(&world), [false, true, true]);
    assert_eq!(ticks.map(|path| path.exists()), [false, true]);
    world.dispatch(&["log", "1"]).ok().stdout.has("Which one?");
}

#[test]
fn the_oldest_logs_go_when_together_they_pass_a_gigabyte() {
    let world = with_history();
    for issue in [1, 2] {
        // A hole, which takes no space.
        File::create(finished(&world, issue).join("logs/huge.log")).unwrap().set_len(600 << 20).unwrap();
    }

    world.once().is("idle");

    assert_eq!(kept_logs(&world), [false, true, true]);
}

#[test]
fn one_log_keeps_only_its_start_and_its_end() {
    let world = scripted().tool("yes").build();
    world.write(
        "ready",
        "{ echo first; yes \"$(head -c 999 /dev/zero | tr '\\0' ' ')\" | head -c 4000000; echo last; } >&2",
    );
    world.add("One");

    world.once().is("blocked").reason().has("Which one?");

    let logs = entries(&state(&world, "issue/tasks/1/logs"));
    let log = logs.iter().find(|path| path.extension().is_some_and(|ending| ending == "err")).unwrap();
    let text = fs::read_to_string(log).unwrap();
    assert!(text.len() < 3_500_000 && text.starts_with("first") && text.ends_with("last\n"), "{} bytes", text.len());
    assert!(text.contains("bytes cut"));
}

#[test]
fn no_task_starts_on_a_nearly_full_disk() {
    let world = scripted().config("[limits]\nfree_disk_mb = 999999999999").build();
    world.once().is("idle");
    world.add("One");

    world.once().is("paused").reason().has("disk is nearly full").has("limits.free_disk_mb");
    assert!(world.status().tasks().is_empty());

    reconfigure(&world, "999999999999", "1");
    world.once().is("blocked").reason().has("Which one?");
    assert_eq!(events(&world), ["paused", "recovered", "blocked"]);
}
