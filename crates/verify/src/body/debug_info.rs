//! The locations and the debug records of a body whose code has passed.

use planish_ir::metadata::dwarf::op;
use planish_ir::metadata::expression::Expression;
use planish_ir::{
    Attachments, Attr, Code, DebugRecord, Field, InstId, Md, MdKind, NodeKind, Opcode, RecordKind,
    RecordLocation,
};

use super::{Located, Walk};
use crate::{Check, metadata};

impl Walk<'_> {
    pub(super) fn debug_info(&mut self) -> Located {
        let f = self.f;
        let subprogram = self
            .module
            .global(f.id)
            .attachment(MdKind::DBG)
            .unwrap_or_default();
        self.scratch.arguments.clear();
        let mut previous = Md::NULL;
        for inst in f.all_insts() {
            let location = f.notes(inst).location;
            if location != previous && !location.is_null() {
                self.location(location, subprogram)
                    .map_err(|fault| (inst, fault))?;
                previous = location;
            }
            if !subprogram.is_null() || f.has_records() {
                self.described_instruction(inst, subprogram)
                    .map_err(|fault| (inst, fault))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn location(&self, location: Md, subprogram: Md) -> Check {
        let summary = self.context.known.nodes.summary(location);
        ensure!(
            summary.kind == Some(NodeKind::Location),
            "a debug location must be a !DILocation"
        );
        ensure!(
            summary.host == subprogram || subprogram.is_null(),
            "this debug location belongs to another function"
        );
        Ok(())
    }

    #[inline]
    fn described_instruction(&mut self, inst: InstId, subprogram: Md) -> Check {
        let (f, module, notes) = (self.f, self.module, *self.f.notes(inst));
        if notes.location.is_null()
            && !subprogram.is_null()
            && let Some((id, callee)) = f.callee(inst)
        {
            let may_inline = callee.defined && !module.is_interposable(id);
            ensure!(
                !may_inline || module.global(id).attachment(MdKind::DBG).is_none(),
                "a call between functions with debug info needs a '!dbg' location"
            );
        }
        if notes.attachments != Attachments::NONE {
            module
                .attachments(notes.attachments)
                .iter()
                .try_for_each(|&(kind, md)| self.attached(inst, kind, md, subprogram))?;
        }
        for (_, record) in f.records_before(inst) {
            ensure!(
                f.opcode(inst) != Opcode::Phi,
                "no debug record can come before a phi"
            );
            self.record(record, subprogram)?;
        }
        Ok(())
    }

    fn attached(&self, inst: InstId, kind: MdKind, md: Md, subprogram: Md) -> Check {
        let nodes = &self.context.known.nodes;
        if kind == MdKind::LOOP {
            let mut locations = self
                .module
                .tuple_operands(md)
                .iter()
                .filter(|&&md| nodes.is(md, NodeKind::Location));
            locations.try_for_each(|&location| self.location(location, subprogram))?;
        } else if kind == MdKind::ASSIGN_ID {
            let assigns = matches!(
                self.f.opcode(inst),
                Opcode::Alloca | Opcode::Store | Opcode::Call
            );
            ensure!(
                assigns && nodes.is(md, NodeKind::AssignId),
                "'!DIAssignID' gives such a node to an alloca, a store or an intrinsic"
            );
        }
        Ok(())
    }

    fn record(&mut self, record: &DebugRecord, subprogram: Md) -> Check {
        let (nodes, name) = (&self.context.known.nodes, record.kind.name());
        self.location(record.location, subprogram)?;
        let [variable, location, expression] =
            [record.variable, record.location, record.expression].map(|md| nodes.summary(md));
        let expected = if record.kind == RecordKind::Label {
            NodeKind::Label
        } else {
            NodeKind::LocalVariable
        };
        ensure!(
            variable.kind == Some(expected),
            "'#{name}' needs a !{}",
            expected.name()
        );
        ensure!(
            variable.subprogram == location.subprogram,
            "a debug record and its location must be in the same !DISubprogram"
        );
        if record.kind == RecordKind::Label {
            return Ok(());
        }
        ensure!(
            expression.kind == Some(NodeKind::Expression),
            "'#{name}' needs a !DIExpression"
        );
        ensure!(
            record.values().all(|value| value.as_block().is_none()),
            "a label is not a value"
        );
        if let (RecordKind::Declare, &RecordLocation::One(address)) = (record.kind, &record.value) {
            let ty = self.f.ty(address);
            ensure!(ty.is_pointer() || ty.is_int(), "'#{name}' needs an address");
        }
        if let Some(assignment) = &record.assignment {
            let fits = nodes.is(assignment.id, NodeKind::AssignId)
                && nodes.is(assignment.address_expression, NodeKind::Expression);
            ensure!(
                fits && !matches!(assignment.address, RecordLocation::List(_)),
                "'#{name}' needs a !DIAssignID, an address and a !DIExpression"
            );
        }
        if expression.is_elaborate {
            self.elaborate_expression(record)?;
        }
        let is_own = variable.argument != 0 && variable.subprogram == subprogram;
        if is_own
            && self
                .module
                .field(record.location, Field::InlinedAt)
                .is_null()
        {
            let (arguments, index) = (&mut self.scratch.arguments, usize::from(variable.argument));
            arguments.resize(arguments.len().max(index + 1), Md::NULL);
            let earlier = std::mem::replace(&mut arguments[index], record.variable);
            ensure!(
                earlier.is_null() || earlier == record.variable,
                "two variables claim to be parameter {index}"
            );
        }
        Ok(())
    }

    fn elaborate_expression(&self, record: &DebugRecord) -> Check {
        const ARTIFICIAL: u64 = 1 << 6;
        let module = self.module;
        if module.number(module.field(record.variable, Field::Flags)) & ARTIFICIAL == 0 {
            metadata::fragment_fits(module, record.variable, record.expression)?;
        }
        let is_entry_value =
            Expression::read(module, record.expression).0.first() == Some(&op::ENTRY_VALUE);
        let is_in_register = |&value: &planish_ir::Value| {
            value.is_undef_or_poison()
                || self
                    .f
                    .param_attrs(value)
                    .is_some_and(|attrs| attrs.has(Attr::SwiftAsync))
        };
        ensure!(
            !is_entry_value || record.value.values().iter().any(is_in_register),
            "an entry value is only for a 'swiftasync' parameter"
        );
        Ok(())
    }
}
