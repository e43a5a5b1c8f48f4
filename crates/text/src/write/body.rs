//! Blocks, instructions and debug records.

use planish_ir::{
    Attachments, BlockId, Code, DebugRecord, EntityRef, FunctionRef, GlobalId, HashMap, InstId,
    Name, Op, Opcode, RecordKind, RecordLocation, SyncScope, TailKind, Type, Value,
};

use super::attributes::put_convention;
use super::buffer::{Buffer, Short};
use super::constants::{put_flags, put_operation};
use super::types::put_address_space;
use super::{Printer, separated};

/// Where the comment after a label starts.
const COMMENT_COLUMN: usize = 50;

#[derive(Default)]
pub(super) struct Scratch {
    /// How each instruction, and then each block, is named as an operand; empty if that is long.
    spellings: Vec<Short>,
    /// The newest edge into each block, and for each edge its source and the edge before it.
    last_edges: Vec<u32>,
    edges: Vec<(BlockId, u32)>,
    name: Vec<u8>,
}

pub(super) struct BodyPrinter<'a> {
    pub(super) printer: &'a Printer<'a>,
    f: FunctionRef<'a>,
    scratch: &'a Scratch,
}

pub(super) fn addressed_blocks(printer: &Printer) -> HashMap<(GlobalId, u32), Vec<u8>> {
    let (mut labels, mut scratch) = (HashMap::default(), Scratch::default());
    let functions = printer
        .program
        .iter()
        .flat_map(|program| program.functions());
    for f in functions.filter(|f| f.blocks().any(|block| f.block(block).address.is_some())) {
        let body = BodyPrinter::new(printer, f, &mut scratch);
        for (block, slot) in f
            .blocks()
            .filter_map(|block| Some((block, f.block(block).address?)))
        {
            body.value(labels.entry((f.id, slot)).or_default(), block.into());
        }
    }
    labels
}

