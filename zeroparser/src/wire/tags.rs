//! Finding what to do with a tag.

/// A map from tags to small values, whose size follows the number of tags and not the largest one.
#[derive(Debug, Default)]
pub struct TagTable<T> {
    /// Indexed by tag.
    low: Vec<T>,
    /// Sorted by tag.
    high: Vec<(u32, T)>,
}

impl<T: Copy + Default> TagTable<T> {
    /// A table in which every other tag has the default value.
    pub fn new(mut entries: Vec<(u32, T)>) -> Self {
        entries.sort_by_key(|entry| entry.0);
        let indexed = 1024 + 32 * entries.len();
        let high = entries.split_off(entries.partition_point(|entry| (entry.0 as usize) < indexed));
        let mut low = vec![T::default(); entries.last().map_or(0, |entry| entry.0 as usize + 1)];
        for (tag, value) in entries {
            low[tag as usize] = value;
        }
        Self { low, high }
    }

    /// The values of the small tags, by tag.
    #[inline]
    pub fn indexed(&self) -> &[T] {
        &self.low
    }

    /// The value for `tag`.
    #[inline(always)]
    pub fn get(&self, tag: u32) -> T {
        match self.low.get(tag as usize) {
            Some(value) => *value,
            None => self.search(tag),
        }
    }

    #[inline(never)]
    fn search(&self, tag: u32) -> T {
        self.high.binary_search_by_key(&tag, |entry| entry.0).map_or_else(|_| T::default(), |found| self.high[found].1)
    }
}
