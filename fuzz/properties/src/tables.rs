//! Properties of the Arrow decoder and encoder.

use arbitrary::{Result, Unstructured};
use zeroparser::{ErrorKind, Frames, MessageType, Parser, Reject};
use zeroparser_arrow::arrow_array::{Array, RecordBatch};
use zeroparser_arrow::{DecoderBuilder, Defaults, EncoderBuilder};

use crate::describe::describe;
use crate::records::records;
use crate::{options, schemas};

/// What a decoder made of some records.
pub struct Decoded {
    batches: Vec<RecordBatch>,
    rejects: Vec<Reject>,
}

impl Decoded {
    /// `None` if the options don't suit the message.
    pub fn new(builder: &DecoderBuilder, records: &[Vec<u8>]) -> Option<Self> {
        let mut decoder = builder.build().ok()?;
        let (mut batches, mut rejects) = (Vec::new(), Vec::new());
        for result in decoder.decode(&Frames::from_records(records).unwrap()) {
            match result {
                Ok(batch) => batches.push(batch),
                Err(reject) => rejects.push(reject),
            }
        }
        batches.extend(decoder.flush());
        for batch in &batches {
            assert_eq!(batch.schema(), decoder.schema());
            batch.columns().iter().for_each(|column| column.to_data().validate_full().expect("the column is valid"));
        }
        for reject in &rejects {
            assert!(reject.at() <= reject.payload().len(), "misplaced: {reject}");
        }
        Some(Self { batches, rejects })
    }

    fn rows(&self) -> impl Iterator<Item = RecordBatch> {
        self.batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|row| batch.slice(row, 1)))
    }

    fn row_count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn reject_of(&self, record: usize) -> Option<&Reject> {
        self.rejects.iter().find(|reject| reject.record() == record as u64)
    }

    fn accepted(&self, records: &[Vec<u8>]) -> Vec<Vec<u8>> {
        (0..records.len()).filter(|&i| self.reject_of(i).is_none()).map(|i| records[i].clone()).collect()
    }

    #[track_caller]
    fn assert_same_rows(&self, other: &Self) {
        assert_eq!(self.row_count(), other.row_count());
        if self.batches != other.batches {
            self.rows().zip(other.rows()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        }
    }

    /// The record of each row, or `None` where it lacks a required field.
    fn encode(&self, message: &MessageType) -> Vec<Option<Vec<u8>>> {
        let mut records = Vec::new();
        for batch in &self.batches {
            let mut encoder = EncoderBuilder::new(message).build(&batch.schema()).expect("the columns are matched");
            let (encoded, bad_rows) = encoder.encode(batch).expect("the batch is small");
            bad_rows.iter().for_each(|bad| assert_eq!(bad.error().kind(), ErrorKind::MissingRequired, "{bad}"));
            let last = batch.num_rows() - 1;
            assert_eq!(encoder.encode(&batch.slice(last, 1)).expect("so is its slice").0, encoded.slice(last, 1));
            records.extend(encoded.iter().map(|record| record.map(Vec::from)));
        }
        records
    }
}

pub fn decoder(input: &mut Unstructured) -> Result<()> {
    let message = schemas::message(input)?;
    let (builder, is_whole) = options::any(input, &message)?;
    let depth = *input.choose(&[100, 100, 100, 3, 1])?;
    let (builder, records) = (builder.with_max_depth(depth), records(input, &message)?);
    let Some(decoded) = Decoded::new(&builder, &records) else { return Ok(()) };
    if is_whole {
        assert_eq!(decoded.row_count() + decoded.rejects.len(), records.len());
        let parser = Parser::new(&message).with_max_depth(depth);
        for (index, record) in records.iter().enumerate() {
            match (parser.check(record), decoded.reject_of(index)) {
                (Err(error), None) => panic!("record {index} has a row, but doesn't parse: {error}"),
                (Ok(()), Some(reject)) => {
                    let kind = reject.error().kind();
                    assert!(matches!(kind, ErrorKind::Unrepresentable | ErrorKind::UnknownField), "{reject}");
                }
                _ => {}
            }
        }
    }
    if decoded.rejects.iter().all(|reject| reject.row().is_none()) {
        let clean = Decoded::new(&builder, &decoded.accepted(&records)).expect("the options are the same");
        decoded.assert_same_rows(&clean);
    }
    Ok(())
}

pub fn round_trip(input: &mut Unstructured) -> Result<()> {
    let message = schemas::message(input)?;
    if input.arbitrary()? { same_messages(input, &message) } else { same_table(input, &message) }
}

fn same_messages(input: &mut Unstructured, message: &MessageType) -> Result<()> {
    let (builder, records) = (options::lossless(input, message)?, records(input, message)?);
    let Some(decoded) = Decoded::new(&builder, &records) else { return Ok(()) };
    let mut parser = Parser::new(message);
    let before: Vec<_> = records.iter().filter_map(|record| parser.parse(record).ok().map(describe)).collect();
    let mut reparse =
        |record: Option<Vec<u8>>| describe(parser.parse(&record.expect("no row is bad")).expect("it parses"));
    assert_eq!(before, decoded.encode(message).into_iter().map(&mut reparse).collect::<Vec<_>>());
    Ok(())
}

fn same_table(input: &mut Unstructured, message: &MessageType) -> Result<()> {
    let mut builder = options::mapping(input, message)?;
    if input.ratio(1, 4)? {
        // Only the case column tells a oneof's filled members from the one that is set.
        builder = builder.with_defaults(Defaults::Fill).with_oneof_case(true);
    }
    let Some(decoded) = Decoded::new(&builder, &records(input, message)?) else { return Ok(()) };
    let (rows, records): (Vec<_>, Vec<_>) =
        decoded.rows().zip(decoded.encode(message)).filter_map(|(row, record)| Some((row, record?))).unzip();
    let again = Decoded::new(&builder, &records).expect("the options are the same");
    assert!(again.rejects.is_empty(), "{}", again.rejects[0]);
    assert_eq!(rows, again.rows().collect::<Vec<_>>());
    Ok(())
}

pub fn fast_paths(input: &mut Unstructured) -> Result<()> {
    let message = schemas::message(input)?;
    let (builder, _) = options::any(input, &message)?;
    // Some fast paths start only on a long run of records.
    let count = *input.choose(&[0, 40, 150])?;
    let distinct = records(input, &message)?;
    let records: Vec<_> = distinct.iter().cycle().take(count.max(distinct.len())).cloned().collect();

    let mut parsers = [true, false].map(|fast| Parser::new(&message).with_fast_paths(fast));
    for record in &distinct {
        let [fast, plain] = parsers.each_mut().map(|parser| parser.parse(record).map(describe).ok());
        assert_eq!(fast, plain);
    }
    let builder = builder.with_batch_rows(if count > 40 { 100 } else { 8192 });
    if let [Some(fast), Some(plain)] =
        [true, false].map(|fast| Decoded::new(&builder.clone().with_fast_paths(fast), &records))
    {
        let words = |decoded: &Decoded| decoded.rejects.iter().map(Reject::to_string).collect::<Vec<_>>();
        assert_eq!(words(&fast), words(&plain));
        fast.assert_same_rows(&plain);
    }
    Ok(())
}
