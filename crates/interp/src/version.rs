//! The code that a machine runs.

use planish_ir::{Body, FunctionRef, GlobalId, Module, Program, SecondaryMap};

type Bodies = SecondaryMap<GlobalId, Option<Box<Body>>>;

/// A program, or the same module with the bodies that it had earlier.
#[derive(Clone, Copy)]
pub struct Version<'p> {
    pub module: &'p Module,
    pub(crate) latest: &'p Program,
    bodies: &'p Bodies,
}

impl<'p> Version<'p> {
    pub fn of(program: &'p Program) -> Version<'p> {
        Version::with_bodies(program, &program.bodies)
    }

    pub fn with_bodies(program: &'p Program, bodies: &'p Bodies) -> Version<'p> {
        Version {
            module: &program.module,
            latest: program,
            bodies,
        }
    }

    pub(crate) fn function(self, id: GlobalId) -> Option<FunctionRef<'p>> {
        Some(FunctionRef {
            module: self.module,
            id,
            body: self.bodies[id].as_deref()?,
        })
    }
}
