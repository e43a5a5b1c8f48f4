//! Attributes of functions, results and parameters, and the call sites that carry them.

mod kind;
mod memory;
mod retired;

use smallvec::SmallVec;

pub use kind::*;
pub use memory::*;
pub use retired::*;

use crate::intern::Interner;
use crate::{Align, CallingConv, Module, Op, Opcode, Symbol, Type, Value};

/// The attributes at one position. [`Module::attr_set`] interns them.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Attrs {
    kinds: u128,
    /// By rising kind.
    values: SmallVec<[(Attr, u64); 3]>,
    /// By the text of the key.
    strings: Vec<(Symbol, Symbol)>,
}

impl Attrs {
    pub fn of(kinds: &[Attr]) -> Attrs {
        let mut attrs = Attrs::default();
        kinds.iter().for_each(|&kind| attrs.add(kind));
        attrs
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.kinds == 0 && self.strings.is_empty()
    }

    #[inline]
    pub fn has(&self, kind: Attr) -> bool {
        self.kinds & kind.bit() != 0
    }

    #[inline]
    pub fn has_any(&self, kinds: &[Attr]) -> bool {
        self.kinds & kinds.iter().fold(0, |bits, kind| bits | kind.bit()) != 0
    }

    /// The value of an attribute that has one. [`Attr`] says how each is encoded.
    #[inline]
    pub fn value(&self, kind: Attr) -> Option<u64> {
        self.has(kind)
            .then(|| self.values.iter().find(|entry| entry.0 == kind))?
            .map(|entry| entry.1)
    }

