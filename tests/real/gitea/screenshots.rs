//! The recipe for screenshots, from the change to the pull request as Chromium draws it. See `target/tmp/`.

use std::path::Path;

use serde_json::json;

use super::Gitea;
use super::server::{BOT_SCOPES, SERVER};
use crate::browser::Browser;
use crate::support::docs::recipe;
use crate::support::hosted::{Hosted, Served, Who};
use crate::support::{Text, World};

const PAGE: &str = r#"<!doctype html>
<body style="font: 24px sans-serif; margin: 40px; background: #f4f1ea">
<h1>Your basket</h1>
<p>Teapot: 5.00<br>Refund: -2.00</p>
<p style="padding: 16px; color: white; background: firebrick">Total: 7.00</p>
"#;

/// The width of each image's file, and where the page has it.
const IMAGES: &str = "[...document.querySelectorAll('.markup table img')].map(image =>
    [image.naturalWidth, image.getBoundingClientRect().top, image.getBoundingClientRect().left])";

#[test]
fn a_page_appears_before_and_after_and_a_later_commit_replaces_its_picture() {
    let token = SERVER.token("bot", BOT_SCOPES);
    let builder =
        World::builder().file("index.html", PAGE).file(".dispatch/screenshot", &recipe("bash", "--screenshot"));
    let builder = builder.tool("bwrap").tool("chromium").tool("id").tool("stat").tool("uniq").tool("getconf");
    let builder = builder.config("[workspace]\nsandbox = 'bubblewrap'\nwritable = ['$WORLD/agent']");
    let gitea = Gitea::start_in("owner", builder, |builder| builder.env("GITEA_TOKEN", &token));
    let answer = json!({"summary": "Refunds now reduce the total.", "example": {"command": "bash .dispatch/screenshot index.html"}});
    let change = "sed -i 's/7.00/3.00/; s/firebrick/navy/' index.html";
    gitea.world.agent.on("implement", &format!("write_code; {change}; echo '{answer}'"));
    gitea.world.agent.on("fix", "sed -i s/navy/seagreen/ index.html; echo '{}'");
    gitea.approved("A refund raises the total");
    gitea.run().is("ready");
    let first = gitea.only_pull();
    first.body.has("![After]");

    gitea.request_changes(Who::Owner, first.number, "Make it green.", &[]);
    gitea.run().is("ready");

    let attached = gitea.get(&format!("issues/{}/assets", first.number));
    let urls = super::people::each(&attached, "browser_download_url");
    let body = gitea.only_pull().body;
    assert_eq!(
        urls.iter().map(|url| (first.body.contains(url), body.contains(url))).collect::<Vec<_>>(),
        [(true, true), (false, true)]
    );

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut browser = Browser::start(&gitea.world);
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": false}),
    );
    browser.open(&format!("{}/{}/pulls/{}", SERVER.url, gitea.repository, first.number));
    // Gitea loads them lazily.
    crate::support::wait_until("the images are loaded", || {
        browser.ask("[...document.querySelectorAll('.markup img')].every(image => image.complete)") == true
    });
    browser.screenshot(&folder.join("before-and-after.png"));
    let images: Vec<[f64; 3]> = serde_json::from_value(browser.ask(IMAGES)).unwrap();
    assert!(
        matches!(images[..], [[640.0, top, left], [640.0, same, right]] if top == same && left < right),
        "{images:?}"
    );

    let report = gitea.world.dispatch(&["report"]).ok().stdout;
    browser.open(&format!("file://{}", report.trim()));
    browser.screenshot(&folder.join("before-and-after-report.png"));
    assert_eq!(browser.ask("[...document.images].map(image => image.naturalWidth)"), json!([640, 640]));

    gitea.world.agent.on("fix", r#"write_code; echo '{"summary": "No picture.", "example": {"command": "true"}}'"#);
    gitea.request_changes(Who::Owner, first.number, "Once more.", &[]);
    gitea.run().is("ready");
    assert_eq!(gitea.get(&format!("issues/{}/assets", first.number)), json!([]));
}
