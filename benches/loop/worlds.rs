//! The repositories that are measured.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Builder, World};

pub fn builder() -> Builder {
    World::builder().config("agent.command = ['bash', '$WORLD/agent.sh']\nevidence.hunk_time = '5m'")
}

/// With the instant agent, and one approved issue.
pub fn with_issue(builder: Builder) -> World {
    let world = builder.build();
    world.write("agent.sh", include_str!("agent.sh"));
    world.add("Add the feature");
    world
}

pub fn with_files(count: usize) -> World {
    let world = with_issue(builder());
    for number in 0..count {
        world.write(&format!("repo/data/{}/{number}.txt", number / 100), &format!("File {number}\n"));
    }
    world.commit("Add many files");
    world.git(&["gc", "--quiet"]);
    world
}

/// One pull request waits for review, with so many approved issues behind it.
pub fn throttled(queued: usize) -> World {
    let world = with_issue(builder());
    world.once().is("ready");
    for number in 0..queued {
        world.add(&format!("Feature {number}"));
    }
    world
}

/// So many pull requests wait for review, and the base has moved since they were checked.
pub fn with_moved_base(pulls: u64) -> World {
    let world = with_issue(builder().config("queue.review_limit = 100"));
    world.once().is("ready");
    for number in 1..pulls {
        world.add(&format!("Feature {number}"));
        world.once().is("ready");
    }
    world.write("repo/notes.txt", "More\n");
    world.commit("Move on");
    world
}

/// The current branch adds a test, without whose code none of so many tests loads.
pub fn with_load_error(tests: usize) -> World {
    let names: String = (0..tests).map(|number| format!("test_{number}_holds\n")).collect();
    let builder = World::builder().named_tests().file("test.sh", include_str!("listed.sh"));
    let world = builder.file("tests/all.txt", &names).build();

    world.git(&["checkout", "--quiet", "-b", "change"]);
    world.write("repo/tests/all.txt", &(names + "test_new\n"));
    world.write("repo/src/new.sh", "new() { :; }\n");
    world.commit("Add the feature");
    world
}

/// Each run of the whole suite adds a line to `runs`, from a test file that no task touches. Setup adds one to `setups`.
pub fn with_pytest() -> World {
    let pytest = std::env::var("REAL_PYTEST").expect("run the benchmark with benches/run");
    let config = format!(
        "checks.test = \"'{pytest}'\"\nworkspace.setup = 'echo >>$WORLD/setups'\nevidence.hunk_time = '5m'\n\
         queue.review_limit = 3"
    );
    let world = World::builder()
        .config(&config)
        .file("pytest.ini", "[pytest]\npythonpath = .\n")
        .file("shop.py", "def total(prices):\n    return sum(abs(price) for price in prices)\n")
        .file("tests/test_shop.py", "from shop import total\n\ndef test_sum():\n    assert total([1, 2]) == 3\n")
        .file("tests/test_count.py", "def test_count():\n    print(file=open('$WORLD/runs', 'a'), flush=True)\n")
        .build();

    let test =
        r#"printf '\ndef test_refund_%s():\n    assert total([-1]) == -1\n' "$DISPATCH_ISSUE" >>tests/test_shop.py"#;
    let code =
        |end: &str| format!("printf 'def total(prices):\\n    return sum(prices){end}\\n' >shop.py; echo '{{}}'");
    world.agent.on("test", &format!("{test}; echo '{{}}'"));
    world.agent.on("implement", &code("")).on("fix", &code("  # A refund is negative."));
    world
}

/// One task is run and merged. The others are copies of all that it left: its record, issue, pull request and branch.
pub fn with_history(finished: usize) -> World {
    let world = with_issue(builder());
    let branch = world.once().is("ready").text("branch").to_owned();
    world.git(&["merge", "--quiet", "--ff-only", &branch]);
    world.once().is("idle");
    let lane = only(&world.path("state")).join("issue");
    let forge = world.path("repo/.git/dispatch");
    let record = only(&lane.join("finished/1"));
    let head = world.git(&["rev-parse", "HEAD"]);
    let name = record.file_name().unwrap().to_str().unwrap();
    let mut index = String::new();
    for number in 2..=finished {
        let copy = lane.join(format!("finished/{number}/{name}"));
        fs::create_dir_all(&copy).unwrap();
        fs::copy(record.join("journal.jsonl"), copy.join("journal.jsonl")).unwrap();
        for shelf in ["issues", "pulls"].map(|shelf| forge.join(shelf)) {
            fs::copy(shelf.join("closed/1.json"), shelf.join(format!("closed/{number}.json"))).unwrap();
            fs::write(shelf.join("last"), number.to_string()).unwrap();
        }
        world.write(&format!("repo/.git/refs/heads/agent/{number}-a-feature"), &format!("{head}\n"));
        index += &format!("{number}/{name}\n");
    }
    let yesterday = chrono::Utc::now().date_naive().pred_opt().unwrap();
    fs::write(lane.join(format!("finished-by-day/{yesterday}")), index).unwrap();
    world.git(&["gc", "--quiet"]);
    world.add("One more");
    world.once().is("ready");
    world.add("And another");
    world
}

fn only(folder: &Path) -> PathBuf {
    fs::read_dir(folder).unwrap().next().unwrap().unwrap().path()
}

/// The length of the largest file under this folder.
pub fn largest_file(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) if !path.is_symlink() => {
            entries.map(|entry| largest_file(&entry.unwrap().path())).max().unwrap_or(0)
        }
        _ => path.symlink_metadata().unwrap().len(),
    }
}
