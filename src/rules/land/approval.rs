//! What a merge waits for from people: approvals, hold labels and resolved threads.

use super::PullSnapshot;
use crate::config::Config;
use crate::model::{Awaited, Grade, MergeObstacle, PullRecord, PullReview, Stance, Task, WhyApproval, same_name};
use crate::rules::gate::evidence::current;
use crate::rules::people::settle::standing_requests;

/// The approvals of trusted people, for any commit, that their authors have not since taken back.
pub fn standing(record: &PullRecord) -> Vec<&PullReview> {
    let mut latest: Vec<&PullReview> = Vec::new();
    for review in record.reviews.iter().filter(|review| review.comment.act.trusted && review.stance != Stance::Comments)
    {
        latest.retain(|earlier| !same_name(&earlier.comment.act.by, &review.comment.act.by));
        if review.stance == Stance::Approves {
            latest.push(review);
        }
    }
    latest
}

/// Who has approved the task's head. An approval covers the commit that it saw, and clean merges of the base into it.
pub fn approvers<'a>(task: &Task, snapshot: &'a PullSnapshot) -> Vec<&'a str> {
    let covers = |review: &&PullReview| {
        review.commit.as_ref().is_some_and(|commit| commit == task.head() || snapshot.same_change.contains(commit))
    };
    standing(&snapshot.record).into_iter().filter(covers).map(|review| &*review.comment.act.by).collect()
}

fn is_approved(task: &Task, snapshot: &PullSnapshot) -> bool {
    snapshot.terms.obstacle != Some(MergeObstacle::Approval)
        && approvers(task, snapshot).len() >= snapshot.terms.required_approvals.max(1)
}

/// Why the tests call for a person. It goes by the land lane's own evidence, not by what the description claims.
/// `require_test` acts only through the waivers, so a stricter value cannot be the more lenient one.
fn lacks_evidence(task: &Task, config: &Config) -> Option<WhyApproval> {
    let tests = current(task, config)?;
    let is_ours = task.landing().text.is_none();
    let has_lost_some = tests.undone.as_ref().is_some_and(|undone| !undone.is_empty());
    if has_lost_some || is_ours && tests.grade == Grade::None { Some(WhyApproval::NoNewTest) } else { None }
}

pub fn awaited(task: &Task, snapshot: &PullSnapshot, config: &Config) -> Option<Awaited> {
    let record = &snapshot.record;
    let terms = &snapshot.terms;
    let mut holds = config.land.iter().flat_map(|land| &land.hold);
    if let Some(label) = holds.find_map(|name| record.pull.labels.find(name)) {
        return Some(Awaited::Hold(label.into()));
    }
    if standing_requests(record).iter().any(|request| request.act.trusted) {
        return Some(Awaited::Approval(WhyApproval::ChangesRequested));
    }
    let is_required = terms.required_approvals > 0 || terms.obstacle == Some(MergeObstacle::Approval);
    let lacking = lacks_evidence(task, config);
    if (is_required || lacking.is_some()) && !is_approved(task, snapshot) {
        let was_dismissed = record.reviews.iter().any(|review| review.stance == Stance::Dismissed);
        return Some(Awaited::Approval(match standing(record).len() {
            approvals if approvals > approvers(task, snapshot).len() => WhyApproval::Outdated,
            0 if was_dismissed => WhyApproval::Dismissed,
            _ if is_required => WhyApproval::Required,
            _ => WhyApproval::NoNewTest,
        }));
    }
    (terms.obstacle == Some(MergeObstacle::OpenThreads)).then_some(Awaited::ResolvedThreads)
}

/// While a trusted person asks for changes, the pull request stays with people. An outsider's raises a question.
pub fn has_happened(awaited: &Awaited, task: &Task, snapshot: &PullSnapshot) -> bool {
    standing_requests(&snapshot.record).iter().all(|request| !request.act.trusted)
        && match awaited {
            Awaited::Approval(WhyApproval::ChangesRequested) => true,
            Awaited::Approval(_) => is_approved(task, snapshot),
            Awaited::Hold(label) => !snapshot.record.pull.labels.has(label),
            Awaited::ResolvedThreads => snapshot.record.threads.iter().all(|thread| thread.resolved),
        }
}

