//! The names that a language's query can give to a node.

use std::collections::HashSet;

use strum::EnumString;

#[derive(Clone, Copy, PartialEq, Eq, Hash, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Mark {
    /// A comment, or punctuation that a formatter may add.
    Prose,
    /// It means the same as its content, as redundant parentheses do.
    Grouping,
    /// Its spaces count.
    Literal,
    /// The text between its children is markup, whose spaces count unless they come with a line break.
    Markup,
    /// It is read together with the spaces around it.
    Unread,
    /// It opens a string. Its prefix counts, but not its kind of quote.
    Quote,
    Indented,
    /// It counts, whatever else is said of it or of its parent.
    Code,
    Import,
    Condition,
    Inert,
    /// It only joins something inert to its code.
    Annotated,
    /// The program may read the annotations in it, so nothing there is inert.
    Reflected,
    /// It has a name.
    Function,
    PrivateFunction,
    /// It does nothing as a whole, although a part of it may change what the rest does.
    Declaration,
    /// A statement, or a row of a table.
    Statement,
    /// It is no use of a name, as the keyword of an argument is not.
    Label,
    /// The module that the `Name` or the `Whole` of the same pattern is imported from.
    From,
    Name,
    Whole,
    /// Like `Name`, but it means nothing inside this file.
    Export,
}

/// By the id of the node.
pub type Marks = HashSet<(usize, Mark)>;
