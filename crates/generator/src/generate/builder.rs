//! One function while it is written: its blocks, and the values that dominate the current point.
//!
//! A block's phis are chosen before any edge leads to it, and each edge gives them values from its
//! own scope. The scope of the block is what all its forward edges have in common.

use std::fmt::{self, Display, Write};

use super::promises::Conduct;
use super::signature::{Reach, Signature};
use super::types::Type;
use super::{Module, arithmetic, calls, memory};
use crate::Choices;

/// How many bytes can be accessed through a pointer that is a phi, a `select`, or was loaded.
pub(super) const MERGED_ROOM: u32 = 16;

/// What a pointer leads to. Pointers of two kinds are apart, unless the inputs make parameters
/// overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Object {
    Unknown,
    /// A variable, or a parameter that may point to one.
    Global,
    Constant,
    Parameter(usize),
    /// A stack slot or a heap block of this function.
    Local,
}

#[derive(Clone, PartialEq)]
pub(super) struct Value {
    pub(super) ty: Type,
    pub(super) text: String,
    /// For a pointer, how many bytes it reaches. For an integer, a number that it is below, or
    /// zero.
    pub(super) room: u32,
    pub(super) align: u32,
    pub(super) object: Object,
}

impl Value {
    pub(super) fn new(ty: Type, text: impl Into<String>) -> Value {
        Value {
            ty,
            text: text.into(),
            room: if ty == Type::POINTER { MERGED_ROOM } else { 0 },
            align: 1,
            object: Object::Unknown,
        }
    }
}

/// The type, then the value.
impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.text)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Label(usize);

impl Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "label %b{}", self.0)
    }
}

#[derive(Default)]
struct Block {
    phis: Vec<Value>,
    /// The source of each edge, and what it gives the phis.
    edges: Vec<(Label, Vec<String>)>,
    scope: Option<Vec<Value>>,
    code: String,
}

pub(super) struct Function {
    pub(super) text: String,
    pub(super) conduct: Conduct,
}

pub(super) struct Builder<'a, 'c> {
    pub(super) choices: &'a mut Choices<'c>,
    pub(super) module: &'a mut Module,
    pub(super) signature: &'a Signature,
    pub(super) scope: Vec<Value>,
    /// The pointers that are only read through, and only written through. Each reaches 32 bytes.
    pub(super) sources: Vec<Value>,
    pub(super) sinks: Vec<Value>,
    /// The pointer to use if no other has room enough.
    pub(super) spare_memory: Value,
    /// The scope that stands for each kind of object, if the function has scopes.
    pub(super) alias_scopes: Vec<(Object, String)>,
    /// That of the last loop that has one.
    pub(super) access_group: Option<String>,
    pub(super) jump_buffers: u32,
    pub(super) conduct: Conduct,
    /// The stack slots that are only loaded and stored, each as its own type.
    pub(super) variables: Vec<(Type, String)>,
    /// The blocks after the statements that are open, which a branch may go to.
    pub(super) exits: Vec<Label>,
    /// What was last compared, so that conditions bear on each other.
    pub(super) compared: Option<Value>,
    pub(super) has_landing_pad: bool,
    /// The instructions that may be written again wherever their operands are in scope.
    history: Vec<(Option<Type>, String)>,
    unused: Vec<String>,
    blocks: Vec<Block>,
    layout: Vec<Label>,
    allocas: String,
    names: u32,
    statements_left: u32,
    depth: u32,
}

impl<'a, 'c> Builder<'a, 'c> {
    /// A function of about `size` statements.
    pub(super) fn function(
        choices: &'a mut Choices<'c>,
        module: &'a mut Module,
        signature: &'a Signature,
        size: u32,
    ) -> Function {
        let mut f = Builder {
            choices,
            module,
            signature,
            scope: Vec::new(),
            sources: Vec::new(),
            sinks: Vec::new(),
            spare_memory: memory::bytes(),
            alias_scopes: Vec::new(),
            access_group: None,
            jump_buffers: 0,
            conduct: Conduct::empty(),
            variables: Vec::new(),
            exits: Vec::new(),
            compared: None,
            has_landing_pad: false,
            history: Vec::new(),
            unused: Vec::new(),
            blocks: vec![Block::default()],
            layout: vec![Label(0)],
            allocas: String::new(),
            names: 0,
            statements_left: size,
            depth: 0,
        };
        memory::start(&mut f);
        f.statements(size);
        f.observe_unused(0, 1);
        calls::finish(&mut f);
        Function {
            conduct: f.conduct,
            text: f.text(),
        }
    }

