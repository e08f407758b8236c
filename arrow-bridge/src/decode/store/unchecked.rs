//! The steps that skip a check or a fill that the stores have made needless.
//!
//! Each would be another pass over a batch. Debug builds, and so the tests and fuzzers, make the
//! checks anyway. Only the stores can call these, and each store's type states its invariant.
#![expect(unsafe_code, reason = "see the module's documentation")]

use std::mem::MaybeUninit;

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
#[inline]
pub(super) fn gather<const WIDTH: usize>(
    out: &mut Vec<u8>,
    data: &[u8],
    spans: &[u64],
    total: usize,
    on_long: impl Fn(Span),
) {
    out.reserve(total + WIDTH);
    let (room, mut filled) = (out.spare_capacity_mut(), 0);
    for spans in spans.chunks(GROUP) {
        if let Ok(group) = spans.try_into()
            && let Some(len) = gather_group::<WIDTH>(&mut room[filled..], data, group)
        {
            filled += len;
            continue;
        }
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
    }
    debug_assert_eq!(filled, total);
    // SAFETY: each turn wrote at `filled` at least as many bytes as it counted, within the capacity.
    unsafe { out.set_len(out.len() + filled) }
}

/// The spans that share one check of their bounds.
const GROUP: usize = 16;

/// Copies `spans` to the start of `room` and returns their length, if each can be copied at `WIDTH`.
#[inline(always)]
fn gather_group<const WIDTH: usize>(room: &mut [MaybeUninit<u8>], data: &[u8], spans: &[u64; GROUP]) -> Option<usize> {
    let (room, last) = (room.get_mut(..GROUP * WIDTH)?, data.len().checked_sub(WIDTH)?);
    // Unlike `Span::len`, this length is never negative below, even for a span that runs backwards.
    let parts = |span: u64| ((span >> 32) as u32, (span as u32).wrapping_sub((span >> 32) as u32));
    // Signs are what vector instructions compare fastest.
    let margins = |(start, len)| (last as i64 - i64::from(start)) | (WIDTH as i64 - i64::from(len));
    if spans.iter().fold(0, |all, &span| all | margins(parts(span))) < 0 {
        return None;
    }
    Some(spans.iter().map(|&span| parts(span)).fold(0, |at, (start, len)| {
        let start = start as usize;
        // SAFETY: no span starts past `last`, and none of those before this one was longer than `WIDTH`.
        unsafe { room.get_unchecked_mut(at..at + WIDTH).write_copy_of_slice(data.get_unchecked(start..start + WIDTH)) };
        at + len as usize
    }))
}
