//! Adds up small numbers in lanes that are narrower than their sum.
//!
//! ```text
//! size_t n = 0;                           for each batch of at most 255 vectors:
//! for (i = 0; i < len; i++)                 bytes = 0
//!   n += s[i] == '\n';                      for each vector: bytes += s[i:16] == '\n'
//!                                           n += the sum of all lanes of bytes
//! ```

use planish_analysis::{LaneOperation, Loop};
use planish_ir::{Editor, Opcode, Type};

use super::graph::{Finish, Graph, Kind, Node, NodeId, Reduce, Start};

/// A lane must have room for the additions of this many trips. That is at least as many as there
/// are interleaved vectors, and as the loop for the rest makes.
const MIN_ADDITIONS: u64 = 32;

/// An integer sum whose steps are known to be small.
struct SmallSum {
    /// The position of its [`Reduce`] among the graph's finishes.
    finish: usize,
    carried: usize,
    width: u32,
    /// For each node, whether it is a partial sum.
    is_partial: Vec<bool>,
    /// The least and the most that one trip adds. Zero is between them.
    least: i128,
    most: i128,
}

/// A graph for each width of lane that suits some sum.
pub(super) fn in_narrow_lanes(f: &Editor, lp: &Loop, graph: &Graph) -> Vec<Graph> {
    // A loop that ends early would have to end its batches too.
    if graph.has_bail() {
        return Vec::new();
    }
    let sums: Vec<SmallSum> = (0..graph.finishes.len())
        .filter_map(|finish| SmallSum::of(f, lp, graph, finish))
        .collect();
    [32, 16, 8]
        .into_iter()
        .filter_map(|bits| narrowed(graph, &sums, bits))
        .collect()
}

fn narrowed(graph: &Graph, sums: &[SmallSum], bits: u32) -> Option<Graph> {
    let fits = |sum: &&SmallSum| bits < sum.width && sum.max_additions(bits) >= MIN_ADDITIONS;
    let sums: Vec<&SmallSum> = sums.iter().filter(fits).collect();
    let max_additions = sums.iter().map(|sum| sum.max_additions(bits)).min()?;
    let ty = Type::int(bits);
    let is_partial = |id: NodeId| sums.iter().any(|sum| sum.is_partial[id.0]);
    let mut new = graph.rewritten(|new, id, mut node| {
        if !is_partial(id) {
            return new.push(node);
        }
        for operand in &mut node.operands {
            // Masks and the partial sums are no wider.
            if new.node(*operand).ty.int_width() > Some(bits) {
                *operand = new.compute(LaneOperation::plain(Opcode::Trunc, ty), &[*operand]);
            }
        }
        let kind = node
            .operation()
            .map_or(node.kind, |step| Kind::Compute(step.with_result(ty)));
        new.push(Node { kind, ty, ..node })
    });
    for sum in sums {
        new.carried[sum.carried].start = Start::Zero;
        if let Finish::Reduce(reduce) = &mut new.finishes[sum.finish] {
            reduce.extension = Some(if sum.least < 0 {
                Opcode::SExt
            } else {
                Opcode::ZExt
            });
        }
    }
    new.max_additions = Some(max_additions);
    Some(new)
}

impl SmallSum {
    fn of(f: &Editor, lp: &Loop, graph: &Graph, finish: usize) -> Option<SmallSum> {
        let Finish::Reduce(Reduce {
            carried, operation, ..
        }) = graph.finishes[finish]
        else {
            return None;
        };
        let width = operation
            .result()
            .int_width()
            .filter(|_| operation.opcode() == Opcode::Add)?;
        let mut sum = SmallSum {
            finish,
            carried,
            width,
            is_partial: Vec::new(),
            least: 0,
            most: 0,
        };
        for node in &graph.nodes {
            let is_start = matches!(node.kind, Kind::Carried(own) if own == carried);
            let is_step = node
                .operands
                .iter()
                .any(|operand| sum.is_partial[operand.0]);
            if is_step {
                sum.add_step(f, lp, graph, node)?;
            }
            sum.is_partial.push(is_start || is_step);
        }
        Some(sum)
    }

    /// A step is an addition, a subtraction, or a choice between two partial sums.
    fn add_step(&mut self, f: &Editor, lp: &Loop, graph: &Graph, step: &Node) -> Option<()> {
        let sign = match step.operation()?.opcode() {
            Opcode::Add => 1,
            Opcode::Sub => -1,
            _ => return Some(()),
        };
        let &addend = step
            .operands
            .iter()
            .find(|operand| !self.is_partial[operand.0])?;
        let known = graph.node(addend).known(f, lp)?;
        let [first, second] = [known.smin(), known.smax()].map(|end| sign * i128::from(end));
        self.least += first.min(second).min(0);
        self.most += first.max(second).max(0);
        Some(())
    }

    /// For how many trips a lane of this width cannot wrap.
    fn max_additions(&self, bits: u32) -> u64 {
        let value_bits = if self.least < 0 { bits - 1 } else { bits };
        (((1 << value_bits) - 1) / self.most.max(-self.least).max(1)) as u64
    }
}
