//! Properties of the Arrow decoder and encoder.

use arbitrary::{Result, Unstructured};
use zeroparser::internal::wire::Accelerated;
use zeroparser::{ErrorKind, MessageType, Parser, Reject};
use zeroparser_arrow::{Decoder, DecoderBuilder, Defaults, Encoder, EncoderBuilder};

use crate::decoded::Decoded;
use crate::describe::describe;
use crate::pool::Pool;
use crate::records::records;
use crate::{Met, options, schemas};

struct Decoding {
    message: MessageType,
    decoder: Decoder,
    /// A parser with the same limit, if the decoder takes whole records.
    parser: Option<Parser>,
}

pub fn decoder(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    fn make(input: &mut Unstructured) -> Result<Option<Decoding>> {
        let message = schemas::message(input)?;
        let ((builder, is_whole), depth) = (options::any(input, &message)?, *input.choose(&[100, 100, 100, 3, 1])?);
        let parser = is_whole.then(|| Parser::new(&message).with_max_depth(depth));
        Ok(builder.with_max_depth(depth).build().ok().map(|decoder| Decoding { message, decoder, parser }))
    }
    thread_local!(static CASES: Pool<Decoding> = const { Pool::new(make) });
    CASES.with(|pool| pool.with(input, |case, input| case.check(&records(input, &case.message)?, met)))
}

impl Decoding {
    fn check(&mut self, records: &[Vec<u8>], met: &mut Met) -> Result<()> {
        let decoded = Decoded::new(&mut self.decoder, records).counted(met);
        decoded.assert_no_trace(&mut self.decoder, records);
        let Some(parser) = &self.parser else { return Ok(()) };
        assert_eq!(decoded.row_count() + decoded.rejects.len(), records.len());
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
        Ok(())
    }
}

struct RoundTrip {
    message: MessageType,
    is_lossless: bool,
    decoder: Decoder,
    encoder: Encoder,
}

pub fn round_trip(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    fn make(input: &mut Unstructured) -> Result<Option<RoundTrip>> {
        let (message, is_lossless) = (schemas::message(input)?, input.arbitrary()?);
        let builder = match is_lossless {
            true => options::lossless(input, &message)?,
            // Only the case column tells a oneof's filled members from the one that is set.
            false if input.ratio(1, 4)? => {
                options::mapping(input, &message)?.with_defaults(Defaults::Fill).with_oneof_case(true)
            }
            false => options::mapping(input, &message)?,
        };
        let Ok(decoder) = builder.build() else { return Ok(None) };
        let encoder = EncoderBuilder::new(&message).build(&decoder.schema()).expect("the columns are matched");
        Ok(Some(RoundTrip { message, is_lossless, decoder, encoder }))
    }
    thread_local!(static CASES: Pool<RoundTrip> = const { Pool::new(make) });
    CASES.with(|pool| {
        pool.with(input, |case, input| {
            let records = records(input, &case.message)?;
            let decoded = Decoded::new(&mut case.decoder, &records).counted(met);
            if case.is_lossless {
                case.same_messages(&records, &decoded)
            } else {
                case.same_table(&decoded)
            }
            Ok(())
        })
    })
}

impl RoundTrip {
    /// The record of each row, or `None` where it lacks a required field.
    fn encode(&mut self, decoded: &Decoded) -> Vec<Option<Vec<u8>>> {
        let mut records = Vec::new();
        for batch in &decoded.batches {
            let (encoded, bad_rows) = self.encoder.encode(batch).expect("the batch is small");
            bad_rows.iter().for_each(|bad| assert_eq!(bad.error().kind(), ErrorKind::MissingRequired, "{bad}"));
            if let last @ 1.. = batch.num_rows() - 1 {
                let alone = self.encoder.encode(&batch.slice(last, 1)).expect("so is its slice").0;
                assert_eq!(alone, encoded.slice(last, 1));
            }
            records.extend(encoded.iter().map(|record| record.map(Vec::from)));
        }
        records
    }

