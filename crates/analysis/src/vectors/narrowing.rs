//! Computes integers in the narrowest lanes that give the same results.
//!
//! ```text
//! trunc i8 ((zext i32 a + zext i32 b + 1) >> 1)
//! trunc i8 ((zext i16 a + zext i16 b + 1) >> 1)
//! ```
//!
//! C and its kin compute in 32 bits, which leaves a quarter of the lanes that bytes could have. A
//! node can be narrower if its users need only its low bits, or if it is known to fit in fewer. One
//! walk backwards finds how many bits are needed, and one forwards writes the nodes anew.
//!
//! The invariant: a new node has as many right low bits as its users need, or else as many as its
//! value fits in.

use planish_ir::{Code, Editor, Flags, HashMap, Intrinsic, Op, Opcode, Type, Value};
use smallvec::SmallVec;

use super::{LaneNode, LaneOperation, LaneRole, NodeId};
use crate::IntFacts;

/// Vector units have no shifts, products or quotients of bytes, or only slow ones.
const MIN_PRODUCT_BITS: u32 = 16;

type Operands = SmallVec<[NodeId; 3]>;

/// How many bits a value needs, as an unsigned and as a signed number.
#[derive(Clone, Copy)]
pub struct Fit {
    unsigned: u32,
    signed: u32,
}

/// A value is this extension of its low bits.
#[derive(Clone, Copy)]
struct Extension {
    opcode: Opcode,
    from: u32,
}

/// How one node is computed.
#[derive(Clone, Copy)]
enum Shape {
    /// As it is, from the whole of its operands.
    Whole,
    /// In lanes of at least `least` bits. Each bit of the result depends on no higher bit of an
    /// operand.
    LowBits { least: u32 },
    /// From operands that are right in exactly `bits`, which gives `valid` right bits.
    Fixed { bits: u32, valid: u32 },
}

#[derive(Clone, Copy)]
struct Demand {
    shape: Shape,
    /// How many low bits its users need.
    wanted: u32,
    extension: Extension,
}

fn lane_bits(bits: u32) -> u32 {
    bits.max(8).next_power_of_two()
}

/// The width of an integer that is no mask.
fn width(ty: Type) -> Option<u32> {
    ty.int_width().filter(|&width| width > 1)
}

fn is_resize(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::ZExt | Opcode::SExt | Opcode::Trunc)
}

/// Whether a list of nodes has casts that could go.
pub fn may_narrow(nodes: &[impl LaneNode]) -> bool {
    nodes.iter().any(
        |node| matches!(node.role(), LaneRole::Compute(operation) if is_resize(operation.opcode())),
    )
}

/// Writes a list of nodes anew. `fits` has an entry for each. The `results` are needed in their own
/// types, and are renumbered for the new list, which may have nodes that nothing uses.
pub fn narrow_lanes<Node: LaneNode>(
    f: &Editor,
    nodes: &[Node],
    fits: &[Fit],
    results: &mut [NodeId],
) -> Vec<Node> {
    let demands = Demands { f, nodes, fits }.find(results);
    let mut rewriter = Rewriter {
        f,
        old: nodes,
        new: Vec::new(),
        narrowed: Vec::new(),
        resized: HashMap::default(),
    };
    for (node, &demand) in nodes.iter().zip(&demands) {
        rewriter.rewrite(node, demand);
    }
    for result in results {
        *result = rewriter.whole(*result);
    }
    rewriter.new
}

impl Fit {
    /// Of a value of this type, of which this much is known.
    pub fn new(ty: Type, known: Option<IntFacts>) -> Fit {
        let own = width(ty).unwrap_or(0);
        match known {
            Some(known) if own > 0 => Fit {
                unsigned: own - known.leading_zeros(),
                signed: own + 1 - known.sign_bits(),
            },
            _ => Fit {
                unsigned: own,
                signed: own,
            },
        }
    }

    /// Of a value that may be either.
    pub fn union(self, other: Fit) -> Fit {
        Fit {
            unsigned: self.unsigned.max(other.unsigned),
            signed: self.signed.max(other.signed),
        }
    }

    fn by(self, extension: Opcode) -> u32 {
        if extension == Opcode::SExt {
            self.signed
        } else {
            self.unsigned
        }
    }

    fn narrowest(self) -> Extension {
        let opcode = if lane_bits(self.unsigned) <= lane_bits(self.signed) {
            Opcode::ZExt
        } else {
            Opcode::SExt
        };
        Extension {
            opcode,
            from: lane_bits(self.by(opcode)),
        }
    }
}