    /// The number of the function's `DISubprogram`. Its variable and its location come next.
    fn debug_node(&self) -> u32 {
        20 + 3 * self.signature.number
    }

    fn text(self) -> String {
        let node = self.debug_node();
        let personality = if self.has_landing_pad {
            " personality ptr @__gxx_personality_v0"
        } else {
            ""
        };
        let attachment = if self.module.has_debug_info {
            format!(" !dbg !{node}")
        } else {
            String::new()
        };
        let header = self
            .signature
            .header(self.choices, self.module, self.conduct);
        let mut text = format!("define {header}{personality}{attachment} {{\n");
        for &Label(number) in &self.layout {
            let block = &self.blocks[number];
            text += &format!(
                "b{number}:\n{}",
                if number == 0 { &self.allocas } else { "" }
            );
            for (index, phi) in block.phis.iter().enumerate() {
                let entry = |(from, values): &(Label, Vec<String>)| {
                    format!("[ {}, %b{} ]", values[index], from.0)
                };
                let entries: Vec<_> = block.edges.iter().map(entry).collect();
                let flags = if phi.ty.is_float() {
                    self.module.fast_math(self.choices)
                } else {
                    String::new()
                };
                text += &format!(
                    "  {} = phi {flags}{} {}\n",
                    phi.text,
                    phi.ty,
                    entries.join(", ")
                );
            }
            text += &block.code;
        }
        text += "}\n";
        if self.module.has_debug_info {
            text += &format!(
                "!{node} = distinct !DISubprogram(name: \"f\", file: !11, spFlags: DISPFlagDefinition, unit: !10)\n\
                 !{} = !DILocalVariable(name: \"x\", scope: !{node})\n\
                 !{} = !DILocation(line: 1, scope: !{node})\n",
                node + 1,
                node + 2
            );
        }
        text
    }

    /// Up to `count` random statements.
    pub(super) fn statements(&mut self, count: u32) {
        const DEEPEST: u32 = 5;
        self.depth += 1;
        for _ in 0..count {
            if self.statements_left > 0 && self.depth <= DEEPEST {
                self.statements_left -= 1;
                let statement = self.choices.pick(&self.module.statements);
                if statement.is_self_contained || self.signature.reach == Reach::All {
                    (statement.write)(self);
                }
            }
        }
        self.depth -= 1;
    }

    /// The statements of a branch or a loop, with some of their results made visible.
    pub(super) fn body(&mut self) {
        let (start, count) = (self.scope.len(), self.choices.pick(&[1, 0, 2, 3, 6]));
        self.statements(count);
        self.observe_unused(start, 3);
    }

    /// Observes one in `odds` of the values from `start` on that nothing uses.
    fn observe_unused(&mut self, start: usize, odds: u32) {
        for value in self.scope.get(start..).unwrap_or_default().to_vec() {
            if self.unused.contains(&value.text) && self.choices.one_in(odds) {
                self.mark_used(&value);
                calls::observe(self, &value, self.names);
            }
        }
    }

