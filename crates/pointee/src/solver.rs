//! Unification of unknown pointees, in which the first evidence wins.

use planish_ir::Type;

use crate::{Shape, Typed};

/// Stands for what some pointers point to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Unknown(pub(crate) u32);

/// What is known of an [`Unknown`]. Only `Open` ever changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Term {
    Open,
    Same(Unknown),
    Plain(Type),
    /// A pointer in this address space.
    Pointer(u32, Unknown),
}

/// How much a piece of evidence says, from most to least.
#[derive(Clone, Copy)]
pub(crate) enum Strength {
    /// The type that a GEP steps through names a whole object.
    Indexed,
    /// A load or a store may touch only the object's first member.
    Accessed,
    /// A pointer is passed on.
    Passed,
    /// A pointer goes to a function without a body, which may take anything, or is only compared.
    Incidental,
}

#[derive(Default)]
pub(crate) struct Solver {
    terms: Vec<Term>,
    evidence: [Vec<(Unknown, Term)>; 4],
}

impl Solver {
    pub(crate) fn count(&self) -> usize {
        self.terms.len()
    }

    /// The first of `count` new unknowns.
    pub(crate) fn open(&mut self, count: usize) -> Unknown {
        let first = Unknown(self.terms.len() as u32);
        self.terms.resize(self.terms.len() + count, Term::Open);
        first
    }

    pub(crate) fn known(&mut self, term: Term) -> Unknown {
        self.terms.push(term);
        Unknown(self.terms.len() as u32 - 1)
    }

    /// Settles an unknown before any evidence is weighed, unless it is settled already.
    #[inline]
    pub(crate) fn define(&mut self, unknown: Unknown, term: Term) {
        let known = &mut self.terms[unknown.0 as usize];
        if *known == Term::Open {
            *known = term;
        }
    }

    /// A type in which every pointer has an open pointee.
    #[inline]
    pub(crate) fn term_of_type(&mut self, ty: Type) -> Term {
        ty.address_space()
            .map_or(Term::Plain(ty), |space| Term::Pointer(space, self.open(1)))
    }

    pub(crate) fn term_of_typed(&mut self, typed: Typed) -> Term {
        match typed.shape() {
            Shape::Plain(ty) => Term::Plain(ty),
            Shape::Function(_) => Term::Plain(Type::I8),
            Shape::Pointer { space, pointee } => {
                let pointee = self.term_of_typed(pointee);
                Term::Pointer(space, self.known(pointee))
            }
        }
    }

    #[inline]
    pub(crate) fn suggest(&mut self, strength: Strength, unknown: Unknown, term: Term) {
        if self.terms[unknown.0 as usize] == Term::Open || !matches!(term, Term::Plain(_)) {
            self.evidence[strength as usize].push((unknown, term));
        }
    }

    /// Bytes are what pointers to anything point to, so they spread last.
    pub(crate) fn solve(&mut self) {
        let mut of_bytes = Vec::new();
        for (unknown, term) in std::mem::take(&mut self.evidence).into_iter().flatten() {
            if !self.unify(unknown, term, false) {
                of_bytes.push((unknown, term));
            }
        }
        for (unknown, term) in of_bytes {
            self.unify(unknown, term, true);
        }
    }

    #[inline]
    fn find(&mut self, mut unknown: Unknown) -> (Unknown, Term) {
        loop {
            let term = self.terms[unknown.0 as usize];
            let Term::Same(parent) = term else {
                return (unknown, term);
            };
            if let above @ Term::Same(_) = self.terms[parent.0 as usize] {
                self.terms[unknown.0 as usize] = above;
            }
            unknown = parent;
        }
    }

    /// Gives false, and does nothing, if it would settle an unknown on bytes and may not.
    fn unify(&mut self, mut unknown: Unknown, mut term: Term, bytes: bool) -> bool {
        for _ in 0..=Typed::VALUE_LEVELS {
            let (root, known) = self.find(unknown);
            let (other, wanted) = if let Term::Same(other) = term {
                self.find(other)
            } else {
                (root, term)
            };
            let (open, settled) = match (known, wanted) {
                (Term::Open, Term::Open) if root != other => (root, Term::Same(other)),
                (Term::Open, _) => (root, wanted),
                (_, Term::Open) => (other, known),
                (Term::Pointer(space, inner), Term::Pointer(same, other)) if space == same => {
                    (unknown, term) = (inner, Term::Same(other));
                    continue;
                }
                _ => break,
            };
            if !bytes && settled == Term::Plain(Type::I8) {
                return false;
            }
            if !self.leads_to(settled, open) {
                self.terms[open.0 as usize] = settled;
            }
            break;
        }
        true
    }

    /// Whether a pointer would come to point to its own type. [`Solver::resolve`] cuts longer
    /// cycles.
    fn leads_to(&mut self, mut term: Term, target: Unknown) -> bool {
        (0..Typed::VALUE_LEVELS).any(|_| {
            let Term::Pointer(_, inner) = term else {
                return false;
            };
            let found = self.find(inner);
            term = found.1;
            found.0 == target
        })
    }

    /// What the unknown came to be, with at most `levels` of pointers.
    #[inline]
    pub(crate) fn resolve(&mut self, unknown: Unknown, levels: u32) -> Typed {
        match self.find(unknown).1 {
            Term::Plain(ty) => Typed::new(ty),
            Term::Pointer(space, inner) if levels > 0 => {
                self.resolve(inner, levels - 1).pointer(space)
            }
            _ => Typed::BYTE,
        }
    }
}
