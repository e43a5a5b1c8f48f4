//! Takes the functions of a module through passes, callees first, as one task each.
//!
//! A task owns the body of its function, and keeps one editor open on it through all passes. It
//! starts as soon as the functions that it names are done, on whichever thread is free.
//!
//! The result does not depend on that timing, because of one rule: a task sees the functions of
//! lower [levels](call_graph) as their tasks left them, waiting if it must, and all others as they
//! were before the walk began.
//!
//! A function that has been inlined at all its calls is freed at once, so that a long chain of them
//! does not keep a copy of the code for each link.

mod call_graph;
mod schedule;

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use planish_ir::{
    Attr, Body, Code, Editor, EditorMemory, EntitySet, Function, FunctionRef, GlobalId, Headers,
    Module, Program, SecondaryMap, Threads,
};

use call_graph::{Node, named_functions, nodes_in_order};
use schedule::Schedule;

/// In a cycle of calls, some caller comes before its callee. The callee's input is kept for that
/// caller to inline, if it has at most this many instructions.
const MAX_KEPT_INPUT: usize = 256;
/// Instructions that are worth a thread.
const INSTS_PER_THREAD: usize = 1500;

/// What a task leaves for others to read.
struct Outcome {
    header: Function,
    nesting: u32,
}

/// A function's body between tasks.
#[derive(Default)]
struct Stored {
    /// `None` while its task runs, and once it is freed.
    body: Option<Arc<Body>>,
    /// The functions whose count of holders includes this body.
    held: Vec<GlobalId>,
}

struct Slot {
    node: Node,
    stored: Mutex<Stored>,
    kept_input: Option<Arc<Body>>,
    outcome: OnceLock<Outcome>,
    /// The bodies that name the function, and one more for each other reason to keep it.
    holders: AtomicU32,
    was_inlined: AtomicBool,
}

