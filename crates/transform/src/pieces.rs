//! Reads or writes a number at once, where the source does it piece by piece.
//!
//! ```text
//! %a = load i8, ptr %p
//! %b = load i8, ptr (%p + 1)                      %n = load i16, ptr %p, align 1
//! %n = or i16 (shl (zext %b), 8), (zext %a)
//! ```
//!
//! Bytes in the other order are swapped. This is for little-endian targets on which an access need
//! not be aligned. Each number takes bounded time.

use planish_analysis::{Places, accessed_pointer, accessed_type, is_groupable_access};
use planish_builder::Build;
use planish_ir::{Code, Editor, EntityRef, InstId, Intrinsic, Opcode, Type, Value, View};
use smallvec::SmallVec;

const MAX_PIECES: usize = 8;
/// How many instructions may be between the first piece and the last.
const MAX_DISTANCE: usize = 64;

/// An access, and the bit of the number at which its own start.
#[derive(Clone, Copy)]
struct Piece {
    access: InstId,
    shift: u64,
}

type Pieces = SmallVec<[Piece; MAX_PIECES]>;

/// Pieces that are side by side, both in memory and in the number.
struct Whole {
    ty: Type,
    /// The piece at the lowest address.
    first: InstId,
    shift: u64,
    is_swapped: bool,
}

impl Whole {
    fn of(f: &Editor, places: &Places, pieces: &[Piece]) -> Option<Whole> {
        let piece_type = accessed_type(f, pieces.first()?.access);
        let bits = u64::from(piece_type.int_width()?);
        let total = bits * pieces.len() as u64;
        if pieces.len() < 2 || !matches!(total, 16 | 32 | 64) {
            return None;
        }
        let mut pieces = Pieces::from_slice(pieces);
        pieces.sort_by_key(|piece| places.of(f, piece.access));
        let shift = pieces.iter().map(|piece| piece.shift).min()?;
        let is_swapped = bits == 8 && pieces[0].shift != shift;
        let start = places.of(f, pieces[0].access);
        let is_in_place = |(position, piece): (u64, &Piece)| {
            let place = places.of(f, piece.access);
            let own_bits = position * bits;
            place.family == start.family
                && place.offset - start.offset == (own_bits / 8) as i64
                && piece.shift - shift
                    == if is_swapped {
                        total - bits - own_bits
                    } else {
                        own_bits
                    }
                && accessed_type(f, piece.access) == piece_type
        };
        (0..).zip(&pieces).all(is_in_place).then_some(Whole {
            ty: Type::int(total as u32),
            first: pieces[0].access,
            shift,
            is_swapped,
        })
    }
}

/// Does so for each tree of `or`s whose leaves are all such loads.
pub fn combine_loads(f: &mut Editor) {
    let places = Places::default();
    // The root of a tree comes after its other nodes.
    for inst in (0..f.inst_count()).rev().map(InstId::new) {
        if f.opcode(inst) == Opcode::Or && f.op(inst).ty.is_int() && f.is_placed(inst) {
            combine_loads_at(f, &places, inst);
        }
    }
}

fn combine_loads_at(f: &mut Editor, places: &Places, root: InstId) -> Option<()> {
    let pieces = loaded_pieces(f, root)?;
    let whole = Whole::of(f, places, &pieces)?;
    let ty = f.op(root).ty;
    if whole.shift + f.module.bit_size(whole.ty) > f.module.bit_size(ty) {
        return None;
    }
    let last = last_of_undisturbed(f, root, &pieces)?;
    let pointer = accessed_pointer(f, whole.first);
    let align = f.op(whole.first).align();
    let mut number = f.before(last).load(whole.ty, pointer, align).into();
    let builder = &mut f.before(root);
    if whole.is_swapped {
        number = builder.apply(Intrinsic::BSwap, &[number]);
    }
    number = builder.resize(number, ty, false);
    if whole.shift > 0 {
        number = builder.binary_by(Opcode::Shl, number, whole.shift as i64);
    }
    f.replace_uses(root, number);
    f.erase_with_operands(root);
    Some(())
}

/// The operand and the count of a shift by a constant, or else the value itself and zero.
fn unshifted(f: &Editor, value: Value, shift: Opcode) -> (Value, u64) {
    match f.def(value) {
        View::Binary { opcode, lhs, rhs }
            if opcode == shift
                && let Some(count @ ..128) = f.module.as_u64(rhs) =>
        {
            (lhs, count)
        }
        _ => (value, 0),
    }
}

