//! Lists what the bodies refer to that the module must number.
//!
//! Each thread lists only what it meets for the first time. It takes functions in order, so
//! whatever it leaves out is in the list of an earlier function.

use planish_ir::{
    Attachments, Code, DebugRecord, Field, FunctionRef, Md, Module, Op, Opcode, RecordKind,
    RecordLocation, Release, Seen, SyncScope, Type, Value, ValueKind,
};

use super::types::type_slot;

pub(super) enum Reference {
    Type(Type),
    Constant(Value),
    Metadata(Md),
    Attachments(Attachments),
    Call(Op),
    Scope(SyncScope),
}

pub(super) struct Survey {
    release: Release,
    types: Seen,
    constants: Seen,
    nodes: Seen,
    attachments: Seen,
    call_sites: Seen,
    found: Vec<Reference>,
}

impl Survey {
    pub(super) fn new(release: Release) -> Survey {
        let (types, constants, nodes, attachments, call_sites, found) = Default::default();
        Survey {
            release,
            types,
            constants,
            nodes,
            attachments,
            call_sites,
            found,
        }
    }

    #[inline(always)]
    fn ty(&mut self, ty: Type) {
        if type_slot(ty).is_none_or(|slot| self.types.is_new(slot)) {
            self.found.push(Reference::Type(ty));
        }
    }

    #[inline]
    fn constant(&mut self, value: Value) {
        match value.kind() {
            ValueKind::SmallInt(int) => self.ty(Type::int(int.width())),
            ValueKind::Zero(ty) | ValueKind::Undef(ty) | ValueKind::Poison(ty) => self.ty(ty),
            ValueKind::Constant(id) if self.constants.is_new(id.index()) => {
                self.found.push(Reference::Constant(value))
            }
            _ => {}
        }
    }

    #[inline]
    fn metadata(&mut self, md: Md) {
        if md
            .node_index()
            .map_or(!md.is_null(), |index| self.nodes.is_new(index))
        {
            self.found.push(Reference::Metadata(md));
        }
    }

    /// A location that is written field by field.
    fn location(&mut self, module: &Module, location: Md) {
        if let Some(node) = module.as_node(location) {
            [Field::Scope, Field::InlinedAt]
                .into_iter()
                .for_each(|field| self.metadata(node.get(field)));
        }
    }

    fn record_location(&mut self, module: &Module, location: &RecordLocation) {
        if *location == RecordLocation::Empty {
            self.metadata(module.tuple(&[]));
        }
        for &value in location.values().iter().filter(|value| value.is_constant()) {
            self.metadata(super::metadata::record_constant(module, value));
        }
    }

    fn record(&mut self, module: &Module, record: &DebugRecord) {
        match self.release.has_debug_intrinsics() {
            true => self.location(module, record.location),
            false => self.metadata(record.location),
        }
        self.metadata(record.variable);
        self.metadata(record.expression);
        if record.kind != RecordKind::Label {
            self.record_location(module, &record.value);
        }
        if let Some(assignment) = &record.assignment {
            self.metadata(assignment.id);
            self.metadata(assignment.address_expression);
            self.record_location(module, &assignment.address);
        }
    }

    pub(super) fn function(&mut self, f: FunctionRef) -> Vec<Reference> {
        let mut location = Md::NULL;
        for inst in f.all_insts() {
            let (op, notes) = (f.op(inst), f.notes(inst));
            self.ty(op.ty);
            match op.opcode {
                Opcode::Gep | Opcode::Alloca => self.ty(op.source_type()),
                Opcode::Call | Opcode::Invoke | Opcode::CallBr
                    if self.call_sites.is_new(op.call_site().index()) =>
                {
                    self.found.push(Reference::Call(op))
                }
                Opcode::Load
                | Opcode::Store
                | Opcode::Fence
                | Opcode::CmpXchg
                | Opcode::AtomicRmw
                    if !op.is_simple() =>
                {
                    self.found.push(Reference::Scope(op.access().scope))
                }
                _ => {}
            }
            if notes.location != location {
                location = notes.location;
                self.location(f.module(), location);
            }
            if self.attachments.is_new(notes.attachments.index()) {
                self.found.push(Reference::Attachments(notes.attachments));
            }
            if f.has_records() {
                f.records_before(inst)
                    .for_each(|(_, record)| self.record(f.module, record));
            }
        }
        f.all_operands()
            .iter()
            .filter(|operand| operand.is_constant())
            .for_each(|&operand| self.constant(operand));
        std::mem::take(&mut self.found)
    }
}
