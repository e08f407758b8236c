//! `with_batch_bytes`, against the messages that Arrow's IPC writer makes.

use arrow_array::RecordBatch;
use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions, write_message};
use zeroparser::{ErrorKind, Frames, MessageType, SchemaErrorKind};
use zeroparser_arrow::{DecoderBuilder, Defaults, Enums, MetaColumn, Strings};
use zeroparser_corpus::wire::{bytes_field, number_field};
use zeroparser_corpus::{Generator, SCHEMAS};

use crate::{builder, decode, lines, message};

/// The size of the largest message that carries `batch`.
fn encoded_bytes(batch: &RecordBatch) -> usize {
    let (generator, options) = (IpcDataGenerator::default(), IpcWriteOptions::default());
    let mut dictionaries = DictionaryTracker::new(false);
    generator.schema_to_bytes_with_dictionary_tracker(&batch.schema(), &mut dictionaries, &options);
    let (others, own) = generator.encode(batch, &mut dictionaries, &options, &mut Default::default()).unwrap();
    let size = |message| write_message(std::io::sink(), message, &options).map(|(header, body)| header + body).unwrap();
    others.into_iter().chain([own]).map(size).max().unwrap()
}

#[track_caller]
fn assert_packed(builder: &DecoderBuilder, records: &[Vec<u8>], cap: usize) {
    let (expected, expected_rejects) = decode(&mut builder.build().unwrap(), records);
    let mut decoder = builder.clone().with_batch_bytes(cap).build().unwrap();
    let (batches, rejects) = decode(&mut decoder, records);
    assert_eq!(rejects.len(), expected_rejects.len());
    assert!(lines(&batches) == lines(&expected));
    let sizes: Vec<_> = batches.iter().map(encoded_bytes).collect();
    assert!(sizes.len() > 1 && sizes.iter().all(|&size| size <= cap), "{sizes:?} under {cap}");
    assert!(sizes[..sizes.len() - 1].iter().all(|size| size * 5 >= cap * 4), "{sizes:?} under {cap}");
}

fn log() -> MessageType {
    message("proto3", "message Line { string text = 1; } string text = 1; bool flag = 2; repeated Line lines = 3;")
}

fn text(length: usize) -> Vec<u8> {
    bytes_field(1, "x".repeat(length))
}

#[test]
fn batches_of_every_layout_fit_and_are_full() {
    for files in SCHEMAS {
        let row =
            zeroparser::Schema::from_descriptor_set(files.descriptor_set).unwrap().message(files.message).unwrap();
        let records = Generator::new(files.descriptor_set, files.message, 3).records(2500, 0.05);
        // Printing a timestamp in a named zone needs a database of zones.
        let plain = DecoderBuilder::new(&row).with_well_known(zeroparser_arrow::WellKnown::Raw);
        for builder in [
            plain.clone().with_meta([MetaColumn::Record, MetaColumn::Topic]),
            plain.clone().with_strings(Strings::View).with_enums(Enums::Dictionary),
            plain.with_strings(Strings::Large).with_defaults(Defaults::Fill).with_flatten(true),
        ] {
            let mut in_one = builder.clone().with_batch_bytes(usize::MAX).build().unwrap();
            let whole = encoded_bytes(&decode(&mut in_one, &records).0[0]);
            assert_packed(&builder, &records, whole / 4);
        }
    }
}

#[test]
fn the_cap_follows_the_output_and_not_the_input() {
    let empty = vec![Vec::new(); 30_000];
    assert_packed(&builder(&log(), &["flag: non-null Boolean"]), &empty, 2000);
    assert_packed(
        &builder(&log(), &["wide: FixedSizeList(8 x Float64)", "none: Null", "id: FixedSizeBinary(16)"]),
        &empty,
        500_000,
    );
    let distinct: Vec<_> = (0..3000).map(|index| bytes_field(1, format!("{index:0100}"))).collect();
    assert_packed(&builder(&log(), &["text: Dictionary(Int32, Utf8)"]), &distinct, 50_000);
    let fanned = [[text(1000), bytes_field(3, "").repeat(500)].concat()];
    assert_packed(
        &DecoderBuilder::new(&log())
            .with_rows("lines")
            .with_keep(["text"])
            .with_target_schema(std::sync::Arc::new(arrow_schema::Schema::new(vec![crate::column("text: Utf8")]))),
        &fanned,
        50_000,
    );
}

#[test]
fn a_row_over_the_cap_is_rejected_alone_and_in_order() {
    let capped = DecoderBuilder::new(&log()).with_select(["text"]).with_batch_bytes(4096);
    let mut records = vec![text(10); 1000];
    for index in [0, 300, 302, 999] {
        records[index] = text(5000);
    }
    records[301] = vec![0xff];
    let (batches, rejects) = decode(&mut capped.build().unwrap(), &records);
    assert_eq!(lines(&batches), vec!["x".repeat(10); 995]);
    assert_eq!(rejects.iter().map(|reject| reject.record()).collect::<Vec<_>>(), [0, 300, 301, 302, 999]);
    assert_eq!((rejects[1].payload(), rejects[1].error().kind()), (&records[300][..], ErrorKind::Limit));
    assert!(rejects[1].error().cause().ends_with("the cap is 4096 (`with_batch_bytes`)"));

    let nested = [[10, 5000, 20].map(|length| bytes_field(3, text(length))).concat()];
    let by_line = capped.with_rows("lines");
    let (batches, rejects) = decode(&mut by_line.build().unwrap(), &nested);
    assert_eq!((lines(&batches).len(), rejects[0].row(), rejects[0].payload()), (2, Some(1), &text(5000)[..]));

    let mut decoder = by_line.build().unwrap();
    decoder.push(&bytes_field(3, text(1))).unwrap();
    assert_eq!(decoder.push(&nested[0]).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(lines(&decoder.flush()), ["x"]);
}

#[test]
fn no_row_near_the_cap_breaks_it() {
    let records: Vec<_> = (3400..4100).map(text).collect();
    let (batches, rejects) = decode(
        &mut DecoderBuilder::new(&log()).with_select(["text"]).with_batch_bytes(4096).build().unwrap(),
        &records,
    );
    let largest = batches.iter().map(encoded_bytes).max().unwrap();
    assert!((4096 - 128..=4096).contains(&largest), "{largest}");
    assert_eq!(batches.len() + rejects.len(), records.len());
}

#[test]
fn batches_do_not_depend_on_how_records_arrive() {
    let mut random = fastrand::Rng::with_seed(5);
    let records: Vec<_> = (0..2000).map(|_| [text(random.usize(..200)), number_field(2, 1)].concat()).collect();
    for rows in [70, usize::MAX] {
        let capped = DecoderBuilder::new(&log()).with_batch_bytes(8000).with_batch_rows(rows);
        let expected = decode(&mut capped.build().unwrap(), &records).0;
        assert!(expected.iter().all(|batch| batch.num_rows() <= rows));

        let mut decoder = capped.build().unwrap();
        records.iter().for_each(|record| decoder.push(record).unwrap());
        assert!(decoder.flush() == expected);

        let mut batches = Vec::new();
        for few in records.chunks(7) {
            batches.extend(decoder.decode(&Frames::from_records(few).unwrap()).map(Result::unwrap));
        }
        batches.extend(decoder.flush());
        assert!(batches == expected);
    }
}

#[test]
fn a_cap_that_no_batch_fits_is_refused() {
    let error = DecoderBuilder::new(&log()).with_batch_bytes(100).build().unwrap_err();
    assert!(error.kind() == SchemaErrorKind::Limit && error.to_string().contains("`with_batch_bytes`"));
}
