//! Decides, for each name and comdat that both modules have, whose definition wins.

use planish_ir::{
    Comdat, ComdatKind, Constant, DllStorage, Global, GlobalId, HashMap, IntrinsicSpec, Linkage,
    Module, SecondaryMap, Symbol, Value, ValueKind,
};

use crate::Options;

/// What becomes of a global of the source.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Fate {
    /// It is taken.
    Root,
    /// It is taken if something that is taken refers to it.
    #[default]
    OnDemand,
    /// Its definition is not taken. Uses go to its counterpart, or else to a new declaration.
    Yields,
}

impl Fate {
    pub(crate) fn is_taken(self) -> bool {
        self != Fate::Yields
    }
}

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) fates: SecondaryMap<GlobalId, Fate>,
    /// The global of the destination that each one of the source is joined with.
    pub(crate) counterparts: SecondaryMap<GlobalId, Option<GlobalId>>,
    /// The members of the destination's comdats that the source's take the place of.
    pub(crate) evicted: Vec<GlobalId>,
    /// The comdats of the destination whose kind changes.
    pub(crate) comdats: Vec<Comdat>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Winner {
    Destination,
    Source,
    Both,
}

fn is_link_once(linkage: Linkage) -> bool {
    matches!(linkage, Linkage::LinkOnce | Linkage::LinkOnceOdr)
}

/// An `available_externally` definition is only a copy of one that is elsewhere.
fn defines_nothing(global: &Global) -> bool {
    global.is_declaration() || global.linkage == Linkage::AvailableExternally
}

struct Pair<'a> {
    ours: &'a Module,
    theirs: &'a Module,
}

impl Pair<'_> {
    /// Whether the source's global wins; `None` if neither may give way.
    fn source_wins(&self, old: &Global, new: &Global) -> Option<bool> {
        let is_weak = |global: &Global| global.linkage.may_be_replaced();
        Some(match (old.linkage, new.linkage) {
            _ if new.dll_storage == Some(DllStorage::Import) && defines_nothing(new) => {
                defines_nothing(old)
            }
            _ if defines_nothing(new) => old.is_declaration() && !new.is_declaration(),
            _ if defines_nothing(old) => true,
            (Linkage::Common, Linkage::Common) => {
                self.theirs.alloc_size(new.value_type) > self.ours.alloc_size(old.value_type)
            }
            (_, Linkage::Common) => is_weak(old),
            (_, Linkage::Weak | Linkage::WeakOdr) => is_link_once(old.linkage),
            _ if is_weak(new) => false,
            _ => is_weak(old).then_some(true)?,
        })
    }

    /// Whether two intrinsics that are in no table have one name but two types, as those without a
    /// suffix may.
    fn are_other_overloads(&self, old: GlobalId, new: GlobalId) -> bool {
        let spelling = |module: &Module, id| {
            let mut text = Vec::new();
            planish_ir::mangle(module, module.global(id).value_type, &mut text);
            text
        };
        let name = self.theirs.global_name(new);
        name.starts_with(b"llvm.")
            && self.theirs.global(new).as_function().is_some()
            && IntrinsicSpec::lookup(name).is_none()
            && spelling(self.ours, old) != spelling(self.theirs, new)
    }

    /// Whether two constants, one of each module, are the same.
    fn same(&self, ours: Value, theirs: Value) -> bool {
        if let (Some(old), Some(new)) = (ours.as_global(), theirs.as_global()) {
            return !self.ours.global(old).linkage.is_local()
                && self.ours.global_name(old) == self.theirs.global_name(new);
        }
        let all_same = |old: &[Value], new: &[Value]| {
            old.len() == new.len() && old.iter().zip(new).all(|(&old, &new)| self.same(old, new))
        };
        match (self.ours.as_constant(ours), self.theirs.as_constant(theirs)) {
            (
                Some(old @ (Constant::Aggregate(_) | Constant::Splat(_))),
                Some(new @ (Constant::Aggregate(_) | Constant::Splat(_))),
            ) => all_same(old.operands(), new.operands()),
            (Some(Constant::Expr(old)), Some(Constant::Expr(new))) => {
                old.op.opcode == new.op.opcode && all_same(&old.operands, &new.operands)
            }
            (Some(old), Some(new)) => old.operands().is_empty() && old == new,
            _ => {
                ours == theirs
                    || matches!(
                        (ours.kind(), theirs.kind()),
                        (ValueKind::Zero(_), ValueKind::Zero(_))
                            | (ValueKind::Undef(_), ValueKind::Undef(_))
                            | (ValueKind::Poison(_), ValueKind::Poison(_))
                    )
            }
        }
    }

    /// The winner of a comdat that both modules have, and its kind from now on.
    fn comdat(
        &self,
        name: &[u8],
        old: ComdatKind,
        new: ComdatKind,
    ) -> Result<(Winner, ComdatKind), String> {
        use ComdatKind::*;
        let refuse = |cause: &str| format!("the comdat '${}' {cause}", name.escape_ascii());
        let kind = match (old, new) {
            (Any, Largest) | (Largest, Any) => Largest,
            _ if old == new => old,
            _ => {
                return Err(refuse(&format!(
                    "is '{}' in one module and '{}' in the other",
                    old.name(),
                    new.name()
                )));
            }
        };
        // The size and the contents of the variable that has the comdat's name.
        let leader = |module: &Module| {
            let named = module
                .find_global(name)
                .and_then(|id| crate::merge::aliased_object(module, id.into()));
            let global = named.map(|id| module.global(id));
            let found = global.and_then(|global| {
                Some((
                    module.alloc_size(global.value_type),
                    global.as_variable()?.initializer?,
                ))
            });
            found.ok_or_else(|| refuse("is chosen by its data, but no variable has its name"))
        };
        let winner = match kind {
            Any => Winner::Destination,
            NoDeduplicate => Winner::Both,
            _ => match (kind, leader(self.ours)?, leader(self.theirs)?) {
                (Largest, old, new) if new.0 > old.0 => Winner::Source,
                (SameSize | ExactMatch, old, new) if old.0 != new.0 => {
                    return Err(refuse("has another size in each module"));
                }
                (ExactMatch, old, new) if !self.same(old.1, new.1) => {
                    return Err(refuse("has other contents in each module"));
                }
                _ => Winner::Destination,
            },
        };
        Ok((winner, kind))
    }

    /// The winner of each comdat that both modules have, by its name in the source.
    fn comdats(&self, plan: &mut Plan) -> Result<HashMap<Symbol, Winner>, String> {
        let mut members = HashMap::<Symbol, (ComdatKind, Vec<GlobalId>)>::default();
        for (id, comdat) in self
            .ours
            .globals()
            .iter()
            .filter_map(|&id| Some((id, self.ours.global(id).comdat?)))
        {
            members
                .entry(comdat.name)
                .or_insert((comdat.kind, Vec::new()))
                .1
                .push(id);
        }
        let mut winners = HashMap::default();
        for comdat in self
            .theirs
            .globals()
            .iter()
            .filter_map(|&id| self.theirs.global(id).comdat)
        {
            let text = self.theirs.text(comdat.name);
            let Some((name, (old, ids))) = self
                .ours
                .find_symbol(text)
                .and_then(|name| members.remove_entry(&name))
            else {
                continue;
            };
            let (winner, kind) = self.comdat(text, old, comdat.kind)?;
            winners.insert(comdat.name, winner);
            plan.comdats
                .extend((kind != old || kind != comdat.kind).then_some(Comdat { name, kind }));
            plan.evicted
                .extend(ids.into_iter().filter(|_| winner == Winner::Source));
        }
        Ok(winners)
    }

    fn fate(
        &self,
        id: GlobalId,
        old: Option<&Global>,
        comdat: Option<Winner>,
        options: Options,
    ) -> Result<Fate, String> {
        let new = self.theirs.global(id);
        let refuse = |cause: &str| {
            Err(format!(
                "'@{}' {cause}",
                self.theirs.display_name(id).escape_debug()
            ))
        };
        let Some(old) = old else {
            let is_optional = options.only_needed
                || new.is_declaration()
                || new.linkage.is_discardable() && !options.overriding;
            return Ok(match comdat {
                _ if new.linkage == Linkage::Appending => Fate::Root,
                Some(Winner::Destination) if new.linkage.is_local() => Fate::OnDemand,
                Some(Winner::Destination) => Fate::Yields,
                _ if is_optional => Fate::OnDemand,
                _ => Fate::Root,
            });
        };
        let is_appending = [old, new].map(|global| global.linkage == Linkage::Appending);
        let wins = match comdat {
            _ if old.address_space != new.address_space => {
                return refuse(&format!(
                    "is in address space {} in one module and {} in the other",
                    old.address_space, new.address_space
                ));
            }
            _ if is_appending == [true; 2] => true,
            _ if is_appending.contains(&true) && !old.is_declaration() && !new.is_declaration() => {
                return refuse("is 'appending' in only one module");
            }
            _ if options.overriding => !new.is_declaration(),
            Some(Winner::Source) if old.comdat.is_some() => true,
            _ if options.only_needed && !old.is_declaration() => false,
            Some(Winner::Destination) => false,
            _ => match self.source_wins(old, new) {
                Some(wins) => wins,
                None => return refuse("is defined in both modules"),
            },
        };
        Ok(if wins { Fate::Root } else { Fate::Yields })
    }
}