    fn same_messages(&mut self, records: &[Vec<u8>], decoded: &Decoded) {
        let mut parser = Parser::new(&self.message);
        let before: Vec<_> = records.iter().filter_map(|record| parser.parse(record).ok().map(describe)).collect();
        let reparse =
            |record: Option<Vec<u8>>| describe(parser.parse(&record.expect("no row is bad")).expect("it parses"));
        assert_eq!(before, self.encode(decoded).into_iter().map(reparse).collect::<Vec<_>>());
    }

    fn same_table(&mut self, decoded: &Decoded) {
        let encoded = self.encode(decoded);
        let again = Decoded::new(&mut self.decoder, &encoded.iter().flatten().cloned().collect::<Vec<_>>());
        assert!(again.rejects.is_empty(), "{}", again.rejects[0]);
        if again.batches != decoded.batches {
            let rows = decoded.rows().zip(encoded).filter_map(|(row, record)| record.map(|_| row));
            assert_eq!(rows.collect::<Vec<_>>(), again.rows().collect::<Vec<_>>());
        }
    }
}

struct TwoPaths {
    message: MessageType,
    builder: DecoderBuilder,
    /// The fast decoder, then the plain one.
    decoders: [Decoder; 2],
}

pub fn fast_paths(input: &mut Unstructured, met: &mut Met) -> Result<()> {
    fn make(input: &mut Unstructured) -> Result<Option<TwoPaths>> {
        let message = schemas::message(input)?;
        let builder = options::any(input, &message)?.0.with_batch_rows(*input.choose(&[100, 8192])?);
        // The widest instruction set is chosen most often, but the others and the portable sweeps get turns.
        let builder = builder.with_cpu(Accelerated::all().nth(*input.choose(&[0, 0, 1, 2])?).map(|(_, cpu)| cpu));
        let [Ok(fast), Ok(plain)] = [true, false].map(|fast| builder.clone().with_fast_paths(fast).build()) else {
            return Ok(None);
        };
        Ok(Some(TwoPaths { message, builder, decoders: [fast, plain] }))
    }
    thread_local!(static CASES: Pool<TwoPaths> = const { Pool::new(make) });
    CASES.with(|pool| pool.with(input, |case, input| case.check(input, met)))
}

impl TwoPaths {
    fn check(&mut self, input: &mut Unstructured, met: &mut Met) -> Result<()> {
        // Some fast paths start only on a long run of records.
        let count = if input.ratio(1, 32)? { 150 } else { *input.choose(&[8, 9, 17])? };
        let (may_renew, distinct) = (input.ratio(1, 8)?, records(input, &self.message)?);
        let records: Vec<_> = distinct.iter().cycle().take(count.max(distinct.len())).cloned().collect();
        let mut parsers = [true, false].map(|fast| Parser::new(&self.message).with_fast_paths(fast));
        for record in &distinct {
            let [fast, plain] = parsers.each_mut().map(|parser| parser.parse(record).map(describe).ok());
            assert_eq!(fast, plain);
        }

        let swept_before = self.decoders[0].swept_chunks();
        let [fast, plain] = self.decoders.each_mut().map(|decoder| Decoded::new(decoder, &records));
        let words = |decoded: &Decoded| decoded.rejects.iter().map(Reject::to_string).collect::<Vec<_>>();
        assert_eq!(words(&fast), words(&plain));
        fast.counted(met).assert_same_rows(&plain);
        let [sweeps, plain_sweeps] = self.decoders.each_ref().map(Decoder::swept_chunks);
        assert_eq!(plain_sweeps, 0);
        met.sweeps += sweeps - swept_before;

        let [(fast_words, fast), (plain_words, plain)] = self.decoders.each_mut().map(|decoder| {
            let words: Vec<_> =
                records.iter().map(|record| decoder.push(record).map_err(|error| error.to_string())).collect();
            (words, Decoded { batches: decoder.flush(), rejects: Vec::new() })
        });
        assert_eq!(fast_words, plain_words);
        fast.assert_same_rows(&plain);
        // A decoder that finds no order to sweep by stops looking for a long time.
        if sweeps == swept_before && may_renew {
            self.decoders[0] = self.builder.build().expect("it was built before");
        }
        Ok(())
    }
}
