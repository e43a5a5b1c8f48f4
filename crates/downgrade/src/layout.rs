//! The data layout that a release has for the target. Its code generator takes no other.
//!
//! Where that aligns a type otherwise, as `i128` on x86 before LLVM 18, structs that hold the type
//! would have their fields elsewhere. Addresses in those are then computed in bytes.

use planish_builder::Builder;
use planish_ir::{
    Align, Code, DataLayout, FloatKind, GepStep, GlobalId, HashSet, InstId, Module, Opcode,
    Release, Type, Value,
};

use crate::{Expressed, needs, refuse};

/// Each row: how names of architectures start or a part that marks their layouts, how a part
/// starts, since when, and what stood in its place. A later row applies to what an earlier one
/// leaves.
#[rustfmt::skip]
const PARTS: &[(&str, &str, u8, &str)] = &[
    ("", "F", 9, ""), ("", "G", 12, ""),
    ("x86 amd64 i386 i486 i586 i686", "p27", 10, ""), ("x86 amd64 i386 i486 i586 i686", "i128", 18, ""),
    ("m:x", "f80:128", 14, "f80:32"),
    ("aarch64 arm64", "Fn32", 19, ""), ("aarch64 arm64", "p27", 20, ""),
    ("sparc mips64 powerpc64 ppc64 wasm", "i128", 20, ""),
    ("powerpc ppc", "F", 17, ""), ("powerpc64 ppc64", "S128", 13, ""), ("powerpc64 ppc64", "v", 12, ""),
    ("riscv64", "n32:64", 16, "n64"),
    ("wasm", "p10", 14, ""), ("wasm", "p20", 14, ""), ("wasm", "ni", 13, ""),
    ("nvptx", "p6", 21, ""), ("nvptx", "i256", 22, ""),
    ("amdgcn r600", "m:e", 22, ""), ("amdgcn", "p8", 21, "p8:128:128"), ("amdgcn", "p9", 18, ""),
    ("amdgcn", "p7", 17, ""), ("amdgcn", "p8", 17, ""),
    ("amdgcn", "ni:7:8:9", 18, "ni:7:8"), ("amdgcn", "ni:7:8", 17, "ni:7"), ("amdgcn", "ni", 9, ""),
];

fn older_parts<'a>(layout: &'a str, arch: &str, release: Release) -> Vec<&'a str> {
    let fits = |mark: &str| arch.starts_with(mark) || layout.split('-').any(|part| part == mark);
    let rows = PARTS
        .iter()
        .filter(|row| release.predates(row.2) && row.0.split(' ').any(fits));
    let mut parts: Vec<&str> = layout.split('-').collect();
    for &(_, start, _, older) in rows {
        parts
            .iter_mut()
            .filter(|part| part.starts_with(start))
            .for_each(|part| *part = older);
    }
    parts.retain(|part| !part.is_empty());
    parts
}

pub(crate) struct OldLayout {
    pub(crate) layout: DataLayout,
    /// The types whose size or members it moves.
    moved: HashSet<Type>,
    /// Those of them whose members it moves.
    rearranged: HashSet<Type>,
    /// The alignment of integers of more than 128 bits, now and then.
    wide_aligns: [Align; 2],
    /// Whether the size of `x86_fp80` changes.
    resizes_fp80: bool,
}

impl OldLayout {
    pub(crate) fn new(module: &mut Module, release: Release) -> Expressed<OldLayout> {
        let current = module.layout().clone();
        let parts = older_parts(current.text(), module.triple.arch_name(), release);
        for part in &parts {
            let since = match *part {
                "m:a" => 11,
                "m:l" => 13,
                _ if part.starts_with("pu") || part.starts_with("pe") || part.contains('(') => 22,
                _ if has_odd_pointers(part) => 14,
                _ => 0,
            };
            needs(
                release,
                since,
                format_args!("the part '{part}' of the data layout"),
            )?;
        }
        let layout = DataLayout::parse(&parts.join("-")).or_else(refuse)?;
        let types: Vec<Type> = module
            .all_aggregate_types()
            .filter(|&ty| module.is_sized(ty))
            .collect();
        let measure = |module: &Module| -> Vec<_> {
            let offsets = |ty: Type| {
                if ty.is_struct() {
                    module.field_offsets(ty).to_vec()
                } else {
                    Vec::new()
                }
            };
            types
                .iter()
                .map(|&ty| (module.alloc_size(ty), offsets(ty)))
                .collect()
        };
        let measure_scalars = |module: &Module| {
            (
                module.abi_align(Type::int(1024)),
                module.alloc_size(Type::float(FloatKind::X86Fp80)),
            )
        };
        module.set_layout(layout.clone());
        let (then, scalars_then, aligns_then) = (
            measure(module),
            measure_scalars(module),
            implied_aligns(module),
        );
        module.set_layout(current);
        // Accesses to a variable count on the alignment that it has now.
        for ((id, now), (_, then)) in implied_aligns(module).into_iter().zip(aligns_then) {
            module.global_mut(id).align = (then < now).then_some(now);
        }
        let scalars = measure_scalars(module);
        let mut old = OldLayout {
            layout,
            moved: HashSet::default(),
            rearranged: HashSet::default(),
            wide_aligns: [scalars.0, scalars_then.0],
            resizes_fp80: scalars.1 != scalars_then.1,
        };
        let differences: Vec<_> = types
            .iter()
            .zip(measure(module).into_iter().zip(then))
            .filter(|entry| entry.1.0 != entry.1.1)
            .collect();
        for (&ty, (now, then)) in differences {
            old.moved.insert(ty);
            old.rearranged
                .extend((ty.is_array() || now.1 != then.1).then_some(ty));
        }
        old.spread_to_holders(module, &types);
        Ok(old)
    }