pub(crate) fn plan(ours: &Module, theirs: &Module, options: Options) -> Result<Plan, String> {
    let (pair, mut plan) = (Pair { ours, theirs }, Plan::default());
    let winners = pair.comdats(&mut plan)?;
    let is_visible = |module: &Module, id| {
        module.global(id).name().is_some() && !module.global(id).linkage.is_local()
    };
    for &id in theirs.globals() {
        // The name of an intrinsic can hold those of structs, which may change.
        let is_joined = |&old: &GlobalId| {
            !pair.are_other_overloads(old, id)
                && is_visible(theirs, id)
                && is_visible(ours, old)
                && !crate::import::is_named_by_types(theirs, id)
        };
        let counterpart = ours.find_global(theirs.global_name(id)).filter(is_joined);
        let comdat = crate::merge::aliased_object(theirs, id.into())
            .and_then(|object| winners.get(&theirs.global(object).comdat?.name));
        plan.fates[id] = pair.fate(
            id,
            counterpart.map(|old| ours.global(old)),
            comdat.copied(),
            options,
        )?;
        plan.counterparts[id] = counterpart;
    }
    // An alias cannot stand for an `available_externally` copy, so the definition comes along.
    for &id in theirs.globals().iter().filter(|_| options.only_needed) {
        let Some(object) = crate::merge::aliased_object(theirs, id.into()) else {
            continue;
        };
        let new = theirs.global(object);
        if object != id
            && plan.fates[id].is_taken()
            && matches!(new.linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr)
            && plan.counterparts[object].is_some_and(|old| defines_nothing(ours.global(old)))
            && new.comdat.and_then(|comdat| winners.get(&comdat.name)) != Some(&Winner::Destination)
        {
            plan.fates[object] = Fate::Root;
        }
    }
    Ok(plan)
}
