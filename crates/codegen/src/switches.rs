//! Decides how a `switch` finds its edge: by comparisons, bit tests and jump tables.
//!
//! ```text
//! 1, 2, 3, 5, 6 => five blocks         if value >= 100 goto upper
//! 100, 107, 120 => one block           table from 1 to 6
//!                                      upper: test bit (value - 100) of 0x100081
//! ```
//!
//! The cases become clusters, from left to right, and a search tree that is balanced by their
//! frequencies chooses among those. `n log n` in the number of cases.

use smallvec::SmallVec;

/// A jump table has at least so many cases.
const MIN_TABLE_CASES: usize = 4;
/// At least one entry in so many of a jump table is a case.
const MAX_TABLE_SPARSENESS: u64 = 10;
/// How many cases that would leave a table too sparse are looked past.
const MAX_TABLE_LOOKAHEAD: usize = 32;
const MAX_TABLE_ENTRIES: u64 = 1 << 16;
/// Up to so many clusters are tested one after another.
const MAX_CHAIN: usize = 3;
const MAX_BIT_TEST_EDGES: usize = 3;

/// The values from `low` to `high`, both included, as signed numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Bounds {
    pub(crate) low: i64,
    pub(crate) high: i64,
}

impl Bounds {
    /// One less than the number of values.
    pub(crate) fn extent(self) -> u64 {
        self.high.wrapping_sub(self.low) as u64
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub(crate) values: Bounds,
    pub(crate) edge: usize,
    pub(crate) frequency: f32,
}

/// Where a step goes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Destination {
    Edge(usize),
    /// The [`Step::Label`] with this number.
    Label(usize),
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Label(usize),
    Jump(Destination),
    JumpIfAtLeast(i64, Destination),
    JumpIfWithin(Bounds, Destination),
    /// Subtracts the low bound for the next steps. With a destination, goes there if the value is
    /// out of bounds.
    Rebase(Bounds, Option<Destination>),
    JumpIfBitSet(u64, Destination),
    JumpThroughTable(Vec<usize>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Switch {
    /// The last never goes on to a next.
    pub(crate) steps: Vec<Step>,
    pub(crate) label_count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Comparison,
    BitTests,
    Table,
}

/// Neighbouring cases that are told apart in one go.
#[derive(Clone, Copy)]
struct Cluster<'c> {
    cases: &'c [Case],
    method: Method,
}

fn bounds_of(cases: &[Case]) -> Bounds {
    Bounds {
        low: cases[0].values.low,
        high: cases[cases.len() - 1].values.high,
    }
}

impl Cluster<'_> {
    fn frequency(&self) -> f32 {
        self.cases.iter().map(|case| case.frequency).sum()
    }
}

/// What is left to decide at one node of the search tree.
struct Node {
    clusters: std::ops::Range<usize>,
    /// What the value is known to be within.
    known: Bounds,
    label: Option<usize>,
}

impl Switch {
    /// `default` is `None` if the value is sure to be one of the cases, of which there is at least
    /// one. `possible` is all that its type can hold.
    pub(crate) fn plan(
        mut cases: Vec<Case>,
        default: Option<usize>,
        possible: Bounds,
        may_use_tables: bool,
    ) -> Switch {
        cases.sort_unstable_by_key(|case| case.values.low);
        cases.dedup_by(|next, case| {
            let continues = next.edge == case.edge && next.values.low - 1 == case.values.high;
            if continues {
                case.values.high = next.values.high;
                case.frequency += next.frequency;
            }
            continues
        });
        let mut clusters = form_clusters(&cases, may_use_tables);
        let mut switch = Switch::default();
        let mut pending = vec![Node {
            clusters: 0..clusters.len(),
            known: possible,
            label: None,
        }];
        while let Some(node) = pending.pop() {
            switch.steps.extend(node.label.map(Step::Label));
            let own = &mut clusters[node.clusters.clone()];
            if own.len() <= MAX_CHAIN {
                switch.add_chain(own, node.known, default);
                continue;
            }
            let middle = node.clusters.start + balance_point(own);
            let pivot = clusters[middle].cases[0].values.low;
            let upper = switch.new_label();
            let jump = Step::JumpIfAtLeast(pivot, Destination::Label(upper));
            switch.steps.push(jump);
            let Bounds { low, high } = node.known;
            pending.push(Node {
                clusters: middle..node.clusters.end,
                known: Bounds { low: pivot, high },
                label: Some(upper),
            });
            let high = pivot - 1;
            pending.push(Node {
                clusters: node.clusters.start..middle,
                known: Bounds { low, high },
                label: None,
            });
        }
        switch
    }

    fn new_label(&mut self) -> usize {
        self.label_count += 1;
        self.label_count - 1
    }