impl<'a> BodyPrinter<'a> {
    pub(super) fn new(
        printer: &'a Printer,
        f: FunctionRef<'a>,
        scratch: &'a mut Scratch,
    ) -> BodyPrinter<'a> {
        let Scratch {
            spellings,
            last_edges,
            edges,
            name: text,
        } = scratch;
        spellings.clear();
        spellings.resize(f.inst_count() + f.block_count(), Short::default());
        last_edges.clear();
        last_edges.resize(f.block_count(), u32::MAX);
        edges.clear();
        let mut numbers = 0..;
        let mut spell = |name: Name| {
            if name == Name::NONE {
                return Short::number(b'%', numbers.next().unwrap_or_default());
            }
            if let Some(short) = Short::plain_name(f.name_text(name)) {
                return short;
            }
            text.clear();
            text.push(b'%');
            text.put_name(f.name_text(name));
            Short::new(text)
        };
        f.params()
            .for_each(|param| spellings[param.index()] = spell(f.notes(param).name));
        for block in f.blocks() {
            spellings[f.inst_count() + block.index()] = spell(f.block(block).name);
            for inst in f.insts(block).filter(|&inst| f.op(inst).ty != Type::VOID) {
                spellings[inst.index()] = spell(f.notes(inst).name);
            }
            for successor in f.successors(block) {
                let earlier =
                    std::mem::replace(&mut last_edges[successor.index()], edges.len() as u32);
                edges.push((block, earlier));
            }
        }
        BodyPrinter {
            printer,
            f,
            scratch,
        }
    }

    #[inline]
    pub(super) fn value(&self, out: &mut Vec<u8>, value: Value) {
        let index = match (value.as_local(), value.as_block()) {
            (Some(inst), _) => inst.index(),
            (_, Some(block)) => self.f.inst_count() + block.index(),
            _ => return self.printer.constant(out, value),
        };
        match self.scratch.spellings[index] {
            long if long.is_empty() => self.long_name(out, value),
            short => out.put_short(short),
        }
    }

    fn long_name(&self, out: &mut Vec<u8>, value: Value) {
        if self.printer.allowance.is_exceeded(out.len()) {
            return;
        }
        out.push(b'%');
        out.put_name(self.f.name_text(value.as_local().map_or_else(
            || self.f.block(value.block()).name,
            |inst| self.f.notes(inst).name,
        )));
    }

    #[inline]
    fn typed(&self, out: &mut Vec<u8>, value: Value) {
        self.printer.ty(out, self.f.ty(value));
        out.push(b' ');
        self.value(out, value);
    }

    #[inline]
    fn typed_list(&self, out: &mut Vec<u8>, values: &[Value]) {
        separated(out, ", ", values, |out, &value| self.typed(out, value));
    }

    /// From the `{` to the line after the `}`.
    pub(super) fn blocks(&self, out: &mut Vec<u8>) {
        let f = self.f;
        out.put(" {");
        for block in f.blocks() {
            self.label(out, block);
            for inst in f.insts(block) {
                f.records_before(inst)
                    .for_each(|(_, record)| self.record(out, record));
                self.instruction(out, inst);
            }
        }
        out.put("}\n");
    }

    fn label(&self, out: &mut Vec<u8>, block: BlockId) {
        let (is_entry, start) = (block == self.f.entry(), out.len());
        if !is_entry || self.f.block(block).name != Name::NONE {
            // The sigil is overwritten by the end of the line before.
            self.value(out, block.into());
            out[start] = b'\n';
            out.push(b':');
            // Before LLVM 9, the number of a block was a comment.
            if self.printer.release.predates(9) && self.f.block(block).name == Name::NONE {
                out.splice(start + 1..start + 1, *b"; <label>:");
            }
        }
        if !is_entry {
            out.resize((start + 1 + COMMENT_COLUMN).max(out.len() + 1), b' ');
            let edges = &self.scratch.edges;
            let newest = edges.get(self.scratch.last_edges[block.index()] as usize);
            out.put(if newest.is_some() {
                "; preds = "
            } else {
                "; No predecessors!"
            });
            separated(
                out,
                ", ",
                std::iter::successors(newest, |edge| edges.get(edge.1 as usize)),
                |out, edge| self.value(out, edge.0.into()),
            );
        }
        out.push(b'\n');
    }

    fn record_location(&self, out: &mut Vec<u8>, location: &RecordLocation) {
        match location {
            RecordLocation::Empty => out.put("!{}"),
            RecordLocation::One(value) => self.typed(out, *value),
            RecordLocation::List(values) => {
                out.put("!DIArgList(");
                self.typed_list(out, values);
                out.push(b')');
            }
        }
    }

    /// All of a record but its source location.
    #[inline]
    pub(super) fn record_operands(&self, out: &mut Vec<u8>, record: &DebugRecord, separator: &str) {
        let node = |out: &mut Vec<u8>, md| {
            out.put(separator);
            self.printer.metadata(out, md);
        };
        if record.kind == RecordKind::Label {
            return self.printer.metadata(out, record.variable);
        }
        self.record_location(out, &record.value);
        node(out, record.variable);
        node(out, record.expression);
        if let Some(assignment) = &record.assignment {
            node(out, assignment.id);
            out.put(separator);
            self.record_location(out, &assignment.address);
            node(out, assignment.address_expression);
        }
    }

    pub(super) fn record(&self, out: &mut Vec<u8>, record: &DebugRecord) {
        if self.printer.release.has_debug_intrinsics() {
            return self.debug_call(out, record);
        }
        ["    #", record.kind.name(), "("]
            .into_iter()
            .for_each(|text| out.put(text));
        self.record_operands(out, record, ", ");
        out.put(", ");
        self.printer.metadata(out, record.location);
        out.put(")\n");
    }

    #[inline]
    pub(super) fn instruction(&self, out: &mut Vec<u8>, inst: InstId) {
        if self.printer.allowance.is_exceeded(out.len()) {
            return;
        }
        let (printer, op, notes) = (self.printer, self.f.op(inst), self.f.notes(inst));
        out.put("  ");
        if op.ty != Type::VOID {
            self.value(out, inst.into());
            out.put(" = ");
        }
        match op.opcode {
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => {
                self.memory_access(out, op, self.f.operands(inst))
            }
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call(out, inst),
            _ => {
                put_operation(out, op);
                self.operands(out, op, self.f.operands(inst));
            }
        }
        if !notes.location.is_null() {
            out.put(", !dbg ");
            printer.metadata(out, notes.location);
        }
        if notes.attachments != Attachments::NONE {
            printer
                .attachments
                .put(out, notes.attachments.index(), |out| {
                    printer.attachments(out, ", ", printer.module.attachments(notes.attachments))
                });
        }
        out.push(b'\n');
    }

    #[inline]
    fn operands(&self, out: &mut Vec<u8>, op: Op, operands: &[Value]) {
        let printer = self.printer;
        if op.opcode != Opcode::Unreachable {
            out.push(b' ');
        }
        match (op.opcode, operands) {
            (opcode, &[lhs, rhs]) if opcode.is_binary() || opcode.is_compare() => {
                self.typed(out, lhs);
                out.put(", ");
                self.value(out, rhs);
            }
            (opcode, &[value]) if opcode.is_cast() || opcode == Opcode::VaArg => {
                self.typed(out, value);
                if opcode == Opcode::VaArg {
                    out.put(", ")
                } else {
                    out.put(" to ")
                }
                printer.ty(out, op.ty);
            }
            (Opcode::Gep, _) => {
                printer.ty(out, op.source_type());
                out.put(", ");
                self.typed_list(out, operands);
            }
            (Opcode::Alloca, &[count]) => self.alloca(out, op, count),
            (Opcode::Phi, _) => {
                printer.ty(out, op.ty);
                out.push(b' ');
                separated(out, ", ", operands.chunks(2), |out, pair| {
                    out.put("[ ");
                    separated(out, ", ", pair, |out, &operand| self.value(out, operand));
                    out.put(" ]");
                });
            }
            (Opcode::ExtractValue | Opcode::InsertValue, _) => {
                let (values, indices) = operands.split_at(if op.opcode == Opcode::ExtractValue {
                    1
                } else {
                    2
                });
                self.typed_list(out, values);
                for &index in indices {
                    out.put(", ");
                    out.put_unsigned(printer.module.as_u64(index).unwrap_or_default());
                }
            }
            (Opcode::Ret, []) => out.put("void"),
            (Opcode::Switch, _) => {
                self.typed_list(out, &operands[..2]);
                out.put(" [");
                for case in operands[2..].chunks(2) {
                    out.put("\n    ");
                    self.typed_list(out, case);
                }
                out.put("\n  ]");
            }
            (Opcode::IndirectBr, &[address, ref targets @ ..]) => {
                self.typed(out, address);
                self.bracketed(out, ", [", targets);
            }
            (
                Opcode::LandingPad
                | Opcode::CatchPad
                | Opcode::CleanupPad
                | Opcode::CatchSwitch
                | Opcode::CatchRet
                | Opcode::CleanupRet,
                _,
            ) => {
                self.exception_operands(out, op, operands);
            }
            (Opcode::ShuffleVector, _) => {
                self.typed_list(out, &operands[..2]);
                self.printer.mask(out, operands[2]);
            }
            _ => self.typed_list(out, operands),
        }
    }

    fn bracketed(&self, out: &mut Vec<u8>, open: &str, values: &[Value]) {
        out.put(open);
        self.typed_list(out, values);
        out.push(b']');
    }

    fn alloca(&self, out: &mut Vec<u8>, op: Op, count: Value) {
        [
            (op.is_inalloca(), "inalloca "),
            (op.is_swifterror(), "swifterror "),
        ]
        .iter()
        .filter(|word| word.0)
        .for_each(|word| out.put(word.1));
        self.printer.ty(out, op.source_type());
        if count != self.printer.module.int(Type::I32, 1) {
            out.put(", ");
            self.typed(out, count);
        }
        out.put(", align ");
        out.put_unsigned(op.align().bytes());
        if let Some((_, space @ 1..)) = self.printer.module.as_typed_pointer(op.ty) {
            put_address_space(out, ", ", space);
        }
    }

    #[inline]
    fn memory_access(&self, out: &mut Vec<u8>, op: Op, operands: &[Value]) {
        let access = op.access();
        match op.opcode {
            Opcode::Load => out.put("load"),
            Opcode::Store => out.put("store"),
            opcode => out.put(opcode.name()),
        }
        if !op.is_simple() {
            let atomic = access.is_atomic() && matches!(op.opcode, Opcode::Load | Opcode::Store);
            let words = [
                (atomic, "atomic"),
                (access.weak, "weak"),
                (access.volatile, "volatile"),
                (op.opcode == Opcode::AtomicRmw, access.rmw.name()),
            ];
            words
                .iter()
                .filter(|word| word.0)
                .for_each(|word| [" ", word.1].into_iter().for_each(|text| out.put(text)));
        }
        if op.opcode != Opcode::Fence {
            out.push(b' ');
        }
        if op.opcode == Opcode::Load {
            self.printer.ty(out, op.ty);
            out.put(", ");
        }
        self.typed_list(out, operands);
        if access.is_atomic() {
            if access.scope != SyncScope::SYSTEM {
                out.put(" syncscope(");
                out.put_quoted(self.printer.module.sync_scope_name(access.scope));
                out.push(b')');
            }
            for ordering in [access.ordering.name(), access.failure_ordering.name()]
                .into_iter()
                .filter(|name| !name.is_empty())
            {
                out.push(b' ');
                out.put(ordering);
            }
        }
        let has_alignment = match op.opcode {
            Opcode::Fence => false,
            Opcode::CmpXchg | Opcode::AtomicRmw => self.printer.release.has_atomic_alignment(),
            _ => true,
        };
        if has_alignment {
            out.put(", align ");
            out.put_unsigned(op.align().bytes());
        }
    }

    fn exception_operands(&self, out: &mut Vec<u8>, op: Op, operands: &[Value]) {
        if op.opcode == Opcode::LandingPad {
            self.printer.ty(out, op.ty);
            out.put(if op.is_cleanup() {
                "\n          cleanup"
            } else {
                ""
            });
            for &clause in operands {
                out.put(if self.f.ty(clause).is_array() {
                    "\n          filter "
                } else {
                    "\n          catch "
                });
                self.typed(out, clause);
            }
            return;
        }
        out.put(if op.opcode.is_pad() {
            "within "
        } else {
            "from "
        });
        self.value(out, operands[0]);
        let (listed, target) = operands[1..].split_at(match op.opcode {
            Opcode::CatchRet | Opcode::CleanupRet => 0,
            Opcode::CatchSwitch if op.unwinds_to_block() => operands.len() - 2,
            _ => operands.len() - 1,
        });
        if op.opcode.is_pad() {
            self.bracketed(out, " [", listed);
        }
        match (op.opcode, target) {
            (Opcode::CatchPad | Opcode::CleanupPad, _) => {}
            (Opcode::CatchRet, _) => out.put(" to "),
            (_, []) => out.put(" unwind to caller"),
            _ => out.put(" unwind "),
        }
        self.typed_list(out, target);
    }

    fn call(&self, out: &mut Vec<u8>, inst: InstId) {
        let (printer, module, f) = (self.printer, self.printer.module, self.f);
        let (op, site, callee) = (f.op(inst), f.call_site(inst), f.operand(inst, 0));
        let (signature, sets) = (
            module.signature(site.function_type),
            module.param_sets(site.attributes.params),
        );
        if op.tail() != TailKind::None {
            out.put_word(op.tail().name());
        }
        out.put(op.opcode.name());
        put_flags(out, op.flags);
        put_convention(out, site.convention);
        printer.value_attributes(out, site.attributes.result);
        if let Some((_, space)) = module
            .as_typed_pointer(f.ty(callee))
            .filter(|pointer| pointer.1 != 0 || module.layout().program_space != 0)
        {
            put_address_space(out, " ", space);
        }
        out.push(b' ');
        printer.ty(
            out,
            if signature.variadic {
                site.function_type
            } else {
                op.ty
            },
        );
        out.push(b' ');
        self.value(out, callee);
        out.push(b'(');
        separated(
            out,
            ", ",
            f.args(inst).iter().enumerate(),
            |out, (index, &arg)| {
                if signature.params.get(index) == Some(&Type::METADATA) && !arg.is_constant() {
                    out.put("metadata ");
                }
                printer.ty(out, f.ty(arg));
                printer.value_attributes(out, sets.get(index).copied().unwrap_or_default());
                out.push(b' ');
                self.value(out, arg);
            },
        );
        if op.tail() == TailKind::MustTail
            && module.signature(module.global(f.id).value_type).variadic
        {
            out.put(if f.args(inst).is_empty() {
                "..."
            } else {
                ", ..."
            });
        }
        out.push(b')');
        printer.group_reference(out, site.attributes.function);
        if op.has_bundles() || op.opcode != Opcode::Call {
            self.bundles_and_targets(out, inst);
        }
    }

    fn bundles_and_targets(&self, out: &mut Vec<u8>, inst: InstId) {
        let (op, operands) = (self.f.op(inst), self.f.operands(inst));
        if op.has_bundles() {
            out.put(" [ ");
            separated(out, ", ", self.f.bundles(inst), |out, (tag, values)| {
                out.put_quoted(self.printer.module.text(tag));
                out.push(b'(');
                self.typed_list(out, values);
                out.push(b')');
            });
            out.put(" ]");
        }
        let targets = &operands[operands
            .iter()
            .rposition(|operand| operand.as_block().is_none())
            .map_or(0, |last| last + 1)..];
        if let [normal, others @ ..] = targets {
            out.put("\n          to ");
            self.typed(out, *normal);
            if op.opcode == Opcode::Invoke {
                out.put(" unwind ");
                self.typed_list(out, others);
            } else {
                self.bracketed(out, " [", others);
            }
        }
    }
}
