//! An inline statement, ready to be written into its function. Its labels are its own.

use planish_ir::{GlobalId, HashMap, Module};

use super::{Anchored, Destination, Item, Listing, Transfer, global_named, lines};
use crate::buffer::LINE;
use crate::x86::registers::Condition;

pub(crate) enum Piece {
    /// Labels are numbered from zero in each statement.
    Label(usize),
    Bytes(Vec<u8>),
    Anchored(Anchored),
    Branch(Option<Condition>, usize),
    ToGlobal(Transfer, GlobalId),
    Align(u32),
}

pub(crate) struct Statement {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) label_count: usize,
}

impl Statement {
    pub(crate) fn of(module: &Module, listing: Listing) -> Result<Statement, String> {
        let mut labels = HashMap::default();
        for item in &listing.items {
            if let Item::Label(name) = item
                && labels.insert(name.clone(), labels.len()).is_some()
            {
                return Err(lines::blame(name, "the label is defined twice"));
            }
        }
        let is_label = |name: &String| name.starts_with(".L") || labels.contains_key(name);
        if let Some(name) = listing.addressed.iter().find(|name| is_label(name)) {
            return Err(lines::blame(
                name,
                "the address of a label is not supported",
            ));
        }
        let piece_of = |item| match item {
            Item::Label(name) => Ok(Piece::Label(labels[&name])),
            Item::Bytes(bytes) => Ok(Piece::Bytes(bytes)),
            Item::Anchored(anchored) => Ok(Piece::Anchored(anchored)),
            Item::Branch(transfer, Destination::Global(id)) => Ok(Piece::ToGlobal(transfer, id)),
            Item::Branch(transfer, Destination::Name(name)) if !is_label(&name) => {
                Ok(Piece::ToGlobal(transfer, global_named(module, &name)))
            }
            Item::Branch(transfer, Destination::Name(name)) => {
                match (transfer, labels.get(&name)) {
                    (_, None) => Err(lines::blame(&name, "the statement has no such label")),
                    (Transfer::Call, _) => Err(lines::blame(&name, "a label cannot be called")),
                    (Transfer::Jump, Some(&label)) => Ok(Piece::Branch(None, label)),
                    (Transfer::JumpIf(test), Some(&label)) => Ok(Piece::Branch(Some(test), label)),
                }
            }
            Item::Align(align) if align.bytes() <= LINE.into() => {
                Ok(Piece::Align(align.bytes() as u32))
            }
            Item::Align(_) => Err(format!("assembly may align to at most {LINE} bytes")),
            Item::Directive { name, arguments } => Err(lines::blame(
                &format!("{name} {arguments}"),
                "this directive is not supported in a function",
            )),
        };
        let pieces = listing.items.into_iter().map(piece_of);
        Ok(Statement {
            pieces: pieces.collect::<Result<_, String>>()?,
            label_count: labels.len(),
        })
    }
}