fn loaded_pieces(f: &Editor, root: InstId) -> Option<Pieces> {
    let mut pieces = Pieces::new();
    let mut pending = SmallVec::<[Value; MAX_PIECES]>::from_slice(f.operands(root));
    while let Some(value) = pending.pop() {
        if !f.has_one_use(value) || pieces.len() + pending.len() >= MAX_PIECES {
            return None;
        }
        if let Some(inner) = f.defined_by(value, Opcode::Or) {
            pending.extend_from_slice(f.operands(inner));
            continue;
        }
        let (extended, shift) = unshifted(f, value, Opcode::Shl);
        let loaded = f.operand(f.defined_by(extended, Opcode::ZExt)?, 0);
        let access = f.defined_by(loaded, Opcode::Load)?;
        if !f.has_one_use(extended) || !f.has_one_use(loaded) || !is_groupable_access(f, access) {
            return None;
        }
        pieces.push(Piece { access, shift });
    }
    Some(pieces)
}

/// The last of the loads, if all are shortly before `root` and nothing between them writes.
fn last_of_undisturbed(f: &Editor, root: InstId, pieces: &[Piece]) -> Option<InstId> {
    let mut last = None;
    let mut left = pieces.len();
    for inst in std::iter::successors(Some(root), |&inst| f.previous_inst(inst)).take(MAX_DISTANCE)
    {
        if pieces.iter().any(|piece| piece.access == inst) {
            last = last.or(Some(inst));
            left -= 1;
            if left == 0 {
                return last;
            }
        } else if last.is_some() && f.effects(inst).writes() {
            return None;
        }
    }
    None
}

/// Does so for stores that follow one another with no other effect between them, and that store
/// pieces of one value or constants.
pub fn combine_stores(f: &mut Editor) {
    let places = Places::default();
    let mut runs: Vec<Vec<InstId>> = Vec::new();
    let mut run = Vec::new();
    for inst in f.all_insts() {
        let opcode = f.opcode(inst);
        if opcode == Opcode::Store
            && matches!(accessed_type(f, inst).int_width(), Some(8 | 16 | 32))
            && f.op(inst).is_simple()
        {
            run.push(inst);
        } else if !run.is_empty() && !opcode.is_pure() {
            if run.len() > 1 {
                runs.push(run.clone());
            }
            run.clear();
        }
    }
    for run in runs {
        let mut rest = &run[..];
        while !rest.is_empty() {
            let mut lengths = [8, 4, 2].into_iter().filter(|&length| length <= rest.len());
            let combined =
                lengths.find(|&length| combine_stores_of(f, &places, &rest[..length]).is_some());
            rest = &rest[combined.unwrap_or(1)..];
        }
    }
}

fn combine_stores_of(f: &mut Editor, places: &Places, stores: &[InstId]) -> Option<()> {
    let (source, pieces) =
        stored_pieces(f, stores).or_else(|| stored_constants(f, places, stores))?;
    let whole = Whole::of(f, places, &pieces)?;
    if whole.shift + f.module.bit_size(whole.ty) > f.module.bit_size(f.ty(source)) {
        return None;
    }
    let pointer = accessed_pointer(f, whole.first);
    let align = f.op(whole.first).align();
    let builder = &mut f.before(stores[stores.len() - 1]);
    let mut number = source;
    if whole.shift > 0 {
        number = builder.binary_by(Opcode::LShr, number, whole.shift as i64);
    }
    number = builder.resize(number, whole.ty, false);
    if whole.is_swapped {
        number = builder.apply(Intrinsic::BSwap, &[number]);
    }
    builder.store(number, pointer, align);
    for &store in stores {
        f.erase_with_operands(store);
    }
    Some(())
}

/// The value that all the stores take their bits from.
fn stored_pieces(f: &Editor, stores: &[InstId]) -> Option<(Value, Pieces)> {
    let mut common = None;
    let mut pieces = Pieces::new();
    for &access in stores {
        let truncation = f.defined_by(f.operand(access, 0), Opcode::Trunc)?;
        let (source, shift) = unshifted(f, f.operand(truncation, 0), Opcode::LShr);
        if *common.get_or_insert(source) != source {
            return None;
        }
        pieces.push(Piece { access, shift });
    }
    Some((common?, pieces))
}

fn stored_constants(f: &Editor, places: &Places, stores: &[InstId]) -> Option<(Value, Pieces)> {
    let numbers: SmallVec<[u64; MAX_PIECES]> = stores
        .iter()
        .map(|&it| f.module.as_u64(f.operand(it, 0)))
        .collect::<Option<_>>()?;
    let start = stores
        .iter()
        .map(|&store| places.of(f, store).offset)
        .min()?;
    let mut all = 0;
    let mut pieces = Pieces::new();
    for (&access, number) in stores.iter().zip(numbers) {
        let offset = places.of(f, access).offset - start;
        if offset >= 8 {
            return None;
        }
        let shift = 8 * offset as u64;
        all |= number << shift;
        pieces.push(Piece { access, shift });
    }
    Some((f.module.int(Type::I64, all as i64), pieces))
}
