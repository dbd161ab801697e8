//! The part of GitHub's GraphQL schema that writes.

use std::cell::RefCell;

use serde_json::{Value, json};

use super::State;
use super::graphql::{Node, object, record};
use super::queries::not_found;

pub fn root(state: &mut State) -> Node<'_> {
    let state = RefCell::new(state);
    object("Mutation", json!({}), move |field, args| {
        let state = &mut **state.borrow_mut();
        let input = &args["input"];
        if let Some(refusal) = state.refusal_to_write() {
            return Some(Node::Failed("FORBIDDEN", refusal.into()));
        }
        let payload = match field {
            "markPullRequestReadyForReview" => set_draft(state, input, false),
            "convertPullRequestToDraft" => set_draft(state, input, true),
            "addPullRequestReviewThreadReply" => reply(state, input),
            "resolveReviewThread" => resolve(state, input),
            "enqueuePullRequest" => enqueue(state, input),
            "dequeuePullRequest" => dequeue(state, input),
            _ => return None,
        };
        Some(payload.unwrap_or_else(|| not_found("a node with that global id")))
    })
}

fn id(value: &Value, prefix: &str) -> Option<u64> {
    value.as_str()?.strip_prefix(prefix)?.parse().ok()
}

fn payload<'a>(name: &'static str, kind: &'static str, scalars: Value) -> Node<'a> {
    object("Payload", json!({"clientMutationId": null}), move |field, _| {
        (field == name).then(|| record(kind, scalars.clone()))
    })
}

fn set_draft<'a>(state: &mut State, input: &Value, draft: bool) -> Option<Node<'a>> {
    let number = id(&input["pullRequestId"], "PR_")?;
    state.items.get(&number)?.pull.as_ref()?;
    if draft && state.switches.drafts_unsupported {
        return Some(Node::Failed("UNPROCESSABLE", super::rest::NO_DRAFTS.into()));
    }
    state.pull(number).draft = draft;
    if !draft && let Some(checks) = state.ci.once_ready.pop_front() {
        state.ci.usual = checks;
    }
    Some(payload(
        "pullRequest",
        "PullRequest",
        json!({"id": input["pullRequestId"], "number": number, "isDraft": draft}),
    ))
}

fn reply<'a>(state: &mut State, input: &Value) -> Option<Node<'a>> {
    let thread = id(&input["pullRequestReviewThreadId"], "PRRT_")?;
    let comment = state.reply(&state.viewer.clone(), thread, input["body"].as_str()?)?;
    Some(payload("comment", "PullRequestReviewComment", json!({"id": format!("C_{}", comment.id)})))
}

fn resolve<'a>(state: &mut State, input: &Value) -> Option<Node<'a>> {
    state.thread(id(&input["threadId"], "PRRT_")?)?.resolved = true;
    Some(payload("thread", "PullRequestReviewThread", json!({"isResolved": true})))
}

fn enqueue<'a>(state: &mut State, input: &Value) -> Option<Node<'a>> {
    let number = id(&input["pullRequestId"], "PR_")?;
    let pull = state.items.get(&number)?.pull.as_ref()?;
    let moved = input["expectedHeadOid"].as_str().is_some_and(|expected| expected != pull.head);
    if moved || !state.rules.merge_queue || pull.queued || pull.draft || state.merge_state(pull) != "CLEAN" {
        return Some(Node::Failed("UNPROCESSABLE", "Pull request is not in a state to be queued".into()));
    }
    state.pull(number).queued = true;
    Some(queue_entry(number))
}

fn dequeue<'a>(state: &mut State, input: &Value) -> Option<Node<'a>> {
    let number = id(&input["id"], "PR_")?;
    if !state.items.get(&number)?.pull.as_ref()?.queued {
        return Some(Node::Failed("UNPROCESSABLE", "Pull request is not in the queue".into()));
    }
    state.pull(number).queued = false;
    Some(queue_entry(number))
}

fn queue_entry<'a>(number: u64) -> Node<'a> {
    payload("mergeQueueEntry", "MergeQueueEntry", json!({"id": format!("MQE_{number}")}))
}