/// The walk backwards.
struct Demands<'a, 'm, Node> {
    f: &'a Editor<'m>,
    nodes: &'a [Node],
    fits: &'a [Fit],
}

impl<Node: LaneNode> Demands<'_, '_, Node> {
    fn find(&self, results: &[NodeId]) -> Vec<Demand> {
        let nodes = self.nodes;
        let mut wanted = vec![0; nodes.len()];
        for result in results {
            wanted[result.0] = u32::MAX;
        }
        let mut stays_wide = vec![false; nodes.len()];
        let mut demands = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate().rev() {
            let own = width(node.ty()).unwrap_or(0);
            let mut demand = Demand {
                shape: Shape::Whole,
                wanted: wanted[index].min(own),
                extension: self.fits[index].narrowest(),
            };
            if !stays_wide[index] {
                self.choose_shape(node, &mut demand);
            }
            if let (Shape::Whole, Some(difference)) = (demand.shape, self.absolute_difference(node))
            {
                stays_wide[difference.0] = true;
            }
            let of_operands = match demand.shape {
                Shape::Whole => u32::MAX,
                Shape::LowBits { .. } => demand.wanted.min(demand.extension.from),
                Shape::Fixed { bits, .. } => bits,
            };
            for operand in node.operands() {
                wanted[operand.0] = wanted[operand.0].max(of_operands);
            }
            demands.push(demand);
        }
        demands.reverse();
        demands
    }

    /// The subtraction under an `abs`. Back ends know a sum of absolute differences only if both
    /// have one width.
    fn absolute_difference(&self, node: &Node) -> Option<NodeId> {
        let LaneRole::Compute(operation) = node.role() else {
            return None;
        };
        let operand = node.operands()[0];
        let is_difference = matches!(self.nodes[operand.0].role(), LaneRole::Compute(inner) if inner.opcode() == Opcode::Sub);
        (operation.intrinsic() == Some(Intrinsic::Abs) && is_difference).then_some(operand)
    }

    /// The second operand of a shift or a division, if it is one constant in all lanes.
    fn constant_operand(&self, node: &Node) -> Option<u64> {
        let LaneRole::Invariant(value) = self.nodes[node.operands().get(1)?.0].role() else {
            return None;
        };
        self.f.module.as_splat_int(value)?.to_u64()
    }

    fn choose_shape(&self, node: &Node, demand: &mut Demand) {
        let own = width(node.ty()).unwrap_or(0);
        let need = demand.wanted.min(demand.extension.from);
        let low_bits = |least: u32| Shape::LowBits {
            least: lane_bits(need.max(least)).min(own),
        };
        let operation = match node.role() {
            LaneRole::Compute(operation) => operation,
            LaneRole::Counter if own > 0 => return demand.shape = low_bits(demand.wanted),
            LaneRole::Shuffle if own > 0 => return demand.shape = low_bits(0),
            _ => return,
        };
        if let LaneOperation::Instruction(op) = operation
            && op.opcode == Opcode::ICmp
        {
            return demand.shape = self.comparison(node, op);
        }
        if own == 0 {
            return;
        }
        if operation.intrinsic() == Some(Intrinsic::Abs) {
            if demand.wanted < own
                && let Some(bits) = self.bits_of_operands(node, Opcode::SExt, 0)
            {
                demand.extension = Extension {
                    opcode: Opcode::ZExt,
                    from: bits,
                };
                demand.shape = Shape::Fixed { bits, valid: bits };
            }
            return;
        }
        let constant = self.constant_operand(node);
        let amount = constant
            .filter(|&amount| amount < own.into())
            .map(|amount| amount as u32);
        let mut exactly = |opcode, least| {
            let Some(bits) = self.bits_of_operands(node, opcode, least) else {
                return Shape::Whole;
            };
            demand.extension = Extension { opcode, from: bits };
            Shape::Fixed { bits, valid: bits }
        };
        demand.shape = match (operation.opcode(), operation.intrinsic(), amount) {
            (
                Opcode::Add | Opcode::Sub | Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Select,
                ..,
            ) => low_bits(0),
            (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, ..) => low_bits(0),
            (Opcode::Mul, ..) => low_bits(MIN_PRODUCT_BITS),
            (Opcode::Shl, _, Some(amount)) => low_bits(MIN_PRODUCT_BITS.max(amount + 1)),
            (Opcode::LShr, _, Some(amount)) => self.right_shift(node, Opcode::ZExt, need, amount),
            (Opcode::AShr, _, Some(amount)) => self.right_shift(node, Opcode::SExt, need, amount),
            (Opcode::UDiv | Opcode::URem, ..) if constant.is_some() => {
                exactly(Opcode::ZExt, MIN_PRODUCT_BITS)
            }
            (_, Some(Intrinsic::UMin | Intrinsic::UMax), _) => exactly(Opcode::ZExt, 0),
            (_, Some(Intrinsic::SMin | Intrinsic::SMax), _) => exactly(Opcode::SExt, 0),
            _ => Shape::Whole,
        };
    }

