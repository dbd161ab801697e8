use serde_json::Value;

use super::{Files, Toolchain};

pub fn find(files: &Files) -> Option<Toolchain> {
    let package: Value = serde_json::from_str(files.text("package.json")).ok()?;
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let locked = |lock: &str, frozen: &'static str, loose| if files.has(lock) { frozen } else { loose };
    let uses = |name: &str, lock: &str| declared.starts_with(name) || declared.is_empty() && files.has(lock);
    let (name, install, lock) = if uses("pnpm", "pnpm-lock.yaml") {
        ("pnpm", locked("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm install"), "/pnpm-lock.yaml")
    } else if uses("yarn", "yarn.lock") {
        let is_modern = files.has(".yarnrc.yml") || declared.starts_with("yarn") && !declared.starts_with("yarn@1.");
        let frozen = if is_modern { "yarn install --immutable" } else { "yarn install --frozen-lockfile" };
        ("yarn", locked("yarn.lock", frozen, "yarn install"), "/yarn.lock")
    } else {
        ("npm", locked("package-lock.json", "npm ci", "npm install"), "/package-lock.json")
    };
    let kinds = ["dependencies", "devDependencies", "workspaces"];
    let needs_packages = name != "npm" || kinds.iter().any(|kind| package[kind].to_string().contains('"'));

    // `npm init` writes a test script that only fails.
    let script =
        |name: &str| package["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"));
    let is_test = |path: &str| [".test.js", ".test.mjs", ".test.cjs"].iter().any(|ending| path.ends_with(ending));
    Some(Toolchain {
        name,
        setup: needs_packages.then(|| install.into()),
        // Without CI, some runners keep watching for changes.
        test: script("test")
            .then(|| format!("CI=true {name} test"))
            .or_else(|| files.paths().any(is_test).then(|| "node --test".into())),
        lint: script("lint").then(|| format!("{name} run lint")),
        artifacts: ["node_modules/"]
            .into_iter()
            .chain((needs_packages && !files.has(&lock[1..])).then_some(lock))
            .collect(),
        prefix: "",
    })
}
