//! What the land lane does with a description that is already there.

use super::*;

#[test]
fn the_land_lane_folds_again_and_keeps_what_lasts_and_what_a_person_wrote() {
    let flagged = |lane, head, number| {
        let mut task = task(lane, head, tests());
        review(&mut task).findings.extend((0..number).map(|file| risk(&format!("{head}{file}.py"))));
        task
    };
    let mut first = flagged(LaneKind::Issue, 'a', 6);
    first.history.was_rebuilt = true;
    let edited = ready(&first).replacen("</details>", "Inside.\n\n</details>\nBelow.", 1).replace('\n', "\r\n");

    table(&[(('a', 6), (5, 2)), (('b', 0), (1, 0)), (('b', 4), (5, 0)), (('b', 7), (5, 3))], |&(head, number)| {
        let second = flagged(LaneKind::Land, head, number);
        let text = landed(&second, &edited);
        assert_eq!(landed(&second, &text), text);
        for once in ["force-pushed", "Inside.", "Below."] {
            assert_eq!(text.matches(once).count(), 1, "{once} in:\n{text}");
        }
        let warnings = text.split("### Verified").next().unwrap();
        let (shown, folded) = warnings.split_once("<details>").unwrap_or((warnings, ""));
        (shown.matches("\n- ").count(), folded.matches("\n- ").count())
    });
}

#[test]
fn only_the_builders_own_work_is_a_response() {
    let merged = |conflicts: &[&str]| Origin::Merged {
        other: fixtures::sha(8),
        merge_base: fixtures::sha(8),
        conflicts: conflicts.iter().map(|path| path.to_string()).collect(),
        unmarked: Vec::new(),
        from: Incoming::Base,
        changes_diff: false,
        below_drafts: None,
    };
    let resolved = || vec![merged(&["a.py"]), Origin::Builder, Origin::Resolved { merge: Some(fixtures::sha(9)) }];
    let rows = [
        (vec![merged(&[])], false),
        (vec![Origin::Stage, Origin::Squashed], false),
        (resolved(), false),
        ([resolved(), vec![Origin::Builder]].concat(), true),
        (vec![Origin::Builder, merged(&[])], true),
    ];
    table(&rows, |origins| {
        let mut task = task(LaneKind::Issue, 'a', tests());
        let requests =
            vec![Remark { id: CommentId("1".into()), author: "a".into(), text: "B.".into(), on_pull: false }];
        let untouched = commit('a').tree;
        task.delivery.reviewed =
            Some(Reviewed { commit: commit('a'), base: fixtures::sha(0), untouched, requests, answered: None });
        for (digit, origin) in ('1'..).zip(origins) {
            let event = Event::Committed { commit: commit(digit), origin: origin.clone() };
            task.apply(&Entry { at: fixtures::time(1), event });
        }
        ready(&task).contains("The agent's response is in")
    });
}

#[test]
fn the_land_lane_replaces_only_what_dispatch_wrote_about_an_earlier_commit() {
    let changed_tests = vec![edit("a.py", None, None, None)];
    let dropped_counter_examples = vec!["test_zero.py".into()];
    let output = "### Test Plan\n- [ ] from a test's output".into();
    let mut first =
        task(LaneKind::Issue, 'a', TestEvidence { changed_tests, dropped_counter_examples, output, ..tests() });
    first.evidence.summaries.push((Role::Implement, "Old summary.".into()));
    review(&mut first).manual_checks.extend(["Print it.".into(), "Mail it.".into()]);
    let theirs = ["Note on top.", "I checked `a.py`.", "- [ ] Fax it.", "## Rollout\n\n[Monday][1]\n\n[1]: http://a"];
    let edited = format!("{}\n\n{}\n{}", theirs[0], ready(&first), theirs[3])
        .replace("replaced: `a.py`.", &format!("replaced: `a.py`.\n{}", theirs[1]))
        .replace("- [ ] Print it.", &format!("- [x] Print it.\n{}", theirs[2]));

    for (head, line_end) in [('a', "\n"), ('b', "\n"), ('b', "\r\n")] {
        let mut second = task(LaneKind::Land, head, tests());
        if head == 'b' {
            second.evidence.summaries.push((Role::Fix, "New summary.".into()));
        }
        review(&mut second).manual_checks.extend(["Print it.".into(), "Scan it.".into()]);

        let text = landed(&second, &edited.replace('\n', line_end));

        assert_eq!(landed(&second, &text), text);
        let text = text.replace('\r', "");
        let heading = format!("Verified by dispatch at {}", second.head().short());
        let ours = ["Closes #12.", "Agent's summary", "Verified", &heading, "<details>", "test_zero.py", "recheck"];
        for once in theirs.into_iter().chain(ours).chain(["\n\n### Test Plan", "dispatch:evidence", "Print it."]) {
            assert_eq!(text.matches(once).count(), 1, "{once} in:\n{text}");
        }
        assert_eq!([text.contains("Old summary"), text.contains("deleted or replaced")], [head == 'a'; 2], "{text}");
        assert_eq!(land_text::manual_items(&text), ["Fax it.", "Mail it.", "Scan it."]);
        assert_eq!(Claims::read(&text).unwrap().head, *second.head());
    }
}

#[test]
fn the_land_lane_adds_no_second_test_plan_or_evidence_list_to_a_released_description() {
    let pull: serde_json::Value =
        serde_json::from_str(include_str!("../../../../tests/format1/forge/pulls/2.json")).unwrap();
    let old = pull["body"].as_str().unwrap();
    let claimed = Claims::read(old).unwrap();
    for (head, is_same) in [('a', true), ('b', false)] {
        let mut task = task(LaneKind::Land, head, tests());
        review(&mut task).manual_checks.extend(["Call it from a terminal.".into(), "Scan it.".into()]);

        let text = landed(&task, &old.replace(claimed.head.as_str(), commit('a').sha.as_str()));

        assert_eq!(landed(&task, &text), text);
        assert_eq!((text.contains("## Evidence"), text.contains("Verified by")), (is_same, !is_same), "{text}");
        assert_eq!(text.matches("Test Plan").count(), 1, "{text}");
        assert_eq!(land_text::manual_items(&text), ["Call it from a terminal.", "Scan it."]);
        assert_eq!(Claims::read(&text).unwrap().red, claimed.red);
    }
}

#[test]
fn another_tools_description_gets_the_evidence_on_top_and_keeps_one_test_plan() {
    for theirs in ["Adds notes.", "## Test plan\nBy hand.\n\n## More", "## Test plan\n* [ ] Scan it.\n\n## More"] {
        let mut task = task(LaneKind::Land, 'a', tests());
        task.lane = LaneData::Land(Box::new(Landing { text: Some(theirs.into()), ..Landing::default() }));
        review(&mut task).manual_checks.push("Scan it.".into());

        let text = landed(&task, theirs);

        assert_eq!(landed(&task, &text), text);
        assert_eq!(text.to_lowercase().matches("test plan").count(), 1, "{text}");
        assert_eq!((land_text::manual_items(&text), text.matches("Scan it").count()), (vec!["Scan it.".into()], 1));
        assert!(theirs.lines().all(|line| conventions::without_land_section(&text).contains(line)), "{text}");
    }
}
