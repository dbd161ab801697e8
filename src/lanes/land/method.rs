//! Chooses how to merge.

use crate::config::MergeMethod;
use crate::context::Job;
use crate::model::{Blame, Halt, Result, Sha, Verdict};

/// `base` is the head of the base branch, which the task's head contains.
pub fn choose(job: &Job, base: &Sha) -> Result<MergeMethod> {
    let project = job.project;
    let branch = &job.task().claim.base;
    let allowed = project.landing()?.merge_methods(branch)?;
    let configured = project.land()?.method;
    let Some(method) = configured.or(allowed.first().copied()).filter(|method| allowed.contains(method)) else {
        let fact = match configured {
            Some(method) => format!("`land.method` is \"{method}\", which the repository does not allow on `{branch}`"),
            None => format!("the repository allows no squash, merge or rebase on `{branch}`"),
        };
        let others: Vec<String> = allowed.iter().map(|method| format!("\"{method}\"")).collect();
        let or_set = if others.is_empty() { String::new() } else { format!(", or set it to {}", others.join(" or ")) };
        return Err(Blame::Configuration.fault(fact, format!("change the repository's merge settings{or_set}")));
    };
    // A rebase drops merge commits, and with them whatever was resolved or changed in one.
    let own_changes = ["log", "--merges", "--cc", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--format="];
    let range = format!("{base}..{}", job.task().head());
    if method == MergeMethod::Rebase && !project.git.run(&[&own_changes[..], &[&range]].concat())?.trim().is_empty() {
        return Err(cannot_rebase("a merge commit on the branch has changes of its own, which a rebase would drop"));
    }
    Ok(method)
}

pub fn cannot_rebase(why: &str) -> Halt {
    let question =
        format!("This pull request cannot be merged by rebasing: {why}. Can you rebase or merge it by hand?");
    Verdict::Block.because(question).into()
}
