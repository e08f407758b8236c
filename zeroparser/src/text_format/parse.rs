//! Turns text format into wire bytes.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;

use super::tokens::Tokens;
use super::untyped;
use crate::json::{any_type, descend, excerpt, unknown_name};
use crate::parser::{check, check_size};
use crate::schema::tables::{FieldDef, MessageDef, Tables, WellKnownType};
use crate::wire::envelope::{Envelope, write_bytes, write_number, write_tag};
use crate::wire::{self, Span};
use crate::{Error, ErrorKind, Kind, MessageType};

/// Encodes protobuf's text format, with fields in the order of their numbers.
///
/// A field may also go by its number, as [`TextPrinter`](crate::TextPrinter) writes unknown fields.
/// A singular field that is given twice, two members of one oneof and a missing `required` field are errors.
///
/// ```
/// # use zeroparser::{Schema, TextParser};
/// # let schema = Schema::from_sources([("a.proto", "syntax = 'proto3'; message Item { int64 unit_price = 1; }")])?;
/// let parser = TextParser::new(&schema.message("Item")?);
/// let mut wire = Vec::new();
/// parser.parse(b"unit_price: 42  # in cents", &mut wire)?;
/// assert_eq!(wire, b"\x08\x2a");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextParser {
    root: MessageType,
    ignores_unknown: bool,
    max_depth: usize,
}

impl TextParser {
    /// A parser for messages of this type.
    pub fn new(message: &MessageType) -> Self {
        Self { root: message.clone(), ignores_unknown: false, max_depth: wire::DEFAULT_MAX_DEPTH }
    }

    /// Skips the names of fields and the enum values that the schema lacks. By default they are errors.
    pub fn with_ignore_unknown(mut self, ignore: bool) -> Self {
        self.ignores_unknown = ignore;
        self
    }

    /// Sets the levels of nesting allowed below the root, counting through each `Any`: 100 by
    /// default, and 500 at most.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels.min(wire::DEEPEST);
        self
    }

    /// Appends the encoding of one message. On an error, `out` is left as it was and the error's
    /// offset is into `text`.
    pub fn parse(&self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        let start = out.len();
        let tokens = Tokens::new(text);
        let mut reader = Reader { options: self, tokens, out, pieces: Vec::new(), open_anys: 0, drops_entry: false };
        let read = reader.message(&self.root.tables, self.root.def(), None, self.max_depth);
        read.and_then(|()| check_size(&out[start..])).inspect_err(|_| out.truncate(start))
    }
}

/// What was written for a field. A packed field's elements have no tag until their message ends.
struct Piece {
    rank: u32,
    /// It went by its number, and is written as it was spelled.
    is_raw: bool,
    /// Where its name is in the text.
    at: usize,
    bytes: Range<usize>,
}

/// The rank of a field that the schema lacks, which puts it last.
const UNKNOWN: u32 = u32::MAX;

struct Reader<'a> {
    options: &'a TextParser,
    tokens: Tokens<'a>,
    out: &'a mut Vec<u8>,
    /// A stack: the pieces of each open message, outermost first.
    pieces: Vec<Piece>,
    /// To protobuf the payload of an `Any` is only bytes, so it may lack required fields.
    open_anys: usize,
    /// The value of the map entry that is being read was skipped, and takes the entry with it.
    drops_entry: bool,
}

