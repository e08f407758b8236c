//! The native half of the Python package. `zeroparser/_codec.py` is its typed, picklable front.

mod capsules;
mod checked;
mod column;
mod confluent;
mod decoder;
mod encoder;
mod errors;
mod message_type;
mod null_columns;
mod options;
mod pandas;
mod pass;
mod preview;
mod reader;
mod report;
mod results;
mod sample;
mod source;
mod wording;

use std::sync::{Mutex, MutexGuard, PoisonError};

// The system's allocator hands each large column back to the kernel, and faults it in again for the next.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::decoder::Decoder;
    #[pymodule_export]
    use crate::encoder::Encoder;
    #[pymodule_export]
    use crate::errors::reject_json;
    #[pymodule_export]
    use crate::message_type::MessageType;
    #[pymodule_export]
    use crate::options::mapping_options;
    #[pymodule_export]
    use crate::reader::Reader;
    #[pymodule_export]
    use crate::results::{Decoded, Encoded};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