    /// The keyword attributes in order, each with its value or zero.
    pub fn iter(&self) -> impl Iterator<Item = (Attr, u64)> + '_ {
        let mut plain = self.kinds & Attr::PLAIN_BITS;
        let next_plain = move || {
            let kind = *Attr::ALL.get(plain.trailing_zeros() as usize)?;
            plain &= plain - 1;
            Some((kind, 0))
        };
        std::iter::from_fn(next_plain).chain(self.values.iter().copied())
    }

    /// The `"key"="value"` attributes in order. A missing value is the empty string.
    pub fn strings(&self) -> &[(Symbol, Symbol)] {
        &self.strings
    }

    pub fn string<'m>(&self, module: &'m Module, key: impl AsRef<[u8]>) -> Option<&'m [u8]> {
        self.string_symbol(module, key)
            .map(|value| module.text(value))
    }

    /// The value of a `"key"="value"` attribute, as it is interned.
    pub fn string_symbol(&self, module: &Module, key: impl AsRef<[u8]>) -> Option<Symbol> {
        let position = self
            .strings
            .binary_search_by_key(&key.as_ref(), |entry| module.text(entry.0));
        position.ok().map(|position| self.strings[position].1)
    }

    /// Adds an attribute that has no value.
    #[inline]
    pub fn add(&mut self, kind: Attr) {
        debug_assert!(!kind.has_value());
        self.kinds |= kind.bit();
    }

    /// Adds any keyword attribute, or replaces its value.
    #[inline]
    pub fn set(&mut self, kind: Attr, value: u64) {
        if kind.has_value() {
            let position = self
                .values
                .iter()
                .take_while(|entry| entry.0 < kind)
                .count();
            match self.has(kind) {
                true => self.values[position].1 = value,
                false => self.values.insert(position, (kind, value)),
            }
        }
        self.kinds |= kind.bit();
    }

    pub fn set_string(&mut self, module: &Module, key: Symbol, value: Symbol) {
        match self
            .strings
            .binary_search_by_key(&module.text(key), |entry| module.text(entry.0))
        {
            Ok(position) => self.strings[position].1 = value,
            Err(position) => self.strings.insert(position, (key, value)),
        }
    }

    pub fn remove(&mut self, kind: Attr) {
        self.kinds &= !kind.bit();
        self.values.retain(|entry| entry.0 != kind);
    }

    pub fn remove_string(&mut self, module: &Module, key: impl AsRef<[u8]>) {
        self.strings
            .retain(|entry| module.text(entry.0) != key.as_ref());
    }

    /// Keeps the keyword attributes that `keep` picks.
    pub fn retain(&mut self, keep: impl Fn(Attr) -> bool) {
        let doomed: SmallVec<[Attr; 8]> = self
            .iter()
            .map(|entry| entry.0)
            .filter(|&kind| !keep(kind))
            .collect();
        doomed.into_iter().for_each(|kind| self.remove(kind));
    }

    /// Adds all of `other`, whose values win.
    pub fn merge(&mut self, module: &Module, other: &Attrs) {
        other.iter().for_each(|(kind, value)| self.set(kind, value));
        other
            .strings
            .iter()
            .for_each(|&(key, value)| self.set_string(module, key, value));
    }

    pub fn type_value(&self, kind: Attr) -> Option<Type> {
        self.value(kind).map(|bits| Type::from_bits(bits as u32))
    }

    /// The type in whichever of `byval`, `byref`, `inalloca`, `preallocated` and `sret` is there.
    pub fn pointee_type(&self) -> Option<Type> {
        let entry = self
            .values
            .iter()
            .find(|entry| entry.0.has_type() && entry.0 != Attr::ElementType)?;
        Some(Type::from_bits(entry.1 as u32))
    }

    #[inline]
    pub fn align(&self) -> Option<Align> {
        Align::new(self.value(Attr::Align)?)
    }

    #[inline]
    pub fn memory(&self) -> MemoryEffects {
        self.value(Attr::Memory)
            .map_or(MemoryEffects::UNKNOWN, |bits| MemoryEffects(bits as u16))
    }

    pub fn set_memory(&mut self, effects: MemoryEffects) {
        self.set(Attr::Memory, effects.0.into());
    }

    pub fn captures(&self) -> Captures {
        self.value(Attr::Captures)
            .map_or(Captures::ALL, Captures::from_bits)
    }

    /// The bounds of `range`: two integer constants, of which the second is excluded.
    #[inline]
    pub fn range(&self) -> Option<(Value, Value)> {
        let bits = self.value(Attr::Range)?;
        Value::from_bits((bits >> 32) as u32).zip(Value::from_bits(bits as u32))
    }

    pub fn set_range(&mut self, lower: Value, upper: Value) {
        self.set(
            Attr::Range,
            u64::from(lower.to_bits()) << 32 | u64::from(upper.to_bits()),
        );
    }

    /// The byte ranges of `initializes`.
    pub fn initializes(&self, module: &Module) -> Vec<(i64, i64)> {
        let array = self
            .value(Attr::Initializes)
            .and_then(|bits| Value::from_bits(bits as u32));
        let bounds = array
            .and_then(|array| module.as_constant(array))
            .map_or(&[][..], crate::Constant::operands);
        bounds
            .chunks_exact(2)
            .filter_map(|pair| module.as_i64(pair[0]).zip(module.as_i64(pair[1])))
            .collect()
    }

    pub fn set_initializes(&mut self, module: &Module, ranges: &[(i64, i64)]) {
        let bounds: Vec<_> = ranges
            .iter()
            .flat_map(|range| [range.0, range.1])
            .map(|bound| module.int(Type::I64, bound))
            .collect();
        let array = module.aggregate(module.array_type(Type::I64, bounds.len() as u64), &bounds);
        self.set(Attr::Initializes, array.to_bits().into());
    }
}

/// Interned [`Attrs`]. The default is the empty set.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct AttrSet(u32);

impl AttrSet {
    pub const EMPTY: AttrSet = AttrSet(0);

    /// A dense number below [`Module::attr_set_count`].
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An interned list of one [`AttrSet`] for each parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct ParamAttrs(u32);

/// All attributes of a function or a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Attributes {
    pub function: AttrSet,
    pub result: AttrSet,
    pub params: ParamAttrs,
}

/// An operand bundle, without its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Bundle {
    pub tag: Symbol,
    pub operands: u32,
}

/// What a call says apart from its operands.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct CallSite {
    pub function_type: Type,
    pub convention: CallingConv,
    pub attributes: Attributes,
    pub bundles: Box<[Bundle]>,
}

