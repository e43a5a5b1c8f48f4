//! The records of instructions that touch memory.

use planish_ir::{Access, Align, AtomicOrdering, Op, Opcode, RmwOp, Type, typing};

use super::body::{BodyReader, Made};
use super::stream::{Decoded, Fields, address_space, decode_align, require};
use super::types::Written;
use crate::format::codes::{alloca, inst};

fn ordering(fields: &mut Fields) -> Decoded<AtomicOrdering> {
    let ordering = fields.among(&AtomicOrdering::ALL, "an ordering is unknown")?;
    require(
        ordering != AtomicOrdering::NotAtomic,
        "an atomic instruction has no ordering",
    )
    .map(|()| ordering)
}

impl BodyReader<'_> {
    #[inline]
    pub(super) fn alloca(&mut self, fields: &mut Fields) -> Decoded<Made> {
        let (module, types) = (self.module, &self.tables.types);
        let (mut held, count_type) = (
            types.of_value(fields.take()?)?,
            types.of_value(fields.take()?)?,
        );
        self.push_numbered(fields.take()? as u32, count_type)?;
        let bits = fields.take()?;
        if bits & alloca::HAS_TYPE == 0 {
            held = types.pointee(held.written)?;
        }
        let align = decode_align(bits & 31 | bits >> 3 & 7 << 5)?
            .unwrap_or_else(|| module.preferred_align(held.ty));
        let space = fields
            .optional()
            .map_or(Ok(module.layout().alloca_space), address_space)?;
        let op = Op::alloca(held.ty, align, space);
        Ok((
            op.with_alloca_marks(bits & alloca::INALLOCA != 0, bits & alloca::SWIFTERROR != 0),
            held.written.pointer(),
        ))
    }

    /// Adds the ordering and the scope that come next.
    fn order(&self, access: Access, fields: &mut Fields) -> Decoded<Access> {
        Ok(Access {
            ordering: ordering(fields)?,
            scope: fields.among(&self.tables.sync_scopes, "a scope is not defined")?,
            ..access
        })
    }

    /// What ends the record of a load or a store.
    #[inline(always)]
    fn access(
        &self,
        accessed: Type,
        is_atomic: bool,
        fields: &mut Fields,
    ) -> Decoded<(Align, Access)> {
        let align =
            decode_align(fields.take()?)?.unwrap_or_else(|| self.module.abi_align(accessed));
        let access = Access::volatile(fields.take()? != 0);
        Ok((
            align,
            if is_atomic {
                self.order(access, fields)?
            } else {
                access
            },
        ))
    }

    #[inline(always)]
    pub(super) fn load(&mut self, code: u32, fields: &mut Fields) -> Decoded<Made> {
        let (types, address, is_atomic) = (
            &self.tables.types,
            self.push_any(fields)?,
            code == inst::ATOMIC_LOAD,
        );
        let loaded = match fields.0.len() == if is_atomic { 5 } else { 3 } {
            true => types.of_value(fields.take()?)?,
            false => types.pointee(address.written)?,
        };
        let (align, access) = self.access(loaded.ty, is_atomic, fields)?;
        Ok((
            Op::memory(Opcode::Load, loaded.ty, align, access),
            loaded.written,
        ))
    }

    #[inline(always)]
    pub(super) fn store(&mut self, code: u32, fields: &mut Fields) -> Decoded<Made> {
        let address = self.any(fields)?;
        let stored = match code {
            inst::STORE | inst::ATOMIC_STORE => self.push_any(fields)?,
            _ => self.push_implied(fields, self.tables.types.pointee(address.written)?)?,
        };
        self.body.push_operand(address.value);
        let (align, access) = self.access(
            stored.ty,
            matches!(code, inst::ATOMIC_STORE | inst::OLD_ATOMIC_STORE),
            fields,
        )?;
        Ok((
            Op::memory(Opcode::Store, Type::VOID, align, access),
            Written::UNKNOWN,
        ))
    }

    pub(super) fn atomic(&mut self, code: u32, fields: &mut Fields) -> Decoded<Made> {
        let (module, length) = (self.module, fields.0.len());
        if code == inst::FENCE {
            let access = self.order(Access::SIMPLE, fields)?;
            return Ok((
                Op::memory(Opcode::Fence, Type::VOID, Align::ONE, access),
                Written::UNKNOWN,
            ));
        }
        let address = self.push_any(fields)?;
        let pointee = self.tables.types.pointee(address.written);
        let value = match code {
            inst::CMPXCHG | inst::ATOMIC_RMW => self.push_any(fields)?,
            _ => self.push_implied(fields, pointee.clone()?)?,
        };
        require(
            typing::is_member_type(value.ty),
            "an atomic operation needs a value that can be in memory",
        )?;
        let align = |fields: &mut Fields| -> Decoded<Align> {
            Ok(decode_align(fields.or_zero())?
                .unwrap_or_else(|| Align::from_log2(module.store_size(value.ty).max(1).ilog2())))
        };
        if matches!(code, inst::ATOMIC_RMW | inst::OLD_ATOMIC_RMW) {
            let rmw = fields.among(&RmwOp::ALL, "an atomic operation is unknown")?;
            let access = self.order(
                Access {
                    rmw,
                    ..Access::volatile(fields.take()? != 0)
                },
                fields,
            )?;
            return Ok((
                Op::memory(Opcode::AtomicRmw, value.ty, align(fields)?, access),
                value.written,
            ));
        }
        self.push_implied(fields, value.typed())?;
        let mut access = self.order(Access::volatile(fields.take()? != 0), fields)?;
        access.failure_ordering = if fields.is_empty() {
            access.ordering.on_failure()
        } else {
            ordering(fields)?
        };
        access.weak = fields.or_zero() != 0;
        let op = Op::memory(
            Opcode::CmpXchg,
            module.struct_type(&[value.ty, Type::I1], false),
            align(fields)?,
            access,
        );
        let written = pointee.map_or(Written::UNKNOWN, |pointee| pointee.written);
        if code == inst::CMPXCHG || length >= 8 {
            return Ok((op, written.pair()));
        }
        // Before LLVM 3.5, the result was the old value alone.
        self.push_step(op);
        self.body.push_operand(module.int(Type::I32, 0));
        Ok((Op::new(Opcode::ExtractValue, value.ty), written))
    }
}