    /// Tests each cluster in turn, the likeliest first.
    fn add_chain(&mut self, clusters: &mut [Cluster], known: Bounds, default: Option<usize>) {
        clusters.sort_by(|first, second| second.frequency().total_cmp(&first.frequency()));
        for (position, cluster) in clusters.iter().enumerate() {
            let bounds = bounds_of(cluster.cases);
            let is_last = position + 1 == clusters.len();
            let is_certain = bounds == known || (is_last && default.is_none());
            if cluster.method == Method::Comparison {
                let edge = Destination::Edge(cluster.cases[0].edge);
                if is_certain {
                    return self.steps.push(Step::Jump(edge));
                }
                self.steps.push(Step::JumpIfWithin(bounds, edge));
                continue;
            }
            let otherwise = if is_certain {
                None
            } else if is_last {
                default.map(Destination::Edge)
            } else {
                Some(Destination::Label(self.new_label()))
            };
            let gaps = default.unwrap_or(cluster.cases[0].edge);
            self.add_lookup(cluster, otherwise, gaps);
            match otherwise {
                Some(Destination::Label(next)) => self.steps.push(Step::Label(next)),
                _ => return,
            }
        }
        let default = default.expect("without a default, the last cluster is certain");
        self.steps.push(Step::Jump(Destination::Edge(default)));
    }

    /// A table or bit tests. Values between the cases take the edge `gaps`.
    fn add_lookup(&mut self, cluster: &Cluster, otherwise: Option<Destination>, gaps: usize) {
        let mut bounds = bounds_of(cluster.cases);
        let offsets = |low: i64, case: &Case| {
            (case.values.low - low) as usize..=(case.values.high - low) as usize
        };
        // Starting at zero saves a subtraction, where the values below lead to the same place.
        let may_extend = otherwise.is_none_or(|to| to == Destination::Edge(gaps));
        let is_near_zero = match cluster.method {
            Method::Table => (1..=2).contains(&bounds.low),
            _ => bounds.low > 0 && bounds.high < 64,
        };
        if may_extend && is_near_zero {
            bounds.low = 0;
        }
        self.steps.push(Step::Rebase(bounds, otherwise));
        if cluster.method == Method::Table {
            let mut table = vec![gaps; bounds.extent() as usize + 1];
            for case in cluster.cases {
                table[offsets(bounds.low, case)].fill(case.edge);
            }
            return self.steps.push(Step::JumpThroughTable(table));
        }
        for edge in distinct_edges(cluster.cases) {
            let own = cluster.cases.iter().filter(|case| case.edge == edge);
            let bits = own.flat_map(|case| offsets(bounds.low, case));
            let mask = bits.fold(0, |mask, bit| mask | 1 << bit);
            if edge != gaps {
                let step = Step::JumpIfBitSet(mask, Destination::Edge(edge));
                self.steps.push(step);
            }
        }
        self.steps.push(Step::Jump(Destination::Edge(gaps)));
    }

    /// Whether the steps need registers besides that of the value.
    pub(crate) fn needs_scratch(&self) -> bool {
        let is_short = |number: i64| i32::try_from(number).is_ok();
        self.steps.iter().any(|step| match *step {
            Step::Label(_) | Step::Jump(_) => false,
            Step::JumpIfAtLeast(pivot, _) => !is_short(pivot),
            Step::JumpIfWithin(bounds, _) => bounds.extent() != 0 || !is_short(bounds.low),
            _ => true,
        })
    }
}

/// How many clusters go to the lower side. Neither side gets less than a quarter of them.
fn balance_point(clusters: &[Cluster]) -> usize {
    let half = clusters.iter().map(Cluster::frequency).sum::<f32>() / 2.0;
    let mut sum = 0.0;
    let lower = clusters.iter().take_while(|cluster| {
        let own = cluster.frequency();
        sum += own;
        sum - own / 2.0 < half
    });
    let quarter = clusters.len() / 4;
    lower.count().clamp(quarter, clusters.len() - quarter)
}

fn distinct_edges(cases: &[Case]) -> SmallVec<[usize; 4]> {
    let mut edges = SmallVec::new();
    for case in cases {
        if !edges.contains(&case.edge) {
            edges.push(case.edge);
        }
    }
    edges
}

fn form_clusters(mut cases: &[Case], may_use_tables: bool) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while !cases.is_empty() {
        let in_table = if may_use_tables {
            table_length(cases)
        } else {
            0
        };
        let in_bit_tests = bit_test_length(cases);
        let (method, length) = if in_table > in_bit_tests {
            (Method::Table, in_table)
        } else if in_bit_tests > 0 {
            (Method::BitTests, in_bit_tests)
        } else {
            (Method::Comparison, 1)
        };
        let (own, rest) = cases.split_at(length);
        clusters.push(Cluster { cases: own, method });
        cases = rest;
    }
    clusters
}

/// How many of the first cases one table should hold, or zero.
fn table_length(cases: &[Case]) -> usize {
    let mut best = 0;
    for length in 1..=cases.len() {
        let extent = bounds_of(&cases[..length]).extent();
        if extent >= MAX_TABLE_ENTRIES || length > best + MAX_TABLE_LOOKAHEAD {
            break;
        }
        if length >= MIN_TABLE_CASES && extent < length as u64 * MAX_TABLE_SPARSENESS {
            best = length;
        }
    }
    best
}

/// How many of the first cases bit tests should tell apart, or zero.
fn bit_test_length(cases: &[Case]) -> usize {
    let mut edges = SmallVec::<[usize; 4]>::new();
    let mut best = 0;
    for (position, case) in cases.iter().enumerate() {
        if !edges.contains(&case.edge) {
            edges.push(case.edge);
        }
        let length = position + 1;
        if edges.len() > MAX_BIT_TEST_EDGES || bounds_of(&cases[..length]).extent() >= 64 {
            break;
        }
        // Each edge takes a test, and the bounds take another.
        if length >= edges.len() + 2 {
            best = length;
        }
    }
    best
}
