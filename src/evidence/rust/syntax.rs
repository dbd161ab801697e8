//! Parses Rust with syn, which recurses for each level of an expression.

use std::{panic, thread};

use crate::evidence::source;

const DEEPEST: u32 = 2000;
/// Only the part that is used takes memory.
const STACK: usize = 256 << 20;

/// None if the text is empty, does not parse, or nests too deeply.
pub fn with_syntax<T: Send>(text: &str, read: impl FnOnce(&syn::File) -> T + Send) -> Option<T> {
    if text.is_empty() || text.len() > DEEPEST as usize && source::rust_depth(text)? > DEEPEST {
        return None;
    }
    // syn keeps every text that it has seen until its thread ends.
    let parse = || syn::parse_str(text).ok().map(|file| read(&file));
    thread::scope(|scope| {
        let reader = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, parse).ok()?;
        reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_expression_overflows_the_stack() {
        for (levels, is_read) in [(900, true), (50_000, false)] {
            let sum = format!("1{}", "+a".repeat(levels));
            let nested = format!("{}1{}", "(".repeat(levels), ")".repeat(levels));
            for value in [sum, nested] {
                let found = with_syntax(&format!("const A: u8 = {value};"), |file| file.items.len());
                assert_eq!(found, is_read.then_some(1), "{levels}");
            }
        }
    }
}