    /// The bits that are shifted in are right only if the operand fits.
    fn right_shift(&self, node: &Node, filling: Opcode, need: u32, amount: u32) -> Shape {
        let whole = self.fits[node.operands()[0].0].by(filling);
        let least = (need + amount).min(whole).max(need).max(amount + 1);
        let bits = lane_bits(least.max(MIN_PRODUCT_BITS));
        if Some(bits) >= width(node.ty()) {
            return Shape::Whole;
        }
        Shape::Fixed {
            bits,
            valid: if bits >= whole { bits } else { bits - amount },
        }
    }

    /// The width from which all operands are this extension, if that is less than their own.
    fn bits_of_operands(&self, node: &Node, extension: Opcode, least: u32) -> Option<u32> {
        let own = width(self.nodes[node.operands()[0].0].ty())?;
        let widest = node
            .operands()
            .iter()
            .map(|operand| self.fits[operand.0].by(extension))
            .max()?;
        Some(lane_bits(widest.max(least))).filter(|&bits| bits < own)
    }

    /// Sign extension keeps both orders, and zero extension only the unsigned one.
    fn comparison(&self, node: &Node, op: Op) -> Shape {
        let signed = self.bits_of_operands(node, Opcode::SExt, 0);
        let unsigned = self
            .bits_of_operands(node, Opcode::ZExt, 0)
            .filter(|_| !op.int_predicate().is_signed());
        signed
            .into_iter()
            .chain(unsigned)
            .min()
            .map_or(Shape::Whole, |bits| Shape::Fixed { bits, valid: 0 })
    }
}

/// A node of the new list that stands for one of the old.
#[derive(Clone, Copy)]
struct Narrowed {
    node: NodeId,
    /// How many of its low bits are right.
    valid: u32,
    /// How to get more right bits, if a user needs them or they cost nothing.
    extension: Option<Extension>,
}

/// The walk forwards.
struct Rewriter<'a, 'm, Node> {
    f: &'a Editor<'m>,
    old: &'a [Node],
    new: Vec<Node>,
    /// By the nodes of the old list.
    narrowed: Vec<Narrowed>,
    resized: HashMap<(NodeId, Opcode, u32), NodeId>,
}

impl<Node: LaneNode> Rewriter<'_, '_, Node> {
    fn push(&mut self, node: Node) -> NodeId {
        self.new.push(node);
        NodeId(self.new.len() - 1)
    }

    fn push_cast(&mut self, opcode: Opcode, operand: NodeId, ty: Type) -> NodeId {
        let role = LaneRole::Compute(LaneOperation::plain(opcode, ty));
        self.push(self.new[operand.0].followed_by(role, ty, &[operand]))
    }

    fn bits_of(&self, new: NodeId) -> u32 {
        width(self.new[new.0].ty()).unwrap_or(0)
    }

    /// An old node in its own type.
    fn whole(&mut self, id: NodeId) -> NodeId {
        match width(self.old[id.0].ty()) {
            Some(bits) => self.in_width(id, bits),
            None => self.narrowed[id.0].node,
        }
    }

    /// An old node in lanes of this width, of which [`Rewriter::valid_in`] are right.
    fn in_width(&mut self, id: NodeId, bits: u32) -> NodeId {
        let Narrowed {
            node,
            valid,
            extension,
        } = self.narrowed[id.0];
        let Some(Extension { opcode, from }) = extension.filter(|_| bits > valid) else {
            return self.resize(node, bits, Opcode::ZExt);
        };
        let exact = if valid == self.bits_of(node) {
            node
        } else {
            self.resize(node, from, opcode)
        };
        self.resize(exact, bits, opcode)
    }

    fn valid_in(&self, id: NodeId, bits: u32) -> u32 {
        let narrowed = self.narrowed[id.0];
        if narrowed.extension.is_some() {
            bits
        } else {
            narrowed.valid.min(bits)
        }
    }

