//! Addresses, and the instructions that read, write, allocate and free memory.
//!
//! | File | Job |
//! |---|---|
//! | `gep`, `offsets` | The canonical form of one GEP, and of a chain of them |
//! | `casts` | Bitcasts and casts of pointers |
//! | `contents` | What the last few accesses show about memory (reads only) |
//! | `load`, `store`, `transfer` | Loads; stores and fences; copies and fills |
//! | `allocation`, `constant_copy` | Allocations that can go, with all their uses |

mod allocation;
mod casts;
mod constant_copy;
mod contents;
mod gep;
mod load;
mod offsets;
mod store;
mod transfer;
