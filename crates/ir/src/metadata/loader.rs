//! Turns a reader's nodes, which refer to each other by key and in any order, into the module's.
//!
//! A node is uniqued after all that it refers to. Linear in the number of operands.

use crate::{Fault, HashMap, Md, Module, Node, Origin};

/// What each of a reader's keys stands for.
#[derive(Default)]
pub struct MdKeys {
    /// Null where the key is not defined.
    dense: Vec<Md>,
    sparse: HashMap<u32, Md>,
}

impl MdKeys {
    #[inline]
    pub fn get(&self, key: u32) -> Option<Md> {
        self.dense
            .get(key as usize)
            .or_else(|| self.sparse.get(&key))?
            .non_null()
    }

    /// Every key that is defined, in no order.
    pub fn all(&self) -> impl Iterator<Item = (u32, Md)> + '_ {
        let sparse = self.sparse.iter().map(|(&key, &md)| (key, md));
        (0..)
            .zip(self.dense.iter().copied())
            .chain(sparse)
            .filter(|entry| !entry.1.is_null())
    }

    /// `md` itself, unless it is pending.
    #[inline]
    pub fn resolve(&self, md: Md, origin: Origin) -> Result<Md, Fault> {
        let Some(key) = md.as_pending() else {
            return Ok(md);
        };
        self.get(key)
            .ok_or_else(|| Fault::new(origin, format!("use of undefined metadata '!{key}'")))
    }

    fn slot(&mut self, key: u32) -> &mut Md {
        self.dense
            .get_mut(key as usize)
            .unwrap_or_else(|| self.sparse.entry(key).or_default())
    }
}

/// Collects definitions. Until [`MdLoader::finish`], a key of an open node maps to its index here.
pub struct MdLoader {
    keys: MdKeys,
    open: Vec<(u32, Node)>,
}

impl MdLoader {
    /// `expected` is about how many keys there are, if they count up from zero.
    pub fn new(expected: usize) -> MdLoader {
        let keys = MdKeys {
            dense: vec![Md::NULL; expected + 64],
            sparse: HashMap::default(),
        };
        MdLoader {
            keys,
            open: Vec::with_capacity(expected),
        }
    }

    /// Defines a key as metadata that is complete, and says whether the key was free.
    pub fn define(&mut self, key: u32, md: Md) -> bool {
        std::mem::replace(self.keys.slot(key), md).is_null()
    }

    /// Defines a key as a node whose operands may be pending, and says whether the key was free.
    pub fn define_node(&mut self, key: u32, node: Node) -> bool {
        self.open.push((key, node));
        self.define(key, Md::pending(self.open.len() as u32 - 1))
    }

    pub fn finish(self, module: &mut Module) -> Result<MdKeys, Fault> {
        let (keys, unfilled) = self.resolve(module)?;
        unfilled
            .into_iter()
            .for_each(|(md, node)| *module.node_mut(md) = node);
        Ok(keys)
    }

    /// Like [`MdLoader::finish`], on a module that is shared. The nodes that have an identity are
    /// left without operands, and given with what they must become.
    pub fn resolve(mut self, module: &Module) -> Result<(MdKeys, Vec<(Md, Node)>), Fault> {
        let mut with_identity = Vec::new();
        for index in 0..self.open.len() {
            if self.open[index].1.distinct {
                with_identity.push(self.give_identity(module, index));
            }
        }
        let mut on_path = vec![false; self.open.len()];
        let mut path: Vec<(usize, usize)> = Vec::new();
        for root in 0..self.open.len() {
            if self.open_index(self.open[root].0).is_some() {
                path.push((root, 0));
            }
            while let Some((index, cursor)) = path.pop() {
                on_path[index] = true;
                let (key, ref node) = self.open[index];
                let waits_for = |(position, md): (usize, &Md)| {
                    Some((position, self.open_index(md.as_pending()?)?))
                };
                match node.operands[cursor..]
                    .iter()
                    .enumerate()
                    .find_map(waits_for)
                {
                    Some((position, operand)) => {
                        path.push((index, cursor + position + 1));
                        if on_path[operand] {
                            self.open[operand].1.distinct |= operand == index;
                            with_identity.push(self.give_identity(module, operand));
                        } else {
                            path.push((operand, 0));
                        }
                    }
                    None if self.open_index(key).is_some() => {
                        *self.keys.slot(key) = module.copy_node(self.take(index)?)
                    }
                    None => {}
                }
            }
        }
        let filled = with_identity
            .into_iter()
            .map(|(index, md)| Ok((md, self.take(index)?)));
        filled
            .collect::<Result<_, _>>()
            .map(|unfilled| (self.keys, unfilled))
    }

    fn open_index(&self, key: u32) -> Option<usize> {
        self.keys.get(key)?.as_pending().map(|index| index as usize)
    }

    fn give_identity(&mut self, module: &Module, index: usize) -> (usize, Md) {
        let (key, ref node) = self.open[index];
        let md = module.add_node(|_| Node {
            operands: Box::default(),
            ..*node
        });
        *self.keys.slot(key) = md;
        (index, md)
    }

    /// The node with its operands resolved.
    fn take(&mut self, index: usize) -> Result<Node, Fault> {
        let node = &mut self.open[index].1;
        let mut operands = std::mem::take(&mut node.operands);
        for operand in &mut operands {
            *operand = self.keys.resolve(*operand, node.origin)?;
        }
        Ok(Node { operands, ..*node })
    }
}
