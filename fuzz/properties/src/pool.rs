//! Schemas and decoders that are made once, and serve many inputs.
//!
//! Making one costs far more than reading a few records with it. So an input's first bytes only choose
//! among cases, and each case is made from seeded noise when it is first chosen.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::sync::LazyLock;

use arbitrary::{Result, Unstructured};

const CASES: u16 = 256;

/// Each value gives other cases.
static POOL: LazyLock<u64> =
    LazyLock::new(|| env::var("ZEROPARSER_POOL").map_or(0, |number| number.parse().expect("a pool's number")));

pub struct Pool<T> {
    /// `None` if the choices make no case, as when options don't suit a message.
    make: fn(&mut Unstructured) -> Result<Option<T>>,
    cases: RefCell<BTreeMap<u16, T>>,
}

impl<T> Pool<T> {
    pub const fn new(make: fn(&mut Unstructured) -> Result<Option<T>>) -> Self {
        Self { make, cases: RefCell::new(BTreeMap::new()) }
    }

    /// Runs `property` on the case that the input chooses.
    pub fn with<R>(
        &self,
        input: &mut Unstructured,
        property: impl FnOnce(&mut T, &mut Unstructured) -> Result<R>,
    ) -> Result<R> {
        let index = input.int_in_range(0..=CASES - 1)?;
        let mut cases = self.cases.borrow_mut();
        let case = cases.entry(index).or_insert_with(|| {
            let (mut random, mut noise) = (fastrand::Rng::with_seed(*POOL << 16 | u64::from(index)), [0; 1024]);
            loop {
                random.fill(&mut noise);
                if let Ok(Some(case)) = (self.make)(&mut Unstructured::new(&noise)) {
                    return case;
                }
            }
        });
        property(case, input)
    }
}
