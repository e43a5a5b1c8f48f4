//! Chooses what a call of an intrinsic does.

use planish_fold::scalar::Reduction;
use planish_ir::{Align, Code, FunctionRef, InstId, Intrinsic, Type};
use smallvec::smallvec;

use super::Operation;
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::promises::Promises;
use crate::machine::{Exception, Machine, Role};
use crate::memory::Cell;
use crate::stop::{Flow, undefined, unsupported};

impl<'p> Machine<'p> {
    /// `None` if the intrinsic is not built in. `bundles` are the operands of the call's bundles.
    pub(crate) fn intrinsic(
        &mut self,
        f: FunctionRef<'p>,
        call: InstId,
        intrinsic: Intrinsic,
        args: &[Datum],
        bundles: &[Datum],
    ) -> Flow<Option<Lanes>> {
        use Intrinsic::*;
        let (op, ty) = (f.op(call), f.op(call).ty);
        let is_open = self.role == Role::Before;
        Ok(Some(match intrinsic {
            FpTruncRound | SinCosPi => return Ok(None),
            _ if intrinsic.is_lanewise() => match self.module.as_struct(ty) {
                Some(pair) => self.paired(intrinsic, [pair.fields[0], pair.fields[1]], args)?,
                None => self.lanewise(Operation::Intrinsic(intrinsic, op.flags), ty, args)?,
            },
            _ if let Some(reduction) = Reduction::of(intrinsic) => {
                self.reduce(reduction, op.flags, ty, args)?
            }
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter | MaskedExpandLoad
            | MaskedCompressStore => {
                let attrs = f.arg_attrs(call, usize::from(ty == Type::VOID));
                self.masked(intrinsic, attrs[0].align().unwrap_or_default(), args)?
            }
            PtrMask => self.each_element(ty, args, |machine, _, operands| {
                machine.mask_pointer(operands)
            })?,
            LaunderInvariantGroup
            | StripInvariantGroup
            | ThreadLocalAddress
            | SsaCopy
            | Expect
            | ExpectWithProbability
            | Annotation
            | PtrAnnotation => args[0].lanes.clone(),
            VScale if self.module.bit_size(ty) <= self.shapes.vscale.ilog2().into() => {
                smallvec![Lane::POISON]
            }
            ObjectSize if args[0].first().poison => self.shapes.get(ty)?.filled(Lane::POISON),
            // The result only names the call, for `llvm.invariant.end`.
            InvariantStart if is_open => {
                let (start, size) = (
                    args[1].first(),
                    args[0].count("the size of an invariant region")?,
                );
                let (object, address) =
                    (&self.memory[self.memory.resolve(&start)], start.bits as u64);
                let room = (object.address + object.size)
                    .saturating_sub(address)
                    .min(object.size);
                let (object, span) = self.accessed_bytes(&start, size.min(room));
                self.freeze_bytes(object, span);
                smallvec![Lane::POISON]
            }
            VScale => self.constant(self.module.int(ty, self.shapes.vscale.into()))?,
            ObjectSize | IsConstant | AllowRuntimeCheck | AllowUbsanCheck | WidenableCondition
                if is_open =>
            {
                self.shapes.get(ty)?.undef()
            }
            ObjectSize => self.constant(self.module.int(ty, args[1].first().bits as i64 - 1))?,
            IsConstant | InvariantStart => smallvec![Lane::ZERO],
            AllowRuntimeCheck | AllowUbsanCheck | WidenableCondition => smallvec![Lane::new(1)],
            EhTypeIdFor => smallvec![Lane::int(ty, Exception(args[0].first().bits).selector())],
            StackSave => smallvec![Lane::new(self.slots.len() as u128)],
            _ if ty == Type::VOID => {
                return Ok(self
                    .effect(f, call, intrinsic, args, bundles)?
                    .then(Lanes::new));
            }
            _ => return self.rearrange(intrinsic, ty, args),
        }))
    }

