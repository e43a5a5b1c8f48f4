//! The features that one function has, and how those of two functions differ.

use planish_ir::{AttrSet, HashMap, Module, Symbol, Triple};

use crate::Target;
use crate::features::{self, Feature, FeatureSet, FeatureTable, Passed, Role};

/// A processor and a list of features, resolved to a set.
#[derive(Clone)]
pub struct Subtarget {
    table: &'static FeatureTable,
    features: FeatureSet,
    /// Empty if every name is known. Otherwise the features are only those that the function is
    /// likely to have, and this is the text that decides the rest.
    unresolved: Vec<String>,
}

/// What stands in the way of running one function's code as part of another.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Differences {
    /// The code has, or may have, a feature that its new place lacks.
    pub lacks_features: bool,
    /// The two are in different instruction sets or ABIs.
    pub changes_mode: bool,
    /// The values that the code's calls may pass differently in its new place.
    pub changes_passing_of: Option<Passed>,
}

impl Subtarget {
    /// `processor` may be empty. `list` is such as `+avx2,-fma`, and its later entries win.
    pub fn new(triple: &Triple, processor: &str, list: &str) -> Subtarget {
        let Some(table) = Target::of_triple(triple).features() else {
            return Subtarget {
                table: &features::UNKNOWN,
                features: FeatureSet::default(),
                unresolved: Vec::new(),
            };
        };
        let baseline = table.baseline(triple, Some(processor).filter(|name| !name.is_empty()));
        let mut features = baseline
            .or_else(|| table.baseline(triple, None))
            .unwrap_or_default();
        let entries: Vec<&str> = list.split(',').filter(|entry| !entry.is_empty()).collect();
        let is_known: Vec<bool> = entries
            .iter()
            .map(|entry| table.apply(&mut features, entry))
            .collect();

        let mut unresolved = Vec::new();
        if baseline.is_none() {
            unresolved.push(format!("processor {processor}"));
        }
        if baseline.is_none() || is_known.contains(&false) {
            // What a minus sign takes away depends on all that came before it. After the last one,
            // known features add only what the table says.
            let last_removal = entries.iter().rposition(|entry| !entry.starts_with('+'));
            for (position, entry) in entries.iter().enumerate() {
                if !is_known[position] || last_removal.is_some_and(|last| position <= last) {
                    unresolved.push(entry.to_string());
                }
            }
        }
        Subtarget {
            table,
            features,
            unresolved,
        }
    }

    /// `feature` must be from the table of the same target.
    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    /// Whether the processor and all features are known.
    pub fn is_resolved(&self) -> bool {
        self.unresolved.is_empty()
    }

    /// What changes for code that was written for `origin` if it is compiled for this subtarget.
    pub fn differences_from(&self, origin: &Subtarget) -> Differences {
        let mut differences = Differences {
            lacks_features: self.unresolved != origin.unresolved,
            ..Differences::default()
        };
        for feature in self.table.all_features() {
            if self.has(feature) == origin.has(feature) {
                continue;
            }
            let role = self.table.role(feature);
            differences.lacks_features |= origin.has(feature) && role != Role::Tuning;
            let affected = match role {
                Role::Registers(passed) => passed,
                Role::Mode => {
                    differences.changes_mode = true;
                    Passed::Floats
                }
                Role::Instructions | Role::Restriction | Role::Tuning => continue,
            };
            let widest = differences
                .changes_passing_of
                .map_or(affected, |earlier| earlier.min(affected));
            differences.changes_passing_of = Some(widest);
        }
        differences
    }
}

/// The subtargets of the functions of one module. Each pair of a processor and a list is resolved
/// once.
#[derive(Default)]
pub struct Subtargets {
    resolved: Vec<Subtarget>,
    by_attributes: HashMap<AttrSet, usize>,
    by_text: HashMap<[Option<Symbol>; 2], usize>,
}

impl Subtargets {
    /// The subtarget of a function that has these function attributes.
    pub fn of(&mut self, module: &Module, attributes: AttrSet) -> &Subtarget {
        let position = self.position(module, attributes);
        &self.resolved[position]
    }

    /// What changes for the code of `callee` if it is compiled as part of `caller`.
    pub fn differences(
        &mut self,
        module: &Module,
        caller: AttrSet,
        callee: AttrSet,
    ) -> Differences {
        let attrs = [caller, callee].map(|set| module.attrs(set));
        if KEYS
            .iter()
            .all(|key| attrs[0].string_symbol(module, key) == attrs[1].string_symbol(module, key))
        {
            return Differences::default();
        }
        let caller = self.position(module, caller);
        let callee = self.position(module, callee);
        self.resolved[caller].differences_from(&self.resolved[callee])
    }

    fn position(&mut self, module: &Module, attributes: AttrSet) -> usize {
        *self.by_attributes.entry(attributes).or_insert_with(|| {
            let symbols = KEYS.map(|key| module.attrs(attributes).string_symbol(module, key));
            *self.by_text.entry(symbols).or_insert_with(|| {
                let [processor, list] = symbols.map(|symbol| {
                    String::from_utf8_lossy(symbol.map_or(&[], |symbol| module.text(symbol)))
                });
                self.resolved
                    .push(Subtarget::new(&module.triple, &processor, &list));
                self.resolved.len() - 1
            })
        })
    }
}

/// The attributes that decide a function's subtarget.
const KEYS: [&str; 2] = ["target-cpu", "target-features"];
