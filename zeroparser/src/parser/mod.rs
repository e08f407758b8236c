//! The parser that makes borrowed messages.

mod build;
mod check;
mod collections;
mod merged;
mod message;
mod occurrences;
mod routes;
mod settle;
mod value;
mod write;

pub(crate) use check::check;
pub use check::{check_message, check_size, name_flaw};
pub use collections::{List, Map};
pub(crate) use merged::{Checked, MergeSpace, Merged};
pub use message::{FieldRef, Message, UnknownField, WireValue};
pub(crate) use occurrences::{Item, Occurrences};
pub(crate) use routes::Routes;
pub use value::Value;
pub use write::write_message;

use crate::wire::{self, Accelerated, Portable, Span};
use crate::{Error, ErrorKind, MessageType};
use build::{Builder, Scratch};
use routes::Op;
use value::Form;

/// Parses records of one message type. It owns scratch space, so reuse it: once warm, it allocates
/// nothing.
///
/// Strings and bytes borrow the wire bytes, not the parser, so they outlive the next `parse`:
///
/// ```
/// # use zeroparser::{Parser, Schema, Value};
/// # let schema = Schema::from_sources([("a.proto", "syntax = 'proto3'; message Item { string sku = 1; }")])?;
/// let item = schema.message("Item")?;
/// let sku = item.field("sku")?;
/// let mut parser = Parser::new(&item);
///
/// let wire = b"\x0a\x03tea".to_vec();
/// let Some(Value::String(first)) = parser.parse(&wire)?.get(&sku) else { panic!() };
/// parser.parse(b"\x0a\x03jam")?;
/// assert_eq!(first, "tea");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// They can't outlive the wire bytes:
///
/// ```compile_fail,E0505
/// # use zeroparser::{Parser, Schema, Value};
/// # let schema = Schema::from_sources([("a.proto", "syntax = 'proto3'; message Item { string sku = 1; }")])?;
/// # let item = schema.message("Item")?;
/// # let sku = item.field("sku")?;
/// # let mut parser = Parser::new(&item);
/// let wire = b"\x0a\x03tea".to_vec();
/// let Some(Value::String(first)) = parser.parse(&wire)?.get(&sku) else { panic!() };
/// drop(wire);
/// assert_eq!(first, "tea");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Parser {
    tree: Tree,
    scratch: Scratch,
    max_depth: usize,
    accelerated: Option<Accelerated>,
}

/// The last record's messages, as positions in its bytes.
///
/// A value is one word: a number as the wire has it, a string's [`Span`] of the wire, a message's
/// span of `slots`, or a list's span of `items`.
#[derive(Debug)]
struct Tree {
    root: MessageType,
    /// A message has a slot for each field and one for its unknown fields, indexed by rank. If its
    /// type is too wide for its few bytes, it has only the slots in use, sorted by rank.
    slots: Vec<Slot>,
    /// The elements of lists and maps. An unknown field takes two: its tag, then its value.
    items: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    head: Head,
    value: u64,
}

/// What a slot says of its field, so that reading every field need not look at the definitions.
/// It has no padding, and so is copied as one word.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub(crate) struct Head {
    /// The field's rank plus one, or zero if the field is absent.
    key: u32,
    form: Form,
    has_presence: bool,
    /// For the scan: how to read the value under the tag that led here.
    op: Op,
    /// For the scan: the value is final as it is read, being a singular number or string in no oneof.
    is_direct: bool,
}

impl Head {
    #[inline]
    fn rank(self) -> usize {
        self.key.wrapping_sub(1) as usize
    }
}

impl Parser {
    /// A parser for records of this type.
    pub fn new(message: &MessageType) -> Self {
        Self {
            tree: Tree { root: message.clone(), slots: Vec::new(), items: Vec::new() },
            scratch: Scratch::default(),
            max_depth: wire::DEFAULT_MAX_DEPTH,
            accelerated: Accelerated::detect(),
        }
    }

    /// Sets the levels of nesting allowed below the root: 100 by default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels.min(wire::DEEPEST);
        self
    }

    /// Turns the processor-specific code off, so that tests can compare the two.
    #[doc(hidden)]
    pub fn with_fast_paths(mut self, enabled: bool) -> Self {
        self.accelerated = Accelerated::detect().filter(|_| enabled);
        self
    }

    /// Parses and checks a whole record, so that no getter of the message can fail.
    ///
    /// A missing `required` field is not an error here.
    #[inline]
    pub fn parse<'p, 'w>(&'p mut self, wire: &'w [u8]) -> Result<Message<'p, 'w>, Error> {
        match self.build(wire) {
            Some(node) => Ok(Message::new(&self.tree, wire, self.tree.root.id, node)),
            None => Err(self.explain(wire)),
        }
    }

    /// The message, if the record is valid and has no unknown field at any depth.
    pub(crate) fn parse_known<'p, 'w>(&'p mut self, wire: &'w [u8]) -> Option<Message<'p, 'w>> {
        let node = self.build(wire).filter(|_| !self.scratch.saw_unknown)?;
        Some(Message::new(&self.tree, wire, self.tree.root.id, node))
    }

    /// Gives the verdict of [`parse`](Self::parse) without building a message.
    pub fn check(&self, wire: &[u8]) -> Result<(), Error> {
        check_size(wire)?;
        check_message(&self.tree.root, wire, Span::new(0, wire.len()), self.max_depth)
    }

    fn build(&mut self, wire: &[u8]) -> Option<Span> {
        let (tree, scratch) = (&mut self.tree, &mut self.scratch);
        match self.accelerated {
            _ if wire.len() > wire::LARGEST_RECORD => None,
            Some(cpu) => Builder::record(cpu, tree, scratch, wire, self.max_depth),
            None => Builder::record(Portable, tree, scratch, wire, self.max_depth),
        }
    }

    #[cold]
    fn explain(&self, wire: &[u8]) -> Error {
        let too_large = || Error::new(ErrorKind::Limit, "the record has more than 2^32 values");
        self.check(wire).err().unwrap_or_else(too_large)
    }
}