    fn paired(&mut self, intrinsic: Intrinsic, types: [Type; 2], args: &[Datum]) -> Flow<Lanes> {
        let elements = types.map(|ty| self.module.scalar_type(ty));
        let mut lanes = self.lanewise(Operation::Paired(intrinsic, 0, elements), types[0], args)?;
        lanes.extend(self.lanewise(Operation::Paired(intrinsic, 1, elements), types[1], args)?);
        Ok(lanes)
    }

    /// Runs an intrinsic without a result, and says whether it is built in.
    fn effect(
        &mut self,
        f: FunctionRef<'p>,
        call: InstId,
        intrinsic: Intrinsic,
        args: &[Datum],
        bundles: &[Datum],
    ) -> Flow<bool> {
        use Intrinsic::*;
        let arg = |index: usize| args[index].first();
        let is_volatile = matches!(
            intrinsic,
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline
        ) && arg(3).bits != 0;
        if is_volatile || intrinsic == SideEffect {
            self.note_progress();
        }
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | AtomicMemcpy | AtomicMemmove => {
                let size = args[2].count("the length of a copy")?;
                self.copy(
                    &arg(0),
                    &arg(1),
                    size,
                    matches!(intrinsic, Memmove | AtomicMemmove),
                )?;
            }
            Memset | MemsetInline | AtomicMemset => {
                self.cells_mut(
                    &arg(0),
                    args[2].count("the length of a memset")?,
                    Align::ONE,
                )?
                .fill(Cell::of(arg(1)));
            }
            MemsetPattern => {
                let stride = self.shapes.alloc_size(args[1].ty);
                for index in 0..args[2].count("the length of a memset")? {
                    self.spend(1)?;
                    self.store(
                        &arg(0).advanced(index * stride),
                        args[1].ty,
                        &args[1].lanes,
                        Align::ONE,
                    )?;
                }
            }
            Assume if arg(0).defined("an assumption")? == 0 => {
                return undefined("an assumption is false");
            }
            Assume => self.assume_bundles(f, call, bundles)?,
            Guard if arg(0).defined("the condition of a guard")? == 0 => {
                return unsupported("deoptimising");
            }
            StackRestore => self.pop_slots(args[0].count("a saved stack pointer")? as usize),
            VaStart => self.start_list(&arg(0))?,
            VaCopy => self.copy_list(&arg(0), &arg(1))?,
            NoAliasScopeDecl => self.declare_scopes(
                self.module
                    .as_metadata(f.operand(call, 1))
                    .unwrap_or_default(),
            ),
            VaEnd | InvariantEnd | Prefetch | DoNothing | SideEffect | FakeUse | PseudoProbe
            | VarAnnotation | Guard => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn assume_bundles(
        &mut self,
        f: FunctionRef<'p>,
        call: InstId,
        mut operands: &[Datum],
    ) -> Flow<()> {
        for (tag, values) in f.bundles(call) {
            let Some([value, numbers @ ..]) = operands.split_off(..values.len()) else {
                continue;
            };
            let number = |index: usize| {
                numbers
                    .get(index)
                    .map_or(Ok(0), |number| number.count("an assumed amount"))
            };
            let (mut promises, mut lanes) = (Promises::default(), value.lanes.clone());
            promises.defined = true;
            match self.module.text(tag) {
                b"noundef" => {}
                b"nonnull" => promises.non_null = true,
                b"dereferenceable" => promises.add_readable(Some(number(0)?), true),
                b"align" => {
                    promises.align = Align::new(number(0)?).unwrap_or_default();
                    lanes[0].bits = (lanes[0].bits as u64).wrapping_sub(number(1)?).into();
                }
                b"separate_storage" if let [other] = numbers => {
                    let [first, second] = [value, other].map(Datum::first);
                    if first.is_defined() && second.is_defined() && first.object != second.object {
                        continue;
                    }
                    return undefined("two pointers that are assumed to be apart share an object");
                }
                _ => continue,
            }
            self.keep(
                &promises,
                value.ty,
                &mut lanes,
                "the subject of an assumption",
            )?;
        }
        Ok(())
    }
}
