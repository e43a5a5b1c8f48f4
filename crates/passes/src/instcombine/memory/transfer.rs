//! `memcpy`, `memmove` and `memset`.
//!
//! A short copy becomes a store only where the value is at hand, or is one byte. Loading unknown
//! bytes as an integer would let one poison byte spoil the others, and lose what a pointer among
//! them points into.

use planish_analysis::{Alias, Location};
use planish_ir::{
    Access, Align, Attachments, Attr, Code, InstId, Intrinsic, MdKind, Op, Opcode, Type, Value,
};
use planish_target::Library;
use planish_transform::repeated_byte;

use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn transfer(
        &mut self,
        call: InstId,
        intrinsic: Intrinsic,
    ) -> Rewrite {
        let &[destination, source, length, volatile] = self.f.args(call) else {
            return None;
        };
        let bytes = self.module.as_u64(length);
        let changes_nothing = destination == source
            || source.is_poison() && intrinsic.is_fill()
            || self.is_in_constant(destination);
        if bytes == Some(0) || volatile == Value::FALSE && changes_nothing {
            return self.erase();
        }
        if volatile == Value::FALSE
            && intrinsic == Intrinsic::Memmove
            && Library::of(&*self.f).may_use(Intrinsic::Memcpy, Type::VOID)
        {
            let [to, from] = [0, 1].map(|index| Location::of_argument(self.f, call, index));
            if self.aliases.is_constant_memory(self.f, &from)
                || self.aliases.alias(self.f, &to, &from) == Alias::No
            {
                return self.retarget_transfer(call, Intrinsic::Memcpy);
            }
        }
        let is_plain = !self.f.op(call).has_bundles();
        self.raise_alignments(call).or_else(|| {
            self.as_store(
                call,
                bytes.filter(|&bytes| is_plain && bytes <= 8 && bytes.is_power_of_two())?,
            )
        })
    }

    /// Makes the call one of `intrinsic`, overloaded on the arguments that it has now.
    pub(super) fn retarget_transfer(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let types = [0, 1, 2].map(|index| self.ty(self.f.args(call)[index]));
        let callee = intrinsic.spec().declare(self.module, &types);
        let function_type = self.module.global(callee).value_type;
        self.f.replace_op(
            call,
            self.module
                .change_call_site(self.f.op(call), |site| site.function_type = function_type),
        );
        self.f.replace_operand(call, 0, callee.into());
        Some(call.into())
    }

    pub(in crate::instcombine) fn argument_alignment(&self, call: InstId, index: usize) -> Align {
        self.f.arg_attrs(call, index)[0]
            .align()
            .unwrap_or(Align::ONE)
    }

    pub(in crate::instcombine) fn set_argument_alignment(
        &mut self,
        call: InstId,
        index: usize,
        align: Align,
    ) {
        let module = self.module;
        let op = module.change_call_site(self.f.op(call), |site| {
            site.attributes.params = module.change_param(site.attributes.params, index, |attrs| {
                attrs.set(Attr::Align, align.bytes())
            });
        });
        self.f.replace_op(call, op);
    }

    fn raise_alignments(&mut self, call: InstId) -> Rewrite {
        let (index, align) = (0..2).find_map(|index| {
            let pointer =
                Some(self.f.args(call)[index]).filter(|&pointer| self.ty(pointer).is_pointer())?;
            let align = self.facts.alignment(self.f, pointer, call);
            (align > self.argument_alignment(call, index)).then_some((index, align))
        })?;
        self.set_argument_alignment(call, index, align);
        Some(call.into())
    }

    fn as_store(&mut self, call: InstId, bytes: u64) -> Rewrite {
        let &[destination, source, _, volatile] = self.f.args(call) else {
            return None;
        };
        let ty = Type::int(8 * bytes as u32);
        let value = match () {
            _ if source.is_undef() => return None,
            _ if self.ty(source) == Type::I8 => (bytes == 1 || self.is_literal(source))
                .then(|| repeated_byte(&mut self.build(), source, ty))?,
            _ if volatile == Value::TRUE => return None,
            _ if source.is_constant()
                && let Some(value) = planish_fold::fold_load(self.module, source, ty)
                    .filter(|&value| self.module.as_int(value).is_some()) =>
            {
                value
            }
            _ if let Some(stored) = self.whole_value_at(source, ty) => stored,
            _ if bytes == 1 => self.build().load(ty, source, Align::ONE).into(),
            _ => return None,
        };
        let op = Op::memory(
            Opcode::Store,
            Type::VOID,
            self.argument_alignment(call, 0),
            Access::volatile(volatile == Value::TRUE),
        );
        let store = self.build().insert(op, &[value, destination]);
        let keeps = |kind| {
            matches!(
                kind,
                MdKind::ALIAS_SCOPE | MdKind::NOALIAS | MdKind::ACCESS_GROUP | MdKind::ASSIGN_ID
            )
        };
        let attachments = self
            .module
            .map_attachments(self.f.notes(call).attachments, |kind, md| {
                keeps(kind).then_some(md)
            });
        self.f.set_attachments(store, attachments);
        self.erase()
    }

    /// The scalar that was just stored at an address, if it has the size of `ty`.
    fn whole_value_at(&mut self, address: Value, ty: Type) -> Option<Value> {
        let contents = self.contents_at(address, ty, Attachments::NONE)?;
        let stored = self.ty(contents.value);
        (self.f.opcode(contents.inst) == Opcode::Store
            && stored.is_scalar()
            && self.module.bit_size(stored) == self.module.bit_size(ty))
        .then_some(contents.value)
    }
}
