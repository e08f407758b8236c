//! Clients that push records, each on a connection of its own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::{Barrier, Semaphore};
use tokio::time::{Instant, sleep_until};
use tonic::client::Grpc;
use tonic::transport::Endpoint;
use tonic_prost::ProstCodec;

use crate::wire::{Batch, Create, METHOD, Payload, Reply, Request, TABLE};
use crate::workload::Workload;

#[derive(Clone, Copy)]
pub struct Load {
    pub writers: usize,
    /// The records in a request. One is sent as a single record.
    pub batch: usize,
    /// The most requests that a writer has sent with no ack yet.
    pub in_flight: usize,
    /// Records a second from all writers together. Without it they send as fast as they can.
    pub rate: Option<f64>,
    pub length: Duration,
}

/// What the writers of one server have seen so far.
#[derive(Default)]
pub struct Seen {
    pub acked_records: AtomicU64,
    /// From send to ack, for each request of a load that has a rate.
    pub waits: Mutex<Vec<Duration>>,
}

struct Pushing {
    load: Load,
    url: String,
    descriptor: Bytes,
    payloads: Vec<Bytes>,
    all_open: Barrier,
    seen: Arc<Seen>,
}

/// Returns when all that was sent is acked. Gives the moment when the streams were open, and sending began.
pub async fn push(load: Load, address: &str, workload: &Workload, seen: &Arc<Seen>) -> Result<Instant> {
    let encoded = |records: &[Bytes]| match records {
        [single] => single.clone(),
        _ => Batch { records: records.to_vec() }.encode_to_vec().into(),
    };
    let run = Arc::new(Pushing {
        load,
        url: format!("http://{address}"),
        descriptor: workload.descriptor.clone(),
        payloads: workload.records.chunks_exact(load.batch).map(encoded).collect(),
        all_open: Barrier::new(load.writers),
        seen: seen.clone(),
    });
    let writers = (0..load.writers).map(|index| tokio::spawn(write(run.clone(), index)));
    let starts = try_join_all(writers.map(|writer| async { writer.await? })).await?;
    starts.into_iter().min().context("no writers")
}

async fn write(run: Arc<Pushing>, index: usize) -> Result<Instant> {
    let (room, unacked) = (Arc::new(Semaphore::new(run.load.in_flight)), Arc::new(Mutex::new(VecDeque::new())));
    let (begin, began) = tokio::sync::oneshot::channel();
    let create = Create { table: TABLE.into(), descriptor: run.descriptor.clone() };
    let (sender, sender_room, sent) = (run.clone(), room.clone(), unacked.clone());
    let records = stream::once(began).flat_map(move |start| {
        let (run, room, sent) = (sender.clone(), sender_room.clone(), sent.clone());
        stream::unfold(0, move |offset| {
            let (run, room, sent) = (run.clone(), room.clone(), sent.clone());
            let start = start.as_ref().ok().copied();
            async move {
                let request = run.request(index, offset, start?, &room).await?;
                sent.lock().push_back(Instant::now());
                Some((request, offset + 1))
            }
        })
    });
    let mut call =
        tonic::Request::new(stream::iter([Request { create: Some(create), ..Request::default() }]).chain(records));
    call.metadata_mut().insert("authorization", "Bearer any".parse()?);
    call.metadata_mut().insert("x-databricks-zerobus-table-name", TABLE.parse()?);

    let mut client = Grpc::new(Endpoint::from_shared(run.url.clone())?.connect().await?);
    client.ready().await?;
    let mut replies =
        client.streaming(call, METHOD.parse()?, ProstCodec::<Request, Reply>::default()).await?.into_inner();
    replies.message().await?.context("the stream was not created")?;
    run.all_open.wait().await;
    let (start, mut acked) = (Instant::now(), -1);
    begin.send(start).ok().context("the stream has ended")?;
    while let Some(reply) = replies.message().await? {
        let offset = reply.ack.and_then(|ack| ack.offset).context("a reply is no ack")?;
        let (count, mut unacked) = ((offset - acked) as usize, unacked.lock());
        let waits = unacked.drain(..count).map(|sent| sent.elapsed());
        if run.load.rate.is_some() {
            run.seen.waits.lock().extend(waits);
        }
        run.seen.acked_records.fetch_add((count * run.load.batch) as u64, Ordering::Relaxed);
        room.add_permits(count);
        acked = offset;
    }
    ensure!(unacked.lock().is_empty(), "a stream ended with requests unacked");
    Ok(start)
}

impl Pushing {
    /// Waits until a writer may send the request with this offset. Gives none once the time is up.
    async fn request(&self, writer: usize, offset: usize, start: Instant, room: &Semaphore) -> Option<Request> {
        let Load { writers, batch, rate, length, .. } = self.load;
        if let Some(rate) = rate {
            sleep_until(start + Duration::from_secs_f64(((offset * writers + writer) * batch) as f64 / rate)).await;
        }
        room.acquire().await.ok()?.forget();
        let bytes = self.payloads[(writer * self.payloads.len() / writers + offset) % self.payloads.len()].clone();
        let payload = Some(Payload { offset: Some(offset as i64), bytes });
        let (record, batch) = if batch == 1 { (payload, None) } else { (None, payload) };
        (start.elapsed() < length).then_some(Request { create: None, record, batch })
    }
}
