//! What a decoder made of some records, checked as it is taken.

use zeroparser::{Frames, Reject};
use zeroparser_arrow::Decoder;
use zeroparser_arrow::arrow_array::{Array, RecordBatch};

use crate::Met;

pub struct Decoded {
    pub batches: Vec<RecordBatch>,
    pub rejects: Vec<Reject>,
}

impl Decoded {
    pub fn new(decoder: &mut Decoder, records: &[Vec<u8>]) -> Self {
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
        Self { batches, rejects }
    }

    pub fn counted(self, met: &mut Met) -> Self {
        (met.valid, met.invalid) = (met.valid + self.row_count(), met.invalid + self.rejects.len());
        self
    }

    pub fn rows(&self) -> impl Iterator<Item = RecordBatch> {
        self.batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|row| batch.slice(row, 1)))
    }

    pub fn row_count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    pub fn reject_of(&self, record: usize) -> Option<&Reject> {
        self.rejects.iter().find(|reject| reject.record() == record as u64)
    }

    #[track_caller]
    pub fn assert_same_rows(&self, other: &Self) {
        assert_eq!(self.row_count(), other.row_count());
        if self.batches != other.batches {
            self.rows().zip(other.rows()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        }
    }

    /// The accepted records give the same rows by themselves.
    #[track_caller]
    pub fn assert_no_trace(&self, decoder: &mut Decoder, records: &[Vec<u8>]) {
        if !self.rejects.is_empty() && self.rejects.iter().all(|reject| reject.row().is_none()) {
            let accepted = (0..records.len()).filter(|&index| self.reject_of(index).is_none());
            self.assert_same_rows(&Self::new(
                decoder,
                &accepted.map(|index| records[index].clone()).collect::<Vec<_>>(),
            ));
        }
    }
}