impl Slot {
    fn stored(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One walk up the call graph.
pub(crate) struct Walk {
    /// In the order of [`nodes_in_order`].
    slots: Vec<Slot>,
    positions: SecondaryMap<GlobalId, Option<u32>>,
    instruction_count: usize,
}

impl Walk {
    /// Takes the bodies out of the program. Unless `frees_bodies`, [`Walk::finish`] gives all of
    /// them back.
    pub(crate) fn new(program: &mut Program, threads: Threads, frees_bodies: bool) -> Walk {
        let mut walk = Walk {
            slots: Vec::new(),
            positions: SecondaryMap::new(),
            instruction_count: 0,
        };
        for node in nodes_in_order(program, threads) {
            let f = program.function(node.id).expect("a defined function");
            let is_worth_keeping =
                f.inst_count() <= MAX_KEPT_INPUT || f.attrs().has(Attr::AlwaysInline);
            let kept_input =
                (node.is_named_from_below && is_worth_keeping).then(|| Arc::new(f.body.clone()));
            walk.instruction_count += f.inst_count();
            walk.positions[node.id] = Some(walk.slots.len() as u32);
            let body = program.bodies[node.id].take().map(|body| Arc::new(*body));
            // Its own task holds it until that has run.
            let holders = if frees_bodies && node.is_only_called {
                1
            } else {
                2
            };
            walk.slots.push(Slot {
                stored: Mutex::new(Stored {
                    body,
                    held: node.named.clone(),
                }),
                node,
                kept_input,
                outcome: OnceLock::new(),
                holders: AtomicU32::new(holders),
                was_inlined: AtomicBool::new(false),
            });
        }
        for slot in &walk.slots {
            walk.hold(&slot.node.named);
            if slot.kept_input.is_some() {
                walk.hold(&slot.node.named);
            }
        }
        walk
    }

    /// The functions in the order of their tasks, level by level.
    pub(crate) fn levels(&self) -> Vec<Vec<GlobalId>> {
        let levels = self
            .slots
            .chunk_by(|first, second| first.node.level == second.node.level);
        levels
            .map(|level| level.iter().map(|slot| slot.node.id).collect())
            .collect()
    }

    #[inline]
    fn slot(&self, id: GlobalId) -> Option<&Slot> {
        Some(&self.slots[self.positions[id]? as usize])
    }

    fn hold(&self, functions: &[GlobalId]) {
        for slot in functions.iter().filter_map(|&id| self.slot(id)) {
            slot.holders.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Takes one holder from each of the functions, and frees those that inlining has left without
    /// any.
    fn release(&self, mut functions: Vec<GlobalId>) {
        while let Some(id) = functions.pop() {
            let Some(slot) = self.slot(id) else { continue };
            let was_last = slot.holders.fetch_sub(1, Ordering::AcqRel) == 1;
            if was_last && slot.was_inlined.load(Ordering::Relaxed) {
                let freed = std::mem::take(&mut *slot.stored());
                functions.extend(freed.held);
            }
        }
    }

    /// Calls `work` on every function. Each thread has its own `scratch`.
    pub(crate) fn run<Scratch>(
        &self,
        module: &Module,
        threads: Threads,
        scratch: impl Fn() -> Scratch + Sync,
        work: impl for<'m> Fn(&mut Scratch, &mut Editor<'m>, &mut Task<'m>) + Sync,
    ) {
        let schedule = Schedule::new(self.slots.iter().map(|slot| {
            let named = slot
                .node
                .named
                .iter()
                .filter_map(|&id| Some(self.positions[id]? as usize));
            named.filter(|&position| self.slots[position].node.level < slot.node.level)
        }));
        let threads = threads.for_work(self.instruction_count, INSTS_PER_THREAD);
        threads.map(0..threads.count(), &scratch, |scratch, _| {
            let _guard = CancelOnPanic {
                walk: self,
                module,
                schedule: &schedule,
            };
            let mut memory = EditorMemory::default();
            let mut finished = None;
            while let Some(position) = schedule.next(finished) {
                let slot = &self.slots[position];
                module.blaming(slot.node.id, || {
                    self.run_task(module, slot, &mut memory, |f, task| work(scratch, f, task));
                });
                finished = Some(position);
            }
        });
    }

    fn run_task(
        &self,
        module: &Module,
        slot: &Slot,
        memory: &mut EditorMemory,
        work: impl for<'m> FnOnce(&mut Editor<'m>, &mut Task<'m>),
    ) {
        let id = slot.node.id;
        let input = std::mem::take(&mut *slot.stored());
        let mut body = Arc::unwrap_or_clone(input.body.expect("a task runs once"));
        let view = View {
            walk: self,
            module,
            slot,
            revisions: boxcar::Vec::new(),
        };
        let mut task = Task {
            view: &view,
            nesting: 0,
        };
        Editor::edit(module, id, &mut body, memory, |f| {
            f.set_headers(&view);
            work(f, &mut task);
        });

        let held = named_functions(FunctionRef {
            module,
            id,
            body: &body,
        });
        self.hold(&held);
        *slot.stored() = Stored {
            body: Some(Arc::new(body)),
            held,
        };
        slot.outcome.get_or_init(|| Outcome {
            header: view.own_header().clone(),
            nesting: task.nesting,
        });
        let mut released = input.held;
        released.push(id);
        self.release(released);
    }

    /// Gives the program the new bodies and headers. Returns the functions that were inlined
    /// somewhere. Those that were freed have no body, and must be removed.
    pub(crate) fn finish(self, program: &mut Program) -> EntitySet<GlobalId> {
        program.module.list_requested();
        let mut inlined = EntitySet::new();
        for slot in self.slots {
            let id = slot.node.id;
            let body = slot.stored().body.take();
            program.bodies[id] = body.map(|body| Box::new(Arc::unwrap_or_clone(body)));
            if let Some(outcome) = slot.outcome.into_inner() {
                *program
                    .module
                    .global_mut(id)
                    .as_function_mut()
                    .expect("a function") = outcome.header;
            }
            if slot.was_inlined.into_inner() {
                inlined.insert(id);
            }
        }
        inlined
    }
}

/// If a task panics, lets the other threads finish instead of waiting for it.
struct CancelOnPanic<'a> {
    walk: &'a Walk,
    module: &'a Module,
    schedule: &'a Schedule,
}

impl Drop for CancelOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.schedule.cancel();
            for slot in &self.walk.slots {
                slot.outcome.get_or_init(|| Outcome {
                    header: first_header(self.module, slot).clone(),
                    nesting: 0,
                });
            }
        }
    }
}

