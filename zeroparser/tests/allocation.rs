//! A warm parser allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use zeroparser::{Parser, Schema, Value};
use zeroparser_corpus::{Generator, SCHEMAS};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged. The default `realloc` calls `alloc`.
#[expect(unsafe_code, reason = "an allocator can't be written without it")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count_values(value: Value) -> usize {
    match value {
        Value::Message(message) => {
            message.unknown_fields().count() + message.fields().map(|(_, value)| count_values(value)).sum::<usize>()
        }
        Value::List(list) => list.iter().map(count_values).sum(),
        Value::Map(map) => map.iter().map(|(key, value)| count_values(key) + count_values(value)).sum(),
        _ => 1,
    }
}

#[test]
fn a_warm_parser_allocates_nothing() {
    for files in SCHEMAS {
        let message = Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let mut records = Generator::new(files.descriptor_set, files.message, 1).records(300, 0.0);
        // Joined records merge, which gives large maps, split messages and switched oneofs.
        records.push(records.concat());
        let mut parser = Parser::new(&message);
        let mut pass = || {
            let before = ALLOCATIONS.get();
            let values = records.iter().map(|record| count_values(Value::Message(parser.parse(record).unwrap())));
            (values.sum::<usize>(), ALLOCATIONS.get() - before)
        };
        let (cold, warm) = (pass(), pass());
        assert!(cold.0 > 300 && cold.1 > 0, "{}: the cold pass gave {cold:?}", files.message);
        assert_eq!(warm, (cold.0, 0), "{}", files.message);
    }
}
