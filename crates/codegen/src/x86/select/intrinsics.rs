//! The intrinsics that have no rules, and that the legaliser leaves.

use planish_ir::Intrinsic::{self, *};
use planish_ir::{Code, InstId, Type, Value};
use planish_legalize::markers;
use planish_legalize::memory::MaskedAccess;

use super::emitting::{emit, pin};
use super::extensions::{Extension, WRONG_ARGUMENTS};
use super::{Selector, rules};
use crate::machine::{Address, Anchor, Kind, Reg, RegSet, Traits};
use crate::x86::features::Features;
use crate::x86::registers::{ALL, Condition, FS, RAX, RBP, RCX, RDX, RSP};
use crate::x86::shapes::Shape;
use crate::x86::table::Mnemonic;

/// The bytes of a `va_list`.
const LIST_BYTES: u32 = 24;
/// How many frames up `llvm.frameaddress` may look.
const MAX_FRAME_DEPTH: u64 = 1 << 10;

/// Whether [`Selector::select_intrinsic`] takes a call without the help of rules.
pub(crate) fn is_selected_intrinsic<'m>(
    f: &impl Code<'m>,
    call: InstId,
    intrinsic: Intrinsic,
    features: Features,
) -> bool {
    let first_type = || f.ty(f.args(call)[0]);
    match intrinsic {
        LifetimeStart | LifetimeEnd | VaStart | VaCopy | VaEnd | StackSave | StackRestore => true,
        Trap | UbsanTrap | DebugTrap | ReturnAddress | FrameAddress | DynamicAreaOffset => true,
        Prefetch | ThreadLocalAddress | EhTypeIdFor => true,
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
            super::is_plain_transfer(f, call, intrinsic)
        }
        SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow => first_type()
            .int_width()
            .is_some_and(|bits| matches!(bits, 8 | 16 | 32) || bits % 64 == 0),
        SMulOverflow | UMulOverflow => matches!(first_type().int_width(), Some(16 | 32 | 64)),
        SCmp | UCmp => [first_type(), f.op(call).ty]
            .iter()
            .all(|ty| ty.int_width().is_some_and(|bits| bits <= 64)),
        Sqrt | Rint => Shape::of(f.module(), first_type(), features) == Shape::X87,
        MaskedLoad | MaskedStore => {
            let shape = Shape::of(f.module(), f.ty(MaskedAccess::of(f, call).values), features);
            let fills_registers = |it: crate::x86::shapes::VectorShape| {
                it.is_plain()
                    && it.lane_bytes >= 4
                    && it.bytes().is_multiple_of(it.part_bytes().into())
            };
            features.contains(Features::AVX)
                && matches!(shape, Shape::Vector(it) if fills_registers(it))
        }
        _ => markers::result(f, call, intrinsic).is_some(),
    }
}

/// Whether [`Selector::select_by_name`] takes an intrinsic that planish knows only by its name.
pub(crate) fn is_selected_by_name(name: &[u8], features: Features) -> bool {
    // These have the instructions of others, on wider registers.
    let is_wide = [
        (&b"llvm.x86.avx."[..], Features::AVX),
        (b"llvm.x86.avx2.", Features::AVX2),
    ];
    if is_wide
        .iter()
        .any(|&(prefix, feature)| name.starts_with(prefix) && !features.contains(feature))
    {
        return false;
    }
    match Named::of(name) {
        Some(Named::Extension(extension)) => features.contains(extension.features()),
        Some(_) => true,
        None => rules::for_intrinsic(name).is_some_and(|rules| rules.are_available(features)),
    }
}

#[derive(Clone, Copy)]
enum Named {
    Nothing,
    SetJump,
    LongJump,
    AddressOfReturnAddress,
    ThreadPointer,
    TimeStamp,
    ExtendedControl,
    WithCarry(Mnemonic),
    Extension(Extension),
}

impl Named {
    fn of(name: &[u8]) -> Option<Named> {
        Some(match name.strip_prefix(b"llvm.")? {
            b"clear_cache" | b"codeview.annotation" | b"pcmarker" => Named::Nothing,
            b"eh.sjlj.setjmp" => Named::SetJump,
            b"eh.sjlj.longjmp" => Named::LongJump,
            b"addressofreturnaddress.p0" => Named::AddressOfReturnAddress,
            b"thread.pointer.p0" => Named::ThreadPointer,
            b"readcyclecounter" | b"x86.rdtsc" => Named::TimeStamp,
            b"x86.xgetbv" => Named::ExtendedControl,
            b"x86.addcarry.32" | b"x86.addcarry.64" => Named::WithCarry(Mnemonic::Adc),
            b"x86.subborrow.32" | b"x86.subborrow.64" => Named::WithCarry(Mnemonic::Sbb),
            other => {
                let name = str::from_utf8(other.strip_prefix(b"x86.")?).ok()?;
                Named::Extension(Extension::of(name)?)
            }
        })
    }
}

