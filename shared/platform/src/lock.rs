//! Locking that survives a caught panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks plain data that a panic cannot leave half-changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
