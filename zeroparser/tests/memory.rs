//! Printing and validating take a small multiple of a record's size, however tiny its values are.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io;

use zeroparser::{JsonPrinter, Schema, TextPrinter, Validator};
use zeroparser_corpus::wire::bytes_field;

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

/// Notes the largest block that is asked for.
struct Watching;

// SAFETY: every call goes to the system's allocator unchanged. The default `realloc` calls `alloc`.
#[expect(unsafe_code, reason = "an allocator can't be written without it")]
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

#[test]
fn no_block_is_much_larger_than_the_record() {
    const SIZE: usize = 1 << 18;
    let source =
        "message M { repeated M list = 1; repeated bool packed = 2; optional M one = 3; map<int32, M> map = 4; }";
    let message = Schema::from_sources([("a.proto", source)]).unwrap().sole_message().unwrap();
    let shapes = [
        ("a list", b"\x0a\0".repeat(SIZE / 2), 1),
        ("a packed run", bytes_field(2, vec![1; SIZE]), 1),
        ("a merged message", b"\x1a\0".repeat(SIZE / 2), 1),
        ("unknown fields", b"\x28\0".repeat(SIZE / 2), 1),
        ("a map", b"\x22\0".repeat(SIZE / 2), 6),
        ("two fields in turn", b"\x0a\0\x10\0".repeat(SIZE / 4), 6),
    ];
    for (shape, record, factor) in shapes {
        // Room for the JSON is set aside first, so that only the printer's own memory shows.
        let mut json = Vec::with_capacity(8 * SIZE);
        LARGEST.set(0);
        Validator::new(&message).validate(&record).unwrap();
        JsonPrinter::new(&message).print(&record, &mut json).unwrap();
        TextPrinter::new(&message).print_to(&record, io::sink()).unwrap().unwrap();
        assert!(LARGEST.get() <= factor * SIZE, "{shape}: {} bytes", LARGEST.get());
    }
}