    /// A type that holds a rearranged one is rearranged too, even if its own size stays.
    fn spread_to_holders(&mut self, module: &Module, types: &[Type]) {
        fn holds(module: &Module, old: &mut OldLayout, seen: &mut HashSet<Type>, ty: Type) -> bool {
            if ty.is_aggregate()
                && seen.insert(ty)
                && module
                    .subtypes(ty)
                    .filter(|&member| holds(module, old, seen, member))
                    .count()
                    > 0
            {
                old.moved.insert(ty);
                old.rearranged.insert(ty);
            }
            old.rearranged.contains(&ty)
        }
        let mut seen = HashSet::default();
        types
            .iter()
            .for_each(|&ty| _ = holds(module, self, &mut seen, ty));
    }

    /// Whether a GEP or an alloca of this type would mean something else.
    #[inline]
    pub(crate) fn moves(&self, ty: Type) -> bool {
        match ty.int_width() {
            Some(width @ 129..) => {
                let [now, then] = self
                    .wide_aligns
                    .map(|align| align.round_up(u64::from(width).div_ceil(8)));
                now != then
            }
            _ if ty == Type::float(FloatKind::X86Fp80) => self.resizes_fp80,
            _ => self.moves_aggregate(ty),
        }
    }

    #[inline]
    fn moves_aggregate(&self, ty: Type) -> bool {
        !self.moved.is_empty() && self.moved.contains(&ty)
    }

    /// Refuses a whole value in memory, unless only the padding at its end changes.
    pub(crate) fn check_value(&self, module: &Module, ty: Type, needs_size: bool) -> Expressed<()> {
        match self.moves_aggregate(ty) && (needs_size || self.rearranged.contains(&ty)) {
            true => refuse(format_args!(
                "the layout in memory of '{}'",
                planish_text::Printer::type_text(module, ty)
            )),
            false => Ok(()),
        }
    }

    /// What takes the place of a GEP or an alloca whose type moves.
    pub(crate) fn in_bytes(b: &mut Builder, inst: InstId) -> Expressed<Value> {
        let (module, op, operands) = (b.module, b.f.op(inst), b.f.copy_operands(inst));
        if op.opcode == Opcode::Alloca {
            let bytes = module.array_type(Type::I8, module.alloc_size(op.source_type()));
            return Ok(b.insert(op.with_source_type(bytes), &operands).into());
        }
        let index = Type::int(module.index_width(module.scalar_type(op.ty)));
        let mut address = operands[0];
        for (steps, step) in module.gep_steps(op.source_type(), &operands[1..]) {
            let offset = match step {
                GepStep::Field(offset) => module.int(index, offset as i64),
                GepStep::Stride(stride) => {
                    let steps = b.resize(steps, module.with_element(b.f.ty(steps), index), true);
                    b.binary_by(Opcode::Mul, steps, stride as i64)
                }
                GepStep::Scalable => {
                    return refuse("an address in a scalable type whose layout differs");
                }
            };
            if !module.is_zero(offset) {
                address = b.gep(Type::I8, op.flags, address, &[offset]);
            }
        }
        Ok(b.splat(op.ty, address))
    }
}

/// The variables that are defined without an alignment, each with the one that the layout gives it.
fn implied_aligns(module: &Module) -> Vec<(GlobalId, Align)> {
    let implied = |&id: &GlobalId| {
        let global = module.global(id);
        global
            .as_variable()?
            .initializer
            .filter(|_| global.align.is_none())?;
        Some((id, module.preferred_align(global.value_type)))
    };
    module.globals().iter().filter_map(implied).collect()
}

/// Whether a part of a layout gives pointers a size that is no whole number of bytes.
fn has_odd_pointers(part: &str) -> bool {
    let bits = part
        .strip_prefix('p')
        .and_then(|rest| rest.split(':').nth(1)?.parse::<u32>().ok());
    bits.is_some_and(|bits| bits % 8 != 0)
}