    fn mark_used(&mut self, value: &Value) {
        self.unused.retain(|name| *name != value.text);
    }

    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        self.names += 1;
        Value::new(ty, format!("%v{}", self.names))
    }

    fn code(&mut self) -> &mut String {
        &mut self.blocks[self.layout[self.layout.len() - 1].0].code
    }

    /// Writes an instruction as it is.
    pub(super) fn line(&mut self, text: impl Display) {
        let location = self
            .module
            .has_debug_info
            .then(|| format!(", !dbg !{}", self.debug_node() + 2));
        let _ = writeln!(self.code(), "  {text}{}", location.unwrap_or_default());
        self.names += 1;
    }

    /// Writes a debug record of a kind such as `value`, if the module has debug info.
    pub(super) fn record(&mut self, kind: &str, value: &Value) {
        let (variable, location) = (self.debug_node() + 1, self.debug_node() + 2);
        if self.module.has_debug_info {
            let _ = writeln!(
                self.code(),
                "    #dbg_{kind}({value}, !{variable}, !DIExpression(), !{location})"
            );
        }
    }

    /// Writes an instruction without a result, which [`repeat`] may write again.
    pub(super) fn effect(&mut self, text: String) {
        self.line(&text);
        self.history.push((None, text));
    }

    /// Writes an instruction whose result only the caller uses.
    pub(super) fn hidden(&mut self, ty: Type, text: impl Display) -> Value {
        let value = self.fresh(ty);
        self.line(format_args!("{} = {text}", value.text));
        self.record("value", &value);
        value
    }

    /// Writes an instruction whose result any later one may use.
    pub(super) fn define(&mut self, ty: Type, text: String) -> Value {
        let value = self.hidden(ty, &text);
        self.history
            .extend((ty != Type::POINTER).then_some((Some(ty), text)));
        self.offer(value)
    }

    pub(super) fn offer(&mut self, value: Value) -> Value {
        self.unused
            .extend((value.ty != Type::POINTER).then(|| value.text.clone()));
        self.scope.push(value.clone());
        value
    }

    pub(super) fn alloca(&mut self, ty: impl Display, align: u32) -> Value {
        let slot = Value {
            align,
            object: Object::Local,
            ..self.fresh(Type::POINTER)
        };
        self.allocas += &format!("  {} = alloca {ty}, align {align}\n", slot.text);
        slot
    }

    /// Some of `words`, each with a space after it.
    pub(super) fn flags(&mut self, words: &[&str]) -> String {
        self.module.flags(self.choices, words)
    }

    pub(super) fn fast_math(&mut self) -> String {
        self.module.fast_math(self.choices)
    }

    /// Whether to write a promise that would hold.
    pub(super) fn makes_promise(&mut self) -> bool {
        self.choices.one_in(self.module.promise_odds)
    }

    /// The word `volatile` once in `odds` times, where the function's attributes allow it.
    pub(super) fn volatile(&mut self, odds: u32) -> &'static str {
        if self.signature.reach != Reach::All || !self.choices.one_in(odds) {
            return "";
        }
        self.conduct |= Conduct::SYNCHRONISES | Conduct::DIVERGES;
        "volatile "
    }

    /// Whether the function only reads through the parameter that a pointer comes from.
    pub(super) fn is_source(&self, pointer: &Value) -> bool {
        matches!(pointer.object, Object::Parameter(_))
            && self
                .sources
                .iter()
                .any(|source| source.object == pointer.object)
    }

    /// The type of a recent value or one of the module's, if any is `wanted`.
    pub(super) fn some_type(&mut self, wanted: impl Fn(Type) -> bool) -> Option<Type> {
        let locals = self
            .scope
            .iter()
            .filter(|value| value.ty.is_number())
            .map(|value| value.ty);
        let all = self
            .module
            .types
            .iter()
            .copied()
            .chain(locals.filter(|_| !self.choices.one_in(2)));
        let types: Vec<_> = all.filter(|&ty| wanted(ty)).collect();
        self.choices.recent(&types)
    }

    /// `size_t`, and the type of offsets.
    pub(super) fn size_type(&self) -> Type {
        Type::int(self.module.target.index_bits)
    }

    pub(super) fn any_type(&mut self) -> Type {
        self.some_type(|_| true).unwrap_or(Type::BOOL)
    }

    pub(super) fn integer_type(&mut self) -> Type {
        self.some_type(|ty| ty.is_scalar_int() && ty != Type::BOOL)
            .unwrap_or(Type::int(8))
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        if ty == Type::POINTER && self.signature.reach != Reach::All {
            return self.spare_memory.clone();
        }
        Value::new(ty, self.module.constants.of(self.choices, ty))
    }

    pub(super) fn find(&mut self, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        let found: Vec<_> = self.scope.iter().filter(|value| wanted(value)).collect();
        let value = self.choices.recent(&found)?.clone();
        self.mark_used(&value);
        Some(value)
    }

    /// A value in scope, or once in `odds` times a constant. No instruction is written.
    pub(super) fn existing(&mut self, ty: Type, odds: u32) -> Value {
        let room = Value::new(ty, "").room;
        let found = match self.choices.one_in(odds) {
            true => None,
            false => self.find(|value| value.ty == ty && value.room >= room),
        };
        found.unwrap_or_else(|| self.constant(ty))
    }

    /// A value that is seldom a constant, so it may have to be computed.
    pub(super) fn operand(&mut self, ty: Type) -> Value {
        let is_missing = ty.is_number() && !self.scope.iter().any(|value| value.ty == ty);
        let made = if is_missing {
            arithmetic::convert_to(self, ty)
        } else {
            None
        };
        made.inspect(|value| self.mark_used(value))
            .unwrap_or_else(|| self.existing(ty, 12))
    }

    /// A truth value with as many lanes.
    pub(super) fn condition(&mut self, lanes: u32) -> Value {
        let ty = Type::BOOL.with_lanes(lanes);
        let old = if self.choices.one_in(2) {
            self.find(|value| value.ty == ty)
        } else {
            None
        };
        let value = old.unwrap_or_else(|| arithmetic::comparison(self, lanes));
        self.mark_used(&value);
        value
    }

    /// A new block with phis of the `given` types, and up to `more` others.
    pub(super) fn label(&mut self, given: &[Type], more: u32) -> Label {
        let mut types = given.to_vec();
        types.extend((0..self.choices.below(more + 1)).map(|_| self.any_type()));
        let phis = types.into_iter().map(|ty| self.fresh(ty)).collect();
        self.blocks.push(Block {
            phis,
            ..Block::default()
        });
        Label(self.blocks.len() - 1)
    }

    /// Notes an edge from the current block. The first phis of `to` get the `given` values.
    pub(super) fn edge(&mut self, to: Label, given: &[&Value]) -> Label {
        let from = self.layout[self.layout.len() - 1];
        let twin = self.blocks[to.0]
            .edges
            .last()
            .filter(|edge| edge.0 == from)
            .map(|edge| edge.1.clone());
        let values = twin.unwrap_or_else(|| {
            let others = self.blocks[to.0].phis[given.len()..].to_vec();
            let others = others.iter().map(|phi| self.existing(phi.ty, 3).text);
            given
                .iter()
                .map(|value| value.text.clone())
                .chain(others)
                .collect()
        });
        let block = &mut self.blocks[to.0];
        block.edges.push((from, values));
        block
            .scope
            .get_or_insert_with(|| self.scope.clone())
            .retain(|value| self.scope.contains(value));
        to
    }

    /// Keeps the scope of a block within the current one, for edges that are noted after it is
    /// entered.
    pub(super) fn confine(&mut self, label: Label) {
        self.blocks[label.0].scope = Some(self.scope.clone());
    }

    pub(super) fn jump(&mut self, to: Label, given: &[&Value]) {
        self.edge(to, given);
        self.line(format_args!("br {to}"));
    }

    /// Goes on in a block that an edge leads to, and gives its phis.
    pub(super) fn enter(&mut self, label: Label) -> Vec<Value> {
        let phis = self.enter_quietly(label);
        phis.into_iter().map(|phi| self.offer(phi)).collect()
    }

    /// Like [`Builder::enter`], with phis that only the caller uses.
    pub(super) fn enter_quietly(&mut self, label: Label) -> Vec<Value> {
        self.layout.push(label);
        self.scope = self.blocks[label.0]
            .scope
            .clone()
            .unwrap_or_else(|| self.scope.clone());
        self.blocks[label.0].phis.clone()
    }
}

