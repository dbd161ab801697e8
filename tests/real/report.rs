//! The report, as Chromium draws it. The screenshots are left in `target/tmp/`.

use std::path::Path;

use serde_json::json;

use crate::browser::Browser;
use crate::support::{Text, World};

const MARKUP: &str = "</title><script>document.title='ran'</script><img src=x.png><b id=planted>&amp; {{ 7 * 7 }}";

/// The text that leaves the screen or its card, and the labels of the clock that touch each other.
const MISPLACED: &str = "[...document.querySelectorAll('h1, h3, p, dd, code, .pill, .name, text')].filter(element => {
    const box = element.getBoundingClientRect();
    const card = (element.closest('.card') ?? document.body).getBoundingClientRect();
    const next = element.matches('text') && element.nextElementSibling?.getBoundingClientRect();
    return box.right > card.right + 1 || element.scrollWidth > element.clientWidth + 1 || next && box.right > next.left;
}).map(element => element.textContent)";

/// The lowest WCAG contrast of any text against its card or the page, and the page's luminance.
const CONTRAST: &str = r"{
    const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(part => part / 255)
        .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
    const behind = element => light(getComputedStyle(element.closest('.stages, .need, .tiles div, .card, body')).backgroundColor);
    const ratios = [...document.querySelectorAll('h1, h2, h3, p, dt, dd, code, span, footer')]
        .map(element => light(getComputedStyle(element).color) / behind(element));
    [Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio))), behind(document.body)]
}";

#[test]
fn it_is_readable_in_light_and_dark_and_on_a_phone_and_other_peoples_markup_stays_text() {
    let world = World::usual();
    let question = json!({"verdict": "question", "question": format!("{MARKUP} {}?", "unbroken".repeat(30))});
    world.agent.on_call("premise", 1, &format!("cat <<'END'\n{question}\nEND")).on("implement", "write_wrong_code");
    world.add(MARKUP);
    world.add("Add the feature, whose title is long enough to need a second line on any screen");
    world.once().is("blocked").because("unbroken");
    world.once().is("ready");
    world.dispatch(&["stop"]).ok();
    world.once().is("stopped");
    let url = format!("file://{}", world.dispatch(&["report"]).ok().stdout.trim());
    let mut browser = Browser::start(&world);

    for (name, width, scheme) in [("light", 1100, "light"), ("dark", 1100, "dark"), ("phone", 360, "light")] {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": name == "phone"});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        browser.open(&url);
        browser.screenshot(&Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("report-{name}.png")));

        assert!(browser.ask("document.documentElement.scrollWidth").as_u64().unwrap() <= width, "{name}");
        assert_eq!(browser.ask(MISPLACED), json!([]), "{name}");
        let [contrast, page]: [f64; 2] = serde_json::from_value(browser.ask(CONTRAST)).unwrap();
        assert!(contrast >= 4.5 && (page < 0.5) == (scheme == "dark"), "{name}: {contrast} on {page}");
        let asked = browser.events("Network.requestWillBeSent").into_iter().map(|event| &event["request"]["url"]);
        assert_eq!(asked.filter(|asked| *asked != "data:,").collect::<Vec<_>>(), [&url]);
        let complaints = browser.events("Log.entryAdded");
        assert!(complaints.is_empty(), "{complaints:#?}");
    }

    browser.ask("document.title").as_str().unwrap().has("3 things need you");
    assert_eq!(browser.ask("document.querySelector('h3').innerText"), format!("#1 {MARKUP}"));
    assert_eq!(browser.ask("document.querySelectorAll('script, img, #planted').length"), 0);
    for kind in ["agent", "ci", "person", "paused"] {
        let bars = format!("[...document.querySelectorAll('.row rect.{kind}')]");
        assert_eq!(browser.ask(&format!("{bars}.some(bar => bar.getBoundingClientRect().width > 0)")), true, "{kind}");
    }
    let mut text_after = |action: &str| browser.ask(&format!("{action}; document.body.innerText")).to_string();
    text_after("").has("Overruled: check `test`");
    text_after("document.querySelectorAll('summary')[1].click()").lacks("Overruled: check `test`");
}
