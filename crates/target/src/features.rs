//! The processors and features of an architecture, and which features come with which.
//!
//! The tables are text. One is indexed when it is first used, so a job that compares no features
//! pays nothing.

use std::sync::OnceLock;

use planish_ir::{HashMap, Triple};

/// Values that a call passes or returns. Each class includes those after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Passed {
    /// Floats, vectors and aggregates.
    Floats,
    /// Vectors and 128-bit floats.
    Vectors,
    /// Vectors of more than 16 bytes, and masks.
    WideVectors,
}

/// What a feature means for the code of a function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// It chooses an instruction set or an ABI. Code with it and code without it are different
    /// code.
    Mode,
    /// It adds instructions, and registers in which calls then pass these values.
    Registers(Passed),
    /// It adds instructions.
    Instructions,
    /// It forbids something that the code generator would otherwise do.
    Restriction,
    /// The code is right with it and without it.
    Tuning,
}

/// Features of one role.
pub(crate) struct Features {
    pub(crate) role: Role,
    pub(crate) names: &'static str,
}

/// What a function has before its own list of features applies.
pub(crate) struct Baseline<'a> {
    pub(crate) processor: &'a str,
    /// Those that the triple adds.
    pub(crate) features: Vec<&'static str>,
}

impl<'a> Baseline<'a> {
    pub(crate) fn new(processor: &'a str, features: &[&'static str]) -> Baseline<'a> {
        Baseline {
            processor,
            features: features.to_vec(),
        }
    }

    /// For architectures on which `generic` stands for the triple's default processor.
    pub(crate) fn with_generic_as(default: &'a str, named: Option<&'a str>) -> Baseline<'a> {
        Baseline::new(
            named.filter(|&name| name != "generic").unwrap_or(default),
            &[],
        )
    }
}

/// The table of one architecture, as it is written.
pub(crate) struct Description {
    pub(crate) features: &'static [Features],
    /// Rows such as `avx512f: avx2 f16c fma;`. What follows from other rows is left out, and so are
    /// implications among tuning features.
    pub(crate) implications: &'static str,
    /// Rows such as `nocona: prescott +cx16;`: names, then an earlier processor if there is a
    /// similar one, and the changes to its features. Tuning features are left out.
    pub(crate) processors: &'static str,
    /// Features of which turning one on turns the others off.
    pub(crate) exclusive: &'static str,
    /// It is given the processor that the function names, if any. `None` for a triple that it does
    /// not know.
    pub(crate) baseline: for<'a> fn(&Triple, Option<&'a str>) -> Option<Baseline<'a>>,
}

/// The table of an architecture that planish does not know.
pub(crate) static UNKNOWN: FeatureTable = FeatureTable::new(&Description {
    features: &[],
    implications: "",
    processors: "",
    exclusive: "",
    baseline: |_, _| None,
});

/// A feature of one [`FeatureTable`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Feature(usize);

/// Enough for the largest table.
const SET_WORDS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct FeatureSet([u64; SET_WORDS]);

impl FeatureSet {
    #[inline]
    pub(crate) fn contains(&self, feature: Feature) -> bool {
        self.0[feature.0 / 64] & 1 << (feature.0 % 64) != 0
    }

    fn insert(&mut self, feature: Feature) {
        self.0[feature.0 / 64] |= 1 << (feature.0 % 64);
    }

    fn remove(&mut self, feature: Feature) {
        self.0[feature.0 / 64] &= !(1 << (feature.0 % 64));
    }
}

struct FeatureEntry {
    role: Role,
    /// The features that it implies directly.
    implies: Vec<Feature>,
    /// The features that imply it directly.
    implied_by: Vec<Feature>,
}

#[derive(Default)]
struct Index {
    entries: Vec<FeatureEntry>,
    features: HashMap<&'static str, Feature>,
    /// What follows the colon in the row of each processor.
    processors: HashMap<&'static str, &'static str>,
    exclusive: Vec<Feature>,
}

/// The parts before and after the colon of each row.
fn rows(text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    text.split(';').filter_map(|row| row.split_once(':'))
}