/// The earlier instructions whose operands are all in scope.
fn repeatable(f: &Builder) -> Vec<(Option<Type>, String)> {
    let is_in_scope = |word: &str| {
        let mut values = f.scope.iter().chain(&f.sources).chain(&f.sinks);
        values.any(|value| value.text == word) || f.variables.iter().any(|slot| slot.1 == word)
    };
    let is_available = |(_, text): &&(_, String)| {
        text.split([' ', ',', '(', ')'])
            .filter(|word| word.starts_with('%'))
            .all(is_in_scope)
    };
    f.history.iter().filter(is_available).cloned().collect()
}

/// Writes an earlier instruction again, which may be on another path.
pub(super) fn repeat(f: &mut Builder) {
    if let Some((ty, text)) = f.choices.recent(&repeatable(f)) {
        write_again(f, ty, text);
    }
}

pub(super) fn repeat_latest(f: &mut Builder) {
    if let Some((ty, text)) = repeatable(f).pop() {
        write_again(f, ty, text);
    }
}

/// The copy may lack the flags or the metadata, so that a pass which merges the two must drop them.
fn write_again(f: &mut Builder, ty: Option<Type>, mut text: String) {
    if f.choices.one_in(3) {
        for flag in [
            "nsw ",
            "nuw ",
            "exact ",
            "disjoint ",
            "nneg ",
            "samesign ",
            "nnan ",
            "ninf ",
            "nsz ",
        ] {
            text = text.replace(flag, "");
        }
        text.truncate(text.find(", !").unwrap_or(text.len()));
    }
    match ty {
        Some(ty) => drop(f.define(ty, text)),
        None => f.effect(text),
    }
}
