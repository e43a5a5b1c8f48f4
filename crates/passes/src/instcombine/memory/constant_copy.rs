//! Reads constant memory directly, in place of an alloca that holds nothing but a copy of it.
//!
//! ```text
//! %copy = alloca [8 x i32], addrspace(5)
//! memcpy(%copy, ptr addrspace(4) %table, 32)
//! %p = getelementptr i32, %copy, %i             %p = getelementptr i32, ptr addrspace(4) %table, %i
//! %x = load i32, ptr addrspace(5) %p            %x = load i32, ptr addrspace(4) %p
//! ```
//!
//! Across address spaces every derived pointer is made anew in that of the source, so no cast is
//! added. Alias tags stay: nothing writes the source, so whatever they deny is true of it.

use planish_analysis::{Location, Size, is_dereferenceable, underlying_object};
use planish_ir::{
    Align, Attr, Captures, Code, Flags, HashMap, InstId, Intrinsic, Opcode, Use, Value, View,
};
use planish_target::Target;

use crate::instcombine::{Combiner, Rewrite};

/// All that touches an alloca.
#[derive(Default)]
struct Web {
    copy: Option<InstId>,
    /// The alloca and the pointers that are derived from it, each after one that it uses.
    pointers: Vec<InstId>,
    /// For each of those, whether it is sure to be the start of the alloca.
    is_start: HashMap<InstId, bool>,
    readers: Vec<Use>,
    markers: Vec<InstId>,
}

impl Combiner<'_, '_> {
    pub(super) fn replace_constant_copy(&mut self, alloca: InstId) -> Rewrite {
        let may_be_copy = |one: Use| {
            self.f.opcode(one.user).is_cast()
                || one.index == 1
                    && self
                        .f
                        .intrinsic(one.user)
                        .is_some_and(|intrinsic| intrinsic.is_copy())
        };
        (self.worklist.spend(self.f.use_count(alloca) / 4) && self.f.uses(alloca).any(may_be_copy))
            .then_some(())?;
        let web = self.web_of(alloca)?;
        let (copy, op) = (web.copy?, self.f.op(alloca));
        let source = self.f.args(copy)[1];
        let align = self.facts.alignment(self.f, source, copy).min(op.align());
        let is_available = |user: InstId| {
            self.f.opcode(user) == Opcode::Phi && self.f.block_of(user) != self.f.entry()
                || self.f.is_available(source, user)
        };
        let is_marker = |user: InstId| {
            self.f
                .intrinsic(user)
                .is_some_and(Intrinsic::is_lifetime_marker)
        };
        let is_fixed = self.f.as_inst(source).is_none_or(|inst| {
            self.f.block_of(inst) == self.f.entry()
                && self
                    .f
                    .users(alloca)
                    .all(|user| is_marker(user) || is_available(user))
        });
        let is_call = |reader: &Use| {
            self.f.opcode(reader.user) != Opcode::Load
                && self
                    .f
                    .intrinsic(reader.user)
                    .is_none_or(|intrinsic| !intrinsic.is_copy())
        };
        let moves = self.ty(source) != op.ty;
        // `noalias` promises nothing about memory that the function has no reason to touch.
        let is_read_early = self
            .f
            .param_attrs(underlying_object(self.f, source))
            .is_some_and(|attrs| attrs.has(Attr::NoAlias))
            && self.f.block_of(copy) != self.f.entry()
            && !web
                .readers
                .iter()
                .all(|reader| self.f.is_available(copy.into(), reader.user));
        if !is_fixed
            || is_read_early
            || (align < op.align() || moves) && web.readers.iter().any(is_call)
            || moves && !self.can_move(&web, source)
        {
            return None;
        }
        // An alloca may be read where nothing was copied.
        is_dereferenceable(self.f, source, self.f.alloca_size(alloca)?, Align::ONE).then_some(())?;
        web.markers
            .iter()
            .chain([&copy])
            .for_each(|&inst| self.f.erase(inst));
        for reader in web.readers.iter().filter(|_| align < op.align()) {
            match self.f.op(reader.user) {
                load if load.opcode == Opcode::Load => self
                    .f
                    .replace_op(reader.user, load.with_align(load.align().min(align))),
                _ => self.set_argument_alignment(
                    reader.user,
                    1,
                    self.argument_alignment(reader.user, 1).min(align),
                ),
            }
        }
        if moves {
            self.move_web(&web, source)
        } else {
            self.f.replace(alloca, source)
        }
        planish_analysis::Analyses::aliases(self.f);
        Some(alloca.into())
    }