impl Selector<'_> {
    pub(super) fn select_intrinsic(&mut self, call: InstId, intrinsic: Intrinsic) {
        let f = self.f;
        let args = f.args(call);
        match intrinsic {
            LifetimeStart | LifetimeEnd | VaEnd => {}
            Memcpy | MemcpyInline | Memmove => self.select_copy(call, intrinsic),
            Memset | MemsetInline => self.select_fill(call),
            VaStart => self.select_va_start(args[0]),
            VaCopy => {
                let [to, from] = [0, 1].map(|index| self.address(args[index]));
                self.copy(to, from, LIST_BYTES);
            }
            StackSave => {
                let pointer = self.read_physical(RSP);
                self.selection.frame.note_moving_stack();
                self.define(call, pointer);
            }
            StackRestore => {
                let restore = Mnemonic::Mov.sized(8).to(RSP).second(self.reg(args[0]));
                self.selection.frame.note_moving_stack();
                self.push(restore.with(Traits::EFFECT));
            }
            DynamicAreaOffset => {
                let area = self.address_in_register(Address::at(Anchor::AboveOutgoing));
                let bottom = self.read_physical(RSP);
                let offset = emit!(self, Sub, 8, area, bottom);
                self.define(call, offset);
            }
            Trap | UbsanTrap => _ = emit!(self, Ud2, 0),
            DebugTrap => _ = emit!(self, Int3, 0),
            ReturnAddress | FrameAddress => self.select_frame_query(call, intrinsic),
            Prefetch => self.select_prefetch(args),
            ThreadLocalAddress => {
                let address = self.address(args[0]);
                self.define_address(call, address);
            }
            EhTypeIdFor => {
                let number = self.type_number(args[0]);
                let number = self.number_in_register(number.into());
                self.define(call, number);
            }
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow
            | UMulOverflow => self.select_overflow(call, intrinsic),
            SCmp | UCmp => self.select_three_way(call, intrinsic == SCmp),
            Sqrt if self.shape_of(args[0]) == Shape::X87 => {
                self.compute_on_x87(call, Mnemonic::Fsqrt, args)
            }
            Rint if self.shape_of(args[0]) == Shape::X87 => {
                self.compute_on_x87(call, Mnemonic::Frndint, args)
            }
            MaskedLoad | MaskedStore => self.select_masked_access(call),
            _ => match markers::result(&f, call, intrinsic) {
                Some(_) if f.op(call).ty == Type::VOID => {}
                Some(value) => self.define_as(call, value),
                None => self.select_by_rules(call),
            },
        }
    }

    fn read_physical(&mut self, register: Reg) -> Reg {
        self.compute(Mnemonic::Mov.sized(8).second(register).with(Traits::EFFECT))
    }

    /// Frames above this one are found only if their functions keep a frame pointer.
    fn select_frame_query(&mut self, call: InstId, intrinsic: Intrinsic) {
        let depth = self.module.as_u64(self.f.args(call)[0]).unwrap_or(0);
        if depth > MAX_FRAME_DEPTH {
            return self.refuse(&format!("it may look at most {MAX_FRAME_DEPTH} frames up"));
        }
        if intrinsic == ReturnAddress && depth == 0 {
            let result = self.load_general(Address::at(Anchor::Incoming).plus(-8), 8);
            return self.define(call, result);
        }
        self.selection.frame.needs_pointer = true;
        let mut result = self.read_physical(RBP);
        for _ in 0..depth {
            result = self.load_general(Address::based_on(result), 8);
        }
        if intrinsic == ReturnAddress {
            result = self.load_general(Address::based_on(result).plus(8), 8);
        }
        self.define(call, result);
    }

    fn select_prefetch(&mut self, args: &[Value]) {
        let is_for_instructions = self.module.is_zero(args[3]);
        if is_for_instructions {
            return;
        }
        let mnemonic = match self.module.as_u64(args[2]) {
            Some(0) => Mnemonic::Prefetchnta,
            Some(1) => Mnemonic::Prefetcht2,
            Some(2) => Mnemonic::Prefetcht1,
            _ => Mnemonic::Prefetcht0,
        };
        let address = self.access_address(args[0]);
        self.push(mnemonic.sized(0).memory(address));
    }

    fn select_masked_access(&mut self, call: InstId) {
        let access = MaskedAccess::of(&self.f, call);
        let shape = self.held_shape(access.values);
        let size = shape.part_bytes();
        let mask_shape = self
            .held_shape(access.mask)
            .with_lane_bytes(shape.lane_bytes);
        let masks = self.vector_parts(access.mask, mask_shape);
        let mut values = self.parts(access.values);
        let start = self.access_address(access.pointer);
        // The two halves of a mask's lane agree, so the form for 32-bit lanes serves both widths.
        for (position, (value, mask)) in values.iter_mut().zip(masks).enumerate() {
            let address = start.plus(position as i32 * i32::from(size));
            if access.is_store {
                self.push(
                    Mnemonic::VmaskmovpsStore
                        .sized(size)
                        .first(*value)
                        .third(mask)
                        .memory(address),
                );
                continue;
            }
            let loaded = self.compute(Mnemonic::Vmaskmovps.sized(size).first(mask).memory(address));
            *value = if self.is_zero_vector(*value) {
                loaded
            } else {
                emit!(self, Vblendvps, size, *value, loaded, mask)
            };
        }
        if !access.is_store {
            self.define_parts(call, &values);
        }
    }

    pub(super) fn select_by_name(&mut self, call: InstId, name: &[u8]) {
        let named = Named::of(name);
        if matches!(named, None | Some(Named::Extension(_))) && !self.has_plain_signature(call) {
            return self.refuse(WRONG_ARGUMENTS);
        }
        let Some(named) = named else {
            return self.select_target_intrinsic(
                call,
                rules::for_intrinsic(name).expect("a legal intrinsic"),
            );
        };
        let f = self.f;
        let args = f.args(call);
        let result = match named {
            Named::Nothing => return,
            Named::Extension(extension) => return self.select_extension(call, extension, args),
            Named::SetJump => self.select_set_jump(args[0]),
            Named::LongJump => {
                // The buffer has the frame pointer, where to go on, and the stack pointer.
                let buffer = self.address(args[0]);
                let inputs = [(0, RCX), (8, RAX), (16, RDX)].map(|(offset, register)| {
                    pin(self.load_general(buffer.plus(offset), 8), register)
                });
                let jump =
                    self.constrained(Mnemonic::LongJump.sized(8), &inputs, &[], RegSet::EMPTY);
                return self.push(jump);
            }
            Named::AddressOfReturnAddress => {
                self.address_in_register(Address::at(Anchor::Incoming).plus(-8))
            }
            Named::ThreadPointer => self.load_general(
                Address {
                    segment: FS,
                    ..Address::ZERO
                },
                8,
            ),
            Named::TimeStamp => self.read_pair(Mnemonic::Rdtsc, &[]),
            Named::ExtendedControl => {
                let number = self.reg(args[0]);
                self.read_pair(Mnemonic::Xgetbv, &[pin(number, RCX)])
            }
            Named::WithCarry(mnemonic) => {
                let size = (self.bits_of(args[1]) / 8) as u8;
                let [carry, lhs, rhs] = [0, 1, 2].map(|index| self.operand(args[index]));
                emit!(self, Add, 1, carry, -1);
                let sum = self.apply(mnemonic, size, &[lhs, rhs]);
                let parts = [self.boolean(Condition::BELOW), sum];
                return self.define_parts(call, &parts);
            }
        };
        self.define(call, result);
    }

    /// A 64-bit result that comes in two halves.
    fn read_pair(&mut self, mnemonic: Mnemonic, inputs: &[crate::machine::Pin]) -> Reg {
        let [low, high] = self.compute_pinned(mnemonic.sized(4), inputs, [RAX, RDX]);
        let high = emit!(self, ShlImm, 8, high, 32);
        emit!(self, Or, 8, low, high)
    }

    /// `__builtin_setjmp`. The jump back restores no register but the two pointers.
    fn select_set_jump(&mut self, buffer: Value) -> Reg {
        let result = self.new_value(Kind::General);
        let input = pin(self.reg(buffer), RCX);
        let set = self.constrained(
            Mnemonic::SetJump.sized(8),
            &[input],
            &[pin(result, RAX)],
            ALL,
        );
        self.push(set.with(Traits::CALL));
        self.selection.calls_setjmp = true;
        self.selection.frame.needs_pointer = true;
        self.selection.frame.has_calls = true;
        result
    }
}