fn first_header<'m>(module: &'m Module, slot: &Slot) -> &'m Function {
    module
        .global(slot.node.id)
        .as_function()
        .expect("a function")
}

/// The module as one task sees it.
struct View<'m> {
    walk: &'m Walk,
    module: &'m Module,
    slot: &'m Slot,
    /// Each header that the task has given its own function.
    revisions: boxcar::Vec<Function>,
}

impl View<'_> {
    fn own_header(&self) -> &Function {
        match self.revisions.count().checked_sub(1) {
            Some(last) => &self.revisions[last],
            None => first_header(self.module, self.slot),
        }
    }

    fn is_below(&self, other: &Slot) -> bool {
        other.node.level < self.slot.node.level
    }
}

impl Headers for View<'_> {
    fn revised(&self, id: GlobalId) -> Option<&Function> {
        if id == self.slot.node.id {
            return Some(self.own_header());
        }
        let slot = self.walk.slot(id).filter(|slot| self.is_below(slot))?;
        Some(&slot.outcome.wait().header)
    }
}

/// What a [`crate::BottomUpPass`] may know of the other functions, and do beyond its own body.
pub struct Task<'m> {
    view: &'m View<'m>,
    nesting: u32,
}

impl<'m> Task<'m> {
    /// Gives the function another header. Its callers will see that.
    pub fn revise_header(&mut self, f: &mut Editor<'m>, header: Function) {
        if header != *self.view.own_header() {
            self.view.revisions.push(header);
            f.set_headers(self.view);
        }
    }

    /// Another defined function, if this task may see its body.
    pub fn callee(&self, id: GlobalId) -> Option<CalleeBody<'m>> {
        let slot = self
            .view
            .walk
            .slot(id)
            .filter(|slot| slot.node.id != self.view.slot.node.id)?;
        if !self.view.is_below(slot) {
            return Some(CalleeBody {
                view: self.view,
                id,
                body: slot.kept_input.clone()?,
                nesting: 0,
            });
        }
        let nesting = slot.outcome.wait().nesting;
        let body = slot.stored().body.clone()?;
        Some(CalleeBody {
            view: self.view,
            id,
            body,
            nesting,
        })
    }

    /// The function that had the only use of another when the walk began, if that use was a call.
    pub fn only_caller_of(&self, id: GlobalId) -> Option<GlobalId> {
        self.view.walk.slot(id)?.node.only_caller
    }

    /// Whether the module had more than one call of the function when the walk began.
    pub fn has_several_calls(&self) -> bool {
        self.view.slot.node.has_several_calls
    }

    /// Whether the function named itself when the walk began.
    pub fn is_recursive(&self) -> bool {
        self.view.slot.node.names_itself
    }

    /// Notes that a callee has been inlined, so that it is deleted if no call of it is left.
    pub fn note_inlined(&mut self, callee: &CalleeBody) {
        self.nesting = self.nesting.max(callee.nesting + 1);
        if let Some(slot) = self.view.walk.slot(callee.id) {
            slot.was_inlined.store(true, Ordering::Relaxed);
        }
    }
}

/// Keeps the body of another function alive.
pub struct CalleeBody<'m> {
    view: &'m View<'m>,
    id: GlobalId,
    body: Arc<Body>,
    /// Through how many functions its most travelled code has been inlined.
    pub nesting: u32,
}

impl CalleeBody<'_> {
    pub fn code(&self) -> Callee<'_> {
        Callee {
            module: self.view.module,
            id: self.id,
            body: &self.body,
            headers: self.view,
        }
    }
}

/// Another function, to read.
#[derive(Clone, Copy)]
pub struct Callee<'m> {
    pub module: &'m Module,
    pub id: GlobalId,
    pub body: &'m Body,
    headers: &'m View<'m>,
}

impl Deref for Callee<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}

impl<'m> Code<'m> for Callee<'m> {
    #[inline]
    fn module(&self) -> &'m Module {
        self.module
    }

    #[inline]
    fn id(&self) -> GlobalId {
        self.id
    }

    #[inline]
    fn revised_header(&self, id: GlobalId) -> Option<&'m Function> {
        self.headers.revised(id)
    }
}
