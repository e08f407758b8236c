//! A `tonic` server that acks what it has read and does nothing else. Its HTTP/2 settings are those of `serve`.

use anyhow::Result;
use axum::Router;
use axum::routing::post;
use futures::StreamExt;
use futures::future::{Ready, ready};
use futures::stream::BoxStream;
use tonic::server::{Grpc, StreamingService};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Response, Status, Streaming};
use tonic_prost::ProstCodec;

use crate::wire::{Ack, METHOD, Reply, Request};

struct OnlyAcks;

impl StreamingService<Request> for OnlyAcks {
    type Response = Reply;
    type ResponseStream = BoxStream<'static, Result<Reply, Status>>;
    type Future = Ready<Result<Response<Self::ResponseStream>, Status>>;

    /// One ack covers all that has arrived.
    fn call(&mut self, call: tonic::Request<Streaming<Request>>) -> Self::Future {
        let reply = |mut arrived: Vec<Result<Request, Status>>| {
            let last = arrived.pop().expect("a chunk has a request")?;
            Ok(Reply { ack: last.record.or(last.batch).map(|payload| Ack { offset: payload.offset }) })
        };
        ready(Ok(Response::new(call.into_inner().ready_chunks(256).map(reply).boxed())))
    }
}

pub async fn serve() -> Result<()> {
    let stream =
        async |request: axum::extract::Request| Grpc::new(ProstCodec::default()).streaming(OnlyAcks, request).await;
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse()?)?.with_nodelay(Some(true));
    eprintln!("listening on http://{}", incoming.local_addr()?);
    let server = Server::builder().initial_stream_window_size(256 << 10).initial_connection_window_size(1 << 30);
    let routes = Router::new().route(METHOD, post(stream));
    Ok(server.max_frame_size(64 << 10).add_routes(routes.into()).serve_with_incoming(incoming).await?)
}