impl Reader<'_> {
    /// The fields up to the mark `end`.
    fn message(&mut self, tables: &Tables, def: &MessageDef, end: Option<u8>, levels: usize) -> Result<(), Error> {
        let (base, start, at) = (self.pieces.len(), self.out.len(), self.tokens.at);
        while !self.tokens.closes(end)? {
            let (at, from) = (self.tokens.at, self.out.len());
            let is_raw = self.tokens.peek().is_some_and(|first| first.is_ascii_digit());
            let rank =
                if is_raw { Some(self.numbered(tables, def, levels)?) } else { self.named(tables, def, levels)? };
            self.tokens.end_field();
            let Some(rank) = rank else { continue };
            let can_join = is_raw || def.fields[rank as usize].is_repeated;
            match self.pieces[base..].last_mut() {
                Some(last) if can_join && (last.rank, last.is_raw) == (rank, is_raw) => last.bytes.end = self.out.len(),
                _ => self.pieces.push(Piece { rank, is_raw, at, bytes: from..self.out.len() }),
            }
        }
        self.arrange(def, base, start);
        self.check(tables, def, base, at)?;
        self.pieces.truncate(base);
        Ok(())
    }

    /// A field that goes by its name. Gives its rank, unless it was skipped.
    fn named(&mut self, tables: &Tables, def: &MessageDef, levels: usize) -> Result<Option<u32>, Error> {
        let start = self.tokens;
        let name = match self.tokens.peek() {
            Some(b'[') => Cow::Owned(self.tokens.bracketed()?),
            _ => self.tokens.word().ok_or_else(|| start.expected("a field's name"))?.into(),
        };
        match def.text_names(tables).ranks.get(&*name) {
            Some(&Some(rank)) => {
                let field = &def.fields[rank as usize];
                let is_kept = self.field(tables, def, field, levels).map_err(|error| error.within(&field.name))?;
                Ok(is_kept.then_some(rank))
            }
            None if def.well_known == Some(WellKnownType::Any) && name.contains('/') => {
                self.any(&name[1..name.len() - 1], start, levels).map(|()| Some(1))
            }
            None if !self.options.ignores_unknown => Err(no_such_field(def, &name).at(start.at)),
            _ => untyped::skip(&mut self.tokens, levels).map(|()| None),
        }
    }

    /// A field that goes by its number. If the schema declares it, the bytes must be valid for it.
    fn numbered(&mut self, tables: &Tables, def: &MessageDef, levels: usize) -> Result<u32, Error> {
        let (start, from) = (self.tokens, self.out.len());
        let number = untyped::field_number(&mut self.tokens)?;
        untyped::numbered(&mut self.tokens, number, levels, self.out)
            .map_err(|error| error.within(&number.to_string()))?;
        let bytes = &self.out[from..];
        check_size(bytes).and_then(|()| check(tables, def, bytes, Span::new(0, bytes.len()), levels)).map_err(
            |error| {
                start
                    .error(format!("as field {number} of {}, {}", def.full_name, error.cause()))
                    .within(error.field_path())
            },
        )?;
        let declared = def.fields.binary_search_by_key(&number, |field| field.number).ok();
        // It sorts with the unknown fields, unless it stands in for a required one.
        let sets = |&rank: &usize| {
            let (field, raw) = (&def.fields[rank], wire::read_field(bytes, 0, bytes.len(), levels));
            let is_listed =
                |bits| !field.is_closed_enum || tables.enums[field.type_id as usize].name_of(bits as i32).is_some();
            field.is_required && raw.is_ok_and(|raw| raw.wire_type == field.kind.wire_type() && is_listed(raw.bits))
        };
        Ok(declared.filter(sets).map_or(UNKNOWN, |rank| rank as u32))
    }

    /// The value or the list after a field's name. It is false if a singular value was skipped.
    fn field(&mut self, tables: &Tables, owner: &MessageDef, field: &FieldDef, levels: usize) -> Result<bool, Error> {
        if !self.tokens.eat(b':') && !field.kind.is_message() {
            return Err(self.tokens.expected("\":\""));
        }
        if self.tokens.peek() != Some(b'[') {
            return self.value(tables, owner, field, levels);
        } else if !field.is_repeated {
            return Err(self.tokens.error("the field is not repeated, so it can't take a list"));
        }
        let mut is_first = self.tokens.eat(b'[');
        while self.tokens.has_element(mem::take(&mut is_first))? {
            self.value(tables, owner, field, levels)?;
        }
        Ok(true)
    }

    fn value(&mut self, tables: &Tables, owner: &MessageDef, field: &FieldDef, levels: usize) -> Result<bool, Error> {
        if !field.kind.is_message() {
            return self.scalar(tables, owner, field);
        }
        let (from, (end, levels)) = (self.out.len(), self.open(levels)?);
        let (def, envelope) = (&tables.messages[field.type_id as usize], field.open_message(self.out));
        self.message(tables, def, Some(end), levels)?;
        envelope.close(self.out);
        if field.is_map && mem::take(&mut self.drops_entry) {
            self.out.truncate(from);
        }
        Ok(true)
    }

    /// Passes the start of a message. Gives the mark that ends it, and the levels that it may hold.
    fn open(&mut self, levels: usize) -> Result<(u8, usize), Error> {
        let start = self.tokens;
        let end = self.tokens.open().ok_or_else(|| start.expected("\"{\""))?;
        Ok((end, descend(levels).map_err(|error| error.at(start.at))?))
    }

    fn scalar(&mut self, tables: &Tables, owner: &MessageDef, field: &FieldDef) -> Result<bool, Error> {
        let (start, from) = (self.tokens, self.out.len());
        let is_zero = if field.kind.is_packable() {
            let bits = match self.number(tables, field) {
                Err(error) if error.kind() == ErrorKind::UnknownField && self.options.ignores_unknown => {
                    self.drops_entry = owner.is_map_entry;
                    return Ok(false);
                }
                bits => bits?,
            };
            if !field.is_packed {
                write_tag(self.out, field.kind.wire_type(), field.number);
            }
            write_number(self.out, field.kind.wire_type(), bits);
            bits == 0
        } else {
            let envelope = Envelope::length(self.out, field.number);
            self.tokens.string(self.out)?;
            if field.checks_utf8 && simdutf8::basic::from_utf8(&self.out[envelope.body..]).is_err() {
                return Err(start.error("the string's escapes don't make UTF-8"));
            }
            envelope.close(self.out) == 0
        };
        if is_zero && !field.has_presence && !field.is_repeated && !owner.is_map_entry {
            self.out.truncate(from);
        }
        Ok(true)
    }

    /// A number, bool or enum as the wire holds it. The error is `UnknownField` for a value that an enum lacks.
    fn number(&mut self, tables: &Tables, field: &FieldDef) -> Result<u64, Error> {
        let (start, signed) = (self.tokens, self.tokens.signed());
        if field.kind != Kind::Enum {
            return signed.and_then(|signed| signed.bits(field.kind)).ok_or_else(|| match field.kind {
                Kind::Bool => start.expected("true or false"),
                kind => start.expected(&format!("a number that fits {kind}")),
            });
        }
        let definition = &tables.enums[field.type_id as usize];
        let misspelled = || start.expected(&format!("a name or number of {}", definition.full_name));
        let signed = signed.ok_or_else(misspelled)?;
        let number = if signed.is_negative || signed.word.starts_with(|first: char| first.is_ascii_digit()) {
            let number = signed.bits(Kind::Int32).ok_or_else(misspelled)? as i32;
            Some(number).filter(|&number| !field.is_closed_enum || definition.name_of(number).is_some())
        } else {
            definition.number_of(signed.word)
        };
        number.map(|number| number as u64).ok_or_else(|| {
            let value = excerpt(&[if signed.is_negative { "-" } else { "" }, signed.word].concat());
            Error::new(ErrorKind::UnknownField, format!("{} has no value {value}", definition.full_name)).at(start.at)
        })
    }

    /// Both fields of an `Any`, from its type URL and the message that follows.
    fn any(&mut self, url: &str, start: Tokens, levels: usize) -> Result<(), Error> {
        let payload = any_type(&self.options.root, url).map_err(|cause| start.error(cause))?;
        self.tokens.eat(b':');
        let (end, levels) = self.open(levels)?;
        // The URL is a piece of its own, so that a `type_url` beside it is seen to be a second one.
        let from = self.out.len();
        self.pieces.push(Piece { rank: 0, is_raw: false, at: start.at, bytes: from..from });
        write_bytes(self.out, 1, url.as_bytes());

        let (from, envelope) = (self.out.len(), Envelope::length(self.out, 2));
        self.open_anys += 1;
        self.message(&payload.tables, payload.def(), Some(end), levels)?;
        self.open_anys -= 1;
        if envelope.close(self.out) == 0 {
            self.out.truncate(from);
        }
        Ok(())
    }

    /// Sorts the pieces of the message at `start` by number, and gives each packed field its tag and length.
    fn arrange(&mut self, def: &MessageDef, base: usize, start: usize) {
        let pieces = &mut self.pieces[base..];
        let packed = |piece: &Piece| def.fields.get(piece.rank as usize).filter(|field| field.is_packed);
        if pieces.is_sorted_by_key(|piece| piece.rank) && !pieces.iter().any(|piece| packed(piece).is_some()) {
            return;
        }
        pieces.sort_unstable_by_key(|piece| (piece.rank, piece.at));
        let unsorted = self.out.split_off(start);
        for same in pieces.chunk_by(|a, b| a.rank == b.rank) {
            let has_bytes = same.iter().any(|piece| !piece.bytes.is_empty());
            let envelope = packed(&same[0]).filter(|_| has_bytes).map(|field| Envelope::length(self.out, field.number));
            for Piece { bytes, .. } in same {
                self.out.extend_from_slice(&unsorted[bytes.start - start..bytes.end - start]);
            }
            envelope.map(|envelope| envelope.close(self.out));
        }
    }

    /// Looks over the sorted pieces of the message at `at` for fields that are missing or can't go together.
    fn check(&self, tables: &Tables, def: &MessageDef, base: usize, at: usize) -> Result<(), Error> {
        let pieces = &self.pieces[base..];
        let fail = |piece: &Piece, cause: &str| {
            Err(Error::new(ErrorKind::Text, cause).at(piece.at).within(&def.fields[piece.rank as usize].name))
        };
        let (mut cases, mut previous) = (Vec::new(), UNKNOWN);
        for piece in pieces.iter().filter(|piece| !piece.is_raw) {
            let field = &def.fields[piece.rank as usize];
            if mem::replace(&mut previous, piece.rank) == piece.rank && !field.is_repeated {
                return fail(
                    piece,
                    "the field is given twice; if a new record starts here, put a line of --- before it",
                );
            }
            cases.extend(field.oneof.map(|oneof| (oneof, piece)));
        }
        cases.sort_unstable_by_key(|&(oneof, piece)| (oneof, piece.at));
        if let Some(&[(oneof, first), (_, second)]) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let (oneof, first) = (&def.oneofs[oneof as usize], &def.fields[first.rank as usize].name);
            return fail(second, &format!("oneof {oneof} already has {first}"));
        }
        let is_missing = |rank: &&u32| pieces.binary_search_by_key(*rank, |piece| piece.rank).is_err();
        match def.text_names(tables).required.iter().find(is_missing).filter(|_| self.open_anys == 0) {
            Some(&rank) => Err(Error::new(ErrorKind::MissingRequired, "the required field is missing")
                .at(at)
                .within(&def.fields[rank as usize].name)),
            None => Ok(()),
        }
    }
}

#[cold]
fn no_such_field(def: &MessageDef, name: &str) -> Error {
    let known = def.fields.iter().map(|field| if field.is_extension { &*field.json_name } else { &field.name });
    unknown_name(def, name, known)
}
