//! The tree of a function's lexical blocks and inlined calls, with the code of each.

use std::ops::Range;

use planish_ir::{Field, HashMap, Md, Module, NodeKind, limits};
use smallvec::SmallVec;

/// Scopes that are nested deeper count as part of the one around them, and have no variables.
const MAX_DEPTH: u32 = limits::NESTING;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    node: Md,
    inlined_at: Md,
}

impl Key {
    /// A change of file is no scope of its own.
    fn new(module: &Module, mut node: Md, inlined_at: Md) -> Key {
        while module.node_kind(node) == Some(NodeKind::LexicalBlockFile) {
            node = module.field(node, Field::Scope);
        }
        Key { node, inlined_at }
    }

    fn outer(self, module: &Module) -> Option<Key> {
        if module.node_kind(self.node) == Some(NodeKind::LexicalBlock) {
            let outer = module.field(self.node, Field::Scope);
            return Some(Key::new(module, outer, self.inlined_at));
        }
        let call = module.as_node(self.inlined_at)?;
        Some(Key::new(
            module,
            call.get(Field::Scope),
            call.get(Field::InlinedAt),
        ))
    }
}

pub(in crate::debug) struct Scope {
    /// A `!DISubprogram` or a `!DILexicalBlock`.
    pub(in crate::debug) node: Md,
    pub(in crate::debug) inlined_at: Md,
    pub(in crate::debug) parent: usize,
    /// In order, and not empty. They include those of the scopes inside.
    pub(in crate::debug) ranges: SmallVec<[Range<u32>; 2]>,
    /// The highest position of a block that has some of its code.
    pub(super) last_block: usize,
    depth: u32,
}

#[derive(Default)]
pub(super) struct Scopes {
    pub(super) list: Vec<Scope>,
    positions: HashMap<Key, usize>,
    /// The scope of the code so far, and the key that it was last asked for by.
    current: usize,
    current_key: Option<Key>,
}

impl Scopes {
    pub(super) fn start(&mut self, subprogram: Md) {
        let key = Key {
            node: subprogram,
            inlined_at: Md::NULL,
        };
        self.add(key, 0, 0);
        self.list[0].ranges.push(0..0);
        self.current = 0;
        self.current_key = Some(key);
    }

    fn add(&mut self, key: Key, parent: usize, depth: u32) -> usize {
        let position = self.list.len();
        self.list.push(Scope {
            node: key.node,
            inlined_at: key.inlined_at,
            parent,
            ranges: SmallVec::new(),
            last_block: 0,
            depth,
        });
        self.positions.insert(key, position);
        position
    }

    /// The position of a scope that has code.
    pub(super) fn find(&self, module: &Module, node: Md, inlined_at: Md) -> Option<usize> {
        let key = Key::new(module, node, inlined_at);
        let position = *self.positions.get(&key)?;
        let scope = &self.list[position];
        (scope.node == key.node && scope.inlined_at == inlined_at).then_some(position)
    }

    fn find_or_add(&mut self, module: &Module, innermost: Key) -> usize {
        let mut missing = SmallVec::<[Key; 8]>::new();
        let mut position = 0;
        for key in std::iter::successors(Some(innermost), |key| key.outer(module)) {
            if let Some(&known) = self.positions.get(&key) {
                position = known;
                break;
            }
            missing.push(key);
        }
        for key in missing.into_iter().rev() {
            let depth = self.list[position].depth + 1;
            if depth > MAX_DEPTH {
                self.positions.insert(key, position);
            } else {
                position = self.add(key, position, depth);
            }
        }
        position
    }

    /// The code from `offset` on, of which there must be some, is in this scope.
    pub(super) fn enter(&mut self, module: &Module, node: Md, inlined_at: Md, offset: u32) {
        let key = Some(Key { node, inlined_at });
        if std::mem::replace(&mut self.current_key, key) != key {
            let target = self.find_or_add(module, Key::new(module, node, inlined_at));
            self.move_to(target, offset);
        }
    }

    /// The current scope has code in the block at this position.
    pub(super) fn note_block(&mut self, block: usize) {
        let last = &mut self.list[self.current].last_block;
        *last = block.max(*last);
    }

    /// Closes the scopes up to the one that both are in, and opens those down to the target.
    fn move_to(&mut self, target: usize, offset: u32) {
        let mut left = std::mem::replace(&mut self.current, target);
        let mut entered = target;
        while left != entered {
            if self.list[left].depth >= self.list[entered].depth {
                self.close(left, offset);
                left = self.list[left].parent;
            } else {
                self.list[entered].ranges.push(offset..offset);
                entered = self.list[entered].parent;
            }
        }
    }

    fn close(&mut self, scope: usize, offset: u32) {
        let open = self.list[scope].ranges.last_mut();
        open.expect("an open range").end = offset;
    }

    pub(super) fn finish(&mut self, size: u32) {
        self.move_to(0, size);
        self.close(0, size);
        for position in (1..self.list.len()).rev() {
            let Scope {
                parent, last_block, ..
            } = self.list[position];
            self.list[parent].last_block = self.list[parent].last_block.max(last_block);
        }
    }

    pub(super) fn take(&mut self) -> Vec<Scope> {
        super::clear_table(&mut self.positions);
        self.list.drain(..).collect()
    }
}