    fn resize(&mut self, node: NodeId, bits: u32, extension: Opcode) -> NodeId {
        let own = self.bits_of(node);
        if own == bits {
            return node;
        }
        let opcode = if bits < own { Opcode::Trunc } else { extension };
        if let Some(&known) = self.resized.get(&(node, opcode, bits)) {
            return known;
        }
        let ty = Type::int(bits);
        let folded = match self.new[node.0].role() {
            LaneRole::Invariant(value) if value.is_constant() => {
                let result = self.f.module.with_element(self.f.ty(value), ty);
                planish_fold::fold_in(self.f, Op::new(opcode, result), &[value])
            }
            _ => None,
        };
        let resized = match folded {
            Some(constant) => {
                self.push(self.new[node.0].followed_by(LaneRole::Invariant(constant), ty, &[]))
            }
            None => self.push_cast(opcode, node, ty),
        };
        self.resized.insert((node, opcode, bits), resized);
        resized
    }

    fn rewrite(&mut self, node: &Node, demand: Demand) {
        let (new, valid) = match (demand.shape, node.role()) {
            (Shape::Fixed { bits, valid }, _) => {
                let operands: Operands = node
                    .operands()
                    .iter()
                    .map(|&operand| self.in_width(operand, bits))
                    .collect();
                let ty = if node.ty() == Type::I1 {
                    Type::I1
                } else {
                    Type::int(bits)
                };
                (self.push_without_flags(node, ty, &operands), valid)
            }
            (Shape::LowBits { least }, LaneRole::Compute(operation))
                if is_resize(operation.opcode()) =>
            {
                self.rewrite_cast(node.operands()[0], operation.opcode(), least)
            }
            (Shape::LowBits { least }, LaneRole::Counter) => (
                self.push(node.rebuilt(LaneRole::Counter, Type::int(least), &[])),
                least,
            ),
            (Shape::LowBits { least }, _) => self.rewrite_low_bits(node, least),
            (Shape::Whole, role) => {
                let operands: Operands = node
                    .operands()
                    .iter()
                    .map(|&operand| self.whole(operand))
                    .collect();
                let new = self.push(node.rebuilt(role, node.ty(), &operands));
                (new, width(node.ty()).unwrap_or(0))
            }
        };
        let is_worthwhile = valid == self.bits_of(new) || demand.wanted > valid;
        let extension =
            (demand.extension.from <= valid && is_worthwhile).then_some(demand.extension);
        self.narrowed.push(Narrowed {
            node: new,
            valid,
            extension,
        });
    }

    fn push_without_flags(&mut self, node: &Node, ty: Type, operands: &[NodeId]) -> NodeId {
        let mut role = node.role();
        if let LaneRole::Compute(operation) = &mut role {
            *operation = operation.with_result(ty).with_flags(Flags::NONE);
            // The operand of a narrower `abs` may be the least number of its type.
            if let LaneOperation::Intrinsic {
                id: Intrinsic::Abs,
                immediate,
                ..
            } = operation
            {
                *immediate = Some(Value::FALSE);
            }
        }
        self.push(node.rebuilt(role, ty, operands))
    }

    /// A cast goes if its users need no more than its operand has.
    fn rewrite_cast(&mut self, source: NodeId, opcode: Opcode, bits: u32) -> (NodeId, u32) {
        let Some(source_bits) = width(self.old[source.0].ty()) else {
            let mask = self.narrowed[source.0].node;
            return (self.push_cast(opcode, mask, Type::int(bits)), bits);
        };
        if bits <= source_bits {
            return (self.in_width(source, bits), self.valid_in(source, bits));
        }
        let whole = self.in_width(source, source_bits);
        (self.resize(whole, bits, opcode), bits)
    }

    /// Operands that are all wide anyway are not narrowed one by one.
    fn rewrite_low_bits(&mut self, node: &Node, least: u32) -> (NodeId, u32) {
        let is_select = matches!(node.role(), LaneRole::Compute(operation) if operation.opcode() == Opcode::Select);
        let (masks, numbers) = node.operands().split_at(if is_select { 1 } else { 0 });
        let is_varying = |&new: &NodeId| !matches!(self.new[new.0].role(), LaneRole::Invariant(_));
        let varying = numbers
            .iter()
            .map(|operand| self.narrowed[operand.0].node)
            .filter(is_varying);
        let narrowest = varying.map(|new| self.bits_of(new)).min().unwrap_or(least);
        let bits = narrowest.clamp(least, width(node.ty()).expect("an integer"));

        let mut operands: Operands = masks
            .iter()
            .map(|mask| self.narrowed[mask.0].node)
            .collect();
        operands.extend(numbers.iter().map(|&operand| self.in_width(operand, bits)));
        let valid = numbers
            .iter()
            .map(|&operand| self.valid_in(operand, bits))
            .fold(bits, u32::min);
        (
            self.push_without_flags(node, Type::int(bits), &operands),
            valid,
        )
    }
}
