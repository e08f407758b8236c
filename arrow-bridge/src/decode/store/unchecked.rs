//! The steps that skip a check or a fill that the stores have made needless.
//!
//! Each would be another pass over a batch. Debug builds, and so the tests and fuzzers, make the
//! checks anyway. Only the stores can call these, and each store's type states its invariant.
#![expect(unsafe_code, reason = "see the module's documentation")]

use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{GenericByteArray, GenericByteViewArray};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use zeroparser::internal::Span;

/// For `Offsets::finish`.
pub(super) fn offsets(offsets: ScalarBuffer<i32>) -> OffsetBuffer<i32> {
    debug_assert!(offsets.first() == Some(&0) && offsets.is_sorted());
    // SAFETY: `Offsets` starts at zero, and grows by lengths whose sum it checks.
    unsafe { OffsetBuffer::new_unchecked(offsets) }
}

/// For `Bytes::finish` and `repeat_texts`.
pub(super) fn byte_array<T: ByteArrayType>(
    offsets: OffsetBuffer<T::Offset>,
    values: Buffer,
    nulls: Option<NullBuffer>,
) -> GenericByteArray<T> {
    debug_assert!(GenericByteArray::<T>::try_new(offsets.clone(), values.clone(), nulls.clone()).is_ok());
    // SAFETY: the callers' offsets end at their values' length, and a text column holds only
    // values that were checked for UTF-8.
    unsafe { GenericByteArray::new_unchecked(offsets, values, nulls) }
}

/// For `Views::finish`.
pub(super) fn view_array<T: ByteViewType>(
    views: ScalarBuffer<u128>,
    buffers: Vec<Buffer>,
    nulls: Option<NullBuffer>,
) -> GenericByteViewArray<T> {
    assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == views.len()), "a validity for each view");
    debug_assert!(GenericByteViewArray::<T>::try_new(views.clone(), buffers.clone(), nulls.clone()).is_ok());
    // SAFETY: a view is zero, or `Views` made it from bytes that it had just added to its own buffer,
    // or from a span that it had checked against the bounds of the input that the view names. In a
    // text column it had checked those same bytes for UTF-8. Buffers stay as long as any view does.
    unsafe { GenericByteViewArray::new_unchecked(views, buffers.into(), nulls) }
}

/// Appends the `spans` of `data`, which have `total` bytes, to `out`. One of up to `WIDTH` bytes is
/// copied at that width, with no branch on its length, and the next overwrites the excess.
#[inline(always)]
pub(super) fn gather<const WIDTH: usize>(
    out: &mut Vec<u8>,
    data: &[u8],
    spans: &[u64],
    total: usize,
    on_long: impl Fn(Span),
) {
    out.reserve(total + WIDTH);
    let (room, mut filled) = (out.spare_capacity_mut(), 0);
    for &span in spans {
        let span = Span(span);
        match data.get(span.start()..span.start().wrapping_add(WIDTH)) {
            Some(wide) if span.len() <= WIDTH => room[filled..filled + WIDTH].write_copy_of_slice(wide),
            _ => {
                on_long(span);
                room[filled..filled + span.len()].write_copy_of_slice(&data[span.range()])
            }
        };
        filled += span.len();
    }
    debug_assert_eq!(filled, total);
    // SAFETY: each turn wrote at least `span.len()` bytes at `filled`, within the capacity.
    unsafe { out.set_len(out.len() + filled) }
}