    fn web_of(&mut self, alloca: InstId) -> Option<Web> {
        let mut web = Web {
            pointers: vec![alloca],
            is_start: [(alloca, true)].into_iter().collect(),
            ..Web::default()
        };
        let mut next = 0;
        while let Some(&pointer) = web.pointers.get(next) {
            self.worklist
                .spend(self.f.use_count(pointer))
                .then_some(())?;
            for one @ Use { user, index } in self.f.uses(pointer) {
                let op = self.f.op(user);
                match (self.f.view(user), self.f.intrinsic(user)) {
                    (
                        View::Gep { .. }
                        | View::Phi(_)
                        | View::Select { .. }
                        | View::Cast {
                            opcode: Opcode::Bitcast | Opcode::AddrSpaceCast,
                            ..
                        },
                        _,
                    ) if op.ty.is_pointer() => {
                        if web
                            .is_start
                            .insert(user, op.opcode.is_cast() && web.is_start[&pointer])
                            .is_none()
                        {
                            web.pointers.push(user);
                        }
                    }
                    (View::Load { .. }, _) if op.is_simple() => web.readers.push(one),
                    (_, Some(intrinsic)) if intrinsic.is_lifetime_marker() => {
                        web.markers.push(user)
                    }
                    (
                        View::Call {
                            args: &[_, source, _, Value::FALSE],
                            ..
                        },
                        Some(intrinsic),
                    ) if intrinsic.is_copy() && index <= 2 => match index {
                        1 => (web.is_start[&pointer]
                            && web.copy.replace(user).is_none()
                            && self.is_constant_source(source))
                        .then_some(())?,
                        _ => web.readers.push(one),
                    },
                    (View::Call { args, .. }, None)
                        if (1..=args.len()).contains(&index)
                            && self.only_reads_argument(user, index - 1) =>
                    {
                        web.readers.push(one)
                    }
                    _ => return None,
                }
            }
            next += 1;
        }
        Some(web)
    }

    fn only_reads_argument(&self, call: InstId, index: usize) -> bool {
        let attrs = self.f.arg_attrs(call, index);
        let has = |kinds: &[Attr]| attrs.iter().any(|attrs| attrs.has_any(kinds));
        let is_kept = !attrs.iter().any(|attrs| attrs.captures() == Captures::NONE);
        let only_reads = has(&[Attr::ReadOnly, Attr::ReadNone]) || !self.f.effects(call).writes();
        has(&[Attr::ByVal])
            || only_reads
                && !is_kept
                && !has(&[
                    Attr::InAlloca,
                    Attr::SwiftError,
                    Attr::Writable,
                    Attr::Preallocated,
                ])
    }

    fn is_constant_source(&self, source: Value) -> bool {
        let object = underlying_object(self.f, source);
        let Some(attrs) = self.f.param_attrs(object) else {
            return self
                .aliases
                .is_constant_memory(self.f, &Location::new(self.f, source, Size::After));
        };
        let is_untouched = attrs.has(Attr::NoAlias)
            && attrs.has(Attr::ReadOnly)
            && !self.f.attrs().has(Attr::PresplitCoroutine);
        let is_kernel_argument = attrs.has(Attr::ByRef) && self.f.header().convention.is_kernel();
        is_untouched
            || is_kernel_argument
            || self
                .ty(object)
                .address_space()
                .is_some_and(|space| Target::of(self.module).is_constant(space))
    }

    /// Whether each derived pointer can be made in the address space of the source.
    fn can_move(&self, web: &Web, source: Value) -> bool {
        let is_inside = |value: Value| {
            value
                .as_local()
                .is_some_and(|inst| web.is_start.contains_key(&inst))
        };
        web.pointers[1..]
            .iter()
            .all(|&pointer| match self.f.view(pointer) {
                View::Phi(incoming) => incoming.values().all(is_inside),
                View::Select {
                    if_true, if_false, ..
                } => is_inside(if_true) && is_inside(if_false),
                // An offset that wraps would lead elsewhere in another width.
                View::Gep { .. } => {
                    self.f.op(pointer).flags.contains(Flags::NUSW)
                        || self.module.index_width(self.f.op(pointer).ty)
                            >= self.module.index_width(self.ty(source))
                }
                _ => true,
            })
    }

    fn move_web(&mut self, web: &Web, source: Value) {
        let ty = self.ty(source);
        let mut moved: HashMap<Value, Value> =
            [(web.pointers[0].into(), source)].into_iter().collect();
        let mut made = Vec::new();
        for &pointer in &web.pointers[1..] {
            let (op, operands) = (self.f.op(pointer), self.f.copy_operands(pointer));
            let new = if op.opcode.is_cast() {
                moved[&operands[0]]
            } else {
                // Whether an offset wraps as unsigned depends on the width, and on the address.
                let op = op.with_type(ty).with_flags(
                    op.flags & Flags::WITHIN_OBJECT.when(op.flags.contains(Flags::INBOUNDS)),
                );
                let copy = self.moved_to(pointer, |this| this.build().insert(op, &operands));
                self.f.pass_name(pointer, copy.into());
                made.push(copy);
                copy.into()
            };
            moved.insert(pointer.into(), new);
        }
        let uses = made.into_iter().flat_map(|user| {
            (0..self.f.operands(user).len()).map(move |index| Use { user, index })
        });
        for Use { user, index } in uses.chain(web.readers.iter().copied()).collect::<Vec<_>>() {
            if let Some(&new) = moved.get(&self.f.operand(user, index)) {
                self.f.replace_operand(user, index, new);
            }
            if let Some(intrinsic) = self.f.intrinsic(user) {
                self.retarget_transfer(user, intrinsic);
            }
        }
        web.pointers
            .iter()
            .rev()
            .for_each(|&pointer| self.f.erase(pointer));
    }
}
