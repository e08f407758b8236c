//! `--batch-bytes`. Each thread's decoder leaves a batch half full at the end of every job, so
//! batches are packed once more where they come together.

use anyhow::Result;
use arrow_array::RecordBatch;
use zeroparser_arrow::internal::Packer;

use super::TableWriter;

pub struct Capped {
    pub packer: Packer,
    pub writer: Box<dyn TableWriter>,
}

impl TableWriter for Capped {
    fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.packer.push(&batch);
        std::iter::from_fn(|| self.packer.pop()).try_for_each(|full| self.writer.write(full))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        std::iter::from_fn(|| self.packer.flush()).try_for_each(|last| self.writer.write(last))?;
        self.writer.finish()
    }
}