impl Index {
    fn new(description: &Description) -> Index {
        let mut index = Index::default();
        for group in description.features {
            for name in group.names.split_ascii_whitespace() {
                index.features.insert(name, Feature(index.entries.len()));
                index.entries.push(FeatureEntry {
                    role: group.role,
                    implies: Vec::new(),
                    implied_by: Vec::new(),
                });
            }
        }
        for (name, implied_names) in rows(description.implications) {
            let feature = index.features[name.trim()];
            for implied_name in implied_names.split_ascii_whitespace() {
                let implied = index.features[implied_name];
                index.entries[feature.0].implies.push(implied);
                index.entries[implied.0].implied_by.push(feature);
            }
        }
        for (names, definition) in rows(description.processors) {
            for name in names.split_ascii_whitespace() {
                index.processors.insert(name, definition);
            }
        }
        index.exclusive = description
            .exclusive
            .split_ascii_whitespace()
            .map(|name| index.features[name])
            .collect();
        index
    }
}

/// The processors and features of an architecture.
pub struct FeatureTable {
    description: &'static Description,
    index: OnceLock<Index>,
}

impl FeatureTable {
    pub(crate) const fn new(description: &'static Description) -> FeatureTable {
        FeatureTable {
            description,
            index: OnceLock::new(),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(self.description))
    }

    pub fn feature_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.description
            .features
            .iter()
            .flat_map(|group| group.names.split_ascii_whitespace())
    }

    pub fn processor_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        rows(self.description.processors).flat_map(|(names, _)| names.split_ascii_whitespace())
    }

    pub fn find(&self, name: &str) -> Option<Feature> {
        self.index().features.get(name).copied()
    }

    pub fn role(&self, feature: Feature) -> Role {
        self.index().entries[feature.0].role
    }

    pub(crate) fn all_features(&self) -> impl Iterator<Item = Feature> + use<> {
        (0..self.index().entries.len()).map(Feature)
    }

    /// The features of a processor, with those that the triple adds. `None` if either is unknown.
    pub(crate) fn baseline(&self, triple: &Triple, processor: Option<&str>) -> Option<FeatureSet> {
        let baseline = (self.description.baseline)(triple, processor)?;
        let mut set = self.processor(baseline.processor)?;
        for name in baseline.features {
            self.enable(&mut set, self.index().features[name]);
        }
        Some(set)
    }

    fn processor(&self, name: &str) -> Option<FeatureSet> {
        let mut set = FeatureSet::default();
        for word in self.index().processors.get(name)?.split_ascii_whitespace() {
            if !self.apply(&mut set, word) {
                set = self
                    .processor(word)
                    .expect("a row names only known features and processors");
            }
        }
        Some(set)
    }

    /// Applies an entry of a list of features, `+name` or `-name`. Says whether it is a known one.
    pub(crate) fn apply(&self, set: &mut FeatureSet, entry: &str) -> bool {
        let Some((sign, name)) = entry.split_at_checked(1) else {
            return false;
        };
        match (sign, self.find(name)) {
            ("+", Some(feature)) => self.enable(set, feature),
            ("-", Some(feature)) => self.disable(set, feature),
            _ => return false,
        }
        true
    }

    /// Turns on a feature and all that it implies. A set is always closed under implication.
    fn enable(&self, set: &mut FeatureSet, feature: Feature) {
        if set.contains(feature) {
            return;
        }
        let index = self.index();
        if index.exclusive.contains(&feature) {
            for &rival in &index.exclusive {
                self.disable(set, rival);
            }
        }
        set.insert(feature);
        for &implied in &index.entries[feature.0].implies {
            self.enable(set, implied);
        }
    }

    /// Turns off a feature and all that imply it.
    fn disable(&self, set: &mut FeatureSet, feature: Feature) {
        if !set.contains(feature) {
            return;
        }
        set.remove(feature);
        for &dependent in &self.index().entries[feature.0].implied_by {
            self.disable(set, dependent);
        }
    }
}