/// Whose review to request: that of `forge.reviewers` and of those who asked for changes. Never the author's, nor that
/// of someone who has approved this change.
pub fn reviewers<'a>(config: &'a Config, record: &'a PullRecord, approvers: &[&str]) -> Vec<&'a str> {
    let listed = config.forge.reviewers.iter().map(|login| login.trim().trim_start_matches('@'));
    let critics = standing_requests(record).into_iter().filter(|request| request.act.trusted);
    let mut logins: Vec<&str> = Vec::new();
    for login in listed.chain(critics.map(|request| &*request.act.by)) {
        let is_left_out = approvers.iter().chain(&logins).chain([&&*record.author]).any(|it| same_name(it, login));
        if !is_left_out {
            logins.push(login);
        }
    }
    logins
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Action, Comment, Landing, LaneData, MergeRules, State, TestEvidence, Undone};
    use crate::rules::gate::evidence::waiver;
    use crate::rules::tests::fixtures::{self, sha, table};

    /// The head is commit 0, which commit 1 equals but for a base merge. Reviews are `(login, stance, commit)`.
    fn snapshot(required: usize, label: &str, reviews: &[(&str, Stance, u64)]) -> PullSnapshot {
        let review = |(login, stance, commit): &(&str, Stance, u64)| {
            let act = Action { by: login.to_string(), ..fixtures::act(*login != "outsider", 15) };
            PullReview {
                stance: *stance,
                commit: Some(sha(*commit)),
                comment: Comment { act, ..fixtures::comment(true, "") },
            }
        };
        let base = Default::default();
        let author = Default::default();
        let title = Default::default();
        let body = Default::default();
        let comments = Default::default();
        let threads = Default::default();
        let mut pull = fixtures::pull(7);
        pull.labels = fixtures::names(&[label]);
        let record = PullRecord {
            pull,
            base,
            author,
            title,
            body,
            comments,
            reviews: reviews.iter().map(review).collect(),
            threads,
        };
        let terms = MergeRules {
            from_fork: false,
            labelled: Vec::new(),
            merge_commit: None,
            required_approvals: required,
            obstacle: None,
        };
        PullSnapshot { same_change: vec![sha(1)], ..PullSnapshot::new(record, terms) }
    }

    fn wait(required: usize, label: &str, reviews: &[(&str, Stance, u64)]) -> Option<Awaited> {
        let snapshot = snapshot(required, label, reviews);
        let task = fixtures::task(7, State::Ready);
        let found = awaited(&task, &snapshot, &fixtures::config("[land]"));
        assert!(!found.as_ref().is_some_and(|awaited| has_happened(awaited, &task, &snapshot)));
        found
    }

    /// A task in the land lane, with the evidence that the `evidence` step records under this configuration.
    fn landing(is_ours: bool, grade: Grade, undone: Option<Undone>, config: &Config) -> Task {
        let mut task = fixtures::task(7, State::Ready);
        let text = if is_ours { None } else { Some("A person's description.".into()) };
        task.lane = LaneData::Land(Landing { text, ..Landing::default() }.into());

        let waiver = if grade == Grade::None { waiver(&task, config) } else { None };
        let grade = if waiver.is_some() { Grade::Waived } else { grade };
        let tests = TestEvidence { grade, waiver, undone, ..TestEvidence::default() };
        task.evidence.tests = Some((task.head().clone(), tests));
        task
    }

    #[test]
    fn lost_evidence_needs_an_approval_and_a_stricter_require_test_is_never_more_lenient() {
        let undone = |tests: &[&str], failing_test| {
            Some(Undone { delivered: sha(2), tests: fixtures::names(tests).0, failing_test })
        };
        // Whether it waits under `false`, `"if-testable"` and `true`.
        let rows = [
            (true, Grade::Named, None, [false, false, false]),
            (true, Grade::Named, undone(&[], false), [false, false, false]),
            (true, Grade::None, None, [false, true, true]),
            (false, Grade::None, None, [false, false, false]),
            (true, Grade::Named, undone(&["a"], false), [true, true, true]),
            (false, Grade::Named, undone(&["a"], false), [true, true, true]),
            (true, Grade::None, undone(&[], true), [true, true, true]),
            (false, Grade::None, undone(&[], true), [true, true, true]),
        ];

        for (is_ours, grade, undone, expected) in rows {
            let waits = |require_test: &str| {
                let config = fixtures::config(&format!("[land]\n[workspace]\nrequire_test = {require_test}"));
                let task = landing(is_ours, grade, undone.clone(), &config);
                assert_eq!(awaited(&task, &snapshot(0, "", &[("ana", Stance::Approves, 0)]), &config), None);
                awaited(&task, &snapshot(0, "", &[]), &config).is_some()
            };
            let found = ["false", "'if-testable'", "true"].map(waits);
            assert_eq!(found, expected, "{is_ours} {grade:?} {undone:?}");
            assert!(found.is_sorted());
        }
    }

    #[test]
    fn a_merge_waits_for_approvals_of_this_change_and_for_holds() {
        use Stance::{Approves, Comments, Dismissed, RequestsChanges};
        let approval = |why| Some(Awaited::Approval(why));
        let rows = [
            ((0, "", vec![]), None),
            ((0, "", vec![("ana", Approves, 2)]), None),
            ((0, " Do Not Merge", vec![("ana", Approves, 0)]), Some(Awaited::Hold(" Do Not Merge".into()))),
            ((1, "", vec![]), approval(WhyApproval::Required)),
            ((1, "", vec![("outsider", Approves, 0)]), approval(WhyApproval::Required)),
            ((1, "", vec![("ana", Approves, 0), ("ana", Comments, 0)]), None),
            ((1, "", vec![("ana", Approves, 1)]), None),
            ((1, "", vec![("ana", Approves, 2)]), approval(WhyApproval::Outdated)),
            ((1, "", vec![("ana", Dismissed, 1)]), approval(WhyApproval::Dismissed)),
            ((0, "", vec![("ana", RequestsChanges, 2), ("bo", Approves, 0)]), approval(WhyApproval::ChangesRequested)),
            ((1, "", vec![("ana", RequestsChanges, 2), ("ana", Approves, 0)]), None),
            ((2, "", vec![("ana", Approves, 0), ("ana", Approves, 0)]), approval(WhyApproval::Required)),
            ((2, "", vec![("ana", Approves, 0), ("bo", Approves, 2)]), approval(WhyApproval::Outdated)),
        ];
        table(&rows, |(required, label, reviews)| wait(*required, label, reviews));
    }
}