impl CallSite {
    pub fn new(function_type: Type, convention: CallingConv) -> CallSite {
        CallSite {
            function_type,
            convention,
            attributes: Attributes::default(),
            bundles: Box::default(),
        }
    }
}

/// An interned [`CallSite`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct CallSiteId(pub(crate) u32);

impl CallSiteId {
    /// A dense number below [`Module::call_site_count`].
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) struct AttributeStore {
    sets: Interner<Attrs>,
    params: Interner<Box<[AttrSet]>>,
    sites: Interner<CallSite>,
}

impl AttributeStore {
    pub(crate) fn settle(&mut self) {
        self.sets.settle();
        self.params.settle();
        self.sites.settle();
    }
}

impl Default for AttributeStore {
    fn default() -> AttributeStore {
        let store = AttributeStore {
            sets: Interner::default(),
            params: Interner::default(),
            sites: Interner::default(),
        };
        store.sets.intern_value(&Attrs::default());
        store.params.intern_slice(&[]);
        store
    }
}

impl Module {
    #[inline]
    pub fn attr_set(&self, attrs: &Attrs) -> AttrSet {
        if attrs.is_empty() {
            AttrSet::EMPTY
        } else {
            AttrSet(self.attributes.sets.intern_value(attrs))
        }
    }

    #[inline]
    pub fn attrs(&self, set: AttrSet) -> &Attrs {
        self.attributes.sets.get(set.0)
    }

    pub fn attr_set_count(&self) -> usize {
        self.attributes.sets.count()
    }

    /// The set after `change`.
    pub fn change_attrs(&self, set: AttrSet, change: impl FnOnce(&mut Attrs)) -> AttrSet {
        let mut attrs = self.attrs(set).clone();
        change(&mut attrs);
        self.attr_set(&attrs)
    }

    #[inline]
    pub fn param_attrs(&self, sets: &[AttrSet]) -> ParamAttrs {
        match sets.iter().rposition(|&set| set != AttrSet::EMPTY) {
            Some(last) => ParamAttrs(self.attributes.params.intern_slice(&sets[..=last])),
            None => ParamAttrs::default(),
        }
    }

    /// The set of each parameter, up to the last one that has any attribute.
    #[inline]
    pub fn param_sets(&self, params: ParamAttrs) -> &[AttrSet] {
        self.attributes.params.get(params.0)
    }

    #[inline]
    pub fn param_set(&self, params: ParamAttrs, index: usize) -> AttrSet {
        self.param_sets(params)
            .get(index)
            .copied()
            .unwrap_or_default()
    }

    /// The attributes of one parameter.
    #[inline]
    pub fn param(&self, params: ParamAttrs, index: usize) -> &Attrs {
        self.attrs(self.param_set(params, index))
    }

    /// The list after `change` to the attributes of one parameter.
    pub fn change_param(
        &self,
        params: ParamAttrs,
        index: usize,
        change: impl FnOnce(&mut Attrs),
    ) -> ParamAttrs {
        let mut sets = SmallVec::<[AttrSet; 8]>::from_slice(self.param_sets(params));
        sets.resize(sets.len().max(index + 1), AttrSet::EMPTY);
        sets[index] = self.change_attrs(sets[index], change);
        self.param_attrs(&sets)
    }

    /// A call, invoke or callbr with this site.
    #[inline]
    pub fn call_op(&self, opcode: Opcode, site: &CallSite) -> Op {
        let id = CallSiteId(self.attributes.sites.intern_value(site));
        Op::call(
            opcode,
            self.signature(site.function_type).result,
            id,
            !site.bundles.is_empty(),
        )
    }

    #[inline]
    pub fn call_site(&self, op: Op) -> &CallSite {
        self.attributes.sites.get(op.call_site().0)
    }

    pub fn call_site_count(&self) -> usize {
        self.attributes.sites.count()
    }

    /// The call after `change` to its site. Its flags and tail kind stay.
    pub fn change_call_site(&self, op: Op, change: impl FnOnce(&mut CallSite)) -> Op {
        let mut site = self.call_site(op).clone();
        change(&mut site);
        self.call_op(op.opcode, &site)
            .with_flags(op.flags)
            .with_tail(op.tail())
    }
}
